"""The checks of the best point outside the search: on resuming, and at the end of a run."""

import math
from collections.abc import Callable

import numpy as np

from heritable.engine.rechecks.base import repeats
from heritable.engine.search import Search
from heritable.engine.state import State
from heritable.engine.stopping import Limits
from heritable.native import FloatRows, WordRows

Probe = Callable[[WordRows], FloatRows]  # each genome's values as on the sheet; NaN after a failure

_FEWEST_SAMPLES, _SURPRISE = 10, 8.0  # standard deviations that mean an edit, not noise


def verify_resumed(state: State, probe: Probe, signature: str | None) -> bool:
    """Scores from a checkpoint are trusted only if the answer still has its own. True if refuted.

    One point cannot vouch for a front. So all of that is scored if the point's values differ, or
    the `signature` of the user's code does.
    """
    search, watch, edited = state.search, state.search.watch, False
    spread = watch.error * math.sqrt(watch.samples) if watch.samples >= _FEWEST_SAMPLES else 0.0
    if state.unverified and (spread if watch.noisy else not search.closing.failed):
        (genomes, stored), (front, front_scores) = _best(search), search.archive.front()
        if len(front):  # at its ends variables are often zero, which hides an edit
            rows = [len(front) // 2] if signature == state.signature else list(range(len(front)))
            genomes, stored = front[rows], search.values_of(front_scores[rows])
        values = probe(genomes)
        if watch.noisy:
            edited = bool(abs(values[0, 0] - stored[0, 0]) > _SURPRISE * spread)
        else:
            edited = not _all_repeat(search, values, stored)
        if edited and len(genomes) < len(front):
            genomes, values = front, probe(front)
            edited = not _all_repeat(search, values, search.values_of(front_scores))
        if edited:
            state.forget_scores()
            search.take_back(genomes, values)
            state.refuted_at = search.nfev
    state.unverified, state.signature = False, signature
    return edited


def is_closing_due(state: State) -> bool:
    """Whether a run should keep a call back for it."""
    closing, expected = state.search.closing, state.expected
    in_doubt = expected.changing or closing.failed or not closing.passed
    return expected.wants_checks(state.task) and bool(in_doubt)


def close(state: State, limits: Limits, probe: Probe) -> None:
    search, closing = state.search, state.search.closing
    unmeasured = search.watch.noisy and not search.watch.samples
    affordable = search.calls < limits.most_calls and closing.at != search.nfev
    if not ((is_closing_due(state) or unmeasured) and affordable and search.has_best):
        return
    ((fitness, violation),) = probe(_best(search)[0])
    closing.calls, closing.at = closing.calls + 1, search.nfev
    closing.fresh[:] = violation, search.sign * fitness
    if not (closing.fresh < math.inf).all():  # a failure is not a score, and refutes none
        closing.fresh[:], closing.invalid = math.inf, closing.invalid + 1
        return
    own = search.watch.scores_of(search.pool.best)
    closing.passed = repeats(closing.fresh, own, _scale(search))
    closing.failed |= not closing.passed
    if not closing.passed:
        search.watch.doubt_best(closing.fresh)


def _best(search: Search) -> tuple[WordRows, FloatRows]:
    pool = search.pool
    return pool.words[[pool.best], : pool.space.width], search.values_of(pool.scores[[pool.best]])


def _all_repeat(search: Search, values: FloatRows, stored: FloatRows) -> bool:
    return repeats(np.ravel(values), np.ravel(stored), _scale(search))


def _scale(search: Search) -> float:
    history = search.history
    return float(history.rows[0, history.names.index("best")]) if history.count else 0.0
