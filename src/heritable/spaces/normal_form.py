"""One plain space for all the ways of stating it, so that they are searched alike.

`Choice([False, True], size=48)`, `Integers(0, 1, size=48)` and a dict of 48 switches are all
`Bits(48)`. A dict with one free variable is that variable, and a list of fixed length is its items.
"""

from typing import cast

import numpy as np
from numba import uint64
from numpy.typing import NDArray

from heritable.native import Ints, Struct, WordRows, Words, compiled, virtual
from heritable.native.machine import trailing_zeros
from heritable.spaces.base import Space, Variable
from heritable.spaces.bits import Bits
from heritable.spaces.box import Box
from heritable.spaces.named import Named

# With so many values, a step of one is fine enough for a finite difference to show a slope.
_CONTINUOUS_VALUES = 40


def is_continuous(box: Box) -> NDArray[np.bool_]:
    """For each gene, whether it is a real or has so many ordered values that it passes for one."""
    has_many = box.high - box.low >= _CONTINUOUS_VALUES
    return (has_many | (not box.whole)) & box.ordered


class NormalForm(Struct):
    """A search works in `space`, while the fitness, the ledger and the results have `given`.

    In this base class the two have the same genomes.
    """

    space: Space
    given: Space
    is_recoded: bool

    def __init__(self, space: Space, given: Space) -> None:
        self.space = space
        self.given = given

    @virtual(only_if="is_recoded")
    def express(self, genome: Words, given: Words) -> None:
        """Write the genome of the given space that stands for the same point."""

    def to_given(self, genomes: WordRows) -> WordRows:
        """Columns beyond a genome, such as rate genes, are kept only if nothing is recoded."""
        return genomes

    def from_given(self, genomes: WordRows) -> WordRows:
        return genomes


class _Recoded(NormalForm):
    template: Words  # a genome of the given space, which supplies its constants
    targets: Ints  # for each word or bit of the normal form, the word of the given genome

    def __init__(self, space: Space, given: Space, template: Words, targets: Ints) -> None:
        super().__init__(space, given)
        self.template = template
        self.targets = targets
        self.is_recoded = True

    @compiled(inline=True)
    def _write_template(self, given: Words) -> None:
        template = self.template
        for i in range(len(template)):
            given[i] = template[i]

    def to_given(self, genomes: WordRows) -> WordRows:
        given = np.empty((len(genomes), self.given.width), np.uint64)
        _express_rows(self, np.ascontiguousarray(genomes), given)
        return given


@compiled
def _express_rows(form: NormalForm, genomes: WordRows, given: WordRows) -> None:
    for row in range(len(genomes)):
        form.express(genomes[row], given[row])


class _WithoutConstants(_Recoded):
    @compiled
    def express(self, genome: Words, given: Words) -> None:
        self._write_template(given)
        targets = self.targets
        for i in range(len(targets)):
            given[uint64(targets[i])] = genome[i]

    def from_given(self, genomes: WordRows) -> WordRows:
        return np.ascontiguousarray(genomes[:, self.targets])


class _AsBits(_Recoded):
    toggles: Words  # what setting each bit does to its target, as a mask for exclusive or

    @compiled
    def express(self, genome: Words, given: Words) -> None:
        self._write_template(given)
        targets, toggles = self.targets, self.toggles
        for i in range(self.space.width):
            word = genome[i]
            while word:
                bit = uint64(64 * i + trailing_zeros(word))
                given[uint64(targets[bit])] ^= toggles[bit]
                word &= word - uint64(1)

    def from_given(self, genomes: WordRows) -> WordRows:
        differences = genomes[:, self.targets] ^ self.template[self.targets]
        packed = np.packbits((differences & self.toggles) != 0, axis=1, bitorder="little")
        padded = np.zeros((len(genomes), 8 * self.space.width), np.uint8)
        padded[:, : packed.shape[1]] = packed
        return padded.view(np.uint64)


def as_given(space: Space) -> NormalForm:
    return NormalForm(space, space)


def normal_form(space: Space) -> NormalForm:
    """A space with branches, or with several kinds of free variable, is its own normal form."""
    variables = space.variables
    free = [variable for variable in variables if variable.space.point_count > 1]
    gates = {variable.gate for variable in variables} - {None}
    has_branches = any(variables[cast(int, gate)].space.point_count > 1 for gate in gates)
    if has_branches or not free:
        return as_given(space)
    leaves = [variable.space for variable in free]
    is_one_string = len(leaves) == 1 and isinstance(leaves[0], Bits)
    if all(map(_is_binary, leaves)) and not is_one_string:
        return _as_bits(space, free)
    if len(leaves) == 1:
        return _without_constants(leaves[0], space, free)
    orders = {leaf.ordered if isinstance(leaf, Box) else None for leaf in leaves}
    if orders in ({True}, {False}) and len(free) != len(space.parts):
        plain = Named({str(variable.name): variable.space for variable in free})
        return _without_constants(plain, space, free)
    return as_given(space)


def _is_binary(leaf: Space) -> bool:
    if isinstance(leaf, Box):
        return leaf.whole and bool((leaf.high - leaf.low <= 1).all())
    return isinstance(leaf, Bits)


def _template(given: Space) -> Words:
    return given.random_genomes(1, np.random.default_rng(0))[0]


def _without_constants(space: Space, given: Space, free: list[Variable]) -> NormalForm:
    if space.width == given.width:
        return NormalForm(space, given)
    targets = np.hstack([variable.offset + np.arange(variable.space.width) for variable in free])
    return _WithoutConstants(space, given, _template(given), targets)


def _as_bits(given: Space, free: list[Variable]) -> NormalForm:
    template = _template(given)
    targets, toggles = [], []
    for _, leaf, offset, *_ in free:
        words = slice(offset, offset + leaf.width)
        if isinstance(leaf, Box):
            low, high = leaf.low.view(np.uint64), leaf.high.view(np.uint64)
            genes = np.flatnonzero(leaf.low < leaf.high)
            template[words] = low
            targets.append(offset + genes)
            toggles.append((low ^ high)[genes])
        else:
            bits = np.arange(leaf.length)
            template[words] = 0
            targets.append(offset + bits // 64)
            toggles.append(np.uint64(1) << (bits % 64).astype(np.uint64))
    all_targets = np.hstack(targets)
    form = _AsBits(Bits(len(all_targets)), given, template, all_targets)
    form.toggles = np.hstack(toggles)
    return form
