"""Operators for trees. Each keeps a tree's types, and keeps it within the maximum size."""

import math

from heritable.native import Words, compiled
from heritable.operators.rate_genes import Limits, OperatorRate
from heritable.operators.stage import Block
from heritable.operators.variation import Crossover, Mutation, RateSource, one_rate
from heritable.rates import Coded, RateSetting, read_rate
from heritable.rng import Rng
from heritable.spaces.base import Space
from heritable.spaces.tree import NOT_EVOLVING, Tree

__all__ = ["SubtreeCrossover", "TreeMutation"]

MUTATIONS = ("subtree", "point", "hoist", "insertion", "constant")
_SUBTREE, _POINT, _HOIST, _INSERTION, _CONSTANT = range(len(MUTATIONS))

_MOST_TRIES = 16  # to find a place where a change is possible
_FUNCTION_BIAS = 0.8  # the chance that crossover passes over a terminal
_FINEST_STEP = 1e-4  # of a constant, as a share of its range
_EACH_KIND = (0.02, 0.2, 0.8)  # the limits of an evolving rate of one kind of mutation


@compiled(inline=True)
def _small_size(rng: Rng) -> int:
    """Half of the sizes are below 3, and one in n is 2n - 1 or more."""
    return int(2 / (1 - rng.uniform())) - 1


@compiled
def _crossing_point(space: Tree, genome: Words, rng: Rng) -> int:
    """Most nodes are terminals, and exchanging those does little that mutation does not."""
    while True:
        node = rng.below(space.size(genome))
        if space.arities[space.symbols(genome)[node]] or rng.uniform() >= _FUNCTION_BIAS:
            return node


@compiled
def cross_subtrees(space: Tree, genome: Words, donor: Words, rng: Rng) -> None:
    node = _crossing_point(space, genome, rng)
    for _ in range(_MOST_TRIES):
        if space.splice(genome, node, donor, _crossing_point(space, donor, rng)):
            return


@compiled
def mutate_subtree(space: Tree, genome: Words, rng: Rng) -> None:
    space.grow(genome, rng.below(space.size(genome)), _small_size(rng), rng)


@compiled
def _random_like(space: Tree, genome: Words, node: int, has_arguments: bool, rng: Rng) -> int:
    """A random symbol of the node's type, or -1 if there is none."""
    starts = space.starts[space.type_at(genome, node)]
    first, stop = (starts[1], starts[2]) if has_arguments else (starts[0], starts[1])
    return space.by_type[first + rng.below(stop - first)] if first < stop else -1


@compiled
def mutate_point(space: Tree, genome: Words, rng: Rng) -> None:
    """Give one node another symbol that takes the same arguments."""
    for _ in range(_MOST_TRIES):
        node = rng.below(space.size(genome))
        old = space.symbols(genome)[node]
        new = _random_like(space, genome, node, space.arities[old] > 0, rng)
        fits = space.arities[new] == space.arities[old]
        for i in range(space.arities[old]):
            fits &= space.arguments[new, i] == space.arguments[old, i]
        if fits and (new != old or space.constant_of[new] != NOT_EVOLVING):
            space.put(genome, node, new, rng)
            return


@compiled
def hoist(space: Tree, genome: Words, rng: Rng) -> None:
    """Replace a subtree by a part of itself."""
    for _ in range(_MOST_TRIES):
        node = rng.below(space.size(genome))
        end = space.end(genome, node)
        part = node + 1 + rng.below(end - node - 1)
        if part < end and space.type_at(genome, part) == space.type_at(genome, node):
            space.resize(genome, space.end(genome, part), end, 0)
            space.resize(genome, node, part, 0)
            return


@compiled
def insert_node(space: Tree, genome: Words, rng: Rng) -> None:
    """Make a subtree an argument of a new function, whose other arguments are small and random."""
    join_subtrees(space, genome, genome[:0], rng)


@compiled
def join_subtrees(space: Tree, genome: Words, donor: Words, rng: Rng) -> None:
    """As `insert_node`, but the other arguments come from `donor`, if there is one and they fit."""
    for _ in range(_MOST_TRIES):
        node = rng.below(space.size(genome))
        symbol = _random_like(space, genome, node, True, rng)
        kind = space.type_at(genome, node)
        if symbol < 0:
            continue
        kept = rng.below(space.arities[symbol])
        added = space.least_sizes[symbol]
        spare = space.max_size - space.size(genome) - (added - space.least_size(kind))
        if spare < 0 or space.arguments[symbol, kept] != kind:
            continue
        space.resize(genome, node, node, 1)
        space.put(genome, node, symbol, rng)
        node = first = node + 1
        for i in range(space.arities[symbol]):
            if i == kept:
                node = space.end(genome, node)
            else:
                kind = space.arguments[symbol, i]
                extra = min(_small_size(rng) >> 1, spare)
                node = space.sprout(genome, node, kind, space.least_size(kind) + extra, rng)
                spare -= extra
        for i in range(space.arities[symbol] if len(donor) else 0):
            if i != kept:
                space.splice(genome, first, donor, rng.below(space.size(donor)))
            first = space.end(genome, first)
        return


