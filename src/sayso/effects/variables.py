"""Classifies variables and shell options by whether they can change the behavior of a command."""

import os
lazy from collections.abc import Mapping

# These configure only output, logging or the build target.
_HARMLESS_NAMES = frozenset(
    "CI TZ LANG LANGUAGE TERM COLORTERM COLUMNS LINES NO_COLOR FORCE_COLOR CLICOLOR CLICOLOR_FORCE TIME_STYLE "  # noqa: SIM905
    "BLOCK_SIZE NODE_ENV NODE_NO_WARNINGS RUST_LOG RUST_BACKTRACE CARGO_TERM_COLOR GOOS GOARCH GO111MODULE "
    "GOEXPERIMENT CGO_ENABLED PYTHONUNBUFFERED PYTHONDONTWRITEBYTECODE PYTHONIOENCODING PYTHONUTF8 PYTHONHASHSEED "
    "GIT_TERMINAL_PROMPT GIT_OPTIONAL_LOCKS DO_NOT_TRACK".split()
)
_NO_OP_VALUES = frozendict(PAGER=("", "cat"), GIT_PAGER=("", "cat"), GH_PAGER=("", "cat"), GIT_EDITOR=("true", ":"))
HARMLESS_SHELL_OPTIONS = ("errexit", "nounset", "pipefail", "xtrace", "verbose", "errtrace", "noclobber", "monitor")

_EXECUTION_NAMES = frozenset(
    "PATH path CDPATH cdpath FPATH fpath MANPATH CLASSPATH GOPATH HOME IFS ENV SHELL SHELLOPTS BASHOPTS GLOBIGNORE "  # noqa: SIM905
    "EXECIGNORE POSIXLY_CORRECT PROMPT_COMMAND PS4 PWD OLDPWD TMPDIR VISUAL BROWSER CC CXX KUBECONFIG NULLCMD "
    "READNULLCMD ZDOTDIR".split()
)
_NAME_PREFIXES = ("LD_", "DYLD_", "BASH_", "GIT_", "PYTHON", "NODE_", "NPM_", "PERL", "RUBY", "LESS", "XDG_", "SSH_")
_NAME_SUFFIXES = ("PAGER", "EDITOR", "_PROXY", "_proxy", "_OPTIONS", "_CONFIG_PATH")


def is_harmless_variable(name: str, value: str) -> bool:
    """Return whether `name=value` in the environment of a program leaves its effects unchanged."""
    is_no_op = type(value) is str and value in _NO_OP_VALUES.get(name, ())
    return is_no_op or name in _HARMLESS_NAMES or name.startswith("LC_")


def list_suspicious_variables(env: Mapping[str, str]) -> list[str]:
    return [name for name, value in env.items() if not is_harmless_variable(name, value)]


def is_execution_variable(name: str) -> bool:
    """Return whether assigning `name` affects later commands: the shell reads it, or it is probably exported."""
    has_known_affix = name.startswith(_NAME_PREFIXES) or name.endswith(_NAME_SUFFIXES)
    return has_known_affix or name in _EXECUTION_NAMES or name in os.environ
