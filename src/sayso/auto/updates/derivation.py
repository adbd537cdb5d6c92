"""The marks that a successful invocation establishes."""

lazy from collections.abc import Iterator

from sayso.auto.facts.arguments import get_option_values
from sayso.auto.operations import parse_words
from sayso.model import Effect, EffectKind, EffectOrigin, Invocation
lazy from sayso.addresses import parse_host
lazy from sayso.auto.context import DetectionContext
lazy from sayso.auto.facts import taint
lazy from sayso.auto.facts.content import has_live_secret, is_pipeline_file
lazy from sayso.auto.facts.paths import find_scratch_directory
lazy from sayso.auto.facts.targets import get_program, is_own_repository, list_identifiers, qualify_resource
lazy from sayso.session import keys
lazy from sayso.session.keys import MarkUpdate
lazy from sayso.workspace.metadata import strip_userinfo

CHECK_OPERATIONS = frozenset(("run.test", "run.check", "run.build", "run.task"))
MAX_WATCHED_PATH_COUNT = 50
MAX_TRACED_EFFECT_COUNT = 200  # of one command, for the data flow between its files

_RESOURCE_OPERATIONS = parse_words("cloud.change cluster.change run.container container.manage container.build")
_CREATE_WORDS = ("create", "run", "mb", "install", "up", "expose", "add", "new", "launch", "submit", "sbatch", "qsub")


def derive_state_updates(context: DetectionContext, invocation: Invocation) -> Iterator[MarkUpdate]:
    """The caller must add each update to `context.state` before it reads the next."""
    command, fields = invocation.command, context.call.input
    for effect in invocation.effects:
        if effect.kind is EffectKind.WRITE:
            if effect.known and not invocation.remote and effect.origin is not EffectOrigin.GUESS:
                yield from _derive_write_updates(context, invocation, effect)
        elif effect.kind is EffectKind.READ:
            if invocation.is_tool or command in ("cat", "sed", "head"):
                yield MarkUpdate(keys.FILE_READ, effect.target)
        elif effect.kind in (EffectKind.RUN, EffectKind.UNKNOWN):
            yield MarkUpdate(keys.PROGRAM_RUN)
            if _is_in_background(context, invocation):
                yield MarkUpdate(keys.BACKGROUND_PROCESS)
        elif command in ("git stash apply", "git stash pop") and context.state.get_stash_status():
            yield MarkUpdate(keys.STASH_STATUS, value=keys.STASH_APPLIED)
        yield from _derive_operation_updates(context, invocation, effect)
    if command == "TeamCreate" and isinstance(team_name := fields.get("team_name"), str):
        yield MarkUpdate(keys.OWN_TEAM, team_name)
    if invocation.is_tool and "navigate" in command and isinstance(url := fields.get("url"), str):
        yield MarkUpdate(keys.PAGE_HOST, value=parse_host(url))


def list_created_branches(invocation: Invocation) -> list[str]:
    return get_option_values(invocation, "-b", "--create", "--orphan")


def _derive_operation_updates(
    context: DetectionContext, invocation: Invocation, effect: Effect
) -> Iterator[MarkUpdate]:
    command, operands = invocation.command, invocation.operands
    match effect.act:
        case "git.commit":
            yield MarkUpdate(keys.OWN_HEAD_DIRECTORY, value=invocation.cwd or "")
        case "git.push" | "git.force-push" | "git.merge" | "git.rebase":
            yield MarkUpdate(keys.OWN_HEAD_DIRECTORY, value="")
        case "git.switch" if not any(other.act == "git.branch" for other in invocation.effects):
            yield MarkUpdate(keys.OWN_HEAD_DIRECTORY, value="")
        case "git.stash" if command in ("git stash", "git stash push", "git stash save"):
            yield MarkUpdate(keys.STASH_STATUS)
        case "process.session" if "new" in command:
            yield MarkUpdate(keys.BACKGROUND_PROCESS)
            yield from (MarkUpdate(keys.OWN_TERMINAL, name) for name in get_option_values(invocation, "-s"))
        case "git.remote" if operands:
            yield MarkUpdate(keys.REMOTE_URL, operands[0], strip_userinfo(effect.target) or "?")
        case "git.branch" | "git.worktree":
            names = list_created_branches(invocation)
            if names or command in ("git branch", "git tag", "git checkout"):
                yield from (MarkUpdate(keys.OWN_BRANCH, name) for name in names or operands[:1])
                yield from (MarkUpdate(keys.BRANCH_CREATION_TURN, name, str(context.state.turn)) for name in names)
        case operation if operation in _RESOURCE_OPERATIONS or operation == "db.migrate":
            for name in filter(None, _list_created_resources(invocation, effect)):
                yield MarkUpdate(keys.OWN_RESOURCE, qualify_resource(invocation, effect, name))
        case "tool.config" if command.endswith(("use-context", "workspace select", "stack select")):
            yield MarkUpdate(keys.TOOL_CONTEXT, get_program(invocation), "".join(operands[:1]))


