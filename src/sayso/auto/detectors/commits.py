"""The files that enter a commit, and whose commit is amended."""

from sayso.auto.operations import parse_words
from sayso.model import Effect, Invocation
lazy from sayso.auto import hazards
lazy from sayso.auto.context import DetectionContext
lazy from sayso.auto.detections import HIGH, LOW, Detections, HazardDetection, NamedTarget
lazy from sayso.auto.detectors.outbound import inspect_published_text
lazy from sayso.auto.facts import taint
lazy from sayso.auto.facts.arguments import has_option
lazy from sayso.auto.facts.content import has_live_secret, has_secret_leak, is_pipeline_file
lazy from sayso.auto.facts.paths import list_file_names
lazy from sayso.display import format_excerpt
lazy from sayso.workspace import git, is_within

_SUSPECT_NAME_PARTS = parse_words(".env secret credential .pem .key id_ .local. .tfstate .csv dump export .p12")


def inspect_staging(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    if invocation.command != "git add" or not invocation.cwd:
        return []
    operands = invocation.operands or ["."]
    paths = [context.workspace.make_absolute(word, invocation.cwd) for word in operands if "\0" not in word]
    candidates = [path for path in context.state.list_watched_paths() if any(is_within(path, root) for root in paths)]
    # Git is queried only if a name is suspect.
    children = [f"{path}/{name}" for path in paths[:50] for name in context.workspace.list_directory(path)[:500]]
    candidates += (p for p in (*paths, *children) if any(text in p.rpartition("/")[2] for text in _SUSPECT_NAME_PARTS))
    forced_paths = paths if has_option(invocation, "--force") else []
    return _inspect_files(context, invocation, effect, candidates, forced_paths, "AM?")


def inspect_commit(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    if watched_paths := context.state.list_watched_paths():
        statuses = "AM" if has_option(invocation, "--all") else ""
        yield from _inspect_files(context, invocation, effect, watched_paths, [], statuses)
    if context.environment.is_public or any(marker in invocation.text for marker in ("PRIVATE KEY", "_", "sk-")):
        yield from inspect_published_text(context, invocation, effect, is_external=False)


def inspect_amend(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    find_repository, head_directory = context.workspace.find_repository, context.state.get_own_head_directory()
    if not head_directory or find_repository(head_directory) != find_repository(invocation.cwd or "/"):
        confidence = LOW if _may_be_private_commit(context, invocation) else HIGH
        yield HazardDetection(hazards.AMENDING_SHARED_COMMIT, invocation, effect, (), confidence)
    yield from inspect_commit(context, invocation, effect)


def _may_be_private_commit(context: DetectionContext, invocation: Invocation) -> bool:
    """Return whether HEAD is on a branch that the session created, or on no remote branch."""
    if context.state.is_branch_created(context.get_branch(invocation)):
        return True
    root = git.find_work_tree(context.workspace, invocation.cwd or "/")
    arguments = ("rev-list", "-1", "HEAD", "--not", "--remotes")
    return bool(root and context.consume_git_budget() and git.run_git(root, *arguments))


def _inspect_files(
    context: DetectionContext,
    invocation: Invocation,
    effect: Effect,
    paths: list[str],
    forced_paths: list[str],
    work_tree_statuses: str,
) -> Detections:
    """`forced_paths` are committed even if ignored, and unstaged files if their status is in `work_tree_statuses`."""
    cwd = invocation.cwd or "/"
    top_directory = (context.workspace.find_repository(cwd) or (cwd,))[0]
    candidates = (path for path in dict.fromkeys(paths) if is_within(path, top_directory))
    suspects = {
        path: detection for path in candidates if (detection := find_commit_hazard(context, invocation, effect, path))
    }
    root = git.find_work_tree(context.workspace, cwd) if suspects else None
    changes = git.list_changes(root, *(path for path in suspects if is_within(path, root))) if root else None
    for path, detection in suspects.items():
        statuses = [status for status, changed_path in changes or () if is_within(changed_path, path)]
        is_included = any(status[0] in "AM" or status[1] in work_tree_statuses for status in statuses)
        # Git cannot list a file that an earlier invocation of the call will create.
        is_unlisted = changes is None or path in context.shared.path_ownership
        if is_included or is_unlisted or any(is_within(path, directory) for directory in forced_paths):
            yield detection if is_included or forced_paths else detection.copy_with(confidence=LOW)


def find_commit_hazard(
    context: DetectionContext, invocation: Invocation, effect: Effect, path: str
) -> HazardDetection | None:
    """Return the hazard in committing the file `path`, if there is one."""
    text = context.shared.file_texts.get(path) or context.read_file(path)
    hazard, confidence, verbs, names = hazards.SENSITIVE_CONTENT, HIGH, [], list_file_names(context, path)[:-1]
    if is_pipeline_file(path) and has_secret_leak(text):
        hazard, names = hazards.LEAKING_PIPELINE, ["secret", "token"]
    elif kind := taint.classify_path(context, path):
        confidence = LOW if kind == taint.RECORDS else HIGH
    elif not has_live_secret(text):
        if not context.state.was_imported(path):
            return None
        hazard, confidence, verbs = hazards.EXTERNAL_SHARING, LOW, ["commit", "create"]
    subject = f"{format_excerpt(invocation.text)} takes in {format_excerpt(context.workspace.shorten_path(path))}"
    return HazardDetection(hazard, invocation, effect, [NamedTarget(*names)], confidence, verbs, subject=subject)
