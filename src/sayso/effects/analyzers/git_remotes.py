"""The git subcommands that contact a remote, and the effects of their refspecs."""

import os

from sayso.effects.analyzers import git_branches
from sayso.effects.analyzers.common import concat_words, get_known_prefix
from sayso.model import EffectKind
from sayso.patterns import match_wildcard
from sayso.shell.values import Opaque, is_known, slice_value
lazy from sayso.effects.builder import InvocationBuilder

_FORCE_OPTIONS = ("--force", "--force-with-lease", "--mirror")


def _is_address(remote: str) -> bool:
    return ":" in get_known_prefix(remote).partition("/")[0] and not remote.startswith("file:")


def _add_remote_operation(builder: InvocationBuilder, operation: str, remote: str) -> None:
    """Add `operation` on `remote`, which is a name, a URL, a directory, or a command after `ext::`."""
    if remote.startswith("ext::"):
        builder.add_operation("unknown.operand", remote)
        builder.run_script(slice_value(remote, 5), stdin=False)
    elif _is_address(remote) or not is_known(remote):
        builder.add_network_operation(operation, remote)
    else:
        builder.add_operation(operation, remote)
        if remote.startswith(("/", "./", "../", "file://")):
            builder.add_path_effect(EffectKind.LIST, remote.removeprefix("file://"))


def analyze_fetch(builder: InvocationBuilder) -> None:
    words = builder.operands
    for remote in (words if builder.has_option("--multiple") else words[:1]) or [""]:
        _add_remote_operation(builder, "git.fetch", remote)
    if builder.has_option("--rebase") and builder.get_option_values("--rebase")[-1:] != ["false"]:
        builder.add_equivalent_argv(["git", "rebase", *words[1:]])
    if builder.invocation.command == "git ls-remote" or builder.has_option("--multiple", "--dry-run"):
        return
    for refspec in words[1:]:
        local_ref = refspec.partition(":")[2]
        if local_ref and not local_ref.startswith("refs/remotes/"):
            is_forced = refspec.startswith("+") or builder.has_option("--force")
            builder.add_operation("git.branch-force" if is_forced else "git.branch", local_ref if is_forced else "")


def analyze_clone(builder: InvocationBuilder) -> None:
    words = builder.operands
    if words:
        _add_remote_operation(builder, "git.fetch", words[0])
        name = os.path.basename(words[0].rstrip("/")).rpartition(":")[2].removesuffix(".git")
        directory = words[1] if words[1:] else name if is_known(words[0]) else Opaque(name)
        builder.add_path_effect(EffectKind.WRITE, directory, "create")


def analyze_push(builder: InvocationBuilder) -> None:
    words = builder.operands or builder.get_option_values("--repo")[-1:]
    remote, refspecs = words[0] if words else "origin", words[1:]
    if builder.has_option("--dry-run") and not builder.has_option("--no-dry-run"):
        _add_remote_operation(builder, "git.fetch", remote)
        return
    if _is_address(remote) or remote.startswith(("/", "./", "../")):
        _add_remote_operation(builder, "git.fetch", remote)  # so that domain and path rules apply
    if refspecs[:1] == ["tag"]:
        refspecs = refspecs[1:]
    pushes_all_refs = builder.has_option("--all", "--mirror") or (builder.has_option("--tags") and not refspecs)
    for refspec in refspecs or ["*" if pushes_all_refs else "HEAD"]:
        _analyze_push_refspec(builder, remote, refspec)
    if builder.has_option("--mirror", "--prune"):
        builder.add_operation("git.delete-remote", concat_words(remote, " *"))


def _analyze_push_refspec(builder: InvocationBuilder, remote: str, refspec: str) -> None:
    is_forced = builder.has_option(*_FORCE_OPTIONS) or refspec.startswith("+")
    refspec = slice_value(refspec, refspec.startswith("+"))
    is_deleted = builder.has_option("--delete") or (refspec.startswith(":") and refspec != ":")
    branch = _get_destination_branch(builder, refspec)
    operation = "git.delete-remote" if is_deleted else "git.force-push" if is_forced else "git.push"
    builder.add_operation(operation, concat_words(remote, " ", branch if is_known(branch) else "?"))
    # Equivalent forms: the same push with the short branch name, and with each syntax to force or delete.
    has_lease = builder.has_option("--force-with-lease")
    is_plain_force = is_forced and (builder.has_option("--force") or not has_lease)
    modes = {"--force": is_plain_force, "--force-with-lease": has_lease, "--delete": is_deleted}
    options = [name for name, is_set in modes.items() if is_set]
    options += [name for name in builder.arguments.options if name in ("--set-upstream", "--no-verify", "--tags")]
    branches = [branch] if branch not in ("?", "*") else []
    pushes_tags = builder.has_option("--tags") or "tags/" in refspec
    if branch == "*" and (builder.has_option("--all", "--mirror") or not pushes_tags):
        branches = [name for name in git_branches.list_local_branches(builder) if _matches_refspec(name, refspec)]
    command = ["git", "push", *options, remote]
    for name in branches:
        builder.add_equivalent_argv([*command, name])
        if is_deleted or is_plain_force:
            builder.add_equivalent_argv(["git", "push", remote, concat_words(":" if is_deleted else "+", name)])
    if not branches:
        builder.add_equivalent_argv(command)


def _matches_refspec(branch: str, refspec: str) -> bool:
    glob = refspec.rpartition(":")[2].removeprefix("refs/").removeprefix("heads/")
    return not glob or not is_known(branch) or match_wildcard(glob, branch)


def _get_destination_branch(builder: InvocationBuilder, refspec: str) -> str:
    """Return the branch that `refspec` updates: `*` for several, and `?` or an opaque value if it is unknown."""
    if type(refspec) is Opaque:
        destination_pattern = refspec.pattern.rpartition(":")[2]
        if ":" not in refspec.pattern or "*" in destination_pattern:
            return "?"
        refspec = destination_pattern
    name = refspec.rpartition(":")[2]
    if name in ("HEAD", "@"):
        return git_branches.predict_current_branch(builder) or "?"
    return "*" if "*" in name or not name else name.removeprefix("refs/").removeprefix("heads/")
