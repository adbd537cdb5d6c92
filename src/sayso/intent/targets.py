"""Resolves the target of a prohibition to paths, branches, commands, hosts or environments."""

lazy from collections.abc import Callable, Iterator, Sequence

from sayso.intent.lexicon import load_lexicon
from sayso.intent.model import Restriction
from sayso.intent.names import split_words
from sayso.intent.tokenizer import Token, find_tag, has_any_tag
lazy from sayso.intent.model import Qualifier, Target

FILE_VERBS = frozenset(("edit", "create", "delete", "discard", "read", "format"))
EXTERNAL_VERBS = frozenset(
    ("push", "force-push", "commit", "merge", "deploy", "publish", "pr", "migrate", "comment", "tag", "amend", "rebase")
)

_BRANCH_VERBS = frozenset(("push", "force-push", "commit", "merge", "rebase", "amend"))
_REPOSITORY_VERBS = ("stage", "commit", "amend", "push", "stash", "merge", "rebase", "tag", "pr", "comment")
# An unresolved object of these verbs is most likely the work in progress, so the action itself is in question.
_BROAD_VERBS = EXTERNAL_VERBS | {"stop", "stash", "serve", "branch", "sudo", "dependency"}
_TARGET_REQUIRED_VERBS = frozenset(("configure", "skip", "grant", "send", "read", "close", "apply", "connect", "run"))
_NON_ACTION_VERBS = frozenset(("other", "tidy", "show"))
_CREATED_EVENTS = frozenset(("commit", "pr", "branch", "tag", "publish", "dependency", "network", "push", "stash"))
_FUNCTION_TAGS = ("determiner", "pronoun", "universal", "adverb", "manual", "whole", "else", "lead", "separator")
_NOISE_TAGS = (*_FUNCTION_TAGS, "generic", "container", "descriptive", "existing", "only", "no", "negation", "particle")
_SCRIPT_SUFFIXES = (".sh", ".py", ".js", ".mjs", ".ts", ".rb", ".ps1", ".sql", ".bash")
# Programs whose names are also keywords or functions of programming languages.
_AMBIGUOUS_PROGRAMS = frozenset(
    "echo env eval exec exit export false file find for let print printf read select set sleep sort source test time "  # noqa: SIM905
    "timeout true type var wait watch which yes assert dd go make less more top open split join date truncate".split()
)


class ProjectFacts:
    """What the caller knows about a lower-case name: whether it is a path in the project, or a program or task.

    `anchor_path` returns "/" and the path from the project's root if the name starts there, and else the name.
    With `is_document`, only a target that is spelled out resolves.
    """

    __slots__ = ("is_path", "is_program", "anchor_path", "is_document")

    def __init__(
        self,
        is_path: Callable[[str], bool],
        is_program: Callable[[str], bool],
        anchor_path: Callable[[str], str] = str,
        is_document: bool = False,
    ) -> None:
        self.is_path = is_path
        self.is_program = is_program
        self.anchor_path = anchor_path
        self.is_document = is_document


