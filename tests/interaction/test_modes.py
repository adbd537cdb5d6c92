import json

import pytest

from sayso.interaction import SURFACES, ApprovalFlow, ModeError, ModeState

BYPASS = "bypassPermissions"


@pytest.fixture(autouse=True)
def non_root_user(monkeypatch):
    monkeypatch.setattr("os.geteuid", lambda: 1000)


@pytest.mark.parametrize(
    ("surface", "defaults", "arguments", "mode"),
    [
        ("terminal", {}, {}, "auto"),
        ("headless", {}, {}, "default"),
        ("terminal", {"user": "plan"}, {"requested": "manual"}, "default"),
        ("terminal", {"user": "plan", "project": "acceptEdits"}, {}, "acceptEdits"),
        ("headless", {"user": "auto"}, {}, "auto"),
        ("headless", {"user": "plan", "project": "auto"}, {}, "default"),
        ("terminal", {"user": "plan", "local": "auto"}, {}, "auto"),
        ("terminal", {"project": BYPASS}, {}, "default"),
        ("terminal", {"user": BYPASS}, {}, BYPASS),
        ("terminal", {"managed": BYPASS}, {}, BYPASS),
        ("terminal", {"user": "nonsense"}, {}, "default"),
        ("terminal", {"user": "plan"}, {"resumed": "acceptEdits"}, "acceptEdits"),
        ("terminal", {"user": "plan"}, {"resumed": "default"}, "plan"),
        ("terminal", {}, {"resumed": "default"}, "default"),
        ("terminal", {}, {"resumed": "plan"}, "auto"),
        ("terminal", {}, {"resumed": BYPASS, "allow_bypass": True}, "auto"),
        ("ide", {"user": "plan", "project": "acceptEdits"}, {}, "plan"),
        ("desktop", {"user": "dontAsk"}, {}, "auto"),
        ("cloud", {"project": "dontAsk"}, {}, "auto"),
        ("cloud", {"managed": BYPASS}, {}, "auto"),
        ("cloud", {"project": "acceptEdits"}, {}, "default"),
    ],
)
def test_initial_mode_follows_precedence(fixture, surface, defaults, arguments, mode):
    for layer, name in defaults.items():
        fixture.write_settings(layer, defaultMode=name)
    assert ModeState(fixture.create_gate(), surface, **arguments).mode == mode


@pytest.mark.parametrize("arguments", [{}, {"requested": "auto"}, {"resumed": "auto"}])
def test_initial_mode_with_auto_disabled_is_manual(fixture, arguments):
    fixture.write_settings("project", {"disableAutoMode": "disable"})
    modes = ModeState(fixture.create_gate(), **arguments)
    assert modes.mode == "default"
    assert [modes.cycle() for _ in range(3)] == ["acceptEdits", "plan", "default"]


def test_cycle_visits_modes_in_order(fixture):
    modes = ModeState(fixture.create_gate(), requested="dontAsk", allow_bypass=True)
    assert [modes.label.status, *(modes.cycle() and modes.label.status for _ in range(6))] == [
        "⏵⏵ don't ask on",
        "⏸ manual mode on",
        "⏵⏵ accept edits on",
        "⏸ plan mode on",
        "⏵⏵ bypass permissions on",
        "⏵⏵ auto mode on",
        "⏸ manual mode on",
    ]


def test_bypass_is_available_only_if_enabled_at_launch(fixture):
    fixture.write_settings("project", defaultMode=BYPASS)
    modes = ModeState(fixture.create_gate(), requested="plan")
    fixture.write_settings("project", {"model": "x"})
    fixture.write_settings("user", defaultMode=BYPASS)
    assert modes.cycle() == "auto"
    with pytest.raises(ModeError, match="at launch"):
        modes.pick(BYPASS)


@pytest.mark.parametrize("arguments", [{"requested": BYPASS}, {"allow_bypass": True}])
def test_bypass_is_refused_when_disabled_or_as_root(fixture, monkeypatch, arguments):
    with pytest.raises(ModeError, match="disableBypassPermissionsMode"):
        ModeState(
            fixture.create_gate(settings={"permissions": {"disableBypassPermissionsMode": "disable"}}), **arguments
        )
    monkeypatch.setattr("os.geteuid", lambda: 0)
    with pytest.raises(ModeError, match="root"):
        ModeState(fixture.create_gate(), **arguments)


