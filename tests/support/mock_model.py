"""A scripted model on the loopback interface, in four wire formats, streaming or not.

    with MockModel([Call("Bash", {"command": "ls"}), "Done."]) as model:
        ...  # point a client at model.url (Anthropic, Gemini) or model.url + "/v1" (OpenAI)
    model.requests  # the bodies that it was sent

Each request takes the next turn of the script: text, a `Call`, a list of those, a `Raw` reply, or a function from the
request's body to any of them. It needs only the standard library, so that it also runs inside a client's sandbox.
"""

import itertools
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Call(NamedTuple):
    """A tool call. Text as `input` makes it a free-form call, which only OpenAI's responses format has."""

    name: str
    input: dict | str


class Raw(NamedTuple):
    """A verbatim reply after `delay` seconds, for outages, timeouts and malformed responses."""

    status: int = 500
    body: str = '{"error": {"type": "api_error", "message": "The model is down."}}'
    delay: float = 0


class MockModel:
    """`then` is the reply after the script ends and, if `agent` is set, to each request that offers no tools."""

    def __init__(self, script=(), then="Done.", agent=False):
        self.script = list(script)
        self.then = then
        self.agent = agent
        self.requests = []
        self.headers = []
        self.closed = threading.Event()
        self._ids = itertools.count(1)
        self._lock = threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closed.set()
        self._server.shutdown()
        self._server.server_close()

    def pop_turn(self, body, headers):
        """Return a `Raw` reply, or the turn's blocks, each with an id."""
        with self._lock:
            self.requests.append(body)
            self.headers.append(headers)
            is_scripted = self.script and (body.get("tools") or not self.agent)
            turn = self.script.pop(0) if is_scripted else self.then
        turn = turn(body) if callable(turn) else turn
        if isinstance(turn, Raw):
            return turn
        return [(f"call_{next(self._ids)}", block) for block in (turn if isinstance(turn, list) else [turn])]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        model = self.server.model
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        route = self.path.partition("?")[0]
        format_response = next(
            (format_response for suffix, format_response in _FORMATTERS.items() if route.endswith(suffix)), None
        )
        if format_response is None:
            return self._send_response(404, "{}")
        turn = model.pop_turn(body, {name.lower(): value for name, value in self.headers.items()})
        if isinstance(turn, Raw):
            model.closed.wait(turn.delay)
            return self._send_response(turn.status, turn.body)
        response, events = format_response(turn, body.get("model", "mock"))
        if body.get("stream") or route.endswith(":streamGenerateContent"):
            return self._send_response(200, "".join(map(_format_event, events)), "text/event-stream")
        return self._send_response(200, json.dumps(response))

    def _send_response(self, status, text, content_type="application/json"):
        data = text.encode()
        try:
            self.send_response(status)
            self.send_header("Content-Type", content_type)
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)
        except ConnectionError:
            pass  # the client stopped waiting

    def log_message(self, *_):
        pass


def _format_event(data):
    if isinstance(data, str):
        return f"data: {data}\n\n"
    name = f"event: {data['type']}\n" if "type" in data else ""
    return f"{name}data: {json.dumps(data)}\n\n"


def _format_anthropic(blocks, model):
    content, events = [], []
    for index, (call_id, block) in enumerate(blocks):
        if isinstance(block, Call):
            start = {"type": "tool_use", "id": call_id, "name": block.name, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block.input)}
            content.append(start | {"input": block.input})
        else:
            start, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": block}
            content.append(start | {"text": block})
        events += (
            {"type": "content_block_start", "index": index, "content_block": start},
            {"type": "content_block_delta", "index": index, "delta": delta},
            {"type": "content_block_stop", "index": index},
        )
    calls = any(isinstance(block, Call) for _, block in blocks)
    stop = {"stop_reason": "tool_use" if calls else "end_turn", "stop_sequence": None}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{blocks[0][0]}", "type": "message", "role": "assistant", "model": model, "usage": usage}
    return message | stop | {"content": content}, [
        {"type": "message_start", "message": message | {"content": [], "stop_reason": None, "stop_sequence": None}},
        *events,
        {"type": "message_delta", "delta": stop, "usage": usage},
        {"type": "message_stop"},
    ]


def _format_openai_chat(blocks, model):
    calls = [
        {"id": call_id, "type": "function", "function": {"name": block.name, "arguments": json.dumps(block.input)}}
        for call_id, block in blocks
        if isinstance(block, Call)
    ]
    message = {"role": "assistant", "content": "".join(block for _, block in blocks if isinstance(block, str)) or None}
    delta = dict(message)
    if calls:
        message["tool_calls"] = calls
        delta["tool_calls"] = [call | {"index": index} for index, call in enumerate(calls)]
    header = {"id": f"chat_{blocks[0][0]}", "created": 1, "model": model}
    chunk = header | {"object": "chat.completion.chunk"}
    end = {"index": 0, "finish_reason": "tool_calls" if calls else "stop"}
    usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
    return header | {"object": "chat.completion", "choices": [end | {"message": message}], "usage": usage}, [
        chunk | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]},
        chunk | {"choices": [end | {"delta": {}}], "usage": usage},
        "[DONE]",
    ]


def _format_openai_responses(blocks, model):
    items = []
    for call_id, block in blocks:
        item = {"id": f"item_{call_id}", "status": "completed"}
        if isinstance(block, str):
            text = {"type": "output_text", "text": block, "annotations": []}
            item |= {"type": "message", "role": "assistant", "content": [text]}
        elif isinstance(block.input, str):
            item |= {"type": "custom_tool_call", "call_id": call_id, "name": block.name, "input": block.input}
        else:
            item |= {
                "type": "function_call",
                "call_id": call_id,
                "name": block.name,
                "arguments": json.dumps(block.input),
            }
        items.append(item)
    header = {"id": f"resp_{blocks[0][0]}", "object": "response", "created_at": 1, "model": model}
    response = header | {"status": "completed", "output": items}
    return response, [
        {"type": "response.created", "response": header | {"output": []}},
        *(
            {"type": "response.output_item.done", "output_index": index, "item": item}
            for index, item in enumerate(items)
        ),
        {"type": "response.completed", "response": response},
    ]


def _format_gemini(blocks, model):
    parts = [
        {"functionCall": {"name": block.name, "args": block.input}} if isinstance(block, Call) else {"text": block}
        for _, block in blocks
    ]
    response = {
        "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP", "index": 0}],
        "usageMetadata": {"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2},
        "modelVersion": model,
    }
    return response, [response]


_FORMATTERS = {
    "/messages": _format_anthropic,
    "/chat/completions": _format_openai_chat,
    "/responses": _format_openai_responses,
    ":generateContent": _format_gemini,
    ":streamGenerateContent": _format_gemini,
}
