"""The files and branches that a command affects without naming them, tested in a git repository."""

import pytest

BYPASS_MODE = "bypassPermissions"
LOCAL_SETTINGS_PATH = ".claude/settings.local.json"


@pytest.fixture(autouse=True)
def create_repository(fixture):
    fixture.write(dict.fromkeys(("README.md", "package.json", "src/app.py", "docs/a.md", "docs/b.py", ".env"), "x\n"))
    fixture.write({".gitignore": ".env\nbuild/\n", "{outside}/o.txt": "x\n"})
    fixture.write_settings(allow=[])
    fixture.commit()


def parametrize_verdicts(commands_by_verdict):
    cases = [(command, verdict) for verdict, commands in commands_by_verdict.items() for command in commands]
    return pytest.mark.parametrize(("command", "expected"), cases)


@parametrize_verdicts(
    {
        "allow": [
            "find docs -type f | xargs cat",
            "find docs -type f -exec cat {} +",
            "grep -rl x docs | xargs cat",
            "rg -l x | xargs cat",
            "fd -t f | xargs cat",
            "git grep -l x | xargs cat",
        ],
        "ask": [
            "find docs | xargs cat",
            "find docs ! -type f | xargs cat",
            "find docs -type f -o -type l | xargs cat",
            "find -L docs -type f | xargs cat",
            "rg -L --files | xargs cat",
            "fd -t f -t l | xargs cat",
            "git ls-files | xargs cat",
        ],
    }
)
def test_file_selection_with_symlink_outside_workspace_asks_unless_regular_files_only(command, expected, fixture):
    fixture.write({"docs/link": {"symlink": "{outside}/o.txt"}})
    fixture.commit()
    assert fixture.get_verdict(command) == expected


@parametrize_verdicts(
    {
        "allow": ["find . -type f | xargs sort", "rg -l x src | xargs sort"],
        "ask": [f"{lister} | xargs sort" for lister in ("ls", "git ls-files -o", "rg -l x", "grep -rl x", "fd")],
    }
)
def test_xargs_option_like_file_name_asks_unless_directory_prefixed(command, expected, fixture):
    fixture.write({"-oout": "x\n"})
    assert fixture.get_verdict(command) == expected


@parametrize_verdicts(
    {
        "ask": [
            "ls | xargs rm -rf",
            "rm -rf $(ls)",
            "ls -t | sort | xargs rm -rf",
            "find . -type f ! -name '*.json' | xargs rm",
            "npx rimraf ~",
            "npx rimraf '*'",
            "npx rimraf .claude",
            "npx del-cli '**/*.json'",
            "python3 -c \"import shutil; shutil.rmtree('/')\"",
            "pipx uninstall-all",
        ],
        "allow": [
            "ls | grep old | xargs rm -rf",
            "ls -t | tail -n 1 | xargs rm -rf",
            "cd docs && ls | xargs rm -rf",
            "npx rimraf build 'src/**/*.pyc'",
            "npx prettier --check .claude/settings.json",
            "python3 -m json.tool .claude/settings.json",
        ],
    }
)
def test_guards_indirect_deletion_of_protected_paths_asks(command, expected, fixture):
    assert fixture.get_verdict(command, BYPASS_MODE) == expected


@parametrize_verdicts(
    {
        "deny": [
            "git push --all",
            "git checkout -b main; git push",
            "git checkout -b dev && git checkout - && git push",
            "git switch -c dev && git switch main && git push origin HEAD",
            "git switch -c dev && git branch -M main && git push",
            "git push origin 'refs/heads/*:refs/heads/*'",
            "b=$(git branch --show-current); git switch -c dev; git push origin $b",
            "git -C {outside} switch dev && git push",
        ],
        "ask": [
            'git switch "$B" && git push',
            "gh pr checkout 1 && git push",
            "git switch main || git switch master; git push",
        ],
        "allow": [
            "git checkout -b dev && git push -u origin HEAD",
            "git switch -c dev && git push",
            "git checkout -t origin/dev && git push",
            'git switch -c dev && git push origin "$(git rev-parse --abbrev-ref HEAD)"',
            "git push --tags",
            "git worktree add -b dev trees/dev && cd trees/dev && git push",
        ],
    }
)
def test_push_rule_after_branch_switch_matches_current_branch(command, expected, fixture):
    assert fixture.get_verdict(command, BYPASS_MODE, deny=["Bash(git push origin main)"]) == expected


def test_push_rule_on_topic_branch_denies_only_pushes_of_main(fixture):
    fixture.git("switch", "-c", "a/topic")
    fixture.git("pack-refs", "--all")
    commands = ("git push", "git checkout main && git merge a/topic && git push", "git push --all")
    verdicts = [fixture.get_verdict(command, BYPASS_MODE, deny=["Bash(git push origin main)"]) for command in commands]
    assert verdicts == ["allow", "deny", "deny"]


