"""The analyzers of sed scripts and awk programs."""

import random
import shutil
import subprocess

import pytest

from sayso.effects.analyzers.sed import iter_sed_commands
from sayso.effects.builder import format_command_line
from tests.support.effects import create_example_project, list_effects

SED_FRAGMENTS = [
    *("p", "d", "1", "$", "/a/", "/[/]/", "\\,a,", "!", "{", "}", ";", ";", "\n", " ", "#", "\\", "[", "]", "/", "I"),
    *(
        "s/a/b/",
        "s|a|b|",
        "s/[/]/b/",
        "s/a\\/b/c/",
        "s/a/[/",
        "y/a/b/",
        "g",
        "a x",
        "i\\\nx",
        "c",
        ":x",
        "b",
        "bx",
        "q",
    ),
    *("w f", "W f", "r f", "R f", "e", "w f", "e"),
]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return create_example_project(tmp_path_factory.mktemp("languages").resolve())


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("1,20p;$d", []),
        ("s/w f/e/g", []),
        ("/e/,/w/{p;q}", []),
        ("s/[/]w f/x/", []),
        ("1a w f; e", []),
        ("1i\\\nw f", []),
        ("1a x\nw f", [("w", "f")]),
        ("s/a/b/gw f;p", [("w", "f;p")]),
        ("s,a,b,pe", [("e", "")]),
        (":x;e date", [("e", "date")]),
        ("\\,a,I!R f", [("R", "f")]),
        ("s/a/b", [("?", "")]),
        ("k", [("?", "")]),
    ],
)
def test_iter_sed_commands_script_yields_io_commands(script, expected):
    assert list(iter_sed_commands(script)) == expected


def test_iter_sed_commands_script_rejected_by_gnu_sandbox_is_not_pure():
    def get_sed_error(script):
        # With no input and --sandbox, sed only compiles the script.
        argv = ["sed", "--sandbox", "-n", "-e", script, "/dev/null"]
        return subprocess.run(argv, capture_output=True, text=True, env={"LC_ALL": "C"}, check=False).stderr

    if not shutil.which("sed") or "sandbox mode" not in get_sed_error("w f"):
        pytest.skip("needs GNU sed")
    generator = random.Random(1)
    scripts = {"".join(generator.choices(SED_FRAGMENTS, k=generator.randint(2, 6))) for _ in range(4000)}
    pure_scripts = [
        script for script in sorted(scripts) if set(script) & set("wWrRe") and not any(iter_sed_commands(script))
    ]
    assert len(pure_scripts) > 100
    assert [script for script in pure_scripts if "sandbox mode" in get_sed_error(script)] == []


def test_sed_script_with_opaque_number_keeps_commands(project):
    assert list_effects('n=$(wc -l); sed -n "1,${n}p"', project) == []
    assert list_effects('n=$(wc -l); sed -n "${n}w out"', project) == ["write out"]


@pytest.mark.parametrize(
    "program",
    [
        "$1 > 5 || $2 >= 1",
        "{ if ($1 > 2) print $1; n = $2 > 3 }",
        "{ print ($1 > 2), a[$1 > 2] }",
        '/system|getline/ { print "a > b | c" }',
        '{ print $1 / 2 > "/dev/stderr" }',
        "{ getline; print } # > out",
        '{ print ENVIRON["HOME"] }',
    ],
)
def test_awk_pure_program_has_no_effect(program, project):
    assert list_effects(format_command_line(["awk", program]), project) == []


@pytest.mark.parametrize(
    ("program", "operation"),
    [
        ("{ print > $1 }", "run.code"),
        ('{ print > "a" $1 }', "run.code"),
        ('{ printf("x") >> "out" }', "write:append"),
        ('{ print $1,\n $2 > "out" }', "write"),
        ('{ print $1 \\\n > "out" }', "write"),
        ('{ if ($1) /"/; print > "out" } # "', "write"),
        ('{ x = a / 2; print > "out"; y = b / 2 }', "write"),
        ('{ x = a++ / 2; print > "out"; y = b / 2 }', "run.code"),
        ('{ print | "rm x" }', "delete"),
        ('{ "rm x" | getline }', "delete"),
        ("{ x = 1e1system($0) }", "run.code"),
        ("{ getline line < $1 }", "run.code"),
        ('BEGIN { ARGV[1] = ".env"; ARGC = 2 } 1', "run.code"),
        ('@load "filefuncs"', "run.code"),
        ("BEGIN { for (name in ENVIRON) print name }", "secret.environment"),
    ],
)
def test_awk_program_with_side_effect_reports_operation(program, operation, project):
    assert operation in [effect.split()[0] for effect in list_effects(format_command_line(["awk", program]), project)]
