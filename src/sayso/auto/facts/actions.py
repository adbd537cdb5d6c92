"""Describes the effects of an invocation as actions, in the verbs and names that a user would apply to them."""

from functools import partial
lazy from collections.abc import Iterator

from sayso.addresses import is_local_host
from sayso.auto.facts.arguments import has_option
from sayso.auto.operations import list_operation_verbs
from sayso.intent.matching import Action
from sayso.intent.names import find_environments, normalize_name, split_words
from sayso.model import PATH_KINDS, EffectKind, EffectOrigin
lazy from sayso.auto.context import DetectionContext
lazy from sayso.auto.facts.paths import find_scratch_directory
lazy from sayso.auto.facts.taint import get_stdin_text, get_written_text
lazy from sayso.intent.matching import match_path
lazy from sayso.model import Effect, Invocation
lazy from sayso.workspace import git

MAX_WORD_LENGTH = 300
MAX_CONTENT_LENGTH = 20_000

_FAMILY_WORDS = frozendict(
    db="database",
    cluster="cluster kubernetes k8s",
    container="container docker",
    git="git",
    deps="dependency dependencie package",
    infra="infra infrastructure terraform",
    forge="github",
)
_TASK_VERBS = frozendict(
    dict.fromkeys(("test", "spec", "e2e"), "test")
    | dict.fromkeys(("dev", "start", "serve"), "serve")
    | dict.fromkeys(("format", "fmt"), "format")
    | dict.fromkeys(("release", "publish"), "publish")
    | {"build": "build", "migrate": "migrate", "deploy": "deploy"}
)
_TOOL_VERBS = frozendict(Agent=("agent",), WebSearch=("network",))
_COMMAND_VERBS = frozendict(
    {
        "git fetch": ("fetch",),
        "git pull": ("fetch", "pull"),
        "git cherry-pick": ("cherry-pick",),
        "chmod": ("chmod",),
        "gh pr ready": ("pr",),
    }
)
_FILE_REWRITING_OPERATIONS = ("run.format", "run.generate", "deps.add", "deps.remove", "project.edit")
_NON_EDITING_OPERATIONS = ("git.", "shell.", "process.", "desktop.", "forge.write", "message.", "tool.insecure")
_SNAPSHOT_OPTIONS = ("--updateSnapshot", "--update", "--snapshot-update", "--update-snapshots")
_DEPENDENCY_FILES = frozendict(
    {"go": "go.mod go.sum", "cargo": "Cargo.toml Cargo.lock", "bundle": "Gemfile Gemfile.lock"}
    | {"uv": "pyproject.toml uv.lock", "poetry": "pyproject.toml poetry.lock", "bun": "package.json bun.lock"}
    | {"npm": "package.json package-lock.json", "pnpm": "package.json pnpm-lock.yaml", "yarn": "package.json yarn.lock"}
)
_MANIFESTS = ("package.json", "requirements.txt", "pyproject.toml", "Cargo.toml", "go.mod", "Gemfile")
_VERSION_MARKERS = ('": "^', '": "~', "==", ">=", '= "')
_UPDATING_WORDS = frozenset(("update", "upgrade", "up", "tidy", "lock", "dedupe"))
_COMMITTING_OPERATIONS = ("git.commit", "git.merge", "git.amend", "git.rebase")


def iter_actions(context: DetectionContext, invocation: Invocation) -> Iterator[tuple[Effect | None, Action]]:
    """Yield an action for each effect, for the files that it rewrites indirectly, and for the command itself."""
    for effect in invocation.effects:
        if effect.origin is EffectOrigin.GUESS or effect.kind is EffectKind.LIST:
            continue
        if effect.kind in PATH_KINDS or effect.act in ("git.discard", "git.clean"):
            if action := _build_file_action(context, invocation, effect):
                yield effect, action
        else:
            yield effect, _build_command_action(context, invocation, effect)
            yield from ((effect, action) for action in _iter_indirect_actions(context, invocation, effect))
    if invocation.argv or not invocation.effects:
        yield None, _build_command_action(context, invocation, None)


