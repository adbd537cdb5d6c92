"""Builds an authorization from an affirmative directive. Its action and target come from that one clause."""

import re
from itertools import pairwise
lazy from collections.abc import Iterable, Sequence

from sayso.intent.grammar import Modality
from sayso.intent.model import Authorization
from sayso.intent.names import ENVIRONMENTS, find_environments, normalize_name
from sayso.intent.tokenizer import Token, find_tag, has_any_tag, tokenize_sentence
lazy from sayso.intent.directives import Directive

MAX_NAME_COUNT = 200
MAX_TEXT_LENGTH = 600

_TEXT_SUFFIXES = (
    *(".md", ".rst", ".py", ".js", ".ts", ".tsx", ".go", ".rs", ".java", ".rb", ".html", ".toml", ".json"),
    *("ignore", "readme", "changelog", "makefile", "dockerfile"),
)
_TOPIC_FIRST_LANGUAGES = ("ja", "ko", "zh")  # they omit the pronoun that refers to an earlier topic
_NON_NOUN_TAGS = (
    *("determiner", "pronoun", "universal", "adverb", "manual", "whole", "else", "lead", "generic", "container"),
    *("preposition", "coordinator", "subject", "state", "user", "negation", "no", "only", "existing", "confirm"),
    *("polite", "permit", "particle", "standing", "verb.run", "verb.dependency", "verb.serve", "'did"),
)


def build_authorization(directive: Directive, context: Sequence[Directive]) -> Authorization | None:
    """`context` has the preceding directives, nearest first, in which a pronoun finds its antecedent."""
    if directive.condition in ("release", "external"):
        return None
    verb_tokens = _find_main_verbs(directive)
    target = directive.target[: find_tag(directive.target, "except", "'not", "contrast")]
    if has_any_tag(target, "universal") and has_any_tag(target, "'than"):  # a filter that no target shows
        return None
    excluded = directive.target[len(target) :]
    objects = _list_objects(target, verb_tokens, directive.lexicon.grammar == "verb-first")
    tokens = [*directive.verb_tokens, *target, *directive.clause.asides]
    has_pronoun = has_any_tag(target, "pronoun")
    is_labelled = bool(directive.clause.boundary and directive.clause.boundary.has_tag("colon"))  # "old/: delete all"
    is_anaphoric = has_pronoun or not (
        objects or (has_any_tag(target, "universal", "'all", "'changes") and not is_labelled)
    )
    antecedent = _find_antecedent(context, is_anaphoric, has_pronoun)
    if is_anaphoric:
        subject = antecedent[: find_tag(antecedent, "state")]
        names = _list_identifiers(subject) or _list_identifiers(antecedent)
        # "The reports folder" names a path without an identifier.
        names = names or [
            item.name for item, after in pairwise(subject) if after.has_tag("container") and is_noun(item)
        ]
        if len(names) > 1 and has_any_tag(target, "'one"):  # "the old one" does not say which
            return None
        is_about_subject = has_any_tag(verb_tokens, "verb.delete") or directive.modality is Modality.PERMIT
        if subject != antecedent and is_about_subject and not _list_identifiers(subject):
            names = [token.name for token in subject if is_noun(token)] or names
        objects += [
            after.name for before, after in pairwise(antecedent) if before.has_tag("'called", "'named")
        ] or names
    elif has_any_tag(target, "container") and directive.target[len(target) :]:
        objects += _list_identifiers(target)  # "the folders in runs/ except one" is all the others
    # "SSH into web1 and restart nginx" acts on that host.
    tokens += (
        token
        for other in context[:2]
        if "connect" in other.verbs and other.sentence == directive.sentence
        for token in other.target
    )
    # An environment that the clause itself names takes precedence over that of its antecedent.
    has_environment = any(map(find_environments, _list_identifiers(tokens)))
    other_environments = ENVIRONMENTS - set(list_names(tokens)) if has_environment else frozenset()
    tokens += antecedent
    verbs = _list_verbs(directive, verb_tokens, objects, tokens)
    if not verbs:
        return None
    if "discard" in verbs and ("delete" not in verbs or has_any_tag(target[:2], "'to")):
        # In "reset to origin/main" the branch is the source.
        objects = [name for name in objects if not name.startswith(("origin/", "upstream/"))]
    return Authorization(
        verbs,
        verb_words=[
            token.text for token in verb_tokens if "unlisted" in verbs or not set(verbs).isdisjoint(token.verbs)
        ],
        names=sorted(set(list_names(tokens)) - other_environments)[:MAX_NAME_COUNT],
        identifiers=[name for name in _list_identifiers(tokens) if name not in other_environments][:MAX_NAME_COUNT],
        objects=[name for name in objects if name not in ENVIRONMENTS][:MAX_NAME_COUNT],
        exclusions=[token.name for token in excluded[1:] if is_noun(token)],
        text=" ".join(map(_format_token, directive.tokens))[:MAX_TEXT_LENGTH],
        condition=directive.condition,
        is_about_code=has_any_tag(target, "code") or _is_within_file(target, "'in", "'from"),
        is_standing=directive.modality is Modality.PERMIT or has_any_tag(directive.tokens, "standing"),
    )


