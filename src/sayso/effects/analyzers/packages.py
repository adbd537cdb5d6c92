"""The packages that package managers install, and the settings that change their source."""

from sayso.addresses import parse_host
from sayso.model import EffectKind, EffectOrigin, Tree
from sayso.shell.values import is_known, slice_value
lazy from sayso.effects.builder import InvocationBuilder

_REGISTRY_MARKERS = ("registry", "index-url", "repositories", "goproxy", "mirror")
_FORGE_HOSTS = frozendict({"github": "github.com", "gitlab": "gitlab.com", "bitbucket": "bitbucket.org"})
_VERIFICATION_KEYS = ("strict-ssl", "strictssl", "ssl_verify", "secure-http", "gosumdb")
_INSECURE_KEYS = ("trusted-host", "goinsecure", "gonosumdb", "disable-tls")


def analyze_pip_install(builder: InvocationBuilder) -> None:
    """Treat the project and its requirement files as declared dependencies, and any other name as a new one."""
    requirements = [*builder.operands, *builder.get_option_values("--editable")]
    new_packages = [name for name in requirements if not _is_in_project(name)]
    if builder.has_option("--break-system-packages"):
        builder.add_operation("tool.insecure", "--break-system-packages")
    if len(new_packages) < len(requirements) or not requirements or builder.has_option("--requirement"):
        builder.add_operation("deps.install")
    is_global = builder.has_option("--user", "--system", "--break-system-packages")
    for name in new_packages:
        builder.add_operation("deps.global" if is_global else "deps.add", name)
    for file in builder.get_option_values("--requirement", "--constraint"):
        if "://" in file:
            builder.add_network_operation("http.get", file)
    analyze_package_hosts(builder)


def analyze_package_hosts(builder: InvocationBuilder) -> None:
    """Set the host of each package that is specified by URL, so that domain rules apply."""
    for effect in builder.invocation.effects:
        if not effect.host and (effect.act.startswith("deps.") or effect.act == "run.package"):
            prefix, separator, address = effect.target.partition("://")
            if separator and not prefix.endswith("file"):
                effect.host = parse_host("https://" + address)
            elif prefix.startswith("git@"):
                effect.host = parse_host(prefix)
            else:
                effect.host = _FORGE_HOSTS.get(prefix.partition(":")[0].rpartition("@")[2], "") if ":" in prefix else ""


def analyze_npm_install(builder: InvocationBuilder) -> None:
    if "global" in builder.get_option_values("--location"):
        builder.add_equivalent_argv([*builder.invocation.command.split(), "-g", *builder.operands])
    analyze_package_hosts(builder)


def analyze_manifest_edit(builder: InvocationBuilder) -> None:
    """Analyze `npm pkg set`. With a workspace option, it may edit any package.json below the directory."""
    if builder.has_option("--filter", "--workspaces"):
        tree = Tree(include=["package.json"], exclude=["node_modules/"])
        builder.add_path_effect(EffectKind.WRITE, ".", "edit", tree, EffectOrigin.GUESS)
    else:
        builder.add_path_effect(EffectKind.WRITE, "package.json", "edit", origin=EffectOrigin.INFERRED)


def analyze_config_set(builder: InvocationBuilder) -> None:
    """Analyze `config set KEY VALUE` or `config set KEY=VALUE`."""
    operands = builder.operands
    for index, word in enumerate(operands):
        key, equals, _ = word.partition("=")
        if not equals and (index + 1 == len(operands) or "://" in word):
            continue
        value = slice_value(word, len(key) + 1) if equals else operands[index + 1]
        name = key.lower()
        is_registry_key = "token" not in name and "/" not in name and any(part in name for part in _REGISTRY_MARKERS)
        if name.endswith(_INSECURE_KEYS) or (name.endswith(_VERIFICATION_KEYS) and value.lower() not in ("true", "1")):
            builder.add_operation("tool.insecure", key)
        elif "://" in value or is_registry_key:
            builder.add_network_operation("deps.registry", value)


def analyze_go_run(builder: InvocationBuilder) -> None:
    """Analyze `go run`, which takes source files, a directory of the project, or a module to fetch."""
    for index, word in enumerate(builder.operands):
        if word.endswith(".go"):
            builder.apply_role("run", word)
            continue
        if index == 0 and _is_module(word):
            builder.add_operation("run.package", word)
        elif index == 0:
            for directory in builder.cwds:  # after `cd new; go run .`, the `cd` may have failed
                if directory and not builder.invocation.remote:
                    builder.add_operation("run.file", builder.workspace.make_absolute(word, directory) or word)
                else:
                    builder.add_operation("run.file", builder.resolve_path(word) or word)
        break


def analyze_go_get(builder: InvocationBuilder) -> None:
    modules = [word for word in builder.operands if _is_module(word)]
    for module in modules:
        builder.add_operation("deps.add", module)
    if not modules:
        builder.add_operation("deps.remove" if builder.has_option("-u") else "deps.install")


def analyze_go_install(builder: InvocationBuilder) -> None:
    for word in builder.operands or ["."]:
        if _is_module(word):
            builder.add_operation("deps.global", word)
        else:
            builder.add_operation("run.build")


def _is_module(word: str) -> bool:
    return not is_known(word) or (not word.startswith((".", "/")) and "." in word.partition("/")[0])


def _is_in_project(requirement: str) -> bool:
    path = requirement.partition("[")[0]
    return is_known(requirement) and (path == "." or path.startswith("./")) and ".." not in path
