"""The value types: a call, its invocations and effects, findings, and the decision.

They are slotted classes because every hook process imports them, and `dataclasses` costs more than a decision.
"""

from enum import StrEnum
lazy from collections.abc import Iterator, Mapping, Sequence
lazy from typing import Any, Final, Literal

from sayso import jsontext

type Layer = Literal["managed", "flag", "local", "project", "user", "session"]


class Verdict(StrEnum):
    ALLOW = "allow"
    ASK = "ask"
    DENY = "deny"


class Mode(StrEnum):
    MANUAL = "default"
    ACCEPT_EDITS = "acceptEdits"
    PLAN = "plan"
    AUTO = "auto"
    DONT_ASK = "dontAsk"
    BYPASS = "bypassPermissions"

    @classmethod
    def _missing_(cls, value: object) -> Mode | None:
        name = str(value).lower()
        return cls.MANUAL if name == "manual" else next((mode for mode in cls if mode.lower() == name), None)


class Basis(StrEnum):
    """What a decision is based on, from weakest to strongest. A hook uses it to decide whether to override its host."""

    PROVEN = "proven"  # every effect is read-only or covered by a rule
    MODE = "mode"  # the mode or auto mode's review allowed it
    UNAPPROVED = "unapproved"  # nothing approved it, or auto mode is uncertain
    HAZARD = "hazard"  # a soft hazard, which the user can authorize
    GUARD = "guard"
    RULE = "rule"
    FAILURE = "failure"


class EffectKind(StrEnum):
    """The first four are file accesses, whose target is a path."""

    READ = "read"
    LIST = "list"
    WRITE = "write"
    DELETE = "delete"
    FETCH = "fetch"
    SEND = "send"
    RUN = "run"
    CHANGE = "change"
    REVEAL = "reveal"
    UNKNOWN = "unknown"
    UNREADABLE = "unreadable"


READ_KINDS = frozenset((EffectKind.READ, EffectKind.LIST))
PATH_KINDS = READ_KINDS | {EffectKind.WRITE, EffectKind.DELETE}


class EffectOrigin(StrEnum):
    """Why an effect is attributed to an invocation. An inferred or guessed one can restrict, but needs no approval."""

    NAMED = "named"
    REDIRECT = "redirect"
    INFERRED = "inferred"
    GUESS = "guess"


class FindingCode(StrEnum):
    """A row of the mode table in `policy/modes.py`."""

    DENY_RULE = "deny-rule"
    OVER_LIMIT = "over-limit"
    REFUSED = "refused"
    HARD_HAZARD = "hard-hazard"
    RESTRICTION = "boundary"
    FAILURE = "failure"
    UNREADABLE_SETTINGS = "unreadable-settings"
    ASK_RULE = "ask-rule"
    MAY_BE_RESTRICTED = "may-be-restricted"
    SELF_PROTECTION = "self-protection"
    UNREADABLE_COMMAND = "unreadable-command"
    WORKSPACE_SCOPE = "fence"
    CRITICAL_PATH = "critical-path"
    PROTECTED_PATH = "protected-path"
    PLAN_WRITE = "plan-write"
    UNRECOVERABLE = "unrecoverable"
    PAUSED = "paused"
    HAZARD = "hazard"
    POSSIBLE_HAZARD = "possible-hazard"
    NEEDS_USER = "needs-person"
    UNCERTAIN = "unsure"
    OUTSIDE_WRITE = "outside-write"
    COMMAND = "command"
    TOOL = "tool"
    OUTSIDE_READ = "outside-read"
    EDIT = "edit"
    SUBAGENT = "subagent"
    ROUTINE = "routine"
    SANDBOXED = "sandboxed"
    PLAN_FILE = "plan-file"
    REGISTRATION = "registration"
    ALLOW_RULE = "allow-rule"
    READ_ONLY = "read-only"


class ToolCall:
    """One call, with Claude Code's tool name and input fields."""

    __slots__ = ("tool", "input", "cwd")

    def __init__(self, tool: str, input: Mapping[str, Any], cwd: str) -> None:
        self.tool: Final = tool
        self.input: Final = input
        self.cwd: Final = cwd


