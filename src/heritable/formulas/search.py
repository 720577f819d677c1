"""The search: lineages that anneal through formulas, and share a front of loss against size.

A formula's *cost* is log(loss) + parsimony * size. Each lineage draws its own parsimony and its own
largest size, so that some look for short laws while others build close approximations.
"""

import math
from collections.abc import Collection

import numpy as np

from heritable.formulas.brood import Brood
from heritable.formulas.data import Data
from heritable.formulas.interpreter import BLOCK
from heritable.formulas.risk import Risks
from heritable.formulas.symbols import ADD, CONSTANT, CORE, MUL, OFFSET, SCALE, VARIABLE
from heritable.native import Floats, Ints, Struct, WordRows, Words, compiled, virtual
from heritable.native.crew import Crew
from heritable.native.threads import Job
from heritable.pool import Batch, Pool
from heritable.rng import Rng
from heritable.spaces.tree import Tree
from heritable.strategies.base import Algorithm, CompiledStrategy, Task

LINEAGES = 16
_BROOD = 20
_PATIENCE = 12  # generations without a record, after which a lineage starts again
_FROM_FRONT = 0.4  # the share of those starts
_MOST_KICKS = 2
_TEMPERATURE = 8  # in nodes
_MOST_PARSIMONY = 0.25
_LEAST_CAP, _LEAST_ROOM = 14, 4


class _Front(Struct):
    """Each member beats every smaller one by a margin for each further node."""

    pool: Pool
    space: Tree
    rows: Ints
    count: int
    margin: float

    def __init__(self, pool: Pool, space: Tree, margin: float) -> None:
        self.pool = pool
        self.space = space
        self.margin = margin
        self.rows = pool.claim_rows(space.max_size)

    @compiled
    def any_member(self, rng: Rng) -> Words:
        return self.pool.genome(self.rows[rng.below(self.count)])

    @virtual
    def offer(self, row: int) -> None:
        """The most accurate member comes first."""
        rows, kept = self.rows, 0
        for place in range(self.count):
            if self._covers(rows[place], row):
                return
        for place in range(self.count):
            if not self._covers(row, rows[place]):
                rows[kept], rows[place] = rows[place], rows[kept]
                kept += 1
        self.pool.copy(row, rows[kept])
        self.count = kept + 1
        if self.pool.better(row, rows[0]):
            rows[0], rows[kept] = rows[kept], rows[0]

    @compiled
    def _covers(self, row: int, other: int) -> bool:
        pool = self.pool
        extra = self.space.size(pool.genome(other)) - self.space.size(pool.genome(row))
        return extra >= 0 and pool.cost(row) <= pool.cost(other) * math.exp(self.margin * extra)


