"""Each tool, as the model calls it."""

import asyncio
import os
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from sayso.agent.conversation import Conversation
from sayso.agent.headless import HeadlessReport
from sayso.sandbox import diagnose
from tests.support.mock_model import Call, MockModel
from tests.support.screens import create_session, list_tool_results


def run_calls(fixture, *calls, approver=lambda request: True, **options):
    """Run `calls` through a conversation, and return the results that the model received."""

    async def run_conversation():
        session = create_session(fixture, model, **options)
        session.flow.approver = approver
        conversation = Conversation(session, HeadlessReport())
        try:
            await conversation.send_message("Go")
        finally:
            conversation.close_sandbox()

    fixture.set_trusted()
    with MockModel([Call(*call) for call in calls]) as model:
        asyncio.run(run_conversation())
    return list_tool_results(model)


class _PageHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requested_paths.append(self.path)
        target = {"/same": "/page", "/other": f"http://localhost:{self.server.server_port}/page", "/loop": "/loop"}
        target["/port"] = getattr(self.server, "other_url", "")
        self.send_response(302 if self.path in target else 200)
        self.send_header(*(("Location", target[self.path]) if self.path in target else ("Content-Type", "text/html")))
        self.end_headers()
        self.wfile.write(b"<script>hidden()</script><h1>Title</h1><p>a &amp; b")

    def log_message(self, *_):
        pass


@pytest.fixture
def site():
    with ThreadingHTTPServer(("127.0.0.1", 0), _PageHandler) as server:
        server.requested_paths = []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def sandboxed_fixture(fixture):
    if error := diagnose(fixture.create_gate().settings):
        pytest.skip(error)
    fixture.write_settings("user", {"sandbox": {"enabled": True, "autoAllowBashIfSandboxed": True}})
    return fixture


def test_search_omits_restricted_and_ignored_files(fixture):
    fixture.write_settings(deny=["Read(.env)", "Read(vault/**)"], ask=["Read(private/**)"])
    fixture.write(dict.fromkeys(["a.py", "b.ts", ".env", "vault/k", "private/p", "out/x.py", "{outside}/far"], "key\n"))
    fixture.write({".gitignore": "out\n", "link": {"symlink": ".env"}, "away": {"symlink": "{outside}/far"}})
    fixture.commit()
    grep, glob, braces, approved, denied = run_calls(
        fixture,
        ("Grep", {"pattern": "KEY", "ignore_case": True}),
        ("Glob", {"pattern": "**/*"}),
        ("Glob", {"pattern": "*.{py,ts}"}),
        ("Grep", {"pattern": "key", "path": "private"}),
        ("Grep", {"pattern": "key", "path": ".env"}),
    )
    assert grep == "a.py:1:key\nb.ts:1:key"
    assert glob.split() == [".claude/settings.json", ".gitignore", "a.py", "away", "b.ts"]
    assert braces == "a.py\nb.ts" and approved == "private/p:1:key" and "deny rule" in denied


def test_edit_preserves_line_endings_and_bom(fixture):
    fixture.write({"a.txt": "\ufeffone\r\ntwo\r\n"})
    edit = {"file_path": "a.txt", "old_string": "one\ntwo", "new_string": "1\n2"}
    assert run_calls(fixture, ("Read", {"file_path": "a.txt", "offset": 2}), ("Edit", edit))[0] == "2\ttwo"
    assert (fixture.project / "a.txt").read_bytes().decode() == "\ufeff1\r\n2\r\n"


def test_edit_and_write_use_existing_line_endings(fixture):
    fixture.write({"a.txt": "one\r\ntwo\r\n", "b.txt": "\ufeffold\r\n", "mixed.txt": "one\r\ntwo\n"})
    replacement = {"old_string": "two", "new_string": "2\n3"}
    edits = (("Edit", {"file_path": name} | replacement) for name in ("a.txt", "mixed.txt"))
    run_calls(fixture, *edits, ("Write", {"file_path": "b.txt", "content": "new\n"}))
    contents = [(fixture.project / name).read_bytes().decode() for name in ("a.txt", "mixed.txt", "b.txt")]
    assert contents == ["one\r\n2\r\n3\r\n", "one\r\n2\n3\n", "\ufeffnew\r\n"]


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16", "utf-16-le"])
def test_edit_and_write_reject_non_utf8_file(fixture, encoding):
    data = ("one\n" if encoding == "utf-16-le" else "café\n").encode(encoding)
    (fixture.project / "a").write_bytes(data)
    write, edit = {"file_path": "a", "content": "x"}, {"file_path": "a", "old_string": "n", "new_string": "x"}
    assert ["not UTF-8" in result for result in run_calls(fixture, ("Write", write), ("Edit", edit))] == [True, True]
    assert (fixture.project / "a").read_bytes() == data


def test_write_rejects_read_only_file_and_preserves_mode(fixture, monkeypatch):
    fixture.write({"frozen": "old", "run.sh": "old"})
    (fixture.project / "run.sh").chmod(0o750)
    access = os.access  # for root, no file is read-only
    monkeypatch.setattr("os.access", lambda path, *a, **k: not str(path).endswith("frozen") and access(path, *a, **k))
    refused, _ = run_calls(
        fixture, *(("Write", {"file_path": name, "content": "new"}) for name in ("frozen", "run.sh"))
    )
    assert "read-only" in refused and (fixture.project / "frozen").read_text() == "old"
    assert (fixture.project / "run.sh").stat().st_mode & 0o777 == 0o750


def test_glob_omits_paths_outside_checked_roots(fixture):
    fixture.write({"{outside}/project": "", "src/cart.py": ""})
    calls = ("Glob", {"pattern": "project", "path": ".."}), ("Glob", {"pattern": "cart.py"})
    assert run_calls(fixture, *calls, approver=None) == ["No matches.", "src/cart.py"]