@compiled
def mutate_constant(space: Tree, genome: Words, rng: Rng) -> None:
    """Move one evolving constant by a Gaussian step, whose size is log-uniform."""
    symbols = space.symbols(genome)
    node = 0
    count = 0
    for i in range(space.size(genome)):
        if space.constant_of[symbols[i]] != NOT_EVOLVING:
            count += 1
            node = node if rng.below(count) else i
    if count:
        box = space.constants[space.constant_of[symbols[node]]]
        values = space.values(genome)
        gene = box.gene_of(0, values[node])[0]
        step = box.reach(0, gene) * _FINEST_STEP ** rng.uniform() * rng.normal()
        step = math.copysign(max(abs(step), box.whole), step)
        values[node] = box.value_of(0, box.settle(0, gene + step, rng))


@compiled
def mutate_tree(kind: int, space: Tree, genome: Words, rng: Rng) -> None:
    """`kind` is a place in MUTATIONS."""
    if kind == _SUBTREE:
        mutate_subtree(space, genome, rng)
    elif kind == _POINT:
        mutate_point(space, genome, rng)
    elif kind == _HOIST:
        hoist(space, genome, rng)
    elif kind == _INSERTION:
        insert_node(space, genome, rng)
    elif kind == _CONSTANT:
        mutate_constant(space, genome, rng)


def mutations_for(space: Tree) -> tuple[str, ...]:
    return MUTATIONS if space.constants else MUTATIONS[:_CONSTANT]


class SubtreeCrossover(Crossover):
    """Each child is one parent, with a random subtree replaced by one from the other parent."""

    space: Tree

    def __init__(self, rate: RateSetting | None = None) -> None:
        super().__init__(one_rate("the rate of SubtreeCrossover", rate))

    def suits(self, space: Space) -> bool:
        return isinstance(space, Tree)

    @compiled(inline=True)
    def cross(self, a: Words, b: Words, c: Words, d: Words, block: Block) -> bool:
        self.space.copy(a, c)
        self.space.copy(b, d)
        cross_subtrees(self.space, c, b, block.rng)
        cross_subtrees(self.space, d, a, block.rng)
        return True


class TreeMutation(Mutation):
    """With probability `rate`, give each of five changes its own chance.

    subtree: a random subtree is grown afresh.
    point: one node gets another symbol.
    hoist: a subtree gives way to a part of itself.
    insertion: a subtree becomes an argument of a new function.
    constant: an evolving constant takes a Gaussian step.
    """

    space: Tree
    chances: list[OperatorRate]  # in the order of MUTATIONS

    def __init__(
        self,
        rate: RateSetting | None = None,
        subtree: RateSetting | None = None,
        point: RateSetting | None = None,
        hoist: RateSetting | None = None,
        insertion: RateSetting | None = None,
        constant: RateSetting | None = None,
    ) -> None:
        super().__init__(one_rate("the rate of TreeMutation", rate))
        for name, given in zip(
            MUTATIONS, (subtree, point, hoist, insertion, constant), strict=True
        ):
            if isinstance(given, Coded):
                raise TypeError(f"{name} cannot be Coded; use Evolving() for a heritable rate")
            setattr(self, name, read_rate(name, one_rate(name, given)))

    def suits(self, space: Space) -> bool:
        return isinstance(space, Tree)

    def limits(self) -> Limits:
        return 0.2, 0.8, 1.0

    def prepare(self, rates: RateSource) -> None:
        names = mutations_for(self.space)
        self.chances = [rates.bind(f"{n}_rate", getattr(self, n), _EACH_KIND) for n in names]

    @compiled
    def apply(self, block: Block) -> None:
        pool, rng = block.pool, block.rng
        for i in range(block.count):
            row = block.children[i]
            if self.chance.happens(pool, row, rng):
                for kind in range(len(self.chances)):
                    if self.chances[kind].happens(pool, row, rng):
                        mutate_tree(kind, self.space, self.genome(block, row), rng)
