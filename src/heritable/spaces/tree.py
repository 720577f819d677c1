"""Expressions over the user's own functions, for genetic programming (Koza, 1992)."""

import contextlib
import math
from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from numba import types, uint64
from numpy.typing import NDArray

from heritable.checks import instance, whole
from heritable.native import Floats, IntRows, Ints, Word, WordRows, Words, compiled
from heritable.native.machine import array_at, view
from heritable.rng import Rng, mix
from heritable.spaces.base import CLIPPED, HASH_WEIGHTS, INSIDE, INVALID, Features, Measure, Space
from heritable.spaces.box import Numbers
from heritable.spaces.composite import fields_of
from heritable.spaces.expression import Expression
from heritable.spaces.grammar import Grammar
from heritable.spaces.notation import read
from heritable.spaces.symbols import EVOLVING, FIXED
from heritable.words import counted

Int16s = Annotated[NDArray[np.int16], types.int16[::1]]

MOST_NODES = 10_000
NOT_EVOLVING = -1
_FEW_TREES = 2**20  # A run may use up so many, and then needs each about equally likely.


class Tree(Space):
    """Expressions of up to `max_size` nodes. The fitness receives an `Expression`.

    functions: a list, or a dict by name, of functions. One may be a pair (function, arity), or a
        triple (function, argument types, result type). Otherwise its signature decides both.
    terminals: a list of variables' names, numbers, and spaces such as `Reals(-1, 1)` for constants
        that evolve. A pair (terminal, type) gives one a type, and (name, value) names a constant.
    returns: the type of the whole, if there are types.
    """

    # A genome is the number of nodes, each node's symbol as an int16 and, if any constants evolve,
    # each node's value as a float64. Nodes are in prefix order, and what follows them is ignored.
    # The flat form is the same, with zeros for all that is ignored.
    max_size: int
    value_count: int  # `max_size`, or 0 if no constants evolve
    root: int  # its type
    arities: Ints  # by symbol, as are the next six
    results: Ints
    arguments: IntRows
    least_sizes: Ints
    constant_of: Ints  # the place of its space in `constants`, or NOT_EVOLVING
    tags: Words  # for keys, in which a number counts the same whether it is fixed or evolving
    fixed_values: Floats
    constants: list[Numbers]
    by_type: Ints  # the symbols by type, and then by least size
    starts: IntRows  # by type, where its symbols begin, where those with arguments do, and the end
    size_odds: Floats  # the chance that a random tree is allowed up to so many nodes

    def __init__(
        self, functions: Any, terminals: Any, max_size: int = 100, returns: Any = None
    ) -> None:
        self.max_size = most = whole("max_size", max_size, 1, MOST_NODES)
        self.grammar = grammar = Grammar(functions, terminals, returns)
        if most < (least := grammar.least_sizes[grammar.root]):
            raise ValueError(f"max_size is {most}, but the smallest tree has {least} nodes")
        self._tabulate_types()
        self._tabulate_constants()
        self.value_count = most * bool(self.constants)
        fields = [("f0", np.int64), ("f1", np.int16, (most,)), ("f2", float, (self.value_count,))]
        self.dtype = np.dtype(fields, align=True)
        self.length = most
        self.point_bytes = self.dtype.itemsize
        self.width = self.point_bytes // 8
        counts = grammar.counts(most)
        self._point_count = math.inf if counts is None else float(counts.sum())
        if counts is None or self._point_count > _FEW_TREES:
            counts = (np.arange(most + 1) >= least) / (np.arange(most + 1) + 2)
        self.size_odds = np.cumsum(counts) / np.cumsum(counts)[-1]

    def _tabulate_types(self) -> None:
        grammar, symbols, number = self.grammar, self.grammar.symbols, self.grammar.types.index
        self.root = number(grammar.root)
        self.arities = np.maximum(grammar.kinds, 0)
        self.results = np.array([number(str(symbol.result)) for symbol in symbols])
        self.arguments = np.zeros((len(symbols), self.arities.max()), np.int64)
        for row, symbol in zip(self.arguments, symbols, strict=True):
            row[: len(symbol.arguments)] = [number(str(kind)) for kind in symbol.arguments]
        least = [1 + sum(grammar.least_sizes[kind] for kind in s.arguments) for s in symbols]
        self.least_sizes = np.array([min(size, MOST_NODES + 1) for size in least])
        self.by_type = order = np.lexsort((self.least_sizes, self.results))
        groups = (2 * self.results + (self.arities > 0))[order]
        self.starts = np.searchsorted(
            groups, 2 * np.arange(len(grammar.types))[:, None] + [0, 1, 2]
        )

    def _tabulate_constants(self) -> None:
        grammar = self.grammar
        count = len(self.arities)
        self.constants = [grammar.symbols[i].value for i in grammar.evolving]
        self.constant_of = np.full(count, NOT_EVOLVING)
        self.constant_of[grammar.evolving] = range(len(self.constants))
        self.fixed_values = np.zeros(count)
        labels = list[Any](grammar.tokens)
        for i, (symbol, item) in enumerate(zip(grammar.symbols, grammar.items, strict=True)):
            if symbol.kind == EVOLVING:
                labels[i] = item
            elif symbol.kind == FIXED and symbol.name is None:
                with contextlib.suppress(OverflowError):
                    if float(item) == item:
                        labels[i] = type(item)
                        self.fixed_values[i] = item
        places = {label: place for place, label in enumerate(labels)}
        words = np.random.SeedSequence(0).generate_state(count, np.uint64).astype(np.uint64)
        self.tags = words[[places[label] for label in labels]]

    def __repr__(self) -> str:
        functions, terminals = self.grammar.describe()
        returns = f", returns={self.grammar.root}" * (len(self.grammar.types) > 1)
        return f"Tree([{functions}], [{terminals}], max_size={self.max_size}{returns})"

    @property
    def bounds(self) -> tuple[NDArray[np.float64], ...]:
        return tuple(ends for space in self.constants for ends in space.bounds)

    @property
    def point_count(self) -> float:
        return self._point_count

    @property
    def is_numeric(self) -> bool:
        return False

    @property
    def neighbour_count(self) -> int:
        return 4 * self.max_size

    def new_measure(self) -> Measure:
        return _UnsharedNodes(self)

    def features(self, genomes: WordRows) -> Features:
        raise ValueError("importance takes no trees, as their nodes are not variables")

    def describe(self, point: Any) -> tuple[Any, str]:
        return point, f"a tree of up to {counted(self.max_size, 'node')}"

    def from_cell(self, cell: Any) -> Any:
        """A file gives a lone constant back as a number."""
        return repr(cell) if type(cell) in (bool, int, float) else cell

    def present(self, flat: Any) -> Expression:
        size, symbols, values = fields_of(flat)
        return Expression(self.grammar, symbols[:size].tolist(), values[:size].tolist())

    def present_batch(self, flats: NDArray[Any]) -> Any:
        return self.present_each(flats)

    def parse(self, text: str) -> Expression:
        """The expression that prints as `text`."""
        return self.present(self.decode(self.encode([text], "text"))[0])

    def flatten(self, points: Sequence[Any]) -> NDArray[Any]:
        """A point may be text, or an expression of another `Tree` with the same names."""
        flats = np.zeros(len(points), self.dtype)
        for flat, point in zip(flats, points, strict=True):
            if not isinstance(point, Expression | str):
                raise ValueError("it is not an expression, or the text of one")
            tokens = point.tokens() if isinstance(point, Expression) else read(point)
            if (size := len(tokens)) > self.max_size:
                raise ValueError(f"it has {size} nodes")
            symbols, values = self.grammar.resolve(tokens, self.grammar.root)
            flat["f0"] = size
            flat["f1"][:size] = symbols
            flat["f2"][:size] = values[: self.value_count]
        return flats

    def adopt(self, flats: NDArray[Any], old: Space, rng: np.random.Generator) -> NDArray[Any]:
        """A tree that this space cannot hold gives way to a random one."""
        adopted = self.random_points(len(flats), rng)
        before: Tree = instance("the old space", old, Tree, "a Tree")
        for row, expression in enumerate(before.present_batch(flats)):
            with contextlib.suppress(ValueError):
                adopted[row] = self.flatten([expression])[0]
        return adopted

    @compiled(inline=True)
    def size(self, genome: Words) -> int:
        return view(genome, 0, 1, np.int64)[0]

    @compiled(inline=True)
    def symbols(self, genome: Words) -> Int16s:
        return view(genome, 1, self.max_size, np.int16)

    @compiled(inline=True)
    def values(self, genome: Words) -> Floats:
        return view(genome, self.width - self.value_count, self.value_count, np.float64)

    @compiled(inline=True)
    def type_at(self, genome: Words, node: int) -> int:
        return self.results[self.symbols(genome)[node]]

    @compiled(inline=True)
    def least_size(self, kind: int) -> int:
        return self.least_sizes[self.by_type[self.starts[kind, 0]]]

    @compiled
    def end(self, genome: Words, node: int) -> int:
        """One past the last node of the subtree at `node`."""
        symbols = self.symbols(genome)
        arities = self.arities
        missing = 1
        while missing:
            missing += arities[uint64(symbols[uint64(node)])] - 1
            node += 1
        return node

    @compiled
    def move(self, source: Words, first: int, count: int, target: Words, place: int) -> None:
        """Copy `count` nodes from `first` on to `place` on. The two stretches may overlap."""
        old = self.symbols(source)
        new = self.symbols(target)
        old_values = self.values(source)
        new_values = self.values(target)
        for step in range(count):
            i = count - 1 - step if place > first else step
            new[uint64(place + i)] = old[uint64(first + i)]
            if len(new_values):
                new_values[uint64(place + i)] = old_values[uint64(first + i)]

    @compiled
    def copy(self, source: Words, target: Words) -> None:
        target[0] = source[0]
        self.move(source, 0, self.size(source), target, 0)

    @compiled
    def resize(self, genome: Words, start: int, end: int, count: int) -> None:
        """Turn the nodes from `start` to before `end` into `count` slots, which must fit."""
        size = self.size(genome)
        self.move(genome, end, size - end, genome, start + count)
        genome[0] = size - end + start + count

    @compiled
    def splice(self, genome: Words, node: int, donor: Words, donor_node: int) -> bool:
        """Replace a subtree by one of another genome, if that fits and has the same type."""
        end, count = self.end(genome, node), self.end(donor, donor_node) - donor_node
        fits = self.size(genome) - (end - node) + count <= self.max_size
        if not fits or self.type_at(genome, node) != self.type_at(donor, donor_node):
            return False
        self.resize(genome, node, end, count)
        self.move(donor, donor_node, count, genome, node)
        return True

    @compiled
    def grow(self, genome: Words, node: int, most: int, rng: Rng) -> None:
        """Replace a subtree by a random one of nearly `most` nodes, or of what its type needs."""
        end = self.end(genome, node)
        kind = self.type_at(genome, node)
        most = min(max(most, self.least_size(kind)), self.max_size - self.size(genome) + end - node)
        self.resize(genome, node, end, 0)
        self.sprout(genome, node, kind, most, rng)

    @compiled
    def sprout(self, genome: Words, start: int, kind: int, most: int, rng: Rng) -> int:
        """Insert a random subtree of up to `most` nodes, for which there is room; returns its end.

        Each subtree that is still to grow has a stretch of slots. The first slot holds its type, as
        a negative number, and the others hold zero. Its root shares the rest among its arguments.
        """
        symbols = self.symbols(genome)
        node = start
        stop = start + most
        self.resize(genome, start, start, most)
        for i in range(start, stop):
            symbols[i] = 0
        symbols[start] = -1 - kind
        while start < stop:
            kind = -1 - symbols[start]
            room = 1
            while start + room < stop and symbols[start + room] == 0:
                room += 1
            symbol = self._fitting_symbol(kind, room, rng)
            self.put(genome, node, symbol, rng)
            arity = self.arities[symbol]
            spare = room - self.least_sizes[symbol]
            node = node + 1
            start = start + (1 if arity else room)
            place = start
            for i in range(arity):
                share = spare
                for _ in range(arity - 1 - i):
                    share = min(share, rng.below(spare + 1))
                symbols[place] = -1 - self.arguments[symbol, i]
                spare = spare - share
                place += self.least_size(self.arguments[symbol, i]) + share
        self.resize(genome, node, stop, 0)
        return node

    @compiled(inline=True)
    def _fitting_symbol(self, kind: int, room: int, rng: Rng) -> int:
        """A random function of this type that has room for its arguments, or else a terminal."""
        first = self.starts[kind, 0]
        functions = self.starts[kind, 1]
        stop = self.starts[kind, 2]
        while self.least_sizes[self.by_type[stop - 1]] > room:
            stop -= 1
        first = functions if stop > functions else first
        return self.by_type[first + rng.below(stop - first)]

    @compiled
    def put(self, genome: Words, node: int, symbol: int, rng: Rng) -> None:
        """Write one node, with a random value if it is an evolving constant."""
        self.symbols(genome)[node] = symbol
        if self.constant_of[symbol] != NOT_EVOLVING:
            space = self.constants[self.constant_of[symbol]]
            self.values(genome)[node] = space.value_of(0, space.draw(0, rng))

    @compiled
    def sample(self, genome: Words, rng: Rng) -> None:
        """Nearly all trees are as large as allowed, so small sizes are given better odds."""
        most = 1
        drawn = rng.uniform()
        while self.size_odds[most] <= drawn:
            most += 1
        genome[0] = 0
        self.sprout(genome, 0, self.root, most, rng)

    @compiled(inline=True)
    def node_key(self, genome: Words, node: int) -> Word:
        symbol = min(uint64(self.symbols(genome)[node]), uint64(len(self.tags) - 1))
        evolves = self.constant_of[symbol] != NOT_EVOLVING
        value = self.values(genome)[node] + 0.0 if evolves else self.fixed_values[symbol]
        return self.tags[symbol] ^ np.float64(value).view(np.uint64)

    @compiled
    def key(self, genome: Words) -> Word:
        total = HASH_WEIGHTS[0]
        for node in range(min(self.size(genome), self.max_size)):
            total = mix(total + self.node_key(genome, node))
        return total

    @compiled
    def _tidy(self, source: Words, target: Words) -> bool:
        """Copy a tree, with zeros for all that is ignored. Returns False if it is no tree."""
        for i in range(self.width):
            target[i] = 0
        size = self.size(source)
        missing = 1
        old = self.symbols(source)
        new = self.symbols(target)
        for node in range(size if size <= self.max_size else 0):
            if not (missing and 0 <= old[node] < len(self.arities)):
                return False
            new[node] = symbol = old[node]
            missing += self.arities[symbol] - 1
            if self.constant_of[symbol] != NOT_EVOLVING:
                self.values(target)[node] = self.values(source)[node] + 0.0
        target[0] = 0 if missing else size
        return missing == 0

    @compiled
    def unpack(self, genome: Words, flat: int) -> None:
        self._tidy(genome, array_at(flat, self.width, np.uint64))

    @compiled
    def pack(self, flat: int, genome: Words) -> int:
        is_tree = self._tidy(array_at(flat, self.width, np.uint64), genome)
        if not is_tree or self.type_at(genome, 0) != self.root:
            return INVALID
        symbols = self.symbols(genome)
        values = self.values(genome)
        found = INSIDE
        for node in range(self.size(genome)):
            symbol = symbols[node]
            child = node + 1
            for i in range(self.arities[symbol] if len(self.starts) > 1 else 0):
                if self.type_at(genome, child) != self.arguments[symbol, i]:
                    return INVALID
                child = self.end(genome, child)
            if self.constant_of[symbol] != NOT_EVOLVING:
                space = self.constants[self.constant_of[symbol]]
                gene, own = space.gene_of(0, values[node])
                if own == CLIPPED:
                    values[node] = space.value_of(0, gene)
                found = max(found, own)
        return found


class _UnsharedNodes(Measure):
    """The share of two trees' nodes that do not match when one is laid over the other."""

    space: Tree

    def __init__(self, space: Tree) -> None:
        super().__init__(space)
        self.space = space

    @compiled
    def between(self, a: Words, b: Words) -> float:
        space, i, j, shared = self.space, 0, 0, 0
        while i < space.size(a):
            one, other = space.symbols(a)[i], space.symbols(b)[j]
            shared += space.node_key(a, i) == space.node_key(b, j)
            if space.arities[one] == space.arities[other]:
                i = i + 1
                j = j + 1
            else:
                i = space.end(a, i)
                j = space.end(b, j)
        return 1 - 2 * shared / (space.size(a) + space.size(b))
