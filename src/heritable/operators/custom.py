"""Users' own operators, as plain or Numba functions."""

import inspect
import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any, Self

import numba
import numpy as np
from numba import types

from heritable.checks import instance, whole
from heritable.native import Address, FloatRows, Floats, Ints, Struct, Words, compiled, python
from heritable.native.adapters import (
    CompiledCallback,
    generator_addresses,
    generator_at,
    is_compiled,
    point_type,
    result_type,
)
from heritable.native.machine import address_of, array_at, call_function
from heritable.operators.population import Population
from heritable.operators.rate_genes import CHANCE, PER_GENE, Limits
from heritable.operators.selection import Selection
from heritable.operators.stage import Block
from heritable.operators.survival import MOST_MEMBERS, Replacement, Survival
from heritable.operators.variation import (
    Crossover,
    Mutation,
    RateSource,
    gene_limits,
    one_rate,
)
from heritable.pool import COST, VIOLATION, Batch
from heritable.rates import RateSetting
from heritable.rng import Rng
from heritable.spaces.base import INVALID, Space

__all__ = ["CustomCrossover", "CustomMutation", "CustomSelection", "CustomSurvival"]

# The cells of a call's frame: two points' addresses, the rate, and the generator's addresses.
_FIRST, _SECOND, _RATE, _GENERATOR, _FRAME_CELLS = 0, 1, 2, 3, 7


class _Generator(Struct):
    """The NumPy generator that users' functions get. Reseeding keeps it free of lasting state."""

    state: Address

    transient = ("state",)

    def __init__(self) -> None:
        self.numpy = np.random.Generator(np.random.SFC64(0))
        self.state = self.numpy.bit_generator.ctypes.state_address

    def __reduce__(self) -> tuple[Any, ...]:
        return _Generator, ()

    @compiled
    def reseed(self, rng: Rng) -> None:
        words = array_at(self.state, 5, np.uint64)
        for i in range(4):
            words[i] = rng.word()
        words[4] = 0  # SFC64's flag for a buffered half word


class _Call(Struct):
    """Hands one or two points to a user's function and takes its answer back."""

    space: Space
    generator: _Generator
    frame: Ints
    adapter: Address

    transient = ("frame", "adapter")

    def __init__(
        self, function: Callable[..., Any], space: Space, parents: int, rate: bool
    ) -> None:
        self.function = function
        self.space = space
        self.parents = parents
        self.takes_rate = rate
        self.generator = _Generator()
        self._points = np.zeros(parents, space.dtype)
        first = self._points.ctypes.data
        cells = [first, first + (parents - 1) * space.point_bytes, 0]
        self.frame = np.array(cells + generator_addresses(self.generator.numpy))
        if is_compiled(function) and space.is_array:
            self._adapter = _adapt(function, space.dtype, parents, rate)
            self.adapter = self._adapter.address

    def __reduce__(self) -> tuple[Any, ...]:
        return _Call, (self.function, self.space, self.parents, self.takes_rate)

    @compiled
    def run(self, a: Words, b: Words, c: Words, d: Words, rate: float, rng: Rng) -> None:
        """From genomes `a` and `b` to `c` and `d`; `b` and `d` are empty for a mutation."""
        space, frame = self.space, self.frame
        self.generator.reseed(rng)
        space.unpack(a, frame[_FIRST])
        if len(b):
            space.unpack(b, frame[_SECOND])
        if self.adapter:
            array_at(address_of(frame), _FRAME_CELLS, np.float64)[_RATE] = rate
            call_function(self.adapter, address_of(frame))
        else:
            self._run_plain(rate)
        if space.pack(frame[_FIRST], c) == INVALID:
            self._refuse(0)
        if len(d) and space.pack(frame[_SECOND], d) == INVALID:
            self._refuse(1)

    @python
    def _run_plain(self, rate: float) -> None:
        space = self.space
        flats = self._points.copy()  # the function may keep what it gets
        points = [space.present(flats[i]) for i in range(self.parents)]
        arguments = [*points, rate] if self.takes_rate else points
        returned = self.function(*arguments, self.generator.numpy)
        if returned is None and space.is_array:  # the points are rows of `flats`
            self._points[...] = flats
            return
        if returned is not None:
            points = [returned] if self.parents == 1 else returned
        try:
            if not hasattr(points, "__len__") or len(points) != self.parents:
                raise ValueError("a crossover returns two children")
            self._points[...] = space.flatten(points)
        except ValueError as error:
            raise ValueError(f"{self._complaint(returned)}: {error}") from None

    @python
    def _refuse(self, child: int) -> None:
        raise ValueError(self._complaint(self._points[child]))

    def _complaint(self, returned: Any) -> str:
        name = getattr(self.function, "__name__", repr(self.function))
        return f"the operator {name} made {returned!r}, which is not in {self.space!r}"


