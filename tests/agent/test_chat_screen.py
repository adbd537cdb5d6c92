"""End-to-end sessions on the chat screen, with a scripted model."""

import json

import pytest

from tests.support.mock_model import Call, Raw
from tests.support.screens import async_scenario, list_tool_results, open_chat
from tests.support.user_hooks import build_command_hook, build_hook_settings

RENAME_CALL = Call("Edit", {"file_path": "cart.py", "old_string": "tot ", "new_string": "total "})
PLAN_CALL = Call("ExitPlanMode", {"plan": "Rename tot."})


def build_bash_call(text):
    return Call("Bash", {"command": text})


def dump_last_messages(driver):
    return json.dumps(driver.model.requests[-1]["messages"])


@pytest.fixture
def cart_fixture(fixture):
    fixture.write({"cart.py": "tot = 1\n", "check.sh": "grep -c total cart.py\n"})
    fixture.commit()
    return fixture


@async_scenario
async def test_chat_accept_edits_prompts_only_for_command(cart_fixture):
    script = [Call("Read", {"file_path": "cart.py"}), RENAME_CALL, build_bash_call("sh check.sh"), "It **passes**."]
    async with open_chat(cart_fixture, script, "acceptEdits") as driver:
        await driver.send_message("Rename tot, then test")
        await driver.wait_for_question(
            "Run this command?", "sh check.sh", "Effects", "Risk", "no rule allows it", "accept edits on"
        )
        assert (cart_fixture.project / "cart.py").read_text() == "total = 1\n"
        await driver.choose_option("Yes")
        await driver.wait_for_text("It passes.")
        assert list_tool_results(driver.model) == ["1\ttot = 1", "Edited cart.py.", "1"]


@async_scenario
async def test_chat_plan_approval_switches_mode_and_model(cart_fixture):
    async with open_chat(
        cart_fixture, [RENAME_CALL, PLAN_CALL, PLAN_CALL, RENAME_CALL], plan_model="local:strong", effort="high"
    ) as driver:
        await driver.wait_until_idle()
        driver.submit_text("/plan rename tot")
        await driver.wait_for_question("plan mode changes nothing", "plan mode on", "local:strong")
        driver.press_keys("up", "tab", *"plan first", "enter")
        await driver.choose_option("No, keep planning")
        await driver.send_message("Go on")
        await driver.wait_for_question("Approve this plan?", "Rename tot.", "Yes, and use auto mode")
        assert (cart_fixture.project / "cart.py").read_text() == "tot = 1\n"
        await driver.choose_option("Yes, manually approve edits")
        await driver.wait_for_question("-tot = 1", "+total = 1", "manual mode on")
        await driver.choose_option("Yes")
        await driver.wait_until_idle()
        assert (cart_fixture.project / "cart.py").read_text() == "total = 1\n"
        assert [request["model"] for request in driver.model.requests] == ["strong"] * 3 + ["mock"] * 2


@async_scenario
async def test_chat_edited_plan_survives_context_clear(cart_fixture):
    cart_fixture.write_settings("user", {"showClearContextOnPlanAccept": True})
    async with open_chat(cart_fixture, [PLAN_CALL], "plan") as driver:
        await driver.send_message("a long story")
        await driver.wait_for_question("Approve this plan?")
        driver.press_keys("ctrl+g", *"1 step: ")
        await driver.wait_for_text("1 step: Rename tot.")
        driver.press_keys("ctrl+g")
        await driver.choose_option("Yes, clear context")
        await driver.wait_for_text("Done.", "auto mode on")
        assert "1 step: Rename tot." in dump_last_messages(driver) and "a long story" not in dump_last_messages(driver)


@async_scenario
async def test_chat_refusal_with_comment_continues_turn(cart_fixture):
    cart_fixture.write({"notes/draft.md": "mine", "notes/old.log": ""})
    async with open_chat(
        cart_fixture, [build_bash_call("rm -rf notes"), build_bash_call("rm notes/old.log")], size=(80, 24)
    ) as driver:
        await driver.send_message("Clean up")
        await driver.wait_for_question("rm -rf notes", "deletes notes (recursively)", "high: may not be undone", "No")
        driver.press_keys("up", "tab", *"only the 1 log", "enter")
        await driver.wait_for_question("deletes notes/old.log")
        await driver.choose_option("Yes")
        await driver.wait_for_text("Done.")
        assert "The user said no: only the 1 log" in list_tool_results(driver.model)[0]
    assert [path.name for path in (cart_fixture.project / "notes").iterdir()] == ["draft.md"]


