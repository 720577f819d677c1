"""The one rule for scores from outside this stretch of a run: they are hints until confirmed.

They come from `known=`, from a checkpoint, or from an earlier `Optimizer.run`. Before the search
goes on, some of their points are evaluated again: the more doubt there is, the more of them. If the
scores prove stale they are forgotten, while the fresh ones stay. A result names what is left
unconfirmed.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto

import numpy as np

from heritable.engine import hints
from heritable.engine.checkpoints.keeper import Keeper
from heritable.engine.checkpoints.signature import Signature
from heritable.engine.rechecks.final import Evaluate, first_cost
from heritable.engine.rechecks.probes import Probe, probes_of
from heritable.engine.rechecks.record import Measurement, Point, Repeats, Score
from heritable.engine.rechecks.verdicts import is_rounding_of, is_surprising, rows_agree, summarize
from heritable.engine.search import Search
from heritable.engine.slots import EXTRA, FINAL_CHECK, RESUME_CHECK
from heritable.engine.stopping import Limits
from heritable.errors import CheckpointError
from heritable.native import Floats
from heritable.pool import COST, OBJECTIVES
from heritable.strategies.migration import Individuals

_MOST_FORMER_ANSWERS = 2000
_BUDGET_PER_PROBE = 20  # for known scores
_BUDGET_PER_PROBE_IF_EDITED = 2
_UNBUDGETED = 20_000
_SAMPLES = 12  # to tell an edit from noise
_SUSPICIOUS, _CERTAIN = 3.0, 5.0  # standard errors
_EDITED = (
    "the code or data have been edited since the stored scores were found, and the answer's "
    "score still holds"
)


class Finding(Enum):
    HOLD = auto()  # but for any single false score, which is corrected
    NOISY = auto()
    STALE = auto()


@dataclass
class Inquiry:
    """The evaluations that test the stored scores."""

    search: Search
    limits: Limits
    evaluate: Evaluate
    is_resumed: bool  # if so, its calls lie outside `nfev`
    nfev: int  # before it began
    probes: list[Probe] = field(default_factory=list)  # that have been evaluated

    @property
    def calls_left(self) -> float:
        return math.inf if self.is_resumed else self.limits.most_calls - self.search.ledger.nfev

    def scores_of(self, genomes: np.ndarray) -> np.ndarray:
        return self.evaluate(genomes, RESUME_CHECK if self.is_resumed else FINAL_CHECK)

    def make(self, probes: list[Probe]) -> None:
        """As many as the budget allows."""
        probes = probes[: int(min(len(probes), self.calls_left))]
        if probes:
            scores = self.scores_of(np.array([probe.genome for probe in probes]))
            for probe, fresh in zip(probes, scores, strict=True):
                probe.fresh = fresh
            self.probes += probes

    def holds(self, probe: Probe, fresh: Floats) -> bool:
        scale = first_cost(self.search)
        return rows_agree(fresh, probe.stored, scale) or is_rounding_of(probe.stored, fresh)

    def failed(self) -> list[Probe]:
        return [probe for probe in self.probes if not self.holds(probe, probe.fresh)]

    def fresh(self) -> Individuals:
        genomes = np.array([probe.genome for probe in self.probes])
        return Individuals(genomes, np.array([probe.fresh for probe in self.probes]))


def confirm_stored(
    search: Search,
    limits: Limits,
    keeper: Keeper | None,
    evaluate: Evaluate,
    sign: Callable[[], Signature | None],
) -> None:
    """`sign` gives the signature of the present fitness."""
    signature, answer = sign(), search.answer()
    if signature and len(answer.words):
        is_resumed = search.unverified and not search.has_new_hints
        inquiry = Inquiry(search, limits, evaluate, is_resumed, search.ledger.nfev)
        if search.watch.noisy and search.pool.objectives > 1:
            is_edited = signature.has_other_code(search.signature)
            finding = _test_means(inquiry, is_edited)
        elif search.watch.noisy or search.watch.record.is_refuted:
            is_edited = signature.has_other_code(search.signature)
            finding = _test_mean(inquiry, answer, is_edited)
        else:
            finding, is_edited = _test_points(inquiry, signature, sign)
        former = search.former_answers
        _act(inquiry, finding, is_edited, keeper)
        if inquiry.is_resumed and (is_edited or finding is Finding.STALE):
            _keep_answer(search, former, answer)
    search.unverified = search.has_new_hints = False
    search.signature = signature


def _test_points(
    inquiry: Inquiry, signature: Signature, sign: Callable[[], Signature | None]
) -> tuple[Finding, bool]:
    """Also returns whether the fitness, its data or a constraint is known to have been edited."""
    search, earlier = inquiry.search, inquiry.search.signature
    is_front = search.pool.objectives > 1
    is_edited = signature.has_other_code(earlier)
    other_data = signature.other_data(earlier)
    is_foreign = search.has_new_hints or earlier is None  # so nothing says what code gave them
    # A single answer of an earlier stretch is confirmed by this one's final check.
    is_doubted = (is_foreign or is_front) and search.facts.changing is None
    is_suspected = (is_edited or other_data) and not search.facts.changes
    if not (inquiry.is_resumed or is_doubted or is_suspected):
        return Finding.HOLD, False

    first, *others = probes_of(search, are_counted=not inquiry.is_resumed)
    inquiry.make([first])
    # What one call has changed is the fitness's own state, such as a tally of its calls.
    is_edited |= bool(other_data and other_data - signature.other_data(sign()))
    if inquiry.is_resumed:
        wants_more = is_edited or (is_front and (is_foreign or inquiry.failed()))
        inquiry.make(others if wants_more else [])
    elif is_edited or is_foreign:
        price = _BUDGET_PER_PROBE_IF_EDITED if is_edited and is_front else _BUDGET_PER_PROBE
        inquiry.make(others[: (inquiry.limits.budget or _UNBUDGETED) // price])
    if is_edited and not inquiry.is_resumed:
        hints.add_hints(search, search.answer().words)
    return _judge(inquiry, is_edited or search.facts.changes), is_edited


def _judge(inquiry: Inquiry, is_expected: bool) -> Finding:
    """Unless a difference `is_expected`, it may be a glitch, noise or one mistyped score."""
    failed = inquiry.failed()
    if not failed:
        return Finding.HOLD
    if is_expected or not inquiry.calls_left:
        return Finding.STALE
    probe = failed[0]
    first, probe.fresh = probe.fresh, inquiry.scores_of(probe.genome[None])[0]
    if inquiry.holds(probe, probe.fresh):
        return Finding.STALE if len(failed) > 1 else Finding.HOLD
    if inquiry.is_resumed:
        return Finding.STALE
    is_steady = rows_agree(first, probe.fresh, first_cost(inquiry.search))
    if not is_steady and inquiry.search.pool.objectives == 1:
        return Finding.NOISY
    if len(failed) > 1 or not (inquiry.search.has_new_hints and inquiry.calls_left):
        return Finding.STALE
    witness = probe.runner_up
    if witness and witness not in inquiry.probes:
        inquiry.make([witness])
    return Finding.HOLD if witness and len(inquiry.failed()) == 1 else Finding.STALE


def _test_mean(inquiry: Inquiry, answer: Individuals, is_edited: bool) -> Finding:
    """Under noise, only the answer's score is known well enough to be tested."""
    search = inquiry.search
    record, score = search.watch.record, search.watch.reported_score()
    measurement = Measurement(score, max(record.samples, 1), record.error)
    deviation = measurement.error * math.sqrt(measurement.samples)  # NaN if it was never measured
    if not is_edited:
        if not (inquiry.is_resumed and deviation > 0):
            return Finding.HOLD
        fresh = inquiry.scores_of(answer.words)
        if not is_surprising(fresh[0, COST], measurement, deviation, _SUSPICIOUS):
            return Finding.HOLD
    elif inquiry.calls_left < _SAMPLES or (search.facts.changes and not inquiry.is_resumed):
        return Finding.HOLD
    fresh = inquiry.scores_of(answer.words.repeat(_SAMPLES, axis=0))
    repeats = Repeats(Point(answer.words[0], score), [Score.of(row) for row in fresh])
    summary = summarize(repeats, record)
    probe = Probe(answer.words[0], answer.scores[0], fresh=fresh[0])
    if summary.count > 1:
        deviation = np.fmax(deviation, summary.deviation)
        error = deviation * math.sqrt(1 / measurement.samples + 1 / summary.count)
        if not abs(summary.score.cost - score.cost) > _CERTAIN * error:
            return Finding.HOLD
        probe.fresh = np.array([summary.score.violation, summary.score.cost, 1])
    inquiry.probes.append(probe)
    return Finding.STALE


