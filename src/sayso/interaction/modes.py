"""A session's mode: the initial mode, the permitted transitions, and the persisted choice."""

import contextlib
import json
import os
from collections.abc import Callable
from typing import Any

from sayso.gate import Gate
from sayso.interaction.surfaces import ACCEPT_EDITS, AUTO, BYPASS, MANUAL, PLAN, SURFACES, Label, Surface
from sayso.model import Mode
from sayso.settings.layers import TRUSTED_LAYERS, Settings
from sayso.settings.saving import edit_json
from sayso.storage import lock_file, write_atomically

FORMAT = 1
MODE_CYCLE = (MANUAL, ACCEPT_EDITS, PLAN, BYPASS, AUTO)

BYPASS_NOT_ENABLED = "Bypass mode is only available when it was enabled at launch."
BYPASS_WARNING = (
    "In bypass mode the agent runs commands and changes files anywhere on this machine without asking, and nothing "
    "defends it against instructions planted in what it reads. Only deny rules, ask rules, hooks and the guards on "
    "critical paths and on permission settings still apply. Use it in a container or VM that you can throw away."
)
AUTO_NOTICE = (
    "In auto mode sayso answers for you: routine work runs, hazards are blocked, and what it is unsure of "
    "asks. It can be wrong, so put strict restrictions in deny rules."
)


class ModeError(ValueError):
    """A mode cannot be entered. The message says why."""


