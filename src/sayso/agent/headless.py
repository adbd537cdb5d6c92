"""`sayso chat -p`: runs one message without prompting."""

import asyncio
import signal
import sys
from dataclasses import dataclass, field
from typing import Any

from sayso.agent.conversation import Conversation
from sayso.agent.session import Session, TurnError
from sayso.display import escape_control_characters
from sayso.interaction import Outcome
from sayso.secrets import mask_secrets


@dataclass
class HeadlessReport:
    """A `ConversationListener` that prints refusals and notices to stderr as they occur."""

    answer: str = ""
    error: str = ""
    refusals: list[dict[str, Any]] = field(default_factory=list)

    def show_text(self, chunk: str) -> None:
        """Ignore streamed text: only the final text is the answer."""

    def show_call(self, summary: str, agent_name: str) -> None:
        self._call_summary = summary

    def show_result(self, outcome: Outcome | None, text: str, is_error: bool, agent_name: str) -> None:
        if outcome is not None and not outcome.allowed:
            call, reason = mask_secrets(self._call_summary), mask_secrets(outcome.message)
            self.refusals.append({"tool": outcome.decision.call.tool, "call": call, "reason": reason})
            self.show_notice(f"Refused {call}: {reason}")

    def show_notice(self, text: str) -> None:
        print(escape_control_characters(text, allowed="\n"), file=sys.stderr)


def run_headless(session: Session, message: str) -> HeadlessReport:
    async def run_turn() -> None:
        conversation = Conversation(session, report)
        turn = asyncio.create_task(conversation.send_message(message))
        for signal_number in (signal.SIGHUP, signal.SIGTERM):  # so that a running command is killed too
            asyncio.get_running_loop().add_signal_handler(signal_number, turn.cancel)
        try:
            report.answer = await turn
        except asyncio.CancelledError:
            report.error = "Interrupted."
        except TurnError as error:
            report.error = str(error)
        finally:
            conversation.close_sandbox()

    report = HeadlessReport()
    asyncio.run(run_turn())
    return report
