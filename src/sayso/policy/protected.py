"""The files that can make tools run code, and the files that the permission policy depends on."""

import os
import sys
from functools import lru_cache

lazy from sayso.settings.layers import Settings

PROTECTED_DIRECTORIES = (
    ".git",
    ".config/git",
    ".vscode",
    ".idea",
    ".husky",
    ".cargo",
    ".devcontainer",
    ".yarn",
    ".mvn",
    ".claude",
)
PROTECTED_FILES = frozenset(
    ".gitconfig .gitmodules .bashrc .bash_profile .bash_login .bash_aliases .bash_logout .zshrc .zprofile .zshenv "  # noqa: SIM905
    ".zlogin .zlogout .profile .envrc .npmrc .yarnrc .yarnrc.yml .pnp.cjs .pnp.loader.mjs .pnpmfile.cjs bunfig.toml "
    ".bunfig.toml .bazelrc .bazelversion .bazeliskrc gradle-wrapper.properties maven-wrapper.properties "
    ".pre-commit-config.yaml lefthook.yml lefthook.yaml .lefthook.yml .lefthook.yaml .devcontainer.json .ripgreprc "
    "pyrightconfig.json .mcp.json .claude.json".split()
)

# Each supported agent's permission settings and hook configuration, in a project or in home.
POLICY_PATHS = (
    *(".claude/settings.json", ".claude/settings.local.json", ".claude/remote-settings.json", ".claude.json"),
    *(".codex/hooks.json", ".codex/config.toml", ".codex/rules"),
    *(".gemini/settings.json", ".gemini/policies"),
    *(".copilot/hooks", ".copilot/config.json", ".copilot/settings.json", ".github/hooks"),
    *(".github/copilot/settings.json", ".github/copilot/settings.local.json"),
    *(".cursor/hooks.json", ".cursor/mcp.json", ".cursor/cli.json", ".cursor/cli-config.json"),
    *(".opencode/plugins", ".opencode/plugin", ".config/opencode", "opencode.json", "opencode.jsonc"),
)
_AGENT_DIRECTORIES = (".claude", ".codex", ".gemini", ".copilot", ".cursor", ".opencode")
_SYSTEM_DIRECTORIES = ("/etc/codex", "/etc/gemini-cli", "/etc/github-copilot", "/etc/cursor", "/etc/opencode")
_DIRECTORY_VARIABLES = (
    ("CLAUDE_CONFIG_DIR", ".claude"),
    ("CODEX_HOME", ".codex"),
    ("COPILOT_HOME", ".copilot"),
    ("XDG_CONFIG_HOME", ".config"),
)
_PACKAGE_DIRECTORY = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))


def find_protected_name(path: str) -> str:
    """Return the protected name in `path`, or the empty string."""
    lower_path = path.lower().replace("/.claude/worktrees/", "/") + "/"
    name = lower_path[:-1].rpartition("/")[2]
    if name in PROTECTED_FILES:
        return name
    directories = PROTECTED_DIRECTORIES if "/." in lower_path else ()
    return next((directory for directory in directories if f"/{directory}/" in lower_path), "")


@lru_cache(maxsize=16)
def list_policy_paths(settings: Settings) -> list[str]:
    """Return the paths that the session's policy depends on, both as named and as resolved."""
    locations = settings.locations
    paths = [locations.managed, locations.config, locations.state, locations.claude_state, *_SYSTEM_DIRECTORIES]
    paths += (file.source.path for file in settings.files if file.source.path)
    overrides = {name: locations.resolve_directory(variable, name) for variable, name in _DIRECTORY_VARIABLES}
    for name in POLICY_PATHS:
        first_segment, _, rest = name.partition("/")
        user_path = f"{overrides[first_segment]}/{rest}" if first_segment in overrides else f"{locations.home}/{name}"
        paths += (f"{settings.project}/{name}", user_path)
    bin_directory = os.path.dirname(sys.executable)
    venv_config_path = os.path.dirname(bin_directory) + "/pyvenv.cfg"
    paths += (_PACKAGE_DIRECTORY, sys.executable, bin_directory + "/sayso", venv_config_path)
    return list(dict.fromkeys(paths + [os.path.realpath(path) for path in paths if os.access(path, os.F_OK)]))


@lru_cache(maxsize=16)
def _get_policy_prefixes(settings: Settings) -> tuple[str, ...]:
    return tuple(path.lower() + "/" for path in list_policy_paths(settings))


def is_policy_path(path: str, settings: Settings) -> bool:
    lower_path = path.lower() + "/"
    if lower_path.startswith(_get_policy_prefixes(settings)):
        return True
    if ("/." in lower_path or "/opencode." in lower_path) and any(f"/{name}/" in lower_path for name in POLICY_PATHS):
        return True
    # Python executes these at startup from the site-packages directory that contains sayso.
    directory, _, name = path.rpartition("/")
    is_startup_file = name.endswith(".pth") or name.startswith("sitecustomize")
    return is_startup_file and directory == os.path.dirname(_PACKAGE_DIRECTORY)


def is_agent_directory(path: str) -> bool:
    """Return whether `path` is a directory such as `.claude`, whose replacement would change the settings."""
    return path.lower().rpartition("/")[2] in _AGENT_DIRECTORIES