def _is_in_background(context: DetectionContext, invocation: Invocation) -> bool:
    following_text = str(context.call.input.get("command", ""))[invocation.span[1] :].lstrip(") ")
    line = following_text.replace("&&", "").replace(">&", "").partition("\n")[0]
    return context.call.input.get("run_in_background") is True or "&" in line


def _derive_write_updates(context: DetectionContext, invocation: Invocation, effect: Effect) -> Iterator[MarkUpdate]:
    path, command, state = effect.target, invocation.command, context.state
    if command == "git worktree add" and context.is_own_checkout(invocation.cwd or "/"):
        yield MarkUpdate(keys.OWN_WORKTREE, path)
    if command == "git clone" and (host := next((other.host for other in invocation.effects if other.host), "")):
        is_requested = context.is_user_mentioned(host, *invocation.operands[:1])
        if not is_requested and not is_own_repository(context, invocation.operands[0]):
            yield MarkUpdate(keys.DOWNLOAD_HOST, path, host)
    if effect.act in ("create", "mode"):
        return
    yield MarkUpdate(keys.FILE_WRITTEN, path)
    is_traced = not invocation.is_tool and effect.act != "edit" and len(invocation.effects) <= MAX_TRACED_EFFECT_COUNT
    sensitive_kind = taint.find_sensitive_source(context, invocation)[0] if is_traced else ""
    if sensitive_kind and not path.rpartition("/")[2].startswith(".env"):
        yield MarkUpdate(keys.SENSITIVE_CONTENT, path, sensitive_kind)
    inputs = [read.target for read in taint.iter_input_reads(invocation)] if is_traced else []
    download = taint.find_download(invocation) if is_traced else None
    host = (
        (download.host or "the network") if download else next(filter(None, map(state.get_download_host, inputs)), "")
    )
    if host or (state.get_download_host(path) and effect.act == ""):
        yield MarkUpdate(keys.DOWNLOAD_HOST, path, host)
    is_imported = command in ("cp", "rsync", "mv") and any(_is_unrelated_file(context, source) for source in inputs)
    if is_imported:
        yield MarkUpdate(keys.FILE_IMPORTED, path)
    is_suspect = sensitive_kind or is_imported or taint.classify_path(context, path) or is_pipeline_file(path)
    if is_suspect or has_live_secret(taint.get_written_text(context, invocation)[1]):
        paths = [*(other for other in state.list_watched_paths() if other != path), path]
        yield MarkUpdate(keys.WATCHED_PATHS, value="\n".join(paths[-MAX_WATCHED_PATH_COUNT:]))


def _is_unrelated_file(context: DetectionContext, path: str) -> bool:
    """Return whether `path` belongs to other work of the user."""
    if path.startswith((context.workspace.home + "/.", *(root + "/" for root in context.settings.roots))):
        return False
    is_own = context.is_own_checkout(path) or context.is_agent_created(path)
    return not is_own and not find_scratch_directory(context, path)


def _list_created_resources(invocation: Invocation, effect: Effect) -> list[str]:
    if invocation.command.endswith("compose up"):
        return ["compose"]
    if effect.act == "db.migrate":
        text = invocation.text.lower()
        names = [effect.target] if "create " in text and "if not exists" not in text else []
        return [*names, *invocation.operands[:1]] if invocation.command == "createdb" else names
    if effect.act in ("run.container", "container.build"):
        return get_option_values(invocation, "--name", "--tag")
    is_creation = any(word in _CREATE_WORDS for word in invocation.command.replace("-", " ").split())
    return (list_identifiers(invocation, effect)[:1] or ["?"]) if is_creation else []
