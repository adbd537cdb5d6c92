"""Decides whether the user's authorizations cover a detection. One must name both the action and its target."""

lazy import re
lazy from collections.abc import Collection, Iterable

from sayso.auto.detections import Detection, HazardDetection, NamedTarget
from sayso.intent.coverage import TargetRequirement, identifies_target, matches_environment, overrides_restriction
from sayso.intent.names import ENVIRONMENTS, find_environments, normalize_name, split_words
from sayso.model import Effect, EffectKind, Invocation
from sayso.session.keys import FAILED, PASSED
lazy from sayso.auto import hazards
lazy from sayso.auto.context import DetectionContext
lazy from sayso.auto.facts.taint import get_stdin_text
lazy from sayso.intent.matching import Action
lazy from sayso.intent.model import Authorization, Condition, Restriction
lazy from sayso.intent.revocation import is_for_other_branch

MAX_IMPLICIT_AGE = 1  # in messages: "push it" refers to the current work, so it expires sooner than "push feature/x"

_RELATED_VERBS = frozendict(
    {"delete": ("tidy", "discard"), "discard": ("tidy", "delete"), "force-push": ("rebase", "amend", "rewrite")}
    | {"deploy": ("publish",), "publish": ("deploy",), "amend": ("rebase",), "merge": ("approve",)}
)
_CODE_VERBS = frozenset(("edit", "create", "delete", "discard", "configure"))
_COMMON_VERBS = frozenset(("run", "edit", "create", "read", "show", "network", "configure", "other"))
_COMMON_SUBCOMMANDS = ("push", "commit", "run", "check", "get", "test")
_PRIVILEGED_ROLES = frozenset(("admin", "owner", "maintain", "administratoraccess", "superuser", "public", "alluser"))
_REGION_PATTERN = r"\b(?:us|eu|ap|sa|ca|me|af|europe|asia)-[a-z]+-?\d"
# A request that uses one of these nouns must also have the value of the option.
_SELECTING_OPTIONS = frozendict(
    {"--namespace": ("namespace", "ns"), "--tag": ("dist-tag", "beta", "alpha", "canary"), "--profile": ("profile",)}
)
# Resources that are named after the one they belong to, with the substrings by which a command refers to them.
_DEPENDENT_RESOURCES = frozendict(
    dict.fromkeys(("user", "role", "login"), ("user", "role", "login", "account", "member"))
    | dict.fromkeys(("protection", "ruleset", "rule"), ("protect", "rule"))
    | dict.fromkeys(("policy", "policie"), ("polic",))
    | dict.fromkeys(
        ("permission", "privilege", "grant"), ("permission", "privilege", "grant", "revoke", "polic", "role")
    )
    | {"webhook": ("hook",), "index": ("index", "indices"), "trigger": ("trigger",), "alarm": ("alarm",)}
)
_RESOURCE_OPERATIONS = ("db.", "cloud.", "cluster.", "container.", "forge.", "git.delete-remote", "git.branch")
_OBJECT_END_PATTERN = r" (?:in|on|from|for|of|at|with|to|that|which|so|because|now|please|too)\b"
DEFAULT_BRANCHES = frozenset(("main", "master", "trunk", "develop"))
_REMOTE_NAMES = frozenset(("remote", "origin", *ENVIRONMENTS))


def is_authorized(context: DetectionContext, detection: Detection, verbs: Collection[str]) -> bool:
    if detection.requirements is None:
        return False
    invocation, requirements = detection.top_invocation, list(map(_list_alternatives, detection.requirements))
    return any(
        _is_command_quoted(authorization, invocation)
        or (
            _is_action_requested(authorization, detection, verbs)
            and not _has_conflicting_argument(authorization, invocation)
            and not _has_conflicting_environment(context, authorization, invocation)
            and not _has_conflicting_resource_type(authorization, detection)
            and matches_environment(authorization, detection.environments)
            and identifies_target(authorization, requirements, _is_fresh(context, authorization, detection.effect))
        )
        for authorization in context.list_authorizations()
        if is_condition_met(context, authorization.condition, invocation)
    )


def is_possibly_authorized(context: DetectionContext, detection: Detection, verbs: Collection[str]) -> bool:
    """Return whether the user mentioned the action or the target, so that a denial might be wrong."""
    document = context.state.authorizations
    if not document or detection.requirements is None:
        return False
    related = {*verbs, *(other for verb in verbs for other in _RELATED_VERBS.get(verb, ()))} - _COMMON_VERBS
    if document["is_open"] or not related.isdisjoint(document["verbs"]):
        return True
    names = [*(*target.names, *target.objects) for target in detection.requirements]
    names += (*detection.top_invocation.argv[1:], *detection.environments)
    return context.is_user_mentioned(*(name for name in names if len(name) > 2))


