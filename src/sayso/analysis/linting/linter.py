"""Runs the checks. A rule gets at most one diagnostic from `RuleLinter` and one from `RedundancyLinter`."""

from collections.abc import Callable, Iterator

from sayso.analysis.linting.diagnostics import Diagnostic, LintKind
from sayso.analysis.linting.key_checks import FILE_SKIPPED_MESSAGE, check_keys
from sayso.analysis.linting.redundancy import RedundancyLinter
from sayso.analysis.linting.rule_checks import RuleLinter, check_skipped_entry
from sayso.model import Rule, Verdict
from sayso.settings.files import SettingsFile
from sayso.settings.layers import Settings

_SOUND_KINDS = (LintKind.BROAD, LintKind.EXACT)  # a rule with one of these can still make another redundant


def lint_settings(settings: Settings, rule_filter: Callable[[Rule], bool] | None = None) -> list[Diagnostic]:
    """Return the diagnostics by file and line. With `rule_filter`, return only those on the rules that it accepts."""
    diagnostics = [] if rule_filter else [*_check_file(file, settings) for file in settings.files]
    rules = [*file.rules for file in settings.files]
    selected_rules, rule_linter = list(filter(rule_filter, rules)), RuleLinter(settings)
    rule_diagnostics = {rule: first for rule in selected_rules if (first := next(rule_linter.check_rule(rule), None))}
    unsound_rules = {rule for rule, first in rule_diagnostics.items() if first.kind not in _SOUND_KINDS}
    unusable_rules = {rule for rule, first in rule_diagnostics.items() if first.droppable_entry}
    linter = RedundancyLinter(settings, [rule for rule in rules if rule not in unusable_rules], unsound_rules)
    redundancies = list(linter.check_rules([rule for rule in selected_rules if rule not in unusable_rules]))
    # A rule that can be dropped needs no other fix, unless it contains a secret.
    droppable_rules = {diagnostic.rule for diagnostic in redundancies if diagnostic.droppable_entry}
    for rule, diagnostic in rule_diagnostics.items():
        if rule not in droppable_rules or diagnostic.kind is LintKind.SECRET:
            diagnostics.append(diagnostic)
    indexes = {file.source: index for index, file in enumerate(settings.files)}
    diagnostics += redundancies
    return sorted(diagnostics, key=lambda item: (indexes[item.source], item.line, item.droppable_entry or ()))


def _check_file(file: SettingsFile, settings: Settings) -> Iterator[Diagnostic]:
    source = file.source
    for problem in file.problems:
        keys, line, message = problem.keys, problem.line, problem.message[0].upper() + problem.message[1:]
        if problem.is_fatal:
            yield Diagnostic(LintKind.UNREADABLE, source, line, message, "Fix the file; until then every call asks")
        elif len(keys) < 3 and problem.fix:
            yield Diagnostic(LintKind.SAYSO_ONLY, source, line, message, f"Write `{problem.fix}`")
        elif len(keys) < 3:
            message += f", so {FILE_SKIPPED_MESSAGE}"
            yield Diagnostic(LintKind.MALFORMED, source, line, message, "Put the rules between [ and ]")
        elif isinstance(entries := file.get_value(str(keys[0]), str(keys[1])), (list, tuple)):
            yield from check_skipped_entry(entries[int(keys[2])], Verdict(str(keys[1])), source, int(keys[2]))
    if file.data:
        yield from check_keys(file)
    if settings.uses_managed_rules_only and source.layer != "managed" and source.path and file.rules:
        message = "Managed settings set `allowManagedPermissionRulesOnly`, so no rule in this file applies"
        fix = "Ask your administrator for the rules you need"
        yield Diagnostic(LintKind.IGNORED, source, file.rules[0].line, message, fix)