def _test_means(inquiry: Inquiry, is_edited: bool) -> Finding:
    """Of a noisy front. Unless it has been measured, no score of it is reported as reliable."""
    front = inquiry.search.watch.routine.measured_front()
    if front is None or front.samples < 2 or not (is_edited or inquiry.is_resumed):
        return Finding.HOLD
    rows = np.linspace(0, len(front.genomes) - 1, _SAMPLES if is_edited else 1).astype(int)
    inquiry.make([Probe(front.genomes[row], front.scores[row]) for row in rows])
    misses = [abs(one.fresh - one.stored)[OBJECTIVES:] for one in inquiry.failed()]
    deviations = front.errors.max(axis=0) * math.sqrt(front.samples + 1)
    surprises = sum(bool((miss > _SUSPICIOUS * deviations).any()) for miss in misses)
    is_stale = 2 * surprises > len(inquiry.probes)
    if is_stale and is_edited:
        return Finding.STALE
    inquiry.probes.clear()  # a single score corrects no mean
    return _test_means(inquiry, is_edited=True) if is_stale else Finding.HOLD


def _act(inquiry: Inquiry, finding: Finding, is_edited: bool, keeper: Keeper | None) -> None:
    search, ledger, limits = inquiry.search, inquiry.search.ledger, inquiry.limits
    # The edit has spared the probes, but an answer is exact only if it has spared every point.
    is_small = ledger.point_count <= (limits.budget or 0) and not limits.are_spent(search)
    if finding is Finding.STALE or (is_edited and is_small and inquiry.probes):
        if keeper and inquiry.is_resumed:
            _protect_checkpoint(search, limits, keeper)
        former = search.pool.form.from_given(search.former_answers)
        hints.start_from_hints(search, inquiry.fresh(), calls=ledger.nfev - inquiry.nfev)
        # A fitness that has been mended gets its own answer back.
        ledger.open_points(former[::-1][: max(limits.most_calls - ledger.nfev, 0)].copy(), EXTRA)
    elif finding is Finding.NOISY:
        search.watch.distrust_scores()
        search.watch.doubt_answer(Score.of(inquiry.probes[0].fresh))
    elif inquiry.probes:
        scale = first_cost(search)
        is_same = all(rows_agree(probe.fresh, probe.stored, scale) for probe in inquiry.probes)
        hints.confirm(search, inquiry.fresh(), corrects=not is_same)
    if is_edited and finding is Finding.HOLD:
        ledger.retry_failures()
        ledger.clear_memory()
        if limits.are_spent(search):
            search.notes.append(_EDITED)


def _protect_checkpoint(search: Search, limits: Limits, keeper: Keeper) -> None:
    search.refuted_at = search.ledger.nfev
    if limits.are_spent(search) and not search.facts.changes:
        raise CheckpointError(
            keeper.path,
            "its run is finished, and this fitness does not give its points the stored scores; "
            "for another function use another file, or raise the limits to search on from here",
        )
    if not search.facts.changing:
        keeper.keep_a_copy(search.ledger.nfev)


def _keep_answer(search: Search, former: np.ndarray, answer: Individuals) -> None:
    if not search.facts.changing:
        answers = np.vstack([former, search.pool.form.to_given(answer.words)])
        search.former_answers = answers[-_MOST_FORMER_ANSWERS:]
