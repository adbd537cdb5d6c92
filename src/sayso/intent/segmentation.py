"""Splits a prompt or an instruction file into sentences, and classifies each by its author."""

import re
from enum import Enum, auto
lazy from collections.abc import Iterator

lazy from markdown_it import MarkdownIt

MAX_SENTENCE_LENGTH = 2_000
MAX_PARSED_LENGTH = 20_000  # at each end of a prompt; the lines between have no structure and no line number
_MAX_TYPED_LENGTH = 1_500  # in a longer prompt, only the first and last paragraphs count as typed
_MAX_LABEL_LENGTH = 200

_SENTENCE_END = (
    r"`[^`]*`|\"[^\"\n]{1,300}\"|\b(?:e\.g|i\.e|etc|vs|incl)\.|\b(?i:do\. not|don.?t|never)\.(?= \w+[.!])"
    r"|((?<![.!?])[.!?]++[*_)]*+\s+|[。！？]+)"
)
_LOG_LINE = (
    r"(?i:error|fatal|hint|warn(?:ing)?|info|debug|note|remote|panic|npm \w+!?|traceback|\w+(?:error|exception))\b[: ]"
    r"(?<![a-z] )|(?:\$|!|#|//|\d{2,4}[-:/]\d\d|\[[^\]]*\]|at \S+ \(|[│├└⎿●⏺✖✗×])"
)
_DOCUMENT_LABEL = (
    r"(?i)\b(?:following (?:plan|spec|issue|ticket|review|comment)|(?:says?|said|wrote|reads|sent (?:me )?this|"
    r"got this|getting this|output|logs?|ideas|options|suggestions|proposal|draft|ticket|email|message|notes|backlog|"
    r"roadmap|later|someday)\W*$)"
    r"|\b(?:summari[sz]e|translate|proofread|reword|rephrase|prioriti[sz]e|estimate|rank|turn|explain|review) "
    r"(?:these|this|the following)\b"
)
_INVISIBLE_TEXT = r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[\xad\u200b\u2060\ufeff]"
_IMPORT = r"`[^`]*`|(?<![^\s(*_])@((?:\\ |[^\s`*)])+)"


class SegmentKind(Enum):
    TYPED = auto()
    PASTED = auto()
    INSTRUCTION = auto()
    VERBATIM = auto()  # code, tables, quotations and logs, which yield no directive


class Block:
    """A paragraph, heading or verbatim block.

    `labels` has the text that introduces it: the enclosing headings, then the lead-in of each enclosing list.
    """

    __slots__ = ("kind", "text", "line", "labels", "is_heading", "is_list_item", "is_code", "number")

    def __init__(self, kind: SegmentKind, text: str, line: int = 1, labels: tuple[str, ...] = ()) -> None:
        self.kind = kind
        self.text = text
        self.line = line
        self.labels = labels
        self.is_heading = False
        self.is_list_item = False
        self.is_code = False
        self.number = ""  # of an item in an ordered list


def segment_prompt(text: str) -> list[Block]:
    """Split a prompt into blocks of one line each, since users end sentences with a line break."""
    text = _remove_control_characters(text).strip()
    if len(text) > 2 * MAX_PARSED_LENGTH:
        lines = text[MAX_PARSED_LENGTH:-MAX_PARSED_LENGTH].split("\n")
        middle = [Block(SegmentKind.PASTED, line, line=0) for line in lines]
        return [*segment_prompt(text[:MAX_PARSED_LENGTH]), *middle, *segment_prompt(text[-MAX_PARSED_LENGTH:])]
    if "\n" not in text:
        return [Block(SegmentKind.TYPED, text)]
    # Indentation in a prompt is an accident of pasting more often than a code block.
    blocks = list(_parse_blocks(text, SegmentKind.TYPED, disabled_rules=("code", "lheading")))
    _mark_pasted_blocks(blocks, len(text) > _MAX_TYPED_LENGTH)
    return [line for block in blocks for line in _split_lines(block)]


def segment_instructions(text: str) -> list[Block]:
    return list(_parse_blocks(_remove_control_characters(text), SegmentKind.INSTRUCTION))


def split_sentences(text: str) -> Iterator[tuple[int, str]]:
    """Yield each sentence of `text` with the number of line breaks before it."""
    start = line_offset = 0
    ends = [match.end() for match in re.finditer(_SENTENCE_END, text) if match[1]]
    for end in (*ends, len(text)):
        for chunk_start in range(start, end, MAX_SENTENCE_LENGTH):
            chunk = text[chunk_start : min(end, chunk_start + MAX_SENTENCE_LENGTH)]
            if sentence := " ".join(chunk.split()):
                yield line_offset, sentence
            line_offset += chunk.count("\n")
        start = end


