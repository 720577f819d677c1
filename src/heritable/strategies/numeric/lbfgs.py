"""Quasi-Newton descent (L-BFGS) on the real genes, with given slopes or finite differences."""

import math

import numpy as np

from heritable.native import FloatRows, Floats, Ints, compiled, python
from heritable.pool import VIOLATION
from heritable.rng import Rng
from heritable.strategies.numeric.basins import Basins
from heritable.strategies.numeric.differences import NUDGE, Differences
from heritable.strategies.numeric.genes import Genes
from heritable.strategies.numeric.gradients import given_jacobian
from heritable.strategies.numeric.local import (
    LocalSearcher,
    next_slot,
    open_line,
    plan_step,
    record_probe,
    sort_line,
    vertex,
)
from heritable.strategies.numeric.searcher import ROUNDING, level, rise
from heritable.strategies.numeric.vectors import assign, blend, dot

_MOST_PAIRS, _MOST_WORDS = 100, 2**22
_DOUBT = 30  # pairs, at which the genes' own curvatures are half believed
FIRST_STEP = 0.1
_MOST_ROUNDS = 10
_CHECKS, _LEAST_CHECK = 2, 3e-4  # the most checks of a gradient in a run, and their least length
_CLOSE = 0.2  # a step within this fraction of the estimated best ends a line
_HOPELESS = 100  # times its pace, that a run may be behind the champion
_FAR_SHORT = 5  # with given slopes, a line goes on only if its minimum is so many steps away
_LEAST_MOVE = 1e-13  # that counts as one, with given slopes


