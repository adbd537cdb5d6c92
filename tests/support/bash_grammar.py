"""Generates bash scripts from a source of random choices."""

import re

# In a template, `‹kind›` stands for any template of that kind. The first of each kind ends the recursion.
GRAMMAR = {
    "list": [
        "‹command›",
        "‹command›; ‹list›",
        "‹command›\n‹list›",
        "‹command› && ‹list›",
        "‹command› ||\n‹list›",
        "‹command› | ‹command›",
        "‹command› |& ‹command›",
        "‹command› & ‹list›",
        "‹command› # it's a ) comment\n‹list›",
        "‹name› <<'END' | ‹name›\n$(no) `no` ' \\$\nEND\n‹list›",
        '‹name› <<-ONE <<"TWO"\n\t"$(‹name› a)" \'`‹name›`\'\n\tONE\n$(no)\nTWO\n‹list›',
        "{ ! ‹command›; }",
        "{ time -p ‹command›; }",
    ],
    "command": [
        "‹name›",
        "‹name› ‹word›",
        "‹name› ‹word› ‹word› ‹redirect›",
        "‹name› \\\n  ‹word›",
        "v=‹word› ‹name› ‹word›",
        "‹redirect› ‹name›",
        "v=‹word›",
        "a=(‹word›\n[1]=‹word›)",
        "a[‹number›]+=‹word›",
        "export v=‹word› w",
        "‹compound›",
        "‹compound› ‹redirect›",
    ],
    "compound": [
        "( ‹list› )",
        "{ ‹list›; }",
        "if ‹list›; then ‹list›; fi",
        "if ‹list›\nthen ‹list›\nelif ‹list›; then ‹list›; else ‹list›; fi",
        "while ‹list›; do ‹list›; break; done",
        "until ‹list›; do ‹list›; break; done",
        "for v in ‹word› ‹word›; do ‹list›; done",
        "for ((i = ‹number›; i < 1; i++)); do ‹list›; done",
        "case ‹word› in ‹word›|b) ‹list›;& (*) ‹list›;; esac",
        "{ f‹name›() { ‹list›; }; }",
        "{ function f‹name› { ‹list›; }; }",
        "[[ -n ‹word› && ( w‹word› == ‹word› || ! w‹word› =~ ^(a|b c)$ ) ]]",
        "(( ‹number› > (1) ))",
    ],
    "redirect": ["2>&1", "> ‹word›", "2>> ‹word›", "&> ‹word›", "< ‹word›", "<<< ‹word›", "{fd}> ‹word›", "3<&-"],
    "word": [
        "w",
        "-x",
        "a#b",
        "*.{c,h}",
        "'$(no) ; \"'",
        "\\;",
        "$'\\t\\x41'",
        '"‹quoted›"',
        '"a \' ‹quoted› \\" ‹quoted›"',
        "‹word›‹word›",
        "$( ‹list› )",
        "`‹name› \\`‹name›\\``",
        "<( ‹list› )",
        "${u:-‹word›}",
        "${v#‹word›}",
        "$((‹number›))",
    ],
    "quoted": [
        "$v",
        "\\$(no)",
        "$( ‹list› )",
        "`‹name› a`",
        "${u:-‹quoted›}",
        '${u:-"‹quoted›"}',
        "${v%‹quoted›}",
        "${a[‹number›]}",
        "${v:‹number›:1}",
    ],
    "number": ["1", "i + ‹number›", "(‹number›) * 2", "$( ‹list› )", "${u:-1}"],
}


def generate_script(random, depth=5):
    """Return a valid script. Its programs are named `p` and a number, each used once."""
    names = iter(range(1_000_000))

    def expand_symbol(kind, depth):
        if kind == "name":
            return f"p{next(names)}"
        template = random.choice(GRAMMAR[kind]) if depth > 0 else GRAMMAR[kind][0]
        return re.sub(r"‹(\w+)›", lambda match: expand_symbol(match[1], depth - 1), template)

    return expand_symbol("list", depth)
