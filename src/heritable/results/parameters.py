"""The numbers of a point, one by one, as a fit's statistics need them."""

import math
from dataclasses import dataclass
from typing import Any, TypeGuard

import numpy as np

from heritable.native import Floats, Words
from heritable.spaces import List, OneOf, Space
from heritable.spaces.box import Numbers
from heritable.spaces.named import Named
from heritable.words import item_name

_LEAST_SIZE = 1e-4  # of the window, or of 1 if that is wider


@dataclass(frozen=True)
class Parameter:
    """A real or an integer that the function saw at a point."""

    name: str
    space: Numbers
    item: int  # of that space
    word: int  # of the whole genome
    gene: float

    @property
    def value(self) -> float:
        return self.space.value_of(self.item, self.gene)

    @property
    def is_fixed(self) -> bool:
        return bool(self.space.low[self.item] == self.space.high[self.item])

    @property
    def is_at_bound(self) -> bool:
        return not self.is_fixed and any(self.value == ends[self.item] for ends in self.space.ends)

    @property
    def is_smooth(self) -> bool:
        """With both `log` and `step`, the value moves in stairs as the gene moves."""
        return not (self.space.log and self.space.stepped)

    @property
    def slope(self) -> float:
        """Of the value, per unit of the gene."""
        if self.space.log:
            return self.value
        return float(self.space.step[self.item]) if self.space.stepped else 1.0

    @property
    def gene_range(self) -> float:
        return float(self.space.high[self.item] - self.space.low[self.item])

    @property
    def size(self) -> float:
        """A change of the gene that counts as large."""
        window = float(self.space.window_high[self.item] - self.space.window_low[self.item])
        own = abs(self.value / self.slope)
        return min(max(own, _LEAST_SIZE * min(window, 1)), window)


def _is_numbers(space: Space) -> TypeGuard[Numbers]:
    """A `Choice` holds its labels as integers, in no order."""
    return isinstance(space, Numbers) and space.ordered


def parameters_at(space: Space, genome: Words) -> list[Parameter]:
    genes = genome.view(np.float64)
    are_seen = space.active(genome[None])[0]
    parameters = []
    for (name, leaf, offset, *_), is_seen in zip(space.variables, are_seen, strict=True):
        if is_seen and _is_numbers(leaf):
            for item, index in enumerate(np.ndindex(leaf.dtype.shape)):
                word = offset + item
                label = item_name(name or "x", index)
                parameters.append(Parameter(label, leaf, item, word, float(genes[word])))
    return parameters


def shaped_like(point: Any, space: Space, numbers: Floats) -> Any:
    """`numbers` has one for each word of a genome. What is no real or integer gets one NaN."""
    if _is_numbers(space):
        own = numbers[: space.length].reshape(space.dtype.shape)
        return own.copy() if own.ndim else float(own)
    if isinstance(space, List):
        slots = zip(point, space.word_offsets[1:], strict=False)
        return [shaped_like(item, space.item, numbers[start:]) for item, start in slots]
    if isinstance(space, OneOf):
        label, variables = point
        return math.nan, _of_branch(label, variables, space, numbers)
    if not isinstance(space, Named):
        return math.nan
    shaped: dict[str, Any] = {}
    for name, part, start in zip(space.names, space.spaces, space.word_offsets, strict=False):
        if isinstance(part, OneOf):
            shaped[name] = math.nan
            shaped |= _of_branch(point[name], point, part, numbers[start:])
        else:
            shaped[name] = shaped_like(point[name], part, numbers[start:])
    return {name: shaped[name] for name in point if name in shaped}


def _of_branch(label: Any, point: Any, space: OneOf, numbers: Floats) -> dict[str, Any]:
    place = space.names.index(label)
    for i, (own_place, _) in enumerate(space.ranges.tolist(), 1):
        if own_place == place:
            return shaped_like(point, space.spaces[i], numbers[space.word_offsets[i] :])
    return {}
