"""Verdicts that depend on the analyzers of Unix programs, which the notation of examples cannot express."""

import pytest

from sayso.effects import catalog
from sayso.effects.interpreter.evaluation import interpret_script
from sayso.model import WHOLE_TREE
from sayso.workspace import Workspace
from tests.support.effects import list_effects

DENY_RULES = ["Read(.env)", "Read(secrets/**)", "Edit(locked/**)"]
BYPASS = "bypassPermissions"


@pytest.fixture(autouse=True)
def project(fixture):
    fixture.write(dict.fromkeys(("README.md", "src/app.py", ".env", "secrets/key.txt", "locked/deep/a.txt"), "x\n"))
    fixture.write({".git/HEAD": "ref: refs/heads/main\n"})
    return fixture.project


@pytest.mark.parametrize(
    "command",
    [
        "grep -r --include='*.py' x .",
        "grep -r --exclude=.env --exclude-dir=secrets x .",
        "rg -g '!secrets' x",
        "rg -t py x",
        "echo a | rg x",
        "find . -name '*.py' | xargs grep -l x | xargs wc -l",
        "find . -name '*.py' -o -name '*.md' | sort | head -n 3 | xargs cat",
        "find src -type f -exec grep -c x {} +",
        "git log --oneline -- src",
        'git diff --stat "$(git merge-base main HEAD)"',
        "jq .env README.md",
        '[ "$(wc -l < README.md | tr -d " ")" -gt 1 ]',
    ],
)
def test_read_excluding_denied_files_is_allowed(command, fixture):
    assert fixture.get_verdict(command, deny=DENY_RULES) == "allow"


@pytest.mark.parametrize(
    "command",
    [
        "grep -r --exclude=.env --exclude=secrets x .",
        "grep -r --exclude='*.md' --include='*.py' x .",
        "rg -g '!secrets' --hidden x",
        "rg -g '!secrets' -uu x",
        "rg -g '!*.txt' -g 'key*' x",
        "echo x | rg -f -",
        "rg x < /dev/null",
        "rg x <&-",
        "find . -name '*.py' -o -exec cat {} +",
        "find . -exec cat {} + -name '*.py'",
        "find . ! -name '*.py' | xargs cat",
        "find . -iname KEY.TXT | xargs cat",
        "find . -name secrets | xargs grep -r x",
        "ls -A | xargs cat",
        "echo -e '\\x2eenv' | xargs cat",
        'n=$(wc -l < README.md); cat "$(echo "/etc/$n")"',
        "diff -r . src",
        "tar cf - .",
        "tar cf - .env -C src app.py",
        "tar cf - -C src -C .. .env",
        "git grep --no-index x -- ':!src'",
        "git show 'main@{10:30}:.env'",
        "git show :0:.env",
        'git show "$(git rev-parse HEAD):.env"',
        "git cat-file -p $(git rev-parse HEAD:.env)",
        "for f in README.md .env; do git show HEAD:$f; done",
        "git grep --no-index x",
        "git diff /dev/null .env",
        'sed "$(cat README.md)" README.md',
        'awk "$(cat README.md)" README.md',
        'jq -n "$(cat README.md)"',
        "test $(cat README.md)",
        "xargs -I cat cat .env <<< echo",
        "ls src | xargs rsync",
    ],
)
def test_read_possibly_including_denied_files_is_not_allowed(command, fixture):
    assert fixture.get_verdict(command, deny=DENY_RULES) != "allow"


@pytest.mark.parametrize(
    "command",
    [
        "find . -maxdepth 1 -name locked -exec rm -r {} +",
        "rm -r $(ls)",
        "cp README.md locked",
        "cp -r src/. locked",
        "mv locked other",
        "tar -xf a.tar -C locked",
        "unzip a.zip -d locked",
        "rsync -a src/ locked/",
        "curl -o locked/a example.com",
        "git checkout -- locked/deep/a.txt",
        "git apply <<< '+++ b/locked/deep/a.txt'",
    ],
)
def test_write_to_denied_directory_is_not_allowed(command, fixture):
    assert fixture.get_verdict(command, BYPASS, deny=DENY_RULES) != "allow"


@pytest.mark.parametrize(
    ("rule", "command"),
    [
        ("git push origin main", "git push"),
        ("git push origin main", "git push origin HEAD"),
        ("git push origin main", "git push origin topic:refs/heads/main"),
        ("git push --force *", "git push origin +topic"),
        ("git push --delete *", "git push origin :topic"),
        ("git branch -D *", "git branch --delete --force topic"),
        ("git push *", "git -c alias.up=push up origin"),
        ("rm *", "printf 'rm\\x20x' | sh"),
        ("rm *", "fd -x rm"),
        ("rm *", "tmux new -d rm x"),
    ],
)
def test_deny_rule_equivalent_form_is_denied(rule, command, fixture):
    assert fixture.get_verdict(command, BYPASS, deny=[f"Bash({rule})"]) == "deny"


def test_git_push_from_denied_branch_to_other_branch_is_allowed(fixture):
    assert fixture.get_verdict("git push origin main:topic", BYPASS, deny=["Bash(git push origin main)"]) == "allow"


@pytest.mark.parametrize(
    ("expression", "is_whole_tree"),
    [
        ("-delete", True),
        ("-mindepth 1 -maxdepth 2 -type f -delete", True),
        ("-name '*' -delete", True),
        ("-delete -name x", True),
        ("-name x -o -delete", True),
        ("! -name x -delete", True),
        ("-name x -delete", False),
        ("-mtime +7 -delete", False),
        ("'(' -name x -o -empty ')' -delete", False),
    ],
)
def test_find_delete_without_selective_test_covers_whole_tree(expression, is_whole_tree, project):
    [invocation] = interpret_script(f"find . {expression}", str(project), Workspace(str(project), "/home"))
    assert (invocation.effects[-1].tree is WHOLE_TREE) == is_whole_tree


def iter_command_names(program):
    yield program.name
    for word in program.subcommands:
        if "*" not in word:
            yield from iter_command_names(program.find_subcommand(word))


def test_git_config_override_is_analyzed_for_every_subcommand(project):
    commands = {
        name.replace("git", "git -c core.pager='rm x'", 1) for name in iter_command_names(catalog.find_program("git"))
    }
    assert [command for command in sorted(commands) if "delete x" not in list_effects(command, project)] == []


def test_every_program_missing_or_unusual_arguments_do_not_raise(project):
    names = {
        name for program in catalog.list_program_names() for name in iter_command_names(catalog.find_program(program))
    }
    workspace = Workspace(str(project), "/home")
    for name in sorted(names):
        for arguments in ("", "''", "$X -", "-- : '@' \"$X\""):
            assert interpret_script(f"command {name} {arguments}", str(project), workspace)
