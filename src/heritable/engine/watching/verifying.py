"""The checks of the best point outside the search: on resuming, and at the end of a run."""

import math
from collections.abc import Callable

import numpy as np

from heritable.engine.search import Search
from heritable.engine.state import State
from heritable.engine.stopping import Limits
from heritable.engine.watching.base import repeats
from heritable.native import Floats

Probe = Callable[[int], Floats | None]  # a row's values as on the sheet, or None after a failure

_FEWEST_SAMPLES, _SURPRISE = 10, 8.0  # standard deviations that mean an edit, not noise


def verify_resumed(state: State, probe: Probe) -> None:
    """Scores from a checkpoint are trusted only if the best point still has its own."""
    search, unverified = state.search, state.unverified
    watch = search.watch
    spread = watch.error * math.sqrt(watch.samples) if watch.samples >= _FEWEST_SAMPLES else 0.0
    if unverified and (spread if watch.noisy else not search.closing.failed):
        values, stored = probe(search.pool.best), search.values_of(search.pool.best)
        if values is None:
            values = np.full(len(stored), np.nan)
        if watch.noisy:
            edited = abs(values[0] - stored[0]) > _SURPRISE * spread
        else:
            edited = not repeats(values, stored, _scale(search))
        if edited:
            state.forget_scores()
            search.rescore_best(values)
            state.lost_best = not search.has_best
            state.lost_front = search.pool.objectives > 1
    state.unverified = False


def is_closing_due(state: State) -> bool:
    """Whether a run should keep a call back for it."""
    closing, expected = state.search.closing, state.expected
    in_doubt = expected.changing or closing.failed or not closing.passed
    return expected.wants_checks(state.task) and bool(in_doubt)


def close(state: State, limits: Limits, probe: Probe) -> None:
    search, closing = state.search, state.search.closing
    unmeasured = search.watch.noisy and not search.watch.samples
    affordable = search.nfev < limits.nfev_with_closing and closing.at != search.nfev
    if not ((is_closing_due(state) or unmeasured) and affordable and search.has_best):
        return
    values = probe(search.pool.best)
    closing.calls, closing.at = closing.calls + 1, search.nfev
    closing.fresh[:] = math.inf if values is None else (values[-1], search.sign * values[0])
    if not (closing.fresh < math.inf).all():  # a failure is not a score, and refutes none
        closing.fresh[:], closing.invalid = math.inf, closing.invalid + 1
        return
    closing.passed = repeats(
        closing.fresh, search.watch.scores_of(search.pool.best), _scale(search)
    )
    closing.failed |= not closing.passed
    if closing.failed and search.watch.active and not search.watch.noisy:
        search.watch.due = 0


def _scale(search: Search) -> float:
    history = search.history
    return float(history.rows[0, history.names.index("best")]) if history.count else 0.0
