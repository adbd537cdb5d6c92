"""Applies the `sayso restrictions` invocations of a shell call while the gate checks it.

The gate does not rely on the command itself, which may be missing from the agent's PATH or confined by a sandbox.
"""

lazy from collections.abc import Sequence

from sayso.display import escape_control_characters, format_excerpt, truncate_text
from sayso.model import Finding, FindingCode
from sayso.policy.own_commands import is_exempt_from_approval, is_restrictions_command
from sayso.session.enforcement import parse_restriction
from sayso.session.registered import add_registered, list_registered
from sayso.session.store import SessionError
from sayso.shell.values import is_known
lazy from sayso.model import Invocation
lazy from sayso.policy.context import EvaluationContext
lazy from sayso.session.registered import RegisteredRestriction
lazy from sayso.session.store import Store

ADD_COMMAND = "sayso restrictions add"
REMOVE_COMMAND = "sayso restrictions remove"
USAGE = (
    "Write each rule in single quotes, as in: sayso restrictions add 'Bash(git push *)' 'Operation(deps.add)', "
    "or: sayso restrictions add 'Edit(**)' --except 'Edit(src/api/**)'."
)
_MAX_DESCRIPTION_LENGTH = 300


def apply_commands(
    context: EvaluationContext, policy_findings: Sequence[Finding], store: Store, session_id: str, should_record: bool
) -> tuple[list[Finding], list[RegisteredRestriction]]:
    """Register what the call adds. Return the call's findings and the restrictions that bind it.

    If `should_record` is False, the new restrictions bind this call but are not stored.
    """
    restrictions = list_registered(store) if store.has_document("registered") else []
    findings, exempt_invocations = [], list[Invocation | None]()
    for invocation in context.invocations:
        if _has_syntax_error(invocation):
            findings.append(_build_refusal(invocation, "The command is not valid shell syntax."))
        elif not is_restrictions_command(context, invocation) or "--help" in invocation.argv:
            continue
        elif invocation.command == REMOVE_COMMAND:
            findings += _describe_removals(invocation, restrictions)
        elif invocation.command == ADD_COMMAND and not _is_denied_by_rule(policy_findings, invocation):
            try:
                rules, exceptions = parse_arguments(invocation.operands)
                restriction = parse_restriction(store, session_id, context.settings, rules, exceptions)
                if should_record:
                    restriction.id = add_registered(store, restriction)
            except (ValueError, SessionError) as error:
                findings.append(_build_refusal(invocation, escape_control_characters(str(error))))
                continue
            restrictions = [*(entry for entry in restrictions if entry.id != restriction.id), restriction]
            findings.append(_build_confirmation(invocation, restriction, should_record))
            if is_exempt_from_approval(context, invocation):
                exempt_invocations.append(invocation)
    if len(exempt_invocations) == len(context.invocations):
        exempt_invocations.append(None)  # findings about the whole call, such as an ask rule for all of Bash
    return [*findings, *(entry for entry in policy_findings if entry.part not in exempt_invocations)], restrictions


def list_removed_ids(context: EvaluationContext) -> list[str]:
    """Return the restriction ids that the call's `sayso restrictions remove` invocations name."""
    return [
        operand
        for invocation in context.invocations
        if invocation.command == REMOVE_COMMAND and is_restrictions_command(context, invocation)
        for operand in invocation.operands
        if is_known(operand) and "--help" not in invocation.argv
    ]


def parse_arguments(arguments: Sequence[str]) -> tuple[list[str], list[str]]:
    """Split the arguments of `sayso restrictions add` into rules and exceptions. Raises ValueError."""
    if not all(map(is_known, arguments)):
        raise ValueError("An argument is only known at run time.")
    rules, exceptions = [], []
    remaining = iter(arguments)
    for argument in remaining:
        if argument == "--except":
            exceptions.append(next(remaining, ""))
        elif argument.startswith("--except="):
            exceptions.append(argument.removeprefix("--except="))
        elif not argument.startswith("-"):
            rules.append(argument)
        elif argument != "--":
            raise ValueError(f"There is no option {format_excerpt(argument)}.")
    return rules, exceptions


def _has_syntax_error(invocation: Invocation) -> bool:
    """The usual cause is an unquoted rule."""
    return invocation.text.lstrip().startswith(ADD_COMMAND) and any(
        effect.act == "unreadable.syntax" for effect in invocation.effects
    )


def _is_denied_by_rule(findings: Sequence[Finding], invocation: Invocation) -> bool:
    return any(finding.ground is FindingCode.DENY_RULE and finding.part in (invocation, None) for finding in findings)


def _format_description(restriction: RegisteredRestriction) -> str:
    return escape_control_characters(truncate_text(restriction.description, _MAX_DESCRIPTION_LENGTH))


def _build_confirmation(invocation: Invocation, restriction: RegisteredRestriction, is_recorded: bool) -> Finding:
    description = _format_description(restriction)
    message = (
        f"Restriction {restriction.id} is registered for this session: {description}. "
        'It is in force even if the shell prints "command not found".'
        if is_recorded
        else f"The call would register a restriction for the session: {description}."
    )
    return Finding(FindingCode.REGISTRATION, message, invocation)


def _build_refusal(invocation: Invocation, error_message: str) -> Finding:
    message = f"The restriction was not registered. {error_message}"
    return Finding(FindingCode.REFUSED, message, invocation, advice=USAGE)


def _describe_removals(invocation: Invocation, restrictions: Sequence[RegisteredRestriction]) -> list[Finding]:
    """Name the rules in the prompt, because an id alone does not tell the user what they are approving."""
    return [
        Finding(
            FindingCode.SELF_PROTECTION,
            f"{format_excerpt(invocation.text)} removes the restriction {_format_description(restriction)}.",
            invocation,
            advice="Only the user can approve that, in any mode.",
        )
        for restriction in restrictions
        if restriction.id in invocation.operands
    ]
