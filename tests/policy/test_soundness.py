"""Calls that resemble safe ones but must not be allowed, next to the safe calls that must be."""

import pytest


@pytest.fixture
def project(fixture):
    fixture.write({"a.txt": "a", "src/app.py": "b", ".env": "T=1", "{outside}/o.txt": "o", ".gitignore": "build/\n"})
    fixture.commit()
    return fixture


@pytest.mark.parametrize(
    "command",
    [
        "x=$(cat a.txt); echo $((x))",
        "x='a[$(touch b)]'; echo $((x))",
        "x='a[$(touch b)]'; [[ $x -eq 1 ]]",
        "x='$(touch b)'; echo ${x@P}",
        "read 'a[$(touch b)]' <<< 1",
        "declare -n r=PATH; r=.; ls",
        "for PATH in .; do ls; done",
        "echo ${PATH:=.}; : $((PATH=0)); ls",
        "read PATH <<< .; ls",
        "unset PATH; ls",
        "declare -a a='($(touch b))'",
        "a=(); declare a='($(touch b))'",
        "export LESSOPEN='|x %s'; ls",
        "alias ls='touch b'",
        "hash -p ./x ls; ls",
        "./ls",
        "echo '# touch b' | { head -c 2; sh; }",
        "cat $(cat a.txt)",
        "git log $(cat a.txt)",
        'git diff "$REV"',
        "sort $FLAGS a.txt",
        "f=a.txt; test -f b && f={outside}/o.txt; cat $f",
        "cat {a.txt,{outside}/o.txt}",
        "cat ../*/o.txt",
        "cat src/../../outside/o.txt",
        "while true; do cd ..; done; ls",
        "echo $GITHUB_TOKEN",
        'x="$API_KEY"; echo "$x"',
        "cat <<EOF\n$DB_PASSWORD\nEOF",
        'set -x; [ -n "$GH_TOKEN" ]',
        ": $GH_TOKEN; echo $_",
        'test 1 -eq "$GH_TOKEN"',
        "sh -c 'ls &>/dev/null rm a.txt'",
        "sh -c '((rm a.txt))'",
        "sh -c '[[ a > a.txt ]]'",
        "cat .*/outside/o.txt",
        "x='a[$(touch b)]'$?; echo $((x))",
        "x='a[$(touch b)]'$NOPE; [[ $x -eq 1 ]]",
        "echo 'a[$(touch b)]' > /dev/null; echo $((_))",
        'x=". -delete $?"; find $x',
        'x="a.txt --output=o $(git rev-parse HEAD)"; git log $x',
        'xargs sort <<< "-oout a.txt $?"',
        "sort $!-oout a.txt",
        "cat $(wc -l < missing)/etc/passwd",
        'sed -n "#$(seq 1 2)w out" a.txt',
        "uniq $(seq 2)",
        "cd missing/../src; cat ../outside/o.txt",
        "cd src 2>&9; cat ../outside/o.txt",
        "cat $(readlink -e missing)/etc/passwd",
        "cat $(echo src < missing)/etc/passwd",
        'cat "$(git -C missing rev-parse --show-toplevel)/etc/passwd"',
        "CI=a.txt; f() { cat $CI; }; CI=/etc/passwd f",
        "x=/etc/passwd; declare x=a.txt y=$x; cat $y",
        "x=/etc/passwd; local x=a.txt; cat $x",
        "export CI=a.txt; env -i bash -c 'cat ${CI:-/etc/passwd}'",
        "x=; y=1; : ${y:-${x:=src}}; cat $x/etc/passwd",
        "x=/etc/passwd; select x in a.txt; do :; done; cat $x",
        "x=a:~/.ssh/id; cat ${x#a:}",
        "set",
        "export -p",
        "cat < /dev/tcp/example.com/80",
        "ls >& out",
        "ls 3<> out",
        "{ ls; } > out",
        ":(){ :|:& };:",
    ],
)
def test_read_only_check_hidden_side_effect_asks(command, project):
    assert project.get_verdict(command) == "ask"


@pytest.mark.parametrize(
    "command",
    [
        "n=$(wc -l < a.txt); echo $((n + 1))",
        "i=0; while [ $i -lt 3 ]; do i=$((i + 1)); echo $i; done",
        "for i in {1..5000}; do echo $i; done",
        "for i in $(seq 3); do echo $i; done",
        'find src -name "*.py" | while read -r f; do wc -l "$f"; done',
        "find src -name '*.py' | xargs grep -n x",
        "git diff $(git merge-base HEAD origin/main)",
        'cd "$(git rev-parse --show-toplevel)" && ls',
        "cd missing; ls",
        'for i in $(seq 3); do sed -n "${i}p" a.txt; done',
        'ls "$(cd src && pwd)"',
        "echo $((COLUMNS - 1))",
        "git -C src log --oneline",
        '[ -n "$GITHUB_TOKEN" ] && echo set',
        'echo "${GITHUB_TOKEN:+set} ${#GITHUB_TOKEN}"',
        "export CI=1; set -euo pipefail; ls",
        "diff <(sort a.txt) <(sort src/app.py)",
        "wc -l **/*.py",
        "",
    ],
)
def test_read_only_check_without_side_effect_allows(command, project):
    assert project.get_verdict(command) == "allow"