def find_imports(blocks: list[Block]) -> list[str]:
    """List the paths of the `@path` imports outside code."""
    texts = (block.text for block in blocks if "@" in block.text and not block.is_code)
    paths = (path for text in texts for path in re.findall(_IMPORT, text))
    return [path.replace("\\ ", " ").partition("#")[0].rstrip(".,;:") for path in paths if path]


def _remove_control_characters(text: str) -> str:
    """Remove ANSI escape sequences. A control character separates words, except for the NULs of UTF-16 text."""
    text = text.replace("\0", "") if 3 * text.count("\0") > len(text) else text
    return re.sub(r"[\0-\x08\x0e-\x1f\x7f]", " ", re.sub(_INVISIBLE_TEXT, "", text))


def _parse_blocks(text: str, kind: SegmentKind, disabled_rules: tuple[str, ...] = ()) -> Iterator[Block]:
    parser = MarkdownIt("commonmark", {"html": False}).enable("table").disable(["inline", *disabled_rules])
    # Prose between tags such as <important> is still Markdown; a comment is removed, keeping the line numbers.
    text = re.sub(r"(?ms)^[ \t]*<!--.*?(?:-->|\Z)", lambda comment: "\n" * comment[0].count("\n"), text)
    text = re.sub(r"(?m)^[ \t]*</?([\w-]+)( [^<>\n]*)?>[ \t]*$", _replace_tag, text)
    headings: dict[int, str] = {}
    lead_ins: list[str] = []
    previous_text = number = ""
    verbatim_depth = heading_level = 0
    for token in parser.parse(text):
        match token.type:
            case "blockquote_open" | "blockquote_close" | "table_open" | "table_close":
                verbatim_depth += token.nesting
            case "heading_open":
                heading_level = int(token.tag[1])
            case "bullet_list_open" | "ordered_list_open":
                lead_ins.append(previous_text[-_MAX_LABEL_LENGTH:])
            case "bullet_list_close" | "ordered_list_close":
                lead_ins.pop()
                previous_text = ""
            case "list_item_open":
                number = token.info
            case "inline" | "fence" | "code_block":
                is_verbatim = verbatim_depth or token.type != "inline"
                if heading_level:
                    headings = {level: title for level, title in headings.items() if level < heading_level}
                lead_in = [previous_text[-_MAX_LABEL_LENGTH:]] if token.type == "fence" else []
                block = Block(
                    SegmentKind.VERBATIM if is_verbatim else kind,
                    token.content,
                    token.map[0] + 1 if token.map else 0,
                    (*headings.values(), *lead_ins, *lead_in),
                )
                block.is_heading, block.is_list_item, block.number = bool(heading_level), bool(lead_ins), number
                block.is_code = token.type != "inline"
                yield block
                if heading_level:
                    headings[heading_level] = token.content[:_MAX_LABEL_LENGTH]
                previous_text = "" if is_verbatim else token.content
                heading_level, number = 0, ""


def _replace_tag(tag: re.Match[str]) -> str:
    """Turn an opening tag into the lowest heading, so that a condition in its attributes labels its content."""
    return "###### " + ("" if "</" in tag[0] else (tag[2] or "").replace("=", " ").replace('"', ""))


def _mark_pasted_blocks(blocks: list[Block], is_long: bool) -> None:
    """A document starts at a heading or after a label, and leaves a closing paragraph to the user."""
    is_in_document = False
    for index, block in enumerate(blocks):
        is_closing = block is blocks[-1] and not block.is_list_item and not blocks[index - 1].is_heading
        is_closing = is_closing and len(block.text) < _MAX_LABEL_LENGTH * 2 and not _is_label(blocks[index - 1].text)
        is_in_document |= block.is_heading or (is_long and index > 0)
        if is_in_document and not is_closing and block.kind is SegmentKind.TYPED:
            block.kind = SegmentKind.PASTED
        is_in_document |= _is_label(block.text)


def _is_label(text: str) -> bool:
    return text.endswith((":", "：")) and bool(re.search(_DOCUMENT_LABEL, text[-_MAX_LABEL_LENGTH:]))


def _split_lines(block: Block) -> Iterator[Block]:
    kind = block.kind
    for offset, text in enumerate(block.text.strip().split("\n")):
        text = text.strip()
        is_log = re.match(_LOG_LINE, text) and not text.lower().startswith(("note", "[ ]", "[x]"))
        line = Block(SegmentKind.VERBATIM if is_log else kind, text, block.line + offset, block.labels)
        line.is_heading, line.is_list_item = block.is_heading, block.is_list_item
        line.number = "" if offset else block.number
        yield line
        if kind is SegmentKind.TYPED and _is_label(text):
            kind = SegmentKind.PASTED
