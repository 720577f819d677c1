"""The point of a space that a known row stands for, or lies just beside."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import numpy as np

from heritable.engine.known_labels import SAME_NUMBER, Labels
from heritable.engine.known_table import Cells, KnownTable, as_numbers, is_blank
from heritable.formats.table.printed import read_printed
from heritable.native import Floats
from heritable.native.functions import data_address
from heritable.spaces import List, Named, OneOf, Shares, Space
from heritable.spaces.base import CLIPPED, Intervals, pack_rows
from heritable.spaces.values import FromTable
from heritable.spaces.window import FARTHEST

_NEAR_BOUND = 0.05  # of a variable's range
_NEAR_LABEL = 0.005  # of a number, which rounding to three digits may change by so much
_MOST_DECIMALS = 16


class LeftOut(Exception):
    """A row that the space has no point for."""

    def __init__(self, reason: str, cell: Any) -> None:
        self.reason = reason
        self.cell = cell


class Misfit(LeftOut):
    """A row of another kind than the space's points. If no row is usable, that is an error."""


class NotOffered(LeftOut):
    """A row with a label that the space lacks."""


class PointReader:
    def __init__(self, table: KnownTable, space: Space) -> None:
        self._table = table
        self._space = space
        self._labels_of: Callable[[Any], Labels] = cache(lambda space: Labels(space.table))
        self._is_moved = False

    def read(self, row: int) -> tuple[Any, bool]:
        """A row's point, and whether that is only the nearest one. Raises `LeftOut`."""
        self._is_moved = False
        cells = self._table.cells(row)
        if isinstance(self._space, Named) and not self._table.has_whole_points:
            point = self._dict(self._space, cells)
        else:
            point = self._point("x", self._space, cells("x", self._space))
        return point, self._is_moved

    def _point(self, name: str, space: Space, cell: Any) -> Any:
        """A cell holds what the fitness received, or else what a file keeps of that."""
        if isinstance(space, Named | List | OneOf):
            return self._composite(name, space, read_printed(cell))
        if isinstance(space, FromTable):
            return self._labels(name, space, cell, space.dtype.shape)
        if space.is_numeric:
            return self._numbers(name, space, read_printed(cell))
        return space.from_cell(cell)

    def _composite(self, name: str, space: Space, cell: Any) -> Any:
        if isinstance(space, Named) and isinstance(cell, Mapping):
            return self._dict(space, self._entries(space, cell))
        is_sequence = isinstance(cell, list | tuple | np.ndarray)
        if isinstance(space, List) and is_sequence:
            if not space.least <= len(cell) <= space.most:
                raise LeftOut(f"a list of another length under {name}", cell)
            return [self._point(name, space.item, item) for item in cell]
        is_pair = is_sequence and len(cell) == 2 and isinstance(cell[1], Mapping)
        if isinstance(space, OneOf) and is_pair:
            branch = self._label(name, space.choice, cell[0])
            return branch, self._branch(space, branch, self._entries(space, cell[1]))
        raise Misfit(f"no point of {space!r} under {name}", cell)

    def _entries(self, space: Named | OneOf, cell: Mapping[str, Any]) -> Cells:
        def entry(name: str, own: Space) -> Any:
            if name in cell:
                return cell[name]
            if name not in self._table.old_values:
                raise Misfit(f"no value under {name}. {self._table.how_to_add(name)}", cell)
            return self._table.old_values[name]

        if extra := [name for name in cell if name not in space.keys]:
            raise Misfit(f"a value under {extra[0]}, which the space lacks", cell)
        return entry

    def _dict(self, space: Named, cells: Cells) -> dict[str, Any]:
        """Only the variables of the branches taken are read."""
        point = {}
        for name, part in zip(space.names, space.spaces, strict=True):
            if isinstance(part, OneOf):
                point[name] = self._label(name, part.choice, cells(name, part.choice))
                point |= self._branch(part, point[name], cells)
            else:
                point[name] = self._point(name, part, cells(name, part))
        return point

    def _branch(self, space: OneOf, name: Any, cells: Cells) -> dict[str, Any]:
        for (place, _), branch in zip(space.ranges, space.spaces[1:], strict=True):
            if isinstance(branch, Named) and space.names[place] == name:
                return self._dict(branch, cells)
        return {}

    def _labels(self, name: str, space: Space, cell: Any, shape: tuple[int, ...]) -> Any:
        if not shape:
            return self._label(name, space, cell)
        items = read_printed(cell)
        if not isinstance(items, list | tuple | np.ndarray) or len(items) != shape[0]:
            raise Misfit(f"another shape than {space.dtype.shape} under {name}", cell)
        return [self._labels(name, space, item, shape[1:]) for item in items]

    def _label(self, name: str, space: Space, cell: Any) -> Any:
        labels = self._labels_of(space)
        matches = labels.matching(cell)
        if not matches:
            matches = labels.rounding_to(cell, _NEAR_LABEL)
            self._is_moved = True
        if not matches and is_blank(cell):
            raise Misfit(f"no value under {name}. {self._table.how_to_add(name)}", cell)
        if not matches:
            raise NotOffered(f"a value under {name} that the space does not offer", cell)
        if len(matches) > 1:
            raise Misfit(f"a value under {name} that may be any of {matches}", cell)
        return matches[0]

    def _numbers(self, name: str, space: Space, cell: Any) -> Any:
        try:
            given = as_numbers(name, cell)
        except ValueError:
            raise Misfit(f"something other than a number under {name}", cell) from None
        if is_blank(cell) or np.isnan(given).any():
            raise Misfit(f"no value under {name}. {self._table.how_to_add(name)}", cell)
        if np.shape(given) != space.dtype.shape:
            reason = f"another shape than {space.dtype.shape} under {name}"
            if np.ndim(given) == len(space.dtype.shape) == 1 and len(given) < space.dtype.shape[0]:
                reason += ". " + self._table.how_to_add(f"{name}[{len(given)}]")
            raise Misfit(reason, cell)
        if (intervals := space.intervals) is None:
            return given
        values = np.ravel(given)
        if not _is_near(values, intervals):
            raise LeftOut(f"a value under {name} that is well outside the bounds", cell)
        nearest = _nearest(space, values, intervals)
        if isinstance(space, Shares) and abs(nearest - values).max() > _NEAR_BOUND * space.scale:
            raise LeftOut(f"weights under {name} that are far from any allowed", cell)
        if not _is_same(space, values, nearest):
            self._is_moved = True
        return nearest.reshape(space.dtype.shape)


