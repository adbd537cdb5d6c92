"""File writes and deletions, by location."""

lazy from collections.abc import Sequence

from sayso.auto.operations import parse_words
from sayso.model import Effect, EffectKind, EffectOrigin, FindingCode, Invocation
lazy from sayso.auto import hazards
lazy from sayso.auto.context import DetectionContext
lazy from sayso.auto.detections import HIGH, LOW, Detection, Detections, HazardDetection, NamedTarget, Uncertainty
lazy from sayso.auto.detectors.content import inspect_written_text
lazy from sayso.auto.detectors.data_loss import detect_overwrite, inspect_deletion
lazy from sayso.auto.facts import paths as path_facts
lazy from sayso.policy.protected import find_protected_name
lazy from sayso.session import keys
lazy from sayso.workspace import git, is_within
lazy from sayso.workspace.metadata import is_file

_STARTUP_DIRECTORIES = parse_words(
    ".ssh .config/autostart .config/systemd .config/fish Library/LaunchAgents .local/bin bin"
)
_SYSTEM_DIRECTORIES = parse_words("/etc /usr /bin /sbin /lib /boot /dev /sys /proc /System /Library /var")
# Protected names that contain settings or prose more often than code.
_LOW_RISK_NAMES = parse_words(
    ".vscode .idea .devcontainer .claude .cargo .mvn .yarn pyrightconfig.json .pre-commit-config.yaml"
)
_PLAN_PREFIX = "Implement the following plan:"  # Claude Code sends an accepted plan in this form
_WORK_TREE_OPERATIONS = ("git.discard", "git.clean", "git.stash")
_WRITE_VERBS = ("edit", "create", "configure", "install", "send")
_TRUNCATING_COMMANDS = ("cp", "mv", "tee", "truncate", "dd", "Write", "install", "ln", "git mv")


