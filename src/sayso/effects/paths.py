"""Converts a word that names a file to the effects on that file."""

from sayso.limits import MAX_PATH_LENGTH
from sayso.model import WHOLE_TREE, Effect, EffectKind, EffectOrigin, Tree
from sayso.shell.values import GlobMatch, Opaque
lazy from sayso.shell.state import WorkingDirectories
lazy from sayso.workspace import Workspace

MAX_SOURCE_COUNT = 8  # also limits the directories and arguments that are taken from each source

_STREAM_DEVICES = frozenset(("/dev/null", "/dev/stdin", "/dev/stdout", "/dev/stderr", "/dev/tty", "/dev/zero"))
_STREAM_DEVICES |= {"/dev/fd/0", "/dev/fd/1", "/dev/fd/2", "/dev/fd/63", "/dev/random", "/dev/urandom"}


def add_path_effects(
    effects: list[Effect],
    workspace: Workspace,
    cwds: WorkingDirectories,
    kind: EffectKind,
    word: str,
    operation: str = "",
    tree: Tree | None = None,
    origin: EffectOrigin = EffectOrigin.NAMED,
) -> None:
    """Append to `effects` an effect for each file that `word` may name, relative to each of `cwds`."""
    if len(word) > MAX_PATH_LENGTH:
        effects.append(Effect(kind, word, operation, origin, False, tree))
    elif type(word) is not Opaque:
        if not word or (word in _STREAM_DEVICES and kind is not EffectKind.DELETE and operation != "mode"):
            return
        for cwd in ("/",) if word[0] == "/" else cwds:
            path = workspace.make_absolute(word, workspace.project if cwd is None else cwd)
            if cwd is None:
                pattern = word.glob_text if type(word) is GlobMatch else word
                effects.append(Effect(kind, word, operation, origin, False, tree, pattern))
                effects.append(Effect(kind, path, operation, EffectOrigin.GUESS))
                continue
            if kind is EffectKind.DELETE and word[-1] == "/":
                path = workspace.resolve_symlinks(path)  # `rm -r link/` empties the target of the symlink
            pattern = workspace.make_absolute(word.glob_text, cwd) if type(word) is GlobMatch else ""
            effects.append(Effect(kind, path, operation, origin, True, tree, pattern))
    elif word.shape == "paths":
        # A recursive operation on a selected directory affects all its files, regardless of the selection filter.
        tree = WHOLE_TREE if tree and kind is not EffectKind.DELETE else word.tree or WHOLE_TREE
        pattern = "" if word.pattern == "*" else word.pattern
        for root in word.roots:
            effects.append(Effect(kind, root, operation, origin, True, tree, pattern, is_selection=True))
            effects[-1].opens_symlinks = not word.is_regular_file and kind in (EffectKind.READ, EffectKind.WRITE)
    elif word.shape == "choice":
        for candidate in word.candidate_values:
            add_path_effects(effects, workspace, cwds, kind, candidate, operation, tree, origin)
    else:
        if word.shape != "number":
            effects.append(Effect(kind, word, operation, origin, False, tree, word.pattern))
        else:
            add_path_effects(effects, workspace, cwds, kind, "".join(word), operation, tree, origin)
            if word.sources or "$!" in word:  # the number may be empty
                add_path_effects(effects, workspace, cwds, kind, word.pattern.replace("*", ""), operation, tree, origin)
        candidates, listings = _guess_paths(word, workspace, cwds[0] or workspace.project)
        for listing in listings:
            listed_tree = Tree(depth=None if listing.tree else 1)
            effects.append(Effect(kind, listing.target, operation, EffectOrigin.GUESS, tree=listed_tree))
        for candidate in candidates:
            add_path_effects(effects, workspace, cwds, kind, "".join(candidate), operation, tree, EffectOrigin.GUESS)


def _guess_paths(word: Opaque, workspace: Workspace, cwd: str) -> tuple[list[str], list[Effect]]:
    """Return the probable values of `word`, and the effects that list the directories from which it probably comes."""
    candidates = list(word.candidate_values)
    if word.pattern.strip("*/"):
        candidates += (word.pattern, *(workspace.expand_glob(word.pattern, cwd, include_dotfiles=True) or ()))
    # A path in the output of a command is probably one that the command listed or received as an argument.
    sources = list(word.sources[-MAX_SOURCE_COUNT:]) if word.shape == "text" and word.pattern == "*" else []
    listings: list[Effect] = []
    for source in sources:
        if source.command != "cd":
            known_listings = [effect for effect in source.effects if effect.kind is EffectKind.LIST and effect.known]
            listings += known_listings[:MAX_SOURCE_COUNT]
        if source.command in ("echo", "printf"):
            candidates += source.text_arguments[:MAX_SOURCE_COUNT]
        if source.stdin and len(sources) < MAX_SOURCE_COUNT:
            sources += source.stdin.sources[-MAX_SOURCE_COUNT:]
    return candidates, listings
