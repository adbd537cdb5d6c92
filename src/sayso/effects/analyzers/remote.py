"""Programs that connect to another host: ssh, scp, rsync and raw sockets."""

from sayso.effects.analyzers import file_operations
from sayso.effects.analyzers.common import get_known_prefix, get_tree_unless_file, may_have_stdin
from sayso.effects.analyzers.shells import analyze_stdin_script
from sayso.model import WHOLE_TREE, EffectKind, Tree
from sayso.shell.values import Opaque, is_known, slice_value
lazy from sayso.effects.builder import InvocationBuilder

_LOCAL_COMMAND_SETTINGS = ("proxycommand", "localcommand", "knownhostscommand")
_HARMLESS_SETTINGS = """batchmode connecttimeout connectionattempts serveraliveinterval serveralivecountmax loglevel
identitiesonly identityfile compression passwordauthentication pubkeyauthentication preferredauthentications requesttty
controlmaster controlpersist controlpath tcpkeepalive addressfamily exitonforwardfailure stricthostkeychecking
user port"""
_SOCKET_TYPES = ("tcp", "udp", "openssl", "ssl", "sctp", "socks", "proxy")


def _analyze_ssh_settings(builder: InvocationBuilder, host: str = "") -> None:
    """Add the effects of each `-o Name=value`."""
    original_remote = builder.remote
    for setting in builder.get_option_values("-o"):
        name = get_known_prefix(setting).replace("=", " ").partition(" ")[0].lower()
        value = slice_value(setting, len(setting) - len(setting[len(name) :].lstrip("= ")))
        if name in _LOCAL_COMMAND_SETTINGS or name == "remotecommand":
            builder.remote = host if name == "remotecommand" else builder.invocation.remote
            builder.run_script(value, stdin=False)
        elif name in ("hostname", "proxyjump"):
            builder.add_network_operation("net.connect", value)
        elif name in ("remoteforward", "localforward", "dynamicforward"):
            builder.add_network_operation("net.tunnel" if name == "remoteforward" else "net.forward", host)
        elif (name, value.lower()) in (("stricthostkeychecking", "no"), ("userknownhostsfile", "/dev/null")):
            builder.add_operation("tool.insecure", setting)
        elif name not in _HARMLESS_SETTINGS.split():
            builder.add_operation("unknown.option", setting)
    builder.remote = original_remote


def analyze_ssh(builder: InvocationBuilder) -> None:
    words = builder.operands
    host = words[0] if words else ""
    _analyze_ssh_settings(builder, host)
    if builder.has_option("-G"):
        builder.add_operation("run.inspect")  # -G runs the `Match exec` lines of the configuration
        builder.add_path_effect(EffectKind.READ, builder.workspace.home + "/.ssh/config")
    if not words or builder.has_option("-G"):
        return
    if builder.has_option("-R"):
        builder.add_network_operation("net.tunnel", host)
    if builder.has_option("-L", "-D", "-W", "-w"):
        builder.add_network_operation("net.forward", host)
    if len(words) > 1:
        builder.add_network_operation("remote.run", host)
    elif may_have_stdin(builder) and not builder.has_option("-N", "-n"):
        builder.add_network_operation("remote.run", host)
        analyze_stdin_script(builder)
    else:
        builder.add_network_operation("net.connect" if builder.has_option("-N", "-T") else "remote.shell", host)
    builder.output = None


def _is_remote(word: str) -> bool:
    pattern = word.pattern if type(word) is Opaque else word
    return ":" in pattern.partition("/")[0]


def _analyze_transfer(builder: InvocationBuilder, tree: Tree | None, slash_means_contents: bool) -> None:
    """With `slash_means_contents`, a source `directory/` means the contents of the directory."""
    if len(builder.operands) < 2:
        for word in builder.operands:
            builder.apply_role("address:remote.download" if _is_remote(word) else "list", word)
            if getattr(word, "splits", False):
                builder.add_operation("unknown.value", word)
        return
    *sources, target = builder.operands
    is_upload, is_dry_run = _is_remote(target), builder.has_option("--dry-run")
    if is_upload:
        builder.add_network_operation("net.connect" if is_dry_run else "remote.upload", target)
    for source in sources:
        is_remote = _is_remote(source)
        if is_remote:
            builder.add_network_operation("remote.download", source)
        elif is_dry_run:
            builder.add_path_effect(EffectKind.LIST, source)
        else:
            builder.add_path_effect(EffectKind.READ, source, tree=tree and get_tree_unless_file(builder, source, tree))
        if is_dry_run:
            continue
        if not is_remote and builder.has_option("--remove-source-files"):
            moved_tree = get_tree_unless_file(builder, source, WHOLE_TREE)
            builder.add_path_effect(EffectKind.DELETE, source, "move", moved_tree)
        if not is_upload:
            copies_contents = slash_means_contents and source.endswith("/")
            _add_destination_effects(builder, source, target, tree is not None, copies_contents)


