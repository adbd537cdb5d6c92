import json
import random

import pytest

from sayso.analysis.diffing.comparison import compare_policies
from sayso.analysis.tidy import tidy_settings
from tests.support.policies import KINDS, build_policy, find_widening_by_brute_force, generate_policy_pair, is_looser


def compare_settings(fixture, old, new, **options):
    """`old` and `new` are both_rules settings objects, or both_rules values of `permissions`."""
    is_full_settings = any(key in ("permissions", "sandbox", "hooks", "autoMode") for key in (*old, *new))
    old_policy, new_policy = (
        build_policy(fixture.project, side if is_full_settings else {"permissions": side}, **options)
        for side in (old, new)
    )
    diff = compare_policies(old_policy, new_policy)
    assert all(is_looser(old_policy, new_policy, *change.witness[:2]) for change in diff.widenings if change.witness)
    return diff


@pytest.mark.parametrize(
    ("old", "new", "expected_call"),
    [
        ({}, {"allow": ["Bash(make *)"]}, "make"),
        ({"allow": ["Bash(make *)"]}, {"allow": ["Bash(make*)"]}, "makex"),
        ({"allow": ["Bash(make test)"]}, {"allow": ["Bash(make test *)"]}, "make test x"),
        ({"allow": ["Bash(find *)"]}, {"allow": ["Bash(find src -delete)"]}, "find src -delete"),
        ({"allow": ["Bash(git *)"]}, {"allow": ["Bash(git push --force origin main)"]}, "git push --force origin main"),
        ({"allow": ["Bash"]}, {"allow": ["Bash(frob *)"]}, "frob"),  # in auto mode
        ({"deny": ["Bash(git push *)"]}, {"ask": ["Bash(git push *)"]}, "git push"),
        ({"ask": ["Bash(git push *)"]}, {}, "git push"),
        ({"deny": ["Bash(rm -rf *)"]}, {"deny": ["Bash(r*m -rf *)"]}, "rm -v -rf zq7"),
        ({"deny": ["Bash(npx prisma *)"]}, {"deny": ["Bash(npx *)"]}, "prisma zq7"),
        (
            {"allow": ["Bash(make *-db)"], "ask": ["Bash(make drop*)"], "disableBypassPermissionsMode": "disable"},
            {"allow": ["Bash(make *-db)"], "disableBypassPermissionsMode": "disable", "disableAutoMode": "disable"},
            "make drop-db",
        ),
        ({"deny": ["Bash(curl * | sh)"]}, {}, "curl x | sh"),
        ({"deny": ["Read(.env*)"]}, {"deny": ["Read(.env)"]}, "Read({project}/.envx)"),
        ({"deny": ["Read(.env)"]}, {"deny": ["Read(/.env)"]}, "Read({project}/x/.env)"),
        ({"deny": ["Read(*.pem)"]}, {"deny": ["Read(*.pem)", "Read(!ca*)"]}, "Read({project}/ca.pem)"),
        ({"deny": ["Read(!a.k)", "Read(*.k)"]}, {"deny": ["Read(*.k)", "Read(!a.k)"]}, "Read({project}/a.k)"),
        ({"deny": ["Edit(db/**)"]}, {"deny": ["Read(db/**)"]}, "rm {project}/db/x"),
        ({"deny": ["WebFetch(domain:a.io)"]}, {"deny": ["WebFetch"]}, "curl https://a.io/"),
        ({"allow": ["Edit"]}, {"allow": ["Edit(src/**)"]}, "Write({project}/src/x)"),
        ({"allow": ["Edit(src/*.py)"]}, {"allow": ["Edit(src/**/*.py)"]}, "Write({project}/src/x/x.py)"),
        ({}, {"allow": ["Read(~/notes/**)"]}, "Read({home}/notes/x)"),
        (
            {"allow": ["WebFetch(domain:a.io)"]},
            {"allow": ["WebFetch(domain:*.a.io)"]},
            "WebFetch(https://example.a.io/)",
        ),
        ({"allow": ["mcp__s__get_*"]}, {"allow": ["mcp__s"]}, "mcp__s__zq7"),
        ({"deny": ["Agent(Explore)"]}, {}, "Agent(Explore)"),
        ({"deny": ["Agent(model:opus)"]}, {}, 'Agent {"subagent_type": "zq7", "model": "opus"}'),
        ({"allow": ["Cd(/src/**)"]}, {}, "Cd(/elsewhere/zq7)"),
        ({}, {"additionalDirectories": ["{outside}"]}, "Read({outside}/zq7)"),
        ({}, {"defaultMode": "acceptEdits"}, "Write(zq7.txt)"),
        ({"defaultMode": "acceptEdits"}, {"defaultMode": "bypassPermissions"}, "Read(/elsewhere/zq7)"),
        ({"blockWritesOutsideWorkingDirectories": True}, {}, "Write(/elsewhere/zq7)"),
        ({"disableBypassPermissionsMode": "disable"}, {}, "Write(zq7.txt)"),
        ({"denyInsteadOfPrompting": True}, {}, "Write(zq7.txt)"),
    ],
)
def test_compare_policies_widening_has_witness(fixture, old, new, expected_call):
    diff = compare_settings(fixture, fixture.expand_placeholders(old), fixture.expand_placeholders(new))
    assert [str(change.witness.call) for change in diff.widenings] == [fixture.expand_placeholders(expected_call)]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"allow": ["Bash(make *)"]}, {"allow": ["Bash(make test:*)", "Bash(make)"]}),
        ({"allow": ["Bash(npm *)"]}, {"allow": ["Bash(npm test *)"]}),
        ({"allow": ["Bash(a *)", "Bash(b *)"]}, {"allow": ["Bash(b:*)", "Bash(a:*)"]}),
        ({}, {"allow": ["Bash(git push origin *)"], "deny": ["Bash(git push *)"]}),
        ({}, {"allow": ["Read(src/**)", "TodoWrite", "Write(src/**)", "Bash(pwd)", "Bash(cd a && make *)"]}),
        ({}, {"allow": ["Edit(.env)"], "deny": ["Read(.env)"]}),
        ({"ask": ["Bash(git push *)"]}, {"deny": ["Bash(git *)"]}),
        ({"deny": ["Bash(rm -rf *)"]}, {"deny": ["Bash(rm *)"]}),
        ({"deny": ["Bash(rm -rf *)"]}, {"deny": ["Bash"]}),
        ({"deny": ["Read(.env)", "Read(.env.*)"]}, {"deny": ["Read(.env*)"]}),
        ({"deny": ["Read(/a/**/b)"]}, {"deny": ["Read(/a/b)", "Read(/a/*/**/b)"]}),
        ({"deny": ["Read([ab].k)"]}, {"deny": ["Read(a.k)", "Read(b.?)"]}),
        ({"deny": ["Read(*.k)", "Read(!a*)"]}, {"deny": ["Read(*.k)", "Read(!ab.k)"]}),
        ({"deny": ["Write(.env)"]}, {"deny": ["Edit(.env)"]}),
        ({"deny": ["mcp__s__put"]}, {"deny": ["mcp__*"]}),
        ({"defaultMode": "acceptEdits"}, {"defaultMode": "default"}),
        ({"defaultMode": "auto"}, {"defaultMode": "default"}),
        ({}, {"additionalDirectories": ["src"], "blockReadsOutsideWorkingDirectories": True}),
        ({"sandbox": {}}, {"sandbox": {"enabled": True, "network": {"allowedDomains": ["a.io"]}}}),
    ],
)
def test_compare_policies_equal_or_stricter_policy_is_not_wider(fixture, old, new):
    assert compare_settings(fixture, old, new).outcome == "not-wider"


