"""git's configuration: `-c` overrides, `git config`, and which keys are harmless or name a command."""

from sayso.effects.analyzers import git
from sayso.effects.analyzers.common import claim_operands, concat_words, get_known_prefix
from sayso.effects.builder import format_command_line, join_words
from sayso.model import EffectKind, EffectOrigin
from sayso.patterns import match_wildcard
from sayso.shell.values import is_known, slice_value
lazy from sayso.effects.builder import InvocationBuilder

_HARMLESS_KEYS = """color.* advice.* user.name user.email author.* committer.* core.quotepath core.abbrev core.autocrlf
core.safecrlf core.filemode core.longpaths core.ignorecase core.whitespace core.eol column.* i18n.* init.defaultbranch
diff.renames diff.renamelimit diff.noprefix diff.mnemonicprefix diff.algorithm diff.context diff.colormoved log.date
log.decorate log.follow log.abbrevcommit status.short status.branch status.showuntrackedfiles status.relativepaths
grep.linenumber grep.patterntype merge.conflictstyle merge.ff pull.rebase pull.ff rebase.autostash rebase.autosquash
rerere.enabled fetch.prune gc.auto maintenance.auto push.autosetupremote branch.sort tag.sort protocol.version
http.postbuffer http.version"""
_COMMAND_KEYS = """core.pager core.editor core.sshcommand core.askpass core.fsmonitor core.gitproxy sequence.editor
pager.* diff.external diff.*.textconv diff.*.command filter.*.clean filter.*.smudge filter.*.process merge.*.driver
*tool.*.cmd gpg.program gpg.*.program interactive.difffilter remote.*.uploadpack remote.*.receivepack"""
_NON_EXECUTING_KEYS = (
    "commit.* tag.* branch.*.remote branch.*.merge branch.*.rebase branch.*.description user.* push.default"
)
_MIN_TOKEN_LENGTH = 32  # a user name of this length in a URL counts as a token
_FALSE_VALUES = ("false", "no", "off", "0", "")
_READ_OPTIONS = ("--get", "--get-all", "--get-regexp", "--get-urlmatch", "--list", "--get-color", "--get-colorbool")
_WRITE_OPTIONS = ("--add", "--replace-all", "--unset", "--unset-all", "--rename-section", "--remove-section", "--edit")


def _matches_key(key: str, patterns: str) -> bool:
    return is_known(key) and any(match_wildcard(pattern, key.lower()) for pattern in patterns.split())


def analyze_overrides(builder: InvocationBuilder) -> None:
    """Add the effects of each `-c KEY=VALUE`, and remove its `unknown.option` effect if those are complete."""
    resolved_ids = set()
    for setting in builder.arguments.options["-c"]:
        key, equals, _ = get_known_prefix(setting).partition("=")
        value = slice_value(setting, len(key) + 1)
        if (equals or is_known(setting)) and _add_override_effects(builder, key.lower(), value):
            resolved_ids.add(id(setting))
    builder.remove_unknown_options(lambda option: id(option) in resolved_ids)


def _add_override_effects(builder: InvocationBuilder, key: str, value: str) -> bool:
    """Return whether the added effects describe the override completely."""
    if _matches_key(key, _HARMLESS_KEYS):
        return True
    if key in ("commit.gpgsign", "tag.gpgsign") and value.lower() in _FALSE_VALUES:
        builder.add_operation("git.skip-hooks", key)
        return True
    if key == "core.hookspath":
        builder.add_operation("git.skip-hooks", key)
        return value == "/dev/null"
    if key.endswith(".sslverify"):
        builder.add_operation("tool.insecure", key)
    elif key.startswith("alias."):
        _analyze_alias(builder, key[6:], value)
    elif value.startswith("!"):
        builder.run_script(slice_value(value, 1), stdin=False)
    elif _matches_key(key, _COMMAND_KEYS):
        if value in ("cat", "true", "false", ":", ""):
            return key in ("core.pager", "core.editor", "sequence.editor", "core.fsmonitor") or key.startswith("pager.")
        builder.run_script(value, stdin=False)
    builder.output = None
    return False