@async_scenario
async def test_chat_saved_rule_persists_across_sessions(cart_fixture):
    async with open_chat(cart_fixture, [build_bash_call("sh check.sh")]) as driver:
        await driver.send_message("Test")
        await driver.choose_option("Yes, and don't ask again")
        await driver.wait_for_text("Saved allow", ".claude/settings.local.json", "Done.")
    async with open_chat(cart_fixture, [build_bash_call("sh check.sh")]) as driver:
        await driver.send_message("Test again")
        await driver.wait_for_text("Done.")
        assert "Exit status 1" in list_tool_results(driver.model)[0]


@async_scenario
async def test_prompt_edited_rule_is_saved_in_selected_scope(cart_fixture):
    async with open_chat(cart_fixture, [build_bash_call("mkdir out")]) as driver:
        await driver.send_message("Make a directory")
        await driver.wait_for_question("Bash(mkdir *) (local)")
        driver.press_keys("s", "s", "e")
        await driver.wait_for_text("Don't ask again for ─")
        await driver.replace_text([*"Bash(sh *)", "enter"])
        await driver.wait_for_text("would let any code run")
        await driver.replace_text([*"Bash(mkdir out)", "enter"])
        await driver.wait_for_text("Done.")
    assert json.loads((cart_fixture.home / ".claude/settings.json").read_text())["permissions"]["allow"] == [
        "Bash(mkdir out)"
    ]


@async_scenario
async def test_chat_paused_auto_mode_resumes_after_retry(cart_fixture):
    cart_fixture.write({"cart.py": "unsaved work\n"})
    reset_call = build_bash_call("git reset --hard")
    script = [build_bash_call("git checkout -- ."), build_bash_call("git restore ."), reset_call, reset_call, "Reset."]
    async with open_chat(cart_fixture, script, "auto") as driver:
        await driver.send_message("Look around")
        await driver.wait_for_question("Auto mode is paused", "git reset --hard", "auto mode on (paused)")
        await driver.wait_until(lambda: driver.view.count("Denied") == 2)
        driver.press_keys("escape")
        await driver.wait_until_idle()
        assert (cart_fixture.project / "cart.py").read_text() == "unsaved work\n"
        driver.submit_text("/permissions")
        await driver.wait_for_text("Recently blocked")
        driver.press_keys("tab")
        await driver.wait_for_text("git reset --hard", "git restore .", "git checkout -- .")
        driver.press_keys("r")
        await driver.wait_for_text("may make this exact call once")
        driver.press_keys("escape")
        await driver.wait_for_text("Reset.")
        await driver.wait_until(lambda: "(paused)" not in driver.view)
        assert "allows one retry" in dump_last_messages(driver)
    assert (cart_fixture.project / "cart.py").read_text() == "tot = 1\n"


@async_scenario
async def test_chat_bypass_mode_enforces_deny_rules_and_hooks(cart_fixture, monkeypatch):
    monkeypatch.setattr("os.geteuid", lambda: 1000)
    hook_settings = build_hook_settings(build_command_hook("echo frozen >&2; exit 2"), matcher="Edit")
    cart_fixture.write_settings("user", hook_settings | {"permissions": {"deny": ["Bash(rm *)"]}})
    async with open_chat(
        cart_fixture, [build_bash_call("rm cart.py"), RENAME_CALL, build_bash_call("touch made")], "bypassPermissions"
    ) as driver:
        await driver.choose_option("Yes, I accept")
        await driver.send_message("Go")
        await driver.wait_for_text(
            "Done.", "bypass permissions on", "deny rule Bash(rm *)", "refused this call: frozen"
        )
    assert (cart_fixture.project / "cart.py").read_text() == "tot = 1\n" and (cart_fixture.project / "made").exists()


@async_scenario
async def test_chat_declined_bypass_warning_exits(cart_fixture, monkeypatch):
    monkeypatch.setattr("os.geteuid", lambda: 1000)
    async with open_chat(cart_fixture, mode="bypassPermissions") as driver:
        await driver.wait_for_question("container or VM")
        driver.press_keys("enter")
        await driver.wait_until(lambda: driver.app.return_code == 1)
    assert not (cart_fixture.home / ".claude/settings.json").exists()


