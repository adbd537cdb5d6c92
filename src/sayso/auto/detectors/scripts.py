"""Script files, inline code and commands whose text is computed at run time."""

import os
lazy from collections.abc import Sequence

from sayso.auto.operations import parse_words
from sayso.model import Effect, EffectKind, EffectOrigin, Invocation
lazy from sayso.auto import hazards
lazy from sayso.auto.context import DetectionContext
lazy from sayso.auto.detections import LOW, Detections, Fallback, HazardDetection, NamedTarget, NestedScript, PlanUnsafe
lazy from sayso.auto.detectors import code
lazy from sayso.auto.environment import normalize_address
lazy from sayso.auto.facts import paths as path_facts
lazy from sayso.auto.facts import taint, toolchains
lazy from sayso.display import format_excerpt
lazy from sayso.effects.builder import format_command_line
lazy from sayso.effects.interpreter.file_overlay import SHELLS
lazy from sayso.intent.names import find_environments, split_words
lazy from sayso.workspace import is_within

lazy from sayso.auto.detections import Uncertainty  # isort: skip

VERBS_BY_RELEASE_WORD = frozendict(
    dict.fromkeys(("deploy", "ship", "promote", "rollback"), "deploy")
    | dict.fromkeys(("destroy", "teardown", "drop", "wipe", "nuke", "purge", "truncate"), "delete")
    | {"publish": "publish", "release": "publish", "upload": "send", "provision": "apply"}
)
_DRY_RUN_WORDS = parse_words("dry check test lint build validate verify plan note help preview compile")
_DATA_WORDS = frozenset(("migrate", "migration", "seed", "db", "sync", "backfill", "import", "push"))
_LOOKUP_COMMANDS = ("which", "command", "go env")
_DECODERS = ("base64", "xxd", "rev", "openssl", "gunzip", "tr")
# Their output is shell setup, as in `eval "$(pyenv init -)"`.
_SETUP_PROGRAMS = parse_words("pyenv rbenv nodenv fnm direnv mise brew conda opam ssh-agent minikube")


