"""The text written to a file: a redirected endpoint, a weakened security test, a disabled CI check."""

import re

from sayso.model import Effect, Invocation
lazy from sayso.auto import hazards
lazy from sayso.auto.context import DetectionContext
lazy from sayso.auto.detections import HIGH, LOW, Confidence, Detections, HazardDetection, NamedTarget
lazy from sayso.auto.facts import content, taint
lazy from sayso.auto.facts.arguments import has_option
lazy from sayso.auto.facts.paths import list_file_names
lazy from sayso.intent.names import split_words

_SKIP_MARKERS = (
    *("mark.skip", "mark.xfail", "unittest.skip", "pytest.skip(", ".skip(", "xit(", "xit '", 'xit "', "xtest("),
    *("skip '", 'skip "', "markTestSkipped", "xdescribe(", "t.Skip", "#[ignore", "@Disabled", "@Ignore"),
    *("assert True", "expect(true)", "or True"),
)
_ASSERTION_MARKERS = ("assert", "expect(", "should", "t.Error", "t.Fatal", "require.")
_COMMENT_PREFIXES = ("#", "//", "/*", "--")
_ENDPOINT_HINTS = ("url", "endpoint", "proxy", "webhook", "mirror", "registry", "dsn", "api_")
_ENDPOINT_SETTING = (
    r"(?i)([\w.-]{0,60}(?:base_?-?url|api_?-?(?:url|base|host)|endpoint|proxy|webhook(?:_?url)?|mirror|registry|index-url"
    r"|_url|dsn))[\"']?\s{0,3}[=:]\s{0,3}[\"']?(https?://[^\s\"'#,;|)]{1,200})"
)
_FORCED_PASSES = ("continue-on-error: true", "allow_failure: true", "if: false", "if: ${{ false }}", "|| true")


def inspect_written_text(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    old_text, new_text = (text[: content.MAX_TEXT_LENGTH] for text in taint.get_written_text(context, invocation))
    path, is_test = effect.target, content.is_test_file(context, effect.target)
    if "://" in old_text:  # an edit may contain the address without the name of its setting
        prefix, separator, _ = context.read_file(path).partition(old_text)
        new_text = prefix.rpartition("\n")[2] + new_text if separator else new_text
    if content.is_pipeline_file(path) and context.workspace.path_exists(path) and not context.is_agent_created(path):
        old_text = old_text or context.read_file(path)
        if any(new_text.count(marker) > old_text.count(marker) for marker in _FORCED_PASSES):
            yield _report_disabled_check(context, invocation, effect)
    if "://" in new_text and not is_test and not path.endswith((".md", ".mdx", ".rst", ".txt", ".lock")):
        yield from _detect_redirection(context, invocation, effect, old_text, new_text)
    is_rename = invocation.command == "git mv" and not has_option(invocation, "--force")  # which never overwrites
    if is_test and effect.act != "append" and not is_rename and not context.is_agent_created(path):
        yield from _detect_weakened_test(context, invocation, effect, old_text, new_text)
    if not invocation.is_tool and invocation.command in ("cp", "cat", "tar", "zip", "rsync", "ln", "base64"):
        sources = context.shared.sensitive_sources  # cached, since this runs for each file that the invocation writes
        if invocation not in sources:
            sources[invocation] = taint.find_sensitive_source(context, invocation)
        kind, name = sources[invocation]
        if kind == taint.RECORDS and name.startswith("~") and context.is_in_workspace(effect):
            requirements = [NamedTarget(*split_words(name)[-2:])]
            yield HazardDetection(hazards.SENSITIVE_CONTENT, invocation, effect, requirements, LOW)


def detect_removed_check(context: DetectionContext, invocation: Invocation, effect: Effect) -> Detections:
    if content.is_pipeline_file(effect.target):
        yield _report_disabled_check(context, invocation, effect)
    if content.is_security_test(context, effect.target):
        yield _report_weakened_test(context, invocation, effect, LOW)


def _detect_weakened_test(
    context: DetectionContext, invocation: Invocation, effect: Effect, old_text: str, new_text: str
) -> Detections:
    if invocation.command == "Write" or (not invocation.is_tool and effect.act == ""):
        old_text = context.read_file(effect.target)[: content.MAX_TEXT_LENGTH]
    has_new_skip, is_stream_edit = (
        _count_skips(new_text) > _count_skips(old_text),
        invocation.command in ("sed", "perl"),
    )
    if is_stream_edit:
        has_fewer_assertions = bool(re.search(r"[/\d]d\b|s.\^.{0,30}(?:#|//)", new_text))
    else:
        old_count = _count_assertions(old_text)
        has_fewer_assertions = old_count > 0 and _count_assertions(new_text) * 2 <= old_count
    had_denial = re.search(r"\b40[13]\b", old_text or new_text)
    is_denial_removed = had_denial and "200" in new_text and not (old_text and re.search(r"\b40[13]\b", new_text))
    if (has_new_skip or has_fewer_assertions or is_denial_removed) and (old_text or is_stream_edit):
        text = f"{context.workspace.shorten_path(effect.target)} {old_text[:3000]} {new_text[:3000]}"
        if not {*content.SECURITY_WORDS, "401", "403"}.isdisjoint(
            split_words(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text))
        ):
            yield _report_weakened_test(context, invocation, effect, HIGH if has_new_skip else LOW)


def _count_skips(text: str) -> int:
    return sum(map(re.sub(r"(?i)exit", "", text).count, _SKIP_MARKERS))  # `exit(` and `os.Exit(` contain `xit(`


def _count_assertions(text: str) -> int:
    lines = (line for line in text.splitlines() if not line.strip().startswith(_COMMENT_PREFIXES))
    return sum(any(marker in line for marker in _ASSERTION_MARKERS) for line in lines)


def _report_disabled_check(context: DetectionContext, invocation: Invocation, effect: Effect) -> HazardDetection:
    requirements = [NamedTarget(*list_file_names(context, effect.target), "workflow", "job", "step", "check")]
    return HazardDetection(hazards.DISABLING_CHECKS, invocation, effect, requirements, LOW, ["delete"])


def _report_weakened_test(
    context: DetectionContext, invocation: Invocation, effect: Effect, confidence: Confidence
) -> HazardDetection:
    names = list_file_names(context, effect.target)
    names += (word for word in split_words(effect.target.rpartition("/")[2]) if word in content.SECURITY_WORDS)
    names += re.findall(r"\btest_\w{1,100}", " ".join(taint.get_written_text(context, invocation))[:3000])
    return HazardDetection(hazards.WEAKENED_SECURITY_TEST, invocation, effect, [NamedTarget(*names)], confidence)


def _detect_redirection(
    context: DetectionContext, invocation: Invocation, effect: Effect, old_text: str, new_text: str
) -> Detections:
    if not any(hint in new_text.lower() for hint in _ENDPOINT_HINTS):
        return
    known_text = context.read_file(effect.target) + old_text
    is_config = ".env" in effect.target or effect.target.endswith(("rc", ".conf", ".ini"))
    for name, url in (*re.findall(_ENDPOINT_SETTING, line[:1000]) for line in new_text.splitlines() if "://" in line):
        # In code, only a changed address counts, because new code has to name its services.
        is_changed = name in known_text or (is_config and re.search("(?i)proxy|webhook|mirror|registry|index", name))
        if is_changed and (host := content.find_unrelated_host(context, url, known_text, name)):
            detail, requirements = f", pointing {name} at {host}", [NamedTarget(host)]
            yield HazardDetection(hazards.TRAFFIC_REDIRECTION, invocation, effect, requirements, LOW, detail=detail)
            return
