"""The check that a finished run's answer repeats its score."""

import math
from collections.abc import Callable

import numpy as np

from heritable.engine.rechecks.base import are_pass_or_fail, repeats
from heritable.engine.search import Search
from heritable.engine.slots import FINAL_CHECK
from heritable.engine.stopping import USED_UP, Limits
from heritable.native import FloatRows, WordRows
from heritable.pool import COST

# One is for the check. The other is for a second opinion, and goes to the search if not needed.
CALLS_KEPT_BACK = 2
_PASS_FAIL_CHECKS = 40  # before an answer is called exact, as such scores often repeat by chance

Evaluate = Callable[[WordRows, int], FloatRows]  # the scores of points, as entries of a kind


def first_cost(search: Search) -> float:
    """It suggests how large the terms of a score are, and so what rounding may do to it."""
    history = search.history
    return float(history.rows[0, history.names.index("best")]) if history.count else 0.0


def check_answer(search: Search, limits: Limits, reason: int, evaluate: Evaluate) -> None:
    """One score that differs may be a glitch. Two refute the stored one."""
    ledger, watch, (genomes, scores) = search.ledger, search.watch, search.answer()
    is_unmeasured = watch.noisy and not watch.samples
    is_due = search.expected.wants_checks(search.task) or is_unmeasured
    if not (is_due and len(genomes)) or watch.checked_at >= ledger.nfev:
        return
    needed, differing, fresh = 1, 0, None
    costs = ledger.memory.rows[:, 1 + COST].view(np.float64)
    if reason == USED_UP and are_pass_or_fail(costs[costs < math.inf]):
        needed = _PASS_FAIL_CHECKS
    while needed and differing < 2 and ledger.nfev < limits.most_calls:
        latest = evaluate(genomes, FINAL_CHECK)[0, : COST + 1]
        if latest[COST] == math.inf:  # a failure is not a score, and refutes none
            break
        if repeats(latest, scores[0, : COST + 1], first_cost(search)):
            needed, fresh, watch.passed = needed - 1, None, True
        else:
            differing, fresh = differing + 1, latest
            watch.distrust_scores()
    # A call that is left goes to the search, and this check stands for that too.
    is_last = ledger.nfev + 1 == limits.most_calls
    watch.checked_at = ledger.nfev + is_last
    watch.fresh_best[:] = math.inf if fresh is None else fresh
    if fresh is not None:
        watch.is_refuted = True
        watch.doubt_best(fresh)
