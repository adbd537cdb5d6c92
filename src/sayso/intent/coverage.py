"""Decides whether an authorization covers an action or the target of a hazard."""

lazy from collections.abc import Collection, Sequence
lazy from typing import Literal

from sayso.intent.matching import FILE_CHANGE_VERBS, GENERIC_VERBS, match_path
from sayso.intent.names import ENVIRONMENTS, find_environments, list_path_names, normalize_name, split_words
from sayso.intent.revocation import is_for_other_branch
from sayso.patterns import match_wildcard
lazy from sayso.intent.matching import Action
lazy from sayso.intent.model import Authorization, Restriction

# A request for the key cannot be carried out without the values.
_IMPLIED_VERBS = {"pr": ("push", "commit", "branch"), "push": ("commit",), "amend": ("commit",), "merge": ("commit",)}
_TARGET_SENSITIVE_VERBS = frozenset(("push", "force-push", "deploy", "merge", "delete", "stop"))


class TargetRequirement:
    """One way in which an authorization can identify the target of a hazard.

    "name": it contains `value`. "object": `value` is its direct object, not a location.
    "implicit": it has no object, as in "deploy it". "exclusive": it has no object but the words of `value`.
    "unambiguous": it names no path, branch, host or number, so it cannot mean another target.
    """

    __slots__ = ("kind", "value")

    def __init__(
        self, kind: Literal["name", "object", "implicit", "exclusive", "unambiguous"], value: str = ""
    ) -> None:
        self.kind = kind
        self.value = value


def overrides_restriction(authorization: Authorization, restriction: Restriction | None, action: Action) -> bool:
    """Return whether `authorization` asks for this very action. `restriction` is None for a registered rule."""
    verbs = {
        *authorization.verbs,
        *(implied for verb in authorization.verbs for implied in _IMPLIED_VERBS.get(verb, ())),
    }
    names = [*action.words, *action.branches]
    if is_for_other_branch(authorization):  # its exclusions have every word of the denied call, including the remote
        names = [normalize_name(branch) for branch in action.branches[1:] or action.branches]
    if _is_excluded(authorization, names, action.paths):
        return False
    if action.paths and "commit" not in action.verbs:
        if verbs.isdisjoint(action.verbs) and (verbs.isdisjoint(FILE_CHANGE_VERBS) or "read" in action.verbs):
            return False
        words = set(split_words(action.paths[0]))
        is_named = any(match_path(name, action.paths[0]) for name in authorization.identifiers)
        stems = [] if authorization.objects else list_path_names(action.paths[0])[-1:]  # "bump it in the pom"
        is_named |= any(f" in the {name.lower()} " in authorization.text + " " for name in stems)
        return is_named or (0 < len(authorization.objects) < 3 and authorization.objects[-1] in words)
    if "dependency" in action.verbs and not verbs.isdisjoint(("create", "run", "install", "dependency")):
        is_generic = not authorization.objects and not verbs.isdisjoint(("install", "dependency"))
        return is_generic or any(name in action.words for name in authorization.objects)
    targets = restriction.targets if restriction else ()
    if commands := [value for kind, value in targets if kind == "command"]:
        is_named = any(set(map(normalize_name, command.split())) <= set(authorization.names) for command in commands)
        return is_named or not verbs.isdisjoint({*split_words(" ".join(commands))} | _list_git_verbs(commands, action))
    if (shared := verbs & action.verbs - GENERIC_VERBS - {"create", "edit"}) or _names_command(authorization, action):
        is_named = any(name in action.words or name in action.branches for name in authorization.identifiers)
        if targets:
            return any(normalize_name(value).lstrip("/") in authorization.names for _, value in targets)
        if restriction and restriction.keywords:
            return not set(restriction.keywords).isdisjoint(authorization.names)
        return is_named or not authorization.identifiers or shared.isdisjoint(_TARGET_SENSITIVE_VERBS)
    return False


def identifies_target(
    authorization: Authorization, requirements: Sequence[Sequence[TargetRequirement]], is_fresh: bool
) -> bool:
    """Each list in `requirements` has the alternatives for one target. Only a fresh request may leave one implicit."""
    values = [item.value for alternatives in requirements for item in alternatives if item.kind in ("name", "object")]
    if _is_excluded(authorization, [normalize_name(value) for value in values], ()):
        return False
    return (is_fresh or bool(requirements)) and all(
        any(_meets_requirement(authorization, requirement, is_fresh) for requirement in alternatives)
        for alternatives in requirements
    )


def matches_environment(authorization: Authorization, environments: set[str]) -> bool:
    named = {*find_environments(name) for name in authorization.identifiers} | (ENVIRONMENTS & set(authorization.names))
    if not environments.isdisjoint(authorization.exclusions):
        return False
    if "production" in environments and "production" not in named:
        # A sensitive target may also be named outright.
        return not named and not environments.isdisjoint(authorization.names)
    return not (named and environments and named.isdisjoint(environments))


def _meets_requirement(authorization: Authorization, requirement: TargetRequirement, is_fresh: bool) -> bool:
    match requirement.kind:
        case "implicit":  # which would include whatever the clause excludes
            return is_fresh and not authorization.objects and not authorization.exclusions
        case "exclusive":
            words = split_words(" ".join(authorization.objects))
            return bool(words) and set(requirement.value.split()).issuperset(words)
        case "unambiguous":
            return is_fresh and ENVIRONMENTS.issuperset(authorization.identifiers)
    names = authorization.objects if requirement.kind == "object" else authorization.names
    words = split_words(requirement.value)  # "the legacy orders table" names legacy_orders
    has_every_word = len(words) > 1 and "/" not in requirement.value and all(word in names for word in words)
    name, _, version = normalize_name(requirement.value).rpartition("@")  # "webapp 1.4.0" names webapp@1.4.0
    is_versioned = bool(name) and version[:1].isdigit() and version in names and name in authorization.names
    return normalize_name(requirement.value) in names or has_every_word or is_versioned


def _is_excluded(authorization: Authorization, names: Collection[str], paths: Sequence[str]) -> bool:
    return any(
        any(match_wildcard(exclusion, name) for name in names) or any(match_path(exclusion, path) for path in paths)
        for exclusion in authorization.exclusions
    )


def _list_git_verbs(commands: Sequence[str], action: Action) -> frozenset[str]:
    """After "no git commands", a request to commit covers `git commit` and its `git add`."""
    return (
        action.verbs - GENERIC_VERBS | ({"commit"} if "stage" in action.verbs else set())
        if "git" in commands
        else frozenset()
    )


def _names_command(authorization: Authorization, action: Action) -> bool:
    names = {normalize_name(word.rpartition("/")[2]) for word in action.argv[:2] if word[0] != "-"}
    return (
        "run" in authorization.verbs
        and bool(names)
        and names <= {name.rpartition("/")[2] for name in authorization.names}
    )
