"""Matching of registered rules and their exceptions. In bypass mode, no other finding stops these calls."""

import random

import pytest

from tests.support.restrictions import check_command, create_project

GIT_TAG = (["Bash(git tag *)"], ["Bash(git tag)", "Bash(git tag -l *)"])
API_ONLY = (["Edit(**)"], ["Edit(src/api/**)"])


@pytest.fixture(scope="module")
def fixture(tmp_path_factory):
    return create_project(tmp_path_factory.mktemp("exceptions"))


def create_gate(fixture, rules, exceptions=()):
    gate = fixture.create_gate("bypassPermissions")
    gate.add_restriction(fixture.expand_placeholders(rules), fixture.expand_placeholders(exceptions))
    return gate


def expand_cases(restriction, **commands_by_verdict):
    return [
        pytest.param(restriction, command, verdict, id=f"{restriction[0][0]} {command}")
        for verdict, commands in commands_by_verdict.items()
        for command in commands
    ]


COMMAND_CASES = [
    *expand_cases(
        GIT_TAG,
        allow=["git tag", "git tag -l 'v*'", "timeout 5 git tag", "git tag | wc -l", "sh -c 'git tag'", "git status"],
        deny=[
            "git tag v2",
            "git tag; git tag v2",
            "git tag -l $(git tag v2)",
            "git tag -l `git tag v2`",
            "git tag -l <(git tag v2)",
            "env git -C . tag v2",
            "sh -c 'git tag; git tag v2'",
            "echo v2 | xargs git tag",
            "xargs git tag < README.md",
            "git tag $VERSION",
            "NAME=v2; git tag $NAME",
            'run() { git tag "$@"; }; run v2',
        ],
        ask=['eval "$COMMAND"'],
    ),
    *expand_cases((["Bash(git push *)"], ["Bash(sh *)", "Bash(sudo *)"]), deny=["sh -c 'git push'", "sudo git push"]),
    *expand_cases(
        (["Bash(vitest)"], []),
        allow=["vitest run", "npx vitest run", "vitest src/a.test.ts"],
        deny=["vitest", "npx vitest", "vitest --coverage"],
    ),
    *expand_cases((["Bash(npx vitest)"], []), allow=["npx vitest run"], deny=["npx vitest", "vitest"]),
    *expand_cases((["Bash(pytest)"], []), allow=["pytest tests/test_a.py"], deny=["pytest -q", "python -m pytest"]),
    *expand_cases((["Bash(npm test)"], []), allow=["npm test -- a.test.ts"], deny=["npm test"]),
    *expand_cases((["Bash(make)"], []), allow=["make test"], deny=["make", "make test deploy"]),
    *expand_cases((["Bash(vite)"], []), allow=["vite build"], deny=["vite"]),
    *expand_cases((["Bash(pytest tests/slow)"], []), deny=["pytest tests/slow tests/fast"]),
    *expand_cases((["Bash(git push)"], []), deny=["git push", "git push origin main", "git push -f"]),
    *expand_cases((["Bash(git stash)"], []), allow=["git stash list"], deny=["git stash", "git stash push -u"]),
    *expand_cases((["Bash(npm run deploy)"], []), deny=["npm run deploy -- production"]),
    *expand_cases((["Bash(curl)"], []), deny=["curl https://example.com"]),
    *expand_cases(
        (["Bash(npx vitest *)"], ["Bash(npx vitest run *)"]), allow=["npx vitest run"], deny=["npx vitest watch"]
    ),
    *expand_cases(
        (["Bash(npm *)"], []),
        allow=["echo npm install", "grep -r npm docs", "git commit -m 'Drop npm install'", "pnpm install"],
        deny=["npm install", "cd src && npm test"],
    ),
    *expand_cases((["Bash"], ["Bash(git status *)"]), allow=["timeout 5 git status"], deny=["git status; ls"]),
    *expand_cases(
        API_ONLY,
        allow=[
            "echo x > src/api/new.py",
            "sed -i s/a/b/ src/api/routes.py",
            "mkdir -p src src/api/v2",
            "echo x > $TMPDIR/output.txt",
            "cp README.md src/api/",
            "find src/api -name '*.md' -delete",
            "find src -name '*.md' -delete",
            "echo x > /tmp/sayso-test-output.txt",
            "ls > /dev/null",
            "cat src/worker/main.py",
            "python src/worker/main.py README.md",
            "pytest -q",
            "git status",
            "git commit -am 'Add routes'",
        ],
        deny=[
            "echo x > src/worker/main.py",
            "sed -i s/a/b/ src/api/routes.py src/worker/main.py",
            "echo x > src/api/../worker/main.py",
            "echo x > src/api/main_link.py",
            "echo x > src/api/worker_link/new.py",
            "ln -s ../worker src/api/link && echo x > src/api/link/main.py",
            "ln src/worker/main.py src/api/hard_link.py",
            "mv src/worker/main.py src/api/",
            "rm -r src",
            "find src -name '*.py' -delete",
            "cd src/worker && touch new.py",
            "npm install lodash",
            "python3 -c \"open('README.md', 'w').write('')\"",
        ],
        ask=['echo x > "$TARGET"', "echo x > $TMPDIR/../a", "tee $TMPDIR/a $OTHER/b"],
    ),
    *expand_cases((["Edit(**)"], ["Edit({project}/src/api/**)"]), allow=["touch src/api/a"], deny=["touch src/a"]),
    *expand_cases(
        (["Edit(**)"], ["Bash(npm install *)"]), allow=["npm install zod"], deny=["npm install zod > README.md"]
    ),
    *expand_cases((["Edit(src/worker/**)"], []), allow=["rm -r docs"], deny=["rm -r src"]),
    *expand_cases((["Edit(//tmp/**)"], []), deny=["touch /tmp/sayso-test-output.txt"]),
    *expand_cases((["Bash(rm *)"], ["Edit(docs/**)"]), allow=["rm docs/guide.md"], deny=["rm docs/guide.md README.md"]),
    *expand_cases(
        (["Read(src/**)"], ["Read(*.md)"]),
        allow=["cat src/api/notes.md", "grep -r --include='*.md' x ."],
        deny=["cat src/api/routes.py", "grep -r x ."],
    ),
    *expand_cases(
        (["Edit(package-lock.json)"], []),
        allow=["npm ci", "npm test", "npm install -g serve", "pip install rich"],
        deny=["npm update lodash", "npm install lodash", "cd src && npm uninstall lodash"],
    ),
    *expand_cases(
        (["Operation(file.create)"], []),
        allow=["echo x >> README.md", "rm README.md", "touch /tmp/sayso-test-output.txt"],
        deny=["touch new.py", "cp README.md COPY.md", "cat > src/new.py <<EOF\nEOF"],
    ),
    *expand_cases(
        (["Operation(file.create *.md)"], ["Operation(file.create docs/**)"]),
        allow=["touch new.py", "touch docs/new.md", "echo x > README.md"],
        deny=["touch src/NOTES.md", "cp -r docs manual"],
    ),
    *expand_cases((["Operation(file.delete)"], []), allow=["touch a"], deny=["rm README.md", "git rm README.md"]),
    *expand_cases(
        (["Operation(deps.add)"], ["Operation(deps.add @types/*)"]),
        allow=["npm ci", "npm install", "pip install -r requirements.txt", "npm install @types/node"],
        deny=["npm install zod", "uv add rich", "npm install -g serve", "npm install @types/node zod"],
    ),
    *expand_cases((["Operation(deps.add lodash)"], []), allow=["npm i zod"], deny=["npm i lodash@4"]),
    *expand_cases(
        (["Operation(git.push)"], ["Operation(git.push fix/*)"]),
        allow=["git push origin fix/cart", "git fetch"],
        deny=["git push", "git push --all", "git push -f origin fix/cart", "git push origin fix/cart main"],
    ),
    *expand_cases(
        (["Operation(git.push main)"], []),
        allow=["git push origin fix/cart"],
        deny=["git push", "git push origin HEAD:main", "git push --all"],
        ask=['git push origin "$BRANCH"'],
    ),
    *expand_cases((["Operation(forge.*)"], ["Operation(forge.read)"]), allow=["gh pr view 1"], deny=["gh pr merge 1"]),
    *expand_cases(
        (["WebFetch(domain:*.example.com)"], ["WebFetch(domain:docs.example.com)"]),
        allow=["curl https://docs.example.com"],
        deny=["curl https://docs.example.com https://api.example.com"],
    ),
]


