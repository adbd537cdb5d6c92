"""Builds restrictions from prohibiting directives."""

from itertools import pairwise
lazy from collections.abc import Iterator, Sequence

from sayso.display import truncate_text
from sayso.intent.grammar import Modality
from sayso.intent.model import CHECK_CONDITIONS, Restriction
from sayso.intent.targets import (
    EXTERNAL_VERBS,
    FILE_VERBS,
    ProjectFacts,
    is_command,
    resolve_objects,
    resolve_prohibition,
)
from sayso.intent.tokenizer import Token, find_tag, has_any_tag
lazy from sayso.intent.directives import Directive

MAX_QUOTE_LENGTH = 160

_OWN_WORK_VERBS = frozenset(("edit", "create", "other", "test", "run", "show", "read", "build", "tidy", "format"))
_ANAPHOR_TAGS = ("pronoun", "adverb", "manual", "determiner", "container", "lead")
_EXCLUSIVE_TAGS = ("'only", "'only if", "'only when", "'only after", "'only once")
# Verbs that name one kind of call, so that their mention alone identifies it.
_SPECIFIC_VERBS = EXTERNAL_VERBS.union(
    ("stash", "stage", "branch", "fetch", "pull", "cherry-pick"),
    ("install", "dependency", "network", "agent", "serve", "sudo", "chmod"),
)


def build_restrictions(directive: Directive, context: Sequence[Directive], facts: ProjectFacts) -> list[Restriction]:
    """`context` has the preceding directives, nearest first, in which a pronoun finds its antecedent."""
    restrictions = list(_resolve_directive(directive, context, facts))
    if directive.modality is Modality.PROHIBIT and _needs_fallback(directive, restrictions, facts):
        restrictions += _restrict_mentions(directive, context, facts)
    is_partial = (directive.is_partial and not facts.is_document) or directive.condition == "external"
    quote = truncate_text(directive.sentence, MAX_QUOTE_LENGTH)
    branches = [("branch", token.name) for token in directive.condition_tokens if token.has_tag("branch")]
    if branches and directive.condition == "external" and not facts.is_document:  # "while you are on main"
        return [item.copy_with(targets=item.targets or branches, quote=quote) for item in restrictions]
    restrictions = [
        item.copy_with(is_certain=item.is_certain and not is_partial, condition=directive.condition, quote=quote)
        for item in restrictions
    ]
    if directive.condition in CHECK_CONDITIONS and has_any_tag(directive.condition_tokens, "'until", "'till"):
        # Once the check passes, it is still the user who ends the wait.
        return [*restrictions, *(item.copy_with(is_certain=False, condition="release") for item in restrictions)]
    return restrictions


def _needs_fallback(directive: Directive, restrictions: Sequence[Restriction], facts: ProjectFacts) -> bool:
    """Return whether a typed prohibition resolved to no more than keywords."""
    if facts.is_document or not directive.pattern or directive.pattern.requires_target:
        return False
    return all(item.targets and all(kind == "keywords" for kind, _ in item.targets) for item in restrictions)


def _resolve_directive(
    directive: Directive, context: Sequence[Directive], facts: ProjectFacts
) -> Iterator[Restriction]:
    verbs, target = directive.verbs, directive.target
    if directive.modality is Modality.OBJECT:
        yield from _restrict_mentions(directive, context, facts)
    elif directive.modality is Modality.PROHIBIT:
        yield from _resolve_prohibition(directive, context, facts)
    elif directive.condition == "release" and not _OWN_WORK_VERBS.issuperset(verbs):
        # "Push once I have looked" prohibits the push until then.
        yield Restriction([verb for verb in verbs if verb not in _OWN_WORK_VERBS], is_certain=True)
    elif directive.condition in (*CHECK_CONDITIONS, "external") and EXTERNAL_VERBS.intersection(verbs):
        is_exclusive = has_any_tag([*directive.tokens, *directive.condition_tokens], *_EXCLUSIVE_TAGS)
        if is_exclusive or directive.condition in ("tests", "lint", "build"):
            yield Restriction(sorted(EXTERNAL_VERBS.intersection(verbs)), is_certain=is_exclusive)
    elif directive.modality is Modality.CONFINE and not FILE_VERBS.isdisjoint(verbs) and "read" not in verbs:
        paths = [item for item in resolve_objects(["edit"], target, facts) if item[0] == "path"]
        if paths and ("edit" in verbs or "create" in verbs):
            yield Restriction(["edit"], exceptions=paths, is_certain=True)
    elif (index := find_tag(target, "except", "'not")) < len(target) and "other" not in verbs:
        if has_any_tag(target[:index], "universal") and "run" in verbs and target[index + 1 :]:
            excluded_verbs = sorted(_SPECIFIC_VERBS.intersection(target[index + 1].verbs))  # "do anything but push"
            yield from [Restriction(excluded_verbs)] if excluded_verbs else ()
        exceptions = resolve_objects(verbs, target[index + 1 :], facts)
        if exceptions and not {"edit", "delete", "discard", "format", "run"}.isdisjoint(verbs):
            yield Restriction(["run"] if "run" in verbs else verbs, exceptions, is_certain=True)


