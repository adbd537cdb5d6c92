"""Parsers for the files in which make and other runners define their tasks."""

import re
lazy import tomllib
lazy from typing import Any

_TOML_STEP_KEYS = "run cmd shell sequence parallel composite ref task deps depends depends_post"
_MAKE_CONDITIONALS = ("ifdef", "ifndef", "ifeq", "ifneq", "else", "endif")


class TaskSet:
    __slots__ = ("lines", "dependencies", "variables", "default")

    def __init__(self, default: str = "default") -> None:
        self.lines: dict[str, list[str]] = {}
        self.dependencies: dict[str, list[str]] = {}  # the other tasks that each one runs
        self.variables: dict[str, str] = {}
        self.default = default  # the task that runs when none is named

    def add_task(self, name: str, lines: list[str], dependencies: list[str] | None = None) -> None:
        self.lines.setdefault(name, []).extend(lines)
        self.dependencies.setdefault(name, []).extend(dependencies or ())


def parse_makefile(text: str) -> TaskSet:
    """A justfile has the same structure. Every branch of a conditional is included."""
    tasks = TaskSet()
    targets: list[str] = []
    for line in text.replace("\\\n", " ").split("\n"):
        if line.lstrip(" ").partition(" ")[0] in _MAKE_CONDITIONALS and not line.startswith("    "):
            continue
        if line[:1] in (" ", "\t"):
            for target in targets:
                tasks.add_task(target, [line.strip().lstrip("@-+")])
        elif match := re.match(r"(?:export +)?([\w.]+) *[:?+]{0,2}= *(.*)", line):
            tasks.variables.setdefault(match[1], match[2].strip().strip("\"'"))
        elif match := re.match(r"@?([^\s#:][^#:]*)::?([^;#]*);?(.*)", line):
            targets = [word for word in match[1].split() if not word.startswith(".") and "=" not in word]
            for target in targets:
                tasks.add_task(target, [match[3].strip().lstrip("@-+")], match[2].replace("(", " ").split())
    tasks.default = tasks.variables.get(".DEFAULT_GOAL") or next(iter(tasks.lines), "")
    return tasks


def parse_taskfile(text: str) -> TaskSet:
    tasks = TaskSet()
    section = re.split(r"(?m)^(?=[^\s#])", ("\n" + text).partition("\ntasks:")[2])[0]
    for heading, body in _split_blocks(section.split("\n")):
        name, _, inline = (heading + " ").partition(": ")
        tasks.add_task(name := name.strip("\"'"), _parse_commands(inline, []))
        for line, body_lines in _split_blocks(body):
            key, _, value = line.partition(":")
            if key == "deps":
                tasks.add_task(name, [], re.findall(r"[\w:-]+", " ".join([value, *body_lines])))
            elif key == "cmd":
                tasks.add_task(name, _parse_commands(value, body_lines))
            elif key == "cmds":
                tasks.add_task(name, _parse_commands(value, []))
                for item, item_lines in _split_blocks(body_lines):
                    _add_step(tasks, name, item, item_lines)
            elif line.startswith("- "):
                _add_step(tasks, name, line, body_lines)
    return tasks


def _add_step(tasks: TaskSet, name: str, item: str, body_lines: list[str]) -> None:
    step = item.removeprefix("-").strip()
    if step.startswith("task:"):
        tasks.add_task(name, [], step.split()[1:])
    else:
        tasks.add_task(name, _parse_commands(step.removeprefix("cmd:").removeprefix("defer:"), body_lines))


def _parse_commands(value: str, body_lines: list[str]) -> list[str]:
    """Return the commands in a YAML value: a block, a list in brackets, or one plain or quoted line."""
    value, lines = value.strip(), [line.strip() for line in body_lines]
    if value[:1] in ("|", ">"):
        return lines if value[0] == "|" else [" ".join(lines)]
    values = [item.strip() for item in value[1:-1].split(",")] if re.fullmatch(r"\[\S.*\]", value) else [value]
    return [item[1:-1] if item[:1] in ("'", '"') and item[-1] == item[0] else item for item in values]