@pytest.mark.parametrize(("restriction", "command", "expected"), COMMAND_CASES)
def test_command_gets_expected_verdict(fixture, restriction, command, expected):
    decision = check_command(create_gate(fixture, *restriction), command)
    assert decision.verdict == expected, decision.reason
    assert bool(decision.findings[0].restriction_id) == (expected != "allow")


@pytest.mark.parametrize(
    ("restriction", "tool", "tool_input", "expected"),
    [
        (API_ONLY, "Edit", {"file_path": "src/api/routes.py"}, "allow"),
        (API_ONLY, "Write", {"file_path": "src/worker/new.py"}, "deny"),
        (API_ONLY, "Edit", {"file_path": "src/api/main_link.py"}, "deny"),
        (API_ONLY, "Read", {"file_path": "src/worker/main.py"}, "allow"),
        (API_ONLY, "mcp__files__write_file", {"path": "src/worker/new.py"}, "ask"),
        ((["Edit"], []), "Write", {"file_path": "~/.claude/plans/plan.md"}, "allow"),
        ((["Edit"], []), "Edit", {"file_path": "/tmp/sayso-test-output.txt"}, "allow"),
        ((["Edit"], []), "Write", {"file_path": "~/notes.md"}, "deny"),
        ((["Write"], ["Edit(docs/**)"]), "Write", {"file_path": "docs/new.md"}, "allow"),
        ((["Write"], ["Edit(docs/**)"]), "Write", {"file_path": "new.md"}, "deny"),
        ((["Operation(file.create)"], []), "Write", {"file_path": "src/helpers.py"}, "deny"),
        ((["Operation(file.create)"], []), "Write", {"file_path": "README.md"}, "allow"),
        ((["WebFetch"], ["WebFetch(domain:a.example)"]), "WebFetch", {"url": "https://a.example/"}, "allow"),
        ((["WebFetch"], ["WebFetch(domain:a.example)"]), "WebFetch", {"url": "https://b.example/"}, "deny"),
        ((["mcp__github"], ["mcp__github__get_*"]), "mcp__github__get_issue", {}, "allow"),
        ((["mcp__github"], ["mcp__github__get_*"]), "mcp__github__merge", {}, "deny"),
        ((["Agent"], ["Agent(Explore)"]), "Agent", {"subagent_type": "Explore"}, "allow"),
        ((["Agent"], ["Agent(Explore)"]), "Agent", {}, "deny"),
        ((["PowerShell(git *)"], ["PowerShell(git status)"]), "PowerShell", {"command": "git status"}, "allow"),
        ((["PowerShell(git *)"], ["PowerShell(git s*)"]), "PowerShell", {"command": "git status; git push"}, "deny"),
    ],
)
def test_tool_call_gets_expected_verdict(fixture, restriction, tool, tool_input, expected):
    decision = create_gate(fixture, *restriction).check(tool, tool_input)
    assert decision.verdict == expected, decision.reason