def _resolve_prohibition(
    directive: Directive, context: Sequence[Directive], facts: ProjectFacts
) -> Iterator[Restriction]:
    if has_any_tag(directive.verb_tokens, "idiom"):
        yield from (Restriction([verb], is_certain=True) for verb in directive.verbs)
        return
    if not directive.verbs or set(directive.verbs) <= {"other", "tidy", "show"}:
        return
    for verbs, target in _split_coordinated_verbs(directive):
        if (index := find_tag(target, "exterior")) < len(target):  # "src 以外" puts the exception first
            target = [target[index], *(token for token in target[:index] if not token.has_tag("except"))]
        if has_any_tag(target, "else") and not has_any_tag(target, "except"):
            # "Fix a.py and don't touch anything else."
            named = [token for other in context for token in other.tokens if token.has_tag("identifier")]
            paths = [item for item in resolve_objects(["edit"], named, facts) if item[0] == "path"]
            yield from [Restriction(["edit"], exceptions=paths)] if paths and "edit" in verbs else ()
        elif _is_anaphor(directive, verbs, target, context, facts.is_document):
            yield from _resolve_anaphor(directive, verbs, context, facts)
        else:
            if directive.lexicon.grammar != "verb-first" and has_any_tag(target, "identifier", "event"):
                target = [token for token in target if not token.has_tag("unknown")]  # mostly unlisted function words
            restrictions = resolve_prohibition(verbs, target, facts)
            is_bare_name = len(directive.tokens) == 2 and has_any_tag(target, "unknown") and not facts.is_document
            if is_bare_name and directive.tokens[0].has_tag("'no"):
                yield Restriction(["dependency"], [("keywords", target[0].name)])  # "no lodash"
            requires_target = bool(directive.pattern and directive.pattern.requires_target)
            for restriction in restrictions:
                is_resolved = restriction.is_certain or bool(directive.pattern and directive.pattern.is_partial)
                if not requires_target or (is_resolved and (restriction.targets or directive.verb_tokens)):
                    is_manual = has_any_tag(directive.verb_tokens, "manual")
                    yield restriction.copy_with(qualifiers=["manual"]) if is_manual else restriction


def _restrict_mentions(
    directive: Directive, context: Sequence[Directive], facts: ProjectFacts
) -> Iterator[Restriction]:
    """An unparsed prohibition asks about each action, path and program that it names."""
    tokens = directive.target[: find_tag(directive.target, "except", "contrast")]
    if has_any_tag(tokens, "category", "abstract", "code"):
        return

    is_elliptical = has_any_tag(tokens, "pronoun") or all(token.has_tag(*_ANAPHOR_TAGS) for token in tokens)
    is_elliptical &= bool(tokens) or not directive.tokens[-1].has_tag("unknown", "no")  # an unlisted verb is complete
    verbs = {*token.verbs for token in tokens if not token.has_tag("state")}
    if is_elliptical and not has_any_tag(tokens, "identifier", "external", "event"):
        # "Last time you ran cargo fmt. Never again."
        earlier = [token for other in context[:3] if other.modality is Modality.STATEMENT for token in other.tokens]
        tokens = [*tokens, *earlier]
        verbs.update(*(token.verbs for token in earlier if token.has_tag("gerund")))
        verbs.update(*(token.verbs for token in earlier if token.has_tag("external", "event")))
    verbs.update(*(token.verbs for token in directive.verb_tokens))
    if len(directive.clause.asides) == 1:  # "the schema is locked (schema.sql)"
        tokens = [*tokens, *(token for token in directive.clause.asides if token.has_tag("identifier"))]
    names = [
        token
        for token in tokens
        if token.has_tag("identifier", "unknown", "tool", "system") and not token.has_tag("number")
    ]
    containers = [token for token in tokens if token.has_tag("container")][:1]  # "the .proto files" are *.proto
    targets = [
        *resolve_objects(["edit"], [token, *(containers if token.text[0] == "." else ())], facts) for token in names
    ]
    paths = [target for target in targets if target[0] == "path"]
    branches = [("branch", token.name) for token in tokens if token.has_tag("branch")]
    specific_verbs = verbs & (
        _SPECIFIC_VERBS | {"build", "test", "format"} if "run" in verbs or not paths else _SPECIFIC_VERBS
    )
    if "install" in specific_verbs and "dependency" in verbs:
        specific_verbs -= {"install"}
    if "run" not in verbs:
        specific_verbs -= {"test"}
    if specific_verbs:
        yield Restriction(sorted(specific_verbs), branches)
    if paths and not specific_verbs and not {"run", "create"}.intersection(verbs):
        yield Restriction(["edit", "read"] if "read" in verbs and "edit" not in verbs else ["edit"], paths)
    # In "the docker cache" the program only modifies another noun.
    modifiers = [
        token
        for before, token, after in zip(tokens, tokens[1:], tokens[2:], strict=False)
        if before.has_tag("'the") and after.has_tag("unknown") and directive.verb_tokens
    ]
    names = [token for token in names if token not in modifiers]
    if commands := [
        ("command", token.text) for token in names if facts.is_program(token.text) and is_command(token.text, facts)
    ]:
        yield Restriction(["invoke"], commands)
    elif not is_elliptical and not paths and (words := [token.name for token in names if len(token.name) > 2]):
        yield Restriction(["invoke"], [("subcommand", word) for word in words])