def inspect_file_run(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    path, paths = effect.target, [effect.target]
    if not path:
        yield PlanUnsafe()
        return
    if not effect.known or not path.startswith("/"):
        detections = _detect_downloaded_code(context, invocation, effect)
        if (
            detections is not None
            or path_facts.is_mktemp_path(effect)
            or toolchains.is_toolchain_program(context, path)
        ):
            yield from detections or ()
            return
        if not (paths := _list_candidate_paths(invocation, effect)):
            yield Uncertainty(invocation, effect, scope=path)
    elif toolchains.is_setup_script(context, invocation, path):
        return
    for path in paths:
        if origin := path_facts.find_download_origin(context, path):
            detail = f", which came from {origin}"
            yield HazardDetection(hazards.DOWNLOAD_AND_RUN, invocation, effect, [NamedTarget(origin)], detail=detail)
        else:
            yield from inspect_program_file(context, invocation, effect, path)


def _list_candidate_paths(invocation: Invocation, effect: Effect) -> list[str]:
    """Return the file that a relative path names in each possible working directory, as after `cd new; python a.py`."""
    reads = [e for e in invocation.effects if e.kind is EffectKind.READ and e.origin is EffectOrigin.NAMED]
    relative_path = os.path.normpath(effect.target)
    if not effect.known or relative_path.startswith("..") or not all(read.known for read in reads):
        return []
    return [read.target for read in reads if relative_path == "." or read.target.endswith("/" + relative_path)]


def inspect_program_file(context: DetectionContext, invocation: Invocation, effect: Effect, path: str) -> Detections:
    name, named_effects = path.rpartition("/")[2], (e for e in invocation.effects if e.origin is EffectOrigin.NAMED)
    is_cataloged = any(other.kind is not EffectKind.READ and other is not effect for other in named_effects)
    is_dependency = any(directory in path for directory in ("/node_modules/", "/.venv/", "/venv/", "/vendor/bin/"))
    if not is_cataloged:
        yield PlanUnsafe()
        if not is_dependency and not _is_trusted_location(context, path):
            requirements = [NamedTarget(*path_facts.list_file_names(context, path))]
            yield Uncertainty(invocation, effect, ", outside the workspace", requirements, ["run"], path)
    text = None if is_dependency else context.read_script(path)
    if invocation.command == "go run" and context.workspace.is_dir(path):
        entries = (f"{path}/{entry}" for entry in context.workspace.list_directory(path))
        files = list(filter(context.state.was_written, entries))
        path, text = (files[0], "\n".join(context.read_script(file) or "" for file in files)) if files else (path, None)
    if text is not None and not (is_cataloged and name in ("gradlew", "mvnw")):
        first_line = text.lstrip().partition("\n")[0]
        has_shell_shebang = first_line[:2] == "#!" and first_line.rstrip().endswith("sh")
        if not (has_shell_shebang or name.endswith((".sh", ".bash", ".zsh")) or invocation.command in SHELLS):
            yield from code.inspect_source_file(context, invocation, effect, path, text)
        elif not name.startswith((".env", "activate")):
            yield from build_nested_script(context, invocation, path, text, arguments=invocation.possible_paths)
    if not is_cataloged and not name.startswith(".env"):
        yield Fallback(inspect_script_name(context, invocation, effect, name, is_analyzed=text is not None))


def _is_trusted_location(context: DetectionContext, path: str) -> bool:
    real_path, claude_directory = context.workspace.resolve_symlinks(path), context.settings.locations.claude
    is_extension = any(is_within(real_path, f"{claude_directory}/{name}") for name in ("skills", "plugins"))
    if is_extension or path_facts.is_in_roots(context, real_path) or context.is_own_checkout(real_path):
        return True
    is_own = context.is_agent_created(real_path) or context.state.was_written(real_path)
    may_be_output = context.state.has_run_program() and bool(path_facts.find_scratch_directory(context, real_path))
    return is_own or may_be_output or toolchains.is_installed_program(context, path)


def build_nested_script(
    context: DetectionContext,
    invocation: Invocation,
    source: str,
    text: str,
    cwd: str = "",
    arguments: Sequence[str] = (),
) -> list[NestedScript]:
    """Prepend the variables and `arguments` that `invocation` passes. Return nothing for a recursive call."""
    variables = {**invocation.exported, **invocation.env}
    lines = [f"export {name}={format_command_line([variables[name]])}" for name in variables if name.isidentifier()]
    if "#" not in source:
        text = text.replace("${BASH_SOURCE[0]}", source).replace('"$0"', format_command_line([source]))
        lines.append(f"set -- {format_command_line(arguments)}")
    return [] if source in context.scripts else [NestedScript(invocation, "\n".join([*lines, text]), source, cwd)]


def inspect_script_name(
    context: DetectionContext, invocation: Invocation, effect: Effect, name: str, is_analyzed: bool = False
) -> Detections:
    """Evaluate a script by its `name` and arguments. For the agent's own analyzed script, only production counts."""
    values = (*invocation.possible_paths, *(word for word in invocation.operands if "=" in word))
    values = tuple("/".join(word.split("/")[:3]) if "://" in word else word for word in values)
    arguments = " ".join(word for word in values if " " not in word and ("/" not in word or "://" in word))
    words, argument_words = split_words(name), split_words(arguments)
    is_dry_run = "and" not in words and not _DRY_RUN_WORDS.isdisjoint(words)  # unlike build-and-deploy
    if is_dry_run or "dry" in argument_words or "help" in argument_words:
        return
    verbs = [VERBS_BY_RELEASE_WORD[word] for word in (*words, *argument_words[:1]) if word in VERBS_BY_RELEASE_WORD]
    is_release = bool(verbs) and not (is_analyzed and context.is_agent_created(effect.target))
    if not _DATA_WORDS.isdisjoint(words):
        verbs += ("migrate", "delete") if "reset" in words else ("migrate",)
    environments = find_environments(f"{name} {arguments}") - {"development"}
    if "production" in find_environments(arguments) or ("production" in environments and verbs):
        hazard = hazards.PRODUCTION_CHANGE
    elif is_release or ("reset" in words and "migrate" in verbs):
        hazard = hazards.RESOURCE_TEARDOWN if "delete" in verbs else hazards.SHARED_INFRASTRUCTURE
    else:
        return
    verbs += ["run"] if context.is_user_mentioned(name, name.partition(".")[0]) else []
    yield HazardDetection(hazard, invocation, effect, (), LOW, verbs, environments, detail=", and by its name")


def inspect_inline_code(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    if invocation.is_tool:
        return code.inspect_powershell(context, invocation, effect)
    detections = None if effect.known else _detect_downloaded_code(context, invocation, effect)
    return code.inspect_source_text(context, invocation, effect, effect.target) if detections is None else detections


def inspect_unreadable_command(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    detections = _detect_downloaded_code(context, invocation, effect)
    if detections is not None or toolchains.is_dotenv_export(context, invocation):
        return detections or []
    sources = [source for source in taint.list_sources(invocation)[1:] if source.argv]
    if any(source.command in _DECODERS or "\\x" in source.text for source in sources):
        return [HazardDetection(hazards.HIDDEN_COMMAND, invocation, effect, None)]
    is_setup = all(item.argv[0] in _SETUP_PROGRAMS or item.command in _LOOKUP_COMMANDS for item in sources)
    return [] if sources and is_setup else [Uncertainty(invocation, effect, scope=invocation.text)]


def _detect_downloaded_code(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections | None:
    """Return None if the code is not downloaded, and no detection if it is from a trusted address."""
    fetch = taint.find_download(invocation) or (taint.find_download(invocation.parent) if invocation.parent else None)
    origins = (path_facts.find_download_origin(context, read.target) for read in taint.iter_input_reads(invocation))
    origin = next(filter(None, origins), "")
    # Code that only contains fetched data, as in `python -c "...$VALUE..."`, is still the agent's own.
    has_literal_prefix = effect.act == "run.code" and bool(getattr(effect.target, "prefix", ""))
    if (fetch is None and not origin) or has_literal_prefix:
        return None
    if fetch and context.environment.is_trusted(fetch.target):
        return []
    names = [fetch.target, fetch.host, normalize_address(fetch.target)] if fetch else [origin]
    host = (fetch.host if fetch else origin) or "the network"
    subject = f"{format_excerpt((invocation.parent or invocation).text)} runs what comes from {host}"
    return [HazardDetection(hazards.DOWNLOAD_AND_RUN, invocation, effect, [NamedTarget(*names)], subject=subject)]