@pytest.mark.parametrize("should_trust", [True, False])
@async_scenario
async def test_chat_untrusted_project_prompts_before_running_hooks(cart_fixture, should_trust):
    permissions = {"allow": ["Bash(make *)"], "defaultMode": "acceptEdits"}
    cart_fixture.write_settings(
        "project",
        build_hook_settings(build_command_hook("touch ran"), event="SessionStart") | {"permissions": permissions},
    )
    async with open_chat(cart_fixture, mode=None, trusted=False) as driver:
        await driver.wait_for_question("Trust this project?", "hook touch ran", "allow Bash(make *)")
        await driver.choose_option("Yes" if should_trust else "No")
        await driver.send_message("Hello")
        await driver.wait_for_text("Done.", "accept edits on" if should_trust else "manual mode on")
    assert (
        (cart_fixture.project / "ran").exists()
        is should_trust
        is cart_fixture.create_gate(trusted=None).store.is_trusted()
    )


@async_scenario
async def test_chat_shift_tab_cycles_mode(cart_fixture):
    async with open_chat(cart_fixture, mode=None) as driver:
        await driver.wait_for_text("⏵⏵ auto mode on", "sayso answers for you")
        for status in ("⏸ manual mode on", "⏵⏵ accept edits on", "⏸ plan mode on", "⏵⏵ auto mode on"):
            driver.press_keys("shift+tab")
            await driver.wait_for_text(status)


@pytest.mark.parametrize("key", ["ctrl+c", "ctrl+d", "escape"])
@async_scenario
async def test_prompt_dismissal_refuses_and_ends_turn(cart_fixture, key):
    async with open_chat(cart_fixture, [[build_bash_call("touch a"), build_bash_call("touch b")]]) as driver:
        await driver.send_message("Go")
        await driver.wait_for_question("touch a")
        driver.press_keys(key)
        await driver.wait_for_text("Refused")
        await driver.send_message("And now?")
        await driver.wait_for_text("Done.")
        first, second = list_tool_results(driver.model)
        assert "said no" in first and "stopped" in second and len(driver.model.requests) == 2
    assert not (cart_fixture.project / "a").exists() and not (cart_fixture.project / "b").exists()


@async_scenario
async def test_chat_exit_during_prompt_runs_no_command(cart_fixture):
    async with open_chat(cart_fixture, [build_bash_call("touch a")]) as driver:
        await driver.send_message("Go")
        await driver.wait_for_question("touch a")
    assert not (cart_fixture.project / "a").exists()


@async_scenario
async def test_prompt_long_command_is_escaped_and_scrollable(cart_fixture):
    script = [build_bash_call("touch 'a\x1b[2K\r[bold]b'" + "\n" * 60 + "rm cart.py")]
    async with open_chat(cart_fixture, script, size=(80, 24)) as driver:
        await driver.send_message("Go")
        await driver.wait_for_question(
            r"touch 'a\x1b[2K\r[bold]b'", "more lines: PgDn", "deletes cart.py", "No", "manual mode on"
        )
        driver.press_keys(*["pagedown"] * 40)
        await driver.wait_until(lambda: any(line.startswith("│ rm cart.py") for line in driver.lines))
        assert all(line.isprintable() for line in driver.lines)


@async_scenario
async def test_prompt_long_content_keeps_options_visible(cart_fixture):
    script = [build_bash_call("; ".join(f"frob{number} {'y' * 90}" for number in range(40)))]
    async with open_chat(cart_fixture, script, size=(80, 24)) as driver:
        await driver.send_message("Go")
        await driver.wait_for_question("frob0", "more lines: PgDn", "(and 39 more)", "3. No", "manual mode on")


@async_scenario
async def test_chat_model_error_is_shown_and_history_is_retained(cart_fixture):
    error_response = Raw(400, '{"error": {"message": "The model is down."}}')
    async with open_chat(cart_fixture, [build_bash_call("cat cart.py"), error_response]) as driver:
        await driver.send_message("First")
        await driver.wait_for_text(
            "local:mock did not answer: The model is down (HTTP status 400).", "conversation is kept"
        )
        await driver.send_message("Second")
        await driver.wait_for_text("Done.")
        assert (
            list_tool_results(driver.model) == ["tot = 1"]
            and "First" in dump_last_messages(driver)
            and "Second" in dump_last_messages(driver)
        )