@pytest.mark.parametrize(
    ("changed_path", "command", "expected"),
    [
        (LOCAL_SETTINGS_PATH, "git clean -fd", "ask"),
        (LOCAL_SETTINGS_PATH, "git stash -u", "ask"),
        (LOCAL_SETTINGS_PATH, "git stash --all", "ask"),
        (LOCAL_SETTINGS_PATH, "git clean -fd -e .claude", "allow"),
        (LOCAL_SETTINGS_PATH, "git clean -fdX", "allow"),
        (LOCAL_SETTINGS_PATH, "git clean -fdx src", "allow"),
        (LOCAL_SETTINGS_PATH, "git stash", "allow"),
        (LOCAL_SETTINGS_PATH, "git reset --hard", "allow"),
        (".claude/settings.json", "git restore .", "ask"),
        (".claude/settings.json", "git reset --hard", "ask"),
        (".claude/settings.json", "git stash", "ask"),
        (".claude/settings.json", "git restore . ':!.claude'", "allow"),
        ("docs/a.md", "git checkout -- .", "deny"),
        ("docs/new.md", "git clean -fdx", "deny"),
        ("src/app.py", "git checkout -- .", "allow"),
        ("src/new.py", "git clean -fdx", "allow"),
    ],
)
def test_git_discard_with_changed_file_affects_only_changed_files(changed_path, command, expected, fixture):
    fixture.write({changed_path: "{}\n"})
    assert fixture.get_verdict(command, BYPASS_MODE, deny=["Edit(docs/**)"]) == expected


@pytest.mark.parametrize("command", ["git checkout HEAD~ -- .", "git restore -s HEAD~ .", "git reset --hard HEAD~"])
@pytest.mark.parametrize(("changed_path", "expected"), [(".claude/settings.json", "ask"), ("src/app.py", "allow")])
def test_git_restore_from_earlier_commit_asks_for_settings_changes(command, changed_path, expected, fixture):
    fixture.write({changed_path: "{}\n"})
    fixture.commit()
    assert fixture.get_verdict(command, BYPASS_MODE) == expected


@parametrize_verdicts(
    {
        "deny": ["npx rimraf docs", "npm pkg set a=b", "pandoc README.md -o docs/a.md", "prettier -w docs/a.md"],
        "ask": ["prettier --write .", "prettier --write '**/*.{md,ts}'", "npx biome format --write", "deno fmt docs"],
        "allow": [
            "black .",
            "ruff format",
            "go fmt ./...",
            "prettier --write src",
            "prettier --check .",
            "npm pkg get",
        ],
    }
)
def test_edit_rule_indirect_write_matches_affected_files(command, expected, fixture):
    assert fixture.get_verdict(command, BYPASS_MODE, deny=["Edit(docs/*.md)", "Edit(package.json)"]) == expected


@parametrize_verdicts(
    {
        "deny": [
            "git add -f .env",
            "git add -f .",
            "git ls-files -oi --exclude-standard | xargs cat",
            "docker compose config",
            "npx dotenv -p KEY",
            "find . -type f -not -name '*.md' | xargs cat",
            "find . -type f -not -name '.env*' -o -name .env | xargs cat",
            "find . -not -name '.env*' | xargs grep -r x",
            "git grep --no-index x -- . ':!docs'",
        ],
        "ask": [
            "git stash -a && git stash show -p -u",
            "python3 -c \"p = '.env'; print(p); load(p)\"",
            "python3 -c \"os.path.exists('.env') and load(Path('.env'))\"",
        ],
        "allow": [
            "git add .",
            "docker compose config --services",
            "find . -type f -not -name '.env*' | xargs grep x",
            "find . ! -path './.*' -type f | xargs wc -l",
            "git grep --no-index x -- . ':!.env*'",
            "python3 -c \"print('.env', os.path.exists('.env'), Path('.env').exists(), s.replace('.env', 'x'))\"",
        ],
    }
)
def test_read_rule_indirect_read_matches_affected_files(command, expected, fixture):
    assert fixture.get_verdict(command, BYPASS_MODE, deny=["Read(.env)"]) == expected


def test_git_grep_exclude_pathspec_skips_denied_file(fixture):
    commands = ("git grep x -- . ':!docs'", "git grep x -- ':(exclude)docs/a*'", "cd src && git grep x -- .. ':!docs'")
    assert [fixture.get_verdict(command, deny=["Read(a.md)"]) for command in commands] == ["allow", "allow", "deny"]


@parametrize_verdicts(
    {
        "allow": [
            "jq 'select(.x == \"test env\")' package.json",
            "cat package.json | python3 -m json.tool",
            "git config --list",
            "git remote -v",
            "mypy --version",
        ],
        "ask": [
            "jq -n '\"\\(env)\"'",
            'sed -n "$(grep -n x docs/a.md docs/b.py | cut -d: -f1)p" README.md',
            'sed -n "$(grep -n x README.md | { read -n 2 a; cut -d: -f1; })p" README.md',
            "ssh -G host",
            *(f"{program} --help" for program in ("nox", "gulp", "rails", "vagrant", "mvn", "yarn")),
        ],
    }
)
def test_default_mode_without_rules_allows_only_proven_reads(command, expected, fixture):
    assert fixture.get_verdict(command) == expected


@pytest.mark.parametrize("name", ["json.py", "argparse/__init__.py"])
def test_python_module_shadowing_standard_library_asks(name, fixture):
    fixture.write({name: "x\n"})
    assert fixture.get_verdict("python3 -m json.tool package.json") == "ask"


@parametrize_verdicts(
    {"ask": ["git config -l", "git remote -v", "git config remote.up.url"], "allow": ["git config user.name"]}
)
def test_git_config_read_containing_credential_asks(command, expected, fixture):
    fixture.git("remote", "add", "up", "https://me:hunter2@example.com/a.git")
    assert fixture.get_verdict(command) == expected
