"""Schemata over any alphabet, and how many members one should have a generation later."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from heritable.theory import checks, selection
from heritable.theory.checks import Floats
from heritable.theory.crossover import uncrossed

# Strings, or an array with one row per individual.
Population = Sequence[str] | ArrayLike
Rates = ArrayLike  # one number, or one per position or cut


def _spell(symbol: object) -> str:
    """Symbols are compared as text, so that "1", 1 and True are the same one."""
    return str(int(symbol) if isinstance(symbol, bool | np.bool_) else symbol)


class Schema:
    """The strings that agree with `pattern` wherever it is not `wildcard`.

    `pattern` and `alphabet` are strings, or sequences if a symbol is longer than one character.
    Expectations are for roulette, one-point crossover, and a mutation that turns a symbol into
    any other with equal chance. Rates are one number, or one per position or cut.
    """

    def __init__(
        self, pattern: Iterable[object], alphabet: Iterable[object] = "01", wildcard: object = "#"
    ) -> None:
        self.pattern = tuple(map(_spell, pattern))
        self.alphabet = tuple(map(_spell, alphabet))
        self.wildcard = _spell(wildcard)
        symbols = {*self.alphabet, self.wildcard}
        if len(self.alphabet) < 2 or len(symbols) != len(self.alphabet) + 1:
            raise ValueError(
                "alphabet needs two or more symbols, with no repeats and without the wildcard"
            )
        if not self.pattern:
            raise ValueError("pattern is empty")
        for position, symbol in enumerate(self.pattern):
            if symbol not in symbols:
                raise ValueError(
                    f"pattern has {symbol!r} at position {position}, which is neither in the "
                    f"alphabet nor the wildcard {self.wildcard!r}"
                )
        self.fixed = [at for at, symbol in enumerate(self.pattern) if symbol != self.wildcard]

    def __repr__(self) -> str:
        return f"Schema({self.pattern}, alphabet={self.alphabet}, wildcard={self.wildcard!r})"

    @property
    def order(self) -> int:
        """The number of fixed positions."""
        return len(self.fixed)

    @property
    def defining_length(self) -> int:
        """The distance from the first fixed position to the last: the cuts that can break it."""
        return self.fixed[-1] - self.fixed[0] if self.fixed else 0

    @property
    def size(self) -> int:
        """The number of members."""
        return len(self.alphabet) ** (len(self.pattern) - self.order)

    def members(self) -> Iterator[str | tuple[str, ...]]:
        """Yield the members in dictionary order: as strings if every symbol is one character."""
        words = product(*(self.alphabet if s == self.wildcard else [s] for s in self.pattern))
        return map("".join, words) if all(len(s) == 1 for s in self.alphabet) else words

    def matches(self, population: Population) -> NDArray[np.bool_]:
        """Whether each individual is a member."""
        return np.asarray(self._agreement(population).all(axis=1))

    def count(self, population: Population) -> int:
        """m(H): the number of individuals that are members."""
        return int(self.matches(population).sum())

    def fitness(self, population: Population, fitness: ArrayLike) -> float:
        """f(H): the mean fitness of the individuals that are members; NaN if there are none."""
        member = self.matches(population)
        scores = checks.vector(fitness, "fitness", len(member))[member]
        return float(scores.mean()) if len(scores) else np.nan

    def bound(
        self, population: Population, fitness: ArrayLike, mutation: Rates = 0, crossover: Rates = 0
    ) -> float:
        """The schema theorem's lower bound on `expected`: members selected and left unharmed."""
        member = self.matches(population)
        flips, weights = self._rates(mutation, crossover)
        inside = weights[self.fixed[0] : self.fixed[-1]] if self.fixed else weights[:0]
        selected = len(member) * _chances(fitness, len(member))[member].sum()
        return float(selected * uncrossed(inside) * np.prod(1 - flips))

    def expected(
        self, population: Population, fitness: ArrayLike, mutation: Rates = 0, crossover: Rates = 0
    ) -> float:
        """The exact expected count in the next generation, newly made members included."""
        agrees = self._agreement(population)
        chances = _chances(fitness, len(agrees))
        flips, weights = self._rates(mutation, crossover)
        # The chance that each inherited symbol is the schema's once mutation is over.
        right = np.where(agrees, 1 - flips, flips / (len(self.alphabet) - 1))
        # Entry j: the chance that a parent supplies the first j fixed symbols, or all the others.
        heads = np.r_[1, chances @ right.cumprod(axis=1)]
        tails = np.r_[(chances @ right[:, ::-1].cumprod(axis=1))[::-1], 1]
        fixed_before_cut = np.searchsorted(self.fixed, np.arange(1, len(self.pattern)))
        crossed = weights @ (heads * tails)[fixed_before_cut]
        return float(len(agrees) * (uncrossed(weights) * heads[-1] + crossed))

    def _rates(self, mutation: Rates, crossover: Rates) -> tuple[Floats, Floats]:
        """The mutation rate at each fixed position, and the chance that a pair uses each cut."""
        length = len(self.pattern)
        flips = checks.rates(mutation, "mutation", length, "position")[self.fixed]
        return flips, checks.rates(crossover, "crossover", length - 1, "cut") / (length - 1)

    def _agreement(self, population: Population) -> NDArray[np.bool_]:
        """Whether each individual (row) has the schema's symbol at each fixed position."""
        length = len(self.pattern)
        rows = np.asarray(population)
        if rows.ndim == 1 and rows.dtype.kind == "U":
            wrong = np.flatnonzero(np.strings.str_len(rows) != length)
            if len(wrong):
                raise ValueError(f"individual {wrong[0]} does not have {length} symbols")
            rows = rows.astype(f"U{length}").view("U1").reshape(-1, length)
        if rows.shape[1:] != (length,) or len(rows) == 0:
            raise ValueError(
                f"population must be strings or rows of {length} symbols, not shape {rows.shape}"
            )
        value_of = self._values_in(rows)
        agrees = np.zeros((len(rows), self.order), dtype=bool)
        for column, position in enumerate(self.fixed):
            if self.pattern[position] in value_of:
                agrees[:, column] = rows[:, position] == value_of[self.pattern[position]]
        return agrees

    def _values_in(self, rows: NDArray[Any]) -> dict[str, Any]:
        """How the rows write each symbol. A pass per symbol is quicker than `np.unique`."""
        value_of = {}
        known = np.zeros(rows.shape, bool)
        while not known.all():
            value = rows.flat[known.argmin()]
            if _spell(value) not in self.alphabet or value != value:  # NaN would never be known
                raise ValueError(f"population has {_spell(value)!r}, which is not in the alphabet")
            value_of[_spell(value)] = value
            known |= rows == value
        return value_of


def _chances(fitness: ArrayLike, size: int) -> Floats:
    """The chance that one spin of the roulette picks each individual."""
    equal = np.full(size, 1 / size)
    return equal * selection.proportional(equal, checks.vector(fitness, "fitness", size))
