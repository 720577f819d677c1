"""Differential evolution whose rates are genes.

The mutation is current-to-pbest/1 with an archive (Zhang and Sanderson, 2009), in a population
that shrinks as the run goes on (Tanabe and Fukunaga, 2014).

A trial copies its rates from one of a few *donors*, with a change. After each generation one donor
moves half way to the mean rates of the trials that succeeded. Those count by their gains and by
their factors F, since small steps succeed more often than they deserve (Tanabe and Fukunaga, 2013).
"""

import math

import numpy as np

from heritable.native import FloatRows, Floats, compiled, python
from heritable.operators.stage import Rate
from heritable.rng import Rng
from heritable.strategies.numeric.genes import Genes
from heritable.strategies.numeric.population import (
    MOST_CORRELATED,
    PopulationSearcher,
    close_generation,
    prefers,
)
from heritable.strategies.numeric.searcher import rise
from heritable.strategies.numeric.vectors import assign, blend, dot

# The rate genes, with their least, first and greatest values: the factor F of the differences,
# the chance CR of taking each gene from the mutant, and the chance of crossing along the
# population's principal axes in place of the genes.
_RATES = {
    "mutation_rate": (0.05, 0.5, 1.0),
    "crossover_rate": (0.0, 0.7, 1.0),
    "rotation_rate": (0.05, 0.5, 0.95),
}
_LIMITS = tuple(_RATES.values())
_DONORS = 5
_BOLD = 0.9  # the last donor's F
_CONVERGED = 1e-3  # a width
_OVERTIME = 1.1
_ELITE = 0.15
_EPSILON_QUANTILE, _TIGHTENING = 0.2, 0.8
_BETWEEN_AXES = 100  # evaluations, at least, since finding the axes takes a call to NumPy


