"""Cloud storage: uploads, downloads and deletions."""

from sayso.shell.values import Opaque, is_known
lazy from sayso.effects.builder import InvocationBuilder


def analyze_transfer(builder: InvocationBuilder) -> None:
    """Analyze `cp`, `mv` or `sync`, under any of their names. The last operand is the destination."""
    if len(builder.operands) < 2 or _is_dry_run(builder):
        builder.add_operation("cloud.read")
        return
    *sources, destination = builder.operands
    program, verb = _get_program_and_verb(builder)
    is_rclone_tree = program == "rclone" and not verb.endswith("to")
    is_recursive = builder.has_option("--recursive") or verb.endswith("sync") or is_rclone_tree
    role_suffix = "-tree" if is_recursive else ""
    is_upload = _is_remote(builder, destination)
    for source in sources:
        if not _is_remote(builder, source):
            builder.apply_role("read" + role_suffix, source)
        elif not is_upload:
            builder.add_operation("remote.download", source)
        if verb in ("mv", "move", "moveto"):
            _add_deletion(builder, source, is_recursive)
        if not is_upload:
            is_into_directory = not is_recursive and is_known(destination) and destination.endswith(("/", "."))
            name = source.rpartition("/")[2] if is_known(source) else ""
            builder.apply_role("write" + role_suffix, f"{destination}/{name}" if is_into_directory else destination)
    if is_upload:
        builder.add_operation("storage.upload", destination)
    if builder.has_option("--delete") or (program, verb) == ("rclone", "sync"):
        _add_deletion(builder, destination, is_recursive=True)
    grants = builder.get_option_values("--acl", "--grants")
    if any("public" in grant.lower() or "AllUsers" in grant for grant in grants):
        builder.add_operation("share.public")


def analyze_remove(builder: InvocationBuilder) -> None:
    if _is_dry_run(builder):
        builder.add_operation("cloud.read")
        return
    program, verb = _get_program_and_verb(builder)
    is_recursive = builder.has_option("--recursive") or (program == "rclone" and verb != "deletefile")
    for word in builder.operands:
        _add_deletion(builder, word, is_recursive)
    if not builder.operands:
        builder.add_operation("storage.delete-many")  # the names come from standard input


def _add_deletion(builder: InvocationBuilder, word: str, is_recursive: bool) -> None:
    if not _is_remote(builder, word):
        builder.apply_role("delete-tree" if is_recursive else "delete", word)
    else:
        builder.add_operation("storage.delete-many" if is_recursive or "*" in word else "storage.delete", word)


def _is_remote(builder: InvocationBuilder, word: str) -> bool:
    if type(word) is Opaque and not word.prefix and word.shape != "paths":
        builder.add_operation("unknown.value", word)  # it may also be a local path
        return True
    return ":" in word.partition("/")[0]


def _is_dry_run(builder: InvocationBuilder) -> bool:
    declared_options = builder.arguments.program.options
    return any(name in declared_options and builder.has_option(name) for name in ("--dryrun", "--dry-run"))


def _get_program_and_verb(builder: InvocationBuilder) -> tuple[str, str]:
    words = builder.invocation.command.split()
    return words[0], words[-1]
