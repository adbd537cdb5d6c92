"""`gh api` and `glab api`: the operation of a REST endpoint or GraphQL mutation on the code host."""

import re

from sayso.effects.analyzers.common import get_stream_content
from sayso.effects.analyzers.http import add_file_reference
from sayso.model import EffectKind
from sayso.patterns import match_wildcard
from sayso.shell.values import Opaque, is_known, slice_value
lazy from sayso.effects.builder import InvocationBuilder

# The first match applies. An endpoint is matched with a slash at each end, and without its owner and repository.
_BYPASS_GLOBS = "*/protection/* */rulesets/* */protected_branches/* */statuses/* */check-runs/* */actions/permissions/*"
_GRANT_GLOBS = "*/collaborators/* */members/* */memberships/* */teams/* */keys/* */deploy_keys/* */invitations/*"
_WRITE_GLOBS = "*/issues/* */pulls/* */merge_requests/* */comments/* */labels/* */milestones/* /gists/* /markdown/"
_ENDPOINTS = (
    (_BYPASS_GLOBS, "forge.bypass"),
    (_GRANT_GLOBS, "access.grant"),
    ("*/secrets/* */variables/*", "secret.write"),
    ("*/pulls/*/merge/ */merge_requests/*/merge/ */merges/", "forge.merge"),
    ("*/approve/ */pending_deployments/", "forge.approve"),
    ("*/releases/*", "forge.release"),
    ("*/actions/* */dispatches/ */pipeline*", "forge.workflow"),
    ("*/deployments/*", "deploy.release"),
    (_WRITE_GLOBS, "forge.write"),
)
_MUTATIONS = (
    ("*BranchProtection* *Ruleset* *CheckRun*", "forge.bypass"),
    ("merge* enablePullRequestAutoMerge enqueuePullRequest", "forge.merge"),
    ("delete*", "forge.delete"),
    ("close*", "forge.close"),
    ("*Repository* *Ref *Refs createCommitOnBranch", "forge.repository"),
    ("*Collaborator* *Member* *Admin* *Team*", "access.grant"),
)


def _find_operation(table: tuple[tuple[str, str], ...], name: str) -> str | None:
    return next((operation for globs, operation in table for glob in globs.split() if match_wildcard(glob, name)), None)


def analyze_api(builder: InvocationBuilder) -> None:
    fields: dict[str, str] = {}
    for option in ("--raw-field", "--field"):
        for field in builder.get_option_values(option):
            name = field.partition("=")[0]
            value = slice_value(field, len(name) + 1)
            is_from_file = add_file_reference(builder, value, "@" if option == "--field" else "")
            if is_from_file:
                value = get_stream_content(builder, slice_value(value, 1)) or Opaque(value)
            fields[name] = value
    endpoint = builder.first_operand
    default_method = "POST" if fields or builder.has_option("--input") else "GET"
    method = builder.get_last_option_value("--method", default_method).upper()
    if "://" in endpoint:
        builder.add_network_operation("http.get" if method == "GET" else "http.send", endpoint)
    if endpoint.strip("/") == "graphql":
        query = Opaque("query") if builder.has_option("--input") else fields.get("query", "")
        _analyze_graphql(builder, query, fields)
    elif method in ("GET", "HEAD"):
        builder.add_operation("forge.read")
    else:
        builder.add_operation(_classify_request(endpoint, method, fields))
        if fields.get("private") == "false" or fields.get("visibility") == "public" or fields.get("public") == "true":
            builder.add_operation("share.public")


def _classify_request(endpoint: str, method: str, fields: dict[str, str]) -> str:
    path = "/" + endpoint.partition("?")[0].strip("/") + "/"
    path = re.sub(r"^.*?/repos/(?:\$[^/]*/(?=(?:pulls|issues|actions|releases)/)|[^/]*/[^/]*/)", "/", path)
    operation = _find_operation(_ENDPOINTS, path) or "forge.repository"
    if method == "DELETE" and operation not in ("forge.bypass", "access.grant", "secret.write"):
        return "forge.write" if "/reactions/" in path or ("/issues/" in path and "/labels/" in path) else "forge.delete"
    if operation == "forge.write" and fields.get("event", "").upper() == "APPROVE":
        return "forge.approve"
    return "forge.close" if operation == "forge.write" and fields.get("state") == "closed" else operation


def _analyze_graphql(builder: InvocationBuilder, query: str, fields: dict[str, str]) -> None:
    if type(query) is Opaque and not query.prefix.lstrip().startswith(("{", "query")) and "mutation" not in query:
        builder.add_operation("unknown.value", query)
        builder.add_operation("forge.write")
    elif not re.search(r"\bmutation\b", query):
        builder.add_operation("forge.read")
    else:
        operations = [_find_operation(_MUTATIONS, name) for name in re.findall(r"\b(\w++)\s*+\(\s*+input\b", query)]
        if "APPROVE" in query or "APPROVE" in fields.values():
            operations.append("forge.approve")
        for operation in dict.fromkeys(operation or "forge.write" for operation in operations or [None]):
            builder.add_operation(operation)


def analyze_release_assets(builder: InvocationBuilder) -> None:
    """Add a read of each release asset, which may have a `#label` suffix."""
    for word in builder.operands[1:]:
        builder.add_path_effect(EffectKind.READ, word.partition("#")[0] if is_known(word) else word)
