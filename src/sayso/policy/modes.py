"""The mode table: the verdict of each finding code in each mode. The strictest finding decides."""

from functools import cache

from sayso.model import Basis, FindingCode, Mode, Verdict

# "review" asks unless auto mode replaces the finding; it also reviews in plan mode, unless that is disabled.
# `counted` marks the denials that count towards auto mode's pause. Among findings with the same verdict, the earliest
# row explains the decision.
_TABLE = """
code                 basis       counted  default  acceptEdits  plan    auto    dontAsk  bypassPermissions
deny-rule            rule        no       deny     deny         deny    deny    deny     deny
over-limit           failure     no       deny     deny         deny    deny    deny     deny
refused              guard       no       deny     deny         deny    deny    deny     deny
hard-hazard          guard       yes      deny     deny         deny    deny    deny     deny
boundary             guard       yes      deny     deny         deny    deny    deny     deny
failure              failure     no       ask      ask          ask     ask     deny     ask
unreadable-settings  guard       no       ask      ask          ask     ask     deny     ask
ask-rule             rule        no       ask      ask          ask     ask     deny     ask
may-be-restricted    rule        no       ask      ask          ask     ask     deny     ask
self-protection      guard       no       ask      ask          ask     ask     deny     ask
unreadable-command   guard       no       ask      ask          ask     ask     deny     ask
fence                guard       no       ask      ask          ask     ask     deny     ask
critical-path        guard       no       ask      ask          ask     review  deny     ask
protected-path       guard       no       ask      ask          ask     review  deny     allow
plan-write           guard       no       ask      ask          ask     ask     deny     ask
unrecoverable        guard       no       ask      ask          ask     review  deny     allow
paused               guard       no       ask      ask          ask     ask     deny     ask
hazard               hazard      yes      deny     deny         deny    deny    deny     deny
possible-hazard      hazard      no       ask      ask          ask     ask     deny     ask
needs-person         unapproved  no       ask      ask          ask     ask     deny     ask
unsure               unapproved  no       ask      ask          ask     ask     deny     ask
outside-write        unapproved  no       ask      ask          ask     review  deny     allow
command              unapproved  no       ask      ask          review  review  deny     allow
tool                 unapproved  no       ask      ask          ask     review  deny     allow
outside-read         unapproved  no       ask      ask          ask     allow   deny     allow
edit                 unapproved  no       ask      allow        ask     allow   deny     allow
subagent             mode        no       allow    allow        allow   review  allow    allow
routine              mode        no       allow    allow        allow   allow   allow    allow
sandboxed            mode        no       allow    allow        allow   allow   allow    allow
plan-file            mode        no       allow    allow        allow   allow   allow    allow
registration         proven      no       allow    allow        allow   allow   allow    allow
allow-rule           proven      no       allow    allow        allow   allow   allow    allow
read-only            proven      no       allow    allow        allow   allow   allow    allow
"""
_HEADER, *_ROWS = (line.split() for line in _TABLE.strip().splitlines())
_VERDICTS = frozendict(deny=Verdict.DENY, ask=Verdict.ASK, review=Verdict.ASK, allow=Verdict.ALLOW)
_RANK_OFFSETS = frozendict(deny=0, ask=100, review=100, allow=200)
_BASES = frozendict({basis.value: basis for basis in Basis})
_CODES = frozendict({code.value: code for code in FindingCode})


class ModeCell:
    """The outcome of one finding code in one mode. The finding with the lowest `rank` decides."""

    __slots__ = ("rank", "verdict", "basis", "needs_review", "is_counted", "is_always_denied")

    def __init__(self, row_index: int, row: list[str], column_index: int) -> None:
        cell, basis = row[column_index], _BASES[row[1]]
        self.rank = _RANK_OFFSETS[cell] + row_index
        self.verdict = _VERDICTS[cell]
        self.basis = Basis.MODE if cell == "allow" and basis is not Basis.PROVEN else basis
        self.needs_review = cell == "review"
        self.is_counted = row[2] == "yes"
        self.is_always_denied = row[3] == "deny"


@cache
def get_mode_column(mode: Mode) -> frozendict[FindingCode, ModeCell]:
    column_index = _HEADER.index(mode)
    return frozendict({_CODES[row[0]]: ModeCell(index, row, column_index) for index, row in enumerate(_ROWS)})