class Tree:
    """The files below a directory that an effect applies to.

    `include`, `exclude` and `exclude_files` are gitignore-style globs. `ignored` and `hidden` say whether such files
    are included. `git` narrows it to files that are "tracked", "changed", "untracked" or "ignored", or that git's
    "show", "log" or "diff" of `revisions` touches. `mirror` is the directory whose contents are copied here.
    If `literals` is not empty, a file is included only if it contains one of them, ignoring ASCII case. A walk does
    not apply that condition: see `policy.content_filter`.
    """

    __slots__ = (
        "include",
        "exclude",
        "exclude_files",
        "hidden",
        "ignored",
        "follows_symlinks",
        "depth",
        "git",
        "revisions",
        "mirror",
        "literals",
    )

    def __init__(
        self,
        *,
        include: Sequence[str] = (),
        exclude: Sequence[str] = (),
        exclude_files: Sequence[str] = (),
        hidden: bool = True,
        ignored: bool = True,
        follows_symlinks: bool = False,
        depth: int | None = None,
        git: Literal["", "tracked", "changed", "untracked", "ignored", "show", "log", "diff"] = "",
        revisions: Sequence[str] = (),
        mirror: str = "",
        literals: Sequence[str] = (),
    ) -> None:
        self.include = include
        self.exclude = exclude
        self.exclude_files = exclude_files
        self.hidden = hidden
        self.ignored = ignored
        self.follows_symlinks = follows_symlinks
        self.depth = depth
        self.git = git
        self.revisions = revisions
        self.mirror = mirror
        self.literals = literals


WHOLE_TREE = Tree()


class Effect:
    """One file access or other operation of an invocation.

    For the path kinds, `target` is an absolute path, or the text as written if `known` is false; `pattern` is the glob
    that it came from, and `act` may refine a change: "append", "create", "mode", "edit", "move" or "link".
    For the other kinds, `act` is a key of `effects.catalog.OPERATIONS`.

    `origin` is "named" for a program's own effect, "redirect" for the shell's, "inferred" for what inline code or a
    convention implies and "guess" for what is only possible. The last two can restrict a call but need no approval.
    """

    __slots__ = (
        "kind",
        "target",
        "act",
        "origin",
        "known",
        "tree",
        "pattern",
        "host",
        "is_selection",
        "opens_symlinks",
    )

    def __init__(
        self,
        kind: EffectKind,
        target: str = "",
        act: str = "",
        origin: EffectOrigin = EffectOrigin.NAMED,
        known: bool = True,
        tree: Tree | None = None,
        pattern: str = "",
        host: str = "",
        is_selection: bool = False,
    ) -> None:
        self.kind = kind
        self.target = target
        self.act = act
        self.origin = origin
        self.known = known
        self.tree = tree
        self.pattern = pattern
        self.host = host
        self.is_selection = is_selection  # it applies to the files of `tree` that a command such as `find` selects
        self.opens_symlinks = False  # the selected files may include symlinks, which it follows

    def __repr__(self) -> str:
        return f"<Effect {self.kind} {self.act} {self.target}>"

    def as_dict(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "act": self.act,
            "target": str(self.target),
            "origin": self.origin,
            "known": self.known,
            "recursive": self.tree is not None,
        }


class Stream:
    """Standard input: its statically known `value`, the invocations that write it, or the `file` that it reads."""

    __slots__ = ("value", "sources", "file")

    def __init__(self, value: str, sources: Sequence[Invocation] = (), file: str = "") -> None:
        self.value = value
        self.sources = sources
        self.file = file


class Invocation:
    """One part of a call: a program with its arguments, a bare redirection, or a whole call of a non-shell tool."""

    __slots__ = (
        "text",
        "argv",
        "cwd",
        "effects",
        "command",
        "options",
        "operands",
        "env",
        "exported",
        "parent",
        "remote",
        "stdin",
        "span",
        "text_arguments",
        "possible_paths",
        "equivalent_argvs",
        "is_transparent",
    )

    def __init__(self, text: str, argv: Sequence[str], cwd: str | None, parent: Invocation | None = None) -> None:
        self.text = text  # as written, without redirections
        self.argv = argv  # expanded; see `shell.values` for words that are not fully known
        self.cwd = cwd  # None if it cannot be known
        self.parent = parent  # the wrapper or shell that starts it
        self.effects: list[Effect] = []
        self.command = ""  # the canonical program and subcommands: "git push"
        self.options: Mapping[str, list[str]] = _EMPTY_MAPPING  # keyed by canonical name
        self.operands: Sequence[str] = ()
        self.env: Mapping[str, str] = _EMPTY_MAPPING  # variables set for this invocation only
        self.exported: Mapping[str, str] = _EMPTY_MAPPING  # variables that earlier invocations exported
        self.remote = ""  # the host or container where it runs
        self.stdin: Stream | None = None
        self.span = (0, 0)  # the offsets of its outermost command in the call's text
        self.text_arguments: Sequence[str] = ()  # arguments that are only text, such as a message or a pattern
        self.possible_paths: Sequence[str] = ()  # arguments whose use is unknown, and which may name files
        self.equivalent_argvs: Sequence[Sequence[str]] = ()  # argvs with the same semantics
        self.is_transparent = False  # a wildcard rule for it does not cover the commands that it starts

    def __repr__(self) -> str:
        return f"<Invocation {self.text!r}>"

    @property
    def is_tool(self) -> bool:
        """Whether it represents a tool call and not a command of a bash script."""
        return not self.argv and self.command != ""

    def iter_ancestors(self) -> Iterator[Invocation]:
        parent = self.parent
        while parent is not None:
            yield parent
            parent = parent.parent

    def as_dict(self) -> dict[str, Any]:
        return {
            "text": self.text,
            "command": self.command,
            "span": list(self.span),
            "depth": sum(1 for _ in self.iter_ancestors()),
            "remote": self.remote,
            "effects": [effect.as_dict() for effect in self.effects],
        }