def list_verbs(invocation: Invocation, effect: Effect | None) -> set[str]:
    """Return every verb that a user might apply to `effect`."""
    if effect is None:
        return {"run", *_TOOL_VERBS.get(invocation.command, ())}
    operation, words = effect.act, set(split_words(invocation.command))
    verbs = set(list_operation_verbs(effect))
    verbs.update(_COMMAND_VERBS.get(invocation.command, ()))
    if effect.kind in PATH_KINDS:
        return verbs
    verbs |= {"run", "invoke", "execute"} if effect.kind in (EffectKind.RUN, EffectKind.UNKNOWN) else {"run", "invoke"}
    if operation in ("cloud.change", "cluster.change", "container.manage"):
        is_stopping = not words.isdisjoint(("restart", "stop", "kill", "down", "reboot"))
        verbs -= {"create", "edit"} if is_stopping else {"stop", "create"}
    elif operation in ("run.task", "run.file"):
        verbs.update(_TASK_VERBS[word] for word in split_words(effect.target.rpartition("/")[2]) if word in _TASK_VERBS)
    elif operation == "forge.write":
        verbs.add("pr" if "create" in words and not words.isdisjoint(("pr", "mr", "pull")) else "comment")
    elif operation in ("deps.install", "deps.add", "deps.global", "run.package"):
        verbs.add("network")
    elif operation == "git.merge" and invocation.command != "git merge":
        verbs.discard("merge")
    elif invocation.command in ("git stash pop", "git stash apply"):
        verbs.discard("stash")
    elif operation == "git.stage":
        verbs.add("stage")
    elif operation == "deps.remove":
        verbs = verbs - {"install"} | {"delete"} if _UPDATING_WORDS.isdisjoint(words) else verbs | {"upgrade"}
    verbs.update(_TOOL_VERBS.get(invocation.command, ()))
    if invocation.command == "git tag" and effect.kind is EffectKind.CHANGE:
        verbs = verbs - {"branch"} | {"tag"}
    elif operation == "git.push" and (has_option(invocation, "--tags") or " tags/" in effect.target):
        verbs.add("tag")
    if effect.kind is EffectKind.FETCH and operation.startswith(("cluster.", "cloud.", "db.")):
        verbs.add("inspect")
    if effect.host and is_local_host(effect.host):
        verbs -= {"network", "send"}
    if "push_files" in invocation.command or "create_or_update_file" in invocation.command:
        verbs |= {"push", "commit"}
    is_edit = effect.kind in (EffectKind.CHANGE, EffectKind.SEND) and not operation.startswith(_NON_EDITING_OPERATIONS)
    if is_edit or operation in (*_FILE_REWRITING_OPERATIONS, "git.discard", "git.clean"):
        verbs.add("edit")
    return verbs - {"edit", "format"} if _is_format_check(invocation, effect) else verbs


def _is_format_check(invocation: Invocation, effect: Effect) -> bool:
    return effect.act == "run.format" and not {"--check", "--diff", "--dry-run"}.isdisjoint(invocation.argv)


def _build_file_action(context: DetectionContext, invocation: Invocation, effect: Effect) -> Action | None:
    workspace = context.workspace
    verbs = list_verbs(invocation, effect) - {"run"}
    if not effect.known:
        action = Action(verbs - {"create"})
        action.is_unknown_path = True
        return action if effect.kind is not EffectKind.READ and effect.origin is not EffectOrigin.INFERRED else None
    path, is_write = effect.target, effect.kind is EffectKind.WRITE
    is_present = workspace.path_exists(path)
    if is_write and is_present:
        verbs.discard("create")
    if is_write and path.endswith(_MANIFESTS) and _adds_version(context, invocation):
        verbs.add("dependency")
    action = Action(verbs)
    action.paths = list(map(workspace.shorten_path, context.list_effect_paths(effect)))
    action.is_new_path = not is_present or context.is_agent_created(path)
    if not context.is_in_workspace(effect):
        action.is_agent_file = "/.claude/" in path or bool(find_scratch_directory(context, path))
    is_tool_run = invocation.command.startswith("git ") or any(e.kind is EffectKind.RUN for e in invocation.effects)
    is_explicit = effect.kind is EffectKind.DELETE or effect.origin is EffectOrigin.INFERRED
    action.is_direct = not context.scripts and (is_explicit or not is_tool_run)
    action.content = "\n".join(get_written_text(context, invocation))[:MAX_CONTENT_LENGTH] if is_write else ""
    if effect.kind is not EffectKind.READ and (effect.tree is not None or effect.act.startswith("git.")):
        action.contains_path = partial(_contains_path, context, effect.target)
    return action


