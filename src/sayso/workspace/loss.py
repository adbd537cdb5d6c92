"""Finds the files that could not be restored after a deletion."""

import os
lazy from collections.abc import Sequence

from sayso import limits
from sayso.model import WHOLE_TREE
from sayso.workspace import Workspace, git, is_within
from sayso.workspace.walk import GIT_PROCESS_COST, walk_tree
lazy from sayso.model import Tree

MAX_PATHSPEC_COUNT = 499  # for more files, git is queried for their directory

_CACHE_NAMES = frozenset(
    "node_modules __pycache__ .pytest_cache .mypy_cache .ruff_cache .hypothesis .tox .nox .eggs .next .nuxt .turbo "  # noqa: SIM905
    ".svelte-kit .parcel-cache .vite .angular .astro .gradle .dart_tool .nyc_output .DS_Store".split()
)
_OUTPUT_NAMES = _CACHE_NAMES | frozenset(
    "build _build .build dist out .output output target bin obj .cache cache tmp .tmp temp coverage .coverage "  # noqa: SIM905
    "htmlcov .venv venv env vendor deps Pods DerivedData _site site public gen generated logs test-results "
    "playwright-report storybook-static .expo .docusaurus .stack-work dist-newstyle zig-out .zig-cache".split()
)
_OUTPUT_SUFFIXES = tuple(
    ".o .a .so .dylib .dll .exe .obj .class .jar .pyc .pyo .whl .egg-info .tsbuildinfo .map .log .tmp .out .test "  # noqa: SIM905
    ".prof .cache .wasm .d".split()
)
_OUTPUT_PREFIXES = ("build-", "dist-", "cmake-build")


def is_build_output(name: str) -> bool:
    """Return whether a build or a tool regenerates an ignored file or directory with this `name`."""
    return name in _OUTPUT_NAMES or name.endswith(_OUTPUT_SUFFIXES) or name.startswith(_OUTPUT_PREFIXES)


def list_unrecoverable_files(workspace: Workspace, paths: Sequence[str], tree: Tree | None = None) -> list[str]:
    """Return the files at or below `paths` that neither git nor a build can restore, or all of them if git fails.

    `tree` selects a subset of the files in each directory.
    """
    targets_by_root: dict[str | None, list[str]] = {}
    unrecoverable_paths: list[str] = []
    for path in paths:
        directory, name = os.path.split(path)
        path = os.path.join(workspace.resolve_symlinks(directory), name)  # deleting a symlink preserves its target
        if not workspace.path_exists(path) or name in _CACHE_NAMES:
            continue
        if tree is not None and tree is not WHOLE_TREE and workspace.is_dir(path):
            files = _list_files(workspace, path, tree)
            targets = files if len(files) <= MAX_PATHSPEC_COUNT else [path]
            targets_by_root.setdefault(git.find_work_tree(workspace, path), []).extend(targets)
        elif name == ".git" or workspace.path_exists(path + "/.git"):
            unrecoverable_paths.append(path)
        else:
            targets_by_root.setdefault(git.find_work_tree(workspace, directory), []).append(path)
    for root, targets in targets_by_root.items():
        if targets:
            unrecoverable_paths += _list_uncommitted_files(workspace, root, targets)
    return unrecoverable_paths


def _list_uncommitted_files(workspace: Workspace, root: str | None, targets: list[str]) -> list[str]:
    changes = None
    if root is not None and workspace.consume_walk_budget(GIT_PROCESS_COST):
        changes = git.list_changes(root, *targets, include_ignored=True)
    if root is None or changes is None:
        return [*_list_files(workspace, target, WHOLE_TREE) for target in targets]
    paths = []
    for status, path in changes:
        segments, is_ignored = path[len(root) + 1 :].split("/"), status == "!!"
        if status[1] in " D" or not _CACHE_NAMES.isdisjoint(segments):
            continue
        if not is_ignored or not any(map(is_build_output, segments)):
            # Git reports the ignored directory, even if the pathspec is one file inside it.
            paths += [target for target in targets if is_ignored and is_within(target, path)] or [path]
    for line in (workspace.read_text_file(root + "/.gitmodules") or "").splitlines():
        key, _, value = map(str.strip, line.partition("="))
        path = f"{root}/{value}"
        if key == "path" and workspace.list_directory(path) and any(is_within(path, target) for target in targets):
            paths.append(path)
    return paths


def _list_files(workspace: Workspace, path: str, tree: Tree) -> list[str]:
    if os.path.islink(path) or not workspace.is_dir(path):
        return [path]
    try:
        return list(walk_tree(workspace, path, tree))
    except limits.LimitError:
        return [path]
