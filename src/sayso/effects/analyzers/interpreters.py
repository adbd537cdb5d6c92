"""Interpreters, whose program comes from an option, a file or standard input."""

import sys
lazy from collections.abc import Sequence

from sayso.effects import catalog
from sayso.model import EffectKind
from sayso.shell.values import PipePath, is_known
lazy from sayso.effects.analyzers import inline
lazy from sayso.effects.builder import InvocationBuilder

# Scripts that a framework generates or installs, so that the program data can describe their arguments.
_FRAMEWORK_SCRIPTS = ("manage.py", "setup.py", "artisan", "rails", "rake", "composer.phar")
_TOOL_DIRECTORIES = ("node_modules/.bin", "vendor/bin")
_MODULE_PROGRAMS = {"build": "pyproject-build", "django": "django-admin", "awscli": "aws", "sayso.__main__": "sayso"}
_REMOTE_PREFIXES = ("http://", "https://", "npm:", "jsr:")


def analyze_python(builder: InvocationBuilder) -> None:
    if not builder.has_option("-m"):
        analyze_interpreter(builder, "python")
        return
    _add_first_argument(builder)
    for module in builder.get_option_values("-m"):
        if module != "json.tool" or builder.has_option("-i", "-X", "-W") or _may_shadow_library(builder):
            builder.add_operation("run.module", module)
        program = _MODULE_PROGRAMS.get(module, module)
        if is_known(module) and catalog.find_program(program):
            builder.invocation.possible_paths = ()  # that program's data assigns their roles
            builder.run_command([program, *builder.operands])


def _may_shadow_library(builder: InvocationBuilder) -> bool:
    """Return whether `python -m` may load a file of the working directory, such as `json.py`, before its own."""
    directory = builder.resolve_path(".")
    earlier_effects = (*invocation.effects for invocation in builder.previous_invocations[:-1])
    if directory is None or any(effect.kind is EffectKind.WRITE for effect in earlier_effects):
        return True
    workspace = builder.workspace
    return any(
        name.endswith((".py", ".pyc", ".so"))
        or any(child.startswith("__init__.") for child in workspace.list_directory(f"{directory}/{name}"))
        for name in workspace.list_directory(directory)
        if name.partition(".")[0] in sys.stdlib_module_names
    )


def analyze_node(builder: InvocationBuilder) -> None:
    for script in builder.get_option_values("--run"):
        builder.add_operation("run.task", script)
    if builder.has_option("-p") and not builder.code:
        builder.code += builder.operands[:1]
    if builder.code or not builder.has_option("--run"):
        analyze_interpreter(builder, "javascript")


def analyze_perl(builder: InvocationBuilder) -> None:
    _analyze_line_filter(builder, "perl")


def analyze_ruby(builder: InvocationBuilder) -> None:
    _analyze_line_filter(builder, "ruby")


def analyze_php(builder: InvocationBuilder) -> None:
    analyze_interpreter(builder, "php")


def analyze_powershell(builder: InvocationBuilder) -> None:
    """Analyze only statements that consist of literal words and start with a known program."""
    analyze_interpreter(builder, "other")
    text = " ".join([*builder.code, *builder.operands]) if builder.code else ""
    if not any(char in text for char in "'\"`#"):
        for statement in text.replace("\n", ";").replace("&&", ";").replace("|", ";").split(";"):
            words = statement.split()
            if words and catalog.find_program(words[0]) and not any(char in statement for char in "$(){}<>"):
                builder.run_command(words, stdin=False)
    builder.output = None


def analyze_other_language(builder: InvocationBuilder) -> None:
    analyze_interpreter(builder, "other")


def analyze_interpreter(builder: InvocationBuilder, language: str) -> None:
    """Add the effects of the program that an interpreter runs, from any of its sources."""
    operands, stdin = builder.operands, builder.invocation.stdin
    script = operands[0] if operands else "-"
    if type(script) is PipePath:
        stdin = script.stream
        script = "-"
    if builder.code:
        _add_first_argument(builder)
        for code in builder.code:
            _analyze_code(builder, code, language)
    elif script not in ("-", "/dev/stdin"):
        _analyze_script_file(builder, script, operands[1:])
    elif stdin is None:
        builder.add_operation("run.interactive")
    elif stdin.file:
        builder.add_operation("run.file", stdin.file)
    else:
        _analyze_code(builder, stdin.value, language)


def _analyze_code(builder: InvocationBuilder, code: str, language: str) -> None:
    builder.add_operation("run.code", code)
    if "'" in code or '"' in code or "`" in code or "env" in code:
        inline.add_code_effects(builder, code, language)


def _analyze_script_file(builder: InvocationBuilder, script: str, arguments: Sequence[str]) -> None:
    if script.startswith(_REMOTE_PREFIXES):
        builder.add_operation("run.package", script)
        if script.startswith("http"):
            builder.add_network_operation("http.get", script)
    else:
        builder.apply_role("run", script)
        directory, _, name = script.rpartition("/")
        if name in _FRAMEWORK_SCRIPTS or (directory.endswith(_TOOL_DIRECTORIES) and catalog.find_program(name)):
            builder.run_command([name, *arguments])


def _analyze_line_filter(builder: InvocationBuilder, language: str) -> None:
    """Analyze Perl or Ruby, where -n and -p loop over the file operands and -i rewrites them."""
    analyze_interpreter(builder, language)
    if builder.has_option("-i", "-n", "-p", "-a"):
        for file in builder.operands[0 if builder.code else 1 :]:
            builder.apply_role("edit" if builder.has_option("-i") else "read", file)


def _add_first_argument(builder: InvocationBuilder) -> None:
    """Treat the first operand as an ordinary argument, because it does not name a script."""
    for word in builder.operands[:1]:
        if word not in builder.code:
            builder.apply_role("argument", word)
