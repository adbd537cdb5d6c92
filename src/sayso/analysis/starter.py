"""A starter policy for a project's stack: it allows tests and builds, asks before pushes and denies secrets."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sayso import jsontext
from sayso.model import Verdict
from sayso.settings.layers import Settings
from sayso.settings.saving import build_rule_addition
from sayso.workspace import Workspace

_ROUTINE_TASK_PATTERN = re.compile(r"(?:test|tests|build|lint|check|typecheck|type-check|format|fmt)(?:[:_-][\w-]+)?")
_RISKY_TASK_PATTERN = re.compile(r"deploy|publish|release|push|prod|upload|migrat")
_SECRET_RULES = (
    *("Read(.env)", "Read(.env.*)", "Read(!.env.example)", "Read(!.env.sample)", "Read(!.env.template)"),
    *("Read(~/.ssh/**)", "Read(~/.aws/**)", "Read(~/.gnupg/**)", "Read(~/.netrc)", "Read(~/.config/gh/hosts.yml)"),
)
# Each stack's name, marker files, commands to allow, and commands to ask about because they publish or deploy.
_STACKS = (
    ("Rust", ("Cargo.toml",), "cargo build, cargo check, cargo test, cargo clippy, cargo fmt", "cargo publish"),
    ("Go", ("go.mod",), "go build, go test, go vet, go fmt", ""),
    ("Maven", ("pom.xml",), "mvn compile, mvn test, mvn verify", "mvn deploy"),
    ("Gradle", ("gradlew",), "./gradlew build, ./gradlew test, ./gradlew check", "./gradlew publish"),
    (".NET", ("*.sln", "*.csproj"), "dotnet build, dotnet test, dotnet format", "dotnet nuget push"),
    ("Ruby", ("Gemfile",), "bundle exec rspec, bundle exec rubocop, bundle exec rake test", "gem push"),
    ("PHP", ("composer.json",), "composer test, vendor/bin/phpunit", ""),
    ("Elixir", ("mix.exs",), "mix compile, mix test, mix format", "mix hex.publish"),
    ("Swift", ("Package.swift",), "swift build, swift test", ""),
    ("Deno", ("deno.json", "deno.jsonc"), "deno test, deno lint, deno fmt, deno check", "deno publish"),
    ("CMake", ("CMakeLists.txt",), "cmake --build, ctest", ""),
    ("Docker", ("Dockerfile", "compose.y*ml", "docker-compose.y*ml"), "", "docker push"),
    ("Terraform", ("*.tf",), "terraform fmt, terraform validate", "terraform apply, terraform destroy"),
)
_NODE_MANAGERS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}
_PYTHON_FILES = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "requirements-dev.txt", "Pipfile")
_PYTHON_MANAGERS = {"uv.lock": "uv", "poetry.lock": "poetry", "pdm.lock": "pdm", "Pipfile": "pipenv"}
_PYTHON_CHECKS = ("ruff check", "ruff format", "mypy", "pyright", "black")


@dataclass
class StarterPolicy:
    stacks: list[str] = field(default_factory=list)
    rules: dict[Verdict, list[str]] = field(default_factory=lambda: {verdict: [] for verdict in Verdict})

    def add_stack(self, name: str, allow_commands: Iterable[str], ask_commands: Iterable[str]) -> None:
        self.stacks += [name] if name else []
        for verdict, commands in ((Verdict.ALLOW, allow_commands), (Verdict.ASK, ask_commands)):
            self.rules[verdict] += dict.fromkeys(f"Bash({command} *)" for command in commands if command)

    def omit_existing_rules(self, settings: Settings, path: str) -> None:
        """Remove the rules that the settings file at `path` has, and the exceptions that could loosen its rules."""
        file_rules = [*file.rules for file in settings.files if file.source.path == path]
        for verdict, texts in self.rules.items():
            existing_texts = {rule.text for rule in file_rules if rule.verdict is verdict}
            has_read_rule = any(text.startswith("Read(") for text in existing_texts)
            exceptions = {text for text in texts if has_read_rule and text.startswith("Read(!")}
            texts[:] = [text for text in texts if text not in existing_texts | exceptions]

    def add_to_settings(self, data: dict[str, Any]) -> None:
        for verdict, texts in self.rules.items():
            build_rule_addition(verdict, texts)(data)


def propose_policy(project: Path) -> StarterPolicy:
    workspace, policy = Workspace(str(project), str(project)), StarterPolicy()

    def read_files(*names: str) -> str:
        return "\n".join(workspace.read_text_file(str(project / name)) or "" for name in names)

    if (project / "package.json").is_file():
        manager = next((name for lock_file, name in _NODE_MANAGERS.items() if (project / lock_file).exists()), "npm")
        script_commands = _iter_script_commands(manager, read_files("package.json"))
        policy.add_stack(f"Node ({manager})", script_commands, [f"{manager} publish"])
    if any((project / name).is_file() for name in _PYTHON_FILES):
        manager = next((name for lock_file, name in _PYTHON_MANAGERS.items() if (project / lock_file).exists()), "")
        manifests = read_files(*_PYTHON_FILES, ".pre-commit-config.yaml")
        checks = ["pytest", *(command for command in _PYTHON_CHECKS if command.split()[0] in manifests)]
        commands = [f"{manager} run {check}" for check in checks] if manager else checks
        publish_command = f"{manager} publish" if manager in ("uv", "poetry", "pdm") else "twine upload"
        policy.add_stack("Python", [*commands, "pytest" if manager else "python -m pytest"], [publish_command])
    for stack, markers, allow_commands, ask_commands in _STACKS:
        if any(next(project.glob(marker), None) for marker in markers):
            policy.add_stack(stack, allow_commands.split(", "), ask_commands.split(", "))
    for program, names in (("make", ("Makefile",)), ("just", ("justfile", "Justfile"))):
        if targets := list(filter(_is_routine_task, re.findall(r"(?m)^([\w-]+)[ \w]*:(?!=)", read_files(*names)))):
            policy.add_stack(program, [f"{program} {target}" for target in targets], [])
    policy.add_stack("", ["git add", "git commit"], ["git push"])
    policy.rules[Verdict.DENY] += _SECRET_RULES
    return policy


def _is_routine_task(name: str) -> bool:
    return bool(_ROUTINE_TASK_PATTERN.fullmatch(name)) and not _RISKY_TASK_PATTERN.search(name)


def _iter_script_commands(manager: str, manifest: str) -> Iterator[str]:
    try:
        scripts = dict(jsontext.parse_json(manifest)["scripts"])
    except ValueError, TypeError, KeyError:
        scripts = {"test": ""}
    for name, body in scripts.items():
        if _is_routine_task(name) and not re.search(r"\b(?:deploy|publish|push)\b", str(body)):
            yield f"{manager} run {name}"
            if name == "test" or manager in ("pnpm", "yarn"):
                yield f"{manager} {name}"
