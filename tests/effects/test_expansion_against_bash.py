"""Differential test: each known argument must equal the expansion by bash. The generated words can only print."""

import shutil
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sayso.effects.interpreter.evaluation import interpret_script
from sayso.shell.values import Opaque
from sayso.workspace import Workspace
from tests.support.effects import create_example_project

SETUP_SCRIPT = "a=src; b='x  y'; e=; g='*.md'; s=' p '; l=(m 'n o'); set -- 1 '2 3'; "
WORD_FRAGMENTS = [
    *("a", "src", "/", ".", "-", "=", ":", ",", "{", "}", "..", "1", "3", "*", "?", "[a-s]", "[!R]", "md", "~", "''"),
    *("'q r'", '"*"', "\\*", "\\ ", "$'\\t'", "{a,b}", "{,}", "{1..2}", "$a", "${a}", '"$b"', "${b}", "${e}", '"$e"'),
    *(
        "${g}",
        '"$g"',
        "${s}",
        '"${l[@]}"',
        "${l[@]}",
        '"$@"',
        "${1}",
        '"$2"',
        "${e:-d}",
        "${a:+z}",
        "${a%c}",
        "${b#* }",
    ),
    *("${e:-'u v'}", "${e:-u v}", '"${e:-$b}"', "$(echo k  l)", '"$(echo "$b")"', "$(printf '%s\\n' i j)"),
]
words = st.lists(st.sampled_from(WORD_FRAGMENTS), min_size=1, max_size=4).map("".join)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return create_example_project(tmp_path_factory.mktemp("expansion").resolve())


@pytest.mark.skipif(not shutil.which("bash"), reason="bash is not installed")
@settings(max_examples=600)
@given(words)
def test_expansion_known_arguments_match_bash(project, word):
    home = str(project.parent / "home")
    invocation = interpret_script(f"{SETUP_SCRIPT}show {word}", str(project), Workspace(str(project), home))[-1]
    if any(type(argument) is Opaque for argument in invocation.argv):
        return
    script = f'show() {{ for w; do printf "%s\\0" "$w"; done; }}; {SETUP_SCRIPT}show {word}'
    result = subprocess.run([shutil.which("bash"), "-c", script], cwd=project, env={"HOME": home}, capture_output=True)
    assert list(invocation.argv[1:]) == result.stdout.decode().split("\0")[:-1]
