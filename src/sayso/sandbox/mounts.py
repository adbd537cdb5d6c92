"""Translates a layout into bubblewrap arguments."""

import os
lazy from collections.abc import Collection

from sayso.sandbox.layout import Access, Layout, list_ancestors
from sayso.sandbox.system import SandboxError

MAX_MOUNT_COUNT = 2_000  # bubblewrap accepts 9,000 arguments, and its time is quadratic in the mount count

ISOLATION_ARGUMENTS = (
    *("--unshare-user", "--unshare-pid", "--unshare-net", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try"),
    *("--cap-drop", "ALL", "--die-with-parent"),
)


def build_kernel_mounts(reuses_proc: bool) -> list[str]:
    if reuses_proc:
        return ["--dev", "/dev", "--ro-bind", "/proc", "/proc"]
    # A sandbox started by root could otherwise write sysctls, some of which name programs that the kernel executes.
    return ["--dev", "/dev", "--proc", "/proc", "--ro-bind", "/proc/sys", "/proc/sys"]


def build_mounts(layout: Layout, reuses_proc: bool, placeholders: Collection[str], stub_directory: str) -> list[str]:
    """Return the mount arguments for `layout`, with `stub_directory` mounted on each of `placeholders`."""
    boundaries = [(path, access) for path, access in layout.list_boundaries() if os.path.exists(path)]
    pinned_directories = _list_pinned_directories(layout, {path for path, _ in boundaries})
    if (mount_count := len(boundaries) + len(pinned_directories)) > MAX_MOUNT_COUNT:
        raise SandboxError(
            f"The deny rules and protected paths need {mount_count:,} mounts, and the limit is "
            f"{MAX_MOUNT_COUNT:,}. Deny whole directories instead of the files in them."
        )
    arguments = ["--ro-bind", "/", "/", *[*("--tmpfs", directory) for directory in pinned_directories]]
    if ("/", Access.WRITABLE) in boundaries:
        arguments += ("--bind", "/", "/")
    arguments += build_kernel_mounts(reuses_proc)
    remount_arguments: list[str] = []
    for path, access in boundaries:
        if access is Access.HIDDEN and os.path.isdir(path):
            # Mode 0111 allows traversal to reopened descendants, but no listing.
            arguments += ("--perms", "0111", "--tmpfs", path)
            remount_arguments += ("--remount-ro", path)
        elif access is Access.HIDDEN:
            # A device on a nodev mount cannot be opened. An empty file could be committed in place of the real one.
            arguments += ("--ro-bind", os.devnull, path)
        elif path != "/":
            source = stub_directory if path in placeholders else path
            arguments += ("--bind" if access is Access.WRITABLE else "--ro-bind", source, path)
    return arguments + remount_arguments


def _list_pinned_directories(layout: Layout, mount_points: set[str]) -> list[str]:
    """Return the directories whose renaming would expose a restricted descendant, deepest first.

    The kernel refuses to rename a mount point, even if a later mount covers it. These are mounted first and then
    covered by the writable root, which remains a single mount, so `rename` and `link` work across it.
    """
    parents = {os.path.dirname(path) for path in (*mount_points, *layout.read_only, *layout.links)}
    ancestors = {*list_ancestors(parent) for parent in parents} - mount_points
    return sorted((path for path in ancestors if layout.is_writable(path) and os.path.isdir(path)), reverse=True)
