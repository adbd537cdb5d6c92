"""Applies a Write or Edit call to a file's text, and formats the change as a diff."""

import difflib

from sayso.display import escape_control_characters
from sayso.model import ToolCall
from sayso.workspace import Workspace

EDIT_TOOLS = ("Write", "Edit")
MAX_FILE_BYTES = 16 * 1024 * 1024

_BOM = "\ufeff"
MAX_DIFF_LINE_COUNT = 5_000


def resolve_input_path(workspace: Workspace, path: str, cwd: str) -> str:
    """Return the absolute form of a tool input's `path`. Raises ValueError if it contains NUL."""
    if "\0" in path:
        raise ValueError("A path cannot contain NUL.")
    return workspace.make_absolute(workspace.home + path[1:] if (path + "/").startswith("~/") else path, cwd)


def apply_write(text: str, content: str) -> str:
    """Return `text` after a Write call, preserving the line endings and byte-order mark that the agent never sees."""
    if _is_all_crlf(text) and "\r" not in content:
        content = content.replace("\n", "\r\n")
    return _BOM + content.removeprefix(_BOM) if text.startswith(_BOM) else content


def apply_edit(text: str, old: str, new: str, replace_all: bool = False) -> str:
    """Return `text` after an Edit call. Raises ValueError, worded for the agent, if `old` is missing or ambiguous."""
    if "\r" not in old and (_is_all_crlf(text) or old not in text):
        old, new = (fragment.replace("\r\n", "\n").replace("\n", "\r\n") for fragment in (old, new))
    count = text.count(old) if old else 0
    if count == 0:
        raise ValueError("`old_string` is not in the file.")
    if count > 1 and not replace_all:
        raise ValueError(f"`old_string` is in the file {count} times. Give more of its context, or set `replace_all`.")
    return text.replace(old, new)


def format_diff(call: ToolCall, workspace: Workspace) -> str:
    """Return the file's name and its changed lines, or "" if the input is malformed."""
    fields = call.input
    path, old = fields.get("file_path"), fields.get("old_string", "")
    new = fields.get("content" if call.tool == "Write" else "new_string")
    if not (isinstance(path, str) and isinstance(old, str) and isinstance(new, str)) or "\0" in path:
        return ""
    path, replace_all = resolve_input_path(workspace, path, call.cwd), bool(fields.get("replace_all"))
    text = workspace.read_text_file(path, MAX_FILE_BYTES)
    before, suffix = text or "", ""
    if text is None:
        is_existing = workspace.path_exists(workspace.resolve_symlinks(path))
        suffix = " (replaces a file that cannot be shown)" if is_existing else " (new file)"
    try:
        after = apply_write(before, new) if call.tool == "Write" else apply_edit(before, old, new, replace_all)
    except ValueError:
        before, after, suffix = old, new, " (every occurrence)" if replace_all else ""
    if "\r\n" in before and "\r\n" in after:
        before, after = before.replace("\r\n", "\n"), after.replace("\r\n", "\n")
    changed_lines = _diff_lines(_split_lines(before), _split_lines(after))
    return "\n".join([format_file_name(workspace, path) + suffix, *changed_lines])


def format_file_name(workspace: Workspace, path: str) -> str:
    """Return the absolute `path` for display, followed by its resolved form if it contains a symlink."""
    paths = dict.fromkeys((path, workspace.resolve_symlinks(path)))
    return escape_control_characters(" -> ".join(map(workspace.shorten_path, paths)))


def _is_all_crlf(text: str) -> bool:
    return 0 < text.count("\r\n") == text.count("\n")


def _split_lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def _diff_lines(before: list[str], after: list[str]) -> list[str]:
    if max(len(before), len(after)) <= MAX_DIFF_LINE_COUNT:
        return list(difflib.unified_diff(before, after, lineterm="", n=2))[2:]
    # difflib is quadratic in the worst case, so a large file gets one hunk, from its first change to its last.
    start = _count_common_prefix(before, after)
    end = _count_common_prefix(before[start:][::-1], after[start:][::-1])
    removed, added = before[start : len(before) - end], after[start : len(after) - end]
    return [f"@@ line {start + 1} @@", *("-" + line for line in removed), *("+" + line for line in added)]


def _count_common_prefix(left_lines: list[str], right_lines: list[str]) -> int:
    pairs = enumerate(zip(left_lines, right_lines, strict=False))
    return next((index for index, (left, right) in pairs if left != right), min(len(left_lines), len(right_lines)))
