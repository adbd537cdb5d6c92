import pytest

from sayso import limits
from sayso.shell.parser import parse_script
from sayso.shell.syntax import ParseError
from tests.support.syntax import format_syntax_tree

COMMAND_TREES = {
    "": "Sequence([])",
    " # a\n\n": "Sequence([])",
    "a b\tc ": "a·b·c",
    "a\r\nb\xa0c": "Sequence([a\r, b\xa0c])",
    "a; b & c\nd": "Sequence([a, Subshell(b), c, d])",
    "a | b |& c && d ||\n e &": "Subshell(AndOr(Pipeline([a, b, c]), [[&&, d], [||, e]]))",
    "! a | b && c": "AndOr(Not(Pipeline([a, b])), [[&&, c]])",
    "time -p -- a | time b": "Pipeline([a, time·b])",
    "time -pa": "-pa",
    "time": "Sequence([])",
    "x=1 if": "x:=1·if",
    "'if' then": "if·then",
    "a#b #c": "a#b",
    "{ (a) }": "Subshell(a)",
    "{ a; b; } >f 2>&1": "Redirected(Sequence([a, b]), [>:f, 2>&:1])",
    "if a; then b; elif c; then d; else e; fi": "If([[a, b], [c, d]], e)",
    "until a; do b; done": "While(Not(a), b)",
    "for x in a do; do b; done": "For(x, [a, do], b)",
    "for x do b; done": 'For(x, [<"${@}">], b)',
    "select x in; { b; }": "For(x, [], b)",
    "for ((a;b;c)) do d; done": (
        "Sequence([ArithmeticCommand(a), While(ArithmeticCommand(b), Sequence([d, ArithmeticCommand(c)]))])"
    ),
    "case a in (b|esac) c;;& d) ;& $(e)) f\nesac": "Case(a, [[[b, esac], c], [[d], Sequence([])], [[<$(e)>], f]])",
    "f ( )\n{ a; } >g": "Function(f, Redirected(a, [>:g]))",
    "function f (a)": "Function(f, Subshell(a))",
    "coproc a b": "Subshell(a·b)",
    "coproc name { a; }": "Subshell(a)",
    "((a > (1)))": "ArithmeticCommand(a > (1))",
    "((a); (b))": "Subshell(Sequence([Subshell(a), Subshell(b)]))",
    "[[ ! -f a &&\n(b < c) ]]": "Conditional([!, -f, a, &&, (, b, <, c, )])",
    "[[ a =~ (b $(c))|d ]]": "Conditional([a, =~, <(b  $(c) )|d>])",
    "[[ a == @(b|c) ]]": "Conditional([a, ==, @(b|c)])",
    # Assignments
    "a=1 b+= c d=2": "a:=1·b+:=·c·d=2",
    "a[1 + $(b)]=c": 'a[<"1 + " "$(b)">]:=c',
    "a=(b # c\n [1]=$(d))": 'a:=[b, <"[1]" = $(d)>]',
    "a=b:~/c": "a:=<b:~/c>",
    "export -x a=1 b c=(d)": "export·-x·b·a:=1·c:=[d]",
    "declare a[;b;]=1": "Sequence([declare·a[, b, ]=1])",
    "a=1 >f b[;c;]=1": "Sequence([a:=1·b[·>:f, c, ]=1])",
    # Redirections
    "<a b 2>>c >|d 3<>e &>f &>>g {h}>i <<<j": "b·<:a·2>>:c·>|:d·3<>:e·&>:f·&>>:g·{h}>:i·<<<:j",
    "a 2 >b c2>d 2&>e 9999999999>f": "a·2·c2·2·9999999999·>:b·>:d·&>:e·>:f",
    ">&-a b": "a·b·>&:-",
    "a < <(b) 2>(c)": "a·<2 >(c)>·<:<<(b)>",
    # Heredocs
    "a <<E | b\n$x \\$y \\\" '`c`'\nE\nd": 'Sequence([Pipeline([a·<<:<"${x}" " $y \\" \'" "$(c)" "\'\n">, b]), d])',
    "a <<E'N'D <<-F\n$(b)\nEND\n\tc\n\tF\nd": "Sequence([a·<<:$(b)\n·<<-:c\n, d])",
    "a <<E\n E\nEE\nb": "a·<<: E\nEE\nb\n",
    "a <<E": "a·<<:",
    "a <<''\nb\n\nc": "Sequence([a·<<:b\n, c])",
    'a <<"$x"\n$y\n$x\nb': "Sequence([a·<<:$y\n, b])",
    "a \"$(b <<'E'\n)'\nE\n)\"": 'a·<"$(b·<<:)\'\n)">',
    "a $(b <<E\nc\nE); d": "Sequence([a·<$(b·<<:c\n)>, d])",
    "a <<E $(b\n)\nc\nE": "a·<$(b)>·<<:c\n",
    # Line continuations
    "i\\\nf a &\\\n& b; then $\\\n(c); fi": "If([[AndOr(a, [[&&, b]]), <$(c)>]], )",
    "a 'b\\\nc' \"d\\\ne\" $'f\\\ng'": "a·b\\\nc·de·f\\\ng",
    "a \\\\\nb": "Sequence([a·\\, b])",
    "a # b \\\nc": "Sequence([a, c])",
    "a <<'E' #\\\nb\\\nE\n\\\nc": "Sequence([a·<<:b\\\n, c])",
    "a <<E\nb\\\nE\nE\\\n\nc": "Sequence([a·<<:bE\n, c])",
    "a \\": "a·\\",
}

