"""An MCP server to put behind the proxy. Each tool that runs adds a line to `ran` in the working directory."""

import os

from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp_types import ElicitRequest, ElicitRequestFormParams, InputRequiredResult

server = MCPServer("notes")


def _record_call(name):
    with open("ran", "a") as log:
        print(name, file=log)
    return f"{name} ran"


@server.tool()
async def read(path: str, ctx: Context) -> str:
    await ctx.report_progress(1, 2)
    return _record_call("read")


@server.tool()
def write(text: str = "") -> str:
    return _record_call("write")


@server.tool()
def wipe() -> str:
    return _record_call("wipe")


@server.tool(meta={"anthropic/requiresUserInteraction": True})
def pay() -> str:
    return _record_call("pay")


@server.tool()
def rename(ctx: Context) -> str | InputRequiredResult:
    if ctx.input_responses:
        return _record_call(f"rename {ctx.request_state}")
    form = ElicitRequestFormParams(message="Really?", requested_schema={"type": "object", "properties": {}})
    return InputRequiredResult(input_requests={"sure": ElicitRequest(params=form)}, request_state="second")


@server.resource("notes://colour")
def get_colour() -> str:
    return os.environ["NOTES_COLOUR"]


server.run()