def _add_destination_effects(
    builder: InvocationBuilder, source: str, target: str, is_recursive: bool, copies_contents: bool
) -> None:
    is_remote = _is_remote(source)
    name = slice_value(source, source.find(":") + 1) if is_remote else source
    is_rsync_directory = is_recursive and not is_remote and builder.invocation.command == "rsync"
    is_rsync_directory = is_rsync_directory and file_operations.is_directory(builder, source)
    is_into_directory = is_rsync_directory or len(builder.operands) > 2 or file_operations.is_directory(builder, target)
    if is_into_directory and not copies_contents:
        name = Opaque(name) if "*" in name else name
        target = file_operations.join_destination(target, name, builder.has_option("--relative"))
    if not is_recursive:
        builder.add_path_effect(EffectKind.WRITE, target)
    elif is_remote:
        builder.add_path_effect(EffectKind.WRITE, target, tree=Tree())
    else:
        file_operations.add_copy_write(builder, source, target)
    if any(option.startswith("--del") for option in builder.arguments.options):
        builder.add_path_effect(EffectKind.DELETE, target, tree=WHOLE_TREE)


def analyze_scp(builder: InvocationBuilder) -> None:
    _analyze_ssh_settings(builder)
    tree = Tree(follows_symlinks=True) if builder.has_option("-r") else None
    _analyze_transfer(builder, tree, slash_means_contents=False)


def analyze_rsync(builder: InvocationBuilder) -> None:
    builder.output = None
    globs = [] if builder.has_option("--include", "--filter") else builder.get_option_values("--exclude")
    excluded_globs = [glob for glob in globs if is_known(glob) and "/" not in glob.rstrip("/")]
    tree = Tree(exclude=excluded_globs, follows_symlinks=builder.has_option("-L"))
    _analyze_transfer(builder, tree if builder.has_option("-r", "-a", "-d") else None, slash_means_contents=True)


def analyze_netcat(builder: InvocationBuilder) -> None:
    if builder.has_option("-e", "-c"):
        builder.add_operation("net.tunnel")
    if builder.has_option("-l"):
        builder.add_operation("net.listen")
    elif builder.operands:
        has_port_range = any("-" in port for port in builder.operands[1:])
        operation = ("net.scan" if has_port_range else "net.probe") if builder.has_option("-z") else "net.connect"
        builder.add_network_operation(operation, builder.operands[0])


def analyze_socat(builder: InvocationBuilder) -> None:
    kinds = [get_known_prefix(word).lower().partition(",")[0].partition(":")[0] for word in builder.operands]
    for kind, word in zip(kinds, builder.operands, strict=True):
        value = slice_value(word, len(kind) + 1)
        value = value.partition(",")[0] if is_known(value) else value
        if "listen" in kind or kind.endswith(("-l", "-recv", "-recvfrom")):
            builder.add_operation("net.listen")
        elif kind.startswith((*_SOCKET_TYPES, "unix")):
            builder.add_network_operation("net.connect", value)
        elif kind in ("exec", "system", "shell"):
            builder.add_operation("net.tunnel")
            builder.run_script(value)
        elif kind in ("open", "file", "gopen", "create", "creat") or "/" in kind:
            builder.apply_role("edit", word.partition(",")[0] if "/" in kind else value)
        elif kind not in ("-", "stdio", "stdin", "stdout"):
            builder.add_operation("unknown.operand", word)
    builder.output = None


def analyze_dns_lookup(builder: InvocationBuilder) -> None:
    """Analyze dig and similar tools, whose operands are names, `@server`, record types and `+options`."""
    names = [slice_value(word, word.startswith("@")) for word in builder.operands if "." in word or not is_known(word)]
    for name in [name for name in names if not name.startswith("+")] or [""]:
        builder.add_network_operation("net.probe", name)
