"""The Read, Write and Edit tools."""

import asyncio
import os

from pydantic import Field

from sayso.agent.tools import Tool, ToolContext, ToolError
from sayso.interaction.edits import MAX_FILE_BYTES, apply_edit, apply_write
from sayso.storage import write_atomically
from sayso.workspace import read_text


class Read(Tool):
    """Reads a text file, with line numbers."""

    file_path: str
    offset: int = Field(1, ge=0, description="The first line to read.")
    limit: int = Field(2000, ge=1, description="How many lines to read.")

    async def execute_call(self, context: ToolContext) -> str:
        text = await asyncio.to_thread(read_text, context.resolve_path(self.file_path), MAX_FILE_BYTES)
        first_number = max(self.offset, 1)
        lines = text.removesuffix("\n").split("\n")[first_number - 1 :] if text else []
        output = [f"{number}\t{line.rstrip('\r')}" for number, line in enumerate(lines[: self.limit], first_number)]
        if len(lines) > self.limit:
            output.append(f"({len(lines) - self.limit} more lines)")
        return "\n".join(output) or "(no lines)"


class Write(Tool):
    """Creates a file, or replaces all of it."""

    file_path: str
    content: str

    async def execute_call(self, context: ToolContext) -> str:
        path = context.resolve_path(self.file_path)
        write_atomically(path, apply_write(_read_editable_text(path) if os.path.exists(path) else "", self.content))
        return f"Wrote {self.file_path}."


class Edit(Tool):
    """Replaces exact text in a file. It must occur once, unless `replace_all` is set."""

    file_path: str
    old_string: str
    new_string: str
    replace_all: bool = False

    async def execute_call(self, context: ToolContext) -> str:
        path = context.resolve_path(self.file_path)
        text = _read_editable_text(path)
        write_atomically(path, apply_edit(text, self.old_string, self.new_string, self.replace_all))
        return f"Edited {self.file_path}."


def _read_editable_text(path: str) -> str:
    """Return the file's exact text. Reject encodings other than UTF-8, which saving would change."""
    read_text(path, MAX_FILE_BYTES)  # rejects a file that is too large or not regular
    # Saving renames a new file over the old one, which bypasses the old one's permissions.
    if not os.access(path, os.W_OK):
        raise ToolError("That file is read-only.")
    with open(path, encoding="utf-8", newline="") as file:
        text = file.read()
    if "\0" in text:
        raise ToolError("That is not UTF-8 text.")
    return text
