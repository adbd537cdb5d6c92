import contextlib

from typer.testing import CliRunner

from sayso.cli.app import app as cli
from sayso.cli.permissions import open_recent_gates
from sayso.tui.permissions import PermissionsApp
from tests.support.screens import TerminalDriver, async_scenario

FORCE_PUSH_INPUT = {"command": "git push --force origin main"}


@contextlib.asynccontextmanager
async def open_permissions_screen(gate):
    app = PermissionsApp(gate, lambda: open_recent_gates(gate))
    async with app.run_test(size=(80, 24)):
        driver = TerminalDriver(app)
        await driver.wait_for_text("a add")
        yield driver


@async_scenario
async def test_rules_tab_lists_sources_and_diagnostics(fixture):
    fixture.write_settings("project", allow=["Bash(python *)", "Bash(ls"], deny=["Write(x)"])
    fixture.write_settings("user", deny=["Read([bold]\x1b)"])
    async with open_permissions_screen(fixture.create_gate()) as driver:
        await driver.wait_for_text(
            r"deny Read([bold]\x1b) ~/.claude/settings.json", "! allow Bash(python *) .claude/settings.json"
        )
        await driver.wait_for_text("Bash(ls does nothing", "! deny Write(x)")
        driver.press_keys("end")
        await driver.wait_for_text("project: .claude/settings.json:4")


@async_scenario
async def test_rules_tab_untrusted_rule_shows_reason(fixture):
    fixture.write_settings("project", allow=["Bash(make test)"])
    async with open_permissions_screen(fixture.create_gate(trusted=False)) as driver:
        await driver.wait_for_text("Not in force", "sayso trust")


@async_scenario
async def test_rules_tab_add_and_remove_apply_immediately(fixture):
    session_gate = fixture.create_gate()
    async with open_permissions_screen(fixture.create_gate()) as driver:
        driver.press_keys("a", "up", "tab", *"Bash(ls *", "enter")
        await driver.wait_for_text("New deny rule in project settings", "Did you mean `Bash(ls *)`?")
        driver.press_keys(")", "enter")
        await driver.wait_for_text("Saved deny Bash(ls *) in .claude/settings.json.")
        assert session_gate.check("Bash", {"command": "ls"}).verdict == "deny"
        driver.press_keys("d")
        await driver.wait_for_text("Remove deny `Bash(ls *)`")
        driver.press_keys("escape", "y")
        await driver.wait_for_text("1 rule")
        driver.press_keys("d", "y")
        await driver.wait_for_text("Removed deny Bash(ls *)")
        assert session_gate.check("Bash", {"command": "ls"})
        driver.press_keys("escape")
        await driver.wait_until(lambda: driver.app.return_code == 0)


@async_scenario
async def test_rules_tab_managed_rule_and_invalid_file_are_not_modified(fixture):
    fixture.write_settings("managed", deny=["WebFetch"])
    fixture.write({".claude/settings.local.json": "{broken"})
    async with open_permissions_screen(fixture.create_gate()) as driver:
        await driver.wait_for_text("not valid JSON")
        driver.press_keys("end", "d", "y")
        await driver.wait_for_text("cannot be changed here")
        driver.press_keys("a", *"Read(a)", "enter")
        await driver.wait_for_text("Could not save")
    assert (fixture.project / ".claude/settings.local.json").read_text() == "{broken"
    assert fixture.create_gate().hides("WebFetch")


@async_scenario
async def test_rules_tab_with_1000_rules_filters_and_reloads(fixture):
    fixture.write_settings("user", allow=[f"Bash(make task{number})" for number in range(1000)])
    async with open_permissions_screen(fixture.create_gate()) as driver:
        await driver.wait_for_text("1,000 rules")
        driver.press_keys("end")
        await driver.wait_for_text("❯ allow Bash(make task999)")
        driver.press_keys("/", *"task73)", "enter")
        await driver.wait_until(lambda: len(driver.app.permissions_screen.rules_tab.rows.items) == 1)
        fixture.write_settings("project", deny=["Bash(just task73)"])
        await driver.wait_for_text("Bash(just task73)", "1,001 rules")


@async_scenario
async def test_try_tab_shows_all_modes_without_running_command(fixture):
    fixture.write_settings(deny=["Read(.env)"])
    async with open_permissions_screen(fixture.create_gate()) as driver:
        driver.press_keys("shift+tab", *"touch quux")
        await driver.wait_for_text(
            "`touch quux`", "Manual ask", "Accept edits allow", "Plan ask", "Auto allow", "Don't ask deny"
        )
        await driver.wait_for_text("Bypass permissions allow")
        await driver.replace_text("Read(.env)")
        await driver.wait_for_text("Bypass permissions deny")
    assert not (fixture.project / "quux").exists()


@async_scenario
async def test_blocked_tab_retry_applies_to_other_session(fixture):
    fixture.commit()
    agent_gate = fixture.create_gate("auto", session_id="elsewhere")
    assert agent_gate.check("Bash", FORCE_PUSH_INPUT).verdict == "deny"
    async with open_permissions_screen(fixture.create_gate()) as driver:
        driver.press_keys("tab", "r")
        await driver.wait_for_text(FORCE_PUSH_INPUT["command"], "may make this exact call once")
    assert [agent_gate.check("Bash", FORCE_PUSH_INPUT).verdict for _ in range(2)] == ["allow", "deny"]


def test_permissions_command_without_terminal_fails():
    result = CliRunner().invoke(cli, ["permissions"])
    assert result.exit_code == 2 and "needs a terminal" in result.stderr