class _Lineages(Job):
    """Each has one member, and breeds one candidate in each generation. Arrays are by lineage."""

    pool: Pool
    space: Tree
    front: _Front
    broods: list[Brood]  # by thread
    risks: Risks
    starts: WordRows  # the first children: the user's formulas, and those of earlier searches
    rows: Ints
    children: Ints  # rows too
    parsimonies: Floats
    caps: Ints  # on the size
    costs: Floats
    slacks: Floats  # by which the child's cost may exceed its parent's
    records: Floats  # the least cost since the lineage started
    patience: Ints  # what is left of it
    kicks: Ints  # random moves that are still to be made
    least_parsimony: float
    max_size: int
    generation: int
    is_shortening: bool

    def __init__(self, settings: "FormulaSearch", task: Task) -> None:
        self.pool = task.pool
        self.space = settings.space
        self.max_size = settings.max_size
        self.starts = settings.starts
        data = settings.data
        self.risks = settings.risks
        lanes = range(len(self.risks.by_lane))
        self.broods = [Brood(self.space, data, settings.functions, task.rng(0)) for _ in lanes]
        self.least_parsimony = data.node_cost / min(data.rows, data.searched * BLOCK)
        self.front = _Front(self.pool, self.space, min(self.least_parsimony / 2, _MOST_PARSIMONY))
        self.rows = self.pool.claim_rows(LINEAGES)
        self.parsimonies, self.slacks, self.costs, self.records = np.zeros((4, LINEAGES))
        self.children, self.patience, self.kicks, self.caps = np.zeros((4, LINEAGES), int)

    @compiled
    def run(self, start: int, stop: int, lane: int) -> None:
        for lineage in range(start, stop):
            child = self.pool.genome(self.children[lineage])
            self._breed(lineage, self.broods[lane], child)
            self.risks.prepare(lineage, child, lane)

    @compiled
    def _breed(self, lineage: int, brood: Brood, child: Words) -> None:
        brood.rng.jump(self.generation, lineage)
        parent = self.pool.genome(self.rows[lineage])
        if not self.patience[lineage]:
            self._start(lineage, brood)
        if self.generation == 0 and lineage < len(self.starts):
            self.space.copy(self.starts[lineage], child)
            self.caps[lineage] = self.max_size
            self.kicks[lineage] = 0
            return
        mate = self.front.any_member(brood.rng) if self.front.count else parent
        brood.parsimony = self.parsimonies[lineage]
        brood.max_size = self.caps[lineage]
        slack = _TEMPERATURE * brood.parsimony * brood.rng.exponential()
        size = _BROOD
        if self.kicks[lineage]:
            slack, size = 50.0, 1
        self.slacks[lineage] = slack
        if not brood.breed(parent, mate, child, slack, size):
            self.space.copy(parent, child)

    @compiled
    def _start(self, lineage: int, brood: Brood) -> None:
        """From a member of the front, or from one variable."""
        rng = brood.rng
        genome = self.pool.genome(self.rows[lineage])
        front = self.front
        if self.is_shortening and rng.below(4):
            self.space.copy(self.pool.genome(front.rows[0]), genome)
        elif front.count and (rng.uniform() < _FROM_FRONT or self.is_shortening):
            self.space.copy(front.any_member(rng), genome)
        else:
            symbols = self.space.symbols(genome)
            numbers = self.space.values(genome)
            fitter = brood.fitter
            genome[0] = CORE + 1
            symbols[0] = ADD
            symbols[2] = MUL
            symbols[OFFSET] = symbols[SCALE] = CONSTANT
            numbers[OFFSET] = numbers[SCALE] = 0.0
            symbols[CORE] = VARIABLE + rng.below(fitter.data.columns)
            fitter.first = 0
            fitter.count = fitter.data.searched
            fitter.loss(genome, True)
        self.parsimonies[lineage] = _log_uniform(self.least_parsimony, _MOST_PARSIMONY, rng)
        least = max(_LEAST_CAP, self.space.size(genome) + _LEAST_ROOM)
        self.caps[lineage] = min(int(_log_uniform(least, 1.1 * self.max_size, rng)), self.max_size)
        self.costs[lineage] = self.records[lineage] = math.inf
        self.patience[lineage] = _PATIENCE
        self.kicks[lineage] = rng.below(_MOST_KICKS + 1)

    @virtual
    def admit(self, lineage: int, row: int) -> None:
        pool, parsimony = self.pool, self.parsimonies[lineage]
        cost = math.log(pool.cost(row)) + parsimony * self.space.size(pool.genome(row))
        self.patience[lineage] -= 1
        if cost < self.costs[lineage] + self.slacks[lineage]:
            pool.copy(row, self.rows[lineage])
            self.costs[lineage] = cost
        if self.kicks[lineage]:
            self.kicks[lineage] -= 1
        elif cost < self.records[lineage] - parsimony / 2:
            self.records[lineage] = cost
            self.patience[lineage] = _PATIENCE
        if cost < math.inf:
            self.front.offer(row)


@compiled
def _log_uniform(low: float, high: float, rng: Rng) -> float:
    return low * (high / low) ** rng.uniform()


class _Search(CompiledStrategy):
    lineages: _Lineages
    crew: Crew

    def __init__(self, lineages: _Lineages) -> None:
        self.lineages = lineages
        self.largest_batch = LINEAGES
        self.rates = {}
        self.crew = Crew(lineages, len(lineages.broods))

    @compiled
    def ask(self, batch: Batch) -> None:
        lineages = self.lineages
        batch.count = LINEAGES
        for lineage in range(LINEAGES):
            lineages.children[lineage] = batch.rows[lineage]
        lineages.generation = self.generation
        self.crew.run(LINEAGES)

    @compiled
    def tell(self, batch: Batch) -> None:
        for lineage in range(LINEAGES):
            self.lineages.admit(lineage, batch.rows[lineage])
        self.generation += 1

    @compiled
    def members(self, rows: Ints) -> int:
        front = self.lineages.front
        for place in range(front.count):
            rows[place] = front.rows[place]
        return front.count


class FormulaSearch(Algorithm):
    """For one `Optimizer` in this process, which tells each batch whole before the next ask."""

    def __init__(
        self,
        space: Tree,
        data: Data,
        functions: Collection[str],
        max_size: int,
        risks: Risks,
        starts: WordRows,
    ) -> None:
        self.space = space
        self.data = data
        self.functions = functions
        self.max_size = max_size
        self.risks = risks
        self.starts = starts

    def start(self, task: Task) -> CompiledStrategy:
        self._lineages = _Lineages(self, task)
        return _Search(self._lineages)

    def shorten(self) -> None:
        """An exact formula has been found, so every lineage starts again to look for a shorter."""
        self._lineages.is_shortening = True
        self._lineages.patience[:] = 0

    def front(self) -> WordRows:
        """With the best that was scored, which a run that ends within a batch has not told.

        The starts are there too, as the search may have scored only some of them.
        """
        front, pool = self._lineages.front, self._lineages.pool
        rows = list(front.rows[: front.count])
        if pool.cost(pool.best) < math.inf:
            rows.append(pool.best)
        return np.concatenate([pool.words[rows, : self.space.width], self.starts])
