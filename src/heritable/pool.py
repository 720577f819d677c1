"""The memory of a search: one row of words and one row of scores per individual.

Strategies hold row numbers and exchange them, so surviving never copies a genome. A row is the
space's genome followed by whatever columns the strategy claims, such as rate genes. Where the
search works in a normal form that has other genomes, the user's genome lies between the two.
"""

from typing import Any

import numpy as np
from numba import uint64

from heritable.constraint_table import ConstraintTable
from heritable.details import Details
from heritable.native import FloatRows, Floats, Ints, Struct, WordRows, Words, compiled
from heritable.native.machine import view
from heritable.spaces.base import Space
from heritable.spaces.normal_form import NormalForm, as_given

# Columns of scores. A cost is a fitness with its sign set so that lower is better. A point that
# has no usable fitness has an infinite cost, and an infinite violation too unless it is known to
# miss the constraints: that violation still leads the search inside.
# With several objectives, COST is the first one's, and the columns from OBJECTIVES on hold all.
VIOLATION, COST, TIMES_EVALUATED, OBJECTIVES = 0, 1, 2, 3

MOST_BYTES = 16 * 2**30
_LINE_WORDS = 8


@compiled(inline=True)
def ahead(violation: Any, cost: Any, other_violation: Any, other_cost: Any) -> bool:
    """The one ordering of scores: less violation wins, and then less cost."""
    return (violation < other_violation) | ((violation == other_violation) & (cost < other_cost))


@compiled(inline=True)
def copy_words(source: Words, target: Words) -> None:
    for i in range(len(source)):
        target[i] = source[i]


class Pool(Struct):
    """Claim rows and columns while building a strategy; the search then calls `allocate`."""

    form: NormalForm
    space: Space  # that the strategy works in
    given: Space  # that the user stated
    given_column: int
    words: WordRows
    scores: FloatRows
    constraints: ConstraintTable
    details: Details
    objectives: int
    best: int  # the row holding a copy of the best point scored so far

    transient = ("form",)

    def __init__(
        self, space: Space | NormalForm, objectives: int = 1, start: Words | None = None
    ) -> None:
        """`start` is the genome about which open variables have their windows."""
        self.form = form = space if isinstance(space, NormalForm) else as_given(space)
        self.space = form.space if start is None else form.space.starting_at(start)
        self.given = form.given
        self.objectives = objectives
        self.constraints = ConstraintTable()
        self.details = Details()
        self.row_count = 0
        self.column_count = form.space.width
        self.given_column = self.claim_columns(form.given.width) if form.is_recoded else 0
        self.best = int(self.claim_rows(1)[0])

    def claim_rows(self, count: int) -> Ints:
        self.row_count += count
        self._check_size()
        return np.arange(self.row_count - count, self.row_count)

    def claim_columns(self, count: int) -> int:
        """Returns the first of the columns. They start at zero and travel with the genome."""
        self.column_count += count
        self._check_size()
        return self.column_count - count

    def _check_size(self) -> None:
        if (size := 8 * self.row_count * self.column_count) > MOST_BYTES:
            raise ValueError(
                f"the population needs {size / 2**30:,.0f} GiB or more for {self.space!r}, "
                f"and the limit is {MOST_BYTES // 2**30} GiB"
            )

    def allocate(self) -> None:
        size = self.row_count * self.column_count
        memory = np.zeros(size + _LINE_WORDS, np.uint64)
        aligned = -(memory.ctypes.data // 8) % _LINE_WORDS
        self.words = memory[aligned : aligned + size].reshape(self.row_count, self.column_count)
        columns = OBJECTIVES + (self.objectives if self.objectives > 1 else 0)
        self.scores = np.full((self.row_count, columns), np.inf)
        self.scores[:, TIMES_EVALUATED] = 0
        self.constraints.resize(self.row_count)

    def extend(self, count: int) -> Ints:
        """More rows for a pool that is in use. This moves `words` and `scores`."""
        words = self.words
        scores = self.scores
        rows = self.claim_rows(count)
        self.allocate()
        self.words[: len(words)] = words
        self.scores[: len(scores)] = scores
        return rows

    @compiled(inline=True)
    def columns(self, row: int, first: int, count: int) -> Words:
        return view(self.words, row * self.words.shape[1] + first, count, np.uint64)

    @compiled(inline=True)
    def genome(self, row: int) -> Words:
        """The row's point, without the strategy's columns."""
        return self.columns(row, 0, self.space.width)

    @compiled(inline=True)
    def given_genome(self, row: int) -> Words:
        """The same point in the user's space. It is up to date in the ledger's entries only."""
        return self.columns(row, self.given_column, self.given.width)

    @compiled(inline=True)
    def floats(self, row: int) -> Floats:
        """The whole row, read as float64."""
        width = self.words.shape[1]
        return view(self.words, row * width, width, np.float64)

    @compiled(inline=True)
    def cost(self, row: int) -> float:
        return self.scores[uint64(row), COST]

    @compiled(inline=True)
    def better(self, row: int, other: int) -> bool:
        scores = self.scores
        a = uint64(row)
        b = uint64(other)
        return ahead(scores[a, VIOLATION], scores[a, COST], scores[b, VIOLATION], scores[b, COST])

    @compiled
    def copy(self, source: int, target: int) -> None:
        """Copy a whole row with its scores and constraints."""
        width = self.words.shape[1]
        copy_words(self.columns(source, 0, width), self.columns(target, 0, width))
        for column in range(self.scores.shape[1]):
            self.scores[target, column] = self.scores[source, column]
        self.constraints.copy(source, target)


class Batch(Struct):
    """Candidates between `ask` and `tell`: the first `count` of `rows`.

    The rows belong to the batch. A strategy keeps a candidate by copying it, or by giving the
    batch one of its own rows in exchange.
    """

    rows: Ints
    count: int

    def __init__(self, pool: Pool, capacity: int) -> None:
        self.rows = pool.claim_rows(capacity)

    @compiled(inline=True)
    def exchange(self, index: int, row: int) -> int:
        """Take candidate `index`'s row, leaving `row` in its place."""
        taken = self.rows[uint64(index)]
        self.rows[uint64(index)] = row
        return taken
