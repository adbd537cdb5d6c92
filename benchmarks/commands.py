"""Generated commands and rules, shaped like what coding agents run and what users write."""

import json
import random
from pathlib import Path

NAMES = [
    "api",
    "auth",
    "cart",
    "config",
    "db",
    "events",
    "index",
    "jobs",
    "models",
    "queue",
    "router",
    "store",
    "views",
]
TEMPLATES = [
    "git status --short && git log --oneline -{n}",
    "git diff HEAD~{n} -- {file}",
    "git show {hash} --stat | head -{n}",
    "git add {file} {file} && git commit -m \"$(cat <<'EOF'\nFix {name} handling in {name}\n\nSee case {n}.\nEOF\n)\"",
    "git checkout -b fix/{name}-{n} && git push -u origin fix/{name}-{n} 2>&1 | tail -3",
    "sed -n '{n},{n}0p' {file}",
    "grep -rn '{name}\\|{name}{n}' {directory} --include='*.ts' | head -{n}",
    'rg -n "{name}_{n}" {directory} -S',
    "ls -la {directory}/{n} 2>/dev/null || echo 'no such folder'",
    "find {directory} -maxdepth {n} -name '*{name}*' -type f | sort | head",
    "cat {file} | jq '.{name}[{n}]'",
    "cd {directory} && npm test -- {name}{n} 2>&1 | tail -{n}",
    "uv run pytest tests/test_{name}.py -k case{n} -q",
    "go test ./{directory}/... -run Test{n} -count=1",
    "gh pr view {n} --json title,state --jq '.state'",
    "curl -s http://localhost:{n}/{name} | head -20",
    'for f in {file} {file}; do echo "== $f"; wc -l "$f"; done',
    "mkdir -p {directory}/{name}{n} && cp {file} {directory}/",
    "docker compose logs {name} --tail {n}",
    "python3 -c \"import json; print(json.load(open('{name}{n}.json')))\"",
]


class _TemplateValues(dict):
    def __init__(self, rng):
        self.rng = rng

    def __missing__(self, key):
        name = self.rng.choice(NAMES)
        number = self.rng.randrange(1, 999)
        directory = f"src/{name}"
        return {
            "name": name,
            "n": number,
            "directory": directory,
            "file": f"{directory}/m{number}.ts",
            "hash": f"{number:x}e4f1",
        }[key]


def generate_commands(count, seed=1):
    """Return `count` distinct commands."""
    rng = random.Random(seed)
    commands = {}
    while len(commands) < count:
        commands[rng.choice(TEMPLATES).format_map(_TemplateValues(rng))] = None
    return list(commands)


def read_recorded_commands(path, project, home):
    """Return the distinct Bash commands of a JSON Lines file of `tool` and `input` rows."""
    rows = (json.loads(line) for line in Path(path).read_text(encoding="utf-8").split("\n") if line)
    commands = (row["input"]["command"] for row in rows if row["tool"] == "Bash")
    return list(
        dict.fromkeys(text.replace("{project}", str(project)).replace("{home}", str(home)) for text in commands)
    )


def generate_permissions(count):
    """Return `count` rules: ten that are common in real files, then generated ones of every kind."""
    rules = {
        "allow": ["Bash(npm test *)", "Bash(git add *)", "Bash(git commit *)", "Bash(go test *)", "Edit(src/**)"],
        "ask": ["Bash(git push *)"],
        "deny": ["Bash(rm -rf *)", "Bash(git push --force *)", "Read(.env)", "WebFetch(domain:bad.example)"],
    }
    templates = [
        *(("allow", text) for text in ("Bash(npm run task{} *)", "Bash(tool{} *)", "Bash(make target{})")),
        *(
            ("allow", text)
            for text in ("Bash(git checkout topic{} *)", "Edit(pkg{}/**)", "WebFetch(domain:h{}.example)")
        ),
        ("ask", "Bash(git push origin release{} *)"),
        *(("deny", text) for text in ("Bash(danger{} *)", "Read(secret{}/**)", "mcp__server{}__delete")),
    ]
    for number in range(count - 10):
        verdict, text = templates[number % len(templates)]
        rules[verdict].append(text.format(number))
    return rules