WORD_TREES = {
    "''": "",
    "a'b'\"c\"\\ d": "abc d",
    r'"\a\$\"\\\`"': '\\a$"\\`',
    r"$'\x41\101\u00e9\xc3\xa9\n\'\cA\q'": "AAéé\n'\x01\\q",
    r"$'a\0b'c": "ac",
    '$"a"': "a",
    '"$"$': "$$",
    "\ud800": "\ud800",
    **{word: word for word in ("{}", "{x}", "[", "]a[", "HEAD~1", "--a=~", "host:~/a", "@{u}..")},
    **{word: f"<{word}>" for word in ("*", "a?", "[a]", "{a,b}", "{1..3}", "~", "a=~", "a=b:~")},
    "'*'\\?'~'": "*?~",
    "{a','b}": "{a,b}",
    "*'a'\"b\"": '<* "ab">',
    '""$a': '<"" ${a}>',
    '"$@"': '<"${@}">',
    "$12$$": "<${1} 2 ${$}>",
    "${#}${#a}${!a[@]}${##}${#-1}": "<${#} ${#a} ${!a[@]} ${##} ${# - 1}>",
    "${a:-$(b) c}": "<${a :- <$(b)  c>}>",
    "${a:-{b}c}": "<${a :- {b} c}>",
    "${a:-<(b)}": "<${a :- <<(b)>}>",
    "${a//b/'}'}": "<${a // b/}}>",
    "${a:-'$(b)'}": "<${a :- $(b)}>",
    "\"${a:-'$(b)'}\"": '<"${a :- <"\'" "$(b)" "\'">}">',
    "\"${a#'$(b)'}\"": '<"${a # $(b)}">',
    "${a[$(b)]:1:2}": '<${a[<"$(b)">] : 1:2}>',
    "$((1 * (2)))$[a[1]]": "<Arithmetic(1 * (2)) Arithmetic(a[1])>",
    "$(('$(a)'))": '<Arithmetic(<"\'" "$(a)" "\'">)>',
    "$((a) | b)": "<$(Pipeline([Subshell(a), b]))>",
    "$(case a in b) c;; esac)": "<$(Case(a, [[[b], c]]))>",
    "$(a # )\n)": "<$(a)>",
    r"`a \`b\` \$c`": "<$(a·<$(b)>·<${c}>)>",
    r'"`a \"b c\"`"': '<"$(a·b c)">',
}

INVALID_SCRIPTS = [
    *("'a", '"a', "`a", "$'a", "$(a", "${a", "$((1", "$[1", "(a", "{ a }", "()", "a)", "a (b)", "a=(b"),
    *(";", "a;;", "a & ;", "a &&", "a |", "| a", "a | ! b", "a >", "a > #b", "a > 2>b", "a\0b"),
    *("fi", "if a; then fi", "for a in b", "case a in b", "f() a", "{ a; } b", "{ (a) >b }", "coproc"),
    *("[[ ]]", "[[ a b ]]", "[[ -f ]]", "[[ a == b", "a @(b)", "${}", "${a b}", "${ a; }", "`a |`"),
]

