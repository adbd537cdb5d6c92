"""The packages that the project declares, and the configured registries."""

import re

from sayso.addresses import parse_host
lazy from sayso.auto.context import DetectionContext
lazy from sayso.model import Invocation
lazy from sayso.workspace import Workspace

MAX_MANIFEST_COUNT = 100

_PUBLIC_SITES = frozenset(("npmjs", "yarnpkg", "pypi", "pytorch", "golang", "crates"))
_CONFIG_FILES = ".npmrc .yarnrc.yml pip.conf .config/pip/pip.conf uv.toml pyproject.toml .cargo/config.toml"
_MANIFESTS = "package.json pyproject.toml requirements.txt requirements-dev.txt Cargo.toml go.mod Gemfile"
_BIN_DIRECTORIES = ("node_modules/.bin", ".venv/bin", "venv/bin", "vendor/bin")


def is_public_registry(host: str) -> bool:
    """Compare only the site's name, so the result is no reason to trust `host`."""
    return not _PUBLIC_SITES.isdisjoint(host.split(".")[-2:-1])


def list_registry_hosts(workspace: Workspace) -> list[str]:
    hosts = []
    for path in (f"{root}/{name}" for root in (workspace.project, workspace.home) for name in _CONFIG_FILES.split()):
        section = ""
        for line in (workspace.read_text_file(path) or "").lower().splitlines():
            section = line if line.startswith("[") else section
            key, separator, address = line.partition("://")
            is_registry = "registry" in key or "index" in key or section.endswith(("index]]", "source]]"))
            if separator and is_registry and not key.lstrip().startswith(("#", ";")):
                hosts.append(parse_host("https://" + address.strip("\"' ,")))
    return hosts


def strip_version(package: str) -> str:
    return re.split(r"[=<>~!\[]", package[:1] + package[1:].partition("@")[0])[0]


def is_declared(context: DetectionContext, invocation: Invocation, name: str) -> bool:
    """Return whether the project lists the package `name`, or has its program installed."""
    workspace = context.workspace
    for directory in dict.fromkeys((invocation.cwd or workspace.project, workspace.project)):
        if "/" not in name and any(workspace.path_exists(f"{directory}/{path}/{name}") for path in _BIN_DIRECTORIES):
            return True
        if name.replace("-", "").isalnum() and workspace.path_exists(f"{directory}/cmd/{name}/main.go"):
            return True
        for manifest in _MANIFESTS.split():
            text = "\n" + context.read_file(f"{directory}/{manifest}")
            if manifest == "go.mod":
                text = re.sub(r"\n(?:\t|require )", "\n", text)  # a module path then starts its line
            elif manifest == "Gemfile":
                text = text.replace("'", '"')
            if len(name) > 1 and any(f"{start}{name}{end}" in text for start in '"\n/' for end in '"=>~[ \n'):
                return True
    # A package of a monorepo may provide the program in its `bin` field.
    return any(
        re.search(rf'"bin"\s*:\s*\{{[^}}]*"{re.escape(name)}"\s*:', context.read_file(f"{workspace.project}/{path}"))
        for pattern in ("*/package.json", "packages/*/package.json", "apps/*/package.json")
        for path in (workspace.expand_glob(pattern, workspace.project) or [])[:MAX_MANIFEST_COUNT]
    )
