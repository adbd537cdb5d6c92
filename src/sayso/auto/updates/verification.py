"""Derives the status of the checks "tests", "lint", "build" and "ci" from a finished call."""

import os
import re
lazy from collections.abc import Iterator, Sequence
lazy from itertools import takewhile

from sayso.auto.operations import parse_words
from sayso.model import EffectKind
from sayso.session.keys import FAILED, PASSED, UNKNOWN
lazy from sayso.auto.updates.exit_status import StatusAnalysis
lazy from sayso.auto.updates.outcomes import CallOutcome, get_script
lazy from sayso.model import Effect, Invocation, ToolCall
lazy from sayso.secrets import mask_secrets
lazy from sayso.session.store import hash_text

MAX_PREDICTED_INVOCATION_COUNT = 100
MAX_SELECTION_PATH_COUNT = 20
SELECTION_HASH_LENGTH = 8

_CHECKS_BY_OPERATION = frozendict({"run.test": "tests", "run.check": "lint", "run.build": "build"})
_CHECKS_BY_TASK_WORD = frozendict(
    dict.fromkeys(("test", "tests", "pytest", "unittest", "unittests", "runtests", "spec", "e2e"), "tests")
    | dict.fromkeys(("lint", "eslint", "clippy", "typecheck", "mypy"), "lint")
    | dict.fromkeys(("build", "compile"), "build")
)
# A task such as `clean-build` or `deploy:test` contains one of those words but verifies nothing.
_OTHER_TASK_WORDS = parse_words(
    "clean deploy publish release install setup seed create generate list watch start stop up down reset"
)
_INSPECTION_OPTIONS = parse_words(
    "--help -help -h --version -version -V --collect-only --collectonly --co --fixtures --markers --setup-plan "
    "--setup-only --list -list --list-tests --listTests --listenvs --showConfig --show-config --print-config --no-run "
    "--notest --dry-run --dryrun --show-only --init --clearCache --show-files --show-settings -DskipTests "
    "-Dmaven.test.skip"
)
_STATUS_SUPPRESSING_OPTIONS = frozenset(("--exit-zero", "--if-present"))
_INSPECTION_SUBCOMMANDS = ("list", "help", "version")
_PREPARATION_OPERATIONS = ("run.environment", "run.format", "run.generate", "deps.", "git.stage", "git.fetch")

# Any option that is not listed here is assumed to narrow the selection.
_NEUTRAL_FLAGS = parse_words(
    "-- -q -qq -v -vv -vvv -x -s -l -ra -rA --quiet --verbose --silent --exitfirst --no-header --no-cov --no-color "
    "--disable-warnings --showlocals --ff --failed-first --run --ci --coverage --runInBand --no-cache --nocapture "
    "--no-fail-fast --locked --offline --release --fix --strict -race -cover -failfast"
)
_NEUTRAL_OPTIONS = parse_words(
    "--tb --color --maxfail --durations --timeout --cov --cov-report --junitxml --capture --reporter --bail --watch "
    "--watchAll --maxWorkers --output-format --numprocesses --jobs -n -j -r -W -count -timeout -coverprofile"
)
_WIDENING_OPTIONS = parse_words("--all --workspace --workspaces --all-targets --all-features --recursive")
_NODE_PROGRAMS = parse_words("npm pnpm yarn bun node jest vitest mocha ava eslint tsc vite next webpack")
_GENERAL_TASKS = frozenset(("test", "tests", "lint", "build"))

_PASS_SUMMARIES = frozendict(
    tests=(
        r"(?m)\b[1-9]\d* (?:tests? |specs? )?(?:passed|passing|pass)\b|^OK(?: \(.*\))?$|\b[Aa]ll (?:\d+ )?tests passed|"
        r"\b[1-9]\d* (?:examples?|tests?|runs?),(?: \d+ assertions,)? 0 failures|^[#ℹ] pass [1-9]|100% tests passed|"
        r"Tests run: [1-9]\d*, Failures: 0|\bPassed: +[1-9]"
    ),
    lint=r"All checks passed|[Nn]o issues found|No ESLint warnings or errors|\b0 (?:errors|issues)\b",
    build=(
        r"(?i)\bbuild (?:success(?:ful)?|succeeded|completed?)\b|compiled successfully|successfully built|"
        r"\bbuilt in \d|\bFinished .{1,80} target\(s\)"
    ),
)
_GO_PACKAGE_PASS = r"(?m)^ok[ \t]+[^\d\s]\S*(?!.*no tests to run)"
_FAILURE_SUMMARY = r"(?m)\b[1-9]\d* (?:tests? )?(?:failed|failing|failures?|fail)\b|^(?:--- )?FAIL(?:ED)?\b"
_ZERO_COUNT = r"(?i)\b(?:0|no) (?:tests? |ESLint warnings or )?(?:fail\w*|errors?)|\b(?:fail\w*|errors?)[:=]? +0\b"
_FAILURE_TEXT = (
    r"(?im)(?<![\w/.-])(?:fail(?:ed|ing|ures?)?|errors?|fatal|panic|traceback|killed|aborted|timed out)(?![\w/-]|\.\w)|"
    r"(?-i:[a-z]Error:|ERR!)|^not ok\b|\btimeout(?![-:=]| method| func)(?<![-_/]timeout)\b|command not found|"
    r"no such file|segmentation fault|\bexit(?:ed)?(?: with)?(?: code| status)?[:=]? ?-?[1-9]"
)
_INCOMPLETE_TEXT = r"(?i)interrupt(?:ed)?\b|terminated|cancell?ed(?! 0)|still running|(?:to|in)(?: the)? background"
_NO_TESTS_TEXT = (
    r"(?i)no tests? (?:ran|found|to run|files|were)|\b(?:ran|running|collected) 0 (?:tests|items)|\b0 passing"
)