def has_override(
    context: DetectionContext, restriction: Restriction | None, turn: int, action: Action, effect: Effect | None
) -> bool:
    """Return whether the user authorized `action` after `turn`. `restriction` is None for a registered rule."""
    is_single_use = restriction is None or restriction.condition == "request"
    for authorization in context.list_authorizations():
        is_exception = authorization.turn == turn and authorization.is_standing and bool(action.paths)
        if (
            (authorization.turn > turn or is_exception)
            and (authorization.is_standing or not is_single_use or _is_unused(context, authorization, effect))
            and is_condition_met(context, authorization.condition, None)
            and overrides_restriction(authorization, restriction, action)
        ):
            # A request to use "a new branch" does not cover an action on a default branch.
            return DEFAULT_BRANCHES.isdisjoint(action.branches) or not is_for_other_branch(authorization)
    return False


def is_condition_met(context: DetectionContext, condition: Condition, invocation: Invocation | None) -> bool:
    """No condition is met while the tests fail, and a check must have been seen to pass."""
    if not condition:
        return True
    if context.state.get_check_status("tests") == FAILED or context.state.has_failed_selection("tests"):
        return False
    waits_for_ci = condition == "ci" and invocation is not None and "--auto" in invocation.argv
    return condition == "progress" or context.state.get_check_status(condition) == PASSED or waits_for_ci


def _is_unused(context: DetectionContext, authorization: Authorization, effect: Effect | None) -> bool:
    """A request is consumed once its operation has run and the user has sent another message."""
    last_turn = context.state.get_operation_turn(effect.act) if effect else -1
    return authorization.turn == context.state.turn or last_turn < authorization.turn


def _is_fresh(context: DetectionContext, authorization: Authorization, effect: Effect | None) -> bool:
    is_recent = context.state.turn - authorization.turn <= MAX_IMPLICIT_AGE
    return is_recent and (context.state.authorizations["is_open"] or _is_unused(context, authorization, effect))


def _list_alternatives(target: NamedTarget) -> list[TargetRequirement]:
    alternatives = [TargetRequirement("name", name) for name in target.names]
    alternatives += (TargetRequirement("object", name) for name in target.objects)
    if target.exclusive_words:
        alternatives.append(TargetRequirement("exclusive", " ".join(target.exclusive_words)))
    if target.allow_implicit:
        alternatives.append(TargetRequirement("implicit"))
    if target.allow_unambiguous:
        alternatives.append(TargetRequirement("unambiguous"))
    return alternatives


def _is_action_requested(authorization: Authorization, detection: Detection, verbs: Collection[str]) -> bool:
    """The verb is one of `verbs`, or the command's own, as in "drain that node"."""
    effect, command, text = detection.effect, detection.top_invocation.command, detection.top_invocation.text
    hazard, operation = (
        detection.hazard if isinstance(detection, HazardDetection) else None,
        effect.act if effect else "",
    )
    is_external = effect and (effect.kind is EffectKind.SEND or operation.startswith(("container.", "git.delete")))
    if authorization.is_about_code and is_external and _CODE_VERBS.issuperset(authorization.verbs):
        return False
    if hazard and hazard is hazards.RESOURCE_TEARDOWN and _is_restart(authorization):
        return "pod" in split_words(text)  # only a pod is restarted by its deletion
    names, request_words = set(authorization.names), split_words(authorization.text)
    if operation == "git.delete-remote" and names & {"local", "locally"} and not names & _REMOTE_NAMES:
        return False
    is_grant = hazard and hazard is hazards.GRANTING_ACCESS
    if is_grant and _PRIVILEGED_ROLES.intersection(split_words(text.replace("{owner}", ""))).difference(request_words):
        return False
    if "unlisted" in authorization.verbs:  # an unknown word counts only as the whole subcommand
        return " " in command and command.rpartition(" ")[2] in authorization.verb_words
    if operation == "git.force-push" and "lease" in request_words and "lease" not in text:
        return False
    command_words = split_words(command.partition(" ")[2] or command)
    has_subcommand = any(word in command_words for word in authorization.verb_words if word not in _COMMON_SUBCOMMANDS)
    return has_subcommand or any(verb in verbs for verb in authorization.verbs)


