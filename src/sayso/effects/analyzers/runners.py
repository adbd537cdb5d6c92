"""Programs that fetch a package or set up an environment, and then start another command."""

from sayso.effects import catalog
from sayso.effects.analyzers import packages
from sayso.effects.builder import join_words
from sayso.model import EffectKind, EffectOrigin
from sayso.shell.values import is_known
lazy from sayso.effects.builder import InvocationBuilder

RUNNER_ALIASES = {"npm exec": "npx", "bun x": "bunx", "pnpm dlx": "pnpx", "uv tool run": "uvx"}
_EQUIVALENT_RUNNERS = RUNNER_ALIASES | {alias: command for command, alias in RUNNER_ALIASES.items()}


def analyze_package_runner(builder: InvocationBuilder) -> None:
    """Analyze `npx PACKAGE ARGUMENTS` or `npx --package PACKAGE COMMAND`."""
    operands, runner = builder.operands, builder.invocation.command
    unversioned_operands = [_strip_version(operands[0]), *operands[1:]] if operands else []
    if runner in _EQUIVALENT_RUNNERS:
        builder.add_equivalent_argv([*_EQUIVALENT_RUNNERS[runner].split(), *unversioned_operands])
    if unversioned_operands != operands:
        builder.add_equivalent_argv([*runner.split(), *unversioned_operands])
    if not operands:
        builder.add_operation("run.environment")
    elif builder.has_option("--package", "--from"):
        builder.run_command(operands)
    else:
        builder.add_operation("run.module" if builder.has_option("--no-install") else "run.package", operands[0])
        arguments = operands[2:] if operands[1:2] == ["--"] else operands[1:]
        program = _get_program_name(operands[0])
        if catalog.find_program(program):
            builder.invocation.possible_paths = ()  # that program's data assigns their roles
        builder.run_command([program, *arguments])
    packages.analyze_package_hosts(builder)


def analyze_initializer(builder: InvocationBuilder) -> None:
    """Analyze `npm create vite`, which runs the package `create-vite`."""
    for name in builder.operands[:1]:
        is_unscoped = is_known(name) and not name.startswith("@")
        builder.add_operation("run.package", "create-" + name if is_unscoped else name)


def analyze_uv_run(builder: InvocationBuilder) -> None:
    target = builder.first_operand
    if builder.has_option("--module", "--script") or target == "-" or target.endswith((".py", ".pyw")):
        analyze_python_runner(builder)
    else:
        builder.run_command(builder.operands)


def analyze_python_runner(builder: InvocationBuilder) -> None:
    """Analyze `coverage run SCRIPT` or `coverage run -m MODULE`."""
    if builder.operands:
        builder.run_command(["python", *(["-m"] if builder.has_option("--module") else []), *builder.operands])


def analyze_nested_subcommand(builder: InvocationBuilder) -> None:
    """Analyze `cargo +1.80 SUBCOMMAND` or `terragrunt run-all SUBCOMMAND`."""
    builder.run_command([builder.program_name, *builder.operands])


def analyze_bundled_program(builder: InvocationBuilder) -> None:
    """Analyze `minikube kubectl ARGUMENTS`, where the subcommand is the name of a program."""
    builder.run_command([builder.invocation.command.rpartition(" ")[2], *builder.operands])


def analyze_cargo_watch(builder: InvocationBuilder) -> None:
    for command in builder.get_option_values("--exec"):
        builder.run_script(join_words(["cargo", command]))


def analyze_command_after_version(builder: InvocationBuilder) -> None:
    """Analyze `nvm exec 20 COMMAND`, where the version is optional."""
    operands = builder.operands
    builder.run_command(operands[1:] if operands and operands[0].lstrip("v")[:1].isdigit() else operands)


def analyze_command_after_separator(builder: InvocationBuilder) -> None:
    """Analyze `mise exec node@20 -- COMMAND`, where the words before `--` name tools."""
    builder.run_command(builder.operands[max(builder.arguments.separator_index, 0) :])


def analyze_command_after_assignments(builder: InvocationBuilder) -> None:
    """Analyze `cross-env NAME=value COMMAND`."""
    operands = builder.operands
    start = next((index for index, word in enumerate(operands) if "=" not in word), len(operands))
    for word in operands[:start]:
        builder.apply_role("assign", word)
    builder.run_command(operands[start:])


def analyze_nix_command(builder: InvocationBuilder) -> None:
    """Analyze `nix develop -c COMMAND`, where the option consumes all remaining words."""
    argv, operands = builder.invocation.argv, builder.operands
    index = next((index for index, word in enumerate(argv) if word in ("-c", "--command")), len(argv))
    command = argv[index + 1 :]
    for source in operands[: len(operands) - len(command)]:
        if not source.startswith("."):
            builder.add_operation("run.package", source)
    if command:
        builder.run_command(command)
    else:
        builder.add_operation("run.interactive")


def analyze_concurrent_commands(builder: InvocationBuilder) -> None:
    """Analyze `concurrently 'COMMAND' npm:SCRIPT`."""
    for command in builder.operands:
        manager, colon, script = command.partition(":")
        is_shorthand = colon and is_known(command) and manager in ("npm", "pnpm", "yarn", "bun")
        builder.run_script(f"{manager} run {script}" if is_shorthand else command)


def analyze_dotenv(builder: InvocationBuilder) -> None:
    """Add a read of `.env` if a value is printed and no other file is specified."""
    if not builder.has_option("-e") and any(effect.kind is EffectKind.REVEAL for effect in builder.invocation.effects):
        builder.add_path_effect(EffectKind.READ, ".env", origin=EffectOrigin.INFERRED)


def _strip_version(package: str) -> str:
    """Return `@scope/name` for `@scope/name@1.2`, and `name` for `name[extra]==1.2`."""
    if not is_known(package) or ("/" in package and not package.startswith("@")):
        return package
    return package[: min((index for char in "@=<>~[" if (index := package.find(char, 1)) > 0), default=None)]


def _get_program_name(package: str) -> str:
    """Return the expected executable of `package`: `name` for `@scope/name@1.2` and `name[extra]==1.2`."""
    if not is_known(package) or ("/" in package and not package.startswith("@")):
        return package
    scope, _, name = _strip_version(package).removeprefix("@").rpartition("/")
    return (scope if scope and name in ("cli", "test") else name) or package
