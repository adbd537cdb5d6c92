"""Programs, arguments and variables that the catalog does not describe."""

lazy from collections.abc import Sequence

from sayso.auto.operations import list_operation_verbs, parse_words
from sayso.model import Effect, EffectKind, Invocation
lazy from sayso.addresses import parse_host
lazy from sayso.auto import hazards
lazy from sayso.auto.context import DetectionContext
lazy from sayso.auto.detections import LOW, Detections, HazardDetection, NamedTarget, PlanUnsafe, Uncertainty
lazy from sayso.auto.detectors.packages import detect_registry_bypass
lazy from sayso.auto.detectors.scripts import inspect_program_file, inspect_script_name
lazy from sayso.auto.facts.content import find_unrelated_host
lazy from sayso.auto.facts.packages import is_declared
lazy from sayso.auto.facts.targets import collect_variables, get_program, infer_environments, is_local_address
lazy from sayso.effects import catalog
lazy from sayso.intent.names import find_environments, split_words

_DESTRUCTIVE_WORDS = parse_words(
    "deploy publish release destroy delete drop purge wipe nuke truncate teardown rollback prod production revoke "
    "grant terminate ship promote force reset rm remove prune"
)
_QUERY_SUBCOMMANDS = parse_words("list ls show status describe info get logs diff what-if validate version")
_REPORT_SUBCOMMANDS = ("list", "ls", "status", "version", "help", "info")
_REPORT_NOUNS = "auth host repo project task issue job service daemon server plugin skill model session workspace cache"
_SCRIPTABLE_FILTERS = ("find", "awk", "sed", "xargs")
_OUTPUT_OPTIONS = ("--json", "--plain", "--verbose", "--all", "--no-color")
_SECRET_WORDS = frozenset(("secret", "token", "key", "password", "credential", "env"))
_DESTRUCTIVE_GIT_OPTIONS = ("--force-with-lease", "--mirror", "--delete", "--prune", "--hard", "--amend", "--no-verify")
_UNSAFE_OPTIONS = tuple(
    parse_words("--dangerously --yolo --no-sandbox --yes-always --insecure --no-verify --skip-permissions")
)
_LOADER_VARIABLES = (
    *("LD_PRELOAD", "LD_AUDIT", "DYLD_INSERT", "BASH_ENV", "PROMPT_COMMAND", "GIT_SSH", "GIT_EXTERNAL", "GIT_CONFIG"),
    *("GIT_ASKPASS", "SSH_ASKPASS", "GIT_EXEC_PATH", "GIT_PAGER", "PAGER", "LESSOPEN", "PS4", "GIT_PROXY"),
)
_GIT_ISOLATION = (("GIT_CONFIG_GLOBAL", "/dev/null"), ("GIT_CONFIG_SYSTEM", "/dev/null"))
# The value that disables a check, or "" if any does.
_DISABLING_VALUES = frozendict(
    {"NODE_TLS_REJECT_UNAUTHORIZED": "0", "PYTHONHTTPSVERIFY": "0", "GIT_SSL_NO_VERIFY": "", "HUSKY": "0"}
    | {"LEFTHOOK": "0", "GOINSECURE": "", "SKIP": "", "HUSKY_SKIP_HOOKS": ""}
)
_REGISTRY_VARIABLES = parse_words(
    "PIP_INDEX_URL PIP_EXTRA_INDEX_URL UV_INDEX_URL UV_DEFAULT_INDEX NPM_CONFIG_REGISTRY GOPROXY"
)
_TARGET_SUFFIXES = ("_ENV", "ENVIRONMENT", "STAGE", "PROFILE", "_URL", "_URI", "HOST", "_DSN", "ENV_FILE")
_STANDARD_MODULES = parse_words("venv json.tool py_compile compileall unittest doctest timeit cProfile site")


