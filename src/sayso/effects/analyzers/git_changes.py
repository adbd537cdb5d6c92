"""The git subcommands that change branches, the index or the work tree."""

lazy from collections.abc import Sequence

from sayso.effects.analyzers import git, git_branches
from sayso.model import EffectKind, EffectOrigin, Tree
from sayso.shell.values import Opaque, is_known
lazy from sayso.effects.analyzers import file_operations, patches
lazy from sayso.effects.builder import InvocationBuilder

_LIST_OPTIONS = ("--list", "--contains", "--no-contains", "--merged", "--no-merged", "--points-at", "--show-current")
_BRANCH_EDIT_OPTIONS = ("--move", "-M", "--copy", "--set-upstream-to", "--unset-upstream", "--edit-description")


def _get_pathspec_base(builder: InvocationBuilder, word: str) -> str:
    """Return the directory or file that contains everything that the pathspec `word` selects."""
    if word.startswith(":"):
        word = git.get_work_tree_root(builder)
    elif type(word) is not Opaque and any(char in word for char in "*?["):
        word = word[: word.rfind("/", 0, min(word.find(char) for char in "*?[" if char in word)) + 1] or "."
    return builder.resolve_path(word) or (word if type(word) is Opaque else Opaque(word))


def _add_discard_effects(builder: InvocationBuilder, paths: Sequence[str], sources: Sequence[str] = ()) -> None:
    """Add the effects of restoring `paths` from the index, or from the first of `sources`."""
    trees = [git.CHANGED]
    if sources and sources[0] not in ("HEAD", "@"):
        is_literal = is_known(sources[0]) and not sources[0].startswith("-")
        trees = [git.CHANGED, Tree(git="diff", revisions=[sources[0], "HEAD"])] if is_literal else [git.TRACKED]
    for word in git.list_positive_pathspecs(paths):
        builder.add_operation("git.discard", _get_pathspec_base(builder, word))
        _add_tree_effects(builder, EffectKind.WRITE, word, trees)


def _add_tree_effects(
    builder: InvocationBuilder, kind: EffectKind, word: str, trees: Sequence[Tree], operation: str = ""
) -> None:
    """Add an effect on each of `trees` within the pathspec `word`, or just one if `word` names a single file."""
    for tree in trees:
        git.add_pathspec_effect(builder, kind, word, tree, operation, EffectOrigin.INFERRED)
        if not builder.invocation.effects or builder.invocation.effects[-1].tree is None:
            return


def analyze_checkout(builder: InvocationBuilder) -> None:
    if builder.has_option("-b", "-B", "--orphan", "--detach", "--track"):
        revisions, paths = builder.operands, list[str]()
    else:
        revisions, paths = git.split_operands(builder)
        if builder.arguments.separator_index < 0:
            # Only the first operand can be a revision. A deleted file is not on disk, so it looks like one.
            paths = [*paths, *revisions[1:]]
            selects_side = builder.has_option("--ours", "--theirs")
            if not paths and revisions and selects_side:
                paths = revisions
            elif len(builder.operands) == 1 and not selects_side and _is_branch_like(builder):
                revisions, paths = builder.operands, []
    if paths or builder.has_option("--patch", "--pathspec-from-file"):
        _add_discard_effects(builder, paths or [":/"], revisions)
    else:
        _add_switch_effects(builder, builder.get_option_values("-b"), builder.get_option_values("-B"))


def _is_branch_like(builder: InvocationBuilder) -> bool:
    """Return whether the operand is a simple name in an unknown directory, where the disk cannot classify it."""
    word, workspace = builder.operands[0], builder.workspace
    if not is_known(word) or builder.resolve_path(".") is not None:
        return False
    is_simple_name = word[:1].isalnum() and word.replace("/", "").replace("-", "").replace("_", "").isalnum()
    return is_simple_name and not workspace.path_exists(f"{workspace.project}/{word}")


def analyze_switch(builder: InvocationBuilder) -> None:
    _add_switch_effects(builder, builder.get_option_values("--create"), builder.get_option_values("--force-create"))


def _add_switch_effects(builder: InvocationBuilder, new_branches: Sequence[str], reset_branches: Sequence[str]) -> None:
    new_branches = [*new_branches, *builder.get_option_values("--orphan")]
    start_point = builder.operands[0] if builder.operands else "HEAD"
    is_expression = any(operator in start_point for operator in ("~", "^", "@{"))
    if new_branches or reset_branches:
        branch = [*new_branches, *reset_branches][-1]
    elif is_expression or not is_known(start_point) or builder.has_option("--detach"):
        branch = ""
    elif start_point in ("HEAD", "@"):
        branch = git_branches.predict_current_branch(builder)
    else:
        branch = start_point.partition("/")[2] if builder.has_option("--track") else start_point
    builder.add_operation("git.switch", branch)
    if new_branches or (builder.has_option("--track") and not reset_branches):
        builder.add_operation("git.branch")
    for name in reset_branches:
        builder.add_operation("git.branch-force", name)
    if builder.has_option("--force"):
        _add_discard_effects(builder, [":/"])


def analyze_restore(builder: InvocationBuilder) -> None:
    if builder.has_option("--staged") and not builder.has_option("--worktree"):
        builder.add_operation("git.stage")
    else:
        _add_discard_effects(builder, builder.operands or [":/"], builder.get_option_values("--source")[-1:])