def are_close(one: Any, other: Any) -> bool:
    """Whether two arrays of flat forms differ by no more than their last digits."""
    if one.dtype.names:
        return all(are_close(one[name], other[name]) for name in one.dtype.names)
    return one.dtype.kind != "f" or bool((abs(one - other) <= SAME_NUMBER * abs(other)).all())


def _is_near(values: Floats, intervals: Intervals) -> bool:
    """On the scale that is searched."""
    low, high = intervals.low, intervals.high
    if intervals.log:
        factor = np.exp(_NEAR_BOUND * (np.log(high) - np.log(low)) + SAME_NUMBER)
        return bool(((low / factor <= values) & (values / factor <= high)).all())
    margin = _NEAR_BOUND * high - _NEAR_BOUND * low + SAME_NUMBER * np.abs(high)
    margin[np.isinf(margin)] = 0
    if intervals.hides_zeros:
        low = np.minimum(low, 0)
    low, high = np.nan_to_num([low, high], neginf=-FARTHEST, posinf=FARTHEST)
    return bool(((low - margin <= values) & (values <= high + margin)).all())


def _nearest(space: Space, values: Floats, intervals: Intervals) -> Floats:
    flat = np.rint(values).astype(np.int64) if intervals.whole else values.copy()
    genomes = np.zeros((1, space.width), np.uint64)
    pack_rows(space, data_address(flat), genomes, CLIPPED)
    return space.decode(genomes).ravel().astype(float)


def _is_same(space: Space, values: Floats, nearest: Floats) -> bool:
    """Whether the values are the nearest point's, but for the way that they were written down."""
    if isinstance(space, Shares):
        return are_close(values, nearest) or _is_rounded(values, nearest)
    if space.dtype.base.kind == "i":
        return np.allclose(values, nearest, 0, SAME_NUMBER)
    # Arithmetic on steps may miss zero, beside which no error is relatively small.
    step = getattr(space, "step", 0)
    return bool((abs(values - nearest) <= SAME_NUMBER * np.maximum(abs(values), step)).all())


def _is_rounded(weights: Floats, exact: Floats) -> bool:
    """Whether the weights are the exact ones as typed, as 33.3 is a third of 100."""
    for decimals in range(_MOST_DECIMALS):
        if are_close(weights.round(decimals), weights):
            return are_close(exact.round(decimals), weights)
    return False
