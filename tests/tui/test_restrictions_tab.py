"""The Restrictions tab of the permissions screen."""

from sayso import Gate
from sayso.session.summaries import RestrictionSummary
from tests.support.restrictions import create_project
from tests.support.screens import async_scenario
from tests.tui.test_permissions import open_permissions_screen


@async_scenario
async def test_removal_takes_effect_after_confirmation(tmp_path):
    fixture = create_project(tmp_path)
    session_gate = fixture.create_gate(session_id="s1")
    restriction_id = session_gate.add_restriction("Bash(git push *)")
    async with open_permissions_screen(fixture.create_gate()) as driver:
        driver.press_keys("tab", "tab")
        await driver.wait_for_text(f"deny {restriction_id} agent Bash(git push *)", "session s1")
        driver.press_keys("y", "d", "n", "y", "d")
        await driver.wait_for_text("Remove this restriction? y/n")
        assert session_gate.list_restrictions()
        driver.press_keys("y")
        await driver.wait_for_text("No restrictions are in force.")
        assert not session_gate.list_restrictions()


@async_scenario
async def test_text_from_instruction_file_is_not_markup(tmp_path, monkeypatch):
    summary = RestrictionSummary("f00d12", "file", "[red]no push", "[bold]Never\x1b push", "CLAUDE.md", 7, "ask")
    monkeypatch.setattr(Gate, "list_restrictions", lambda self: [summary])
    async with open_permissions_screen(create_project(tmp_path).create_gate()) as driver:
        driver.press_keys("tab", "tab", "d")
        await driver.wait_for_text(
            "ask f00d12 file [red]no push", r'"[bold]Never\x1b push"', "CLAUDE.md:7", "permanently?"
        )


@async_scenario
async def test_removal_of_file_restriction_without_session_is_permanent(tmp_path):
    fixture = create_project(tmp_path)
    fixture.write({"CLAUDE.md": "Never push.\n"})
    async with open_permissions_screen(fixture.create_gate()) as driver:
        driver.press_keys("tab", "tab")
        await driver.wait_for_text("Never push.")
        driver.press_keys("d", "y")
        await driver.wait_for_text("No restrictions are in force.")
    assert fixture.create_gate("auto", session_id="next").list_restrictions() == []