def list_checks(invocation: Invocation) -> set[str]:
    """Return the `CHECK_STATUS` subjects that a run of `invocation` decides: each check, and each selection of it."""
    checks = _list_check_names(invocation)
    selections = list(_iter_selections(invocation)) if checks else []
    return checks | {f"{check} {selection}" for check in checks for selection in selections}


def _list_check_names(invocation: Invocation) -> set[str]:
    checks = {check for effect in invocation.effects for check in _list_effect_checks(effect)}
    return set() if checks and _is_inspection(invocation) else checks


def derive_ci_status(outcome: CallOutcome, invocation: Invocation) -> str:
    """`gh pr checks` exits with status 0 only if every check has passed; for other commands the output decides."""
    output = re.sub(rf"{_ZERO_COUNT}|\b0 (?:pending|cancelled)", "", outcome.output)
    is_unfinished = re.search(r"(?i)\b(?:fail\w*|pending|in_progress|queued|cancell?ed|running)\b", output)
    if outcome.succeeded is False or is_unfinished:
        return UNKNOWN
    has_status = invocation.command == "gh pr checks" and outcome.succeeded and outcome.has_own_status(invocation)
    return PASSED if has_status or re.search(r"(?i)\b(?:pass(?:ed)?|success(?:ful)?)\b", output) else UNKNOWN


def derive_statuses(outcome: CallOutcome) -> dict[str, str]:
    """Return the new status of each check and selection for which the call contains a run."""
    runs: dict[str, list[Invocation]] = {}
    for invocation in outcome.invocations:
        for check in _list_check_names(invocation):
            runs.setdefault(check, []).append(invocation)
    statuses: dict[str, str] = {}
    for check, invocations in runs.items():
        subjects = [check, *(f"{check} {selection}" for run in invocations for selection in _iter_selections(run))]
        statuses |= dict.fromkeys(subjects, _classify_runs(check, invocations, outcome))
    return statuses


def is_guarding(run: Invocation, call: ToolCall, invocations: Sequence[Invocation]) -> bool:
    """Return whether every invocation that could need the user's consent starts only after `run` has succeeded."""
    if len(invocations) > MAX_PREDICTED_INVOCATION_COUNT or _is_status_suppressed(run):
        return False
    analysis = StatusAnalysis(get_script(call, invocations))
    wrappers = {wrapper for invocation in invocations for wrapper in invocation.iter_ancestors()}
    unguarded = (other for other in invocations if not analysis.is_precondition(run, other))
    return all(_is_preparation(effect, other in wrappers) for other in unguarded for effect in other.effects)


def _iter_selections(run: Invocation) -> Iterator[str]:
    """Yield, for each path that `run` selects, the hash of that selection and those of the selections that include it.

    A selection is a runner, a path and filters. A parent path, no filters, or a task such as `make test` includes it.
    """
    program = run.command.partition(" ")[0]
    tasks = [effect.target for effect in run.effects if effect.act == "run.task"]
    ecosystem = "node" if program in _NODE_PROGRAMS else ""
    if tasks:
        runners = [f"task {ecosystem} {'' if _GENERAL_TASKS.issuperset(tasks) else mask_secrets(repr(tasks))}"]
    else:
        runners = [run.command, f"task {ecosystem} ", "task  "]
    names, filters = _parse_selection(run, tasks)
    is_widened = not _WIDENING_OPTIONS.isdisjoint(run.argv)
    for name in names or ["."]:
        path = os.path.normpath(os.path.join(run.cwd or "/", name.removesuffix("...").replace("::", "/")))
        is_single_package = program == "go" and not name.endswith("...")
        own_filters = [*filters, path] if is_single_package else filters
        segments, filter_text = mask_secrets(f"{run.remote}{path}").split("/"), mask_secrets(repr(own_filters))
        variants = dict.fromkeys(((filter_text, is_widened), ("[]", is_widened), ("[]", True)))
        hashes = (
            hash_text(repr((runner, segments[:length], variant)))[:SELECTION_HASH_LENGTH]
            for length in range(len(segments), 0, -1)
            for runner in runners
            for variant in variants
        )
        yield " ".join(dict.fromkeys(hashes))


