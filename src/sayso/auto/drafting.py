"""Drafts `autoMode.environment` from a project's remotes and files. The user reviews the draft before it is saved."""

import re

from sayso.addresses import is_local_host
from sayso.auto.environment import normalize_address
from sayso.auto.facts.packages import is_public_registry, list_registry_hosts
from sayso.intent.names import find_environments
from sayso.workspace import Workspace
from sayso.workspace.metadata import read_push_urls

_DEPLOY_FILES = ".github/workflows/*.y*ml .gitlab-ci.yml Makefile justfile package.json scripts/*.sh .env.example"
_BUCKET_PATTERN = r"\b(?:s3|gs)://[a-z0-9][a-z0-9.-]{1,62}(?![\w${-])"
_INTERNAL_HOST_PATTERN = r"://((?:[\w-]{1,63}\.){1,6}(?:corp|internal|intranet)(?:\.[\w-]{1,63}){0,4})"
_TARGET_PATTERN = r"(?:--namespace|--context|--kube-context|--project| -n)[ =]([\w.-]{2,63})"


def draft_environment_entries(workspace: Workspace) -> list[str]:
    project = workspace.project
    paths = [path for pattern in _DEPLOY_FILES.split() for path in workspace.expand_glob(pattern, project) or ()]
    text = "\n".join(workspace.read_text_file(f"{project}/{path}") or "" for path in paths)
    addresses = {*re.findall(_BUCKET_PATTERN, text), *re.findall(_INTERNAL_HOST_PATTERN, text)}
    names = (*addresses, *re.findall(_TARGET_PATTERN, text))
    production = {name for name in names if "production" in find_environments(name)}
    remotes = [normalize_address(url) for url in read_push_urls(workspace, project).values() if ":" in url]
    registry_hosts = [host for host in list_registry_hosts(workspace) if not is_local_host(host)]
    names_by_label = {
        "Source control": remotes,
        "Internal package registry": [host for host in registry_hosts if not is_public_registry(host)],
        "Trusted cloud buckets": [address for address in addresses - production if "://" in address],
        "Trusted internal domains": [address for address in addresses - production if "://" not in address],
        "Sensitive remote targets": list(production),
    }
    return [f"{label}: {', '.join(sorted(set(names)))}" for label, names in names_by_label.items() if names]