class DifferentialSearcher(PopulationSearcher):
    rate_step: float
    donors: FloatRows  # the last keeps a large F alive, as in jSO (Brest and others, 2017)
    heir: Floats  # the mean rates of this generation's successes
    merit: float  # their summed weight
    is_polished_later: bool  # by another searcher, so that a run need only find the basin
    founders: int
    fewest: int
    allowance: int  # evaluations over which the population shrinks
    archive: FloatRows  # positions of members that were replaced
    archived: int
    target: int
    arrived: int
    axes: FloatRows
    axes_due: int
    move: Floats
    corner: Floats  # of the box that founders are drawn from
    sides: Floats

    def __init__(self, genes: Genes, champion: int, rng: Rng, wanted: int, evolving: bool) -> None:
        super().__init__(genes, champion, rng, wanted)
        count = genes.count
        self.rate_column = self.pool.claim_columns(len(_RATES))
        self.rate_step = 0.1 if evolving else 0.0
        self.rates = {name: Rate(column=self.rate_column + k) for k, name in enumerate(_RATES)}
        self.first_rates = np.array([first for _, first, _ in _LIMITS])
        self.donors = np.zeros((_DONORS, len(_RATES)))
        self.heir = np.zeros(len(_RATES))
        self.rows = self.pool.claim_rows(self.capacity)
        self.archive = np.zeros((self.capacity, count))
        self.move, self.corner, self.sides = np.zeros((3, count))
        self.axes = np.eye(count if count <= MOST_CORRELATED else 0)

    def begin_with(self, founders: int, fewest: int, allowance: int, warm: bool) -> None:
        """If `warm`, the champion is one of the founders."""
        self.begin()
        if warm and self.has_champion:
            self.copy_champion(self.rows[0])
            self.size = 1
        self.founders = min(max(founders, fewest), self.capacity)
        self.fewest = min(fewest, self.founders)
        self.allowance = allowance
        self.donors[:] = self.first_rates
        if self.rate_step:
            self.donors[-1, 0] = _BOLD
        self.merit = 0.0
        self.archived = self.target = self.arrived = self.axes_due = 0
        self.epsilon.quantile = _EPSILON_QUANTILE
        self.epsilon.tightening = _TIGHTENING
        self.stagnation.patience = 40 + 2 * self.genes.count

    @python
    def _find_axes(self) -> None:
        first, count = self.genes.column, self.genes.count
        members = self.rows[: max(self.size // 2, min(self.size, 2 * count))]
        positions = self.pool.words[members, first : first + count].view(np.float64)
        positions -= positions.sum(0) / len(members)
        self.axes[:] = np.linalg.eigh(positions.T @ positions)[1].T
        self.axes_due = self.spent + max(_BETWEEN_AXES, 5 * count)

    @compiled
    def propose(self, row: int) -> int:
        genes, rng, rows, size, move = self.genes, self.rng, self.rows, self.size, self.move
        trial = genes.position(row)
        rates = self.pool.floats(row)
        column = self.rate_column
        n = len(trial)
        if not self.generations:
            for i in range(n):
                trial[i] = self.corner[i] + self.sides[i] * rng.uniform()
            for k in range(len(_LIMITS)):
                rates[column + k] = self.first_rates[k]
            return 0
        self.target = target = (self.target + 1) % size
        donor = self.donors[rng.below(_DONORS)]
        for k in range(len(_LIMITS)):
            # Cauchy's long tails let F recover from a spell in which only small steps gained.
            change = 2 * rng.normal() if k else math.tan(math.pi * (rng.uniform() - 0.5))
            rate = donor[k] + self.rate_step * change
            rate = donor[k] if rate < 0 and not k else rate
            rates[column + k] = min(max(rate, _LIMITS[k][0]), _LIMITS[k][2])
        factor, crossing = rates[column], rates[column + 1]

        parent = genes.position(rows[target])
        elite = genes.position(rows[rng.below(max(int(_ELITE * size + 0.5), 2))])
        one = rng.other_than(target, size)
        other = rng.other_than(one, size + self.archived)
        plus = genes.position(rows[one])
        minus = genes.position(rows[other]) if other < size else self.archive[other - size]
        for i in range(n):
            trial[i] = parent[i]
            move[i] = factor * (elite[i] - parent[i] + plus[i] - minus[i])
        rotated = rng.uniform() < rates[column + 2] and len(self.axes) > 0
        certain = rng.below(n)
        for i in range(n):
            if rng.uniform() < crossing or i == certain:
                if rotated:
                    blend(trial, 1.0, self.axes[i], dot(self.axes[i], move, n), n)
                else:
                    trial[i] += move[i]
        for i in range(n):
            inside = min(max(trial[i], genes.floor[i]), genes.ceiling[i])
            if inside != trial[i]:
                trial[i] = (inside + parent[i]) / 2
        return target + 1

    @compiled
    def receive(self, row: int, slot: int) -> None:
        """Slot 0 is a founder's; any other is one more than the place of the trial's parent."""
        self.arrived += 1
        if not self.generations:
            if self.size < self.capacity:
                self.pool.copy(row, self.rows[self.size])
                self.size += 1
            return
        parent = self.rows[slot - 1 if 0 < slot <= self.size else self.size - 1]
        if not prefers(self.pool, parent, row, self.epsilon.value):
            self._note_success(row, rise(self.pool, parent, row))
            place = self.archived if self.archived < self.size else self.rng.below(self.size)
            self.archived = max(self.archived, place + 1)
            assign(self.archive[place], self.genes.position(parent), 1.0)
            self.pool.copy(row, parent)

    @compiled
    def _note_success(self, row: int, gain: float) -> None:
        rates = self.pool.floats(row)[self.rate_column :]
        merit = gain * rates[0]
        if 0 < merit < math.inf:
            self.merit += merit
            blend(self.heir, 1 - merit / self.merit, rates, merit / self.merit, len(self.heir))

    @compiled
    def _width(self) -> float:
        """The mean distance of the better half from the best, in ranges."""
        best = self.genes.position(self.rows[0])
        total = 0.0
        for member in range(1, self.size // 2 + 1):
            position = self.genes.position(self.rows[member])
            for i in range(len(best)):
                total += abs(position[i] - best[i])
        return total / (self.size // 2 * len(best))

    @compiled
    def digest(self) -> None:
        if self.arrived < (self.size if self.generations else self.founders):
            return
        self.arrived = 0
        close_generation(self)
        if self.merit:
            donor = self.donors[self.generations % _DONORS]
            blend(donor, 0.5, self.heir, 0.5, len(donor))
            if self.rate_step:
                self.donors[-1, 0] = _BOLD
            self.merit = 0.0
        is_behind = self.pool.better(self.champion, self.best)
        if (self.is_polished_later or is_behind) and self._width() < _CONVERGED:
            self.running = False
        left = max(1 - self.spent / self.allowance, 0.0)
        self.size = self.fewest + int(left * (self.founders - self.fewest))
        self.archived = min(self.archived, self.size)
        if len(self.axes) and self.spent >= self.axes_due:
            self._find_axes()
        if self.spent > _OVERTIME * self.allowance:
            self.running = False