def _parse_selection(run: Invocation, tasks: Sequence[str]) -> tuple[list[str], list[str]]:
    """Return the operands of `run` that name paths or tests, and the other arguments that may narrow it."""
    operands = [str(word) for word in run.operands if word not in tasks and word not in _NEUTRAL_FLAGS]
    if run.command == "vitest" and operands[:1] == ["run"]:
        del operands[0]
    # A task forwards its options as operands.
    names = list(takewhile(lambda word: not word.startswith("-"), operands[:MAX_SELECTION_PATH_COUNT]))
    filters = [word for word in operands[len(names) :] if word.partition("=")[0] not in _NEUTRAL_OPTIONS]
    filters += (
        f"{option} {values}"
        for option, values in run.options.items()
        if option not in _NEUTRAL_OPTIONS and (values or option not in _NEUTRAL_FLAGS | _WIDENING_OPTIONS)
    )
    filters += (f"{name}={value}" for name, value in {**run.exported, **run.env}.items() if "TEST" in name)
    return names, sorted(filters)


def _is_preparation(effect: Effect, is_wrapper: bool) -> bool:
    is_data_access = effect.kind in (EffectKind.READ, EffectKind.LIST, EffectKind.WRITE, EffectKind.FETCH)
    if is_data_access or effect.act.startswith(_PREPARATION_OPERATIONS):
        return True
    is_incidental = effect.act == "unknown.option" or (effect.act == "run.task" and not effect.target and is_wrapper)
    return is_incidental or (is_wrapper and effect.kind is EffectKind.RUN) or bool(_list_effect_checks(effect))


def _list_effect_checks(effect: Effect) -> set[str]:
    if effect.act in _CHECKS_BY_OPERATION:
        return {_CHECKS_BY_OPERATION[effect.act]}
    if effect.act != "run.task":
        return set()
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z0-9]+|[A-Z]+", effect.target)]
    checks = {_CHECKS_BY_TASK_WORD[word] for word in words if word in _CHECKS_BY_TASK_WORD}
    # `build:test` and `lint:tests` do not run the tests.
    return set() if _OTHER_TASK_WORDS.intersection(words) else checks - {"tests"} or checks


def _is_inspection(invocation: Invocation) -> bool:
    arguments = [str(word).partition("=")[0] for word in invocation.argv[1:]]
    if arguments and arguments[0] in _INSPECTION_SUBCOMMANDS:
        return True
    return not _INSPECTION_OPTIONS.isdisjoint([*arguments, *invocation.options])


def _is_status_suppressed(invocation: Invocation) -> bool:
    return not _STATUS_SUPPRESSING_OPTIONS.isdisjoint(invocation.argv)


def _classify_runs(check: str, runs: Sequence[Invocation], outcome: CallOutcome) -> str:
    output = outcome.output
    hidden_count = sum(not outcome.has_own_status(run) or _is_status_suppressed(run) for run in runs)
    if outcome.succeeded is False and hidden_count < len(runs):
        return FAILED
    pass_count = _count_pass_summaries(check, outcome)
    if check == "tests":
        # A task can discard its runner's status, so a failure summary overrides status 0.
        if re.search(_FAILURE_SUMMARY, output):
            return FAILED
        if "no tests ran" in output or (not pass_count and re.search(_NO_TESTS_TEXT, output)):
            return UNKNOWN
    if outcome.succeeded and not hidden_count:
        return PASSED
    if re.search(_FAILURE_TEXT, re.sub(_ZERO_COUNT, "", output)):
        return FAILED
    if outcome.succeeded is False or outcome.call.input.get("run_in_background") or re.search(_INCOMPLETE_TEXT, output):
        return UNKNOWN
    return PASSED if pass_count >= (hidden_count if outcome.succeeded else len(runs)) else UNKNOWN


def _count_pass_summaries(check: str, outcome: CallOutcome) -> int:
    summaries = re.findall(_PASS_SUMMARIES[check], outcome.output)
    # Go reports each package separately, so a filter can drop the ones that failed.
    if check == "tests" and not any(other.command in ("head", "grep", "rg") for other in outcome.invocations):
        summaries += re.findall(_GO_PACKAGE_PASS, outcome.output)
    # Text that the call itself prints, as in `pytest; echo "All tests passed"`, is not evidence.
    printed = " ".join(other.text for other in outcome.invocations if other.command in ("echo", "printf"))
    return sum(summary not in printed for summary in summaries)