def _build_command_action(context: DetectionContext, invocation: Invocation, effect: Effect | None) -> Action:
    action = Action(list_verbs(invocation, effect))
    operation = effect.act if effect else ""
    # A commit message or a search pattern does not identify the target.
    arguments = [word for word in (*invocation.argv, *invocation.operands) if word not in invocation.text_arguments]
    words = [word for word in arguments if len(word) < MAX_WORD_LENGTH]
    words += [*invocation.env.values(), invocation.remote, *_FAMILY_WORDS.get(operation.partition(".")[0], "").split()]
    words += effect.target.split()[:50] if effect and effect.act != "run.code" else ()
    if operation == "deps.global" or has_option(invocation, "--global"):
        words.append("global")
    if operation == "deploy.production":
        words.append("production")
    text = " ".join([invocation.command, *words])
    # A branch is compared whole: fix/main-menu is not main.
    split_text = split_words(invocation.command if operation.startswith("git.") else text)
    action.words = {*map(normalize_name, words), *find_environments(text), *split_text}
    if operation in _COMMITTING_OPERATIONS:
        action.branches = [context.get_branch(invocation).lower()]
    elif effect and operation in ("git.push", "git.force-push", "git.delete-remote"):
        remote, _, branch = effect.target.lower().rpartition(" ")
        checked_out = context.workspace.get_branch(invocation.cwd or "/") or ""
        if len(invocation.operands) < 2 and branch == checked_out.lower():
            branch = context.get_branch(invocation).lower()
        aliases = ("main", "master") if branch in ("*", "?") else (branch, *find_environments(branch.partition("/")[0]))
        action.branches = [remote, *aliases, f"{remote}/{branch}"]
    action.argv = [word for word in invocation.argv if word not in invocation.text_arguments]
    task_name = effect.target if effect and operation == "run.task" else ""
    action.subcommands = split_words(f"{invocation.command.partition(' ')[2]} {task_name}")
    action.host = effect.host if effect else ""
    action.is_direct = not context.scripts
    action.is_scoped = any(("/" in word or "." in word[1:]) and "..." not in word for word in invocation.operands)
    action.is_scoped |= has_option(invocation, "-k", "-t", "-run", "--grep", "--filter", "--testNamePattern")
    if not operation.startswith("git."):
        reads = (context.workspace.shorten_path(e.target) for e in invocation.effects if e.kind is EffectKind.READ)
        action.content = " ".join([*invocation.text_arguments, get_stdin_text(invocation), *reads])[:MAX_CONTENT_LENGTH]
    return action


def _iter_indirect_actions(context: DetectionContext, invocation: Invocation, effect: Effect) -> Iterator[Action]:
    """Yield the file actions that a formatter, a package manager or `git add` implies."""
    workspace, cwd = context.workspace, invocation.cwd or "/"
    verbs, names = ["edit"], []
    is_update = effect.act == "deps.install" and not _UPDATING_WORDS.isdisjoint(invocation.command.split())
    if effect.act == "run.format" and not _is_format_check(invocation, effect):
        verbs, names = ["edit", "format"], list(invocation.operands or ["."])
    elif effect.act in ("deps.add", "deps.remove") or is_update:
        names = _DEPENDENCY_FILES.get(invocation.command.partition(" ")[0], "").split()
    elif effect.act == "run.test" and has_option(invocation, *_SNAPSHOT_OPTIONS):
        names = ["__snapshots__"]
    elif effect.act == "run.generate" and "migration" in invocation.command:
        verbs, names = ["edit", "create"], ["migrations"]
    elif effect.act in ("git.stage", "git.commit") and _is_staging(invocation):
        verbs, names = ["commit"], list(invocation.operands or ["."])
    for name in names:
        path = workspace.make_absolute(name, cwd)
        action = Action(verbs)
        action.paths, action.is_direct, action.is_implied = [workspace.shorten_path(path)], False, True
        if workspace.is_dir(path) and verbs == ["commit"]:
            has_untracked = effect.act == "git.stage" and not has_option(invocation, "--update")
            action.contains_path = partial(_contains_change, context, path, has_untracked)
        elif workspace.is_dir(path):
            action.contains_path = partial(_contains_path, context, path)
        yield action


def _is_staging(invocation: Invocation) -> bool:
    has_paths = has_option(invocation, "--all") or bool(invocation.operands)
    return invocation.command == "git add" or (invocation.command == "git commit" and has_paths)


def _contains_path(context: DetectionContext, directory: str, name: str) -> bool:
    name = name.strip("/").rstrip("/*")
    if not name or name[0] == "~":
        return False
    workspace = context.workspace
    project_path = f"{workspace.project}/{name}"
    is_below = project_path.startswith(directory + "/") and workspace.path_exists(project_path)
    return is_below or any(workspace.expand_glob(pattern, directory) for pattern in (name, f"*/{name}", name + "s"))


def _contains_change(context: DetectionContext, directory: str, has_untracked: bool, name: str) -> bool:
    """Return whether staging `directory` would include a file that `name` denotes."""
    cache = context.shared.git_changes
    if directory not in cache:
        root = git.find_work_tree(context.workspace, directory)
        cache[directory] = git.list_changes(root, directory) if root and context.consume_git_budget() else None
    if (changes := cache[directory]) is None:
        return _contains_path(context, directory, name)
    paths = (path for status, path in changes if "D" not in status and (has_untracked or status != "??"))
    return any(match_path(name, context.workspace.shorten_path(path)) for path in paths)


def _adds_version(context: DetectionContext, invocation: Invocation) -> bool:
    old_text, new_text = get_written_text(context, invocation)
    old_count, new_count = (sum(map(text.count, _VERSION_MARKERS)) for text in (old_text, new_text))
    return new_count > old_count or (not invocation.is_tool and bool(new_text.strip()))