@lru_cache(maxsize=64)
def _adapt(function: Any, dtype: np.dtype[Any], parents: int, takes_rate: bool) -> CompiledCallback:
    shape, length, item = dtype.shape, math.prod(dtype.shape), dtype.base.type
    arguments = [point_type(dtype)] * parents
    if takes_rate:
        arguments.append(types.float64)
    generator_type = types.NumPyRandomGeneratorType("NumPyRandomGeneratorType")
    in_place = result_type(function, *arguments, generator_type) == types.none
    call = _CALLS[parents, takes_rate]
    store = _store_nothing if in_place else _STORES[parents]

    def body(address: int) -> float:
        frame = array_at(address, _FRAME_CELLS, np.int64)
        a = array_at(frame[_FIRST], length, item).reshape(shape)
        b = array_at(frame[_SECOND], length, item).reshape(shape)
        rate = array_at(address, _FRAME_CELLS, np.float64)[_RATE]
        store(call(function, a, b, rate, generator_at(frame[_GENERATOR:])), a, b)
        return 0.0

    return CompiledCallback(body)


@compiled(allocates=True)
def _store_nothing(returned: Any, a: Any, b: Any) -> None:
    pass


@compiled(allocates=True)
def _store_one(returned: Any, a: Any, b: Any) -> None:
    child = np.asarray(returned)
    if child.shape != a.shape:
        raise ValueError("an operator made a point of the wrong length")
    for index in np.ndindex(a.shape):
        a[index] = child[index]


@compiled(allocates=True)
def _store_two(returned: Any, a: Any, b: Any) -> None:
    first, second = returned
    second = second.copy()  # it may be `a` itself
    _store_one(first, a, b)
    _store_one(second, b, a)


_STORES = {1: _store_one, 2: _store_two}
_CALLS = {
    (1, False): numba.njit(lambda f, a, b, rate, rng: f(a, rng)),
    (1, True): numba.njit(lambda f, a, b, rate, rng: f(a, rate, rng)),
    (2, False): numba.njit(lambda f, a, b, rate, rng: f(a, b, rng)),
}


def _argument_count(name: str, function: Any, forms: dict[int, str]) -> int:
    instance(name, function, Callable, "a function")
    parameters = inspect.signature(getattr(function, "py_func", function)).parameters.values()
    count = sum(p.default is p.empty and p.kind < p.VAR_POSITIONAL for p in parameters)
    if count not in forms:
        raise TypeError(f"{name} must take {' or '.join(forms.values())}, not {count} arguments")
    return count


class CustomMutation(Mutation):
    """Your own mutation, which changes `x` in place or returns the new point.

    `function(x, rng)` is applied to a child with probability `rate`. `function(x, rate, rng)` is
    applied to every child and given that child's rate, meant as a probability per gene. `rng` is
    a NumPy generator. Numbers that leave their bounds are clipped.
    """

    call: _Call
    takes_rate: bool

    single_threaded = True

    def __init__(self, function: Callable[..., Any], rate: RateSetting | None = None) -> None:
        super().__init__(one_rate("the rate of your own operator", rate))
        forms = {2: "(x, rng)", 3: "(x, rate, rng)"}
        self.function = function
        self.takes_rate = _argument_count("mutation", function, forms) == 3
        self.kind = PER_GENE if self.takes_rate else CHANCE

    def suits(self, space: Space) -> bool:
        return True

    def limits(self) -> Limits:
        return gene_limits(self.space.length) if self.takes_rate else super().limits()

    def prepare(self, rates: RateSource) -> None:
        self.call = _Call(self.function, self.space, 1, self.takes_rate)

    @compiled
    def apply(self, block: Block) -> None:
        for i in range(block.count):
            row = block.children[i]
            genome = self.genome(block, row)
            rate = self.chance.varied(block.pool, row, block.rng)
            used = self.takes_rate or block.rng.uniform() < rate
            self.chance.note(block.pool, row, used)
            if used:
                self.call.run(genome, genome[:0], genome, genome[:0], rate, block.rng)


