"""`Operation(NAME [TARGET])` rules, which name what a call does rather than the program that does it."""

lazy import difflib
lazy import re

from sayso.effects.catalog import OPERATIONS
from sayso.model import Rule, Verdict
from sayso.patterns import match_wildcard
from sayso.rules.grammar import RuleError
lazy from sayso.model import Effect, Source

OPERATION_TOOL = "Operation"
FILE_OPERATIONS = ("file.create", "file.modify", "file.delete", "file.read")
OPERATION_NAMES = (*FILE_OPERATIONS, *OPERATIONS)

# A rule for the value also covers the key. An exception covers only the operation that it names.
_GENERAL_OPERATIONS = frozendict(
    {
        "git.force-push": "git.push",
        "git.delete-remote": "git.push",
        "git.amend": "git.commit",
        "git.branch-force": "git.branch-delete",
        "git.stash-drop": "git.stash",
        "git.worktree-force": "git.worktree",
        "deps.global": "deps.add",
        "deploy.production": "deploy.release",
        "run.privileged-container": "run.container",
        "run.unguarded-agent": "run.agent",
        "container.destroy": "container.remove",
        "http.delete": "http.send",
        "storage.delete-many": "storage.delete",
        "db.destroy": "db.write",
    }
)
_PUSH_OPERATIONS = ("git.push", "git.force-push", "git.delete-remote")
_OPERATIONS_BY_TASK_WORD = frozendict(
    dict.fromkeys(("test", "tests", "e2e", "spec"), "run.test")
    | dict.fromkeys(("lint", "check", "typecheck"), "run.check")
    | dict.fromkeys(("build", "compile"), "run.build")
    | dict.fromkeys(("format", "fmt"), "run.format")
    | dict.fromkeys(("generate", "codegen"), "run.generate")
    | dict.fromkeys(("serve", "start"), "run.serve")
    | {"clean": "project.clean", "migrate": "db.migrate", "deploy": "deploy.release", "publish": "package.publish"}
)
# With one of these words, a task only prepares or describes the operation, as in `migrate:status`.
_AUXILIARY_TASK_WORDS = frozenset(("status", "list", "help", "dry", "create", "new", "install", "setup", "deps"))


def parse_operation_rule(text: str, verdict: Verdict, source: Source, index: int) -> Rule:
    """Raise RuleError if `text` is malformed or its name matches no operation."""
    specifier = text.partition("(")[2].removesuffix(")").strip()
    if not text.endswith(")") or not specifier:
        raise RuleError("it is not of the form Operation(NAME) or Operation(NAME TARGET)")
    rule = Rule(text, verdict, OPERATION_TOOL, specifier, source, index)
    name = split_operation_rule(rule)[0]
    if not any(match_wildcard(name, known_name) for known_name in OPERATION_NAMES):
        raise RuleError(f"there is no operation {name!r}; similar names are {', '.join(_suggest_names(name))}")
    return rule


def split_operation_rule(rule: Rule) -> tuple[str, str]:
    """Return the name pattern and the target pattern, which is empty if the rule covers every target."""
    name, _, target = (rule.specifier or "").partition(" ")
    return name, "" if target.strip() == "*" else target.strip()


def matches_operation_name(rule: Rule, operation: str) -> bool:
    name = split_operation_rule(rule)[0]
    return match_wildcard(name, operation) or (not rule.is_allow and _GENERAL_OPERATIONS.get(operation) == name)


def matches_task_name(rule: Rule, effect: Effect) -> bool:
    """Return whether `effect` runs a task whose conventional name denotes the operation of `rule`."""
    if effect.act != "run.task" or not effect.known:
        return False
    words = " ".join(re.findall(r"[A-Z]?[a-z0-9]+|[A-Z0-9]+", effect.target)).lower()
    operations = (_classify_task(step.split()) for step in words.split(" and "))
    return any(matches_operation_name(rule, operation) for operation in operations if operation)


def matches_operation_target(rule: Rule, effect: Effect) -> bool | None:
    """Match the target of an effect that is not a file access. Return None if the target is not known statically."""
    pattern = split_operation_rule(rule)[1]
    if not pattern:
        return True
    is_exception, target = rule.is_allow, effect.target
    if not effect.known or not target or type(target) is not str:
        return None
    spellings = [target, effect.host]
    if effect.act in _PUSH_OPERATIONS:
        remote, _, branch = target.partition(" ")
        if pattern == remote:
            return True
        if branch == "?" or (branch == "*" and is_exception):
            return None
        if branch == "*":
            return True
        spellings.append(branch)
    elif effect.act.startswith("deps.") and not is_exception:
        spellings.append(_strip_version(target))
    if is_exception:
        return any(match_wildcard(pattern, spelling) for spelling in spellings if spelling)
    return any(match_wildcard(pattern.lower(), spelling.lower()) for spelling in spellings if spelling)


def _classify_task(words: list[str]) -> str | None:
    """Return the operation of the first conventional word, so that `build:test` is a build and not a test run."""
    if words == ["dev"]:
        return "run.serve"
    if not _AUXILIARY_TASK_WORDS.isdisjoint(words):
        return None
    operation = next(filter(None, map(_OPERATIONS_BY_TASK_WORD.get, words)), None)
    if operation not in (None, "run.test") and "check" in words:
        return "run.check"
    if operation == "deploy.release" and "preview" in words:
        return "deploy.preview"
    if operation == "deploy.release" and ("prod" in words or "production" in words):
        return "deploy.production"
    return operation


def _strip_version(package: str) -> str:
    end = next((index for index, char in enumerate(package) if index and char in "@=<>~!["), len(package))
    return package[:end]


def _suggest_names(name: str) -> list[str]:
    words = set(name.lower().split("."))
    similar_names = difflib.get_close_matches(name.lower(), OPERATION_NAMES, n=3, cutoff=0.5)
    similar_names += (known_name for known_name in OPERATION_NAMES if not words.isdisjoint(known_name.split(".")))
    return list(dict.fromkeys(similar_names))[:6] or ["file.create", "deps.add", "git.push"]
