"""The values that detectors yield."""

from enum import Enum
lazy from collections.abc import Collection, Iterable, Sequence
lazy from typing import Any, Self

from sayso.display import format_excerpt
lazy from sayso.auto.hazards import Hazard
lazy from sayso.intent.matching import Action
lazy from sayso.intent.model import Restriction
lazy from sayso.model import Effect, Invocation
lazy from sayso.policy.context import EvaluationContext

# An `Effect` is one that the detector derived, as from an SQL file. Traversal dispatches it like any other.
type Detections = Iterable[Detection | NestedScript | Fallback | Effect | PlanUnsafe]
type Requirements = Sequence[NamedTarget] | None

MAX_DETECTION_COUNT = 200  # beyond it, nothing is examined or cleared


class Confidence(Enum):
    LOW = 0  # the facts admit a harmless interpretation
    HIGH = 1


LOW, HIGH = Confidence


class NamedTarget:
    """A requirement that the user's request identifies one target, in any of these ways:

    It contains one of `names`, or has one of `objects` as its direct object (not as a location), or has no object
    other than `exclusive_words`. With `allow_implicit`, it has no object, as in "deploy it". With `allow_unambiguous`,
    it names no path, branch, host or number, and so cannot mean another target.
    """

    def __init__(
        self,
        *names: str,
        objects: Sequence[str] = (),
        exclusive_words: Sequence[str] = (),
        allow_implicit: bool = False,
        allow_unambiguous: bool = False,
    ) -> None:
        self.names, self.objects, self.exclusive_words = names, objects, exclusive_words
        self.allow_implicit, self.allow_unambiguous = allow_implicit, allow_unambiguous


class Detection:
    """Never mutated. An authorization clears it if it requests one of `verbs` and meets all `requirements`.

    No authorization does if `requirements` is None. The message is `subject`, which defaults to a description of
    `effect`, followed by `detail`. Inside the nested `scripts`, `top_invocation` is the one that runs the outermost.
    """

    approval_id = ""  # identifies the later detections that the user's approval of this one covers
    scripts: tuple[str, ...] = ()
    verbs: Sequence[str] = ()
    subject = ""

    def __init__(self, invocation: Invocation, effect: Effect | None, confidence: Confidence, detail: str = "") -> None:
        self.invocation = self.top_invocation = invocation
        self.effect, self.confidence, self.detail = effect, confidence, detail
        self.requirements: Requirements = None
        self.environments: set[str] = set()

    def format_message(self, context: EvaluationContext) -> str:
        if self.subject or not self.effect:
            return (self.subject or format_excerpt(self.invocation.text)) + self.detail
        return context.describe_effect(self.invocation, self.effect) + self.detail

    def copy_with(self, **changes: Any) -> Self:
        copy = object.__new__(type(self))
        vars(copy).update(vars(self), **changes)
        return copy


class HazardDetection(Detection):
    """`verbs` are in addition to those of `hazard`."""

    def __init__(
        self,
        hazard: Hazard,
        invocation: Invocation,
        effect: Effect | None,
        requirements: Requirements = (),
        confidence: Confidence = HIGH,
        verbs: Sequence[str] = (),
        environments: Collection[str] = (),
        subject: str = "",
        detail: str = "",
    ) -> None:
        super().__init__(invocation, effect, confidence, detail)
        self.hazard, self.requirements, self.verbs, self.subject = hazard, requirements, verbs, subject
        self.environments = set(environments)


class Uncertainty(Detection):
    """An effect that is neither routine nor a hazard. With high confidence it asks even if a rule approves it.

    An approval covers the same command and operation with the same `scope`, which defaults to `detail`.
    """

    def __init__(
        self,
        invocation: Invocation,
        effect: Effect | None,
        detail: str = "",
        requirements: Requirements = None,
        verbs: Sequence[str] = (),
        scope: str | None = None,
        confidence: Confidence = LOW,
        environments: Collection[str] = (),
    ) -> None:
        super().__init__(invocation, effect, confidence, detail)
        self.requirements, self.verbs, self.environments = requirements, verbs, set(environments)
        self.approval_id = f"{invocation.command} {effect.act if effect else ''} {detail if scope is None else scope}"


class RestrictionViolation(Detection):
    def __init__(
        self, restriction: Restriction, action: Action, invocation: Invocation, effect: Effect | None, level: Confidence
    ) -> None:
        super().__init__(invocation, effect, level)
        self.restriction, self.action = restriction, action


class EntryViolation(Detection):
    """A match of an `autoMode.hard_deny` entry."""


class NestedScript:
    """Shell `text` that `invocation` runs. `source` is its file, followed by `#` and the name if it is a task.

    `label` replaces the text of its first invocation in messages.
    """

    def __init__(self, invocation: Invocation, text: str, source: str = "", cwd: str = "", label: str = "") -> None:
        self.invocation, self.text, self.source, self.cwd, self.label = invocation, text, source, cwd, label


class Fallback:
    """`detections` apply only if `primary` produces none or, without `primary`, if the invocation has none so far."""

    def __init__(self, detections: Detections, primary: Detections | None = None) -> None:
        self.detections, self.primary = detections, primary


class PlanUnsafe:
    """Reports that the effect may change more than a test run does, so that plan mode does not allow it."""