def _split_blocks(lines: list[str]) -> list[tuple[str, list[str]]]:
    """Return each least indented line with the lines nested under it. A list may have the indent of its key."""
    lines = [line for line in lines if line.strip() and not line.lstrip().startswith("#")]
    blocks: list[tuple[str, list[str]]] = []
    min_indent = min(map(_get_indent, lines), default=0)
    for line in lines:
        is_list_item = line.lstrip().startswith("- ") and bool(blocks) and not blocks[-1][0].startswith("- ")
        if _get_indent(line) == min_indent and not is_list_item:
            blocks.append((line.strip(), []))
        elif blocks:
            blocks[-1][1].append(line)
    return blocks


def _get_indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def parse_toml_tasks(text: str) -> TaskSet:
    """Parse the `tasks` and `scripts` tables of poe, pdm, hatch and mise."""
    tasks = TaskSet()
    tables = [tomllib.loads(text)]
    tables[0].pop("project", None)  # its scripts are entry points
    for table in tables:
        for key, value in table.items():
            if isinstance(value, dict) and key in ("tasks", "scripts"):
                for name, task in value.items():
                    lines = _list_toml_steps(task)
                    tasks.add_task(name, lines, [line.partition(" ")[0] for line in lines])
            elif isinstance(value, dict):
                tables.append(value)
    return tasks


def _list_toml_steps(task: Any) -> list[str]:
    if isinstance(task, dict):
        task = [task[key] for key in _TOML_STEP_KEYS.split() if key in task]
    return [step for item in task for step in _list_toml_steps(item)] if isinstance(task, list) else [str(task)]


def parse_tox(text: str) -> TaskSet:
    """An environment without commands of its own has those of the default one."""
    tasks = TaskSet()
    for name, section in re.findall(r"(?ms)^\[testenv:?([^]\n]*)\](.*?)(?=^\[|\Z)", text.replace("\\\n", " ")):
        for commands in re.findall(r"(?ms)^commands(?:_pre|_post)? *=(.*?)(?=^[^\s#]|\Z)", section):
            lines = re.sub(r"\{posargs:?([^{}]*)\}", r"\1", commands).replace("{envpython}", "python").split("\n")
            tasks.add_task(name or tasks.default, [re.sub(r"^(?:- *|[\w,!-]+: )", "", line.strip()) for line in lines])
    return tasks


def parse_rakefile(text: str) -> TaskSet:
    tasks = TaskSet()
    scopes = [("", text.split("\n"))]
    for prefix, lines in scopes:
        for heading, body in _split_blocks(lines):
            if (match := re.match(r"namespace[ (]+[:'\"](\w+)", heading)) and prefix.count(":") < 5:
                scopes.append((f"{prefix}{match[1]}:", body))
            elif match := re.match(r"(?:multi)?task[ (]+[:'\"]?([\w-]+)(.*)", heading):
                calls = "\n".join([match[2], *body])
                commands = re.findall(r"""\b(?:sh|system|exec)[ (]+(?:"([^"]*)"|'([^']*)')|`([^`\n]*)`""", calls)
                names = re.findall(r"\w+(?::\w+)*", " ".join([match[2], *re.findall(r"Rake::Task\[(.*?)\]", calls)]))
                names += [prefix + name for name in names]
                tasks.add_task(prefix + match[1], list(map("".join, commands)), names)
    return tasks


def parse_python_tasks(text: str) -> TaskSet:
    """Nox and invoke: a function is a task, and its calls of `run` contain the commands."""
    tasks = TaskSet()
    for name, body in re.findall(r"(?ms)^def (\w+)\((.*?)(?=^[^\s)#]|\Z)", text):
        calls = re.findall(r"""\.run(?:_always)?\(\s*((?:f?(?:"[^"\n]*"|'[^'\n]*')[\s,]*)+)""", body)
        lines = [" ".join(word[1:-1] for word in re.findall(r""""[^"]*"|'[^']*'""", call)) for call in calls]
        tasks.add_task(name, lines, re.findall(r"\b(\w+)\(", body))
        tasks.add_task(name.replace("_", "-"), [], [name])
    return tasks
