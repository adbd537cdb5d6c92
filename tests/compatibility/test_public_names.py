"""The public Python names, signatures, commands and options exist."""

import annotationlib
import inspect
import json
import pkgutil
import re
import sys

import pytest

import sayso
from sayso.interaction import SURFACES, Answer, ApprovalFlow, Hooks, ModeState, Risk, Scope
from tests.compatibility.harness import LAUNCHER_PATH

EXPORTS = {
    "sayso": "Gate Verdict Mode Decision Basis Effect Finding Invocation Rule ToolCall",
    "sayso.interaction": "ApprovalFlow Request Answer Outcome ModeState ModeError Hooks Surface SURFACES Approver "
    "Option Risk Scope",
    "sayso.interaction.modes": "BYPASS_WARNING",
    "sayso.sandbox": "Sandbox SandboxError Result diagnose",
    "sayso.sandbox:Result": "output explanation",
}
# The leading positional parameters in order, then those that are passed by keyword, with a trailing `=`.
SIGNATURES = {
    "sayso:Gate": "project mode settings= allowed_tools= disallowed_tools= add_dirs= setting_sources= home= "
    "managed_dir= trusted= overlay= session_id= can_prompt= filters_searches= sandboxed=",
    "sayso:Gate.check": "tool input cwd",
    "sayso:Gate.acheck": "tool input cwd",
    "sayso:Gate.preview": "tool input cwd mode",
    "sayso:Gate.note_prompt": "text source",
    "sayso:Gate.note_result": "tool input output cwd approved succeeded=",
    "sayso:Gate.add_rule": "verdict rule",
    "sayso:Gate.add_directory": "folder",
    "sayso:Gate.declare_tool": "name read= write= delete= fetch= shell= needs_person=",
    "sayso:Gate.hides": "tool",
    "sayso:Gate.add_restriction": "rules exceptions=",
    "sayso:Gate.list_restrictions": "",
    "sayso:Gate.remove_restriction": "restriction_id",
    "sayso:Decision.as_dict": "",
    "sayso.interaction:ApprovalFlow": "gate approver modes= hooks= host=",
    "sayso.interaction:ApprovalFlow.resolve": "tool input",
    "sayso.interaction:ApprovalFlow.aresolve": "tool input",
    "sayso.interaction:ApprovalFlow.settle": "decision",
    "sayso.interaction:ApprovalFlow.asettle": "decision",
    "sayso.interaction:ApprovalFlow.finish": "outcome output failed= succeeded=",
    "sayso.interaction:ApprovalFlow.afinish": "outcome output failed= succeeded=",
    "sayso.interaction:Answer": "allow comment= rules= scope= mode=",
    "sayso.interaction:ModeState": "gate surface requested allow_bypass= resumed=",
    "sayso.interaction:ModeState.cycle": "",
    "sayso.interaction:ModeState.pick": "mode",
    "sayso.interaction:ModeState.take_auto_notice": "",
    "sayso.interaction:ModeState.accept_bypass_warning": "",
    "sayso.interaction:Surface.label": "mode",
    "sayso.interaction:Hooks": "gate",
    "sayso.interaction:Hooks.fire": "event fields",
    "sayso.sandbox:Sandbox": "gate ask=",
    "sayso.sandbox:Sandbox.run": "command timeout= cancel= on_output=",
    "sayso.sandbox:Sandbox.covers": "decision",
    "sayso.sandbox:Sandbox.close": "",
    "sayso.integrations.claude_agent_sdk:guard": "options gate approver offer_restriction_tool=",
    "sayso.integrations.claude_agent_sdk:hooks": "gate",
    "sayso.integrations.claude_agent_sdk:can_use_tool": "gate approver",
    "sayso.integrations.openai_agents:guard": "agent gate source= offer_restriction_tool=",
    "sayso.integrations.langchain:Guard": "gate source= offer_restriction_tool=",
    "sayso.integrations.langchain:Guard.wrap_tool_call": "request handler",
    "sayso.integrations.langchain:Guard.awrap_tool_call": "request handler",
    "sayso.integrations.langchain:Guard.hear": "messages",
    "sayso.integrations.pydantic_ai:Guard": "gate source= offer_restriction_tool=",
}
MODES = {
    "MANUAL": "default",
    "ACCEPT_EDITS": "acceptEdits",
    "PLAN": "plan",
    "AUTO": "auto",
    "DONT_ASK": "dontAsk",
    "BYPASS": "bypassPermissions",
}
POLICY_OPTIONS = (
    "--mode --permission-mode --allowedTools --allowed-tools --disallowedTools --disallowed-tools --add-dir "
    "--settings -C --project"
)
COMMAND_OPTIONS = {
    "": "--version --install-completion --show-completion",
    "check": f"{POLICY_OPTIONS} --tool --input --prompt --json",
    "install": "--project --local --mode --server --port",
    "uninstall": "--project --local",
    "hook": "--mode",
    "approve": "--yes",
    "trust": "--revoke --yes",
    "doctor": "-C --json",
    "init": "--yes --scope -C --json",
    "rules": "-C --json",
    "rules list": "-C --json",
    "rules add": "--scope -C",
    "rules remove": "--scope -C",
    "lint": "--layer --ignore --sarif -C --json",
    "tidy": "--layer --write -C --json",
    "diff": "--layer --mode -C --json",
    "test": "--mode --settings --shared --verbose -C --json",
    "replay": "--mode --settings --html --jobs -C --json",
    "log": "--verdict --tool --host --session --since --grep --all -n --limit --follow -C --json",
    "log show": "--help",
    "log case": "--expect",
    "log export": "--endpoint --follow",
    "auto-mode defaults": "--label",
    "auto-mode config": "--settings",
    "auto-mode setup": "--yes",
    "auto-mode reset": "--yes",
    "restrictions list": "--json -C --session",
    "restrictions remove": "-C --session",
    "restrictions add": "--except",
    "permissions": "-C --settings",
    "chat": f"{POLICY_OPTIONS} -p --json --model --plan-model --effort --base-url --api-key-env --max-turns "
    "--dangerously-skip-permissions --allow-dangerously-skip-permissions",
    "sandbox": f"{POLICY_OPTIONS} --explain --json --keep-env",
    "serve": f"{POLICY_OPTIONS} --port --max-sessions",
    "mcp": f"{POLICY_OPTIONS} --prompt --session-id",
    "mcp proxy": f"{POLICY_OPTIONS} --name",
}
# One process prints the help of every command, because starting one for each would take several seconds.
HELP_SCRIPT = """
import contextlib, io, json, runpy, sys
help_texts = {}
for command in sys.argv[1:]:
    sys.argv = ["sayso", *command.split(), "--help"]
    with contextlib.redirect_stdout(io.StringIO()) as output, contextlib.suppress(SystemExit):
        runpy.run_module("sayso", run_name="__main__")
    help_texts[command] = output.getvalue()
print(json.dumps(help_texts))
"""