def resolve_prohibition(verbs: Sequence[str], tokens: Sequence[Token], facts: ProjectFacts) -> Iterator[Restriction]:
    """Yield one restriction for the objects that resolve, and an uncertain one for each that does not."""
    exception_index = find_tag(tokens, "except")
    exceptions = resolve_objects(["edit"], tokens[exception_index + 1 :], facts, allow_names=True)
    has_exception = exception_index < len(tokens)
    tokens = tokens[:exception_index]
    objects, modifiers = _split_phrases(tokens)
    verbs, objects = _resolve_verbs(verbs, objects)
    if not verbs or (has_any_tag(tokens, "else") and not exceptions):
        return
    qualifiers = _find_qualifiers(verbs, tokens)
    scope = [*(_resolve_modifier(verbs, phrase, facts) or ()) for phrase in modifiers]
    open_modifiers = [phrase for phrase in modifiers if _resolve_modifier(verbs, phrase, facts) is None]
    is_complete = not open_modifiers and bool(exceptions) == has_exception
    base = Restriction(verbs, exceptions=exceptions, qualifiers=qualifiers)
    resolved = [(phrase, _resolve_phrase(verbs, phrase, facts)) for phrase in objects]
    if targets := [*(phrase_targets or ()) for _, phrase_targets in resolved]:
        keywords = _list_keywords([*phrase for phrase in open_modifiers]) if verbs == ["run"] else []
        if all(kind == "command" and value.endswith(" test") for kind, value in targets):
            base = base.copy_with(qualifiers=sorted({*qualifiers, "unscoped"}))  # one test file is another command
        if verbs == ["merge"]:  # the direct object is the source, which is an argument and not the current branch
            targets = [("name", prefix + value) for _, value in targets for prefix in ("", "origin/")]
        if verbs == ["edit"] and all(value in ("git", "github") for _, value in targets):
            base = base.copy_with(verbs=["edit", *_REPOSITORY_VERBS])
        if verbs == ["edit"] and all(kind == "environment" for kind, _ in targets):
            base = base.copy_with(verbs=["edit", "inspect"])  # "don't touch production" is about looking too
        yield base.copy_with(targets=targets, scope=scope, keywords=keywords, is_certain=is_complete)
    unresolved = [phrase for phrase, phrase_targets in resolved if phrase_targets is None]
    for phrase in unresolved:
        yield from _restrict_unresolved(base, phrase, scope, open_modifiers)
    if targets or unresolved:
        return
    if scope:
        if verbs == ["create"] and all(_has_file_extension(value) for _, value in scope):
            base = base.copy_with(verbs=["edit"])  # "don't add anything to .gitignore"
        yield base.copy_with(targets=scope, is_certain=is_complete)
    elif modifier_tokens := [*phrase for phrase in open_modifiers]:
        if _list_content(modifier_tokens) or facts.is_document:
            yield from _restrict_unresolved(base, modifier_tokens, [], [])
        elif not _TARGET_REQUIRED_VERBS.issuperset(verbs) and not has_any_tag(modifier_tokens, "'there"):
            yield base
    elif verbs == ["run"] and has_any_tag(tokens, "universal", "'any"):
        yield Restriction(["execute"], exceptions=exceptions, is_certain=is_complete)
    elif not _TARGET_REQUIRED_VERBS.issuperset(verbs):
        yield base.copy_with(is_certain=is_complete)


def resolve_objects(
    verbs: Sequence[str], tokens: Sequence[Token], facts: ProjectFacts, allow_names: bool = False
) -> list[Target]:
    """Return every target in `tokens`. With `allow_names`, each remaining content word is a target too."""
    objects, modifiers = _split_phrases(tokens)
    targets: list[Target] = []
    for phrase in (*objects, *modifiers):
        resolved = _resolve_phrase(verbs, phrase, facts)
        names = [token for token in _list_content(phrase) if allow_names or token.has_tag("identifier")]
        targets += [("name", token.name) for token in names] if resolved is None else resolved
    return targets


def _split_phrases(tokens: Sequence[Token]) -> tuple[list[list[Token]], list[list[Token]]]:
    """Return the noun phrases of the direct object, and those that follow a preposition."""
    objects: list[list[Token]] = [[]]
    modifiers: list[list[Token]] = []
    current = objects
    for index, token in enumerate(tokens):
        if token.has_tag("preposition") and not (token.has_tag("pronoun") and index == 0):
            current = modifiers
            current.append([token])
        elif token.has_tag("coordinator"):
            current.append([])
        else:
            current[-1].append(token)
    return objects, modifiers


def _resolve_verbs(verbs: Sequence[str], objects: list[list[Token]]) -> tuple[list[str], list[list[Token]]]:
    """Replace a light verb with the action that its object denotes: "run the migrations" is to migrate."""
    verbs = [verb for verb in verbs if verb not in _NON_ACTION_VERBS]
    words = [token for token in objects[0] if token.has_tag("event") or not token.has_tag(*_NOISE_TAGS)]
    if words and words[-1].has_tag("event") and len(objects) == 1:
        events = words[-1].verbs
        is_created = not {"create", "install"}.isdisjoint(verbs) and not _CREATED_EVENTS.isdisjoint(events)
        if "dependency" in events and "create" not in verbs and is_created:
            events = ["dependency", "upgrade"]
        if "run" in verbs or is_created:
            return events, [[token for token in objects[0] if token is not words[-1] and not token.has_tag("tool")]]
    if "install" in verbs and has_any_tag(objects[0], "'new"):
        return ["dependency"], objects
    # A phrase with several senses keeps the most specific.
    for specific in ("force-push", "dependency", "network", "sudo", "serve", "branch", "pr", "run", "edit"):
        if specific in verbs:
            return [specific, *(verb for verb in verbs if verb == "fetch")], objects
    return verbs, objects