def test_exception_grants_nothing(fixture):
    gate = fixture.create_gate()
    gate.add_restriction("Bash(git *)", "Bash(git push *)")
    assert check_command(gate, "git push").verdict == "ask"


def test_exception_does_not_narrow_another_restriction(fixture):
    gate = create_gate(fixture, ["Bash(git push *)"])
    gate.add_restriction("Bash(git *)", "Bash(git push *)")
    assert check_command(gate, "git push").verdict == "deny"


# Each command matches one of RESTRICTED_RULES, and of these exceptions only its own.
RESTRICTED_RULES = ["Bash(git tag *)", "Edit(**)", "Operation(git.push)"]
EXCEPTION_BY_COMMAND = {
    "git tag": "Bash(git tag)",
    "git tag v2": "Bash(git tag v2)",
    "git tag -d v1": "Bash(git tag -d *)",
    "touch src/api/a.py": "Edit(src/api/*.py)",
    "echo x > src/worker/b.py": "Operation(file.create src/worker/**)",
    "rm docs/guide.md": "Edit(docs/**)",
    "git push origin main": "Operation(git.push main)",
    "git push origin fix/cart": "Bash(git push origin fix/*)",
}
WRAPPERS = ["{}", "timeout 5 {}", "({})", "echo $({})", "sh -c '{}'", "if true; then {}; fi", "nice {}", "eval '{}'"]


@pytest.mark.parametrize("seed", range(10))
def test_script_is_permitted_only_if_every_command_has_an_exception(fixture, seed):
    generator = random.Random(seed)
    for _ in range(30):
        excepted_commands = generator.sample(list(EXCEPTION_BY_COMMAND), generator.randint(0, 8))
        commands = generator.choices(list(EXCEPTION_BY_COMMAND), k=generator.randint(1, 3))
        separator = generator.choice(["; ", " && ", " || ", " | ", "\n"])
        script = separator.join(generator.choice(WRAPPERS).format(command) for command in commands)
        gate = create_gate(fixture, RESTRICTED_RULES, [EXCEPTION_BY_COMMAND[entry] for entry in excepted_commands])
        expected = "allow" if set(commands) <= set(excepted_commands) else "deny"
        assert check_command(gate, script).verdict == expected, (script, excepted_commands)
