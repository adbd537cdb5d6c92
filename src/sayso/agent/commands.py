"""The chat's slash commands."""

import os
from collections.abc import Callable
from typing import Protocol, get_args

from rich.text import Text

from sayso.agent.options import Effort
from sayso.agent.session import Session
from sayso.agent.widgets import Transcript
from sayso.display import format_excerpt
from sayso.interaction import ModeError
from sayso.model import Mode
from sayso.session.denials import DeniedCall

_HELP_TEXT = """/permissions    show rules and recently blocked calls, and try commands
/plan [task]    plan first, and change nothing until you approve
/add-dir PATH   add a directory to the workspace for this session
/mode [name]    list the modes, or switch
/model NAME     switch model
/effort LEVEL   set the model's reasoning effort
/clear          start a new conversation
/exit           quit

shift+tab cycles the mode, esc interrupts, ctrl+j starts a new line, and pgup and pgdn scroll."""


class ChatController(Protocol):
    """The parts of the chat screen that slash commands use."""

    session: Session
    transcript: Transcript

    def send_message(self, text: str) -> None: ...
    def preload_model(self) -> object: ...
    def open_permissions(self, on_close: Callable[[list[DeniedCall] | None], None]) -> None: ...
    def clear_conversation(self) -> None: ...
    def exit(self) -> None: ...


def run_slash_command(chat: ChatController, text: str) -> bool:
    """Return False if `text` is a message and not a command. A message may start with an absolute path."""
    name, _, argument = text.replace("\n", " \n", 1).partition(" ")
    if not name.startswith("/") or "/" in name[1:]:
        return False
    argument = argument.strip()
    match name.replace("_", "-"):
        case "/help":
            chat.transcript.add_entry("·", Text(_HELP_TEXT))
        case "/exit":
            chat.exit()
        case "/clear":
            chat.clear_conversation()
        case "/permissions":
            chat.open_permissions(lambda calls: _notify_retries(chat, calls))
        case "/plan":
            chat.session.modes.pick(Mode.PLAN)
            if argument:
                chat.send_message(argument)
        case "/add-dir":
            _add_directory(chat, argument)
        case "/mode":
            _select_mode(chat, argument)
        case "/model" if argument:
            chat.session.options.model = argument
            chat.preload_model()
        case "/model":
            chat.transcript.show_notice("Name one: /model anthropic:MODEL, openai:MODEL or local:MODEL")
        case "/effort" if effort := next((level for level in get_args(Effort) if level == argument), None):
            chat.session.options.effort = effort
        case "/effort":
            chat.transcript.show_error(f"Choose from {', '.join(get_args(Effort))}.")
        case _:
            chat.transcript.show_error(f"There is no command {format_excerpt(name)}. /help lists them.")
    return True


def _notify_retries(chat: ChatController, calls: list[DeniedCall] | None) -> None:
    if not calls:
        return
    summaries = "\n".join(f"{call.tool}: {call.summary}" for call in calls)
    chat.transcript.show_notice(f"The agent may retry:\n{summaries}")
    # A note, not a user message: the quoted calls are the agent's own text, and must not count as authorization.
    note = f"The user allows one retry of each of these blocked calls, exactly as it was:\n{summaries}"
    chat.session.pending_notes.append(note)
    chat.send_message("")


def _add_directory(chat: ChatController, argument: str) -> None:
    path = os.path.expanduser(argument.strip("'\"").replace("\0", ""))
    directory = os.path.realpath(os.path.join(chat.session.gate.project, path))
    if not argument:
        chat.transcript.show_error("Name a directory: /add-dir PATH")
    elif not os.path.isdir(directory):
        chat.transcript.show_error(f"{format_excerpt(argument)} is not a directory.")
    else:
        chat.session.gate.add_directory(directory)
        chat.session.pending_notes.append(f"The user added {directory} to the workspace.")
        chat.transcript.show_notice(f"Added {directory} to the workspace for this session.")


def _select_mode(chat: ChatController, name: str) -> None:
    """Switch to the mode `name`, or list the available modes if it is unknown."""
    modes = chat.session.modes
    try:
        modes.pick(name)
    except ModeError as error:
        chat.transcript.show_error(str(error))
    except ValueError:
        labels = {"manual" if mode is Mode.MANUAL else mode: modes.surface.label(mode) for mode in modes.available}
        lines = (
            f"{key:18} {label.description}{f' ({label.badge})' if label.badge else ''}" for key, label in labels.items()
        )
        chat.transcript.add_entry("·", Text("\n".join(lines)))
