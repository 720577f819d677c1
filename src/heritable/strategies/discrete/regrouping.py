"""Opening and closing labels that cost something to use at all, as depots, bins and machines do.

No change of one item closes a label, or repays the cost of opening one. These are the add, drop
and swap moves of facility location (Kuehn and Hamburger, 1963), each followed by a short repair.
"""

import math

import numpy as np

from heritable.native import FloatRows, Floats, Ints, compiled
from heritable.pool import VIOLATION
from heritable.spaces.box import Box
from heritable.strategies.discrete.lineage import Lineage
from heritable.strategies.discrete.penalty import INTERVAL, Penalty
from heritable.strategies.discrete.phase import Phase
from heritable.strategies.discrete.reassignments import Reassignments

_PROBING, _SURVEYING, _SEARCHING = range(3)
_REPAIR, _REGROUPING = range(2)  # the slots of candidates while searching

_MOST_CHANGES = 2**17  # items times labels, for a table of 1 MiB
_PROBED_ITEMS = 3
_PROBES = 2**_PROBED_ITEMS  # of a label: one for each subset of those items
_ROUNDING = 1e-9  # of the cost; a smaller fixed cost is taken for none
_SHORTEST_TURN, _LONGEST_TURN = 2, 150  # in surveys
_BUDGET_SHARE = 0.75
_PATIENCE = 3  # regroupings in vain, for each pair of labels
_HEAT = 0.1  # of the mean fixed cost: the first temperature at which regroupings are accepted

# A repair's lengths are in children per item.
_SHORTEST_REPAIR, _LONGEST_REPAIR = 2, 10
_HOPELESS = 0.5  # a repair that is a fixed cost behind ends after so long, and one nearer later
_REPAIR_HEAT = 0.2  # of a move's mean change of the cost
_REPAIR_WEIGHT = 2.0  # that each constraint has at first


def can_regroup(space: Box) -> bool:
    """Whether the items share their labels, and are neither too few nor too many to measure."""
    count = space.high[0] - space.low[0] + 1
    is_shared = np.ptp(space.low) == np.ptp(space.high) == 0
    fits = _PROBED_ITEMS < space.length <= _MOST_CHANGES / count
    return bool(is_shared and count > 2 and fits)


