"""Evaluates the calls of transcripts under a policy, in a process pool."""

import multiprocessing
import os
import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, ProcessPoolExecutor, wait
from itertools import islice
from typing import Any, NamedTuple

from sayso.analysis.call_syntax import ShortCall, replace_directories
from sayso.analysis.policies import create_trusted_gate
from sayso.analysis.replaying.statistics import ReplayStatistics, Row, SuggestionCandidate, get_rule_key
from sayso.analysis.replaying.transcripts import Chunk, Prompt, ToolUse, iter_events, read_start_directory
from sayso.analysis.suggest import MAX_RULE_COUNT, iter_candidates
from sayso.gate import Gate
from sayso.model import READ_KINDS, Basis, Decision, EffectKind, Mode, Verdict
from sayso.policy.modes import get_mode_column
from sayso.secrets import mask_secrets
from sayso.session.audit import serialize_decision
from sayso.workspace import is_within

MAX_SUBJECT_LENGTH = 300
MAX_EXAMPLE_LENGTH = 2000
MIN_PARALLEL_BYTES = 512 * 1024

_CONTENT_FIELDS = ("content", "old_string", "new_string", "edits", "new_source", "prompt")


class Replayer(NamedTuple):
    """`mode` is the mode to report in detail, and `settings` is the flag layer. Each worker receives a copy."""

    project: str
    mode: Mode
    settings: str | None = None

    def create_gate(self, **options: Any) -> Gate:
        return create_trusted_gate(self.project, Mode.MANUAL, settings=self.settings, **options)

    def replay_chunks(
        self, chunks: Sequence[Chunk], job_count: int, on_progress: Callable[[int], object]
    ) -> ReplayStatistics:
        """Call `on_progress` with the size of each finished chunk, and return the merged statistics."""
        total = ReplayStatistics()
        for chunk, statistics in self._iter_results(chunks, min(job_count, len(chunks))):
            total.merge_counts(statistics)
            on_progress(chunk.size)
        total.prune_tables()
        return total

    def _iter_results(self, chunks: Sequence[Chunk], job_count: int) -> Iterator[tuple[Chunk, ReplayStatistics]]:
        if job_count < 2 or sum(chunk.size for chunk in chunks) < MIN_PARALLEL_BYTES:
            yield from map(self._replay_chunk, chunks)
            return
        # SIGINT terminates a worker without a traceback; the main process reports the interrupt.
        context = multiprocessing.get_context("fork")
        with ProcessPoolExecutor(job_count, context, signal.signal, (signal.SIGINT, signal.SIG_DFL)) as pool:
            # Only a few chunks are submitted at a time, so that unmerged results do not accumulate.
            pending_chunks = iter(chunks)
            running = {pool.submit(self._replay_chunk, chunk) for chunk in islice(pending_chunks, 2 * job_count)}
            while running:
                finished, running = wait(running, return_when=FIRST_COMPLETED)
                running |= {pool.submit(self._replay_chunk, chunk) for chunk in islice(pending_chunks, len(finished))}
                yield from (future.result() for future in finished)

    def _replay_chunk(self, chunk: Chunk) -> tuple[Chunk, ReplayStatistics]:
        gate, statistics = self.create_gate(), ReplayStatistics()
        try:
            # A session from another directory is replayed as if it had run in this project.
            start_directory = read_start_directory(chunk.path)
            is_foreign = start_directory and not is_within(os.path.realpath(start_directory), gate.project)
            replacements = {start_directory: gate.project} if is_foreign else {}
            for event_count, event in enumerate(iter_events(chunk), 1):
                match event:
                    case Prompt(text, source):
                        gate.note_prompt(text, source)
                    case ToolUse(call, cwd, day):
                        if replacements:
                            call = ShortCall(call.tool, replace_directories(call.input, replacements))
                        cwd = replace_directories(cwd, replacements) or gate.project
                        self._count_call(gate, ToolUse(call, cwd, day), statistics)
                    case None:
                        statistics.skipped_line_count += 1
                if event_count % 1000 == 0:
                    statistics.prune_tables(slack=2)
        except OSError as error:
            statistics.read_errors.append(f"{chunk.path}: {error.strerror}")
        statistics.prune_tables()
        return chunk, statistics

    def _count_call(self, gate: Gate, use: ToolUse, statistics: ReplayStatistics) -> None:
        manual_decision = gate.check(*use.call, use.cwd)
        decision = manual_decision if self.mode is Mode.MANUAL else gate.preview(*use.call, use.cwd, self.mode)
        verdicts = compute_mode_verdicts(gate, use, manual_decision, decision)
        if not _collect_effect_kinds(manual_decision) <= READ_KINDS:
            gate.note_result(
                *use.call, "", use.cwd
            )  # the call ran in the recorded session, whatever its verdict is now
        verdict, tool = decision.verdict, decision.call.tool[:100]
        statistics.by_mode.update(verdicts.items())
        statistics.by_tool[tool, verdict] += 1
        statistics.by_day[use.day, verdict] += 1
        findings = (*manual_decision.findings, *decision.findings)
        statistics.by_rule.update({get_rule_key(finding.rule) for finding in findings if finding.rule})
        rows, key = statistics.rows[verdict], (tool, use.call.subject[:MAX_SUBJECT_LENGTH], *verdicts.values())
        if key not in rows:
            record = serialize_decision(decision)
            subject = ShortCall(tool, record["input"]).subject.removeprefix(gate.project + "/")
            rows[key] = Row(tool, mask_secrets(subject, MAX_SUBJECT_LENGTH), record["reason"], verdicts)
        rows[key].count += 1
        if decision.basis is Basis.UNAPPROVED and len(use.call.subject) <= MAX_EXAMPLE_LENGTH:
            _count_candidate(gate, use, decision, statistics)


