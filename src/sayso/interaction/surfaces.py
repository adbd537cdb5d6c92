"""Mode labels, and the policy of each surface: the kind of UI in which an agent runs."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from sayso.model import Mode
from sayso.settings.store import FILE_LAYERS

MANUAL, ACCEPT_EDITS, PLAN, AUTO = Mode.MANUAL, Mode.ACCEPT_EDITS, Mode.PLAN, Mode.AUTO
DONT_ASK, BYPASS = Mode.DONT_ASK, Mode.BYPASS


@dataclass(frozen=True)
class Label:
    status: str  # for a status bar
    name: str  # for a menu
    description: str
    badge: str = ""


LABELS = {
    MANUAL: Label("⏸ manual mode on", "Manual", "Always ask before making changes"),
    ACCEPT_EDITS: Label("⏵⏵ accept edits on", "Accept edits", "Automatically accept all file edits"),
    PLAN: Label("⏸ plan mode on", "Plan", "Create a plan before making changes"),
    AUTO: Label("⏵⏵ auto mode on", "Auto", "sayso handles permission decisions", "Recommended"),
    DONT_ASK: Label("⏵⏵ don't ask on", "Don't ask", "Deny whatever is not approved beforehand"),
    BYPASS: Label("⏵⏵ bypass permissions on", "Bypass permissions", "Accepts all permissions"),
}


@dataclass(frozen=True)
class Surface:
    name: str
    modes: tuple[Mode, ...]  # the selectable modes, in menu order
    built_in: Mode = AUTO  # the mode if no flag or setting selects one
    remembered: tuple[Mode, ...] = ()  # choices that persist as the project's next initial mode
    interactive: bool = True
    reads_project_default: bool = True  # whether the project's files may set `defaultMode`
    denies_critical: bool = False  # a critical removal in bypass is denied, not asked
    preapproves_edits: bool = False  # in Manual too
    setting_sources: tuple[str, ...] = FILE_LAYERS  # for the gate's argument of that name
    labels: Mapping[Mode, Label] = field(default_factory=dict)

    def label(self, mode: Mode) -> Label:
        return self.labels.get(mode, LABELS[mode])


_MENU_MODES = (AUTO, MANUAL, ACCEPT_EDITS, PLAN, BYPASS)
SURFACES = {
    surface.name: surface
    for surface in (
        Surface("terminal", (*_MENU_MODES, DONT_ASK)),
        Surface("headless", (*_MENU_MODES, DONT_ASK), built_in=MANUAL, interactive=False),
        Surface("desktop", _MENU_MODES, remembered=(AUTO, MANUAL, ACCEPT_EDITS, BYPASS), denies_critical=True),
        Surface(
            "ide",
            _MENU_MODES,
            remembered=(AUTO, MANUAL, ACCEPT_EDITS),
            reads_project_default=False,
            denies_critical=True,
            labels={ACCEPT_EDITS: replace(LABELS[ACCEPT_EDITS], name="Edit automatically")},
        ),
        Surface(
            "cloud",
            (MANUAL, PLAN, AUTO),
            preapproves_edits=True,
            setting_sources=("project",),
            labels={MANUAL: LABELS[ACCEPT_EDITS]},
        ),
    )
}
