"""Findings from deny and ask rules."""

lazy import shlex
lazy from collections.abc import Iterator, Sequence

from sayso.display import escape_control_characters, format_excerpt
from sayso.limits import LimitError
from sayso.model import PATH_KINDS, READ_KINDS, Effect, EffectKind, EffectOrigin, Finding, FindingCode, Verdict
lazy from sayso.effects.powershell import canonicalize_command
lazy from sayso.model import Invocation, Rule, Tree
lazy from sayso.policy import worktrees
lazy from sayso.policy.content_filter import is_excluded_by_content
lazy from sayso.policy.context import EvaluationContext
lazy from sayso.policy.possible_paths import iter_possible_reads, may_write_possible_paths
lazy from sayso.rules.commands import match_command_pattern, normalize_command_pattern
lazy from sayso.rules.index import RuleIndex
lazy from sayso.rules.paths import PathRules
lazy from sayso.workspace.walk import iter_affected_files, may_track


def cite_rule(rule: Rule) -> str:
    text, location = escape_control_characters(rule.text[:200]), escape_control_characters(rule.location)
    return f"the {rule.verdict} rule {text} ({location})"


def build_rule_finding(
    rule: Rule, subject: str, invocation: Invocation | None = None, effect: Effect | None = None, advice: str = ""
) -> Finding:
    """`subject` is followed by "matches RULE" in the message."""
    code = FindingCode.DENY_RULE if rule.verdict is Verdict.DENY else FindingCode.ASK_RULE
    if effect and effect.origin is EffectOrigin.GUESS:
        code = FindingCode.MAY_BE_RESTRICTED
    return Finding(code, f"{subject} matches {cite_rule(rule)}.", invocation, effect, rule, advice)


def evaluate_restricting_rules(context: EvaluationContext) -> Iterator[Finding]:
    index, call = context.settings.restricting_rules, context.call
    if not index.bare and not index.scoped:
        return
    rules = index.find_tool_rules(call.tool) + index.find_subject_rules(call) + index.find_parameter_rules(call)
    if call.tool != "Bash" and any(invocation.argv for invocation in context.invocations):
        rules += index.find_tool_rules("Bash")
    for rule in dict.fromkeys(rules):
        yield build_rule_finding(rule, f"This {escape_control_characters(call.tool)} call")
    yield from _evaluate_commands(context, index)
    read_rules, edit_rules = index.get_path_rules("Cd" if call.tool == "Cd" else "Read"), index.get_path_rules("Edit")
    for invocation in context.invocations:
        has_path_rules = (read_rules or edit_rules) and not invocation.remote
        for effect in invocation.effects:
            if effect.kind not in PATH_KINDS:
                yield from _evaluate_operation(context, invocation, effect, index)
            elif has_path_rules and effect.known:
                yield from _evaluate_path(context, invocation, effect, read_rules, edit_rules)
        if has_path_rules and invocation.possible_paths:
            yield from _evaluate_possible_paths(context, invocation, read_rules, edit_rules)


def match_powershell_rules(index: RuleIndex, invocations: Sequence[Invocation]) -> Iterator[tuple[Invocation, Rule]]:
    """Yield each PowerShell deny or ask rule of `index` with the first invocation that matches it."""
    for rule in index.scoped.get("PowerShell", ()):
        pattern = normalize_command_pattern(rule.specifier or "")
        patterns = (pattern.lower(), canonicalize_command(pattern), canonicalize_command(pattern) + " *")
        for invocation in invocations:
            texts = (" ".join(invocation.text.lower().split()), canonicalize_command(invocation.text))
            if any(match_command_pattern(candidate, text) for candidate in patterns for text in texts):
                yield invocation, rule
                break


def _evaluate_commands(context: EvaluationContext, index: RuleIndex) -> Iterator[Finding]:
    invocations = context.invocations
    if context.call.tool == "PowerShell":
        for invocation, rule in match_powershell_rules(index, invocations):
            yield build_rule_finding(rule, format_excerpt(invocation.text), invocation)
    elif "Bash" in index.scoped and invocations and not invocations[-1].is_tool:
        script = str(context.call.input.get("command", ""))
        for invocation, rule, is_certain in index.command_restrictions.iter_matches(invocations, script):
            subject = format_excerpt(invocation.text)
            if is_certain:
                yield build_rule_finding(rule, subject, invocation)
            else:
                message = f"{subject} may match {cite_rule(rule)}, by a value that is only known when it runs."
                yield Finding(FindingCode.MAY_BE_RESTRICTED, message, invocation, None, rule, "Spell the value out.")


def _evaluate_operation(
    context: EvaluationContext, invocation: Invocation, effect: Effect, index: RuleIndex
) -> Iterator[Finding]:
    if effect.host and "WebFetch" in index.scoped:
        for rule in index.find_host_rules(effect.host):
            yield build_rule_finding(rule, f"{context.describe_effect(invocation, effect)}, which", invocation, effect)
    elif effect.act.startswith("http.") and not effect.known and "WebFetch" in index.scoped:
        message = f"{context.describe_effect(invocation, effect)}, from a host that is only known when it runs."
        yield Finding(FindingCode.MAY_BE_RESTRICTED, message, invocation, effect, advice="Name the host.")
    elif effect.kind is EffectKind.UNREADABLE and "Bash" in index.scoped:
        message = f"{context.describe_effect(invocation, effect)}, so the deny and ask rules cannot be checked."
        yield Finding(FindingCode.UNREADABLE_COMMAND, message, invocation, effect, advice="Spell the command out.")


