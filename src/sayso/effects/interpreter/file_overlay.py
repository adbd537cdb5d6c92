"""The file changes of earlier invocations in a call, which later invocations see but which are not on disk yet."""

lazy from typing import Literal

from sayso.model import PATH_KINDS, Effect, EffectKind, EffectOrigin
from sayso.workspace import is_within
lazy from sayso.model import Invocation
lazy from sayso.workspace import Workspace

type AliasKind = Literal["link", "copy", "move"]

ALIASING_COMMANDS = ("mv", "cp", "ln", "git mv")
SHELLS = ("sh", "bash", "zsh", "dash", "ksh", "source", ".")
MAX_ENTRY_COUNT = 50


class FileOverlay:
    __slots__ = ("has_changes", "_workspace", "_aliases", "_contents")

    def __init__(self, workspace: Workspace) -> None:
        self.has_changes, self._workspace = False, workspace
        self._aliases: dict[str, tuple[str, AliasKind]] = {}  # maps a destination path to its source path and kind
        self._contents: dict[str, str | None] = {}  # maps a written path to its text, or to None if that is unknown

    def record_writes(self, invocation: Invocation, output: str | None) -> None:
        """Record `output` as the content of the files that `invocation` writes."""
        for effect in invocation.effects:
            if effect.kind is EffectKind.WRITE and effect.known and len(self._contents) < MAX_ENTRY_COUNT:
                prefix = (self._contents.get(effect.target) or "") if effect.act == "append" else ""
                self._contents[effect.target] = prefix + output if type(output) is str else None
                self.has_changes = True

    def pop_script(self, invocation: Invocation) -> str | None:
        """Remove and return the recorded text of a shell script that `invocation` runs."""
        paths = [effect.target for effect in invocation.effects if effect.act == "run.file"]
        if invocation.command in SHELLS and invocation.stdin and not invocation.operands:
            paths.append(invocation.stdin.file)
        for path in paths:
            if text := self._contents.get(path):
                is_shell_script = (
                    "sh" in text.partition("\n")[0] if text.startswith("#!") else "/" in invocation.argv[0]
                )
                if is_shell_script or invocation.command in SHELLS:
                    self._contents[path] = None  # the script may be recursive
                    return text
        return None

    def update_aliases(self, invocation: Invocation) -> None:
        """Add the effects of `invocation` on the sources of linked, moved or copied paths, and record new aliases."""
        for effect in list(invocation.effects) if self._aliases else ():
            if effect.kind in PATH_KINDS and effect.known:
                invocation.effects += self._derive_source_effects(effect)
        if invocation.command in ALIASING_COMMANDS:
            source = ""
            for effect in invocation.effects[: 4 * MAX_ENTRY_COUNT]:
                if effect.origin is not EffectOrigin.REDIRECT and effect.known:
                    if effect.kind is EffectKind.READ:
                        source = effect.target
                    elif effect.kind is EffectKind.WRITE and source:
                        self._record_alias(invocation, source, effect)

    def _derive_source_effects(self, effect: Effect) -> list[Effect]:
        paths, is_deletion = [], effect.kind is EffectKind.DELETE
        for destination, (source, kind) in self._aliases.items():
            if is_within(effect.target, destination):
                if is_deletion and (kind == "copy" or (kind == "link" and effect.target == destination)):
                    continue
                path = source + effect.target[len(destination) :]
                if kind != "copy":
                    paths.append(path)
                elif (real_path := self._workspace.resolve_symlinks(path)) != path:
                    paths.append(real_path)  # a copy shares only the targets of its symlinks with the source
            elif is_deletion and kind == "move" and effect.act != "move" and is_within(destination, effect.target):
                paths.append(source)
        return [Effect(effect.kind, path, effect.act, effect.origin, tree=effect.tree) for path in paths[-2:]]

    def _record_alias(self, invocation: Invocation, source: str, effect: Effect) -> None:
        kind: AliasKind = "link" if effect.act == "link" else "copy" if invocation.command == "cp" else "move"
        if len(self._aliases) >= MAX_ENTRY_COUNT:
            del self._aliases[next(iter(self._aliases))]
        original_source, source_kind = self._aliases.get(source, (source, kind))
        self._aliases[effect.target] = (original_source, "copy" if source_kind == "copy" else kind)
        self.has_changes = True
        if kind == "link":
            if "-s" not in invocation.options:  # later calls cannot resolve a hard link to its source
                invocation.effects.append(Effect(EffectKind.WRITE, source, "link", EffectOrigin.INFERRED))
            return
        contents = self._contents
        for path in [path for path in contents if is_within(path, source)]:
            new_path = effect.target + path[len(source) :]
            contents[new_path] = contents.pop(path) if len(contents) > MAX_ENTRY_COUNT else contents[path]
            if new_path != effect.target:
                invocation.effects.append(Effect(EffectKind.WRITE, new_path, origin=EffectOrigin.INFERRED))
