"""Expansion and control flow: the arguments and working directories that the interpreter derives."""

import pytest

from sayso.effects.interpreter.builtins import BUILTINS
from sayso.effects.interpreter.evaluation import BUILTIN_NAMES, interpret_script
from sayso.limits import LimitError
from sayso.shell.values import Opaque
from sayso.workspace import Workspace
from tests.support.effects import create_example_project, list_effects


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return create_example_project(tmp_path_factory.mktemp("shell").resolve())


def list_show_arguments(script, project):
    """Return the arguments of each `show` command in `script`, with `?` for an opaque value."""
    workspace = Workspace(str(project), "/home/dev")
    invocations = interpret_script(script, str(project), workspace)
    argvs = [invocation.argv for invocation in invocations if list(invocation.argv[:1]) == ["show"]]
    return [["?" if type(word) is Opaque else workspace.shorten_path(word) for word in argv[1:]] for argv in argvs]


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        (
            "show a{b,c{d,e}}f {1..3} {a..c} {08..10} {x} {,}y",
            [[*["abf", "acdf", "acef", "1", "2", "3", "a", "b", "c", "08", "09", "10", "{x}", "y", "y"]]],
        ),
        ("show '{a,b}' \\{a,b} {a,'b c'}", [["{a,b}", "{a,b}", "a", "b c"]]),
        ("show ~ ~/x '~' a~ ~other", [["~", "~/x", "~", "a~", "?"]]),
        ('x="a  b"; show $x "$x" p$x', [["a", "b", "a  b", "pa", "b"]]),
        ('x=; show $x "$x" a', [["", "a"]]),
        ("x=a; x=b show $x", [["a"]]),
        ("x=a; x+=b; show $x", [["ab"]]),
        ('a=(p "q r"); show "${a[@]}" $a', [["p", "q r", "p"]]),
        (
            "f=src/app.tar.gz; show ${f##*/} ${f%.*} ${f%%.*} ${f#*/}",
            [["app.tar.gz", "src/app.tar", "src/app", "app.tar.gz"]],
        ),
        ("x=; show ${x:-d} ${y:-d}", [["d", "?"]]),
        ("show *.md src/* '*.md' *.none", [["README.md", "src/app.py", "*.md", "*.none"]]),
        ("x='*.md'; show $x \"$x\"", [["README.md", "*.md"]]),
        ('show "$(echo a b)" $(echo a b) "$(pwd)"', [["a b", "a", "b", "."]]),
        ("for x in a 'b c'; do show \"$x\"; done", [["a"], ["b c"]]),
        ("x=a; (x=b); show $x", [["a"]]),
        ("x=a; echo | x=b; show $x", [["a"]]),
        ("x=a; x=b & show $x", [["a"]]),
        ("x=a; test -f y && x=b; show $x", [["?"]]),
        ("x=a; if test -f y; then x=b; show $x; fi; show $x", [["b"], ["?"]]),
        ("x=a; while test -f y; do show $x; x=b; done", [["a"], ["?"]]),
        ("for i in 1; do x=a; break; x=b; done; show $x", [["?"]]),
        ("x=a; read x; show $x", [["?"]]),
        ("x=a; printf -v x %s b; show $x", [["?"]]),
        ("readonly x=a; x=b; show $x", [["?"]]),
        ('f() { show "$1" "$@"; }; f a b', [["a", "a", "b"]]),
        ("x=a; f() { local x=b; }; f; show $x", [["a"]]),
        ("x=a; f() { x=b; }; f; show $x", [["b"]]),
        ("x=a; eval x=b; show $x", [["b"]]),
        ("x=a; sh -c 'show $x $1' sh b", [["?", "b"]]),
        ("export x=a; sh -c 'show $x'", [["a"]]),
        ("x=a,b; IFS=,; show $x", [["?"]]),
    ],
)
def test_interpreter_expanded_arguments_match_expected(script, expected, project):
    assert list_show_arguments(script, project) == expected


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("cd src; cat a", {"src/a"}),
        ("cd missing && cat a", {"missing/a"}),
        ("cd missing; cat a", {"missing/a", "a"}),
        ("cd missing || exit 1; cat a", {"missing/a"}),
        ("mkdir new && cd new && true; cat a", {"new/a", "a"}),
        ("rm -r src; cd src; cat a", {"src/a", "a"}),
        ("(cd src); cat a", {"a"}),
        ("cd src && cd - && cat a", {"a"}),
        ("pushd src; cat a; popd; cat b", {"src/a", "b"}),
        ("command cd src; cat a", {"src/a"}),
        ("f() { cd src; }; f; cat a", {"src/a"}),
        ("if test -f x; then cd src; fi; cat a", {"src/a", "a"}),
    ],
)
def test_interpreter_directory_change_resolves_relative_paths(script, expected, project):
    assert {effect[5:] for effect in list_effects(script, project) if effect.startswith("read ")} == expected


@pytest.mark.parametrize(
    "script",
    [
        "echo " + "{a,b}" * 40,
        "a=xxxxxxxx; " + "a=$a$a; " * 40,
        " | ".join(["cat"] * 5000),
        "env " * 1000 + "ls",
        "command " * 1000 + "ls",
        "eval " * 1000 + "ls",
        "f0() { :; }; " + "".join(f"f{n + 1}() {{ f{n}; f{n}; }}; " for n in range(30)) + "f30",
    ],
    ids=["braces", "doubling", "pipeline", "wrappers", "builtins", "eval", "functions"],
)
def test_interpreter_excessive_growth_raises_limit_error(script, project):
    with pytest.raises(LimitError):
        list_effects(script, project)


def test_builtin_names_equal_keys_of_builtin_table():
    assert BUILTINS.keys() == BUILTIN_NAMES