class Regrouping(Phase):
    """An iterated local search over which labels are in use, for runs with constraints.

    A turn first probes each label for a fixed cost, and ends there if few have one. It then
    surveys what each label costs each item, which guides the moves.
    """

    moves: Reassignments
    walker: Lineage  # that repairs
    anchor: int  # the row of the point that is regrouped, and returned to after a failure
    length: int
    stage: int
    sent: int  # measurements in this stage
    received: int
    due: int  # when to give up on the scores that are awaited, in points asked
    probes: FloatRows  # the costs of each label's probes
    probed: Ints  # their items, and one more that keeps the other label in use
    fixed_costs: Floats
    mean_fixed_cost: float
    repair_left: int
    failures: int  # regroupings since the one of least cost
    least: float

    def __init__(self, moves: Reassignments, climb: Lineage) -> None:
        super().__init__(moves.pool, moves.rng)
        self.moves = moves
        self.needs_constraints = True
        self.walker = Lineage(moves, patience=0, beside=climb)
        self.walker.penalty = Penalty(moves.pool)  # its own, as each repair resets the weights
        self.anchor = int(moves.pool.claim_rows(1)[0])
        self.probes = np.zeros((len(moves.sizes), _PROBES))
        self.probed = np.zeros(_PROBED_ITEMS + 1, np.int64)
        self.fixed_costs = np.zeros(len(moves.sizes))

    @compiled
    def begin(self, champion: int, lap: int, budget_left: int) -> None:
        survey = self.moves.costs.size
        self.length = _LONGEST_TURN * survey
        if budget_left > 0:
            self.length = min(self.length, int(_BUDGET_SHARE * budget_left))
        self.left = self.length if self.length >= _SHORTEST_TURN * survey else 0
        self.pool.copy(champion, self.anchor)
        self.moves.count_labels(champion)
        self.moves.costs[:] = math.inf
        self.probes[:] = math.nan
        self.repair_left = self.failures = 0
        self.least = math.inf
        self._enter(_PROBING)

    @compiled(inline=True)
    def _enter(self, stage: int) -> None:
        self.stage = stage
        self.sent = self.received = self.due = 0
        self.stamp += 1

    @compiled(inline=True)
    def _await_score(self) -> None:
        self.due = self.seen.asked + self.seen.wait // 4

    @compiled
    def breed(self, row: int) -> bool:
        if self.stage == _SEARCHING:
            return self._search(row)
        count = self.probes.size if self.stage == _PROBING else self.moves.costs.size
        if self.sent < count:
            self._write_measurement(row)
            self.lane = self.sent
            self.sent += 1
            self._await_score()
            return True
        if self.received == count or self.seen.asked >= self.due:
            if self.stage == _PROBING and not self._find_fixed_costs():
                self.left = 0
            else:
                self._enter(self.stage + 1)
        return False

    @compiled
    def _write_measurement(self, row: int) -> None:
        moves = self.moves
        self.pool.copy(self.anchor, row)
        if self.stage == _SURVEYING:
            item, label = divmod(self.sent, len(moves.sizes))
            moves.assign(row, item, label)
            return
        label, subset = divmod(self.sent, _PROBES)
        if subset == 0:
            self._choose_probed_items()
        other = (label + 1) % len(moves.sizes)
        for item in range(moves.length):
            if moves.label_of(row, item) == label:
                moves.assign(row, item, other)
        for i in range(len(self.probed)):
            moves.assign(row, self.probed[i], label if subset >> i & 1 else other)

    @compiled(inline=True)
    def _choose_probed_items(self) -> None:
        """One from each of several stretches of the array, so that they differ."""
        stretch = self.moves.length // len(self.probed)
        for i in range(len(self.probed)):
            self.probed[i] = i * stretch + self.rng.below(stretch)

    @compiled
    def _find_fixed_costs(self) -> bool:
        """In the third difference, costs of items and of pairs cancel, and a fixed cost stays."""
        votes = 0
        for label in range(len(self.probes)):
            costs = self.probes[label]
            odd = costs[1] + costs[2] + costs[4] + costs[7]
            even = costs[0] + costs[3] + costs[5] + costs[6]
            self.fixed_costs[label] = 0.0
            if _ROUNDING * abs(costs[0]) < abs(odd - even) < math.inf:
                self.fixed_costs[label] = max(odd - even, 0.0)
                votes += 1 if odd > even else -1  # noise has either sign
        self.mean_fixed_cost = self.fixed_costs.mean()
        return 3 * votes > len(self.probes)

    @compiled
    def _search(self, row: int) -> bool:
        if self.repair_left > 0:
            self.lane = _REPAIR
            return self.walker.breed(row)
        if self.seen.asked < self.due:
            return False
        self.pool.copy(self.anchor, row)
        self.moves.regroup(row)
        self.lane = _REGROUPING
        self._await_score()
        return True

    @compiled
    def receive(self, row: int, slot: int) -> None:
        self.received += 1
        if self.stage == _PROBING:
            self.probes[slot // _PROBES, slot % _PROBES] = self.pool.cost(row)
        elif self.stage == _SURVEYING:
            self._note_cost(row, slot)
        elif slot == _REGROUPING:
            self._begin_repair(row)
        else:
            self._repair(row)

    @compiled
    def _note_cost(self, row: int, slot: int) -> None:
        moves = self.moves
        item, label = divmod(slot, len(moves.sizes))
        old = moves.label_of(self.anchor, item)
        cost = self.pool.cost(row) - self.pool.cost(self.anchor)
        if moves.sizes[label] == 0:
            cost -= self.fixed_costs[label]
        if moves.sizes[old] == 1 and label != old:
            cost += self.fixed_costs[old]
        if abs(cost) < math.inf:
            moves.costs[item, label] = cost

    @compiled
    def _begin_repair(self, row: int) -> None:
        walker = self.walker
        self._enter(_SEARCHING)
        self.moves.count_labels(row)
        self.repair_left = _SHORTEST_REPAIR * self.moves.length
        walker.begin(row, 0, 0)
        walker.penalty.reset(_REPAIR_WEIGHT)
        walker.temperature = _REPAIR_HEAT * walker.penalty.cost_step

    @compiled
    def _repair(self, row: int) -> None:
        """The walker cools and its weights grow quickly, so that it soon ends feasible."""
        pool, walker, items = self.pool, self.walker, self.moves.length
        walker.receive(row, _REPAIR)
        walker.temperature *= 1 - 1 / items
        if self.received % INTERVAL == 0:
            walker.penalty.adapt(walker.parent, 1 / items)
        self.repair_left -= 1
        if walker.loss < 0 and self.received < _LONGEST_REPAIR * items:
            self.repair_left = max(self.repair_left, items)
        behind = pool.cost(walker.parent) - pool.cost(self.anchor)
        is_hopeless = behind * self.received > _HOPELESS * items * self.mean_fixed_cost
        if self.repair_left == 0 or (is_hopeless and pool.scores[self.anchor, VIOLATION] == 0):
            self._end_repair()

    @compiled
    def _end_repair(self) -> None:
        pool, repaired, anchor = self.pool, self.walker.parent, self.anchor
        self._enter(_SEARCHING)
        self.repair_left = 0
        is_accepted = pool.better(repaired, anchor)
        if pool.scores[repaired, VIOLATION] == 0 and not is_accepted:
            temperature = _HEAT * self.mean_fixed_cost * self.left / self.length
            behind = pool.cost(repaired) - pool.cost(anchor)
            is_accepted = behind < temperature * self.rng.exponential()
        if is_accepted:
            pool.copy(repaired, anchor)
        self.failures += 1
        if pool.scores[anchor, VIOLATION] == 0 and pool.cost(anchor) < self.least:
            self.least = pool.cost(anchor)
            self.failures = 0
        if self.failures > _PATIENCE * len(self.probes) ** 2:
            self.left = 0
