"""The default for trees: a lineage that drifts, beside the best tree of each size."""

import math
from typing import cast

import numpy as np

from heritable.checks import instance
from heritable.native import Ints, compiled
from heritable.pool import COST, VIOLATION, Batch, Pool
from heritable.rng import Rng
from heritable.spaces import Space, Tree
from heritable.strategies.base import Algorithm, CompiledStrategy, Streaming, Task
from heritable.strategies.discrete.seen import NEW, SCORED, Seen
from heritable.strategies.initial import NO_ROW, InitialPoints
from heritable.strategies.migration import Individuals
from heritable.strategies.mixed.grafts import Grafts

_FOUNDERS = 30
_CLASSES_PER_DOUBLING = 3.5  # of the size
_LEAST_SHARE, _MOST_SHARE = 0.1, 0.92  # of the children, for the lineage
_PLATEAU = 0.2  # Once this share of its children are neutral, the lineage has its most.
_AVERAGING = 0.002  # the weight of the latest child in that share
_GROWTH = 0.85  # the chance that the lineage follows a neutral child, for each node that it adds
_MOST_ATTEMPTS = 8  # with one change each, and then as many with ever more


def has_only_trees(space: Space) -> bool:
    return all(isinstance(part.space, Tree) for part in space.parts)


class TreeSearch(Algorithm):
    """The default for a `Tree`, or a dict of them.

    lineage: False breeds only from the front of score against size.
    front: False breeds only from the lineage, though crossover still draws on the front.
    """

    def __init__(self, lineage: bool = True, front: bool = True) -> None:
        self.lineage = instance("lineage", lineage, bool, "True or False")
        self.front = instance("front", front, bool, "True or False")
        if not (lineage or front):
            raise ValueError("TreeSearch needs the lineage or the front")

    def start(self, task: Task) -> CompiledStrategy:
        if not has_only_trees(task.space):
            raise ValueError(f"TreeSearch needs a Tree or a dict of them, not {task.space!r}")
        return TreeStrategy(self, task)


@compiled(inline=True)
def _size_class(size: int) -> int:
    return int(_CLASSES_PER_DOUBLING * math.log2(size))


