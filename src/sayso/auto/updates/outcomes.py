"""Derives the outcome of each invocation of a finished call from the host's status and the output."""

import re
lazy from collections.abc import Iterator, Sequence

from sayso.model import PATH_KINDS
lazy from sayso.auto.updates.exit_status import StatusAnalysis
lazy from sayso.model import Invocation, ToolCall

MAX_OUTPUT_LENGTH = 20_000  # characters read from each end of the output

_ESCAPE_SEQUENCE = r"\x1b\[[0-9;]*[A-Za-z]"
# Fields of a structured result whose presence means that the command did not finish.
_INCOMPLETE_FIELDS = ("interrupted", "backgroundTaskId", "timedOutAfterMs")
_NONZERO_STATUS = r"(?i:\bexit(?:ed)?(?: with)? (?:code|status):? -?[1-9]|command not found|command timed out)"
_GIT_ERROR = rf"(?m)^(?:fatal|error): |already exists|{_NONZERO_STATUS}"
_PROGRAM_ERROR = (
    r"(?im)^[ \t]*(?:[\w.-]+: )?(?:fatal|error)(?::| from | response )|an error occurred|already ?exists|"
    rf"already in use|EADDRINUSE|duplicate session|permission denied|{_NONZERO_STATUS}"
)
_FILE_ERROR = rf"(?m)^[\w-]+: .{{0,300}}(?:Permission denied|No such file or directory)$|^Error: |{_NONZERO_STATUS}"
_COMMIT_ERROR = "nothing to commit|no changes added|nothing added to commit|hook failed|hook exited|Aborting commit"
_GIT_ERRORS = frozendict({"git commit": _COMMIT_ERROR, "git stash": "No local changes to save|CONFLICT"})
_GIT_CONFIRMATIONS = frozendict(
    {
        "git commit": r"(?m)^\[[^\]\n]{1,200} [0-9a-f]{7,40}\] ",
        "git stash": "Saved working directory",
        "git stash push": "Saved working directory",
        "git stash save": "Saved working directory",
    }
)
_UPDATED_REF = r"(?m)^ *(?:\+ )?(?:[0-9a-f]{7,40}\.{2,3}[0-9a-f]{7,40}|\* \[new )"


class CallOutcome:
    """A finished call. `succeeded` is the host's status for the whole call, or None if the host reports none."""

    __slots__ = ("call", "invocations", "succeeded", "output", "_analysis")

    def __init__(
        self, call: ToolCall, invocations: Sequence[Invocation], output: object, succeeded: bool | None
    ) -> None:
        self.call = call
        self.invocations = invocations
        # The status of a background call is only that of its start.
        self.succeeded = None if succeeded and call.input.get("run_in_background") else succeeded
        text = "\n".join(_iter_output_text(output))
        if len(text) > 2 * MAX_OUTPUT_LENGTH:
            text = f"{text[:MAX_OUTPUT_LENGTH]}\n{text[-MAX_OUTPUT_LENGTH:]}"
        self.output = re.sub(_ESCAPE_SEQUENCE, "", text) if "\x1b" in text else text
        self._analysis: StatusAnalysis | None = None

    def has_own_status(self, invocation: Invocation) -> bool:
        """Return whether a failure of `invocation` makes the whole call fail."""
        if invocation.is_tool:
            return True
        if self._analysis is None:
            self._analysis = StatusAnalysis(get_script(self.call, self.invocations))
        return self._analysis.is_required(invocation)

    def has_failed(self, invocation: Invocation) -> bool:
        """Return whether the status or output suggests that `invocation` failed, and nothing confirms success."""
        if self.succeeded is not False and not self._has_error_output(invocation):
            return False
        confirmation = _GIT_CONFIRMATIONS.get(invocation.command)
        return not (confirmation and re.search(confirmation, self.output))

    def is_rejected_push(self, invocation: Invocation) -> bool:
        """Return whether `invocation` is the call's last command and a push that updated no ref."""
        push_count = sum(other.command == "git push" for other in self.invocations)
        if invocation is not self.invocations[-1] or push_count != 1:
            return False
        has_error = invocation.command == "git push" and "error: failed to push" in self.output
        return has_error and not re.search(_UPDATED_REF, self.output)

    def _has_error_output(self, invocation: Invocation) -> bool:
        if not self.output:
            return False
        # `git stash` exits with status 0 when it saves nothing.
        specific_error = _GIT_ERRORS.get(" ".join(invocation.command.split()[:2]))
        if specific_error and re.search(specific_error, self.output):
            return True
        if self.succeeded and self.has_own_status(invocation):
            return False
        if invocation.command.startswith("git "):
            return bool(re.search(_GIT_ERROR, self.output))
        is_file_access = all(effect.kind in PATH_KINDS for effect in invocation.effects)
        return bool(re.search(_FILE_ERROR if is_file_access else _PROGRAM_ERROR, self.output))


def get_script(call: ToolCall, invocations: Sequence[Invocation]) -> str:
    """Return the bash source that the spans of `invocations` index, or "" if there is none."""
    if call.tool in ("Bash", "Monitor"):
        return str(call.input.get("command", ""))
    # A declared shell tool may use any field name; only a single text field is unambiguous.
    texts = [value for value in call.input.values() if isinstance(value, str)]
    return texts[0] if len(texts) == 1 and call.tool != "PowerShell" and len(invocations) > 1 else ""


def _iter_output_text(output: object) -> Iterator[str]:
    if isinstance(output, dict):
        yield from ("interrupted" for field in _INCOMPLETE_FIELDS if output.get(field))
        output = list(output.values())
    if isinstance(output, list | tuple):
        for item in output:
            yield from _iter_output_text(item)
    elif output is not None and not isinstance(output, int | float):
        yield str(output)