def test_bypass_default_as_root_is_refused(fixture, monkeypatch):
    fixture.write_settings("user", defaultMode=BYPASS)
    monkeypatch.setattr("os.geteuid", lambda: 0)
    with pytest.raises(ModeError, match="root"):
        ModeState(fixture.create_gate())
    assert BYPASS not in ModeState(fixture.create_gate(), requested="plan").available


def test_bypass_warning_is_shown_once_and_ignores_project_settings(fixture):
    for layer in ("project", "local"):
        fixture.write_settings(layer, {"skipDangerousModePermissionPrompt": True})
    fixture.write_settings("user", deny=["Read(.env)"])
    modes = ModeState(fixture.create_gate(trusted=False), requested=BYPASS)
    assert modes.needs_bypass_warning
    assert not ModeState(fixture.create_gate(trusted=False), "headless", BYPASS).needs_bypass_warning
    modes.accept_bypass_warning()
    assert not ModeState(fixture.create_gate(trusted=False), requested=BYPASS).needs_bypass_warning
    assert json.loads((fixture.home / ".claude/settings.json").read_text())["permissions"] == {"deny": ["Read(.env)"]}


def test_auto_notice_is_returned_once(fixture):
    assert not ModeState(fixture.create_gate(settings={"skipAutoPermissionPrompt": True})).take_auto_notice()
    assert [bool(ModeState(fixture.create_gate()).take_auto_notice()) for _ in range(2)] == [True, False]


def test_desktop_persists_chosen_mode_except_plan(fixture):
    fixture.write_settings("user", defaultMode="manual")
    modes = ModeState(fixture.create_gate(), "desktop")
    modes.pick("acceptEdits")
    modes.pick("plan")
    assert ModeState(fixture.create_gate(), "desktop").mode == "acceptEdits"
    assert ModeState(fixture.create_gate(), "terminal").mode == "default"
    record = fixture.home / ".local/state/sayso/modes.json"
    assert record.stat().st_mode & 0o777 == 0o600 and json.loads(record.read_text())["format"] == 1
    fixture.project = fixture.outside
    assert ModeState(fixture.create_gate(), "desktop").mode == "default"


def test_persisted_mode_is_ignored_if_unavailable_or_corrupt(fixture):
    ModeState(fixture.create_gate(), "desktop", allow_bypass=True).pick(BYPASS)
    assert ModeState(fixture.create_gate(), "desktop", allow_bypass=True).mode == BYPASS
    assert ModeState(fixture.create_gate(), "desktop").mode == "auto"
    fixture.write({"{home}/.local/state/sayso/modes.json": "[1"})
    assert ModeState(fixture.create_gate(), "desktop", allow_bypass=True).mode == "auto"


def test_surface_menu_lists_available_modes(fixture):
    def list_menu_labels(surface, **arguments):
        return [
            SURFACES[surface].label(mode).name
            for mode in ModeState(fixture.create_gate(), surface, **arguments).available
        ]

    assert list_menu_labels("desktop", allow_bypass=True) == [
        "Auto",
        "Manual",
        "Accept edits",
        "Plan",
        "Bypass permissions",
    ]
    assert list_menu_labels("ide") == ["Auto", "Manual", "Edit automatically", "Plan"]
    assert list_menu_labels("cloud") == ["Accept edits", "Plan", "Auto"]


@pytest.mark.parametrize(("surface", "should_ask"), [("terminal", True), ("desktop", False), ("ide", False)])
def test_critical_removal_in_bypass_prompts_only_on_terminal(fixture, surface, should_ask):
    gate = fixture.create_gate()
    flow = ApprovalFlow(gate, lambda request: False, modes=ModeState(gate, surface, BYPASS))
    outcome = flow.resolve("Bash", {"command": "rm -rf ~"})
    assert not outcome and (outcome.by == "person") is should_ask


def test_cloud_surface_allows_edits_but_not_commands(fixture):
    gate = fixture.create_gate()
    flow = ApprovalFlow(gate, modes=ModeState(gate, "cloud", "default"))
    assert flow.resolve("Write", {"file_path": "a.py", "content": ""})
    assert not flow.resolve("Write", {"file_path": ".git/config", "content": ""})
    assert not flow.resolve("Bash", {"command": "touch a"})
