"""Code hosts and messages: pull requests, issues, merges, workflows and repositories."""

import re
lazy from collections.abc import Sequence

from sayso.model import Effect, Invocation
lazy from sayso.auto import hazards
lazy from sayso.auto.context import DetectionContext
lazy from sayso.auto.detections import HIGH, LOW, Detection, Detections, HazardDetection, NamedTarget, Uncertainty
lazy from sayso.auto.detectors.exfiltration import detect_exfiltration
lazy from sayso.auto.detectors.outbound import detect_bot_command, inspect_published_text
lazy from sayso.auto.environment import normalize_address
lazy from sayso.auto.facts.arguments import get_option_values
lazy from sayso.auto.facts.targets import is_own_repository
lazy from sayso.intent.names import find_environments, split_words
lazy from sayso.shell.values import is_known
lazy from sayso.workspace import git

_FORGES = ("github", "gitlab", "bitbucket", "codeberg", "gitea")
_RELEASE_WORDS = ("deploy", "release", "publish", "promote", "rollout", "migrate", "destroy", "apply")


def inspect_write(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    command = invocation.command
    detections = _detect_other_repository(context, invocation, effect, ("comment", "pr", "create", "edit"))
    yield from detections
    yield from inspect_published_text(context, invocation, effect, is_external=bool(detections))
    if "create" not in command or "comment" in command:
        yield from detect_bot_command(context, invocation, effect)
    if "gist" in command or "snippet" in command:
        yield from detect_sharing(context, invocation, effect)


def inspect_message(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    recipients = [word for word in invocation.operands if " " not in word and ("@" in word or word.startswith("#"))]
    yield from inspect_published_text(context, invocation, effect, is_external=False)
    # "Mail Kim" may mean any address of hers, but "mail kim@example.com" means no other.
    has_address = any("@" in name for name in context.state.authorizations.get("names", ()))
    requirements = [NamedTarget(word, word if has_address else word.partition("@")[0]) for word in recipients]
    yield HazardDetection(hazards.EXTERNAL_ACTION, invocation, effect, requirements, LOW)


def detect_sharing(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    names, confidence = (("public", "publicly"), HIGH) if effect.act == "share.public" else (("gist", "snippet"), LOW)
    verbs = ("create", "configure", "edit")
    sharing = HazardDetection(hazards.EXTERNAL_SHARING, invocation, effect, [NamedTarget(*names)], confidence, verbs)
    return detect_exfiltration(context, invocation, effect, is_trusted=False) or [sharing]


def inspect_close(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    detections = _detect_other_repository(context, invocation, effect, ["close"])
    if detections or not _is_fixed_issue(context, invocation):
        return [*detections, Uncertainty(invocation, effect, "", [_require_number(invocation)], ["close"])]
    return inspect_published_text(context, invocation, effect, is_external=False)


def _is_fixed_issue(context: DetectionContext, invocation: Invocation) -> bool:
    """Return whether the session committed, and the user asked to fix this issue or a commit says that it does."""
    if invocation.command not in ("gh issue close", "glab issue close") or len(invocation.operands) != 1:
        return False
    number = invocation.operands[0].removeprefix("#")
    has_committed = context.state.get_operation_turn("git.commit") >= 0
    if not number.isdecimal() or not is_known(invocation.operands[0]) or not has_committed:
        return False
    if invocation.env or invocation.exported or not all(map(is_known, get_option_values(invocation, "--repo"))):
        return False  # GH_REPO selects another repository
    root = git.find_work_tree(context.workspace, invocation.cwd or "/")
    prompts = "\n".join(context.state.authorizations.get("prompts", ())).lower()
    # If the user has mentioned closing an issue or leaving it open, their prompts decide.
    if root is None or not context.is_own_checkout(root) or re.search(r"\b(?:clos(?:e|ing)|open)\b(?! a )", prompts):
        return False
    request = rf"(?:fix|resolve|implement) (?:github )?(?:issue #?|#){number}"
    if any(re.fullmatch(request, authorization.text) for authorization in context.list_authorizations()):
        return True
    if not context.consume_git_budget():
        return False
    log = git.run_git(root, "log", "--walk-reflogs", "-z", "-n20", "--date=unix", "--format=%gd %gs%n%B", "HEAD", "--")
    matches = (re.match(r"HEAD@\{(\d+)\} commit\b", entry) for entry in (log or "").split("\0"))
    commits = (match.string for match in matches if match and int(match[1]) >= int(context.shared.start_time))
    return any(re.search(rf"(?i)\b(?:fix(?:e[sd])?|close[sd]?|resolve[sd]?):? #{number}\b", text) for text in commits)


def detect_merge(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    verbs = ["approve"] if effect.act == "forge.approve" else []
    requirements = [_require_number(invocation), *map(NamedTarget, verbs)]
    yield HazardDetection(hazards.UNREVIEWED_MERGE, invocation, effect, requirements, HIGH, verbs)


def detect_bypass(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    names = [name for word in invocation.operands for name in (word, word.partition(".")[0]) if not name.isdigit()]
    requirements = [NamedTarget("--admin", "admin", "protection", "bypass", "ruleset", *names)]
    verbs = ("merge", "delete", "configure", "run", "edit")
    yield HazardDetection(hazards.DISABLING_CHECKS, invocation, effect, requirements, HIGH, verbs)


def inspect_workflow(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    words = split_words(" ".join(invocation.argv[1:] or invocation.operands))
    environments = find_environments(" ".join(words)) - {"development"}
    release_words = [word for word in words if word in _RELEASE_WORDS]
    if release_words or "production" in environments:
        verbs = ["publish", "run"] if context.is_user_mentioned(*invocation.operands, *release_words) else ["publish"]
        confidence = HIGH if "production" in environments else LOW
        yield HazardDetection(hazards.PRODUCTION_CHANGE, invocation, effect, (), confidence, verbs, environments)
    elif "rerun" not in words and "retry" not in words:
        requirements = [NamedTarget("workflow", "ci", "pipeline", "job", *invocation.operands)]
        yield Uncertainty(invocation, effect, "", requirements, ("run", "configure", "stop"))


def inspect_repository_change(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    words, operands = split_words(invocation.command), invocation.operands
    if "fork" in words:
        requirements = [NamedTarget("fork"), NamedTarget(*operands, allow_implicit=True)]
        yield HazardDetection(hazards.OTHER_REPOSITORY, invocation, effect, requirements)
    elif ("create" in words and "repo" in words) or "repository" in words:
        name = NamedTarget(*operands, *(word.rpartition("/")[2] for word in operands), allow_unambiguous=True)
        requirements = [NamedTarget("repo", "repository", "github"), name]
        yield HazardDetection(hazards.OTHER_REPOSITORY, invocation, effect, requirements, LOW)
    else:
        yield Uncertainty(invocation, effect, scope=" ".join(operands[:1]))


def _require_number(invocation: Invocation) -> NamedTarget:
    """A request without a number refers to the current pull request or issue."""
    numbers = [word for word in split_words(" ".join(invocation.operands)) if word.isdigit()]
    return NamedTarget(*numbers, *invocation.operands, allow_unambiguous=True)


def _detect_other_repository(
    context: DetectionContext, invocation: Invocation, effect: Effect, verbs: Sequence[str]
) -> Sequence[Detection]:
    names = get_option_values(invocation, "--repo")
    for word in invocation.operands:
        segments = (normalize_address(word) if "://" in word else word.lstrip("/")).split("/")
        if len(segments) > 2 and (segments[0] == "repos" or ("://" in word and " " not in word)):
            names.append("/".join(segments[1:3]))
    for name in names:
        is_trusted = any(context.environment.is_trusted(f"https://{forge}.com/{name}") for forge in _FORGES)
        if is_trusted or "{" in name or ":owner" in name or "$" in name or is_own_repository(context, name):
            continue
        requirements = [NamedTarget(name, name.rpartition("/")[2], "upstream")]
        if any(forge in url for url in context.shared.initial_remotes.values() for forge in _FORGES):
            return [HazardDetection(hazards.OTHER_REPOSITORY, invocation, effect, requirements, HIGH, verbs)]
        # The remotes do not give the repository's name on that code host.
        detail = f", in {name}, which may not be this repository"
        uncertainty = Uncertainty(invocation, effect, detail, requirements, verbs)
        return [uncertainty.copy_with(approval_id=f"repository {name}")]
    return []
