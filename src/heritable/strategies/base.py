"""The contract between the engine and a search strategy."""

import copy
from dataclasses import dataclass
from typing import Any, Self

from heritable.native import Ints, Struct, WordRows, Words, compiled, virtual
from heritable.operators.fronts.thinning import Thinning
from heritable.operators.population import Population
from heritable.operators.stage import Rate, Settings
from heritable.pool import Batch, Pool
from heritable.rng import Rng
from heritable.spaces.base import Space
from heritable.strategies.migration import Individuals

EVALUATIONS_PER_GENERATION = 50


@dataclass(frozen=True)
class Task:
    """What a strategy is told when it starts."""

    pool: Pool
    seed: int
    maximizing: bool
    initial: WordRows  # genomes to start from, perhaps with the columns of an earlier pool
    batch_size: int | None  # candidates wanted per ask, or None for what suits the strategy
    budget: int | None  # evaluations, if known: a hint only, as a run may be continued
    threads: int
    structure: Any  # what a built-in problem offers besides scores, such as `Distances`; or None
    uses_gradient: bool = False  # whether it is to follow those in `pool.details`

    @property
    def space(self) -> Space:
        return self.pool.space

    def rng(self, *purpose: int) -> Rng:
        return Rng(self.seed, *purpose)


@dataclass(frozen=True)
class FrontKeeping:
    """How a strategy keeps a front, which the engine's archive follows and reports."""

    population: Population
    thinning: type[Thinning]


@dataclass(frozen=True)
class Estimate:
    """The best point by a model of noisy scores, and what the model says of it."""

    genome: Words
    cost: float
    error: float  # of the cost
    deviation: float  # of the noise


class CompiledStrategy(Struct):
    """Proposes candidates and learns from their scores.

    The engine counts evaluations, keeps the best point (row `pool.best`) and orders scores
    (`pool.better`). All that a strategy knows lives in its fields and in the pool.

    Candidates must be self-contained: whatever `tell` needs to know of one, such as its rate genes
    or its parent, goes in columns of its row. `ask` may be called again before `tell`, and `tell`
    may get candidates of several asks, as many as the last ask made, or never hear of some.

    Every strategy has the four virtual methods. The rest are optional, and this class gives the
    answers of a strategy that does without them.
    """

    generation: int  # counted by the strategy, from 0 for its first scored population
    largest_batch: int
    rates: dict[str, Rate]  # for the history, which records their means over the members
    is_done: bool  # set to end its stage, after which it is asked for nothing more
    most_carried: int | None = None  # of its first members, into another space
    front_keeping: FrontKeeping | None = None  # None if it takes only one objective
    takes_migrants = False  # whether it has `welcome`
    has_centre = False  # whether it has `centre`
    has_estimate = False  # whether it has `estimate`, and so needs no races

    @virtual
    def ask(self, batch: Batch) -> None:
        """Write one or more candidates into `batch.rows`, and set `batch.count`."""
        raise NotImplementedError

    @virtual
    def tell(self, batch: Batch) -> None:
        """Take in candidates whose scores are now in the pool."""
        raise NotImplementedError

    @virtual
    def forget_scores(self) -> None:
        """The fitness has changed: ask for whatever must be scored again."""
        raise NotImplementedError

    @virtual
    def members(self, rows: Ints) -> int:
        """List the rows of the present, scored population, and return how many there are."""
        raise NotImplementedError

    def findings(self) -> dict[str, Any]:
        """What it has found out once it `is_done`, as new values for fields of `plan.Facts`."""
        return {}

    def spent_by_part(self) -> dict[str, int]:
        """The candidates that each of its parts has made, if it has parts."""
        return {}

    def part_that_found(self) -> str | None:
        """Of those, the one that last improved its best point by more than rounding."""
        return None

    def welcome(self, migrants: Individuals, batch: Batch) -> None:
        """Take in scored points, best first. The batch is empty, and free to use."""
        raise NotImplementedError

    def centre(self, row: int) -> bool:
        """Write the point that it would bet on under noise. False if nothing is learnt yet."""
        return False

    def estimate(self) -> Estimate | None:
        """Its answer under noise. None if nothing is learnt yet."""
        return None

    def learnt_shape(self) -> Any:
        """What it knows of the landscape's shape, for a successor to `follow`; or None."""
        return None

    def follow(self, earlier: "CompiledStrategy", noise: float) -> None:
        """Profit from the previous stage. `noise` is a share of the spread of costs."""


class Streaming(CompiledStrategy):
    """A strategy with no generations of its own, which counts one per so many evaluations.

    That keeps `max_generations`, `patience` and the history meaning much the same everywhere.
    """

    told: int

    @compiled(inline=True)
    def count_told(self, count: int) -> None:
        self.told += count
        if self.told >= EVALUATIONS_PER_GENERATION:
            self.generation = self.generation + 1
            self.told = 0


class Algorithm(Settings):
    """What `algorithm=` takes: settings that can start any number of runs."""

    takes_batch_size = True
    reuse_scores: bool | None = None  # true to be told a repeated point's old score, at no cost
    most_initial = 1000  # of the known points, the best of which it starts from

    def start(self, task: Task) -> CompiledStrategy:
        """Claim rows and columns of the pool, which has no memory yet, and build the strategy."""
        raise NotImplementedError


class Ensemble(Algorithm):
    """Several searches that call the fitness themselves, and so cannot be asked or told."""

    count: int
    algorithm: Algorithm | None  # what each of them runs; None leaves that to the plan

    def running(self, algorithm: Algorithm) -> Self:
        completed = copy.copy(self)
        completed.algorithm = algorithm
        return completed
