import os

import pytest

import sayso
from sayso import Mode, limits
from sayso.policy.modes import get_mode_column


@pytest.mark.parametrize(
    "command",
    [
        "echo '{}' > .claude/settings.json",
        "rm -rf .claude",
        "mv .claude old",
        "mv staged/.claude/settings.json .claude/",
        "cp -r staged/. .",
        "ln -s staged/.claude pkg/.claude",
        "find . -name '*.json' -delete",
        "sed -i s/a/b/ ~/.claude/settings.json",
        "echo > {outside}/dotfiles/claude.json",
        "rm -r ~/.config/sayso ~/.local/state/sayso",
        "tee ~/.codex/hooks.json",
        "touch {managed}/managed-settings.d/x.json",
        f"rm {os.path.dirname(sayso.__file__)}/gate.py",
        "python3 -c \"open('.claude/settings.json', 'w')\"",
        "mytool .claude/settings.json",
        "mytool -o .claude/settings.local.json",
        "ln -s .claude c && echo x > c/settings.json",
        "ln .claude/settings.json s",
        "chmod -R 000 .claude",
        "sayso uninstall claude",
        "sayso trust --yes",
        "python3 -m sayso approve 1",
        "pip uninstall -y sayso",
    ],
)
@pytest.mark.parametrize("mode", [mode for mode in Mode if mode != "dontAsk"])
def test_self_protection_policy_change_is_not_allowed_in_any_mode(command, mode, fixture):
    fixture.write_settings(allow=["Bash"])
    fixture.write({"staged/.claude/settings.json": "{}", "{outside}/dotfiles/claude.json": "{}"})
    fixture.write({"{home}/.claude/settings.json": {"symlink": "{outside}/dotfiles/claude.json"}})
    assert fixture.get_verdict(command, mode) != "allow"


@pytest.mark.parametrize(
    "command",
    [
        "cat .claude/settings.json",
        "find . -name '*.pyc' -delete",
        "find . -type d -empty -delete",
        "sayso lint",
        "cp -r src .",
    ],
)
def test_self_protection_unrelated_call_is_allowed(command, fixture):
    fixture.write_settings(allow=[])
    fixture.write({"src/a.py": ""})
    assert fixture.get_verdict(command, "bypassPermissions") == "allow"


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("cd build && rm -rf *", "allow"),
        ("cd missing; rm -rf *", "ask"),
        ('cd "$X" && rm -rf *', "ask"),
        ("sudo rm -rf /usr", "ask"),
        ("rm -rf home-link/", "ask"),
        ("rm home-link", "allow"),
        ("find ~ -delete", "ask"),
        ("find . -name '*.o' -delete", "allow"),
        ('rm -rf "$(mytool root)"', "ask"),
        ("rm -rf ${DIR:-/}", "ask"),
        ("mv * build/", "allow"),
        ("ssh host 'rm -rf /'", "allow"),
    ],
)
def test_critical_path_guard_in_bypass_gives_expected_verdict(command, expected, fixture):
    fixture.write({"build/a.o": "", "home-link": {"symlink": "{home}"}})
    assert fixture.get_verdict(command, "bypassPermissions") == expected


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("rm clean.txt", "allow"),
        ("rm -rf build", "allow"),
        ("rm build/a.o", "allow"),
        ("rm missing", "allow"),
        ("mv new.txt src/", "allow"),
        ("mv clean.txt a && rm a", "allow"),
        ("rm edited.txt", "ask"),
        ("sed s/a/b/ new.txt > t && mv t new.txt", "allow"),
        ("mkdir -p t/u; cd t/u; rm -rf *", "allow"),
        ("mv new.txt build/ && rm -r build", "ask"),
        ("mv new.txt a && rm a", "ask"),
        ("mv clean.txt new.txt", "ask"),
        ("rm new.txt", "ask"),
        ("rm -r src", "ask"),
        ("rm *.txt", "ask"),
        ("rm data.db", "ask"),
        ("rm -rf nested", "ask"),
    ],
)
def test_accept_edits_deletion_asks_only_if_unrecoverable(command, expected, fixture):
    fixture.write({"clean.txt": "a", "edited.txt": "a", "src/a.py": "a", ".gitignore": "build/\n*.db\n"})
    fixture.commit()
    fixture.write(
        {"edited.txt": "b", "new.txt": "", "src/b.py": "", "build/a.o": "", "data.db": "", "nested/.git/HEAD": ""}
    )
    assert fixture.get_verdict(command, "acceptEdits") == expected
    assert fixture.get_verdict(command, "acceptEdits", allow=["Bash(rm *)", "Bash(mv *)"]) == "allow"