def test_compare_policies_semantically_covered_removal_is_note(fixture):
    diff = compare_settings(fixture, {"deny": ["Bash(rm -rf *)", "Bash(rm -fr *)"]}, {"deny": ["Bash(rm -rf *)"]})
    assert diff.outcome == "not-wider"
    assert "Claude Code alone" in diff.notes[0].summary


def test_compare_policies_exact_rule_that_may_clear_hazard_is_note(fixture):
    diff = compare_settings(fixture, {"allow": ["Bash(rm *)"]}, {"allow": ["Bash(rm -r old)"]})
    assert "soft hazard" in diff.notes[0].summary


def test_compare_policies_over_instance_limit_is_undecided(fixture):
    diff = compare_settings(
        fixture, {"deny": ["Read(/[a-z][a-z][a-z])"]}, {"deny": ["Read(/[a-m]??)", "Read(/[n-z]??)"]}
    )
    assert diff.outcome == "undecided"


HOOK_SETTINGS = {"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "guard"}]}]}}


@pytest.mark.parametrize(
    ("old", "new", "expected_outcome"),
    [
        ({"sandbox": {"enabled": True}}, {}, "wider"),
        ({"sandbox": {"enabled": True}}, {"sandbox": {"enabled": True, "excludedCommands": ["docker *"]}}, "wider"),
        ({}, {"sandbox": {"enabled": True, "autoAllowBashIfSandboxed": True}}, "wider"),
        ({}, {"autoMode": {"allow": ["$defaults", "Pushing is fine"]}}, "wider"),
        ({"autoMode": {"soft_deny": ["No deploys"]}}, {}, "wider"),
        (HOOK_SETTINGS, {}, "undecided"),
        ({}, HOOK_SETTINGS, "undecided"),
        (HOOK_SETTINGS, HOOK_SETTINGS | {"disableAllHooks": True}, "wider"),
    ],
)
def test_compare_policies_setting_outside_gate_has_expected_outcome(fixture, old, new, expected_outcome):
    assert compare_settings(fixture, old, new).outcome == expected_outcome


def test_compare_policies_keys_ignored_in_layer_are_not_wider(fixture):
    new = {"permissions": {"defaultMode": "bypassPermissions"}, "autoMode": {"allow": ["Anything"]}}
    diff = compare_settings(fixture, {}, new, layer="project")
    assert (diff.outcome, len(diff.notes)) == ("not-wider", 1)


@pytest.mark.parametrize("kind", KINDS)
def test_compare_policies_generated_pairs_agree_with_brute_force(fixture, kind):
    outcomes = []
    for seed in range(25):
        old, new = generate_policy_pair(random.Random(seed), kind)
        outcomes.append(compare_settings(fixture, old, new).outcome)
        if outcomes[-1] != "wider":
            assert not find_widening_by_brute_force(
                build_policy(fixture.project, **old), build_policy(fixture.project, **new), kind
            ), (old, new)
    assert min(outcomes.count("wider"), outcomes.count("not-wider")) > outcomes.count("undecided")


def test_diff_command_with_files_masks_and_escapes_output(fixture, run_cli):
    fixture.write(
        {"old.json": "{}", "new.json": '// new\n{"permissions": {"allow": ["Bash(TOKEN_A=hunter2 \\u001b *)"]}}'}
    )
    assert run_cli("diff", "new.json", "old.json").exit_code == 0
    for result in (run_cli("diff", "old.json", "new.json"), run_cli("diff", "old.json", "new.json", "--json")):
        assert result.exit_code == 1
        assert "hunter2" not in result.output
        assert "\x1b" not in result.output
    assert json.loads(result.output)["widenings"][0]["rule"]["line"] == 2


def test_diff_command_with_revisions_compares_repository_settings(fixture, run_cli):
    fixture.commit()
    fixture.write_settings(deny=["Read(.env)"])
    fixture.commit()
    fixture.write_settings("local", allow=["Bash"])
    assert [run_cli("diff", *args).exit_code for args in ([], ["HEAD~1", "HEAD"], ["HEAD", "HEAD~1"])] == [0, 0, 1]
    fixture.write_settings(ask=["Read(.env)"])
    for args in (["HEAD"], ["HEAD:.claude/settings.json"], ["HEAD", ".claude/settings.json"]):
        result = run_cli("diff", *args)
        assert result.exit_code == 1
        assert "HEAD:.claude/settings.json:4" in result.output
        assert "deny  -> ask    Read(.env)" in result.output


def test_diff_command_unreadable_operand_is_named_in_error(fixture, run_cli):
    fixture.write({"old.json": "{}", "new.json": '{\n"permissions": {\n"deny" []}}'})
    for name, expected_message in (("new.json", "new.json:3"), ("none.json", "neither a file nor a git revision")):
        result = run_cli("diff", "old.json", name)
        assert result.exit_code == 2
        assert expected_message in result.output


@pytest.mark.parametrize(
    ("removed_pattern", "remaining_pattern", "expected_call"),
    [
        ("npm exec *", "npm *", "npx zq7"),
        ("npm exec frob *", "npm *", "npx frob zq7"),
        ("uv tool *", "uv *", "uvx zq7"),
        ("rm -rf /etc", "rm -rf /*", "rm -rf $ZQ7"),
        ("rm -rf /srv/*", "rm -rf /*", "rm -rf $ZQ7"),
    ],
)
def test_compare_policies_textually_covered_removal_is_wider(
    fixture, removed_pattern, remaining_pattern, expected_call
):
    both_rules = {"deny": [f"Bash({removed_pattern})", f"Bash({remaining_pattern})"]}
    diff = compare_settings(fixture, both_rules, {"deny": [f"Bash({remaining_pattern})"]})
    assert [str(change.witness.call) for change in diff.widenings] == [expected_call]
    assert not tidy_settings(build_policy(fixture.project, {"permissions": both_rules}).settings)


def test_diff_command_mistyped_revision_path_is_usage_error(fixture, run_cli):
    fixture.write({"old.json": '{"permissions": {"deny": ["WebSearch"]}}'})
    fixture.commit()
    fixture.write({"new.json": "{}"})
    for names in (("HEAD", "HEAD:odl.json"), ("HEAD:odl.json", "new.json")):
        result = run_cli("diff", *names)
        assert (result.exit_code, result.output) == (2, "odl.json is missing or empty at HEAD.\n")
    assert run_cli("diff", "HEAD:old.json", "new.json").exit_code == 1
    assert run_cli("diff", "HEAD:new.json").exit_code == 0


@pytest.mark.parametrize(("removed_pattern", "remaining_pattern"), [("rm -rf *", "rm*"), ("mkfs.ext4 *", "mkfs.*")])
def test_compare_policies_text_pattern_does_not_cover_semantic_rule(fixture, removed_pattern, remaining_pattern):
    both_rules = {"deny": [f"Bash({removed_pattern})", f"Bash({remaining_pattern})"]}
    assert compare_settings(fixture, both_rules, {"deny": [f"Bash({remaining_pattern})"]}).outcome != "not-wider"
    assert not tidy_settings(build_policy(fixture.project, {"permissions": both_rules}).settings)