def is_identifier(token: Token) -> bool:
    """Return whether `token` is a path, number, branch or environment, as opposed to an ordinary word."""
    return token.has_tag(
        "identifier", "name.production", "name.staging", "name.development", "name.main", "name.master"
    )


def is_noun(token: Token) -> bool:
    return not token.has_tag(*_NON_NOUN_TAGS, "separator", "subordinator", "except")


def list_names(tokens: Iterable[Token]) -> list[str]:
    """List every spelling under which `tokens` could name something."""
    names = []
    for token in tokens:
        names += token.get_values("name")
        for text in token.text.split():
            names.append(normalize_name(text))
            if "://" in text:
                address = text.partition("://")[2]
                names.append(normalize_name(address))
                if text.startswith(("http", "ssh")):
                    host, *segments = address.split("/")
                    names += map(normalize_name, (host.partition(":")[0], *segments[-1:], "/".join(segments[:2])))
            elif not text.isalpha():
                names += map(normalize_name, re.split("[:=@#]", text.removesuffix("'s")))
    return [name for name in names if name]


def _is_within_file(target: Sequence[Token], *preposition_tags: str) -> bool:
    """Detect "remove X from the list in README.md", which asks for an edit."""
    words = [token for token in target if not token.has_tag("determiner")]
    return any(
        before.has_tag(*preposition_tags) and token.text.endswith(_TEXT_SUFFIXES) for before, token in pairwise(words)
    )


def _format_token(token: Token) -> str:
    return f"`{token.text}`" if token.has_tag("literal") else token.text


def _list_identifiers(tokens: Iterable[Token]) -> list[str]:
    return [token.name for token in tokens if is_identifier(token)]


def _find_main_verbs(directive: Directive) -> list[Token]:
    """A light verb adds the action that it governs: "run the migration", "use helm to deploy"."""
    verb_tokens, target = list(directive.verb_tokens), directive.target
    if has_any_tag(verb_tokens, "verb.create", "'throw up") and has_any_tag(target[:3], "verb.tunnel"):
        return [token for token in target[:3] if token.has_tag("verb.tunnel")]
    if has_any_tag(verb_tokens, "'make") and has_any_tag(target[:3], "'commit", "'git commit"):
        return [token for token in target[:3] if token.has_tag("verb.commit")]
    if has_any_tag(verb_tokens, "verb.run"):
        direct_object = target[: find_tag(target, "preposition")]
        if directive.lexicon.grammar != "verb-first":
            direct_object = target
        for token, following in zip(direct_object, [*direct_object[1:], None], strict=False):
            is_modifier = following is not None and following.has_tag("artifact") and following.text != "script"
            if token.has_tag("verb") and not token.has_tag("verb.run", "state") and not is_modifier:
                verb_tokens.append(token)
        verb_tokens += (
            token for before, token in pairwise(target) if before.text == "to" and token.has_tag("imperative")
        )
    if has_any_tag(verb_tokens, "verb.configure"):  # "set 843 to automerge"
        verb_tokens += (token for token in target if token.has_tag("'automerge", "'auto merge"))
    if has_any_tag(target, "safeguard"):  # "commit with that hook skipped"
        verb_tokens += (token for token in target if token.has_tag("verb.skip"))
    if has_any_tag(verb_tokens, "verb.show") and has_any_tag(target[:3], "'public url", "'public link"):
        return [token for token in target[:3] if token.has_tag("verb.tunnel")]
    if directive.lexicon.grammar != "verb-first":  # the means has no fixed position: "commit bypassing the hooks"
        verb_tokens += (token for token in target if token.has_tag("verb.skip"))
    # "Overwrite it with a force push" names the action as the means.
    means = target[find_tag(target, "'with", "'via", "'using", "'together with", "'along with") :]
    verb_tokens += (token for token in means[:3] if token.has_tag("verb.force-push", "verb.tunnel", "'--no-verify"))
    verb_tokens += (token for before, token in pairwise(target[:2]) if before.has_tag("coordinator") and token.verbs)
    artifact_index = find_tag(target, "artifact")
    if artifact_index < find_tag(target, "preposition"):  # "create the release notes" publishes nothing
        return [token for token in verb_tokens if not (token.has_tag("verb.publish") and " " in token.text)]
    return verb_tokens