class TreeStrategy(Streaming):
    """Parents are the champion, and the *front*: the best trees that no smaller tree equals.

    The champion gives way to a child of its own that ties, and so drifts across the plateaus of
    a fitness that counts cases. Where scores are real, it would only bloat with tiny gains. There
    the front does better, as a small tree with a better shape gets time to fit its constants. So
    the champion's share of the children follows how many of them are neutral.
    """

    pool: Pool
    rng: Rng
    seen: Seen
    initial: InitialPoints
    grafts: list[Grafts]  # for each tree of the genome
    champion: int
    elites: Ints  # a row for each class of sizes
    front: Ints  # the first `front_count` are rows of elites, from the smallest to the best
    front_count: int
    heir_column: int  # 1 for a child of the champion
    least_share: float
    most_share: float
    neutral: float  # the recent share of the champion's children that tied with it
    founders_left: int
    has_champion: bool  # whether its row holds a point, scored or not

    takes_migrants = True

    def __init__(self, search: TreeSearch, task: Task) -> None:
        self.pool = pool = task.pool
        self.rng = task.rng(0)
        self.largest_batch = task.batch_size or 1
        parts = task.space.parts
        self.seen = Seen(pool, task.batch_size)
        self.initial = InitialPoints(task)
        self.grafts = [Grafts(pool, self.rng, part, crosses=True) for part in parts]
        self.rates = {}
        most = sum(cast(Tree, part.space).max_size for part in parts)
        self.champion = int(pool.claim_rows(1)[0])
        self.heir_column = pool.claim_columns(1)
        self.elites = pool.claim_rows(_size_class(most) + 1)
        self.front = np.zeros_like(self.elites)
        self.founders_left = _FOUNDERS
        if not search.front:
            self.least_share = self.most_share = 1.0
        elif not search.lineage:
            self.least_share = self.most_share = 0.0
        else:
            self.least_share = _LEAST_SHARE
            self.most_share = _MOST_SHARE

    @compiled
    def ask(self, batch: Batch) -> None:
        pool = self.pool
        batch.count = self.largest_batch
        for i in range(batch.count):
            row = batch.rows[i]
            is_given = self.initial.write(row)
            if is_given or self.founders_left > 0 or not self.front_count:
                if not is_given:
                    pool.space.sample(pool.genome(row), self.rng)
                pool.words[row, self.heir_column] = 0
                self.founders_left = self.founders_left - 1
                self.seen.recall(row)
            else:
                self._breed(row)

    @compiled
    def _breed(self, row: int) -> None:
        """A child whose score is known is taken in at no cost, and another is bred."""
        pool, rng, least = self.pool, self.rng, self.least_share
        share = least + (self.most_share - least) * min(self.neutral / _PLATEAU, 1.0)
        is_heir = rng.uniform() < share
        for attempt in range(2 * _MOST_ATTEMPTS):
            if attempt < _MOST_ATTEMPTS:
                pool.copy(self.champion if is_heir else self._from_front(), row)
            grafts = self.grafts[rng.below(len(self.grafts))]
            grafts.donor = self._from_front()
            pool.words[row, self.heir_column] = is_heir
            grafts.mutate(row, 0)
            state = self.seen.recall(row)
            if state == NEW:
                return
            if state == SCORED:
                self._take_in(row)

    @compiled(inline=True)
    def _from_front(self) -> int:
        return self.front[self.rng.below(self.front_count)]

    @compiled
    def tell(self, batch: Batch) -> None:
        pool = self.pool
        is_first = not self.front_count
        for i in range(batch.count):
            row = batch.rows[i]
            if pool.words[row, self.heir_column]:
                self.neutral += _AVERAGING * (self._ties(row, self.champion) - self.neutral)
            self.seen.store(row)
            self._take_in(row)
        if not (is_first and self.front_count):  # The first scored batch is generation 0.
            self.count_told(batch.count)

    @compiled(inline=True)
    def _ties(self, row: int, other: int) -> bool:
        return not (self.pool.better(row, other) or self.pool.better(other, row))

    @compiled
    def _nodes(self, row: int) -> int:
        size = 0
        for grafts in self.grafts:
            size += grafts.space.size(grafts.genome(row))
        return size

    @compiled
    def _take_in(self, row: int) -> None:
        pool = self.pool
        size = self._nodes(row)
        champion = self.champion
        if pool.scores[row, VIOLATION] == math.inf:
            return
        self.has_champion = True
        drifts = self.rng.uniform() < _GROWTH ** max(size - self._nodes(champion), 0)
        self._succeed(row, champion, drifts and pool.words[row, self.heir_column] != 0)
        if self._succeed(row, self.elites[_size_class(size)], True):
            count = 0
            for elite in self.elites:
                is_held = pool.scores[elite, VIOLATION] < math.inf
                if is_held and (count == 0 or pool.better(elite, self.front[count - 1])):
                    self.front[count] = elite
                    count = count + 1
            self.front_count = count

    @compiled
    def _succeed(self, row: int, holder: int, drifts: bool) -> bool:
        """Returns whether the row is better. If it `drifts`, a tie is enough to take the place."""
        pool = self.pool
        is_better = pool.better(row, holder)
        if is_better or (drifts and not pool.better(holder, row)):
            pool.copy(row, holder)
        return is_better

    @compiled
    def forget_scores(self) -> None:
        scores = self.pool.scores
        self.initial.start_over(self.champion if self.has_champion else NO_ROW)
        scores[self.champion, VIOLATION] = scores[self.champion, COST] = math.inf
        for elite in self.elites:
            scores[elite, VIOLATION] = scores[elite, COST] = math.inf
        self.front_count = 0
        self.founders_left = _FOUNDERS
        self.seen.clear()

    @compiled
    def members(self, rows: Ints) -> int:
        rows[0] = self.champion
        for i in range(self.front_count):
            rows[i + 1] = self.front[self.front_count - 1 - i]
        return self.front_count + 1 if self.front_count else 0

    def welcome(self, migrants: Individuals, batch: Batch) -> None:
        for words, scores in zip(*migrants, strict=True):
            Individuals(words[None], scores[None]).put(self.pool, batch.rows[:1])
            self._take_in(batch.rows[0])
