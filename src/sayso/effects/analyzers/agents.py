"""Command-line settings that disable an agent's approvals or isolation."""

from sayso.shell.values import is_known
lazy from sayso.effects.builder import InvocationBuilder

_UNGUARDED_MARKERS = ("bypassPermissions", "disableAllHooks", '"allow"', '"sandbox"')


def analyze_claude(builder: InvocationBuilder) -> None:
    tools = {tool for value in builder.get_option_values("--allowedTools") for tool in value.replace(",", " ").split()}
    # `--allowedTools` is variadic, so the operands are also its values.
    if tools and not tools.union(builder.operands).isdisjoint(("Bash", "Bash(*)", "Bash(:*)", "*")):
        builder.add_operation("run.unguarded-agent", "--allowedTools")
    for sources in builder.get_option_values("--setting-sources"):
        if "user" not in sources or "project" not in sources:
            builder.add_operation("run.unguarded-agent", "--setting-sources")  # skips those sources' rules and hooks
    for settings in builder.get_option_values("--settings"):
        path = None if settings.lstrip().startswith("{") else builder.resolve_path(settings)
        text = (path and builder.workspace.read_text_file(path)) or settings
        if not is_known(settings) or any(marker in text for marker in _UNGUARDED_MARKERS):
            builder.add_operation("run.unguarded-agent", "--settings")


def analyze_codex(builder: InvocationBuilder) -> None:
    if any("danger-full-access" in value for value in builder.get_option_values("--sandbox", "--config")):
        builder.add_operation("run.unguarded-agent")