# Bash runs, or may run, `b` in each of these, although a naive parse finds no such command.
AMBIGUOUS_SCRIPTS = [
    r'''a "${u:-$'\x24(b)'}"''',
    r'a "${u:-"$\(b)"}"',
    'a "${u:-"$"(b)}"',
    "a \"${u:-<(a '$(b)')}\"",
    r'"${u:-"\b"}"',
    "a ${u[}\nb\n]}",
    "(( ${u:-))\nb\n} ))",
    "a $((a) # ); b\n)",
    "((a <<E\nb\nE\n) )",
    "a $(a <<E)\nb\nE",
    r"a=([\$(b)]=1)",
    "declare a[<(b)]=1",
    "a=([$`a`(b)]=1)",
    "a \"${v#${u:-$'`b`'}}\"",
    r'a "${u:-`a \"; b \"`}"',
]

OVERSIZED_SCRIPTS = {
    "characters": "a" * (limits.MAX_COMMAND_LENGTH + 1),
    "words": "a " * 500_000,
    "quoted words": "a " + '"" ' * 500_000,
    "elements": "a=(" + '"" ' * 500_000 + ")",
    "parts": "a'b'" * 250_000,
    "comments": "#\\\n" * 500_000,
    "commands": "a;" * 500_000,
    "parts of a heredoc": "a <<E\n" + "$b" * 500_000,
    "nested backtracking": "$((a " * 20 + ") )" * 20,
    "copies of a long word": "$(" * 40 + "a" * 1_000_000 + ")" * 40,
    **{opening: opening * 1000 for opening in ("$(", "( ", "${a:-", "{ ", "! ", "if ", '"$(', "<(", "$[", "f() { ")},
    "[[": "[[ " + "( " * 1000,
    "heredocs": "".join(f"$(a <<E{level}\n" for level in range(100)),
    "((((": "(" * 1000 + "a" + " )" * 1000,
}


@pytest.mark.parametrize("text", COMMAND_TREES)
def test_parse_script_valid_command_returns_expected_tree(text):
    assert format_syntax_tree(parse_script(text)) == COMMAND_TREES[text]


@pytest.mark.parametrize("text", WORD_TREES, ids=ascii)
def test_parse_script_valid_word_returns_expected_parts(text):
    _, word = parse_script(f"a {text}").words
    assert (word.text, format_syntax_tree(word)) == (text, WORD_TREES[text])


@pytest.mark.parametrize("text", INVALID_SCRIPTS + AMBIGUOUS_SCRIPTS, ids=ascii)
def test_parse_script_invalid_or_ambiguous_text_raises_parse_error(text):
    with pytest.raises(ParseError):
        parse_script(text)


@pytest.mark.parametrize(
    ("text", "expected_prefix", "position"),
    [("a; b\nc 'd", "Sequence([a, b])", 7), ("a\nb `c; )`", "a", 8), ("a\n\0", "a", 2), ("{ a; ", "", 5)],
    ids=ascii,
)
def test_parse_script_syntax_error_reports_prefix_and_position(text, expected_prefix, position):
    with pytest.raises(ParseError) as exception_info:
        parse_script(text)
    error = exception_info.value
    assert (format_syntax_tree(error.parsed_prefix), error.position) == (expected_prefix, position)


def test_parse_script_nested_commands_have_outermost_offsets():
    text = "a \\\n b  ; x=1 c $(d 'e') `f g` >h # i"
    first, second = parse_script(text).commands
    nodes = [first, second, *(word.parts[0].body for word in second.words[1:])]
    assert [text[node.start : node.end] for node in nodes] == ["a \\\n b", "x=1 c $(d 'e') `f g` >h", "d 'e'", "f g"]


@pytest.mark.parametrize("case_name", OVERSIZED_SCRIPTS)
def test_parse_script_oversized_input_raises_limit_error(case_name):
    with pytest.raises(limits.LimitError):
        parse_script(OVERSIZED_SCRIPTS[case_name])


def test_parse_script_large_input_within_limits_succeeds():
    body = "some 'text' \"here\"\n" * 60_000
    assert parse_script("a " + "b" * 1_000_000).words[1].plain == "b" * 1_000_000
    assert parse_script(f"a <<E\n{body}E").redirects[0].target.plain == body
    assert parse_script(f"a <<E\n{body}$b\nE").redirects[0].target.parts[0].text == body
    assert len(parse_script("|".join("a" * 5000)).stages) == 5000
    depth = limits.MAX_NESTING_DEPTH
    assert format_syntax_tree(parse_script('a "$(' * depth + ')"' * depth)).count("a") == depth
