"""Choosing among noisy points by successive halving (Karnin, Koren and Somekh, 2013)."""

import math

import numpy as np

from heritable.engine.rechecks.base import is_coarse
from heritable.native import FloatRows, Ints, Struct
from heritable.pool import COST, VIOLATION, Pool

_MOST_ENTRANTS, _MOST_BESIDE_FAVOURITE = 32, 2
_ENOUGH_SAMPLES = 8  # to measure the winner
_HEAD_START = 2.5  # standard errors
_FREAK = 1000  # median absolute deviations


class Race(Struct):
    """Rounds of evaluations, each of which drops the worse half of the entrants.

    The last round measures the winner. Its earlier scores are thrown away, as they helped it win.
    """

    entrants: Ints  # rows; the first `alive` are still in the race
    alive: int
    favourite: int  # the entrant that has a head start, or -1
    column: int  # in which a copy of an entrant names its row
    log: FloatRows  # of each evaluation, the violation, the cost and the entrant
    logged: int
    allowance: int  # evaluations left after this round
    per_round: int
    planned: int  # these three count the evaluations of this round
    sent: int
    heard: int

    def __init__(self, pool: Pool, most_evaluations: int) -> None:
        self.pool = pool
        self.log = np.zeros((most_evaluations, 3))
        self.entrants = pool.claim_rows(_MOST_ENTRANTS)
        self.column = pool.claim_columns(1)

    def open(self, favourite: int, rivals: list[int], allowance: int) -> None:
        """Enter the favourite, unless it is -1, and as many distinct rivals as can be afforded."""
        words = self.pool.words
        width = self.pool.space.width
        has_favourite = favourite >= 0
        racing = allowance // 3 if has_favourite else 2 * allowance // 3
        racing = min(racing, allowance - min(_ENOUGH_SAMPLES, 2 * allowance // 3))
        most = 1 + _MOST_BESIDE_FAVOURITE if has_favourite else max(int(racing**0.6), 2)
        most = min(most, max(racing // 2, 1), _MOST_ENTRANTS)
        rows = [favourite] * has_favourite + rivals[: 4 * most]
        distinct = list({words[row, :width].tobytes(): row for row in rows}.values())[:most]
        self.alive = len(distinct)
        self.favourite = self.entrants[0] if has_favourite else -1
        words[self.entrants[: self.alive]] = words[distinct]
        words[self.entrants, self.column] = self.entrants
        self.allowance = allowance
        self.logged = 0
        self.per_round = racing // max((self.alive - 1).bit_length(), 1)
        if self.alive:
            self._begin_round()

    def _begin_round(self) -> None:
        self.planned = self.alive * max(self.per_round // self.alive, 1)
        if self.alive == 1 or self.planned >= self.allowance:
            self.alive = 1
            self.planned = self.allowance
            self.logged = 0
        self.allowance = self.allowance - self.planned
        self.sent = 0
        self.heard = 0

    def next_rows(self, most: int) -> Ints:
        turns = np.arange(self.sent, min(self.sent + most, self.planned))
        self.sent += len(turns)
        return self.entrants[turns % self.alive]

    def note(self, row: int) -> bool:
        """Take in a scored copy of an entrant. Returns whether that completes the round."""
        violation, cost = self.pool.scores[row, VIOLATION : COST + 1].tolist()
        if abs(cost) < math.inf:
            self.log[self.logged] = violation, cost, self.pool.words[row, self.column]
            self.logged += 1
        self.heard += 1
        return self.heard == self.planned

    def is_steady(self) -> bool:
        """Whether most of the winner's costs are one that chance would not have repeated."""
        costs = np.sort(self.log[: self.logged, COST])
        median = float(costs[len(costs) // 2])
        return 4 * int((costs != median).sum()) <= len(costs) and not is_coarse(median)

    def violations_vary(self) -> bool:
        """Whether the winner's do, by more than rounding."""
        violations = self.log[: self.logged, VIOLATION]
        return bool(self.logged and np.ptp(violations) > 1e-5 * violations.max())

    def halve(self, deviation: float, spread: float) -> None:
        rows = self.entrants[: self.alive]
        summaries = [self.summary(row, deviation, spread) for row in rows]
        violations, means, counts, squares = np.array(summaries).T
        variance = float(squares.sum()) / max(np.maximum(counts - 1, 0).sum(), 1)
        lead = _HEAD_START * math.sqrt(2 * variance / max(counts.max(), 1))
        lead = lead if counts.max() > 1 else _HEAD_START * deviation or math.inf
        means[(rows == self.favourite) & (counts > 0)] -= lead
        rows[:] = rows[np.lexsort((means, violations))]
        self.alive = (self.alive + 1) // 2
        self._begin_round()

    def summary(
        self, entrant: int, deviation: float, spread: float
    ) -> tuple[float, float, int, float]:
        """Its violation, mean cost, count of evaluations and sum of squared deviations.

        A freak cost is left out. It is judged against the noise, whose `deviation` is known from
        earlier races, or if there seems to be none against the `spread` between points.
        """
        log = self.log[: self.logged]
        violations, costs, _ = log[log[:, -1] == entrant].T
        if not len(costs):
            return math.inf, math.inf, 0, 0.0
        with np.errstate(over="ignore", invalid="ignore"):
            median = np.sort(costs)[(len(costs) - 1) // 2]
            offsets = costs - median
            typical = max(np.sort(abs(offsets))[len(costs) // 2], deviation / 2)
            offsets = offsets[abs(offsets) <= (_FREAK * typical or spread or math.inf)]
            shift = offsets.mean()
            squares = float(np.square(offsets - shift).sum())
        # Constraints may be noisy too, so they hold if they did in most evaluations.
        held = 2 * np.count_nonzero(violations) < len(violations)
        return (
            0.0 if held else float(violations.mean()),
            float(median + shift),
            len(offsets),
            squares,
        )