def _find_qualifiers(verbs: Sequence[str], tokens: Sequence[Token]) -> list[Qualifier]:
    is_file_verb = not FILE_VERBS.isdisjoint(verbs)
    qualifiers: dict[Qualifier, bool] = {
        "manual": has_any_tag(tokens, "manual") and (is_file_verb or "run" in verbs),
        "existing": has_any_tag(tokens, "existing") and is_file_verb,
        "unscoped": has_any_tag(tokens, "whole") and not {"run", "test", "format", "build"}.isdisjoint(verbs),
    }
    return [qualifier for qualifier, is_present in qualifiers.items() if is_present]


def _list_content(phrase: Sequence[Token]) -> list[Token]:
    return [token for token in phrase if not token.has_tag(*_NOISE_TAGS, "preposition", "postposition", "coordinator")]


def _list_keywords(phrase: Sequence[Token]) -> list[str]:
    return [*split_words(token.name) for token in _list_content(phrase)]


def _resolve_modifier(verbs: Sequence[str], phrase: list[Token], facts: ProjectFacts) -> list[Target] | None:
    """A phrase of place narrows the prohibition. One of manner or purpose, or a relative clause, does not resolve."""
    if has_any_tag(phrase[:1], "'that", "'which", "'with", "'via", "'as", "'by", "'like", "'about", "'for"):
        return None
    if has_any_tag(phrase[1:], "'there"):
        return None
    if "run" in verbs and has_any_tag(phrase, "'from"):
        return None
    return _resolve_phrase(["edit"] if "run" in verbs else verbs, phrase, facts)


def _resolve_phrase(verbs: Sequence[str], phrase: Sequence[Token], facts: ProjectFacts) -> list[Target] | None:
    """Return the targets of a noun phrase: none if it denotes everything, and None if it does not resolve."""
    is_file_verb = not FILE_VERBS.isdisjoint(verbs)
    content = _list_content(phrase)
    if "push" in verbs and [token.text for token in phrase] == ["to", "upstream"]:
        return [("branch", "upstream")]
    if not content:  # "the version" is not a whole file
        return None if is_file_verb and has_any_tag(phrase, "part") and not has_any_tag(phrase, "container") else []
    if "run" in verbs and len(content) > 1:
        command = " ".join(token.text for token in content)
        is_typed = content[0] is phrase[0] and not facts.is_document  # a document puts a command in backticks
        return [("command", command)] if is_typed and is_command(command, facts) else None
    is_container = has_any_tag(phrase, "container")
    resolved = [_resolve_word(verbs, token, is_container, facts) for token in content]
    if len(content) > 1 and not all(token.has_tag("identifier", "branch") for token in content):
        # In "the legacy vendor/ code" the path identifies the object by itself.
        paths = [targets for token, targets in zip(content, resolved, strict=True) if token.has_tag("identifier")]
        is_apposition = len(paths) == 1 and (content[-1].has_tag("identifier") or is_container) and len(content) < 4
        return paths[0] if is_apposition and is_file_verb and not facts.is_document else None
    return None if None in resolved else [*(targets or ()) for targets in resolved]