def _analyze_alias(builder: InvocationBuilder, name: str, value: str) -> None:
    argv = builder.invocation.argv
    alias_index = next((index for index, word in enumerate(argv) if index and word.lower() == name), len(argv))
    command = slice_value(value, 1) if value.startswith("!") else concat_words("git ", value)
    builder.run_script(join_words([command, format_command_line(argv[alias_index + 1 :])]), stdin=False)


def _check_printed_credentials(builder: InvocationBuilder, name: str) -> None:
    """Add `secret.print` if a setting that starts with `name`, which may be empty, contains a credential."""
    workspace, directory = builder.workspace, builder.resolve_path(".")
    repository = directory and workspace.find_repository(directory)
    files = []
    if repository and not builder.has_option("--global"):
        files.append(workspace.get_common_git_dir(repository[1]) + "/config")
    if not builder.has_option("--local"):
        files += (workspace.home + "/.gitconfig", workspace.home + "/.config/git/config")
    for file in files if not builder.has_option("--file", "--system") else ():
        for line in (workspace.read_text_file(file) or "").splitlines():
            if line.strip().lower().startswith(name) and _contains_credential(line):
                builder.add_operation("secret.print")
                return


def _contains_credential(line: str) -> bool:
    key, _, value = (part.strip() for part in line.lower().partition("="))
    if key.startswith(("#", ";")):
        return False
    user, at_sign, _ = line.partition("://")[2].partition("/")[0].rpartition("@")
    has_url_credential = bool(at_sign) and (":" in user or len(user) >= _MIN_TOKEN_LENGTH)
    has_secret_key = bool(value) and key.endswith(("token", "password", "smtppass"))
    return has_url_credential or has_secret_key or "authorization:" in value


def analyze_remote_query(builder: InvocationBuilder) -> None:
    if builder.has_option("-v") or builder.operands:
        _check_printed_credentials(builder, "url")


def analyze_config(builder: InvocationBuilder) -> None:
    words, action = claim_operands(builder), builder.invocation.command.removeprefix("git config").strip()
    files = builder.get_option_values("--file")
    may_split = any(getattr(word, "splits", False) for word in words)
    is_write = builder.has_option(*_WRITE_OPTIONS) or action not in ("", "get", "list")
    if not is_write and (action or builder.has_option(*_READ_OPTIONS) or (len(words) < 2 and not may_split)):
        for file in files:
            builder.add_path_effect(EffectKind.READ, file)
        if not builder.has_option("--name-only"):
            prints_all = action == "list" or builder.has_option("--list", "--get-regexp", "--regexp")
            name = "" if prints_all or not words else words[0].rpartition(".")[2].lower()
            _check_printed_credentials(builder, name)
        return
    key = words[0] if words else ""
    builder.add_operation("git.config", key)
    for file in files:
        builder.add_path_effect(EffectKind.WRITE, file, "edit")
    if key.lower() == "core.hookspath":
        builder.add_operation("git.skip-hooks", key)
    elif key.lower().endswith(".sslverify"):
        builder.add_operation("tool.insecure", key)
    elif key.lower().startswith(("remote.", "url.")) and key.lower().endswith(("url", "insteadof")) and words[1:]:
        address = words[1] if key.lower().endswith("url") else key[4:].rpartition(".")[0]
        builder.add_network_operation("git.remote", address)
    if not files and not _matches_key(key, f"{_HARMLESS_KEYS} {_NON_EXECUTING_KEYS}"):
        if builder.has_option("--global"):
            path = builder.workspace.home + "/.gitconfig"
        else:
            local_path = git.get_work_tree_root(builder) + "/.git/config"
            path = "/etc/gitconfig" if builder.has_option("--system") else local_path
        builder.add_path_effect(EffectKind.WRITE, path, "edit", origin=EffectOrigin.INFERRED)
