"""The file accesses of an invocation, classified by the operations that rules can name."""

lazy from collections.abc import Iterator

from sayso.model import Effect, EffectKind, EffectOrigin
from sayso.workspace import is_within
lazy from sayso.model import Invocation
lazy from sayso.policy.context import EvaluationContext

# For each package manager: its manifest, and its lock file.
_DEPENDENCY_FILES = frozendict(
    npm=("package.json", "package-lock.json"),
    pnpm=("package.json", "pnpm-lock.yaml"),
    yarn=("package.json", "yarn.lock"),
    bun=("package.json", "bun.lock"),
    uv=("pyproject.toml", "uv.lock"),
    poetry=("pyproject.toml", "poetry.lock"),
    pdm=("pyproject.toml", "pdm.lock"),
    pipenv=("Pipfile", "Pipfile.lock"),
    cargo=("Cargo.toml", "Cargo.lock"),
    go=("go.mod", "go.sum"),
    bundle=("Gemfile", "Gemfile.lock"),
    composer=("composer.json", "composer.lock"),
)
_LOCK_ONLY_UPDATERS = ("npm", "uv", "poetry", "cargo", "bundle", "composer")  # `update` keeps the manifest as it is


def get_file_operation(context: EvaluationContext, effect: Effect, path: str) -> str:
    """Return the entry of `FILE_OPERATIONS` that `effect` performs on `path`."""
    if effect.kind is EffectKind.WRITE:
        real_path = context.workspace.resolve_symlinks(path)
        return "file.modify" if context.workspace.path_exists(real_path) else "file.create"
    return "file.delete" if effect.kind is EffectKind.DELETE else "file.read"


def iter_dependency_writes(context: EvaluationContext, invocation: Invocation) -> Iterator[Effect]:
    """Yield the writes to a manifest and a lock file that changing a dependency implies."""
    program, _, subcommand = invocation.command.partition(" ")
    if program not in _DEPENDENCY_FILES or subcommand.startswith(("pip", "tool")):
        return
    if not any(effect.act in ("deps.add", "deps.remove") for effect in invocation.effects):
        return
    if not {"--global", "-g", "--no-save", "--dry-run"}.isdisjoint(invocation.options):
        return
    manifest_name, lock_name = _DEPENDENCY_FILES[program]
    is_lock_only = subcommand in ("update", "lock") and program in _LOCK_ONLY_UPDATERS
    directory = invocation.cwd or context.workspace.project
    for name in (lock_name,) if is_lock_only else (lock_name, manifest_name):
        yield Effect(EffectKind.WRITE, _find_nearest_file(context, directory, name), origin=EffectOrigin.INFERRED)


def _find_nearest_file(context: EvaluationContext, start_directory: str, name: str) -> str:
    """Search upwards, as package managers do. Default to the path in `start_directory`."""
    directory = start_directory
    while directory and is_within(directory, context.workspace.project):
        if context.workspace.path_exists(f"{directory}/{name}"):
            return f"{directory}/{name}"
        directory = directory.rpartition("/")[0]
    return f"{start_directory}/{name}"
