"""The shell text that a target of make or another task runner runs, with that of its prerequisites."""

import re

from sayso.auto.facts import taskfiles
from sayso.auto.facts.arguments import get_option_values
lazy from sayso.auto.context import DetectionContext
lazy from sayso.model import Invocation

_RUNNERS = {
    "make": (taskfiles.parse_makefile, "GNUmakefile makefile Makefile"),
    "just": (taskfiles.parse_makefile, "justfile Justfile .justfile"),
    "task": (taskfiles.parse_taskfile, "Taskfile.yml Taskfile.yaml taskfile.yml taskfile.yaml"),
    "poe": (taskfiles.parse_toml_tasks, "pyproject.toml"),
    "pdm": (taskfiles.parse_toml_tasks, "pyproject.toml"),
    "hatch": (taskfiles.parse_toml_tasks, "hatch.toml pyproject.toml"),
    "mise": (taskfiles.parse_toml_tasks, "mise.toml .mise.toml"),
    "tox": (taskfiles.parse_tox, "tox.ini"),
    "rake": (taskfiles.parse_rakefile, "Rakefile"),
    "nox": (taskfiles.parse_python_tasks, "noxfile.py"),
    "invoke": (taskfiles.parse_python_tasks, "tasks.py"),
}
_BUILTIN_VARIABLES = {"MAKE": "make", "CC": "cc", "CURDIR": ".", "RM": "rm -f"}
MAX_TARGET_COUNT = 100
MAX_INCLUDE_COUNT = 20


def find_recipe(context: DetectionContext, invocation: Invocation, name: str) -> tuple[str, str | None]:
    """Return the file that defines the target `name`, and its script, which is None if it is not found."""
    runner, directory = invocation.command.partition(" ")[0], invocation.cwd or context.workspace.project
    if runner not in _RUNNERS:
        return "", None
    parse_tasks, file_names = _RUNNERS[runner]
    for file_name in get_option_values(invocation, "-f", "--file", "--justfile", "--taskfile") or file_names.split():
        path = context.workspace.make_absolute(file_name, directory)
        if (text := context.read_script(path)) is None:
            continue
        includes = [word for line in re.findall(r"(?m)^-?include (.+)", text) for word in line.split()]
        include_paths = (context.workspace.make_absolute(word, directory) for word in includes[:MAX_INCLUDE_COUNT])
        texts = (context.read_script(include_path) or "" for include_path in include_paths)
        try:
            tasks = parse_tasks("\n".join([text, *texts]).replace("\r\n", "\n"))
        except ValueError:  # the runner cannot parse it either
            continue
        tasks.variables |= dict(word.split("=", 1) for word in invocation.operands if "=" in word)
        names = name.split(",") if name else [tasks.default]
        if runner == "tox":
            names = [other if other in tasks.lines else tasks.default for other in names]
        if names := [other for other in names if other in tasks.lines]:
            return path, _build_script(tasks, names, runner == "make")
    return "", None


def _build_script(tasks: taskfiles.TaskSet, names: list[str], is_make: bool) -> str:
    order = list(names)
    for target in order:
        new_targets = [t for t in dict.fromkeys(tasks.dependencies[target]) if t in tasks.lines and t not in order]
        order += new_targets[: max(0, MAX_TARGET_COUNT - len(order))]
    lines = [line for target in reversed(order) for line in tasks.lines[target] if line and not line.startswith("#")]
    text = "\n".join(f"( {line}\n)" if is_make else line for line in lines)
    variables = _BUILTIN_VARIABLES | tasks.variables

    def expand_variable(match: re.Match[str]) -> str:
        key = match[1] or match[2]
        return variables.get(key, f"${{{key}}}")[:2000]

    for _ in range(3):
        text = re.sub(r"(?<!\$)\$[({](\w+)[)}]|\{\{ *\.?(\w+) *\}\}", expand_variable, text[:200_000])
    return text.replace("$(shell ", "$(").replace("$$", "$") if is_make else text
