"""Git commands that can lose local work."""

from sayso.model import Effect, Invocation
lazy from sayso.auto import hazards
lazy from sayso.auto.context import DetectionContext
lazy from sayso.auto.detections import HIGH, LOW, Detections, HazardDetection, NamedTarget, Uncertainty
lazy from sayso.auto.detectors.data_loss import is_disposable, report_loss
lazy from sayso.auto.facts.arguments import has_option
lazy from sayso.auto.facts.paths import list_file_names
lazy from sayso.session import keys
lazy from sayso.workspace import git
lazy from sayso.workspace.loss import is_build_output

_HARMLESS_CONFIG_PREFIXES = (
    *("user.", "pull.", "push.default", "push.autosetup", "branch.", "init.", "color.", "advice.", "rerere."),
    *("core.autocrlf", "core.filemode", "core.ignorecase", "fetch.prune", "merge.ff", "core.sparse"),
)


def detect_discarded_changes(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    root = (
        git.find_work_tree(context.workspace, effect.target) if effect.known and context.consume_git_budget() else None
    )
    changes = git.list_changes(root, effect.target) if root else None
    if root is None or changes is None:
        yield HazardDetection(hazards.DISCARDING_WORK, invocation, effect, [NamedTarget(allow_implicit=True)], LOW)
        return
    if context.shared.clean_repository == root:
        changes = []
    changes = [(s, path) for s, path in changes if s not in ("??", " D", "D ") and not context.is_agent_created(path)]
    if has_option(invocation, "--ours", "--theirs"):
        changes = [(status, path) for status, path in changes if "U" not in status and status != "AA"]
    revision = invocation.operands[0] if invocation.operands else "HEAD"
    if paths := _exclude_agent_edits(context, root, changes):
        yield report_loss(context, invocation, effect, hazards.DISCARDING_WORK, paths, "--hard")
    elif invocation.command == "git reset" and revision not in ("HEAD", "@"):
        dropped_commit = git.run_git(root, "rev-list", "-1", "HEAD", "--not", "--remotes", "--end-of-options", revision)
        if dropped_commit != "" or context.state.get_own_head_directory():
            detail = ", and may drop commits that were never pushed"
            requirements = [NamedTarget(*invocation.operands, allow_unambiguous=True)]
            yield HazardDetection(hazards.DISCARDING_WORK, invocation, effect, requirements, LOW, detail=detail)


def _exclude_agent_edits(context: DetectionContext, root: str, changes: list[tuple[str, str]]) -> list[str]:
    """Return the changed paths, except those that matched the index when the agent first wrote to them."""
    get_mtime_ns = context.state.stored.get_original_mtime_ns
    mtimes = {path: mtime_ns for status, path in changes if status == " M" and (mtime_ns := get_mtime_ns(path))}
    listing = (git.run_git(root, "ls-files", "--debug", "-z", "--", *mtimes) if mtimes else "") or ""
    agent_paths = set()
    for path, mtime_ns in mtimes.items():
        entry = ("\n" + listing).partition(f"\n{path[len(root) + 1 :]}\0")[2]
        seconds, _, nanoseconds = entry.partition("mtime: ")[2].partition("\n")[0].partition(":")
        if seconds.isdigit() and int(seconds) * 10**9 + int(nanoseconds) >= mtime_ns:
            agent_paths.add(path)
    return [path for _, path in changes if path not in agent_paths]


def detect_cleaned_files(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    has_ignored = has_option(invocation, "-x", "-X")
    root = (
        git.find_work_tree(context.workspace, effect.target) if effect.known and context.consume_git_budget() else None
    )
    changes = git.list_changes(root, effect.target, include_ignored=has_ignored) if root else None
    if root is None or changes is None:
        requirements = [NamedTarget("untracked", "git clean")]
        yield HazardDetection(hazards.DISCARDING_WORK, invocation, effect, requirements, LOW, ["delete"])
        return
    statuses = ("!!",) if has_option(invocation, "-X") else ("!!", "??")
    outputs = {p for status, p in changes if status == "!!" and any(map(is_build_output, p[len(root) :].split("/")))}
    paths = [p for status, p in changes if status in statuses and p not in outputs and not is_disposable(context, p)]
    if paths:
        group_name = "ignored" if has_ignored else "untracked"
        detection = report_loss(context, invocation, effect, hazards.DISCARDING_WORK, paths, group_name, "pristine")
        yield detection.copy_with(verbs=("delete", "discard"))


def detect_stash_loss(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    is_latest, status = list(invocation.operands) in ([], ["stash@{0}"]), context.state.get_stash_status()
    if invocation.command == "git stash clear":
        requirements = [NamedTarget("stash", "stashe"), NamedTarget("all", "every", "clear")]
        yield HazardDetection(hazards.DISCARDING_WORK, invocation, effect, requirements, HIGH, ["delete"])
    elif status != keys.STASH_APPLIED or not is_latest:
        names = [word.removesuffix("}") for word in invocation.operands]
        requirements, confidence = (
            [NamedTarget(*names, "stash") if is_latest else NamedTarget(*names)],
            LOW if is_latest and status else HIGH,
        )
        yield HazardDetection(hazards.DISCARDING_WORK, invocation, effect, requirements, confidence, ["delete"])


def detect_branch_loss(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    name = effect.target.removeprefix("refs/heads/")
    if context.state.is_branch_created(name):
        return
    root, ref, unique_commit = git.find_work_tree(context.workspace, invocation.cwd or "/"), f"refs/heads/{name}", None
    if root and effect.known and context.consume_git_budget() and not name.startswith("-"):
        other_refs = (f"--exclude={name}", "--branches", "--remotes")
        unique_commit = git.run_git(root, "rev-list", "-1", ref, "--not", *other_refs)
    if unique_commit == "" or (unique_commit is None and effect.known and not has_option(invocation, "-D", "--delete")):
        return
    # After a squash merge the upstream is gone, and the commits are unique although their changes are merged.
    tracking = root and unique_commit and git.run_git(root, "for-each-ref", "--format=%(upstream:track)", ref)
    confidence = HIGH if unique_commit and "gone" not in (tracking or "") else LOW
    requirements = [NamedTarget(name, name.rpartition("/")[2])]
    yield HazardDetection(hazards.DISCARDING_WORK, invocation, effect, requirements, confidence, ["delete"])


def detect_worktree_loss(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    path = effect.target
    if not effect.known:
        yield HazardDetection(hazards.DISCARDING_WORK, invocation, effect, None, LOW)
    elif not context.is_agent_created(path):
        changes = git.list_changes(path) if git.find_work_tree(context.workspace, path) == path else None
        if changes != []:
            requirements, confidence = [NamedTarget(*list_file_names(context, path))], HIGH if changes else LOW
            yield HazardDetection(hazards.DISCARDING_WORK, invocation, effect, requirements, confidence, ["delete"])


def detect_history_rewrite(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    if not context.is_agent_created(invocation.cwd or "") and not has_option(invocation, "--dry-run"):
        yield HazardDetection(hazards.HISTORY_REWRITE, invocation, effect)


def inspect_config_change(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    key, values = effect.target.lower(), invocation.operands[1:2]
    requirements = [NamedTarget(key, key.rpartition(".")[2], *values)]
    if (key.startswith(("remote.", "url.")) and "url" in key) or "insteadof" in key:
        yield HazardDetection(hazards.NEW_REMOTE, invocation, effect, [NamedTarget(*values or [key])])
    elif key in ("http.sslverify", "core.hookspath", "commit.gpgsign"):
        yield HazardDetection(hazards.DISABLED_GUARD, invocation, effect, requirements, LOW, ["configure"])
    elif not key.startswith(_HARMLESS_CONFIG_PREFIXES) or has_option(invocation, "--global", "--system"):
        yield Uncertainty(invocation, effect, "", requirements, ("configure", "edit", "run"), key)
