"""The examples in the documentation run, and its links resolve."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from sayso import jsontext
from sayso.model import Source
from sayso.settings.files import SettingsFile

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def iter_code_blocks(language):
    for page in PAGES:
        texts = re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)
        yield from (pytest.param(text, id=f"{page.stem}-{number}") for number, text in enumerate(texts, 1))


@pytest.mark.parametrize("code", list(iter_code_blocks("python")))
def test_python_examples_run(code, fixture):
    fixture.commit()
    result = subprocess.run([sys.executable, "-c", code], cwd=fixture.project, capture_output=True, text=True, input="")
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("text", list(iter_code_blocks("json")))
def test_json_examples_are_valid_and_their_rules_load(text):
    data = jsontext.parse_json(text)
    assert not isinstance(data, dict) or not SettingsFile(Source("user", "example", "/", text=text)).problems


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve_to_files_and_headings(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_readme_example_matches_demo_output():
    env = os.environ | {"SAYSO": str(Path(sys.executable).with_name("sayso"))}
    result = subprocess.run(["sh", ROOT / "examples/demo.sh"], env=env, capture_output=True, text=True, check=True)
    assert re.search(r"```console\n(.*?)```", PAGES[0].read_text(), re.DOTALL)[1] in result.stdout
