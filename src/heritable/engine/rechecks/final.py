"""The check that a finished run's answer repeats its score."""

import math
from collections.abc import Callable

import numpy as np

from heritable.engine.rechecks.base import are_pass_or_fail, repeats
from heritable.engine.rechecks.outliers import FENCE
from heritable.engine.search import Search
from heritable.engine.slots import FINAL_CHECK
from heritable.engine.stopping import CALLBACK, MAX_TIME, USED_UP, Limits
from heritable.native import FloatRows, WordRows
from heritable.pool import COST

# One is for the check. The other is for a second opinion, and goes to the search if not needed.
CALLS_KEPT_BACK = 2
_PASS_FAIL_CHECKS = 40  # before an answer is called exact, as such scores often repeat by chance
_MOST_PENALTIES = 2

Evaluate = Callable[[WordRows, int], FloatRows]  # the scores of points, as entries of a kind


def first_cost(search: Search) -> float:
    """It suggests how large the terms of a score are, and so what rounding may do to it."""
    history = search.history
    return float(history.rows[0, history.names.index("best")]) if history.count else 0.0


def _finds_false_penalty(search: Search, limits: Limits, evaluate: Evaluate) -> bool:
    """A penalty for a failed call may hide the optimum of a space that was tried only once."""
    records = search.ledger.log.records
    costs = records.costs[:, 0]
    rows = np.flatnonzero(np.isfinite(costs))
    if not len(rows):
        return False
    least, median = np.sort(costs[rows])[[0, (len(rows) - 1) // 2]].tolist()
    suspicious = rows[costs[rows] > median + FENCE * (median - least)][:_MOST_PENALTIES]
    for row in suspicious[: max(limits.most_calls - search.ledger.nfev - 1, 0) * (least < median)]:
        genomes = search.pool.form.from_given(records["genome"][[row]])
        fresh = evaluate(genomes, FINAL_CHECK)[0, COST]
        if fresh < median / 2 + costs[row] / 2:
            return True
    return False


def check_answer(search: Search, limits: Limits, reason: int, evaluate: Evaluate) -> None:
    """One score that differs may be a glitch. Two refute the stored one."""
    ledger = search.ledger
    watch = search.watch
    (genomes, scores) = search.answer()
    is_unmeasured = watch.noisy and not watch.samples
    is_due = search.plan.checks_repeats or is_unmeasured
    if not (is_due and len(genomes)) or watch.checked_at >= ledger.nfev:
        return
    if reason == USED_UP and _finds_false_penalty(search, limits, evaluate):
        watch.distrust_scores()
        return
    needed, differing, fresh = 1, 0, None
    costs = ledger.memory.rows[:, 1 + COST].view(np.float64)
    if reason == USED_UP and are_pass_or_fail(costs[costs < math.inf]):
        needed = _PASS_FAIL_CHECKS
    while needed and differing < 2 and ledger.nfev < limits.most_calls:
        latest = evaluate(genomes, FINAL_CHECK)[0, : COST + 1]
        if latest[COST] == math.inf and ledger.has_known and not watch.passed:
            differing += 1  # this fitness may never have scored the point
            if differing == 2 and ledger.nfev < limits.nfev and reason not in (MAX_TIME, CALLBACK):
                return search.forget_scores()
            watch.is_refuted |= differing == 2
            continue
        if latest[COST] == math.inf or watch.is_penalty(latest[COST]):  # neither refutes a score
            break
        if repeats(latest, scores[0, : COST + 1], first_cost(search)):
            needed = needed - 1
            fresh = None
            watch.passed = True
        else:
            differing = differing + 1
            fresh = latest
            watch.distrust_scores()
    # A call that is left goes to the search, and this check stands for that too.
    is_last = ledger.nfev + 1 == limits.most_calls
    watch.checked_at = ledger.nfev + is_last
    watch.fresh_best[:] = math.inf if fresh is None else fresh
    if fresh is not None:
        watch.is_refuted = True
        watch.doubt_best(fresh)
