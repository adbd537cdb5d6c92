"""Coverage-guided fuzzing of the parsers that sayso implements. Requires `pip install atheris`.

python fuzz/run.py bash|rules|patterns|languages -max_total_time=600

No input is executed: it is only passed to a gate. An exception, a `failure` finding or a timeout is a bug.
"""

import json
import pkgutil
import shlex
import sys
import tempfile
from importlib import import_module
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["sayso"]):
    import sayso
    from sayso.effects import compiler
    from sayso.patterns import IgnoreList, PathGlob

    for package in ("shell", "effects", "rules", "policy", "auto"):  # instrument lazily imported modules too
        for module in pkgutil.walk_packages(import_module(f"sayso.{package}").__path__, f"sayso.{package}."):
            import_module(module.name)

ROOT_DIRECTORY = Path(tempfile.mkdtemp(prefix="sayso-fuzz-"))
DENY_RULES = ["Bash(rm -rf *)", "Bash(git push --force *)", "Bash(curl * | sh)", "Read(.env)", "Edit(locked/**)"]
COMMAND_TEMPLATES = [
    *("sed -i {} a", "awk {} a", "psql -c {}", "sqlite3 a.db {}", "git push origin {}", "python3 -c {}", "node -e {}"),
    *("perl -e {}", "jq {} a", "redis-cli {}", "mongosh --eval {}", "printf {} a", "curl {}", "git show {}"),
]
LANGUAGE_SEEDS = [
    *("1,/a/{s|a|b|gw f\n};$e ls", 'BEGIN { system("ls"); print > "f"; "c" | getline x } /a/', "+HEAD:refs/heads/main"),
    *("WITH a AS (DELETE FROM b) SELECT '--' /* c */; DROP TABLE d; \\! ls", "%s %b\\n", "https://a:b@example.com:1/x"),
    *("import os; open('a', 'w'); os.system(\"ls\")", "require('fs').readFileSync(`a`); exec('ls')", "env.A"),
]


def create_gate(mode="default", **options):
    project, home, managed_dir = (ROOT_DIRECTORY / name for name in ("project", "home", "managed"))
    return sayso.Gate(project, mode, home=home, managed_dir=managed_dir, **options)


def check_call(gate, tool, fields):
    decision = gate.preview(tool, fields)
    assert not any(finding.ground == "failure" for finding in decision.findings), decision.reason
    assert "too complex to check" not in decision.reason
    json.dumps(decision.as_dict())


def fuzz_bash(text):
    check_call(GATES[len(text) % len(GATES)], "Bash", {"command": text})


def fuzz_rules(text):
    rule, _, command = text.partition("\n")
    permissions = {"allow": [rule], "ask": [rule]}
    for gate in (create_gate(settings={"permissions": permissions}), create_gate(settings="{" + text)):
        check_call(gate, "Bash", {"command": command + "\ngrep -r a .; curl a.example > b"})
        check_call(gate, "Skill", {"skill": command})


def fuzz_patterns(text):
    pattern, _, path = text.partition("\n")
    PathGlob(pattern).covers_path(path.split("/"))
    IgnoreList(text.splitlines()).is_ignored(path.split("/"), is_directory=True)


def fuzz_languages(text):
    template = COMMAND_TEMPLATES[ord(text[0]) % len(COMMAND_TEMPLATES)] if text else "{}"
    fuzz_bash(template.format(shlex.quote(text[1:])))


def iter_examples(table):
    yield from table.get("examples", {})
    for subcommand in table.get("subcommands", {}).values():
        yield from iter_examples(subcommand)


def list_seeds(target):
    if target == "bash":
        lines = (Path(__file__).parent.parent / "tests/cases/conformance.jsonl").read_text().splitlines()
        commands = [json.loads(line)["input"].get("command", "") for line in lines]
        return commands + [*iter_examples(table) for table in compiler.load_program_tables()[0].values()]
    if target == "languages":
        return [chr(index) + seed for index in range(len(COMMAND_TEMPLATES)) for seed in LANGUAGE_SEEDS]
    if target == "rules":
        extra_rules = ["WebFetch(domain:*.a.b)", "Read(~/a/{b,c}/**)", "mcp__a__*", "Skill(a *)"]
        settings_fragment = '"permissions": {deny: [],}}'
        return [f"{rule}\nrm -fr a" for rule in (*DENY_RULES, *extra_rules, settings_fragment)]
    return ["**/[!a-c[:digit:]]?\\*/*.py\na/b/c.py"]


FUZZ_TARGETS = {"bash": fuzz_bash, "rules": fuzz_rules, "patterns": fuzz_patterns, "languages": fuzz_languages}

if __name__ == "__main__":
    target_name = sys.argv[1]
    target = FUZZ_TARGETS[target_name]
    for directory in ("project/src", "corpus"):
        (ROOT_DIRECTORY / directory).mkdir(parents=True)
    (ROOT_DIRECTORY / "project/.env").touch()
    GATES = [create_gate(mode, disallowed_tools=DENY_RULES) for mode in ("default", "auto", "plan")]
    for index, seed in enumerate(list_seeds(target_name)):
        (ROOT_DIRECTORY / f"corpus/{index}").write_text(seed)
    options = [f"-artifact_prefix={ROOT_DIRECTORY}/", "-timeout=2", "-max_len=600", *sys.argv[2:]]
    argv = [sys.argv[0], *options, str(ROOT_DIRECTORY / "corpus")]
    atheris.Setup(argv, lambda data: target(data.decode(errors="surrogateescape")))
    atheris.Fuzz()