def _evaluate_possible_paths(
    context: EvaluationContext, invocation: Invocation, read_rules: PathRules | None, edit_rules: PathRules | None
) -> Iterator[Finding]:
    for effect in iter_possible_reads(context, invocation) if read_rules else ():
        yield from _evaluate_path(context, invocation, effect, read_rules, None)
    if edit_rules and may_write_possible_paths(invocation):
        for effect in iter_possible_reads(context, invocation, include_missing=invocation.is_tool):
            if not context.workspace.is_dir(effect.target):
                write = Effect(EffectKind.WRITE, effect.target, origin=EffectOrigin.GUESS)
                yield from _evaluate_path(context, invocation, write, None, edit_rules)


def _evaluate_path(
    context: EvaluationContext,
    invocation: Invocation,
    effect: Effect,
    read_rules: PathRules | None,
    edit_rules: PathRules | None,
) -> Iterator[Finding]:
    kind, tree = effect.kind, effect.tree
    if kind is EffectKind.LIST and effect.pattern:
        return  # it only lists the names that a glob matched
    paths = worktrees.list_rule_paths(context, effect)
    rule_sets = (read_rules, edit_rules)
    if tree is None and not any(rules and rules.find_candidate_rules(path) for rules in rule_sets for path in paths):
        return
    applicable_rules = read_rules if kind in READ_KINDS else edit_rules
    is_directory = context.workspace.is_dir(effect.target) or effect.act == "create"
    matches: list[Rule] = []
    for path in paths:
        matches += applicable_rules.find_matching_rules(path, is_directory) if applicable_rules else ()
        # A file that may not be read may not be overwritten either.
        if read_rules and kind is EffectKind.WRITE and effect.act in ("", "edit", "append"):
            matches += (
                rule for rule in read_rules.find_matching_rules(path, is_directory) if rule.verdict is Verdict.DENY
            )
    for rule in dict.fromkeys(matches):
        if rule.specifier is not None or kind is not EffectKind.LIST or invocation.is_tool:
            yield build_rule_finding(rule, f"{context.describe_effect(invocation, effect)}, which", invocation, effect)
    is_denied = any(rule.verdict is Verdict.DENY for rule in matches)
    if applicable_rules and tree and kind is not EffectKind.LIST and (is_directory or tree.mirror) and not is_denied:
        yield from _evaluate_tree(context, invocation, effect, tree, applicable_rules)


def _evaluate_tree(
    context: EvaluationContext, invocation: Invocation, effect: Effect, tree: Tree, rules: PathRules
) -> Iterator[Finding]:
    reported_rules: set[Rule] = set()
    is_tracked_only = tree.git not in ("", "untracked", "ignored")
    try:
        for root in context.list_effect_paths(effect):
            may_match_below = worktrees.build_directory_filter(context, root, rules.may_match_below)
            if not (may_match_below(root) or tree.follows_symlinks):
                continue
            if is_tracked_only and not may_track(context.workspace, root, rules.list_required_fragments()):
                continue
            project_root = worktrees.find_project_path(context, root)
            for path in iter_affected_files(context.workspace, root, effect, may_match_below):
                rule_paths = worktrees.list_walk_paths(path, root, project_root)
                for rule in [*rules.find_matching_rules(rule_path) for rule_path in rule_paths]:
                    if tree.literals and is_excluded_by_content(context, effect, path):
                        break
                    if rule not in reported_rules:
                        reported_rules.add(rule)
                        subject = f"{context.describe_effect(invocation, effect, path)}, which"
                        advice = _suggest_exclusion(context, invocation, effect, rule, path)
                        yield build_rule_finding(rule, subject, invocation, effect, advice)
                    if rule.verdict is Verdict.DENY:
                        return
    except LimitError as error:
        if not tree.include or rules.may_match_names(tree.include):
            subject = context.describe_effect(invocation, effect)
            message = f"{subject}, and {error}, so a restricted file cannot be ruled out."
            yield Finding(
                FindingCode.MAY_BE_RESTRICTED, message, invocation, effect, advice="Name a smaller directory."
            )


def _suggest_exclusion(
    context: EvaluationContext, invocation: Invocation, effect: Effect, rule: Rule, path: str
) -> str:
    # The rule's last segment excludes every similar file, whereas the file's name excludes only that file.
    segments = [segment for segment in (rule.specifier or "").split("/") if segment.strip("*.~")]
    name = segments[-1] if segments else path.rpartition("/")[2]
    if effect.kind is not EffectKind.READ or invocation.command not in ("grep", "rg") or "--" in invocation.argv:
        short_path = format_excerpt(context.workspace.shorten_path(path))
        return f"Name the files or directories that you need, without {short_path}."
    if invocation.command == "rg":
        option = f"-g {shlex.quote('!' + name)}"
    else:
        option = f"--exclude{'-dir' if name in path.split('/')[:-1] else ''}={shlex.quote(name)}"
    return f"Leave it out: {format_excerpt(f'{invocation.text} {option}', 300)}."
