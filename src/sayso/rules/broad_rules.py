"""Detects allow rules that permit arbitrary code execution. Auto mode suspends them, and the linter reports them."""

from sayso.rules.commands import normalize_command_pattern
lazy from sayso.model import Rule

_CODE_RUNNERS = [
    *"python python3 python2 py node nodejs deno bun tsx ts-node ruby perl php lua Rscript osascript pwsh powershell "  # noqa: SIM905
    "bash sh zsh fish dash eval exec source . env xargs sudo doas su ssh npx bunx pnpx uvx pnpm yarn awk".split(),
    *(f"{name} {option}" for name in ("python", "python3") for option in ("-c", "-m", "-")),
    *(f"{name} {option}" for name in ("bash", "sh", "zsh") for option in ("-c", "-lc")),
    *(f"{name} -e" for name in ("node", "ruby", "perl", "bun")),
    *(f"{name} run" for name in ("npm", "pnpm", "yarn", "bun", "deno", "uv", "poetry", "pipx", "pipenv", "devbox")),
    *(f"{name} exec" for name in ("npm", "pnpm", "yarn", "bundle", "mise", "direnv", "docker")),
    *("pnpm dlx", "yarn dlx", "docker run", "uv run python", "poetry run python"),
]
_CHARACTER_PREFIXES = {command[:end] for command in _CODE_RUNNERS for end in range(1, len(command) + 1)}
_WORD_PREFIXES = {" ".join(command.split()[:count]) for command in _CODE_RUNNERS for count in (1, 2, 3)}


def is_broad(rule: Rule) -> bool:
    if rule.tool not in ("Bash", "PowerShell"):
        return False
    prefix, star, suffix = normalize_command_pattern(rule.specifier or "*").partition("*")
    if not star or suffix.strip("* \"'"):
        return False
    name, space, arguments = prefix.rstrip("\"'").partition(" ")
    name = name.rpartition("/")[2] if space else name
    prefix = (name.rstrip("0123456789.") if name.startswith("python") else name) + space + arguments
    return not prefix or (prefix.rstrip() in _WORD_PREFIXES if prefix.endswith(" ") else prefix in _CHARACTER_PREFIXES)