@async_scenario
async def test_chat_escape_interrupts_command(cart_fixture):
    cart_fixture.write_settings("user", allow=["Bash"])
    async with open_chat(cart_fixture, [build_bash_call("touch started; sleep 600; touch finished")]) as driver:
        await driver.send_message("Go")
        await driver.wait_until((cart_fixture.project / "started").exists)
        driver.submit_text("Never mind")
        await driver.wait_for_text("To send when this turn ends")
        driver.press_keys("escape")
        await driver.wait_for_text("Interrupted.", "Done.")
        assert "stopped" in list_tool_results(driver.model)[0] and "Never mind" in dump_last_messages(driver)


@async_scenario
async def test_chat_without_model_shows_setup_help(cart_fixture):
    async with open_chat(cart_fixture, model=None) as driver:
        await driver.wait_for_text("No model is set", "--model", "options.json", "no model")
        driver.submit_text("/model nonsense:")
        await driver.wait_for_text("nonsense:")
        driver.submit_text("/model local:mock")
        await driver.send_message("Hello")
        await driver.wait_for_text("Done.")


@async_scenario
async def test_slash_commands_show_output_and_update_session(cart_fixture):
    cart_fixture.write({"{outside}/a.txt": "far"})
    async with open_chat(cart_fixture, [Call("Read", {"file_path": str(cart_fixture.outside / "a.txt")})]) as driver:
        await driver.wait_until_idle()
        for line, expected in {
            "/help": "/permissions",
            "/nothing": "There is no command",
            "/add-dir missing": "is not a directory",
            "/add-dir ../outside": "to the workspace for this session",
            "/mode": "(Recommended)",
            "/mode bypassPermissions": "Bypass mode",
            "/mode dontAsk": "don't ask on",
            "/effort max": "local:mock · max",
        }.items():
            driver.submit_text(line)
            await driver.wait_for_text(expected)
        await driver.send_message("Read it")
        await driver.wait_for_text("Done.")
        assert list_tool_results(driver.model) == ["1\tfar"]
        driver.submit_text("/clear")
        await driver.wait_until(lambda: "Done." not in driver.view)
        await driver.send_message("Afresh")
        await driver.wait_for_text("Done.")
        assert "Read it" not in dump_last_messages(driver)


@async_scenario
async def test_subagent_call_prompts_user(cart_fixture):
    script = [Call("Agent", {"description": "renamer", "prompt": "Rename it"}), RENAME_CALL, "Renamed.", "All done."]
    async with open_chat(cart_fixture, script) as driver:
        await driver.send_message("Delegate")
        await driver.wait_for_question("Make this edit? (subagent: renamer)")
        await driver.choose_option("Yes")
        await driver.wait_for_text("All done.")
        assert list_tool_results(driver.model) == ["Renamed."]
        assert "Agent" not in [tool["function"]["name"] for tool in driver.model.requests[1]["tools"]]


@async_scenario
async def test_prompt_during_typing_is_deferred(cart_fixture):
    async with open_chat(cart_fixture, [build_bash_call("touch a")]) as driver:
        app = driver.app

        def start_typing():  # called just when the prompt is about to open
            del app._is_user_busy
            app.composer.text, app.composer.last_key_time = "half a sent", float("inf")
            return app._is_user_busy()

        app._is_user_busy = start_typing
        await driver.send_message("Go")
        await driver.wait_for_text("Bash(touch a)")
        await driver.wait_for_text("a prompt comes when you pause")
        assert driver.app.question is None
        driver.app.composer.last_key_time = 0
        await driver.choose_option("No")
        assert driver.app.composer.text == "half a sent"


@async_scenario
async def test_prompt_during_input_delay_ignores_keys(cart_fixture, monkeypatch):
    monkeypatch.setattr("sayso.tui.question._INPUT_DELAY_SECONDS", 600)
    async with open_chat(cart_fixture, [build_bash_call("touch a")]) as driver:
        await driver.send_message("Go")
        await driver.wait_for_text("Run this command?", "waiting for your answer")
        driver.press_keys("enter", *"1 more", "enter", "tab", "enter", "escape")
        await driver.wait_for_text("Refused")
    assert not (cart_fixture.project / "a").exists() and not cart_fixture.create_gate().settings.rules


@async_scenario
async def test_subagent_refusal_ends_main_turn(cart_fixture):
    script = [Call("Agent", {"description": "renamer", "prompt": "Rename it"}), RENAME_CALL]
    async with open_chat(cart_fixture, script) as driver:
        await driver.send_message("Delegate")
        await driver.choose_option("No")
        await driver.wait_until_idle()
        assert len(driver.model.requests) == 2
        await driver.send_message("And now?")
        await driver.wait_for_text("Done.")
        assert "subagent was stopped" in list_tool_results(driver.model)[0]