def analyze_reset(builder: InvocationBuilder) -> None:
    revisions, paths = git.split_operands(builder)
    if builder.has_option("--hard", "--merge"):
        _add_discard_effects(builder, [":/"], revisions)
    else:
        builder.add_operation("git.stage")
    if len(revisions) == 1 and not paths and revisions[0] not in ("HEAD", "@"):
        builder.add_operation("git.rebase")


def analyze_clean(builder: InvocationBuilder) -> None:
    if builder.has_option("--dry-run"):
        return
    exclude_globs = builder.get_option_values("-e")
    # With -X a pattern selects more files instead of excluding some, and a `!` pattern negates earlier ones.
    are_globs_simple = all(is_known(glob) and not glob.startswith("!") for glob in exclude_globs)
    can_exclude = are_globs_simple and not builder.has_option("-X")
    exclude = [glob for glob in exclude_globs if can_exclude and "/" not in glob.rstrip("/")]
    trees = [Tree(git="untracked", exclude=exclude)] if exclude_globs or not builder.has_option("-X") else []
    if builder.has_option("-x", "-X") or not can_exclude:
        trees.append(Tree(git="ignored", exclude=exclude))
    for word in git.list_positive_pathspecs(builder.operands) or ["."]:
        builder.add_operation("git.clean", _get_pathspec_base(builder, word))
        _add_tree_effects(builder, EffectKind.DELETE, word, trees)


def analyze_add(builder: InvocationBuilder) -> None:
    """Add a read of force-added ignored files, whose content a later diff or push exposes."""
    if builder.has_option("--force") and not builder.has_option("--dry-run"):
        for word in git.list_positive_pathspecs(builder.operands) or ([":/"] if builder.has_option("--all") else []):
            _add_tree_effects(builder, EffectKind.READ, word, [git.IGNORED])


def analyze_stash(builder: InvocationBuilder) -> None:
    """Add writes that revert the changed files and, with -u or -a, moves of untracked or ignored files."""
    moved_trees = [git.UNTRACKED] if builder.has_option("-u", "-a") else []
    moved_trees += [git.IGNORED] if builder.has_option("-a") else []
    # `save` is an alias of `push` in the program data, but its operands are a message.
    for word in git.list_positive_pathspecs([] if "save" in builder.invocation.argv else builder.operands) or [":/"]:
        _add_tree_effects(builder, EffectKind.WRITE, word, [git.CHANGED])
        _add_tree_effects(builder, EffectKind.DELETE, word, moved_trees, "move")


def analyze_rm(builder: InvocationBuilder) -> None:
    if not builder.has_option("--cached", "--dry-run"):
        for word in git.list_positive_pathspecs(builder.operands):
            git.add_pathspec_effect(builder, EffectKind.DELETE, word)


def analyze_mv(builder: InvocationBuilder) -> None:
    if not builder.has_option("--dry-run"):
        file_operations.analyze_mv(builder)


def analyze_apply(builder: InvocationBuilder) -> None:
    skips_work_tree = builder.has_option("--check", "--stat", "--numstat", "--summary", "--cached")
    if builder.has_option("--apply") or not skips_work_tree:
        patches.add_patch_writes(builder, builder.operands, builder.get_option_values("-p") or ["1"])


def analyze_branch(builder: InvocationBuilder) -> None:
    names = builder.operands
    is_forced = builder.has_option("--force", "-D", "-M")
    if builder.has_option("--delete", "-D"):
        for name in names or [""]:
            builder.add_operation("git.branch-force" if is_forced else "git.branch-delete", name)
        if is_forced:
            builder.add_equivalent_argv(["git", "branch", "-D", *names])
            builder.add_equivalent_argv(["git", "branch", "--delete", "--force", *names])
    elif builder.has_option(*_BRANCH_EDIT_OPTIONS) or (names and not builder.has_option(*_LIST_OPTIONS)):
        _add_ref_creation(builder, names[-1:] if builder.has_option("--move", "-M", "--copy") else names[:1], is_forced)
    elif builder.has_option("--show-current"):
        git_branches.output_current_branch(builder)


def analyze_tag(builder: InvocationBuilder) -> None:
    names = builder.operands
    if builder.has_option("--delete"):
        for name in names or [""]:
            builder.add_operation("git.branch-delete", name)
    elif names and not builder.has_option(*_LIST_OPTIONS, "-n", "--verify"):
        _add_ref_creation(builder, names, builder.has_option("--force"))


def _add_ref_creation(builder: InvocationBuilder, names: Sequence[str], is_forced: bool) -> None:
    if is_forced and names:
        builder.add_operation("git.branch-force", names[0])
    else:
        builder.add_operation("git.branch")


def analyze_stash_query(builder: InvocationBuilder) -> None:
    """Analyze `git stash list` or `show`. After `--` or some options, that word is instead a path to stash."""
    argv = builder.invocation.argv
    if argv[argv.index("stash") + 1] not in ("list", "show"):
        builder.add_operation("git.stash")
    elif builder.has_option("--patch"):
        # The stash's content is not read, because an earlier command of the call may create it.
        includes_untracked = builder.has_option("--include-untracked", "--only-untracked")
        for tree in (git.TRACKED, git.UNTRACKED, git.IGNORED) if includes_untracked else (git.TRACKED,):
            git.add_work_tree_read(builder, tree, EffectOrigin.GUESS)


def analyze_worktree_remove(builder: InvocationBuilder) -> None:
    for word in builder.operands:
        if builder.has_option("--force"):
            builder.add_operation("git.worktree-force", builder.resolve_path(word) or word)
        else:
            builder.add_operation("git.worktree")