class ModeState:
    """Sets the gate's mode at start-up, and checks every later change. Raises ModeError if it cannot start.

    Args:
        surface: A name in `SURFACES`, or a surface of your own.
        requested: The mode that a launch flag asks for.
        allow_bypass: The launch flag or toggle that makes bypass available without entering it.
        resumed: The mode in which a resumed session was saved.
    """

    def __init__(
        self,
        gate: Gate,
        surface: Surface | str = "terminal",
        requested: Mode | str | None = None,
        *,
        allow_bypass: bool = False,
        resumed: Mode | str | None = None,
    ) -> None:
        self.gate = gate
        self.surface = SURFACES[surface] if isinstance(surface, str) else surface
        self._path = gate.locations.state + "/modes.json"
        self._requested_mode = None if requested is None else Mode(requested)
        self._resumed_mode = None if resumed is None else Mode(resumed)
        self._is_bypass_enabled = allow_bypass or self._requested_mode is BYPASS
        if self._is_bypass_enabled and (reason := self._get_bypass_refusal_reason()):
            raise ModeError(reason)
        self.enter_initial_mode()

    def enter_initial_mode(self) -> None:
        """Enter the startup mode. Call it again once a project is trusted, since its `defaultMode` then applies."""
        default = self._get_configured_default()
        self._is_bypass_enabled |= default is BYPASS
        mode = self._requested_mode or self._get_resumable_mode(default) or self._get_remembered_mode()
        mode = mode or default or self.surface.built_in
        self.enter_mode(MANUAL if mode is AUTO and self.get_refusal_reason(AUTO) else mode)

    @property
    def mode(self) -> Mode:
        return self.gate.mode

    @property
    def label(self) -> Label:
        return self.surface.label(self.mode)

    @property
    def available(self) -> list[Mode]:
        """The modes for a menu, in its order."""
        return [mode for mode in self.surface.modes if not self.get_refusal_reason(mode)]

    def get_refusal_reason(self, mode: Mode) -> str:
        """Return why `mode` cannot be entered, or "" if it can."""
        if mode is BYPASS:
            return self._get_bypass_refusal_reason() or ("" if self._is_bypass_enabled else BYPASS_NOT_ENABLED)
        if mode not in self.surface.modes:
            return f"There is no {mode} mode on the {self.surface.name} surface."
        is_permitted = self.gate.settings.get_permitted_mode(mode) is mode
        return "" if is_permitted else "Auto mode is disabled by `disableAutoMode`."

    def enter_mode(self, mode: Mode | str) -> None:
        """Enter `mode` for this session. Raises ModeError."""
        if reason := self.get_refusal_reason(Mode(mode)):
            raise ModeError(reason)
        self.gate.mode = Mode(mode)

    def pick(self, mode: Mode | str) -> None:
        """Enter a mode that the user chose. Some surfaces persist it for the project. Raises ModeError."""
        self.enter_mode(mode)
        if self.mode in self.surface.remembered:
            self._update_record(lambda record: record.update({self._record_key: self.mode}))

    def cycle(self) -> Mode:
        """Enter and return the next available mode, as Shift+Tab does."""
        next_modes = MODE_CYCLE[MODE_CYCLE.index(self.mode) + 1 :] if self.mode in MODE_CYCLE else ()
        self.pick(next((mode for mode in next_modes if not self.get_refusal_reason(mode)), MANUAL))
        return self.mode

    @property
    def needs_bypass_warning(self) -> bool:
        """Whether to show `BYPASS_WARNING` before anything runs. If the user declines it, exit."""
        settings = self.gate.settings
        values = settings.list_values("skipDangerousModePermissionPrompt", layers=(*TRUSTED_LAYERS, "local"))
        is_accepted = next((value is True for file, value in values if file not in settings.untrusted_files), False)
        return self.surface.interactive and not is_accepted and not self.get_refusal_reason(BYPASS)

    def accept_bypass_warning(self) -> None:
        """Raises SaveError if the user's settings cannot be written."""
        path = self.gate.store.get_layer_path("user")
        edit_json(path, lambda data: data.update(skipDangerousModePermissionPrompt=True))

    def take_auto_notice(self) -> str:
        """Return `AUTO_NOTICE` the first time that this user is in auto mode, and otherwise ""."""
        is_skipped = self.gate.settings.get_value("skipAutoPermissionPrompt", layers=TRUSTED_LAYERS) is True
        if self.mode is not AUTO or is_skipped or self._read_record().get("autoNoticeShown"):
            return ""
        self._update_record(lambda record: record.update(autoNoticeShown=True))
        return AUTO_NOTICE

    def _get_bypass_refusal_reason(self) -> str:
        if BYPASS not in self.surface.modes:
            return f"There is no bypass mode on the {self.surface.name} surface."
        if self.gate.settings.is_bypass_disabled:
            return "Bypass mode is disabled by `permissions.disableBypassPermissionsMode`."
        if os.geteuid() == 0:
            return "Bypass mode cannot be used with root or sudo privileges. Run the agent as an ordinary user."
        return ""

    def _get_configured_default(self) -> Mode | None:
        settings = self.gate.settings
        if not self.surface.reads_project_default:
            trusted_files = [file for file in settings.files if file.source.layer in TRUSTED_LAYERS]
            settings = Settings(settings.project, settings.locations, trusted_files)
        if not settings.list_values("permissions", "defaultMode"):
            return None
        mode = self.gate.settings.get_permitted_mode(settings.get_default_mode(self.surface.built_in))
        if mode is ACCEPT_EDITS and self.surface.preapproves_edits:
            return MANUAL
        return mode if mode in self.surface.modes else None

    def _get_resumable_mode(self, default: Mode | None) -> Mode | None:
        mode = self._resumed_mode
        if mode is None or mode in (PLAN, BYPASS) or (mode is MANUAL and default) or self.get_refusal_reason(mode):
            return None
        return mode

    @property
    def _record_key(self) -> str:
        return f"{self.surface.name}:{self.gate.project}"

    def _get_remembered_mode(self) -> Mode | None:
        name = self._read_record().get(self._record_key)
        modes = (mode for mode in self.surface.remembered if mode == name and not self.get_refusal_reason(mode))
        return next(modes, None)

    def _read_record(self) -> dict[str, Any]:
        try:
            with open(self._path, "rb") as file:
                record = json.load(file)
        except OSError, ValueError:
            return {}
        return record if isinstance(record, dict) and record.get("format") == FORMAT else {}

    def _update_record(self, change: Callable[[dict[str, Any]], None]) -> None:
        # A failure to persist the mode does not prevent entering it.
        with contextlib.suppress(OSError):
            os.makedirs(self.gate.locations.state, 0o700, exist_ok=True)
            with lock_file(self._path + ".lock"):
                record = {"format": FORMAT} | self._read_record()
                change(record)
                write_atomically(self._path, json.dumps(record, indent=2), private=True)
