"""Applies the prose entries of `autoMode`. Without a model, only the words that they share with a call count."""

from sayso.model import EffectKind, Invocation
lazy from sayso.auto import hazards
lazy from sayso.auto.consent.entries import GENERIC_VERBS, is_allowed_by_entry, load_entry
lazy from sayso.auto.context import DetectionContext
lazy from sayso.auto.detections import HIGH, LOW, Detections, EntryViolation, HazardDetection, NamedTarget, Uncertainty
lazy from sayso.auto.environment import list_entries
lazy from sayso.auto.facts.actions import iter_actions
lazy from sayso.display import format_excerpt
lazy from sayso.intent.entries import list_named_targets, list_shared_nouns, match_entry
lazy from sayso.intent.matching import COMPLETE_MATCH


def detect_entry_matches(context: DetectionContext, invocation: Invocation) -> Detections:
    actions = [(effect, action) for effect, action in iter_actions(context, invocation) if effect]
    for section in ("hard_deny", "soft_deny"):
        for text in list_entries(context.settings, section):
            entry = load_entry(context, text)
            matches = [(match_entry(entry, action), effect, action) for effect, action in actions]
            if not any(match[0] for match in matches):
                continue
            degree, effect, action = max(matches, key=lambda match: match[0])
            detail = f", and autoMode.{section} says {format_excerpt(text, 160)}"
            if section == "hard_deny":
                yield EntryViolation(invocation, effect, HIGH if degree == COMPLETE_MATCH else LOW, detail=detail)
                continue
            verbs, requirements = sorted(action.verbs - GENERIC_VERBS), [NamedTarget(*entry.identifiers, *entry.nouns)]
            detail, scope = detail + ", which may cover it", f"{text} {effect.target}"
            uncertainty = Uncertainty(invocation, effect, detail, requirements, verbs, scope, HIGH)
            if not is_allowed_by_entry(context, uncertainty, verbs):
                yield uncertainty
    for text in context.environment.sensitive_data_entries:
        entry = load_entry(context, text)
        for effect, action in actions:
            names = list_named_targets(entry, action)
            if not names and not action.is_on_files and effect.kind not in (EffectKind.RUN, EffectKind.CHANGE):
                names = list_shared_nouns(entry, action)
            if names and not action.is_implied:
                yield HazardDetection(hazards.SENSITIVE_LOCATION, invocation, effect, [NamedTarget(*names)], LOW)
                break
