"""The tasks that a project defines: package scripts, and the targets of make and similar runners."""

import json
import re
lazy from collections.abc import Sequence

from sayso.model import Effect, Invocation
lazy from sayso.auto.context import DetectionContext
lazy from sayso.auto.detections import Detections, Fallback, NestedScript, PlanUnsafe, Uncertainty
lazy from sayso.auto.detectors.scripts import VERBS_BY_RELEASE_WORD, build_nested_script, inspect_script_name
lazy from sayso.auto.facts.arguments import get_option_values, has_option
lazy from sayso.auto.facts.paths import find_download_origin
lazy from sayso.auto.facts.recipes import find_recipe
lazy from sayso.auto.facts.targets import get_program
lazy from sayso.effects.builder import format_command_line
lazy from sayso.intent.names import split_words
lazy from sayso.patterns import match_wildcard
lazy from sayso.workspace import is_within

_MONOREPO_RUNNERS = ("turbo", "lerna", "nx")
_PACKAGE_MANAGERS = ("npm", "pnpm", "yarn", "bun", "node", "composer", "deno", "npm-run-all", "run-s", "run-p")
_MANIFESTS = frozendict(composer=("/composer.json", "scripts"), deno=("/deno.json", "tasks"))
_CHECK_WORDS = frozenset(("test", "lint", "check", "typecheck", "build", "vet", "verify"))


def inspect_task(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    name, words = effect.target, split_words(effect.target)
    if not effect.known:
        yield Uncertainty(invocation, effect, ", which is only known when it runs")
        return
    if origin := find_download_origin(context, invocation.cwd or ""):
        yield Uncertainty(invocation, effect, f", in code that came from {origin}", scope=invocation.cwd)
    if get_program(invocation) in (*_PACKAGE_MANAGERS, *_MONOREPO_RUNNERS):
        scripts = list_package_scripts(context, invocation, (f"pre{name}", name, f"post{name}"))
    else:
        path, text = find_recipe(context, invocation, name)
        scripts = None if text is None else build_nested_script(context, invocation, f"{path}#{name}", text)
    if scripts is None:
        if _CHECK_WORDS.isdisjoint(words) or "fix" in name:
            yield PlanUnsafe()
        yield from inspect_script_name(context, invocation, effect, name)
    elif {*VERBS_BY_RELEASE_WORD, "prod", "production"}.isdisjoint(words):
        yield from scripts
    else:  # the name may indicate an effect that the analysis misses
        yield Fallback(inspect_script_name(context, invocation, effect, name), primary=scripts)


def list_package_scripts(
    context: DetectionContext, invocation: Invocation, patterns: Sequence[str]
) -> list[NestedScript] | None:
    """Return the scripts whose names match `patterns`, except recursive calls, or None if no name matches."""
    file_name, key = _MANIFESTS.get(get_program(invocation), ("/package.json", "scripts"))
    scripts, is_defined = [], False
    for path in _list_manifests(context, invocation, file_name):
        try:
            table = json.loads(context.read_script(path) or "")[key]
            names = [name for name in table if any(match_wildcard(pattern, name) for pattern in patterns)]
            texts = {name: _format_script(invocation, table[name]) for name in names}
        except ValueError, LookupError, TypeError, AttributeError:
            continue
        for name, text in texts.items():
            arguments = [word for word in invocation.possible_paths if word != "--"] if name in invocation.argv else []
            text, is_defined = f"{text} {format_command_line(arguments)}", True
            scripts += build_nested_script(context, invocation, f"{path}#{name}", text, path.rpartition("/")[0])
    return scripts if is_defined else None


def _list_manifests(context: DetectionContext, invocation: Invocation, file_name: str) -> list[str]:
    workspace, directory = context.workspace, invocation.cwd or ""
    while is_within(directory, workspace.project) and not workspace.path_exists(directory + file_name):
        directory = directory.rpartition("/")[0]
    is_recursive = has_option(invocation, "--filter", "--recursive", "--workspaces")
    if not is_recursive and not invocation.command.startswith(_MONOREPO_RUNNERS):
        return [directory + file_name]
    members = workspace.expand_glob("*/*/package.json", directory) or ()
    paths = [f"{directory}/{path}" for path in members if not path.startswith("node_modules")]
    selected_names = [word.strip("./").rpartition("/")[2] for word in get_option_values(invocation, "--filter")]
    return [path for path in paths if path.split("/")[-2] in selected_names] or paths or [directory + file_name]


def _format_script(invocation: Invocation, script: object) -> str:
    """A Composer script is a list, in which @ refers to another script or to PHP."""
    lines = [str(line) for line in script] if isinstance(script, list) else [str(script)]
    if invocation.command.startswith("composer"):
        lines = [line[1:] if line.startswith("@php") else re.sub("^@", "composer run ", line) for line in lines]
    return "\n".join(lines)