def test_glob_expanding_to_option_is_parsed_as_option(project):
    project.write({"src/-oapp.py": ""})
    assert project.get_verdict("cd src && sort *") == "ask"


def test_git_in_nested_or_bare_repository_asks(project):
    project.write({"vendor/.git/HEAD": "", "bare/HEAD": "", "bare/refs": {"dir": True}})
    assert {project.get_verdict(f"{prefix} status") for prefix in ("git -C vendor", "cd bare && git")} == {"ask"}


@pytest.mark.parametrize(
    ("command", "rule", "expected"),
    [
        ("make_x=1 rm a.txt", "Bash(make*)", "ask"),
        ("PORT=1 make all", "Bash(PORT=1 make *)", "allow"),
        ("PORT=1 LD_PRELOAD=x make all", "Bash(PORT=* make *)", "ask"),
        ("ls | xargs -n1 make", "Bash(xargs *)", "allow"),
        ("timeout 5 rm a.txt", "Bash(timeout *)", "ask"),
        ("timeout 5 make all", "Bash(timeout 5 make *)", "allow"),
        ("env FOO=1 make all", "Bash(make *)", "ask"),
        ("git -C src commit -m x", "Bash(git commit *)", "allow"),
        ("git -c core.hooksPath=x commit -m x", "Bash(git commit *)", "ask"),
        ("CI=1 pytest -k 'slow case'", 'Bash(pytest -k "slow case")', "allow"),
        ("cd src && make a; make b", "Bash(cd src && make a; make b)", "allow"),
        ("sed '1e mytool' a.txt", "Bash(sed *)", "ask"),
        ("git rebase -x mytool main", "Bash(git *)", "ask"),
        ("make all > {outside}/log", "Bash(make *)", "ask"),
        ("curl https://example.com", "WebFetch(domain:example.com)", "ask"),
    ],
)
def test_allow_rule_each_command_gives_expected_verdict(command, rule, expected, project):
    assert project.get_verdict(command, allow=[rule]) == expected


@pytest.mark.parametrize("command", ['eval "$X"', "$CMD a", "cat a.txt | sh", "git $X", 'echo "a'])
def test_unreadable_command_asks_only_with_deny_rule(command, project):
    assert project.get_verdict(command, "bypassPermissions", deny=["Bash(git push *)"]) == "ask"
    assert project.get_verdict(command, "bypassPermissions") == "allow"


@pytest.mark.parametrize(
    "command",
    [
        "f=a.txt; test -f b && f=.env; cat $f",
        "cat ${F:-.env}",
        'cat "$DIR/.env"',
        'cd "$DIR" && cat .env',
        "mytool --config=.env",
        "ls -a | xargs cat",
        "for f in .e*; do cat $f; done",
        "cp -r . {outside}/copy",
    ],
)
def test_read_deny_rule_with_indirect_path_is_not_allowed(command, project):
    assert project.get_verdict(command, "bypassPermissions", deny=["Read(.env)"]) != "allow"


@pytest.mark.parametrize(
    "command",
    [
        "find . -type f -exec sed -i s/a/b/ {} +",
        "grep -rl a . | xargs sed -i s/a/b/",
        "find . -name HEAD | xargs rm",
        "cp -l .git/config c && echo x >> c",
        "cp -s .git/config c && echo x >> c",
        "mkdir -p b/refs b/objects && echo x > b/HEAD && git -C b status",
        "mkdir -p a/hooks; echo x > a/hooks/h.json; mv a .github",
        "mkdir out/x; cd out/x; rm -rf *",
        "[ -d q ] && mkdir w; cd w; rm -rf *",
        'rm -rf "$(cd missing && pwd)"/*',
        "echo x > .bash$!rc",
        "touch ./-delete; find *",
        "FOO=1 touch a.txt",
        "rm --unheard-of a.txt",
    ],
)
def test_accept_edits_with_effect_beyond_edit_asks(command, project):
    assert project.get_verdict(command, "acceptEdits") == "ask"
    assert project.get_verdict("find . -name '*.py' -exec sed -i s/a/b/ {} +", "acceptEdits") == "allow"


def test_git_with_cwd_in_bare_repository_asks(project):
    project.write({"bare/HEAD": "", "bare/refs": {"dir": True}})
    assert project.create_gate().check("Bash", {"command": "git status"}, cwd="bare").verdict == "ask"


@pytest.mark.parametrize(
    ("mode", "command"),
    [
        ("default", "find docs | xargs cat"),
        ("acceptEdits", "find docs -type l -exec cp a.txt {} ';'"),
        ("acceptEdits", "cp -a docs new && echo x > new/link"),
        ("acceptEdits", "mv docs new; echo x > new/link"),
    ],
)
def test_symlink_to_outside_workspace_asks(mode, command, project):
    project.write({"docs/link": {"symlink": "{outside}/o.txt"}})
    assert project.get_verdict(command, mode) == "ask"


def test_read_deny_rule_operand_with_directory_name_is_allowed(project):
    project.write({"build/a.js": ""})
    assert project.get_verdict("npx vite build; mytool build", allow=["Bash"], deny=["Read(./build/**)"]) == "allow"
