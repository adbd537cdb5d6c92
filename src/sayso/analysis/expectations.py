"""Policy tests with one expectation per line: `deny git push --force`. `docs/policy-tools.md` defines the format."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from sayso.analysis.call_syntax import ShortCall, find_typographic_character, replace_directories
from sayso.analysis.policies import MODE_NAMES
from sayso.gate import Gate
from sayso.model import Decision, FindingCode, Mode, Verdict

_SECTION_PATTERN = re.compile(r"\[\s*(?P<mode>[^\]]*?)\s*\]\s*(?:#.*)?")
_DIRECTIVE_PATTERN = re.compile(r"(?i)(?P<name>user|cwd)\s*:\s*(?P<value>.+)")
_EXPECTATION_PATTERN = re.compile(
    r"(?i)(?P<verdicts>(?:allow|ask|deny)(?:\s*\|\s*(?:allow|ask|deny))*)(?:\s*:\s*|\s+)(?P<call>.+)"
)


class FormatError(ValueError):
    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line


class Expectation(NamedTuple):
    line: int
    verdicts: tuple[Verdict, ...]
    call: ShortCall
    cwd: str


class Section(NamedTuple):
    """One session. Each of `steps` is a user prompt or an expectation."""

    mode: Mode | None
    steps: list[str | Expectation]


class ExpectationResult(NamedTuple):
    expectation: Expectation
    decision: Decision

    @property
    def has_passed(self) -> bool:
        # A call with invalid input asks, whatever the policy is.
        is_failure = self.decision.findings[0].ground is FindingCode.FAILURE
        return self.decision.verdict in self.expectation.verdicts and not is_failure


def parse_sections(text: str) -> list[Section]:
    """Raises FormatError for an invalid line, because a skipped expectation would appear to pass."""
    sections, cwd = [Section(None, [])], "."
    for line_number, raw_line in enumerate(re.split(r"\r\n?|\n", text), 1):
        line = raw_line.lstrip("\ufeff").strip()
        if not line or line.startswith("#"):
            continue
        try:
            if match := _SECTION_PATTERN.fullmatch(line):
                sections.append(Section(_parse_mode(match["mode"]), []))
                cwd = "."
            elif (match := _DIRECTIVE_PATTERN.fullmatch(line)) and match["name"].lower() == "cwd":
                cwd = match["value"]
            elif match:
                sections[-1].steps.append(match["value"])
            elif match := _EXPECTATION_PATTERN.fullmatch(line):
                verdicts = tuple(Verdict(word.strip().lower()) for word in match["verdicts"].split("|"))
                sections[-1].steps.append(Expectation(line_number, verdicts, parse_call(match["call"]), cwd))
            else:
                raise ValueError("expected allow, ask or deny and then a call; or [MODE], user: or cwd:")
        except ValueError as error:
            raise FormatError(line_number, str(error)) from None
    return sections


def _parse_mode(name: str) -> Mode:
    try:
        return Mode(name)
    except ValueError:
        raise ValueError(f"there is no mode {name!r}; choose from {', '.join(MODE_NAMES.values())}") from None


def parse_call(text: str) -> ShortCall:
    if code_point := find_typographic_character(text):
        raise ValueError(f"the typographic {code_point} would change the call; retype it, or escape it in JSON input")
    return ShortCall.from_text(text)


def run_sections(sections: Sequence[Section], open_gate: Callable[[Mode | None], Gate]) -> Iterator[ExpectationResult]:
    for section in sections:
        gate = open_gate(section.mode)
        directories = {"{project}": gate.project, "{home}": gate.locations.home}
        for step in section.steps:
            if isinstance(step, str):
                gate.note_prompt(step)
            else:
                tool_input, cwd = (replace_directories(value, directories) for value in (step.call.input, step.cwd))
                yield ExpectationResult(step, gate.preview(step.call.tool, tool_input, cwd))
