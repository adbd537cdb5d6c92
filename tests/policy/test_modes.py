"""`docs/modes.md` documents the finding codes that JSON output and the audit log expose."""

import re
from pathlib import Path

from sayso.model import FindingCode, Mode
from sayso.policy.modes import get_mode_column

MODES_PAGE = Path(__file__).parents[2] / "docs/modes.md"


def list_documented_codes():
    """Return the code, verdict and meaning of each row of the "Finding codes" table."""
    section = MODES_PAGE.read_text().partition("\n## Finding codes\n")[2].partition("\n## ")[0]
    return re.findall(r"^\| `([a-z-]+)` \| ([a-z ]+) \| (\S.*) \|$", section, re.MULTILINE)


def test_finding_code_table_lists_every_code_in_mode_table_order():
    codes = [code for code, _, _ in list_documented_codes()]
    assert sorted(codes) == sorted(FindingCode)
    assert codes == list(get_mode_column(Mode.MANUAL))


def test_finding_code_table_verdicts_match_mode_table():
    for code, documented_verdict, _ in list_documented_codes():
        cells = [get_mode_column(mode)[code] for mode in Mode if mode is not Mode.DONT_ASK]
        verdicts = {"review" if cell.needs_review else cell.verdict for cell in cells}
        assert documented_verdict == (verdicts.pop() if len(verdicts) == 1 else "by mode"), code
