"""`sayso chat`: a small coding agent behind the gate."""

import importlib.util
import sys
import uuid
from pathlib import Path
from typing import Annotated

import typer

from sayso.agent.options import Effort, ModelOptions
from sayso.agent.session import Session
from sayso.cli import options
from sayso.cli.output import exit_on_error, exit_with_error, print_escaped, print_json, print_warning
from sayso.interaction import ModeError, ModeState
from sayso.model import Mode, Verdict
from sayso.settings.options import OptionsError
lazy from sayso.agent.headless import run_headless
lazy from sayso.agent.screen import ChatApp


def run_chat(
    message: Annotated[str, typer.Argument(help="The first message. With -p, standard input is the default.")] = "",
    is_headless: Annotated[bool, typer.Option("--print", "-p", help="Answer once and exit; never prompt.")] = False,
    model: Annotated[str | None, typer.Option(help="anthropic:MODEL, openai:MODEL or local:MODEL.")] = None,
    plan_model: Annotated[str | None, typer.Option(help="The model to use while in plan mode.")] = None,
    effort: Annotated[Effort | None, typer.Option(help="The model's reasoning effort.")] = None,
    base_url: Annotated[str | None, typer.Option(metavar="URL", help="The model API's base URL.")] = None,
    api_key_env: Annotated[str | None, typer.Option(metavar="NAME", help="The API key's variable.")] = None,
    mode: options.ModeName = None,
    is_bypass: Annotated[bool, typer.Option("--dangerously-skip-permissions", help="Start in bypass mode.")] = False,
    allow_bypass: Annotated[
        bool,
        typer.Option("--allow-dangerously-skip-permissions", help="Put bypass mode in the Shift+Tab cycle."),
    ] = False,
    allow_rules: options.AllowRules = None,
    deny_rules: options.DenyRules = None,
    add_dirs: options.AddDirs = None,
    settings: options.FlagSettings = None,
    project: options.Project = Path(),
    max_turns: Annotated[int | None, typer.Option(min=1, help="Maximum model requests per message.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="With -p, print the answer and refusals as JSON.")] = False,
) -> None:
    """Run a small coding agent whose every tool call goes through the gate."""
    if importlib.util.find_spec("pydantic_ai") is None:  # otherwise imported only after the screen opens
        raise ModuleNotFoundError(name="pydantic_ai")
    if not is_headless and (as_json or not (sys.stdin.isatty() and sys.stdout.isatty())):
        terminal_error = "The chat needs a terminal. In a script, use `sayso chat -p`."
        exit_with_error("--json needs -p." if as_json else terminal_error)
    requested_mode = options.parse_mode(mode) or (Mode.BYPASS if is_bypass else None)
    gate_options = {"session_id": str(uuid.uuid4()), "can_prompt": not is_headless, "sandboxed": True}
    gate = options.open_gate(project, None, allow_rules, deny_rules, add_dirs, settings, **gate_options)
    model_options = ModelOptions(model, plan_model, effort, base_url, api_key_env)
    surface = "headless" if is_headless else "terminal"
    with exit_on_error(ModeError, OptionsError):
        model_options.apply_defaults(gate.locations)
        modes = ModeState(gate, surface, requested_mode, allow_bypass=is_bypass or allow_bypass)
    session = Session(gate, modes, model_options, max_turns)
    if requested_mode not in (None, gate.mode):
        print_warning(f"{modes.get_refusal_reason(Mode.AUTO)} Starting in Manual.")
    if is_headless:
        _run_headless(session, message, as_json)
        return
    app = ChatApp(session, message)
    app.run()
    sys.exit(app.return_code)


def _run_headless(session: Session, message: str, as_json: bool) -> None:
    if not session.model_name:
        exit_with_error(session.missing_model_message)
    if not message and not sys.stdin.isatty():
        message = sys.stdin.buffer.read().decode("utf-8-sig", "replace")
    if not message.strip():
        exit_with_error("-p needs a message, as an argument or on standard input.")
    settings = session.gate.settings
    for problem in settings.problems:
        print_warning(str(problem))
    for file in () if session.gate.store.is_trusted() else settings.untrusted_files:
        if file.get_value("hooks") or any(rule.verdict is Verdict.ALLOW for rule in file.rules):
            print_warning(f"The allow rules and hooks in {file.source.name} are inactive until you run `sayso trust`.")
    report = run_headless(session, message)
    if as_json:
        print_json({"answer": report.answer, "error": report.error, "refusals": report.refusals})
    elif report.answer:
        print_escaped(report.answer, allowed="\n\t")
    if report.error:
        exit_with_error(report.error, 1)
