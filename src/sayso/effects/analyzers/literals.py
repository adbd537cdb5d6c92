"""Derives the text that a file must contain for `grep -l`, `rg -l` or `git grep -l` to list it."""

import re
lazy from copy import copy

lazy from sayso.effects.builder import InvocationBuilder
lazy from sayso.shell.values import Opaque

_COMMANDS = ("grep", "rg", "git grep")
# Any other option may list a file without a match, or match content other than the bytes on disk.
_SUPPORTED_OPTIONS = (
    *("--files-with-matches", "--recursive", "-r", "-R", "-e", "-E", "-F", "-G", "-P", "-w", "-x", "-i", "-I", "-s"),
    *("--smart-case", "--null", "--text", "--include", "--exclude", "--exclude-dir", "--glob", "--type", "--hidden"),
    *("--no-ignore", "--no-messages", "--line-number", "--color", "--untracked"),
)
# These match `k`, `s` or `i` when case is ignored.
_CASE_VARIANTS = ("\u212a", "\u017f", "\u0130", "\u0131")
_UNSUPPORTED_ESCAPE = r"\\(?![-./|?+*$^<>bBsSwWdD])"


def add_required_literals(builder: InvocationBuilder) -> None:
    """Set `literals` on the tree of `builder.output`, if every pattern has a required literal."""
    output, invocation, arguments = builder.output, builder.invocation, builder.arguments
    if type(output) is not Opaque or output.tree is None or invocation.command not in _COMMANDS:
        return
    has_variables = invocation.env or invocation.exported
    if has_variables or arguments.unknown_operations or not builder.has_option("--files-with-matches"):
        return
    declared_options = arguments.program.options
    supported = {declared_options[name][0] for name in _SUPPORTED_OPTIONS if name in declared_options}
    if not supported.issuperset(arguments.options) or any(type(word) is not str for word in invocation.argv):
        return
    alternatives = [extract_literals(pattern) for pattern in builder.get_option_values("-e") or builder.operands[:1]]
    if alternatives and all(alternatives):
        tree = copy(output.tree)
        tree.literals = [*literals for literals in alternatives]
        tree.literals += _CASE_VARIANTS if builder.has_option("-i", "--smart-case") else ()
        builder.output = output.copy_with(tree=tree)


def extract_literals(pattern: str) -> list[str]:
    """Return lower-case strings of which every match contains one, or an empty list if there are none.

    The result holds for fixed strings and for basic, extended, Perl and Rust expressions, so no dialect is needed.
    """
    if "\n" in pattern:
        return []
    if group := re.search(r"\\?[(\[{]", pattern):
        if "|" in pattern:
            return []
        pattern = pattern[: group.start()] + "*"  # a quantifier may apply to the last character
    if re.search(_UNSUPPORTED_ESCAPE, pattern):
        return []
    literals = [_extract_longest_literal(branch) for branch in re.split(r"\\?\|", pattern)]
    return literals if all(literals) else []


def _extract_longest_literal(branch: str) -> str:
    # Escapes, quantified characters, operators and non-ASCII characters all end a literal.
    marked = re.sub(r"\\.", lambda match: "*" if match[0][1] in "?+*" else ".", branch)
    return max(re.split(r".?[*?+]+|[^ -~]|[.^$)\]}]", marked), key=len).lower()