class CustomCrossover(Crossover):
    """Your own crossover: `function(a, b, rng)` changes both in place or returns two children."""

    call: _Call

    single_threaded = True

    def __init__(self, function: Callable[..., Any], rate: RateSetting | None = None) -> None:
        super().__init__(one_rate("the rate of your own operator", rate))
        _argument_count("crossover", function, {3: "(a, b, rng)"})
        self.function = function

    def suits(self, space: Space) -> bool:
        return True

    def prepare(self, rates: RateSource) -> None:
        self.call = _Call(self.function, self.space, 2, False)

    @compiled(inline=True)
    def cross(self, a: Words, b: Words, c: Words, d: Words, block: Block) -> bool:
        self.call.run(a, b, c, d, 1.0, block.rng)
        return True


class CustomSelection(Selection):
    """Your own selection: `function(costs, count, rng)` returns `count` members' indices.

    Lower costs are better, whichever way the run goes; they are infinite for unscored members.
    A member that breaks a constraint costs more than any that does not.
    """

    generator: _Generator
    picks: Ints
    wanted: int
    taken: int

    transient = ("picks",)
    single_threaded = True

    def __init__(self, function: Callable[..., Any]) -> None:
        _argument_count("selection", function, {3: "(costs, count, rng)"})
        self.function = function

    def bind(self, population: Population, maximizing: bool) -> Self:
        bound = super().bind(population, maximizing)
        bound.generator = _Generator()
        return bound

    @compiled
    def prepare(self, count: int) -> None:
        self.wanted = count
        self.taken = 0

    @compiled
    def apply(self, block: Block) -> None:
        if self.taken == 0:
            self.generator.reseed(block.rng)
            self._pick()
        for i in range(block.parent_count()):
            block.parents[i] = self.population.rows[self.picks[self.taken + i]]
        self.taken += block.parent_count()

    @python
    def _pick(self) -> None:
        costs = _penalised(self.population.keys)
        self.picks = _ask_for_indices(
            "selection", self.function, costs, self.wanted, self.generator
        )


def _ask_for_indices(
    slot: str, function: Callable[..., Any], costs: Any, count: int, generator: _Generator
) -> Ints:
    picks = np.asarray(function(costs, count, generator.numpy))
    is_index = picks.dtype.kind in "iu" and ((picks >= 0) & (picks < len(costs))).all()
    if picks.shape != (count,) or not is_index:
        raise ValueError(f"{slot} must return {count} indices below {len(costs)}, not {picks!r}")
    return picks.astype(np.int64)


class CustomSurvival(Survival):
    """Your own survival: `function(costs, count, rng)` returns the indices of `count` survivors.

    `costs` has the `count` parents and then `offspring` children, by default as many. Lower is
    better, and a point that breaks a constraint costs more than any that does not. An index may
    repeat.
    """

    def __init__(self, function: Callable[..., Any], offspring: int | None = None) -> None:
        _argument_count("survival", function, {3: "(costs, count, rng)"})
        self.function = function
        self.offspring = (
            None if offspring is None else whole("offspring", offspring, 1, MOST_MEMBERS)
        )

    def bind(self, population: Population) -> Replacement:
        return _Chosen(self.function, population, self.offspring or len(population.rows))


class _Chosen(Replacement):
    generator: _Generator
    children: Ints

    transient = ("children",)
    elitist = False  # as far as can be known

    def __init__(
        self, function: Callable[..., Any], population: Population, offspring: int
    ) -> None:
        self.function = function
        self.population = population
        self.offspring = offspring
        self.generator = _Generator()
        self.children = np.zeros(max(offspring, len(population.rows)), np.int64)

    @compiled
    def found(self, batch: Batch) -> None:
        for place in range(len(self.population.rows)):
            self.population.admit(place, batch, place)

    @compiled
    def apply(self, batch: Batch, rng: Rng) -> None:
        self.generator.reseed(rng)
        for i in range(batch.count):
            self.children[i] = batch.rows[i]
        self._choose(batch.count)

    @python
    def _choose(self, children: int) -> None:
        population, pool, members = self.population, self.population.pool, self.population.rows
        rows = np.append(members, self.children[:children])
        costs = _penalised(pool.scores[rows])
        rows = rows[
            _ask_for_indices("survival", self.function, costs, len(members), self.generator)
        ]
        pool.words[members] = pool.words[rows]
        pool.scores[members] = pool.scores[rows]
        population.keys[:] = pool.scores[members, : COST + 1]
        population.changed_count += len(members)


def _penalised(scores: FloatRows) -> Floats:
    """Costs in which an infeasible point has the worst feasible cost plus its violation (Deb,
    2000), so that they rank as the engine does."""
    costs, violations = scores[:, COST], scores[:, VIOLATION]
    worst = costs[violations == 0].max() if (violations == 0).any() else 0.0
    penalised = np.maximum(worst + violations, np.nextafter(worst, np.inf))
    return np.where(violations == 0, costs, penalised)
