import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sayso.auto.facts import taskfiles

FRAGMENTS = [
    *("tasks:", "cmds:", "deps:", "task:", "task ", "namespace :a", "[testenv]", "commands =", "def a(", ".run("),
    *("\n", "\n  ", "\n    ", "\n\t", "- ", "a", "ifdef ", *" :|>[](),'\"=#"),
]


@pytest.mark.parametrize(
    "parse_tasks",
    [
        taskfiles.parse_makefile,
        taskfiles.parse_taskfile,
        taskfiles.parse_tox,
        taskfiles.parse_rakefile,
        taskfiles.parse_python_tasks,
    ],
)
@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=25))
def test_task_parser_on_any_text_returns_consistent_tasks(parse_tasks, fragments):
    tasks = parse_tasks("".join(fragments))
    assert tasks.lines.keys() == tasks.dependencies.keys()


def test_parse_taskfile_returns_commands_without_settings():
    tasks = taskfiles.parse_taskfile(
        "tasks:\n  db:up: echo up\n  a:\n    deps: [db:up]\n    sources:\n    - x.go\n    cmds:\n    - 'one'\n"
        "    - cmd: |\n        two\n        three\n    - task: b\nvars:\n  c: d\n"
    )
    assert {name: list(filter(None, lines)) for name, lines in tasks.lines.items()} == {
        "db:up": ["echo up"],
        "a": ["one", "two", "three"],
    }
    assert tasks.dependencies["a"] == ["db:up", "b"]


def test_parse_toml_tasks_skips_entry_points():
    assert taskfiles.parse_toml_tasks('[project.scripts]\na = "m:f"\n[tool.pdm.scripts]\nb = "ls"\n').lines == {
        "b": ["ls"]
    }
