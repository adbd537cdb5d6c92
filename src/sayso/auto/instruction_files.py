"""Finds and parses instruction files as Claude Code loads them: by ancestor directory, rule directory and import."""

import os
lazy import json
lazy import re
lazy from collections.abc import Iterable, Iterator

lazy from sayso.auto.facts.project import build_project_facts
lazy from sayso.intent.documents import extract_restrictions, iter_sentences
lazy from sayso.intent.model import FILE_SOURCE
lazy from sayso.intent.segmentation import Block, find_imports, segment_instructions
lazy from sayso.intent.tokenizer import has_any_tag, tokenize_sentence
lazy from sayso.secrets import mask_secrets
lazy from sayso.session.store import Document, hash_text
lazy from sayso.settings.layers import Settings
lazy from sayso.workspace import Workspace

MAX_FILE_BYTES = 4 * 1024 * 1024
MAX_IMPORT_DEPTH = 4
MAX_RULE_DIRECTORY_COUNT = 200
ID_LENGTH = 6

_FILE_NAMES = ("CLAUDE.md", "CLAUDE.local.md")
_AGENTS_FILE_NAME = "AGENTS.md"
# Imported source code and data are not parsed, since a code comment is no instruction.
_TEXT_SUFFIXES = ("", ".md", ".markdown", ".mdc", ".mdx", ".txt", ".rst")
_PROHIBITION_TAGS = ("negation", "modal-negation", "no", "protect", "protected")
# Text in a non-Latin script decodes to a sequence of replacement characters and arbitrary others.
_UNDECODABLE_TEXT = r"[^\x00-\x7f]{3}|(?:\ufffd[!-~]?){4}"
_FRONT_MATTER = r"\A---[ \t]*\r?\n(.*?\n)---[ \t]*(?:\r?\n|\Z)"


def iter_startup_files(workspace: Workspace, settings: Settings) -> Iterator[tuple[str, str]]:
    """Yield the path and base directory of each file that loads when a session starts, excluding imports."""
    locations, project = settings.locations, workspace.project
    for directory in (locations.managed, locations.claude):
        yield from ((path, project) for path in _iter_configuration_files(directory))
    yield from ((path, project) for path in _iter_rule_files(locations.managed + "/.claude/rules"))
    repository = workspace.find_repository(project)
    root = repository[0] if repository else project
    directory = project
    while directory:
        for path in iter_directory_files(directory, include_agents_file=len(directory) >= len(root)):
            if not path.startswith(locations.claude + "/"):
                yield path, directory if len(directory) >= len(root) else project
        directory = directory.rpartition("/")[0]


def iter_directory_files(directory: str, include_agents_file: bool = True) -> Iterator[str]:
    names = (*_FILE_NAMES, _AGENTS_FILE_NAME) if include_agents_file else _FILE_NAMES
    yield from (path for name in names if os.access(path := f"{directory}/{name}", os.F_OK))
    yield from _iter_configuration_files(directory + "/.claude")


def parse_instruction_file(workspace: Workspace, path: str, base_directory: str) -> Document:
    """Return the file's `restrictions`, its `imports`, the `patterns` that activate it, and any `error`."""
    if not os.path.isfile(path):
        return {}
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        return {"error": f"cannot be read ({error.strerror})"}
    if len(data) > MAX_FILE_BYTES:
        return {"error": f"is larger than the limit of {MAX_FILE_BYTES:,} bytes"}
    text = data.decode(json.detect_encoding(data), errors="replace")
    has_invalid_bytes = text.count("\ufffd") > data.count("\ufffd".encode())
    text = text.replace("n\ufffdt", "n't")  # a typographic apostrophe in a single-byte encoding
    front_matter = re.match(_FRONT_MATTER, text, re.DOTALL)
    if front_matter:
        text = "\n" * front_matter[0].count("\n") + text[front_matter.end() :]
    blocks = segment_instructions(text)
    restrictions: dict[str, Document] = {}
    for restriction in extract_restrictions(blocks, build_project_facts(workspace, base_directory)):
        content = restriction.copy_with(source=FILE_SOURCE, path=path, quote=mask_secrets(restriction.quote)).as_dict()
        if mask_secrets(description := restriction.format_summary()) == description:
            # The id omits the line, so that a dismissal survives edits to the rest of the file.
            identity = (workspace.resolve_symlinks(path), restriction.quote, description)
            restrictions.setdefault(hash_text(repr(identity))[:ID_LENGTH], content)
    is_rule_file = front_matter and "/rules/" in path
    line = _find_undecodable_prohibition(blocks) if has_invalid_bytes else 0
    error_fields: Document = {"error": f"is not valid UTF-8, UTF-16 or UTF-32 at line {line}"} if line else {}
    return error_fields | {
        "restrictions": [content | {"id": restriction_id} for restriction_id, content in restrictions.items()],
        "imports": list(_resolve_imports(workspace, path, find_imports(blocks))),
        "patterns": _parse_path_patterns(front_matter[1]) if front_matter and is_rule_file else [],
    }


def _find_undecodable_prohibition(blocks: Iterable[Block]) -> int:
    """Return the line of the first sentence that has a replacement character and may be a prohibition, or 0."""
    for line, sentence in (*iter_sentences(block) for block in blocks if "\ufffd" in block.text):
        if "\ufffd" not in sentence:
            continue
        # The invalid byte may be part of the negation itself.
        restored = sentence.replace("n\ufffdo", "não").replace("N\ufffdo", "Não").replace("am\ufffds", "amás")
        tokens, _ = tokenize_sentence(restored.replace("\ufffd", " "))
        if re.search(_UNDECODABLE_TEXT, sentence) or has_any_tag(tokens, *_PROHIBITION_TAGS):
            return line
    return 0


def _iter_configuration_files(directory: str) -> Iterator[str]:
    if os.access(directory, os.F_OK):
        if os.access(directory + "/CLAUDE.md", os.F_OK):
            yield directory + "/CLAUDE.md"
        yield from _iter_rule_files(directory + "/rules")


def _iter_rule_files(rule_directory: str) -> Iterator[str]:
    if not os.access(rule_directory, os.F_OK):
        return
    visited: set[str] = set()
    for directory, subdirectories, names in os.walk(rule_directory, followlinks=True):
        real_directory = os.path.realpath(directory)
        if real_directory in visited or len(visited) >= MAX_RULE_DIRECTORY_COUNT:
            subdirectories.clear()
            continue
        visited.add(real_directory)
        yield from (f"{directory}/{name}" for name in sorted(names) if name.endswith(".md"))


def _resolve_imports(workspace: Workspace, importing_path: str, names: Iterable[str]) -> Iterator[str]:
    directory = os.path.dirname(workspace.resolve_symlinks(importing_path))
    for name in dict.fromkeys(names):
        path = workspace.make_absolute(workspace.home + name[1:] if name.startswith("~/") else name, directory)
        suffix = os.path.splitext(path)[1].lower()
        # A Markdown file may be created later; any other missing name is a mention such as @alice.
        if suffix in _TEXT_SUFFIXES and (suffix == ".md" or os.path.isfile(path)):
            yield path


def _parse_path_patterns(front_matter: str) -> list[str]:
    """Read the `paths` key, which is a string, an inline list or a block list."""
    value = re.search(r"(?m)^paths:(.*(?:\n[ \t-].*)*)", front_matter)
    return re.findall(r"(?:\{[^{}]*\}|[^\s,\"'\[\]])+", re.sub(r"(?m)^\s*-\s|\s#.*", " ", value[1])) if value else []
