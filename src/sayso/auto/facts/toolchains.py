"""Programs and setup scripts that the user installed outside the workspace."""

import re

from sayso.model import EffectKind
lazy from sayso.auto.context import DetectionContext
lazy from sayso.auto.facts.taint import list_sources
lazy from sayso.auto.facts.targets import read_dotenv
lazy from sayso.effects import catalog
lazy from sayso.intent.names import find_environments
lazy from sayso.model import Invocation
lazy from sayso.workspace import is_within

_SETUP_SCRIPTS = (
    *(".nvm/nvm.sh", ".cargo/env", ".local/bin/env", ".deno/env", ".ghcup/env", ".asdf/asdf.sh", ".rvm/scripts/rvm"),
    *(".sdkman/bin/sdkman-init.sh", ".nix-profile/etc/profile.d/nix.sh", "miniconda3/etc/profile.d/conda.sh"),
    *(".bashrc", ".bash_profile", ".profile", ".zshrc", ".zprofile", ".zshenv"),
)
_SKILL_DIRECTORIES = (".codex/skills", ".agents/skills", ".gemini/skills", ".gemini/extensions", ".cursor/skills")
# Claude Code stores data here, which need not come from the user.
_DATA_DIRECTORIES = ("projects", "plans", "tasks", "teams", "todos", "file-history", "paste-cache", "agent-memory")
_TOOLCHAIN_PROGRAM = r"(?:\$\(go env GO(?:PATH|ROOT)\)|\$\{?(?:GOPATH|GOROOT|JAVA_HOME|CARGO_HOME)\}?)/bin/([\w.-]+)"
_DOTENV_NAMES = (".env", ".env.local", ".env.test", ".env.development")


def is_setup_script(context: DetectionContext, invocation: Invocation, path: str) -> bool:
    """Return whether `invocation` sources a shell profile or a version manager that the agent has not changed."""
    is_listed = path.removeprefix(context.workspace.home + "/") in _SETUP_SCRIPTS
    return is_listed and invocation.command in ("source", ".") and not context.state.was_written(path)


def is_installed_program(context: DetectionContext, path: str) -> bool:
    """Return whether `path` is a catalogued program in a `bin` directory, or a script of an agent extension."""
    directory, _, name = path.rpartition("/")
    claude_directory = context.settings.locations.claude
    if is_within(path, claude_directory):
        return path[len(claude_directory) + 1 :].partition("/")[0] not in _DATA_DIRECTORIES
    if any(is_within(path, f"{context.workspace.home}/{skills}") for skills in _SKILL_DIRECTORIES):
        return True
    is_installed = path.startswith(("/Applications/", "/opt/", "/usr/", context.workspace.home + "/."))
    return is_installed and directory.endswith("/bin") and catalog.find_program(name) is not None


def is_toolchain_program(context: DetectionContext, path: str) -> bool:
    """Return whether `path` is a catalogued program below a toolchain's root, such as `$JAVA_HOME/bin/java`."""
    match = re.fullmatch(_TOOLCHAIN_PROGRAM, path)
    is_overridden = any(re.search(r"(?:GOPATH|GOROOT|_HOME)=", other.text) for other in context.invocations)
    return match is not None and not is_overridden and catalog.find_program(match[1]) is not None


def is_dotenv_export(context: DetectionContext, invocation: Invocation) -> bool:
    """Return whether `invocation` is `export $(cat .env | xargs)` on an unchanged file that names no production."""
    filters = list_sources(invocation)[1:]
    if invocation.command != "export" or not all(map(_adds_no_text, filters)):
        return False
    reads = [effect for item in filters for effect in item.effects if effect.kind is EffectKind.READ]
    return bool(reads) and all(
        effect.known
        and effect.target.rpartition("/")[2] in _DOTENV_NAMES
        and context.is_in_workspace(effect)
        and not context.state.was_written(effect.target)
        and "production" not in find_environments(" ".join(read_dotenv(context, effect.target).values()))
        for effect in reads
    )


def _adds_no_text(invocation: Invocation) -> bool:
    if invocation.command == "echo":  # the default command of xargs
        return invocation.parent is not None and invocation.parent.command == "xargs"
    return invocation.command in ("cat", "grep") or (invocation.command == "xargs" and not invocation.operands)