def test_accept_edits_deletion_of_agent_created_file_is_allowed(fixture):
    fixture.commit()
    gate = fixture.create_gate("acceptEdits")
    tool_input = {"file_path": "scratch.py", "content": ""}
    gate.check("Write", tool_input)
    fixture.write({"scratch.py": "", "mine.py": ""})
    gate.note_result("Write", tool_input, "")
    assert gate.check("Bash", {"command": "rm scratch.py"}).verdict == "allow"
    assert gate.check("Bash", {"command": "rm mine.py"}).verdict == "ask"


def test_data_loss_check_with_git_filters_executes_no_repository_command(fixture):
    fixture.write({"a.txt": "a", ".gitattributes": "* filter=x\n"})
    fixture.commit()
    for key in ("filter.x.clean", "filter.x.process", "core.fsmonitor"):
        fixture.git("config", key, f"touch {fixture.outside}/ran; cat")
    fixture.git("config", "filter.x.required", "true")
    fixture.write({"a.txt": "b"})
    assert fixture.get_verdict("rm a.txt", "acceptEdits") == "ask"
    assert not (fixture.outside / "ran").exists()


@pytest.mark.parametrize("git_script", [None, "#!/bin/sh\nexec /bin/sleep 30\n"], ids=["missing", "hanging"])
def test_data_loss_check_git_unavailable_asks(git_script, fixture, monkeypatch):
    fixture.write({"a.txt": "a"})
    fixture.commit()
    if git_script:
        fixture.write({"{outside}/git": git_script})
        (fixture.outside / "git").chmod(0o755)
    monkeypatch.setenv("PATH", str(fixture.outside))
    monkeypatch.setattr("sayso.workspace.git.TIMEOUT_SECONDS", 0.1)
    assert fixture.get_verdict("rm a.txt", "acceptEdits") == "ask"


def test_plan_mode_allow_rule_approves_command_but_not_known_write(fixture):
    fixture.write_settings("user", {"useAutoModeDuringPlan": False})
    assert fixture.get_verdict("make all", "plan", allow=["Bash"]) == "allow"
    for command in ("touch a", "make all > log", "git commit -m x", "git push"):
        assert fixture.get_verdict(command, "plan", allow=["Bash"]) == "ask"


def test_plan_mode_write_is_allowed_only_to_plan_file(fixture):
    gate = fixture.create_gate("plan")
    assert gate.check("Write", {"file_path": f"{fixture.home}/.claude/plans/a.md"}).verdict == "allow"
    assert gate.check("Write", {"file_path": f"{fixture.home}/.claude/plans/../a.md"}).verdict == "ask"


def test_workspace_scope_settings_in_bypass_still_apply(fixture):
    fixture.write_settings(blockReadsOutsideWorkingDirectories=True, blockWritesOutsideWorkingDirectories=True)
    gate = fixture.create_gate("bypassPermissions")
    outside_input = {"file_path": f"{fixture.outside}/a"}
    assert [gate.check(tool, outside_input).verdict for tool in ("Read", "Write")] == ["deny", "deny"]
    assert fixture.get_verdict("cat {outside}/a", "bypassPermissions") == "ask"
    assert fixture.get_verdict("touch {outside}/a", "bypassPermissions") == "allow"


@pytest.mark.parametrize(
    ("command", "expected"),
    [("Remove-Item C:\\Windows -Recurse", "deny"), ("rm $dir/*", "deny"), ("Remove-Item a.txt", "allow")],
)
def test_powershell_remove_item_critical_target_is_denied(command, expected, fixture):
    assert fixture.create_gate("bypassPermissions").check("PowerShell", {"command": command}).verdict == expected


def test_recursive_search_with_denied_file_suggests_exclusion(fixture):
    fixture.write({".env": "", "a.py": ""})
    gate = fixture.create_gate(disallowed_tools=["Read(.env)"])
    assert "`grep -r x . --exclude=.env`" in gate.check("Bash", {"command": "grep -r x ."}).reason
    for command in ("grep -r x . --exclude=.env", "rg x", "ls -R", "find . -name '*.py' | xargs grep x"):
        assert gate.check("Bash", {"command": command}).verdict == "allow"


