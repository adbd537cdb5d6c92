"""The workspace queries that the `intent` package uses to resolve targets."""

from functools import partial

from sayso.effects import catalog
from sayso.intent.targets import ProjectFacts
from sayso.workspace import Workspace, is_within

MAX_DIRECTORY_COUNT = 100


def build_project_facts(workspace: Workspace, base_directory: str) -> ProjectFacts:
    return ProjectFacts(
        partial(_is_path, workspace, base_directory),
        partial(_is_program, workspace, base_directory),
        partial(_anchor_path, workspace, base_directory),
    )


def _is_path(workspace: Workspace, base_directory: str, name: str) -> bool:
    """Look for the first segment of the lower-case `name` in `base_directory` and one level below it."""
    segment = name.removeprefix("./").lstrip("/").partition("/")[0]
    children = [c for c in workspace.list_directory(base_directory) if c[0] != "." and c != "node_modules"]
    directories = [base_directory, *(f"{base_directory}/{child}" for child in children[:MAX_DIRECTORY_COUNT])]
    return any(segment == entry.lower() for directory in directories for entry in workspace.list_directory(directory))


def _anchor_path(workspace: Workspace, base_directory: str, name: str) -> str:
    relative_path = name.removeprefix("./").lstrip("/")
    is_at_base = relative_path.partition("/")[0] in map(str.lower, workspace.list_directory(base_directory))
    if not is_at_base or not is_within(base_directory, workspace.project):
        return name
    return "/" + workspace.shorten_path(f"{base_directory}/{relative_path}").lower()


def _is_program(workspace: Workspace, base_directory: str, name: str) -> bool:
    if ":" in name:  # a script of package.json, such as build:binaries
        return f'"{name}"' in (workspace.read_text_file(f"{base_directory}/package.json") or "").lower()
    return bool(catalog.find_program(name)) or (name.startswith("./") and _is_path(workspace, base_directory, name))
