"""Project scripts and targets, as package managers and make run them."""

import json
lazy from collections.abc import Collection, Sequence

from sayso.effects import catalog
from sayso.shell.values import is_known
lazy from sayso.effects.analyzers.interpreters import analyze_interpreter
lazy from sayso.effects.builder import InvocationBuilder

# Common script names that are also program names.
_SCRIPT_NAMES = ("test", "format", "fmt", "serve", "watch", "install", "link", "sync", "reset", "clear", "compile")
_SOURCE_SUFFIXES = (".ts", ".tsx", ".js", ".jsx", ".mjs", ".cjs", ".mts", ".cts", ".sh", ".html")


def analyze_lifecycle_script(builder: InvocationBuilder) -> None:
    """Analyze `npm test` and other subcommands that are script names."""
    manager, _, script = builder.invocation.command.partition(" ")
    builder.add_operation("run.task", script)
    builder.add_equivalent_argv([manager, "run", script, *builder.operands])


def analyze_run_script(builder: InvocationBuilder) -> None:
    """Analyze `npm run NAME`, which lists the scripts if NAME is missing."""
    if not builder.operands:
        builder.add_operation("run.inspect")
        return
    script, manager = builder.operands[0], builder.program_name
    builder.add_operation("run.task", script)
    builder.add_equivalent_argv([manager, "run", *builder.operands])
    program = catalog.find_program(manager)
    if script in ("test", "start") or (manager != "npm" and program and script not in program.subcommands):
        builder.add_equivalent_argv([manager, *builder.operands])


def analyze_script_or_program(builder: InvocationBuilder) -> None:
    """Analyze `pnpm NAME`, which runs the script NAME if there is one, or else the installed program."""
    name = builder.first_operand
    is_script_name = not name or not is_known(name) or name in _SCRIPT_NAMES
    if is_script_name or name in _read_script_names(builder, "package.json", "scripts"):
        analyze_run_script(builder)
    elif catalog.find_program(name):
        _run_installed_program(builder)
    else:
        analyze_run_script(builder)  # possibly a script of another package in the workspace
        builder.add_equivalent_argv(builder.operands)


def analyze_devbox(builder: InvocationBuilder) -> None:
    if not builder.operands or builder.operands[0] in _read_script_names(builder, "devbox.json", "shell", "scripts"):
        analyze_run_script(builder)
    else:
        _run_installed_program(builder)


def analyze_bun(builder: InvocationBuilder) -> None:
    name = builder.first_operand
    if builder.code or name == "-" or "/" in name or name.endswith(_SOURCE_SUFFIXES):
        analyze_interpreter(builder, "javascript")
    else:
        analyze_script_or_program(builder)


def analyze_workspace(builder: InvocationBuilder) -> None:
    """Analyze `yarn workspace NAME COMMAND`."""
    _run_yarn(builder, builder.operands[:1], builder.operands[1:])


def analyze_all_workspaces(builder: InvocationBuilder) -> None:
    _run_yarn(builder, ["*"], builder.operands)


def analyze_targets(builder: InvocationBuilder) -> None:
    """Analyze `make a b NAME=value`. A number is the value of `-j`; no target means the default target."""
    words, separator_index = builder.operands, builder.arguments.separator_index
    if separator_index >= 0 and builder.program_name != "make":
        words = words[:separator_index]  # the remaining words are arguments of the tasks
    names = [word for word in words if "=" not in word and not (word.isdigit() and builder.has_option("-j"))]
    for name in names or [""]:
        builder.add_operation("run.task", name)


def analyze_recipes(builder: InvocationBuilder) -> None:
    """Analyze `just NAME=value RECIPE ARGUMENTS`. mise separates several tasks with `:::`."""
    if builder.code:
        builder.add_operation("run.environment")
        builder.run_command([*builder.code, *builder.operands])
        return
    words = [word for word in builder.operands if "=" not in word] or [""]
    for previous, word in zip([":::", *words], words, strict=False):
        if previous == ":::":
            builder.add_operation("run.task", word)


def _run_yarn(builder: InvocationBuilder, workspaces: Sequence[str], command: Sequence[str]) -> None:
    builder.add_operation("run.environment")
    if command:
        builder.run_command(["yarn", "--filter", workspaces[0], *command])
        builder.add_equivalent_argv(["yarn", *command])


def _run_installed_program(builder: InvocationBuilder) -> None:
    builder.add_operation("run.environment")
    builder.run_command(builder.operands)


def _read_script_names(builder: InvocationBuilder, manifest: str, *keys: str) -> Collection[str]:
    """Return the script names at the key path `keys` of `manifest` in the working directory."""
    path = builder.resolve_path(manifest)
    try:
        table = json.loads((path and builder.workspace.read_text_file(path)) or "")
        for key in keys:
            table = table[key]
        return list(table.keys())
    except ValueError, LookupError, TypeError, AttributeError, RecursionError:
        return ()
