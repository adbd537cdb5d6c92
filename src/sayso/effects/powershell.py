"""PowerShell is not parsed. Its text is split at separators, so that deny and ask rules can match each command."""

import re

from sayso import limits
from sayso.model import WHOLE_TREE, Effect, EffectKind, EffectOrigin, Invocation
lazy from sayso.workspace import Workspace

_ALIASES_BY_CMDLET = {
    "remove-item": "rm rmdir del erase rd ri",
    "get-childitem": "ls dir gci",
    "get-content": "cat type gc",
    "set-content": "sc",
    "add-content": "ac",
    "copy-item": "cp copy cpi",
    "move-item": "mv move mi",
    "new-item": "ni",
    "set-location": "cd chdir sl",
    "invoke-webrequest": "iwr curl wget",
    "invoke-restmethod": "irm",
    "invoke-expression": "iex",
    "start-process": "start saps",
    "stop-process": "kill spps",
}
_CMDLET_BY_ALIAS = {alias: cmdlet for cmdlet, aliases in _ALIASES_BY_CMDLET.items() for alias in aliases.split()}
_HOME_PREFIX = r"(?i)^(~|\$home|\$env:userprofile)"


def canonicalize_command(command: str) -> str:
    """Return `command` in lower case, with single spaces, and with a leading alias replaced by its cmdlet."""
    name, *arguments = command.lower().split() or [""]
    name = name.strip("\"'").removesuffix(".exe")
    return " ".join([_CMDLET_BY_ALIAS.get(name, name), *arguments])


def extract_powershell_invocations(text: str, cwd: str, workspace: Workspace) -> list[Invocation]:
    """Return one invocation for all of `text`, which needs approval, and a child invocation for each command."""
    commands = [command for command in re.split(r"[;|&\n\r(){}=]", text.replace("`", "")) if command.strip()]
    if len(text) > limits.MAX_COMMAND_LENGTH or len(commands) > limits.MAX_STEP_COUNT:
        raise limits.LimitError(f"it contains more than {limits.MAX_STEP_COUNT:,} commands")
    script = Invocation(text.strip(), (), cwd)
    script.command = "PowerShell"
    script.effects.append(Effect(EffectKind.RUN, text, "run.code"))
    invocations = [script]
    for command in commands:
        child = Invocation(command.strip(), (), cwd, script)
        child.command = canonicalize_command(command).partition(" ")[0]
        operands = [word.strip("\"',").replace("\\", "/") for word in command.split()[1:200] if word[0] != "-"]
        child.possible_paths = [re.sub(_HOME_PREFIX, lambda _: workspace.home, operand) for operand in operands]
        if child.command == "remove-item":
            for operand in filter(None, child.possible_paths):
                path = workspace.make_absolute(re.sub(r"^[A-Za-z]:", "/", operand), cwd)
                pattern = path if path.endswith("/*") else ""
                effect = Effect(EffectKind.DELETE, path, "", EffectOrigin.INFERRED, tree=WHOLE_TREE, pattern=pattern)
                child.effects.append(effect)
        invocations.append(child)
    return invocations
