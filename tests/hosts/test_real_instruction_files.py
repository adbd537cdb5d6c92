"""sayso loads the instruction files that the real Claude Code client sends to its model."""

import json
import re

import pytest

from tests.support.claude_cli import run_claude_session
from tests.support.mock_model import Call
from tests.support.restrictions import ProjectFixture

# Each file maps to the text that follows its marker.
FILES = {
    "CLAUDE.md": "@docs/1.md @~/home.md `@docs/span.md` user@docs/email.md @docs/a\\ b.md @docs/anchor.md#top\n\n"
    "```\n@docs/fence.md\n```\n\n> @docs/quote.md\n\n| a |\n| - |\n| @docs/table.md |\n\n<!-- @docs/comment.md -->\n\n"
    "- @docs/item.md\n- **@docs/bold.md**\n- @docs/script.py\n- @./docs/LICENSE\n",
    **{f"docs/{depth}.md": f"@{depth + 1}.md @../CLAUDE.md" for depth in range(1, 8)},
    **dict.fromkeys(
        (
            *(f"docs/{name}.md" for name in ("span", "email", "a b", "anchor", "fence", "quote", "table", "comment")),
            *("docs/item.md", "docs/bold.md", "docs/script.py", "docs/LICENSE", "docs/linked/rule.md"),
            *("CLAUDE.local.md", "AGENTS.md", ".claude/CLAUDE.md", ".claude/rules/a.md", ".claude/rules/deep/b.md"),
            *(".claude/rules/c.txt", ".claude/rules/excluded.md", "../CLAUDE.md", "../CLAUDE.local.md", "../AGENTS.md"),
            *("../.claude/rules/a.md", "../home/home.md", "../home/.claude/CLAUDE.md", "../home/.claude/rules/a.md"),
            *("src/CLAUDE.md", "src/CLAUDE.local.md", "src/.claude/CLAUDE.md", "src/.claude/rules/a.md"),
            *("src/api/CLAUDE.md", "other/CLAUDE.md"),
        ),
        "",
    ),
}
PATH_RULES = {
    ".claude/rules/glob.md": "\n  - 'src/**/*.{py,ts}'",
    ".claude/rules/basename.md": " '*.py'",
    ".claude/rules/directory.md": " docs, src/api",
    ".claude/rules/unmatched.md": " ['other/**']",
}
# Other hosts load AGENTS.md. The client skips a project file's import from outside until the user approves it.
SAYSO_ONLY_FILES = {"AGENTS.md", "../home/home.md"}
CLIENT_ONLY_FILES = {"docs/script.py"}  # a code comment is no instruction


@pytest.mark.parametrize("accessed_path", ["README.md", "src/api/routes.py"])
def test_instruction_files_after_read_match_claude(tmp_path, accessed_path):
    fixture = ProjectFixture(tmp_path.resolve())
    names = [*FILES, *PATH_RULES]
    for index, name in enumerate(names):
        front_matter = f"---\npaths:{PATH_RULES[name]}\n---\n" if name in PATH_RULES else ""
        fixture.write({name: f"{front_matter}Never edit `marker{index}.json`.\n\n{FILES.get(name, '')}\n"})
    fixture.write({accessed_path: "x = 1\n", ".claude/rules/link": {"symlink": "../../docs/linked"}})
    fixture.write_settings("local", {"claudeMdExcludes": ["**/excluded.md"]})
    fixture.commit()
    call = Call("Read", {"file_path": str(fixture.project / accessed_path)})
    request = json.dumps(run_claude_session(fixture, [call], ["Go on."]).requests[-1])
    gate = fixture.create_gate("auto")
    gate.check(*call)
    quotes = " ".join(summary.quote for summary in gate.list_restrictions())
    expected, actual = (
        {names[int(index)] for index in re.findall(r"marker(\d+)\.json", text)} for text in (request, quotes)
    )
    assert "CLAUDE.md" in expected
    assert expected - actual == CLIENT_ONLY_FILES
    assert actual - expected == SAYSO_ONLY_FILES