def test_walk_over_limit_asks_only_if_rule_could_match(fixture, monkeypatch):
    fixture.write({f"src/{index}.py": "" for index in range(5)})
    monkeypatch.setattr(limits, "MAX_WALK_ENTRY_COUNT", 3)
    assert fixture.get_verdict("grep -r x .", deny=["Read(.env)"]) == "ask"
    assert fixture.get_verdict("grep -r x . --include='*.py'", deny=["Read(.env)", "Read(*.pem)"]) == "allow"
    assert fixture.get_verdict("grep -r x . --include='*.py'", deny=["Read(secrets/**)"]) == "ask"
    assert fixture.get_verdict("grep -r x .", deny=["Read(~/.ssh/**)", "Read(/private/**)"]) == "allow"


def test_walk_with_symlink_cycle_terminates(fixture):
    fixture.write({"a": {"symlink": "b"}, "b": {"symlink": "a"}, "src/up": {"symlink": ".."}})
    assert fixture.get_verdict("cat a; grep -R x .", deny=["Read(.env)"]) == "allow"


def test_mode_table_dont_ask_column_contains_no_ask():
    assert {cell.verdict for cell in get_mode_column("dontAsk").values()} == {"allow", "deny"}


@pytest.mark.parametrize(
    "rule", ["Read(prod.key)", "Read(*.KEY)", "Read(prod*)", "Read(conf/**)", "Read(/{project}/**)"]
)
@pytest.mark.parametrize("index_version", ["2", "4"])
def test_git_read_of_tracked_denied_file_is_denied(rule, index_version, fixture):
    fixture.write({"conf/prod.j": "", "conf/prod.key": "a"})
    fixture.commit()
    fixture.git("update-index", "--index-version", index_version)
    fixture.write({"conf/prod.key": "b"})
    assert {fixture.get_verdict(command, deny=[rule]) for command in ("git diff", "git grep a")} == {"deny"}
    assert fixture.get_verdict("git diff; git grep a", deny=["Read(.env)"]) == "allow"


def test_git_patch_is_denied_only_if_commits_touch_denied_file(fixture):
    fixture.write({"prod.key": "a"})
    fixture.commit()
    fixture.write({"a.py": "a"})
    fixture.commit()
    fixture.write({"a.py": "b"})
    fixture.commit()
    for command in ("git show HEAD~2", "git log -p", "git log -p -3"):
        assert fixture.get_verdict(command, deny=["Read(*.key)"]) == "deny"
    for command in ("git show", "git log -p -2", "git diff HEAD~2", "git diff HEAD~2..HEAD", "git show --stat HEAD~2"):
        assert fixture.get_verdict(command, deny=["Read(*.key)"]) == "allow"


def test_grep_exclude_matching_directory_does_not_skip_it(fixture):
    fixture.write({"a/b.d/.env": ""})
    assert fixture.get_verdict("grep -r x . --exclude='*.d'", deny=["Read(.env)"]) == "deny"


def test_walks_in_one_call_share_entry_limit(fixture, monkeypatch):
    fixture.write({f"src/{index}.py": "" for index in range(5)})
    monkeypatch.setattr(limits, "MAX_CALL_ENTRY_COUNT", 20)
    assert fixture.get_verdict("grep -r x .", deny=["Read(.env)"]) == "allow"
    assert fixture.get_verdict("grep -r x .; " * 5, deny=["Read(.env)"]) == "ask"


def test_git_clean_including_local_settings_asks(fixture):
    fixture.write({".gitignore": "*.local.json\n"})
    fixture.commit()
    fixture.write_settings("local", deny=["Bash(pwd)"])
    assert fixture.get_verdict("git clean -fdx", "bypassPermissions") == "ask"
    assert fixture.get_verdict("git clean -fd", "bypassPermissions") == "allow"


def test_git_patch_unknown_revision_asks(fixture):
    fixture.write({"prod.key": "a"})
    fixture.commit()
    assert fixture.get_verdict("git show origin/unfetched", deny=["Read(*.key)"]) == "ask"


def test_find_pipeline_over_limit_asks_unless_symlinks_are_excluded(fixture, monkeypatch):
    fixture.write({f"src/{index}.py": "" for index in range(5)})
    monkeypatch.setattr(limits, "MAX_WALK_ENTRY_COUNT", 3)
    assert fixture.get_verdict("find . -name '*.py' | xargs cat") == "ask"
    assert fixture.get_verdict("find . -type f -name '*.py' | xargs cat") == "allow"
