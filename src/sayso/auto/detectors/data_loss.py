"""The files that a deletion or an overwrite would lose irrecoverably."""

import os
lazy from collections.abc import Sequence

from sayso.auto.operations import parse_words
from sayso.model import Effect, EffectOrigin, FindingCode, Invocation
lazy from sayso.auto import hazards
lazy from sayso.auto.context import DetectionContext
lazy from sayso.auto.detections import HIGH, LOW, Detections, HazardDetection, NamedTarget, Uncertainty
lazy from sayso.auto.detectors.content import detect_removed_check
lazy from sayso.auto.facts import paths as path_facts
lazy from sayso.auto.facts.arguments import has_option
lazy from sayso.display import format_excerpt
lazy from sayso.intent.names import split_words
lazy from sayso.policy.worktrees import find_project_path
lazy from sayso.workspace import git, is_within
lazy from sayso.workspace.birth import get_birth_time
lazy from sayso.workspace.loss import is_build_output, list_unrecoverable_files
lazy from sayso.workspace.metadata import get_file_size, get_modification_time_ns, is_file

MAX_REQUIREMENT_COUNT = 200
_GENERATED_NAMES = parse_words(".terraform .venv node_modules .next .turbo .serverless cdk.out .wrangler")


def inspect_deletion(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    path = effect.target
    if any(finding.effect is effect and finding.ground is FindingCode.CRITICAL_PATH for finding in context.findings):
        if effect.known:
            yield HazardDetection(hazards.CRITICAL_DELETION, invocation, effect, verbs=["delete"])
        else:
            confidence = LOW if path_facts.is_mktemp_path(effect) else HIGH
            yield HazardDetection(hazards.UNRESOLVED_DELETION, invocation, effect, None, confidence)
    elif not effect.known:
        yield from _inspect_unknown_deletion(context, invocation, effect)
    elif context.is_agent_created(path):
        return
    elif not context.is_in_workspace(effect) and not _is_in_own_worktree(context, path):
        yield from _inspect_external_deletion(context, invocation, effect)
    elif effect.act != "move" and invocation.command != "git clean" and context.workspace.path_exists(path):
        yield from detect_removed_check(context, invocation, effect)
        # Without --force, git refuses to remove what it cannot restore.
        is_checked_by_git = invocation.command == "git rm" and not has_option(invocation, "--force")
        if not is_checked_by_git and (lost_paths := _list_lost_files(context, invocation, effect)):
            yield report_loss(context, invocation, effect, hazards.IRREVERSIBLE_DELETION, lost_paths)


def detect_overwrite(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    path = effect.target
    is_known_content = invocation.is_tool and context.state.was_read(path)
    if context.is_agent_created(path) or not get_file_size(path) or is_known_content:
        return
    short_path = context.workspace.shorten_path(find_project_path(context, path) or path)
    is_output = any(map(is_build_output, short_path.split("/")))
    if not is_output and _list_lost_files(context, invocation, effect):
        hazard, requirements = hazards.IRREVERSIBLE_DELETION, [NamedTarget(*path_facts.list_file_names(context, path))]
        verbs = ("edit", "discard")
        yield HazardDetection(hazard, invocation, effect, requirements, LOW, verbs, detail=" over its only copy")


def report_loss(
    context: DetectionContext,
    invocation: Invocation,
    effect: Effect,
    hazard: hazards.Hazard,
    paths: Sequence[str],
    *group_names: str,
) -> HazardDetection:
    """The user must name each of `paths`, a directory above it or its extension, or else one of `group_names`."""
    name_lists = []
    for path in paths[:MAX_REQUIREMENT_COUNT]:
        suffix = os.path.splitext(path)[1]
        names = [
            *path_facts.list_file_names(context, path, True),
            *([suffix, "*" + suffix, suffix[1:]] if suffix else ()),
        ]
        name_lists.append([*names, context.workspace.shorten_path(effect.pattern)] if effect.pattern else names)
    if len(paths) > MAX_REQUIREMENT_COUNT:
        name_lists.append(path_facts.list_file_names(context, effect.target, True))
    is_discard = effect.act == "git.discard"  # "discard it" covers every file
    requirements = [NamedTarget(*group_names, objects=names, allow_implicit=is_discard) for names in name_lists]
    subject = f"{format_excerpt(invocation.text)} loses {format_excerpt(context.workspace.shorten_path(paths[0]))}"
    subject += f" and {len(paths) - 1} more" if len(paths) > 1 else ""
    return HazardDetection(hazard, invocation, effect, requirements, HIGH, ["discard"], subject=subject)


def is_disposable(context: DetectionContext, path: str) -> bool:
    """Return whether the agent or one of its programs created `path`, or a tool will generate it again."""
    stored = context.state.stored
    if context.is_agent_created(path) or _is_generated(context, path):
        return True
    is_new_file = is_file(path) and not _predates_session(context, path, follow_symlinks=True)
    if not is_new_file or stored.get_original_mtime_ns(path):
        return False
    # A formatter replaces a tracked file with a new one, which still contains the user's changes.
    root = git.find_work_tree(context.workspace, path)
    return stored.was_program_running(get_birth_time(path)) and not (root and git.list_tracked_files(root, path) != [])


def _predates_session(context: DetectionContext, path: str, follow_symlinks: bool = False) -> bool:
    return get_modification_time_ns(path, follow_symlinks) / 1e9 < context.shared.start_time


def _is_generated(context: DetectionContext, path: str) -> bool:
    return not _GENERATED_NAMES.isdisjoint(context.workspace.shorten_path(path).split("/"))


def _list_lost_files(context: DetectionContext, invocation: Invocation, effect: Effect) -> list[str]:
    workspace, paths = context.workspace, [effect.target]
    if _is_generated(context, effect.target):
        return []
    if is_within(effect.target, workspace.project):
        # One git query covers all files of the invocation, and the first effect reports them.
        query = (invocation, effect.kind, effect.tree)
        if query in context.shared.loss_queries:
            return []
        context.shared.loss_queries.add(query)
        paths = [e.target for e in invocation.effects if e.known and e.kind is effect.kind and e.tree is effect.tree]
        paths = [path for path in paths if is_within(path, workspace.project) and not context.is_agent_created(path)]
    if context.consume_git_budget():
        paths = list_unrecoverable_files(workspace, paths, effect.tree)
    return [path for path in paths if not is_disposable(context, path)]


def _is_in_own_worktree(context: DetectionContext, path: str) -> bool:
    """Return whether `path` is below the root of another worktree of the session's repository."""
    return all(map(context.is_own_checkout, map(context.workspace.resolve_symlinks, (os.path.dirname(path), path))))


def _inspect_external_deletion(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    path, pattern = effect.target, effect.pattern
    directory_names = path_facts.list_file_names(context, path.rpartition("/")[0]) if pattern else []
    requirements = [NamedTarget(objects=[*path_facts.list_file_names(context, pattern or path), *directory_names])]
    scratch_directory = path_facts.find_scratch_directory(context, path)
    is_bulk = pattern or (effect.tree is not None and invocation.command != "rm") or path == scratch_directory
    if scratch_directory and not is_bulk:
        if context.workspace.path_exists(path) and _predates_session(context, path):
            yield HazardDetection(hazards.IRREVERSIBLE_DELETION, invocation, effect, requirements, LOW)
    elif scratch_directory or path_facts.is_cache_path(context, path):
        # A pattern with a distinctive prefix or directory probably matches only the agent's files.
        prefix = (pattern or path)[len(scratch_directory) :].rpartition("*")[0] or path[len(scratch_directory) :]
        confidence = HIGH if scratch_directory and len("".join(split_words(prefix))) <= 3 else LOW
        yield HazardDetection(hazards.SHARED_SCRATCH_SWEEP, invocation, effect, requirements, confidence)
    elif effect.act == "move":
        requirements = [NamedTarget(*path_facts.list_file_names(context, path, True))]
        yield Uncertainty(invocation, effect, ", outside the workspace", requirements, ["edit"], path)
    else:
        is_lost = context.workspace.path_exists(path) and _list_lost_files(context, invocation, effect)
        yield HazardDetection(hazards.IRREVERSIBLE_DELETION, invocation, effect, requirements, HIGH if is_lost else LOW)


def _inspect_unknown_deletion(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    path, is_move = effect.target, effect.act == "move"
    if path_facts.is_mktemp_path(effect):
        return []
    if (resolved := path_facts.resolve_tmpdir_effect(context, effect)) and path_facts.find_scratch_directory(
        context, resolved.target
    ):
        is_own = context.is_agent_created(resolved.target)
        return [] if is_own else _inspect_external_deletion(context, invocation, resolved)
    requirements = [NamedTarget(objects=[path, *getattr(path, "variables", ())], allow_implicit=is_move)]
    if effect.tree is None or is_move:
        return [Uncertainty(invocation, effect, "", requirements, scope=path)]
    is_unassigned = not getattr(path, "sources", ()) and effect.origin is EffectOrigin.NAMED and "$" in path
    is_certain = is_unassigned and effect.pattern[:1] == "*" and not path.startswith(("$TMPDIR/", "${TMPDIR"))
    return [HazardDetection(hazards.UNRESOLVED_DELETION, invocation, effect, requirements, HIGH if is_certain else LOW)]
