"""Strategies in plain Python, and their adapter to the compiled contract in `base`."""

import copy
import inspect
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from heritable import plain_data
from heritable.native import FloatRows, Floats, Ints, WordRows, compiled, python
from heritable.operators.fronts.survival import FRONT, usual_survival
from heritable.operators.population import Population
from heritable.pool import COST, OBJECTIVES, VIOLATION, Batch, Pool, copy_words
from heritable.spaces.base import Space
from heritable.strategies.base import Algorithm, FrontKeeping, Streaming, Task
from heritable.strategies.migration import Individuals, ranked

MEMBERS = 20  # the best points so far, which stand for the population in the history


def _is_code(value: Any) -> bool:
    return callable(value) and not (inspect.ismethod(value) or plain_data.is_plain_object(value))


@dataclass(frozen=True)
class Context:
    """What a `Strategy` knows of its run.

    space: the space, whose `bounds` are its lows and its highs if it has any.
    rng: the source of all randomness, so that a seed repeats the run.
    budget: how many evaluations are expected, or None. A run may be continued past it.
    objectives: how many costs each point has.
    """

    space: Space
    rng: np.random.Generator
    budget: int | None
    objectives: int

    def random_points(self, count: int) -> Any:
        """Uniformly random points of the space, in the form that `ask` returns."""
        return self.space.present_each(self.space.random_points(count, self.rng))


class Strategy(Algorithm, ABC):
    """Subclass this to write a search in plain Python, and pass an instance as `algorithm=`.

    Each run works on a deep copy of the instance. The attributes that `__init__` sets say which
    algorithm it is. All that the copy holds later is its state, which checkpoints save as data.
    Raise `state_version` when an edit changes what that state means.
    """

    state_version: int = 1
    context: Context  # given to the run's copy before `setup`

    def __init_subclass__(cls) -> None:
        if "start" in vars(cls):
            raise TypeError(f"{cls.__name__} may not replace start; prepare a run in setup(self)")

    def __repr__(self) -> str:
        settings = ", ".join(f"{name}={value!r}" for name, value in vars(self).items())
        return f"{type(self).__name__}({settings})"

    def setup(self) -> None:
        """Create the state of a run. `self.context` has its space and its random generator."""

    @abstractmethod
    def ask(self, count: int) -> Any:
        """One or more points, as a list or as the rows of an array. `count` keeps workers busy."""

    @abstractmethod
    def tell(self, points: Any, costs: Floats, violations: Floats) -> None:
        """Learn from scored points. Less violation is better, and then less cost."""

    def start(self, task: Task) -> Streaming:
        return Adapter(self, task)


@dataclass
class _Progress:
    """The points of the strategy's last ask."""

    unsent: WordRows
    genomes: list[WordRows] = field(default_factory=list)  # scored, and waiting for the rest
    scores: list[FloatRows] = field(default_factory=list)


