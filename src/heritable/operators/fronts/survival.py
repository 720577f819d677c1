"""Survival schemes for several objectives: parents and children compete, front by front."""

from typing import ClassVar

import numpy as np

from heritable.checks import whole
from heritable.native import FloatRows, Ints, compiled
from heritable.operators.fronts.ranking import Ranking, ranking_for
from heritable.operators.fronts.thinning import (
    DROPPED,
    Areas,
    Crowding,
    ShiftedDistances,
    Thinning,
)
from heritable.operators.population import Population
from heritable.operators.survival import MOST_MEMBERS, Replacement, Survival
from heritable.pool import COST, VIOLATION, Batch
from heritable.rng import Rng

__all__ = ["NSGA2", "Hypervolume", "ShiftedDensity"]

MOST_COMPARED = 20_000  # parents and children, where each is compared with every other
# A member's keys: selection sees its front in place of a violation, and minus its worth as a cost.
FRONT, MINUS_WORTH = VIOLATION, COST


class _ByFronts(Replacement):
    ranking: Ranking
    thinning: Thinning
    keys: FloatRows  # each candidate's; its worth is DROPPED if it does not survive

    transient = ("keys",)

    def __init__(self, population: Population, offspring: int, thinning: type[Thinning]) -> None:
        size = len(population.rows)
        pool = population.pool
        capacity = size + max(size, offspring)
        self.population = population
        self.offspring = offspring
        self.keys = np.zeros((capacity, 2))
        self.ranking = ranking_for(pool, capacity)
        self.thinning = thinning(pool.objectives, capacity)

    @compiled
    def _choose(self, batch: Batch, parents: Ints) -> None:
        population, ranking, thinning = self.population, self.ranking, self.thinning
        keys, children = self.keys, batch.count
        for i in range(children + len(parents)):  # children first, so that they win ties
            ranking.rows[i] = batch.rows[i] if i < children else parents[i - children]
        for i in range(children + len(population.rows)):
            keys[i, MINUS_WORTH] = -DROPPED
        ranking.rank(children + len(parents), len(population.rows))
        front = 0
        room = len(population.rows)
        while room > 0:
            thinning.thin(ranking, front, room)
            for i in range(thinning.count):
                candidate = thinning.members[i]
                keys[candidate, FRONT] = front
                keys[candidate, MINUS_WORTH] = -thinning.worth[i]
            front = front + 1
            room = room - thinning.count
        child = 0
        for place in range(len(population.rows)):
            candidate = children + place
            if keys[candidate, MINUS_WORTH] == -DROPPED:
                while keys[child, MINUS_WORTH] == -DROPPED:
                    child += 1
                population.admit(place, batch, child)
                candidate, child = child, child + 1
            for column in (FRONT, MINUS_WORTH):
                population.keys[place, column] = keys[candidate, column]

    @compiled
    def found(self, batch: Batch) -> None:
        self._choose(batch, self.population.rows[:0])

    @compiled
    def apply(self, batch: Batch, rng: Rng) -> None:
        self._choose(batch, self.population.rows)


class FrontSurvival(Survival):
    """The best fronts of parents and `offspring` children survive; the last is thinned to fit."""

    thinning: ClassVar[type[Thinning]]

    def __init__(self, offspring: int | None = None) -> None:
        self.offspring = (
            None if offspring is None else whole("offspring", offspring, 1, MOST_MEMBERS)
        )

    def bind(self, population: Population) -> Replacement:
        size = len(population.rows)
        objectives = population.pool.objectives
        if objectives == 1:
            raise ValueError(f"survival={self!r} takes several objectives; use it with pareto")
        offspring = self.offspring or size
        all_pairs = objectives > 2 or self.thinning is ShiftedDistances
        if all_pairs and size + offspring > MOST_COMPARED:
            raise ValueError(
                f"population and offspring come to {size + offspring:,}, and {self!r} takes "
                f"at most {MOST_COMPARED:,} with {objectives} objectives"
            )
        return _ByFronts(population, offspring, self.thinning)


class NSGA2(FrontSurvival):
    """Survival by front and then by crowding distance (Deb et al., 2002), for 2 or 3 objectives.

    Distances are updated after each member is dropped (Kukkonen and Deb, 2006). `offspring`
    defaults to the size of the population.
    """

    thinning = Crowding


class Hypervolume(FrontSurvival):
    """Survival by front and then by the area that a member alone dominates, for two objectives.

    This is the rule of SMS-EMOA (Beume et al., 2007), for any number of `offspring`.
    """

    thinning = Areas

    def bind(self, population: Population) -> Replacement:
        if (objectives := population.pool.objectives) > 2:
            raise ValueError(f"{self!r} takes two objectives, not {objectives}; use ShiftedDensity")
        return super().bind(population)


class ShiftedDensity(FrontSurvival):
    """Survival by front and then by shift-based density (Li et al., 2014), for many objectives.

    When nearly no member dominates another, it still drops those that are nearly dominated. It
    needs no reference directions, so it suits any shape of front and any size of population.
    """

    thinning = ShiftedDistances


def usual_survival(objectives: int, offspring: int | None = None) -> FrontSurvival:
    return (Hypervolume if objectives == 2 else ShiftedDensity)(offspring)