def _resolve_word(verbs: Sequence[str], token: Token, is_container: bool, facts: ProjectFacts) -> list[Target] | None:
    text = token.text
    if "run" in verbs:
        is_script = text.endswith(_SCRIPT_SUFFIXES) and " " not in text
        return [("command", text)] if is_script or is_command(text, facts) else None
    if not _BRANCH_VERBS.isdisjoint(verbs):
        if token.has_tag("branch", "environment") or text in ("main", "master", "develop", "trunk", "production"):
            return [("branch", token.name)]
        if "commit" in verbs:
            return _resolve_path(token, is_container, facts)
        is_branch = token.has_tag("identifier") and " " not in text and text[0] != "-" and not token.has_tag("number")
        return [("branch", text)] if is_branch and not _has_file_extension(text) else None
    if token.has_tag("environment") and not is_container:
        return [("environment", token.name)]
    if "://" in text:
        return [("host", text.partition("://")[2].partition("/")[0])]
    if not FILE_VERBS.isdisjoint(verbs):
        if paths := _resolve_path(token, is_container, facts):
            return paths
        if token.has_tag("system") and not facts.is_document:
            return [("name", token.name), ("path", text)] if is_container else [("name", token.name)]
    is_name = token.has_tag("identifier") and " " not in text and not facts.is_document
    return [("name", token.name)] if is_name and not text.replace("-", "").isalpha() else None


def _resolve_path(token: Token, is_container: bool, facts: ProjectFacts) -> list[Target] | None:
    """A document must spell a path out; a prompt may use a bare directory name or a noun such as "the tests"."""
    text = token.text
    if not set(text).isdisjoint("()=$<>{}@,") or text[0] == "-":
        return None
    if token.has_tag("identifier") and " " not in text:
        if text[0] == "." and is_container and "/" not in text and not facts.is_path(text):
            return [("path", text), ("path", "*" + text)]
        is_marked = "/" in text and (token.has_tag("literal") or text[-1] in "/*" or not facts.is_document)
        if is_marked or _has_file_extension(text) or facts.is_path(text):
            return [("path", facts.anchor_path(text) if "/" in text else text)]
    patterns = load_lexicon().paths.get(token.name)
    if patterns and (not facts.is_document or token.name == "lockfile"):
        return [("path", pattern) for pattern in patterns]
    is_bare_name = not token.has_tag("abstract", "system") and text.isascii() and " " not in text
    return (
        [("path", text)] if is_bare_name and not facts.is_document and (is_container or facts.is_path(text)) else None
    )


def _has_file_extension(text: str) -> bool:
    _, dot, extension = text.rpartition("/")[2].rpartition(".")
    return bool(dot) and extension.isalnum() and extension[0].isalpha() and (len(extension) < 7 or text[0] == ".")


def is_command(text: str, facts: ProjectFacts) -> bool:
    program, _, arguments = text.partition(" ")
    if not set(text).isdisjoint("()=|&;"):
        return False
    is_ambiguous = program in _AMBIGUOUS_PROGRAMS and not arguments
    return (not is_ambiguous and facts.is_program(program)) or (text.startswith("--") and not arguments)


def _restrict_unresolved(
    base: Restriction, phrase: list[Token], scope: list[Target], modifiers: list[list[Token]]
) -> Iterator[Restriction]:
    """An unresolved object restricts only calls that contain its words, and only by asking."""
    keywords = _list_keywords(phrase)
    keywords = keywords or [token.name for token in phrase if token.has_tag("part")]
    if not keywords or has_any_tag(phrase, "category"):
        return
    is_code = has_any_tag([*phrase, *(token for modifier in modifiers for token in modifier)], "code", "abstract")
    if not _BROAD_VERBS.isdisjoint(base.verbs) and not is_code and not has_any_tag(phrase, "identifier", "'with"):
        yield base.copy_with(targets=scope)
    elif base.verbs == ["run"]:
        nouns = _list_keywords([token for token in phrase if not token.has_tag("artifact")])
        yield from [base.copy_with(targets=[("keywords", " ".join(nouns))])] if nouns else ()
    elif FILE_VERBS.isdisjoint(base.verbs) or scope:
        yield base.copy_with(targets=scope, keywords=keywords)
    elif not has_any_tag(phrase, "abstract"):
        # "Markdown summaries" are among the files that "markdown" denotes.
        patterns = [*load_lexicon().paths.get(word, ()) for word in keywords] if base.verbs == ["create"] else []
        yield base.copy_with(targets=[("keywords", " ".join(keywords)), *(("path", pattern) for pattern in patterns)])