class Adapter(Streaming):
    """Cuts what a `Strategy` asks for into batches, and tells it their scores together."""

    pool: Pool
    population: Population
    member_count: int
    genomes: WordRows  # a batch on its way between compiled code and Python
    scores: FloatRows
    rows: Ints  # where in the pool it was scored

    transient = ("genomes", "scores", "rows")
    plain = ("_progress", "_attributes")

    takes_migrants = True

    def __init__(self, settings: Strategy, task: Task, members: int = MEMBERS) -> None:
        self.pool = pool = task.pool
        self.state_version = settings.state_version
        self.rates = {}
        self.largest_batch = self._wanted = task.batch_size or 1
        self.population = Population(pool, members)
        if pool.objectives > 1:
            thinning = usual_survival(pool.objectives).thinning
            self.front_keeping = FrontKeeping(self.population, thinning)
            self.largest_batch = max(self._wanted, members)  # which sizes a front's snapshots
        self.genomes = np.zeros((self.largest_batch, task.space.width), np.uint64)
        self.scores = np.zeros((self.largest_batch, OBJECTIVES + pool.objectives))
        self.rows = np.zeros(self.largest_batch, np.int64)
        # Functions among the settings are code, so copies and checkpoints only refer to them.
        self._fixed = [task.space, *filter(_is_code, vars(settings).values())]
        self._settings = self._copy(settings)
        rng = np.random.default_rng([task.seed, 0])
        self._begin(Context(task.space, rng, task.budget, pool.objectives), task.initial)

    def _copy(self, settings: Strategy) -> Strategy:
        return copy.deepcopy(settings, {id(thing): thing for thing in self._fixed})

    def _begin(self, context: Context, initial: WordRows) -> None:
        self.strategy = self._copy(self._settings)
        self.strategy.context = context
        self.strategy.setup()
        self._progress = _Progress(initial[:, : context.space.width].copy())

    def fixed_objects(self) -> list[Any]:
        return [self.strategy, *self._fixed]

    @property
    def _attributes(self) -> Any:
        """Only these are saved of the strategy, so that its own class may be of any kind."""
        return plain_data.AttributesOf(self.strategy)

    @_attributes.setter
    def _attributes(self, values: Any) -> None:
        vars(self.strategy).clear()
        vars(self.strategy).update(values)

    def encode(self, points: Any) -> WordRows:
        name = f"{type(self.strategy).__name__}.ask"
        if not (isinstance(points, list | tuple) or np.ndim(points) > 0) or len(points) == 0:
            raise ValueError(f"{name} must return a list of one or more points, not {points!r}")
        return self.pool.space.encode(points, f"the list from {name}")

    def present(self, genomes: WordRows) -> Any:
        return self.pool.space.present_each(self.pool.space.decode(genomes))

    @compiled
    def ask(self, batch: Batch) -> None:
        batch.count = self._fill()
        for i in range(batch.count):
            copy_words(self.genomes[i], self.pool.genome(batch.rows[i]))

    @python
    def _fill(self) -> int:
        progress = self._progress
        if not len(progress.unsent):
            self._tell_gathered()
            progress.unsent = self.encode(self.strategy.ask(self._wanted))
        count = min(len(progress.unsent), self._wanted)
        self.genomes[:count] = progress.unsent[:count]
        progress.unsent = progress.unsent[count:]
        return count

    @compiled
    def tell(self, batch: Batch) -> None:
        scores = self.pool.scores
        for i in range(batch.count):
            self.rows[i] = batch.rows[i]
            copy_words(self.pool.genome(batch.rows[i]), self.genomes[i])
            for column in range(scores.shape[1]):
                self.scores[i, column] = scores[batch.rows[i], column]
        self.count_told(batch.count)
        self._drain(batch.count)

    @python
    def _drain(self, count: int) -> None:
        scores = self.scores[:count, : self.pool.scores.shape[1]]
        self.hear(self.genomes[:count], scores, are_own=True)

    def welcome(self, migrants: Individuals, batch: Batch) -> None:
        self.hear(migrants.words[:, : self.pool.space.width], migrants.scores, are_own=False)

    def hear(self, genomes: WordRows, scores: FloatRows, are_own: bool) -> None:
        """Take in scored points, which it asked for if they `are_own`."""
        self._admit(genomes, scores)
        progress = self._progress
        progress.genomes.append(genomes.copy())
        progress.scores.append(scores.copy())
        if not len(progress.unsent):
            self._tell_gathered()

    def _tell_gathered(self) -> None:
        progress = self._progress
        if not progress.genomes:
            return
        genomes = np.concatenate(progress.genomes)
        scores = np.concatenate(progress.scores)
        progress.genomes = []
        progress.scores = []
        costs = scores[:, COST]
        if self.pool.objectives > 1:
            costs = np.where(costs[:, None] < np.inf, scores[:, OBJECTIVES:], np.inf)
        self.strategy.tell(self.present(genomes), costs, scores[:, VIOLATION])

    def _admit(self, genomes: WordRows, scores: FloatRows) -> None:
        """Keep the best points as members: by violation, and then by cost or by front."""
        pool, rows, width = self.pool, self.population.rows, self.pool.space.width
        old = rows[: self.member_count]
        usable = scores[:, COST] < np.inf
        genomes = np.concatenate([genomes[usable], pool.words[old, :width]])
        scores = np.concatenate([scores[usable], pool.scores[old]])
        merit = scores[:, COST]
        if pool.objectives > 1 and len(scores):
            import moocore

            merit = moocore.pareto_rank(scores[:, OBJECTIVES:])
        kept = np.lexsort((merit, scores[:, VIOLATION]))[: len(rows)]
        self.member_count = count = len(kept)
        pool.words[rows[:count], :width] = genomes[kept]
        pool.scores[rows[:count]] = scores[kept]
        if pool.objectives > 1:
            self.population.keys[:, FRONT] = np.inf
            self.population.keys[:count, FRONT] = merit[kept] - merit[kept[:1]]

    def best_members(self) -> Individuals:
        return Individuals.of(
            self.pool, ranked(self.pool, self.population.rows[: self.member_count])
        )

    @compiled
    def forget_scores(self) -> None:
        self._start_over()

    @python
    def _start_over(self) -> None:
        """A fresh copy of the strategy begins from the members, which are scored again."""
        initial = self.best_members().words if self.member_count else self._progress.unsent
        self._begin(self.strategy.context, initial)
        self.member_count = 0
        self.is_done = False

    @compiled
    def members(self, rows: Ints) -> int:
        for i in range(self.member_count):
            rows[i] = self.population.rows[i]
        return self.member_count