def test_grep_skips_named_pipe(fixture):
    fixture.write({"a": "key"})
    os.mkfifo(fixture.project / "pipe")
    assert run_calls(fixture, ("Grep", {"pattern": "key"})) == ["a:1:key"]


@pytest.mark.parametrize("is_sandboxed", [False, True])
def test_bash_environment_omits_api_keys(fixture, request, monkeypatch, is_sandboxed):
    if is_sandboxed:
        request.getfixturevalue("sandboxed_fixture")
    for name in ("MY_MODEL", "ANTHROPIC_API_KEY", "OPENAI_API_KEY", "PLAIN"):
        monkeypatch.setenv(name, "made-up")
    fixture.write({"{home}/.config/sayso/options.json": '{"judge": {"model": "openai:mock"}}'})
    fixture.write({"show.sh": "env | grep made-up"})
    call = ("Bash", {"command": "sh show.sh"})
    assert run_calls(fixture, call, api_key_env="MY_MODEL", plan_model="anthropic:mock") == ["PLAIN=made-up"]


def test_invalid_call_returns_error_to_model(fixture):
    fixture.write({"twice": "a a"})
    (fixture.project / "binary").write_bytes(b"ab\xff\xfe\xfd")
    expected = {
        "No such file": ("Read", {"file_path": "missing"}),
        "Is a directory": ("Read", {"file_path": "."}),
        "Is a directory.": ("Write", {"file_path": ".", "content": ""}),
        "not UTF-8": ("Read", {"file_path": "binary"}),
        "file_path: Field required": ("Read", {}),
        "2 times": ("Edit", {"file_path": "twice", "old_string": "a", "new_string": "b"}),
        "not in the file": ("Edit", {"file_path": "twice", "old_string": "", "new_string": "b"}),
        "grep: ": ("Grep", {"pattern": "[a"}),
        "Exit status 3": ("Bash", {"command": "exit 3"}),
        "stopped after 0.05 s": ("Bash", {"command": "sleep 600", "timeout": 50}),
        "characters left out": ("Bash", {"command": "seq 400000"}),
        "There is no tool": ("ExitPlanMode", {"plan": ""}),
    }
    for expected_text, result in zip(expected, run_calls(fixture, *expected.values()), strict=True):
        assert expected_text in result


def test_web_fetch_redirect_to_other_host_is_not_followed(fixture, site):
    base_url = f"http://127.0.0.1:{site.server_port}"
    same, other, loop = run_calls(
        fixture, *(("WebFetch", {"url": f"{base_url}/{page}"}) for page in ("same", "other", "loop"))
    )
    assert same == "Title\na & b" and "redirects to another server: http://localhost" in other and "too many" in loop
    assert site.requested_paths[:4] == ["/same", "/page", "/other", "/loop"]


def test_web_fetch_redirect_to_other_port_is_not_followed(fixture, site):
    with MockModel() as other_server:
        site.other_url = other_server.url
        (result,) = run_calls(fixture, ("WebFetch", {"url": f"http://127.0.0.1:{site.server_port}/port"}))
    assert f"redirects to another server: {other_server.url}" in result


def test_bash_sandboxed_needs_no_prompt_and_explains_blocked_write(sandboxed_fixture):
    sandboxed_fixture.write({"escape.sh": "touch {outside}/x"})
    calls = ("Bash", {"command": "sh -c 'echo hi' > made"}), ("Bash", {"command": "sh escape.sh"})
    blocked = run_calls(sandboxed_fixture, *calls, approver=None)[1]
    assert (sandboxed_fixture.project / "made").read_text() == "hi\n" and not (sandboxed_fixture.outside / "x").exists()
    assert "sandbox" in blocked and "dangerouslyDisableSandbox" in blocked


def test_bash_disabling_sandbox_requires_approval(sandboxed_fixture):
    sandboxed_fixture.write({"escape.sh": "touch {outside}/x"})
    call = ("Bash", {"command": "sh escape.sh", "dangerouslyDisableSandbox": True})
    assert (
        "nobody to ask" in run_calls(sandboxed_fixture, call, approver=None)[0]
        and not (sandboxed_fixture.outside / "x").exists()
    )
    run_calls(sandboxed_fixture, call)
    assert (sandboxed_fixture.outside / "x").exists()


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")
@pytest.mark.parametrize("option_index", [1, -1])
def test_bash_unlisted_host_uses_approval_flow(sandboxed_fixture, site, option_index):
    def approver(request):
        proposed_rules.append(request.rules)
        return request.options[option_index].answer

    proposed_rules = []
    # The name is unlisted. Its address is listed, since the sandbox would refuse a loopback one whatever the answer.
    sandboxed_fixture.write_settings(
        "local", {"sandbox": {"network": {"allowedDomains": [f"127.0.0.1:{site.server_port}"]}}}
    )
    sandboxed_fixture.write({"get.sh": f"curl -fsS --noproxy '' http://localhost:{site.server_port}/page"})
    (result,) = run_calls(sandboxed_fixture, ("Bash", {"command": "sh get.sh"}), approver=approver)
    assert proposed_rules == [["WebFetch(domain:localhost)"]], result
    assert (
        ("Title" in result)
        is bool(site.requested_paths)
        is bool(sandboxed_fixture.create_gate().settings.rules)
        is (option_index == 1)
    )


def test_bash_sandbox_start_failure_runs_no_command(fixture):
    fixture.write_settings("managed", {"sandbox": {"enabled": True, "bwrapPath": "{outside}/missing"}})
    assert "did not run" in run_calls(fixture, ("Bash", {"command": "touch made"}))[0]
    assert not (fixture.project / "made").exists()