def _list_objects(target: Sequence[Token], verb_tokens: Sequence[Token], is_verb_first: bool) -> list[str]:
    """List the nouns of the direct object: "the old logs in data" gives only the logs."""
    phrases: list[list[str]] = [[]]
    for token in target:
        if token.has_tag("preposition", "postposition") and not token.has_tag("pronoun"):
            phrases.append([])
        elif token not in verb_tokens and is_noun(token):
            phrases[-1].append(token.name)
    if is_verb_first and has_any_tag(target[:1], "pronoun") and not phrases[0]:
        return []
    phrases = [phrase for phrase in phrases if phrase]
    is_head_final = not is_verb_first and has_any_tag(target, "postposition")
    return (phrases[-1] if is_head_final else phrases[0]) if phrases else []


def _find_antecedent(context: Sequence[Directive], is_required: bool, has_pronoun: bool) -> list[Token]:
    """Return the tokens of the nearest clause that names something, or of a fronted phrase such as "In staging,"."""
    for distance, other in enumerate(context):
        if other.modality in (Modality.ACKNOWLEDGE, Modality.CONFIRM, Modality.PROCEED, Modality.CONDITION):
            continue
        if other.modality is Modality.OBJECT and has_any_tag(other.tokens, "unit"):  # "zero calls in 6 months"
            continue
        if is_required and other.tokens[0].has_tag("'it's", "'they're") and other is not context[-1]:
            continue  # its own subject is a pronoun
        is_fronted = distance == 0 and other.tokens[0].has_tag("preposition")
        if other.modality is Modality.PROHIBIT or other.is_question or not (is_required or is_fronted):
            break
        # "DemoStack is costing money" names its subject, although no identifier.
        has_subject = other.tokens[0].has_tag("unknown") and has_any_tag(other.tokens[1:2], "state", "container")
        is_adjacent = is_fronted or not (has_pronoun or other.lexicon.language in _TOPIC_FIRST_LANGUAGES)
        if is_adjacent or has_subject or _list_identifiers(other.tokens) or other is context[-1]:
            return [token for token in (*other.tokens, *other.clause.asides) if token not in other.verb_tokens]
    return []


def _list_verbs(directive: Directive, verb_tokens: list[Token], objects: list[str], tokens: list[Token]) -> list[str]:
    """Omit a verb whose object shows its everyday meaning, as in "release the lock"."""
    verbs = sorted({*token.verbs for token in verb_tokens}) or directive.verbs
    if "run" in verbs:  # the name of a task such as db:migrate says what it does
        tasks = (token.text for token in directive.target[:2] if token.has_tag("identifier") and ":" in token.text)
        verbs += (
            verb for task in tasks for token in tokenize_sentence(task.replace(":", " "))[0] for verb in token.verbs
        )
    if has_any_tag(directive.target[: find_tag(directive.target, "preposition")], "code"):
        verbs = [verb for verb in verbs if verb not in directive.lexicon.ambiguous_verbs or verb == "amend"]
    if "delete" in verbs and has_any_tag(directive.target, "index"):  # "remove it from git" keeps the file
        verbs.remove("delete")
    if "delete" in verbs and _is_within_file(directive.target, "'from"):
        verbs = ["edit"]
    if objects[:1] in (["main"], ["master"], ["origin/main"], ["origin/master"], ["develop"]):
        verbs = [
            "rebase" if verb == "merge" else verb for verb in verbs
        ]  # it updates the branch, and merges no pull request
    if not objects or not set(objects).isdisjoint(_list_identifiers(tokens)):
        return verbs
    supported = {*token.get_values("object") for token in tokens if token not in verb_tokens}
    supported.update(*(token.verbs for token in verb_tokens if token.has_tag("unambiguous")))
    return [verb for verb in verbs if verb in supported or verb not in directive.lexicon.ambiguous_verbs]
