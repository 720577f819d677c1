"""The check that a finished run's answer repeats its score."""

import math
from collections.abc import Callable

import numpy as np

from heritable.engine import hints
from heritable.engine.rechecks.outliers import median, outliers
from heritable.engine.rechecks.record import Point, Repeats, Score
from heritable.engine.rechecks.verdicts import (
    PASS_FAIL_CHECKS,
    Verdict,
    are_pass_or_fail,
    are_same,
    is_failure,
    judge_answer,
)
from heritable.engine.search import Search
from heritable.engine.slots import FINAL_CHECK
from heritable.engine.stopping import CALLBACK, MAX_TIME, USED_UP, Limits
from heritable.native import FloatRows, WordRows
from heritable.pool import COST

# One is for the check. The other is for a second opinion, and goes to the search if not needed.
CALLS_KEPT_BACK = 2
_MOST_PENALTIES = 2

Evaluate = Callable[[WordRows, int], FloatRows]  # the scores of points, as entries of a kind


def first_cost(search: Search) -> float:
    """It suggests how large the terms of a score are, and so what rounding may do to it."""
    history = search.history
    return float(history.rows[0, history.names.index("best")]) if history.count else 0.0


def check_answer(search: Search, limits: Limits, reason: int, evaluate: Evaluate) -> None:
    """Evaluate the answer again, and give it its new score if the stored one does not repeat."""
    ledger, watch, record = search.ledger, search.watch, search.watch.record
    is_unmeasured = watch.noisy and not record.measurement and search.pool.objectives == 1
    is_due = search.plan.checks_repeats or is_unmeasured
    answer = watch.answer()
    if not (is_due and answer) or record.checked_at >= ledger.nfev:
        return
    if reason == USED_UP and _finds_false_penalty(search, limits, evaluate):
        watch.distrust_scores()
        return
    repeats, verdict = _repeat(search, answer, _passes_needed(search, reason), limits, evaluate)
    if verdict is Verdict.CHANGE and not repeats.fresh[-1].is_usable:
        if ledger.nfev < limits.nfev and reason not in (MAX_TIME, CALLBACK):
            search.forget_scores()
            return
        record.is_refuted = True
    # A call that is left goes to the search, and this check stands for that too.
    has_one_left = ledger.nfev + 1 == limits.most_calls
    record.checked_at = limits.most_calls if has_one_left else ledger.nfev
    record.correction = None
    scores = [score for score in repeats.fresh if score.is_usable]
    if scores:
        hints.drop_hints(search, answer.genome[None])
    differing = [s for s in scores if not are_same(s, answer.score, first_cost(search))]
    if differing:
        watch.distrust_scores()
    if differing and differing[-1] is scores[-1]:
        record.correction = scores[-1]
        record.is_refuted = True
        watch.doubt_answer(scores[-1])


def _passes_needed(search: Search, reason: int) -> int:
    """The answer of a space that is used up is called exact, which chance must not bring about."""
    if reason != USED_UP:
        return 1
    costs = search.ledger.memory.rows[:, 1 + COST].view(np.float64)
    return PASS_FAIL_CHECKS if are_pass_or_fail(costs[costs < math.inf]) else 1


def _repeat(
    search: Search, answer: Point, passes_needed: int, limits: Limits, evaluate: Evaluate
) -> tuple[Repeats, Verdict]:
    """Evaluate it until there is a verdict, a call fails, or the budget ends."""
    ledger, record, scale = search.ledger, search.watch.record, first_cost(search)
    repeats, verdict = Repeats(answer), Verdict.UNDECIDED
    while verdict is Verdict.UNDECIDED and ledger.nfev < limits.most_calls:
        score = Score.of(evaluate(answer.genome[None], FINAL_CHECK)[0])
        # A failure refutes no score, unless this fitness may never have scored the point.
        may_refute = not score.is_usable and ledger.has_known and not record.has_passed
        if is_failure(score, record) and not may_refute:
            break
        repeats.fresh.append(score)
        record.has_passed |= are_same(score, answer.score, scale)
        verdict = judge_answer(repeats, scale, passes_needed)
    return repeats, verdict


def _finds_false_penalty(search: Search, limits: Limits, evaluate: Evaluate) -> bool:
    """A penalty for a failed call may hide the optimum of a space that was tried only once."""
    records = search.ledger.log.records
    costs = records.costs[:, 0]
    rows = np.flatnonzero(np.isfinite(costs))
    if not len(rows):
        return False
    costs = costs[rows]
    usual = median(costs)
    suspects = np.flatnonzero(outliers(costs, usual - float(costs.min())))
    affordable = max(limits.most_calls - search.ledger.nfev - 1, 0)
    for suspect in suspects[: min(_MOST_PENALTIES, affordable)]:
        genomes = search.pool.form.from_given(records["genome"][[rows[suspect]]])
        fresh = evaluate(genomes, FINAL_CHECK)[0, COST]
        if fresh < usual / 2 + costs[suspect] / 2:
            return True
    return False