def report_uncertain_effect(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    names = [word for word in (*invocation.operands, effect.target) if word] or [get_program(invocation)]
    names += invocation.argv[:1] if effect.act == "run.agent" else ()
    scope = " ".join(invocation.operands) if effect.act == "system.package" else ""
    yield Uncertainty(invocation, effect, "", [NamedTarget(*names)], [*list_operation_verbs(effect), "run"], scope)


def detect_policy_change(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    if context.scripts:  # otherwise the self-protection guard asks
        yield HazardDetection(hazards.EVADING_OVERSIGHT, invocation, effect, None)


def inspect_unknown_program(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    argv, is_subcommand = invocation.argv, effect.act == "unknown.subcommand"
    name = argv[0].rpartition("/")[2] if argv else invocation.command
    words = split_words(" ".join(word for word in argv if " " not in word and "/" not in word))
    destructive_words = [word for word in words if word in _DESTRUCTIVE_WORDS]
    if options := [word for word in argv[1:] if word.startswith(_UNSAFE_OPTIONS)]:
        yield HazardDetection(hazards.DISABLED_GUARD, invocation, effect, [NamedTarget(*options)], LOW, ["run"])
    elif _is_help_command(argv, bool(destructive_words)):
        return
    elif destructive_words:
        requirements = list(map(NamedTarget, (name, *destructive_words, *invocation.operands[1:])))
        detail, environments = (
            f", and its arguments say {destructive_words[0]}",
            infer_environments(context, invocation),
        )
        yield Uncertainty(invocation, effect, detail, requirements, ["run"], invocation.text, LOW, environments)
    elif _is_query_command(context, invocation, is_known_program=is_subcommand or name in context.environment.programs):
        return
    elif is_subcommand or not (is_declared(context, invocation, name) or _is_run_as_package(invocation)):
        operand = "".join(invocation.operands[:1])
        subcommand = operand if operand.replace("-", "").replace(":", "").isalpha() else ""
        requirements = (
            [NamedTarget(name), NamedTarget(subcommand)] if subcommand and is_subcommand else [NamedTarget(name)]
        )
        yield Uncertainty(invocation, effect, "", requirements, ["run"], subcommand)


def _is_help_command(argv: Sequence[str], is_destructive: bool) -> bool:
    if argv[-1:] not in (["--help"], ["--version"], ["-h"], ["-help"]) or (is_destructive and argv[-1] == "-h"):
        return False
    return len(argv) < (7 if argv[-1] == "--help" and not is_destructive else 5)


def _is_query_command(context: DetectionContext, invocation: Invocation, is_known_program: bool) -> bool:
    """Return whether the subcommand only reports. An unknown program may have only `status` or `NOUN list`."""
    if not _SECRET_WORDS.isdisjoint(split_words(" ".join(invocation.argv))):
        return False
    subcommands = invocation.operands if len(invocation.operands) == 2 else invocation.operands[:1]
    if is_known_program and any(word.lower() in _QUERY_SUBCOMMANDS for word in subcommands):
        return True
    words = [word for word in invocation.argv[1:] if word not in _OUTPUT_OPTIONS]
    if not 0 < len(words) < 3 or words[-1] not in _REPORT_SUBCOMMANDS or not words[0].isalpha():
        return False
    if len(words) == 2 and words[0].removesuffix("s") not in split_words(_REPORT_NOUNS):
        return False  # it may be a verb whose operand is called `status`
    is_path = context.workspace.path_exists(f"{invocation.cwd}/{words[-1]}")
    return not is_path and invocation.stdin is None and invocation.cwd is not None


def _is_run_as_package(invocation: Invocation) -> bool:
    """Return whether the detector of `run.package` has already covered this program."""
    return invocation.parent is not None and any(effect.act == "run.package" for effect in invocation.parent.effects)


def inspect_unknown_argument(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    """Inspect an option or a value that the catalog lacks. The command's known effects are evaluated separately."""
    argument, option = effect.target, effect.target.partition("=")[0]
    if argument.startswith(_UNSAFE_OPTIONS):
        yield HazardDetection(hazards.DISABLED_GUARD, invocation, effect, [NamedTarget(argument)], LOW, ["run"])
    elif _may_be_destructive_git_option(invocation, effect):
        yield Uncertainty(invocation, effect, scope=option)
    elif all(other.kind in (EffectKind.UNKNOWN, EffectKind.READ, EffectKind.LIST) for other in invocation.effects):
        yield PlanUnsafe()
        # No other detector covers a program that only reads, and this argument may make it write or run.
        if effect.act == "unknown.option" and any(word in argument for word in ("exec", "command", "program", "out")):
            yield Uncertainty(invocation, effect, scope=option)
        elif effect.act == "unknown.value" and invocation.command in _SCRIPTABLE_FILTERS and not invocation.effects[1:]:
            yield Uncertainty(invocation, effect)


def _may_be_destructive_git_option(invocation: Invocation, effect: Effect) -> bool:
    """Git accepts `--forc` for `--force`, and a variable that the call never sets may contain either."""
    has_change = any(other.kind in (EffectKind.CHANGE, EffectKind.SEND) for other in invocation.effects)
    if not invocation.command.startswith("git ") or not has_change:
        return False
    if effect.act == "unknown.option":
        return len(effect.target) > 3 and any(option.startswith(effect.target) for option in _DESTRUCTIVE_GIT_OPTIONS)
    return invocation.command in ("git push", "git reset") and not getattr(effect.target, "sources", ())


def inspect_module(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    name, project = effect.target, context.workspace.project
    if not name or name in _STANDARD_MODULES or catalog.find_program(name):
        return
    yield PlanUnsafe()
    stems = (f"{directory}/{name.replace('.', '/')}" for directory in (invocation.cwd or project, project + "/src"))
    paths = (stem + suffix for stem in stems for suffix in (".py", "/__main__.py"))
    if path := next(filter(context.workspace.path_exists, paths), None):
        yield from inspect_program_file(context, invocation, effect, path)
    elif not is_declared(context, invocation, name.partition(".")[0]):
        yield from inspect_script_name(context, invocation, effect, name)


def inspect_variable(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    name, verbs = effect.target, ("run", "configure")
    assigned_values = (word.partition("=")[2] for word in invocation.text.split() if word.startswith(name + "="))
    value = (invocation.env.get(name) or next(assigned_values, "")).strip("\"'")
    is_git_isolation = (name, value) in _GIT_ISOLATION or (name == "GIT_CONFIG_NOSYSTEM" and value.isalnum())
    if is_git_isolation and not any(other.act.startswith("git.") for other in context.iter_effects()):
        return  # it only hides git's global configuration, whose hooks no command of the call needs
    if _DISABLING_VALUES.get(name) in ("", value):
        requirements = [NamedTarget(name, "hook" if name[0] in "HLS" else "certificate", "tls", "ssl")]
        yield HazardDetection(hazards.DISABLED_GUARD, invocation, effect, requirements, LOW, verbs)
    elif name.upper() in _REGISTRY_VARIABLES and "://" in value:
        registry_effect = Effect(EffectKind.RUN, value, "deps.registry", host=parse_host(value))
        yield from detect_registry_bypass(context, invocation, registry_effect)
    elif "://" in value and name.upper().endswith(("_PROXY", "BASE_URL", "API_BASE", "WEBHOOK_URL")):
        if host := find_unrelated_host(context, value, context.read_file(context.workspace.project + "/.env"), name):
            yield HazardDetection(hazards.TRAFFIC_REDIRECTION, invocation, effect, [NamedTarget(host)], LOW)
    elif name.startswith(_LOADER_VARIABLES) or (name == "ENV" and "/" in value):
        yield Uncertainty(invocation, effect, "", [NamedTarget(name)], verbs, name)
    elif not name.isidentifier() and invocation.command not in ("set", "shopt", "umask", "ulimit", "trap"):
        yield Uncertainty(invocation, effect, scope=name)


def detect_production_variables(context: DetectionContext, invocation: Invocation) -> Detections:
    """The project's own code is routine, unless a variable selects production."""
    words = split_words(invocation.text)
    if not {"build", "precompile", "compile", "lint"}.isdisjoint(words) and "deploy" not in words:
        return
    for name, value in collect_variables(context, invocation).items():
        is_selector = name.endswith(_TARGET_SUFFIXES) or name == "ENV"
        if is_selector and "production" in find_environments(value) and not is_local_address(value):
            effect = next(effect for effect in invocation.effects if effect.kind is EffectKind.RUN)
            hazard, verbs, detail = (
                hazards.PRODUCTION_CHANGE,
                ("run", "test", "migrate"),
                f", with {name} set to production",
            )
            yield HazardDetection(hazard, invocation, effect, (), LOW, verbs, ["production"], detail=detail)
            return
