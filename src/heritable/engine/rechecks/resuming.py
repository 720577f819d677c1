"""The check that a checkpoint's scores are those of the fitness that it is resumed with."""

import math

import numpy as np

from heritable.engine.checkpoints.keeper import Keeper
from heritable.engine.rechecks.final import Evaluate, first_cost
from heritable.engine.rechecks.record import Measurement, Point, Repeats, Score
from heritable.engine.rechecks.verdicts import agree, is_surprising, summarize
from heritable.engine.search import Search
from heritable.engine.slots import EXTRA, RESUME_CHECK
from heritable.engine.stopping import Limits
from heritable.errors import CheckpointError
from heritable.native import FloatRows
from heritable.pool import COST, TIMES_EVALUATED
from heritable.strategies.migration import Individuals, order_of

_MOST_FORMER_ANSWERS = 2000
_SAMPLES = 12  # to tell an edit from noise
_SUSPICIOUS, _CERTAIN = 3.0, 5.0  # standard errors


def verify_resumed(
    search: Search, limits: Limits, keeper: Keeper | None, evaluate: Evaluate, signature: str | None
) -> None:
    """If the answer no longer has its scores, all are stale.

    The answers of former versions of the fitness are then evaluated again, so that a fitness
    which has been mended gets its own back.
    """
    is_edited = signature != search.signature
    stored = search.answer()
    if keeper and search.unverified and len(stored.words):
        if search.watch.noisy or search.watch.record.is_refuted:
            fresh = _noisy_scores_if_stale(search, stored, evaluate, is_edited)
        else:
            fresh = _scores_if_stale(search, stored, evaluate, is_edited)
        former = search.former_answers
        if fresh is not None:
            _start_afresh(search, limits, keeper, Individuals(stored.words, fresh))
        elif is_edited:
            _doubt_memory(search, limits, signature)
        if (is_edited or fresh is not None) and not search.facts.changing:
            answers = np.vstack([former, search.pool.form.to_given(stored.words)])
            search.former_answers = answers[-_MOST_FORMER_ANSWERS:]
    search.unverified = False
    search.signature = signature


def _doubt_memory(search: Search, limits: Limits, signature: str | None) -> None:
    """The edit has spared the answer, but perhaps not the other points."""
    old = str(search.signature).split(":")
    new = str(signature).split(":")
    if len(old) != len(new) or old[:2] == new[:2]:  # an older format has one digest or none
        return
    search.ledger.retry_failures()
    if old[1] != new[1] or search.ledger.point_count <= (limits.budget or 0):
        search.ledger.clear_memory()


def _scores_if_stale(
    search: Search, stored: Individuals, evaluate: Evaluate, is_edited: bool
) -> FloatRows | None:
    """One point cannot vouch for a front, so any doubt has all of that scored."""

    def repeat(fresh: FloatRows, own: FloatRows) -> bool:
        one, other = (np.delete(both, TIMES_EVALUATED, axis=1).ravel() for both in (fresh, own))
        return agree(one.tolist(), other.tolist(), first_cost(search))

    is_front = search.pool.objectives > 1
    if not (is_front and is_edited):
        middle = [len(stored.words) // 2]  # at a front's ends, zeros often hide an edit
        fresh = evaluate(stored.words[middle], RESUME_CHECK)
        if repeat(fresh, stored.scores[middle]):
            return None
        if not is_front and (is_edited or search.facts.changes):
            return fresh
    fresh = evaluate(stored.words, RESUME_CHECK)  # the first may have been a glitch
    return None if repeat(fresh, stored.scores) else fresh


def _noisy_scores_if_stale(
    search: Search, stored: Individuals, evaluate: Evaluate, is_edited: bool
) -> FloatRows | None:
    record, score = search.watch.record, search.watch.reported_score()
    measurement = Measurement(score, max(record.samples, 1), record.error)
    deviation = measurement.error * math.sqrt(measurement.samples)  # NaN if it was never measured
    if not is_edited:
        if not deviation > 0:
            return None
        fresh = evaluate(stored.words, RESUME_CHECK)
        if not is_surprising(fresh[0, COST], measurement, deviation, _SUSPICIOUS):
            return None
    fresh = evaluate(stored.words.repeat(_SAMPLES, axis=0), RESUME_CHECK)
    repeats = Repeats(Point(stored.words[0], score), [Score.of(row) for row in fresh])
    summary = summarize(repeats, record)
    if summary.count < 2:
        return fresh[:1]
    deviation = np.fmax(deviation, summary.deviation)
    error = deviation * math.sqrt(1 / measurement.samples + 1 / summary.count)
    if not abs(summary.score.cost - score.cost) > _CERTAIN * error:
        return None
    return np.array([[summary.score.violation, summary.score.cost, 1]])


def _start_afresh(search: Search, limits: Limits, keeper: Keeper, answer: Individuals) -> None:
    ledger = search.ledger
    former = search.pool.form.from_given(search.former_answers)
    search.refuted_at = ledger.nfev
    if limits.are_spent(search) and not search.facts.changes:
        raise CheckpointError(
            keeper.path,
            "its run is finished, and this fitness does not give its answer the stored score; "
            "for another function use another file, or raise the limits to search on from here",
        )
    if not search.facts.changing:
        keeper.keep_a_copy(ledger.nfev)
    search.forget_scores()
    order = order_of(answer.scores)
    order = order[answer.scores[order, COST] < math.inf]
    search.take_answer(Individuals(answer.words[order], answer.scores[order]))
    ledger.open_points(former[::-1][: max(limits.most_calls - ledger.nfev, 0)].copy(), EXTRA)