def assert_has_attributes(value, names):
    assert [name for name in names.split() if not hasattr(value, name)] == []


@pytest.mark.parametrize("path", EXPORTS)
def test_exports_public_names_exist(path):
    assert_has_attributes(pkgutil.resolve_name(path), EXPORTS[path])


@pytest.mark.parametrize("path", SIGNATURES)
def test_signature_public_parameters_exist(path):
    parameters = inspect.signature(pkgutil.resolve_name(path), annotation_format=annotationlib.Format.STRING).parameters
    names = SIGNATURES[path].split()
    positional_names = [name for name in names if not name.endswith("=")]
    assert [name for name in parameters if name != "self"][: len(positional_names)] == positional_names
    assert {name.removesuffix("=") for name in names} <= set(parameters)


def test_enums_public_values_are_unchanged():
    assert set(sayso.Verdict) == {"allow", "ask", "deny"}
    assert {mode.name: mode.value for mode in sayso.Mode} == MODES
    assert sayso.Mode("manual") == "default"
    assert set(sayso.Basis) == {"proven", "mode", "unapproved", "hazard", "guard", "rule", "failure"}
    assert set(Risk) == {"low", "medium", "high"}
    assert set(Scope) == {"session", "local", "project", "user"}
    assert set(SURFACES) == {"terminal", "headless", "desktop", "ide", "cloud"}


def test_decision_public_attributes_exist(installation):
    gate = installation.create_gate()
    gate.mode = sayso.Mode.AUTO
    decision = gate.check("Bash", {"command": "cat .env"})
    assert not decision
    assert gate.check("Bash", {"command": "ls"})
    assert_has_attributes(decision, "verdict reason findings parts basis")
    assert_has_attributes(decision.parts[0], "text effects")
    assert_has_attributes(decision.findings[0], "ground verdict message advice part effect rule restriction_id")
    assert_has_attributes(decision.findings[0].rule, "text line")
    assert_has_attributes(decision.findings[0].rule.source, "path")


def test_approval_flow_public_attributes_exist(installation):
    gate, requests = installation.create_gate(), []

    def approve_request(request):
        requests.append(request)
        return Answer(True)

    outcome = ApprovalFlow(gate, approve_request).resolve("Bash", {"command": "cargo build"})
    assert outcome
    assert outcome.by == "person"
    assert_has_attributes(outcome, "input message stop notices decision clear_context")
    assert_has_attributes(requests[0], "subject effects risk reasons rules options tool input")
    assert_has_attributes(requests[0].options[0], "label answer")
    assert_has_attributes(Hooks(gate).fire("SessionStart", source="startup"), "verdict reason context notices")
    modes = ModeState(gate, "terminal")
    assert_has_attributes(modes, "available needs_bypass_warning")
    assert_has_attributes(modes.label, "status")
    assert_has_attributes(modes.surface, "setting_sources")


def test_commands_public_options_exist(installation):
    process = installation.run_process([sys.executable, "-c", HELP_SCRIPT, *COMMAND_OPTIONS])
    assert process.returncode == 0, process.stderr
    help_texts = json.loads(process.stdout)
    missing_options = [
        f"{command} {option}"
        for command, options in COMMAND_OPTIONS.items()
        for option in options.split()
        if not re.search(rf"(?m)^  (-\S+, )*{option}(?![\w-])", help_texts[command])
    ]
    assert missing_options == []


def test_launcher_installed_path_exists():
    assert LAUNCHER_PATH.is_file()
