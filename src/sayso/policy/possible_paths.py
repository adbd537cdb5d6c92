"""Arguments whose role is unknown. One that names a file can restrict a call, but needs no approval."""

lazy from collections.abc import Iterator

from sayso.model import Effect, EffectKind, EffectOrigin
lazy from sayso.model import Invocation
lazy from sayso.policy.context import EvaluationContext

MAX_ARGUMENT_COUNT = 200
MAX_ARGUMENT_LENGTH = 1023

_WRITING_OPERATIONS = ("unknown.program", "unknown.subcommand", "unknown.tool", "run.file", "run.code", "run.package")
_READING_TOOL_PREFIXES = ("read", "get", "list", "search", "view")


def may_write_possible_paths(invocation: Invocation) -> bool:
    """Return False if the invocation is known only to read its arguments, as a test runner or a linter does."""
    if invocation.is_tool and invocation.command.rpartition("__")[2].lower().startswith(_READING_TOOL_PREFIXES):
        return False
    return any(effect.act in _WRITING_OPERATIONS for effect in invocation.effects)


def iter_possible_reads(
    context: EvaluationContext, invocation: Invocation, include_missing: bool = False
) -> Iterator[Effect]:
    workspace = context.workspace
    for word in invocation.possible_paths[:MAX_ARGUMENT_COUNT]:
        for name in {word, word.rpartition("=")[2].removeprefix("@"), *getattr(word, "candidate_values", ())}:
            if name and len(name) <= MAX_ARGUMENT_LENGTH and name.isprintable():
                path = workspace.make_absolute(name, invocation.cwd or workspace.project)
                # The `build` of `vite build` is a subcommand, even if a directory has that name.
                is_subcommand = "/" not in name and not invocation.is_tool and workspace.is_dir(path)
                if not is_subcommand and (include_missing or workspace.path_exists(path)):
                    yield Effect(EffectKind.READ, path, origin=EffectOrigin.GUESS)