def compute_mode_verdicts(
    gate: Gate, use: ToolUse, manual_decision: Decision, decision: Decision
) -> dict[Mode, Verdict]:
    """Reuse `decision` for its mode, and the findings of `manual_decision` for each mode without checks of its own."""
    settings, kinds = gate.settings, _collect_effect_kinds(manual_decision)
    verdicts = {decision.mode: decision.verdict}
    for mode in (Mode.AUTO, Mode.PLAN, Mode.ACCEPT_EDITS, Mode.MANUAL, Mode.DONT_ASK, Mode.BYPASS):
        if mode in verdicts:
            continue
        has_checks = mode is Mode.AUTO or (mode is Mode.ACCEPT_EDITS and EffectKind.DELETE in kinds)
        if mode is Mode.PLAN:
            has_checks = not (kinds <= READ_KINDS and manual_decision and verdicts[Mode.AUTO] is Verdict.ALLOW)
        if has_checks or settings.never_prompts:
            verdicts[mode] = gate.preview(*use.call, use.cwd, mode).verdict
        else:
            column = get_mode_column(settings.get_permitted_mode(mode))
            cells = (column[finding.ground] for finding in manual_decision.findings)
            verdicts[mode] = min(cells, key=lambda cell: cell.rank).verdict
    return verdicts


def _collect_effect_kinds(decision: Decision) -> set[EffectKind]:
    return {effect.kind for invocation in decision.parts for effect in invocation.effects}


def _count_candidate(gate: Gate, use: ToolUse, decision: Decision, statistics: ReplayStatistics) -> None:
    suggestions = list(iter_candidates(decision, gate.project, gate.locations.home))
    rules = frozenset(suggestion.rule for suggestion in suggestions if suggestion)
    if 0 < len(rules) <= MAX_RULE_COUNT and all(suggestion and suggestion.is_routine for suggestion in suggestions):
        tool_input = {name: value for name, value in use.call.input.items() if name not in _CONTENT_FIELDS}
        statistics.candidates.setdefault(rules, SuggestionCandidate(ShortCall(use.call.tool, tool_input), use.cwd))
        statistics.candidates[rules].count += 1
