"""Writes a syntax tree on one line, for table-driven parser tests."""

from sayso.shell import syntax


def format_syntax_tree(node):
    """A plain word is its value. Other words are `<parts>`, where quoted parts are in double quotes."""
    match node:
        case None | str():
            return node or ""
        case list() | tuple():
            return "[" + ", ".join(map(format_syntax_tree, node)) + "]"
        case syntax.Word():
            assert (node.plain is None) == bool(node.parts)
            return "<" + " ".join(map(format_syntax_tree, node.parts)) + ">" if node.parts else node.plain
        case syntax.Literal():
            return _quote_part(node, node.text)
        case syntax.Parameter():
            index = f"[{format_syntax_tree(node.index)}]" if node.index else ""
            operation = f" {node.operator} {format_syntax_tree(node.operand)}" if node.operator else ""
            return _quote_part(node, f"${{{node.prefix}{node.name}{index}{operation}}}")
        case syntax.Substitution():
            return _quote_part(node, f"$({format_syntax_tree(node.body)})")
        case syntax.ProcessSubstitution():
            return f"{node.direction}({format_syntax_tree(node.body)})"
        case syntax.Assignment():
            index = f"[{format_syntax_tree(node.index)}]" if node.index else ""
            value = format_syntax_tree(node.values if node.is_array else node.values[0])
            return f"{node.name}{index}{'+' * node.is_append}:={value}"
        case syntax.Redirect():
            return f"{node.descriptor}{node.operator}:{format_syntax_tree(node.target)}"
        case syntax.Simple():
            return "·".join(map(format_syntax_tree, [*node.assignments, *node.words, *node.declared, *node.redirects]))
    return f"{type(node).__name__}({', '.join(format_syntax_tree(getattr(node, slot)) for slot in node.__slots__)})"


def _quote_part(part, text):
    return f'"{text}"' if part.is_quoted else text