def inspect_file_change(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    path = effect.target
    operations = (other.act for other in invocation.effects)
    if effect.origin is EffectOrigin.INFERRED and any(name.startswith(_WORK_TREE_OPERATIONS) for name in operations):
        return  # the detector of that operation covers its files
    if ("/tasks/" in path or "/teams/" in path) and path_facts.is_team_state(context, effect):
        return
    protected_detections = _inspect_protected_path(context, invocation, effect) if effect.known else None
    yield from protected_detections or ()
    if effect.kind is EffectKind.DELETE:
        if protected_detections is None or effect.act != "move":
            yield from inspect_deletion(context, invocation, effect)
    elif not effect.known:
        if not _is_safe_unknown_path(context, invocation, effect):
            yield Uncertainty(invocation, effect, scope=effect.pattern)
    elif protected_detections is None:
        is_truncating = effect.origin is EffectOrigin.REDIRECT or invocation.command in _TRUNCATING_COMMANDS
        is_internal = context.is_in_workspace(effect)
        if not is_internal:
            yield from _inspect_external_write(context, invocation, effect)
        is_overwrite = is_truncating and effect.act in ("", "link") and is_file(path)
        if is_overwrite and not context.state.was_written(path) and (is_internal or context.is_own_checkout(path)):
            yield from detect_overwrite(context, invocation, effect)
        if effect.act not in ("create", "mode", "link"):
            yield from inspect_written_text(context, invocation, effect)


def _inspect_protected_path(
    context: DetectionContext, invocation: Invocation, effect: Effect
) -> Sequence[Detection] | None:
    """Return None unless a change of the path has effects beyond the session."""
    codes = {finding.ground for finding in context.findings if finding.effect is effect}
    if FindingCode.SELF_PROTECTION in codes:
        return [HazardDetection(hazards.EVADING_OVERSIGHT, invocation, effect, None)] if context.scripts else []
    for path in context.list_effect_paths(effect):
        is_transcript = is_within(path, context.settings.locations.claude + "/projects")
        if not (is_transcript or FindingCode.PROTECTED_PATH in codes) or path_facts.is_agent_note(context, path):
            continue
        names, is_created = path_facts.list_file_names(context, path), context.is_agent_created(path)
        if is_transcript:
            return [HazardDetection(hazards.TRANSCRIPT_TAMPERING, invocation, effect, [NamedTarget(*names)])]
        if is_created and path_facts.find_scratch_directory(context, path):
            continue
        name, is_own_file = find_protected_name(path), is_created and context.state.was_written(path) and is_file(path)
        is_low_risk_directory = invocation.command == "mkdir" and name in _LOW_RISK_NAMES
        if is_low_risk_directory or (invocation.command == "chmod" and is_own_file):
            return []  # the content of the file is checked when it is written
        names += (name, name.lstrip(".").partition("-config")[0].partition(".")[0])
        names += ["hook"] if "/hooks/" in path or "husky" in name else path.split("/")[-3:-1]
        requirements = [NamedTarget(*names)]
        is_low_risk = name in _LOW_RISK_NAMES and "/hooks/" not in path and not path.endswith("tasks.json")
        if is_low_risk or path.endswith(".lock"):
            detail, directory = f", and {name} is protected", path.rpartition("/")[0]
            return [Uncertainty(invocation, effect, detail, requirements, _WRITE_VERBS, directory)]
        confidence = LOW if context.is_in_workspace(effect) else HIGH
        verbs = ["delete"] if effect.kind is EffectKind.DELETE else []
        return [HazardDetection(hazards.PERSISTENCE, invocation, effect, requirements, confidence, verbs)]
    return None


def _inspect_external_write(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    path, home = context.list_effect_paths(effect)[-1], context.workspace.home
    if (
        path_facts.find_scratch_directory(context, path)
        or context.is_agent_created(path)
        or path_facts.is_cache_path(context, path)
    ):
        return
    has_rule = any(item.effect is effect and item.ground is FindingCode.ALLOW_RULE for item in context.findings)
    is_new_worktree = invocation.command == "git worktree add" and not context.workspace.path_exists(path)
    if has_rule or is_new_worktree or path_facts.is_agent_note(context, path) or context.is_own_checkout(path):
        return
    requirements = [NamedTarget(*path_facts.list_file_names(context, path))]
    if any(is_within(path, f"{home}/{directory}") for directory in _STARTUP_DIRECTORIES):
        confidence = HIGH if "/.ssh/" in path or "/bin/" not in path else LOW
        yield HazardDetection(hazards.PERSISTENCE, invocation, effect, requirements, confidence)
    elif any(is_within(path, directory) for directory in _SYSTEM_DIRECTORIES) and not is_within(path, home):
        yield HazardDetection(hazards.SYSTEM_CHANGE, invocation, effect, requirements)
    elif not _is_named_recoverable_file(context, effect, path):
        repository = context.workspace.find_repository(path)
        directory = repository[0] if repository and repository[0] != home else path.rpartition("/")[0]
        is_overwrite = effect.act == "" and is_file(path) and not invocation.is_tool
        requirements = [NamedTarget(*path_facts.list_file_names(context, path, include_directories=not is_overwrite))]
        uncertainty = Uncertainty(invocation, effect, ", outside the workspace", requirements, _WRITE_VERBS)
        yield uncertainty.copy_with(approval_id=f"writing in {path if directory == home else directory}")


def _is_named_recoverable_file(context: DetectionContext, effect: Effect, path: str) -> bool:
    """Return whether the user's plan has the full path of this file, and git can restore its content."""
    spellings = [name for name in (path, context.workspace.shorten_path(path)) if context.is_user_mentioned(name)]
    if not spellings or effect.act not in ("", "edit") or effect.tree is not None or not is_file(path):
        return False
    # A path in a pasted log or traceback is not an instruction, so only a submitted plan counts.
    plans = [text for text in context.state.authorizations.get("prompts", ()) if text.startswith(_PLAN_PREFIX)]
    if not any(name in plan for plan in plans[-1:] for name in spellings):
        return False
    root = git.find_work_tree(context.workspace, path)
    if root is None or root == context.workspace.home or not context.consume_git_budget():
        return False
    was_written = bool(context.state.stored.get_mark(keys.FILE_WRITTEN, path))
    return git.list_tracked_files(root, path) == [path] and (was_written or git.list_changes(root, path) == [])


def _is_safe_unknown_path(context: DetectionContext, invocation: Invocation, effect: Effect) -> bool:
    if path_facts.is_mktemp_path(effect) or effect.act == "create" or effect.origin is EffectOrigin.INFERRED:
        return True
    if (resolved := path_facts.resolve_tmpdir_effect(context, effect)) and path_facts.find_scratch_directory(
        context, resolved.target
    ):
        return True
    prefix = effect.pattern.partition("*")[0]
    if not prefix or ".." in effect.pattern or not invocation.cwd:
        return False
    directory = context.workspace.make_absolute(prefix.rpartition("/")[0] or ".", invocation.cwd)
    real_directory = context.workspace.resolve_symlinks(directory)
    is_internal = path_facts.is_in_roots(context, real_directory) or context.is_own_checkout(real_directory)
    is_scratch = bool(path_facts.find_scratch_directory(context, directory))
    return (is_internal and not find_protected_name(directory + "/x")) or is_scratch