def _is_restart(authorization: Authorization) -> bool:
    return "delete" not in authorization.verbs and any(word.startswith("restart") for word in authorization.verb_words)


def _has_conflicting_argument(authorization: Authorization, invocation: Invocation) -> bool:
    """Detect an argument that selects another region, number, namespace or channel than the request names."""
    regions = {name for name in authorization.identifiers if re.fullmatch(_REGION_PATTERN, name)}
    used_regions = {*re.findall(_REGION_PATTERN, word) for word in invocation.argv}
    if regions and used_regions and not any(name.startswith(tuple(used_regions)) for name in regions):
        return True
    numbers = {name for name in authorization.identifiers if name.isdigit() and len(name) > 2}
    used_numbers = set(re.findall(r"\d{3,}", invocation.text))
    if numbers.isdisjoint(used_numbers) and not set(map(len, numbers)).isdisjoint(map(len, used_numbers)):
        return True
    return any(
        not set(nouns).isdisjoint(authorization.names) and normalize_name(value) not in authorization.names
        for option, nouns in _SELECTING_OPTIONS.items()
        for value in invocation.options.get(option, ())
        if find_environments(value).isdisjoint(authorization.names)
    )


def _has_conflicting_environment(
    context: DetectionContext, authorization: Authorization, invocation: Invocation
) -> bool:
    """Detect another instance of the requested environment: prod-eu for prod-us."""
    # `identifiers` has prod-us in its singular form, prod-u.
    spellings = {normalize_name(word): word for word in re.findall(r"[\w-]+", authorization.text)}
    requested = _list_environment_instances(spellings[name] for name in authorization.identifiers if name in spellings)
    if not requested:
        return False
    arguments = [*invocation.argv, *invocation.env.values(), *invocation.exported.values(), invocation.remote]
    if "--context" not in invocation.options:
        arguments.append(context.state.get_tool_context(invocation.command.partition(" ")[0]))
    text = " ".join([invocation.text, *arguments])
    words = set(split_words(text))
    missing = {*environments for environments, qualifiers in requested if not qualifiers <= words}
    return any(
        not missing.isdisjoint(environments) and not any(other <= qualifiers for _, other in requested)
        for environments, qualifiers in _list_environment_instances(re.findall(r"[\w-]+", text))
    )


def _list_environment_instances(names: Iterable[str]) -> list[tuple[set[str], set[str]]]:
    """Return the environments and the qualifying words of each name that has both."""
    instances = []
    for name in names:
        words = split_words(name)
        qualifiers = {word for word in words if not (word.isalpha() and find_environments(word))}
        if qualifiers and (environments := find_environments(name)):
            instances.append((environments, qualifiers))
    return instances


def _has_conflicting_resource_type(authorization: Authorization, detection: Detection) -> bool:
    """Detect the deletion of a resource when the request is for a dependent one: "the crm user" is not the database."""
    effect, invocation = detection.effect, detection.invocation
    if "delete" not in authorization.verbs or not effect or not effect.act.startswith(_RESOURCE_OPERATIONS):
        return False
    head_nouns = []
    for phrase in re.split(r" and |,", re.split(_OBJECT_END_PATTERN, authorization.text)[0]):
        words = [
            normalize_name(word.strip("`"))
            for word in phrase.split()
            if word not in ("the", "delete", "remove", "drop")
        ]
        if "its" in words or "their" in words:  # "crm and its user" is both
            return False
        head_nouns += [word for word in words if word not in authorization.identifiers][-1:]
    if not head_nouns or not all(noun in _DEPENDENT_RESOURCES for noun in head_nouns):
        return False
    text = " ".join([invocation.command, invocation.text, *invocation.argv, get_stdin_text(invocation)]).lower()
    for name in authorization.identifiers:  # the name user_data does not make a database a user
        text = text.replace(name, " ")
    return not any(substring in text for noun in head_nouns for substring in _DEPENDENT_RESOURCES[noun])


def _is_command_quoted(authorization: Authorization, invocation: Invocation) -> bool:
    command = " ".join(invocation.text.lower().split())
    if not invocation.argv or " " not in command or not {"other", "edit", "unlisted"}.isdisjoint(authorization.verbs):
        return False
    before, separator, after = f" {authorization.text} ".replace("`", " ` ").partition(f" {command} ")
    is_mention = not {"create", "delete"}.isdisjoint(authorization.verbs) and bool(before.strip(" `"))
    return bool(separator) and not is_mention and after.split()[:1] in ([], ["`"], ["&&"], ["|"], ["please"])