def _split_coordinated_verbs(directive: Directive) -> list[tuple[list[str], list[Token]]]:
    """Split "edit or delete X" and "commit or open a PR" into a list of verbs and a target for each action."""
    target = directive.target
    actions: list[tuple[list[str], list[Token]]] = [(directive.verbs, [])]
    skip_next = False
    for index, token in enumerate(target):
        if skip_next:
            skip_next = False
        elif token.has_tag("coordinator") and _is_coordinated_verb(actions[-1], target[index + 1 : index + 3]):
            actions.append((target[index + 1].verbs, []))
            skip_next = True
        else:
            actions[-1][1].append(token)
    for (next_verbs, next_target), (verbs, own_target) in pairwise(reversed(actions)):
        is_same_family = FILE_VERBS.isdisjoint(verbs) == FILE_VERBS.isdisjoint(next_verbs)
        is_shared = is_same_family and (not FILE_VERBS.isdisjoint(verbs) or has_any_tag(next_target[:2], "preposition"))
        if not own_target and (is_shared or not EXTERNAL_VERBS.intersection(verbs)):
            own_target += next_target
    return actions


def _is_coordinated_verb(action: tuple[list[str], list[Token]], following: Sequence[Token]) -> bool:
    verbs, target = action
    if not following or not following[0].has_tag("verb"):
        return False
    if not target:
        return True
    is_noun = following[0].has_tag("noun", "plural", "nominal", "participle") and not FILE_VERBS.isdisjoint(verbs)
    return not is_noun or has_any_tag(following[1:], "determiner", "universal", "pronoun")


def _is_anaphor(
    directive: Directive, verbs: list[str], target: Sequence[Token], context: Sequence[Directive], is_in_document: bool
) -> bool:
    """An omitted object refers to a name earlier in the sentence: "a.py is fine, don't touch"."""
    if {"run", "apply", *FILE_VERBS}.isdisjoint(verbs):
        # "Don't push it" is about the work, but "don't push to it" about a branch.
        words = [token for token in target if not token.has_tag("adverb", "manual")]
        return len(words) == 2 and words[0].has_tag("'to", "'on", "'into") and words[1].has_tag("pronoun")
    previous = [other for other in context[:2] if other.sentence == directive.sentence or is_in_document]
    is_omitted = not has_any_tag(target, "container") and any(
        has_any_tag(other.tokens[:2], "identifier") and not other.verb_tokens for other in previous
    )
    is_pronoun = all(token.has_tag(*_ANAPHOR_TAGS, "'new", "'to", "'in") for token in target)
    return (is_omitted or has_any_tag(target, "pronoun")) and is_pronoun


def _resolve_anaphor(
    directive: Directive, verbs: list[str], context: Sequence[Directive], facts: ProjectFacts
) -> Iterator[Restriction]:
    if has_any_tag(directive.verb_tokens, "solve"):  # "don't fix it yet"
        yield Restriction(["edit"])
        return
    if "run" in verbs:  # whatever "it" is, a command that names it is in question
        earlier = [
            ("name", token.name)
            for other in context[:3]
            for token in other.tokens
            if token.has_tag("identifier") or (other.modality is Modality.STATEMENT and is_command(token.text, facts))
        ]
        yield from [Restriction(["run"], earlier, qualifiers=["manual"])] if earlier else ()
    for other in context:
        tokens = [token for token in other.tokens if token not in other.verb_tokens or token.has_tag("external")]
        nouns = [token for token in tokens if token.has_tag("identifier", "branch") and not token.has_tag("number")]
        events = [index for index, token in enumerate(tokens) if token.has_tag("event")]
        if "create" in verbs and has_any_tag(tokens, "'branch"):
            yield Restriction(["branch"])
            return
        if not {"run", "apply"}.isdisjoint(verbs) and events and not any("." in noun.text for noun in nouns):
            modifier = [token for token in tokens[: events[0]][-1:] if token.has_tag("identifier", "unknown")]
            yield from resolve_prohibition(["run"], [*modifier, tokens[events[0]]], facts)
            return
        if other.modality is Modality.STATEMENT and (subject := tokens[: find_tag(tokens, "state")]) != tokens:
            nouns = [noun for noun in nouns if noun in subject] or nouns
            if not nouns and not has_any_tag(subject, "subject", "pronoun") and len(subject) in range(1, 5):
                yield from (item for item in resolve_prohibition(verbs, subject, facts) if not item.is_whole_action)
                return
        nouns = nouns or [noun for before, noun in pairwise(tokens) if before.has_tag("determiner")][:1]
        if restrictions := [*resolve_prohibition(verbs, [noun], facts) for noun in nouns]:
            yield from (restriction for restriction in restrictions if not restriction.is_whole_action)
            return
    if EXTERNAL_VERBS.intersection(verbs):
        yield Restriction(verbs)