class Lbfgs(LocalSearcher):
    """Gradients and moves are in the units of `scales`.

    A score that is partly rounded, or that ripples, gives differences that look sound and are not.
    So until one gradient has passed, the first of a run is *checked* by two probes along its line.
    """

    reals: Ints  # which of a position's numbers it moves
    differences: Differences
    basins: Basins  # empty, unless whoever begins the runs notes their ends
    first_step: float
    on_line: bool
    width: int  # probes in the first round of a line
    gradient: Floats
    direction: Floats
    slope: float  # along the direction
    moves: FloatRows  # a ring of recent moves, each with the change of gradient that it brought
    changes: FloatRows
    curvatures: Floats  # each move times its change
    compliance: Floats  # the diagonal of the inverse Hessian that the recursion begins with
    scratch: Floats
    shares: Floats  # scratch for the recursion
    pairs: int  # how many have entered the ring
    has_moved: bool
    check: float  # the step of the first probe of this line's check, or 0
    checks_left: int
    is_wrong: bool  # whether the gradient has failed its check
    is_smooth: bool
    uses_gradient: bool
    given: Floats  # the slopes that came with the best point; NaN where differences are needed
    is_given: bool  # whether none are

    def __init__(
        self, genes: Genes, champion: int, rng: Rng, batch_size: int, uses_gradient: bool = False
    ) -> None:
        self.reals = genes.reals
        count = len(self.reals)
        super().__init__(genes, champion, rng, 2 * count)
        memory = max(min(_MOST_PAIRS, 4 * count, _MOST_WORDS // genes.count), 3)
        self.moves, self.changes = np.zeros((2, memory, count))
        self.curvatures, self.shares = np.zeros((2, memory))
        self.gradient, self.direction = np.zeros((2, count))
        self.differences = Differences(count)
        self.compliance, self.scratch = np.zeros((2, count))
        self.basins = Basins(genes, champion)
        self.first_step = FIRST_STEP
        self.width = min(1 + batch_size // 4, 9)
        self.uses_gradient = uses_gradient
        self.given = np.full(count, np.nan)

    def begin(self) -> None:
        super().begin()
        self._reset_differences()
        self.basins.begin_descent()
        self.has_moved = self.on_line = False
        self.planned = len(self.reals)
        self.pairs = 0
        self.checks_left = 0 if self.is_smooth else _CHECKS
        if self.uses_gradient:
            self._take_slopes(self.base, False)

    def begin_at(self, position: Floats) -> None:
        """A line of no length finds the start."""
        super().begin_at(position)
        self._reset_differences()
        self.on_line = True
        self.steps[0] = 0
        self.direction[:] = 0

    def _reset_differences(self) -> None:
        units = self.scales * self.genes.span  # in each variable's own terms
        grains = self.genes.grain / self.scales
        self.differences.reset(units[self.reals], grains[self.reals])

    @python
    def _take_slopes(self, row: int, keeps_known: bool) -> None:
        """Where a constraint is broken it follows the violation, of which they say nothing."""
        jacobian = given_jacobian(self.genes, row)
        if not keeps_known:
            self.given[:] = np.nan
        if jacobian is not None and self.pool.scores[row, VIOLATION] == 0:
            slopes = (jacobian[0] * self.scales)[self.reals]
            np.copyto(self.given, slopes, where=np.isnan(self.given))
        self.is_given = not np.isnan(self.given).any()

    @compiled
    def _nudged(self, slot: int) -> float:
        """How far the probe in a slot moves its gene: forwards first, if there is room."""
        k = slot % len(self.reals)
        genes = self.genes
        i = self.reals[k]
        at = genes.position(self.base)[i]
        nudge = self.differences.nudges[k] * self.scales[i]
        step = nudge if at + nudge <= genes.ceiling[i] else -nudge
        if slot >= len(self.reals):
            step = min(max(-step, genes.floor[i] - at), genes.ceiling[i] - at)
        return step

    @compiled
    def propose(self, row: int) -> int:
        slot = self._next_needed() if self.uses_gradient else next_slot(self)
        genes = self.genes
        reals = self.reals
        if slot < 0:
            return slot
        position = genes.position(row)
        assign(position, genes.position(self.base), 1.0)
        if self.on_line:
            for k in range(len(reals)):
                i = reals[k]
                moved = position[i] + self.steps[slot] * self.direction[k] * self.scales[i]
                position[i] = min(max(moved, genes.floor[i]), genes.ceiling[i])
        else:
            position[reals[slot % len(reals)]] += self._nudged(slot)
        return slot

    @compiled
    def _next_needed(self) -> int:
        """The slot of the next probe, passing over differences for slopes that are given."""
        while self.running:
            slot = next_slot(self)
            if self.on_line or (slot < 0 and self.heard < self.planned):
                return slot
            if slot < 0:
                self.digest()
            elif math.isnan(self.given[slot % len(self.reals)]):
                return slot
            else:
                self.heard += 1
        return -1

    @compiled
    def receive(self, row: int, slot: int) -> None:
        # A difference's probe is so near that its slopes will do for a base that came without.
        if self.uses_gradient and (not self.on_line or self.pool.better(row, self.best)):
            self._take_slopes(row, not self.on_line)
        record_probe(self, row, slot)

    @compiled
    def digest(self) -> None:
        if self.heard < self.planned:
            return
        if self.rounds < 0:  # the start has just been scored
            self.pool.copy(self.best, self.base)
            self.on_line = False
            self.planned = len(self.reals)
            self.sent = 0
            self.heard = 0
            self.running = level(self.pool, self.best) < math.inf
            self.rounds = 0
            return
        if self.on_line:
            if self.check:
                self._review_check()
            self._extend_line()
        else:
            self._differentiate()
            self.basins.note_gradient(self.base, self.gradient, self.scales)
            self.running &= not (self.basins.is_repeat or self.basins.is_settled)
            self._aim()
            open_line(self)
            self.on_line = True
            self.check = 0.0
            if self.is_given and -self.slope < ROUNDING * level(self.pool, self.base):
                self.running = False
            is_doubtful = self.checks_left and not self.is_given
            if is_doubtful and self.slope < 0 and not self.differences.has_coarsened:
                self._plan_check()
            for k in range(self.width if self.slope < 0 else 0):
                plan_step(self, math.exp(0.8 * (self.width // 3 - k)))
        if self.heard == self.planned:
            self._close_line()

    @compiled
    def _differentiate(self) -> None:
        """Work out the gradient, and add its change to the ring if that shows a curvature."""
        genes, gradient = self.genes, self.gradient
        base = genes.position(self.base)
        n = len(gradient)
        newest = self.pairs % len(self.moves)
        change, differences = self.changes[newest], self.differences
        for k in range(n):
            i = self.reals[k]
            was_coarse = differences.nudges[k] > NUDGE
            slope = self._difference(k) if math.isnan(self.given[k]) else self.given[k]
            held = base[i] <= genes.floor[i] if slope > 0 else base[i] >= genes.ceiling[i]
            if held or not abs(slope) < 1e150:
                slope = 0.0
            was_unseen = gradient[k] == 0 and was_coarse
            change[k] = 0.0 if held or was_unseen else slope - gradient[k]
            gradient[k] = slope
        self.curvatures[newest] = dot(self.moves[newest], change, n)
        if self.has_moved and not self.is_wrong and self.curvatures[newest] > 0:
            self.pairs += 1
        self.is_wrong = False
        self.running &= 2 * differences.flat <= n or differences.has_coarsened

    @compiled(inline=True)
    def _difference(self, k: int) -> float:
        differences, rises = self.differences, self.rises
        n = len(self.reals)
        scale = self.scales[self.reals[k]]
        back = 0.0
        back_rise = 0.0
        if differences.sides == 2:
            back = self._nudged(n + k) / scale
            back_rise = rises[n + k]
        slope = differences.slope(k, self._nudged(k) / scale, rises[k], back, back_rise)
        differences.note(k, abs(rises[k]) + abs(back_rise), level(self.pool, self.base))
        return slope

    @compiled
    def _plan_check(self) -> None:
        length = math.sqrt(dot(self.direction, self.direction, len(self.direction)))
        step = max(10 * self.differences.finest(), _LEAST_CHECK) / length
        if 0 < step < 1e300:
            self.check = step
            plan_step(self, step)
            plan_step(self, 2 * step)

    @compiled
    def _review_check(self) -> None:
        """Compare the slope with that of the parabola through the two probes, then drop them."""
        near = self.rises[1] / self.check
        far = self.rises[2] / (2 * self.check)
        self.is_wrong = abs(2 * near - far - self.slope) > 0.2 * abs(self.slope) + abs(far - near)
        if self.is_wrong:
            self.differences.coarsen_finest()
            self.checks_left -= 1
        else:
            self.checks_left = 0
            self.is_smooth = self.differences.finest() == NUDGE
        for i in range(3, self.heard):
            self.steps[i - 2] = self.steps[i]
            self.rises[i - 2] = self.rises[i]
        self.planned = self.sent = self.heard = self.heard - 2
        self.check = 0.0

    @compiled
    def _aim(self) -> None:
        """Work out the direction from the gradient, by the two-loop recursion."""
        gradient = self.gradient
        direction = self.direction
        memory = len(self.moves)
        n = len(gradient)
        assign(direction, gradient, -1.0)
        oldest = max(self.pairs - memory + 1, 0)
        self._estimate_compliance(oldest)
        compliance, scratch = self.compliance, self.scratch
        scale = self.first_step / math.sqrt(dot(gradient, gradient, n))
        for age in range(self.pairs - oldest):
            j = (self.pairs - 1 - age) % memory
            self.shares[j] = dot(self.moves[j], direction, n) / self.curvatures[j]
            blend(direction, 1.0, self.changes[j], -self.shares[j], n)
            change = self.changes[j]
            for k in range(n):
                scratch[k] = compliance[k] * change[k]
            own = self.curvatures[j] / dot(change, scratch, n)
            if age == 0:
                scale = own
            elif not self.is_given:  # the flattest, as beside differences a line search is cheap
                scale = max(scale, own)
        for k in range(n):
            direction[k] *= scale * compliance[k]
        for pair in range(oldest, self.pairs):
            j = pair % memory
            back = dot(self.changes[j], direction, n) / self.curvatures[j]
            blend(direction, 1.0, self.moves[j], self.shares[j] - back, n)
        for k in range(n):
            if gradient[k] == 0:
                direction[k] = 0.0
        self.slope = dot(gradient, direction, n)

    @compiled
    def _estimate_compliance(self, oldest: int) -> None:
        """The size of each gene's moves over that of its changes of slope, up to a factor.

        That is exact where genes do not interact. A few pairs say little, so they count for less.
        """
        moved, changed = self.compliance, self.scratch
        n = len(moved)
        for k in range(n):
            moved[k] = changed[k] = 0.0
        all_moved = all_changed = 0.0
        for pair in range(oldest, self.pairs):
            j = pair % len(self.moves)
            move, change, weight = self.moves[j], self.changes[j], 1 / self.curvatures[j]
            all_moved += weight * dot(move, move, n)
            all_changed += weight * dot(change, change, n)
            for k in range(n):
                moved[k] += weight * move[k] * move[k]
                changed[k] += weight * change[k] * change[k]
        count = self.pairs - oldest
        power = 0.5 * count / (count + _DOUBT)
        for k in range(n):
            ratio = (moved[k] / all_moved) / (changed[k] / all_changed)
            self.compliance[k] = ratio**power if 0 < ratio < math.inf else 1.0

    @compiled
    def _extend_line(self) -> None:
        """Plan one more probe, unless the lowest is close enough to the minimum."""
        lowest = sort_line(self)
        place = max(lowest, 1)
        step = self.steps[place]
        if 0 < lowest < self.heard - 1:
            aim = vertex(self, lowest)[0]
        else:  # the parabola that has the known slope at the base
            excess = self.rises[place] - self.slope * step
            aim = -self.slope * step * step / (2 * excess) if excess > 0 else math.inf
            aim = min(max(aim, step / 20), step * (10 if lowest else 0.5))
            if lowest and self.rounds > 1:
                aim = max(aim, 2 * step) if aim > step else step
        # In batches a round costs as much as a gradient, so a bracketed minimum will do.
        will_do = self.width > 1 and (lowest < self.heard - 1 or self.rounds > 1)
        settled = lowest and (will_do or not abs(aim - step) > _CLOSE * step)
        if self.is_given and lowest:  # a new direction costs no more than another probe
            settled = aim < _FAR_SHORT * step or lowest < self.heard - 1
        if self.rounds < _MOST_ROUNDS and not settled:
            plan_step(self, aim)

    @compiled
    def _close_line(self) -> None:
        """Move to the best point, and plan the next gradient or give up."""
        pool, genes, reals = self.pool, self.genes, self.reals
        start = genes.position(self.base)
        end = genes.position(self.best)
        move = self.moves[self.pairs % len(self.moves)]
        for k in range(len(reals)):
            move[k] = (end[reals[k]] - start[reals[k]]) / self.scales[reals[k]]
        gain = rise(pool, self.base, self.best)
        length = math.sqrt(dot(move, move, len(move)))
        differences = self.differences
        # A one-sided difference errs by about its step, so a shorter move is no real one.
        shortest = min(differences.finest(), 1.0 if differences.sides == 1 else NUDGE)
        if self.is_given:
            shortest = _LEAST_MOVE
        self.has_moved = gain > ROUNDING * level(pool, self.best) and length > 2 * shortest
        self.pace = max(gain, self.pace / 2)
        is_hopeless = rise(pool, self.best, self.champion) > _HOPELESS * self.pace
        if self.is_given:
            if is_hopeless or not (self.has_moved or self.pairs):
                self.running = False
            if not self.has_moved:  # the ring may have misled it
                self.pairs = 0
        elif not differences.has_coarsened:  # or the next gradient may see more
            if not self.has_moved:
                differences.sharpen()
            if differences.sharpened > 2 or is_hopeless or not self.pace > 0:
                self.running = False
        pool.copy(self.best, self.base)
        self.on_line = False
        self.sent = 0
        self.heard = 0
        self.planned = differences.plan(self.gradient)
