"""Docker and compatible CLIs: a container's access to the host, and the command that runs inside it."""

lazy from collections.abc import Iterator, Sequence

from sayso.effects import catalog
from sayso.effects.analyzers.common import get_substring_value
from sayso.effects.argv import ParsedArguments
from sayso.model import WHOLE_TREE, EffectKind, EffectOrigin
from sayso.shell.values import Opaque, is_known
from sayso.workspace import is_within
lazy from sayso.effects.builder import InvocationBuilder

_NAMESPACE_OPTIONS = ("--pid", "--ipc", "--uts", "--userns", "--cgroupns")
_SAFE_CAPABILITIES = ("NET_BIND_SERVICE", "IPC_LOCK", "CHOWN", "SETUID", "SETGID", "SYS_NICE")
_SYSTEM_DIRECTORIES = ("/etc", "/dev", "/proc", "/sys", "/boot", "/run", "/var/run", "/var/lib/docker")
_TOP_LEVEL_ALIASES = {
    "container": {"ls": "ps", "list": "ps", "remove": "rm"},
    "image": {"ls": "images", "list": "images", "rm": "rmi", "remove": "rmi"},
}


def analyze_run(builder: InvocationBuilder) -> None:
    image, *command = builder.operands or [""]
    is_privileged = _disables_isolation(builder)
    for source, is_writable in _iter_mounts(builder):
        is_privileged |= _add_mount_effects(builder, source, is_writable)
    builder.add_operation("run.privileged-container" if is_privileged else "run.container", image)
    entrypoint = [word for word in builder.get_option_values("--entrypoint")[-1:] if word]
    tool = image.rpartition("/")[2].partition(":")[0].removesuffix("-cli")
    program = catalog.find_program(tool) if command and not entrypoint else None
    if program and program.find_subcommand(command[0]):
        entrypoint = [tool]  # an image that is named after a tool has it as its entry point
    if entrypoint or (command and not command[0].startswith("-")):
        _run_in_container(builder, image, [*entrypoint, *command])


def analyze_exec(builder: InvocationBuilder) -> None:
    container, *command = builder.operands or [""]
    builder.add_operation("run.container-exec", container)
    if builder.has_option("--privileged"):
        builder.add_operation("run.privileged-container", container)
    _run_in_container(builder, container, command[1:] if command[:1] == ["--"] else command)


def analyze_build(builder: InvocationBuilder) -> None:
    is_push = builder.has_option("--push")
    for output in builder.code:
        fields = _parse_fields(output)
        is_push |= fields.get("type") == "registry" or fields.get("push") == "true" or not is_known(output)
        if destination := fields.get("dest", "" if "=" in output else output):
            builder.apply_role("write-tree", get_substring_value(output, destination))
    if is_push:
        for tag in builder.get_option_values("--tag") or [""]:
            builder.add_operation("package.publish", tag)


def analyze_copy(builder: InvocationBuilder) -> None:
    for word, role in zip(builder.operands, ("read-tree", "write-tree"), strict=False):
        container, colon, _ = word.partition(":")
        if colon and not word.startswith(("/", ".")):
            builder.add_operation("run.container-exec", get_substring_value(word, container))
        else:
            builder.apply_role(role, word)


def analyze_compose_config(builder: InvocationBuilder) -> None:
    """Add a read of `.env`, whose values `docker compose config` interpolates and prints."""
    if not builder.has_option("-q", "--services", "--volumes", "--images", "--no-interpolate", "--env-file"):
        file_directories = [file.rpartition("/")[0] for file in builder.get_option_values("-f")]
        directories = builder.get_option_values("--project-directory") or file_directories
        path = builder.resolve_path(f"{(directories and directories[0]) or '.'}/.env")
        if path and builder.workspace.path_exists(path):
            builder.add_path_effect(EffectKind.READ, path, origin=EffectOrigin.INFERRED)


def analyze_management_command(builder: InvocationBuilder) -> None:
    """Analyze `docker container ls` as `docker ps`, and likewise for the other aliases."""
    program, _, group = builder.invocation.command.partition(" ")
    if builder.operands:
        verb, *arguments = builder.operands
        builder.run_command([program, _TOP_LEVEL_ALIASES[group].get(verb, verb), *arguments])


def analyze_compose(builder: InvocationBuilder) -> None:
    """Analyze `docker-compose` as `docker compose`."""
    argv = [builder.invocation.command.partition("-")[0], "compose", *builder.operands]
    arguments = ParsedArguments(argv)
    subcommands = arguments.program.name.split()[2:]
    builder.add_equivalent_argv([builder.invocation.command, *subcommands, *arguments.options, *arguments.operands])
    builder.run_command(argv)


def _run_in_container(builder: InvocationBuilder, container: str, command: Sequence[str]) -> None:
    builder.remote = container or "container"
    for assignment in builder.get_option_values("--env"):
        if "=" in assignment:
            builder.apply_role("assign", assignment)
    builder.run_command(command)


def _disables_isolation(builder: InvocationBuilder) -> bool:
    capabilities = {value.upper().removeprefix("CAP_") for value in builder.get_option_values("--cap-add")}
    return (
        builder.has_option("--privileged", "--device")
        or any(value == "host" or not is_known(value) for value in builder.get_option_values(*_NAMESPACE_OPTIONS))
        or not capabilities.issubset(_SAFE_CAPABILITIES)
        or any(not value.startswith("no-new-privileges") for value in builder.get_option_values("--security-opt"))
    )


def _iter_mounts(builder: InvocationBuilder) -> Iterator[tuple[str, bool]]:
    """Yield each mounted host path, and whether the container may write to it."""
    for volume in builder.get_option_values("--volume"):
        source, *other_fields = volume.split(":")
        if (other_fields and source.startswith(("/", ".", "~"))) or (type(volume) is Opaque and not volume.prefix):
            yield get_substring_value(volume, source), "ro" not in ",".join(other_fields[1:]).split(",")
    for mount in builder.get_option_values("--mount"):
        fields = _parse_fields(mount)
        if fields.get("type") == "bind" or not is_known(mount):
            is_read_only = fields.get("readonly", fields.get("ro")) in ("", "true", "1")
            yield get_substring_value(mount, fields.get("source") or fields.get("src", "")), not is_read_only


def _add_mount_effects(builder: InvocationBuilder, source: str, is_writable: bool) -> bool:
    """Add the effects of mounting `source`. Return whether the mount gives control of the host."""
    workspace = builder.workspace
    path = builder.resolve_path(workspace.home + source[1:] if source.startswith("~") and is_known(source) else source)
    if path is None:
        builder.add_operation("unknown.value", source)
        return False
    if path != workspace.project:  # mounting the whole project gives no more access than any build tool has
        builder.add_path_effect(EffectKind.READ, path, tree=WHOLE_TREE, origin=EffectOrigin.INFERRED)
    if is_writable and not is_within(path, workspace.project):
        builder.add_path_effect(EffectKind.WRITE, path, tree=WHOLE_TREE, origin=EffectOrigin.INFERRED)
    is_system_path = any(is_within(path, directory) for directory in _SYSTEM_DIRECTORIES)
    return path.endswith(".sock") or is_within(workspace.home, path) or (is_system_path and is_writable)


def _parse_fields(text: str) -> dict[str, str]:
    return {name: value for name, _, value in (field.partition("=") for field in text.split(","))}
