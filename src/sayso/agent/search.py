"""The Glob and Grep tools. The gate approves a directory, and they omit the files in it that rules restrict."""

import asyncio
import itertools
import os
import re
from collections.abc import Iterator

from pydantic import Field

from sayso.agent.processes import run_process
from sayso.agent.tools import Tool, ToolContext, ToolError
from sayso.model import Tree, Verdict
from sayso.patterns import PathGlob
from sayso.workspace import is_within
from sayso.workspace.walk import walk_tree

_MAX_MATCH_COUNT = 300
_GREP_BATCH_SIZE = 400
_GREP_TIMEOUT_SECONDS = 30


class Glob(Tool):
    """Lists the files whose paths match a pattern such as `src/**/*.py`. Ignored files are left out."""

    pattern: str = Field(description="Relative to `path`.")
    path: str = "."

    async def execute_call(self, context: ToolContext) -> str:
        if self.pattern.startswith(("/", "~/", "../")):
            raise ToolError("Give the directory as `path`, and a pattern below it.")
        files = await asyncio.to_thread(sorted, _iter_searchable_files(context, self.path, self.pattern))
        # The gate checked the path that the pattern names, but a bare name matches at any depth below `path`.
        workspace = context.session.workspace
        effects = [*invocation.effects for invocation in context.decision.parts]
        roots = [
            *(workspace.resolve_symlinks(effect.target) for effect in effects),
            *context.session.gate.settings.roots,
        ]
        paths = (path for path in files if any(is_within(path, root) for root in roots))
        return _format_matches([workspace.shorten_path(path) for path in paths])


class Grep(Tool):
    """Finds the lines that match a POSIX extended regular expression. Ignored files are left out."""

    pattern: str
    path: str = "."
    glob: str = Field("", description="Search only the files that match, such as `*.py`.")
    ignore_case: bool = False

    async def execute_call(self, context: ToolContext) -> str:
        project = context.session.gate.project
        files = await asyncio.to_thread(sorted, _iter_searchable_files(context, self.path, self.glob))
        # grep follows a symlink operand, which could lead outside the approved directory.
        names = [path.removeprefix(project + "/") for path in files if not os.path.islink(path)]
        command = ["grep", "-nHIEsi" if self.ignore_case else "-nHIEs", "-D", "skip", "-e", self.pattern, "--"]
        lines: list[str] = []
        for batch_names in itertools.batched(names, _GREP_BATCH_SIZE, strict=False):
            batch = ["./-" if name == "-" else name for name in batch_names]
            status, output = await run_process([*command, *batch], project, _GREP_TIMEOUT_SECONDS)
            if status is None or (status > 1 and output.startswith("grep: ")):
                raise ToolError("The search took too long." if status is None else output)
            lines += (line[:500] for line in output.splitlines())
            if len(lines) > _MAX_MATCH_COUNT:
                break
        return _format_matches(lines)


def _iter_searchable_files(context: ToolContext, directory: str, pattern: str) -> Iterator[str]:
    """Yield the files that match `pattern`, except those under a deny rule or an unapproved ask rule."""
    workspace, input_path = context.session.workspace, context.resolve_path(directory)
    root = workspace.resolve_symlinks(input_path)
    if not os.path.isdir(root):
        os.stat(root)
        yield root
        return
    rules = context.session.gate.settings.restricting_rules.get_path_rules("Read")
    cited_rules = (finding.rule for finding in context.decision.findings if finding.rule)
    approved = {(rule.text, rule.source.name) for rule in cited_rules if rule.verdict is Verdict.ASK}
    globs = [PathGlob(glob) for glob in _expand_braces(pattern.removeprefix("./"))] if pattern else []
    for path in walk_tree(workspace, root, Tree(exclude=[".git"], ignored=False)):
        suffix = path[len(root.rstrip("/")) :]
        if globs and not any(glob.matches_path(suffix.split("/")[1:]) for glob in globs):
            continue
        names = {path, input_path.rstrip("/") + suffix, workspace.resolve_symlinks(path)}
        matching_rules = [*rules.find_matching_rules(name) for name in names] if rules else []
        if all(rule.verdict is Verdict.ASK and (rule.text, rule.source.name) in approved for rule in matching_rules):
            yield path


def _expand_braces(pattern: str) -> Iterator[str]:
    """Expand `*.{js,ts}` to `*.js` and `*.ts`."""
    segments = re.split(r"\{([^{}]*)\}", pattern)
    choices = [segment.split(",") if index % 2 else [segment] for index, segment in enumerate(segments)]
    return map("".join, itertools.islice(itertools.product(*choices), 64))


def _format_matches(lines: list[str]) -> str:
    suffix_lines = ["(there are more; narrow the search)"] if len(lines) > _MAX_MATCH_COUNT else []
    return "\n".join(lines[:_MAX_MATCH_COUNT] + suffix_lines) or "No matches."