_EMPTY_MAPPING: Mapping[str, Any] = frozendict()


class Source:
    """The origin of rules: a settings file, or a flag or session, which has a `name` but no `path`."""

    __slots__ = ("layer", "name", "path", "anchor", "text", "_locator")

    def __init__(self, layer: Layer, name: str, anchor: str, path: str = "", text: str = "") -> None:
        self.layer = layer
        self.name = name  # short, for messages
        self.anchor = anchor  # what `/x` in a path rule is relative to
        self.path = path
        self.text = text
        self._locator = jsontext.LineLocator(text)

    def find_line(self, *keys: str | int, string: str = "") -> int:
        """Return the line of the value at `keys`, or 0. Passing the value as `string` speeds up the lookup."""
        return self._locator.find_line(keys, string)


class Rule:
    """One entry of an allow, ask or deny list. `specifier` is None for a bare tool name."""

    __slots__ = ("text", "verdict", "is_allow", "tool", "specifier", "source", "index")

    def __init__(
        self, text: str, verdict: Verdict, tool: str, specifier: str | None, source: Source, index: int
    ) -> None:
        self.text = text
        self.verdict: Final = verdict
        self.is_allow: Final = verdict == Verdict.ALLOW
        self.tool = tool
        self.specifier = specifier
        self.source = source
        self.index = index

    def __repr__(self) -> str:
        return f"<Rule {self.verdict} {self.text}>"

    @property
    def line(self) -> int:
        return self.source.find_line("permissions", self.verdict, self.index, string=self.text)

    @property
    def location(self) -> str:
        line = self.line
        return f"{self.source.name}:{line}" if line else self.source.name

    def as_dict(self) -> dict[str, Any]:
        source = self.source
        return {"rule": self.text, "list": self.verdict, "layer": source.layer, "file": source.path, "line": self.line}


class Finding:
    """One reason for a verdict. `ground` is a row of the mode table, from which `make_decision` takes `verdict`."""

    __slots__ = ("ground", "message", "part", "effect", "rule", "advice", "verdict", "restriction_id")

    def __init__(
        self,
        ground: FindingCode,
        message: str,
        part: Invocation | None = None,
        effect: Effect | None = None,
        rule: Rule | None = None,
        advice: str = "",
        restriction_id: str = "",
        verdict: Verdict = Verdict.ASK,
    ) -> None:
        self.ground: Final = ground
        self.message: Final = message
        self.part: Final = part
        self.effect: Final = effect
        self.rule: Final = rule
        self.advice: Final = advice  # what would change the outcome
        self.restriction_id: Final = restriction_id  # the session restriction that caused it, if any
        self.verdict: Final = verdict

    def with_verdict(self, verdict: Verdict) -> Finding:
        return Finding(
            self.ground, self.message, self.part, self.effect, self.rule, self.advice, self.restriction_id, verdict
        )

    def with_advice(self, code: FindingCode, advice: str) -> Finding:
        return Finding(code, self.message, self.part, self.effect, self.rule, advice, self.restriction_id)

    def __repr__(self) -> str:
        return f"<Finding {self.verdict} {self.ground}: {self.message}>"

    def as_dict(self) -> dict[str, Any]:
        return {
            "verdict": self.verdict,
            "ground": self.ground,
            "message": self.message,
            "advice": self.advice,
            "part": self.part and self.part.text,
            "effect": self.effect and self.effect.as_dict(),
            "rule": self.rule and self.rule.as_dict(),
        }


class Decision:
    """The result for one call. The first of `findings` is the deciding one."""

    __slots__ = ("verdict", "reason", "basis", "findings", "parts", "mode", "call")

    def __init__(
        self,
        verdict: Verdict,
        reason: str,
        basis: Basis,
        findings: Sequence[Finding],
        parts: Sequence[Invocation],
        mode: Mode,
        call: ToolCall,
    ) -> None:
        self.verdict = verdict
        self.reason = reason
        self.basis = basis
        self.findings = findings
        self.parts = parts
        self.mode = mode
        self.call = call

    def __repr__(self) -> str:
        return f"<Decision {self.verdict}: {self.reason}>"

    def __bool__(self) -> bool:
        # Otherwise `if gate.check(...):` would run a denied call.
        return self.verdict == Verdict.ALLOW

    def as_dict(self) -> dict[str, Any]:
        return {
            "verdict": self.verdict,
            "reason": self.reason,
            "basis": self.basis,
            "mode": self.mode,
            "tool": self.call.tool,
            "parts": [invocation.as_dict() for invocation in self.parts],
            "findings": [finding.as_dict() for finding in self.findings],
        }
