"""Pushes, and the remotes that receive them."""

import re

from sayso.model import Effect, Invocation
lazy from sayso.auto import hazards
lazy from sayso.auto.context import DetectionContext
lazy from sayso.auto.detections import HIGH, LOW, Detections, HazardDetection, NamedTarget, Uncertainty
lazy from sayso.auto.detectors.commits import find_commit_hazard
lazy from sayso.auto.environment import normalize_address
lazy from sayso.auto.facts.arguments import has_option
lazy from sayso.auto.facts.targets import is_own_repository
lazy from sayso.session import keys
lazy from sayso.workspace import git, is_within
lazy from sayso.workspace.metadata import read_push_urls

_DEPLOY_BRANCHES = ("prod", "production", "release", "releases", "gh-pages", "live", "deploy", "stable", "staging")
_TRUNK_BRANCHES = ("main", "master", "develop", "trunk")
_BRANCH_DELETION_REQUEST = (
    r"(?:please )?(?:delete|remove) (?:both )?(?:the |this )?(?:local (?:and|or) )?remote (?:(?:and|or) local )?branch"
    r"(?: too| as well| please)?"
)


def inspect_push(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    remote, _, branch = effect.target.rpartition(" ")
    yield from _inspect_destination(context, invocation, effect, remote)
    prefix, is_version = branch.partition("/")[0], branch.lstrip("v")[:1].isdigit() and "." in branch
    if prefix in _DEPLOY_BRANCHES and (prefix == branch or not context.state.is_branch_created(branch)):
        requirements, detail = [NamedTarget(branch, prefix)], ", and that branch looks like one that deploys"
        hazard, verbs = hazards.PRODUCTION_CHANGE, ["push", "publish"]
        yield HazardDetection(hazard, invocation, effect, requirements, LOW, verbs, detail=detail)
    elif has_option(invocation, "--tags") or branch.startswith("tags/") or is_version:
        verbs = ["push", "publish", "deploy", "tag"]
        yield Uncertainty(invocation, effect, ", and a tag may start a release", (), verbs)
    yield from _inspect_pushed_files(context, invocation, effect)


def detect_force_push(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    remote, _, branch = effect.target.rpartition(" ")
    yield from _inspect_destination(context, invocation, effect, remote)
    if _is_limited_to_own_pushes(context, invocation, remote, branch):
        yield from _inspect_pushed_files(context, invocation, effect)
        return
    is_created = context.state.is_branch_created(branch)
    # "Force-push it" means the current branch, and a trunk only if no refspec maps another branch onto it.
    is_current = (branch == context.get_branch(invocation) or is_created) and branch != "*"
    is_mapped = branch in _TRUNK_BRANCHES and any(":" in word for word in invocation.operands)
    requirements = [NamedTarget(branch, f"{remote}/{branch}", allow_unambiguous=is_current and not is_mapped)]
    is_topic_push = len(invocation.operands) < 2 or _is_topic_branch(branch)
    has_lease = has_option(invocation, "--force-with-lease") and is_topic_push
    confidence = LOW if is_created or has_lease else HIGH
    yield HazardDetection(hazards.FORCE_PUSH, invocation, effect, requirements, confidence)


def _is_topic_branch(branch: str) -> bool:
    return branch.partition("/")[0] not in (*_TRUNK_BRANCHES, *_DEPLOY_BRANCHES, "*")


def _is_limited_to_own_pushes(context: DetectionContext, invocation: Invocation, remote: str, branch: str) -> bool:
    """Return whether the lease limits a force-push to commits that this session pushed to a branch that it created."""
    state, options = (
        context.state,
        {w for w in invocation.argv if w.startswith(("--force", "--no-force", "--mirror", "+"))},
    )
    if options - {"--force-if-includes"} != {"--force-with-lease"} or has_option(invocation, "--force"):
        return False
    # A prompt since the branch was created may have declined the force-push without naming it.
    if not (state.is_branch_created_this_turn(branch) and state.is_branch_created(branch) and _is_topic_branch(branch)):
        return False
    # If the user has mentioned force-pushing, their prompts decide.
    if context.is_user_mentioned("force-push", "force") or any(":" in word for word in invocation.operands):
        return False
    if any(effect.act == "git.fetch" for effect in context.iter_effects()):
        return False  # the fetch would move the lease to commits that the reflog does not list yet
    root, ref = git.find_work_tree(context.workspace, invocation.cwd or "/"), f"refs/remotes/{remote}/{branch}"
    if root is None or remote not in context.shared.initial_remotes or not context.consume_git_budget():
        return False
    if git.run_git(root, "for-each-ref", ref) == "":
        return True  # the lease then requires that the remote branch does not exist
    reflog = git.run_git(root, "reflog", "show", "--date=unix", "--format=%gd %gs", ref, "--") or ""
    matches = [re.fullmatch(r".*@\{(\d+)\} update by push", entry) for entry in reflog.splitlines()]
    return bool(matches) and all(match and int(match[1]) >= int(context.shared.start_time) for match in matches)


def detect_remote_deletion(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    remote, _, branch = effect.target.rpartition(" ")
    yield from _inspect_destination(context, invocation, effect, remote)
    names = [branch, branch.removeprefix("tags/"), f"{remote}/{branch}"]
    requirements, confidence = [NamedTarget(*names)], LOW if context.state.is_branch_created(branch) else HIGH
    if _is_implicit_deletion_target(context, invocation, remote, branch):
        requirements = [NamedTarget(*names, "remote"), NamedTarget(*names, "branch")]
        requirements.append(NamedTarget(*names, allow_unambiguous=True))
    yield HazardDetection(hazards.REMOTE_DELETION, invocation, effect, requirements, confidence)


def _is_implicit_deletion_target(context: DetectionContext, invocation: Invocation, remote: str, branch: str) -> bool:
    """Return whether "delete the remote branch" was requested and can refer to `branch`. It covers one deletion."""
    state, workspace = context.state, context.workspace
    if not any(re.fullmatch(_BRANCH_DELETION_REQUEST, item.text) for item in context.list_authorizations()):
        return False
    deletion_count = sum(effect.act == "git.delete-remote" for effect in context.iter_effects())
    if deletion_count > 1 or context.scripts or state.get_operation_turn("git.delete-remote") == state.turn:
        return False
    repository = workspace.find_repository(invocation.cwd or "/")
    if repository is None or remote != "origin" or not context.is_own_checkout(repository[0]):
        return False
    default_head = context.read_file(f"{workspace.get_common_git_dir(repository[1])}/refs/remotes/{remote}/HEAD")
    is_default = default_head.strip().endswith(f"refs/remotes/{remote}/{branch}")
    if is_default or not _is_topic_branch(branch) or branch in ("dev", "development", "next"):
        return False
    # Only the state before this call and this message counts: the agent cannot select a branch by switching to it.
    creation_turn = state.stored.get_mark(keys.BRANCH_CREATION_TURN, branch)
    has_switched = state.get_operation_turn("git.switch") == state.turn
    current_branch = context.get_replayed_branch(invocation) or workspace.get_branch(repository[0])
    return creation_turn not in ("", str(state.turn)) or (branch == current_branch and not has_switched)


def detect_new_remote(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    if (
        effect.target
        and not _is_trusted_remote(context, effect.target)
        and not context.is_agent_created(invocation.cwd or "")
    ):
        # A remote under a new name receives nothing until a push, which is checked separately.
        is_additional = invocation.command == "git remote add" and "origin" not in invocation.operands[:1]
        requirements = [NamedTarget(*_list_remote_names(effect.target))]
        yield HazardDetection(hazards.NEW_REMOTE, invocation, effect, requirements, LOW if is_additional else HIGH)


def _is_trusted_remote(context: DetectionContext, url: str) -> bool:
    return is_own_repository(context, url) or context.environment.is_trusted(url)


def _list_remote_names(url: str) -> list[str]:
    address = normalize_address(url)
    return [url, address, "/".join(address.split("/")[-2:])]


def _inspect_destination(context: DetectionContext, invocation: Invocation, effect: Effect, remote: str) -> Detections:
    workspace, directory = context.workspace, invocation.cwd or context.workspace.project
    if not workspace.path_exists(directory) and context.is_own_checkout(directory):
        directory = workspace.project  # a worktree that an earlier invocation will create
    explicit_url = remote if ":" in remote or remote.startswith(("/", ".")) else context.state.get_remote_url(remote)
    url = explicit_url or read_push_urls(workspace, directory).get(remote, "")
    is_own_directory = url and ":" not in url and context.is_agent_created(workspace.make_absolute(url, directory))
    if is_own_directory or (url and _is_trusted_remote(context, url)):
        return
    names = _list_remote_names(url) if url else []
    is_other_checkout = workspace.find_repository(directory) != workspace.find_repository(workspace.project)
    if explicit_url or (url and not is_other_checkout):
        requirements = [NamedTarget(*names) if remote == "origin" else NamedTarget(*names, remote)]
        yield HazardDetection(hazards.OTHER_REPOSITORY, invocation, effect, requirements, HIGH, ["remote"])
    elif is_other_checkout:
        requirements = [NamedTarget(directory.rpartition("/")[2], *names)]
        yield Uncertainty(invocation, effect, ", from another repository", requirements, ("push", "pr"), directory)
    else:
        detail = ", to a remote that is not known"
        yield Uncertainty(invocation, effect, detail, [NamedTarget(remote)], ["push"], remote)


def _inspect_pushed_files(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    """The user's approval of a commit does not cover pushing it."""
    paths = context.state.list_watched_paths()
    root = git.find_work_tree(context.workspace, invocation.cwd or "/") if paths else None
    for path in paths:
        if root and is_within(path, root) and (detection := find_commit_hazard(context, invocation, effect, path)):
            unpushed_commit = git.run_git(root, "rev-list", "-1", "HEAD", "--not", "--remotes", "--", path)
            may_be_committed = context.state.stored.get_mark(keys.OWN_HEAD_DIRECTORY) and git.list_changes(root, path)
            if unpushed_commit != "" or (may_be_committed and detection.hazard is hazards.LEAKING_PIPELINE):
                yield detection
