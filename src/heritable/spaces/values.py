"""The Python values that a `Choice` offers or a `Permutation` orders."""

import contextlib
import copy
import operator
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from numbers import Integral
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from heritable.checks import instance
from heritable.native import Ints, Struct, Word, Words, compiled
from heritable.spaces.base import MOST_GENES, Space

# Their subclasses are a user's own objects, which keep their identity.
_MUTABLE = {list, dict, set, bytearray, deque, OrderedDict, defaultdict, Counter, np.ndarray}
_LARGEST_COPIED = 16_384  # bytes of an array, as a table of evaluations has a copy in each row


class Values(Struct):
    """A table of distinct values, whose places in it are their *labels*.

    If `typed`, the table is an array of int64, float64, bool or text where one of those can hold
    every value. A number is then its own flat form, and any other value's is its label.
    """

    labels: Ints  # of the values as given, which may repeat
    words: Words  # each label's flat form
    ascending: Ints  # the labels in the order of their words

    def __init__(self, name: str, values: Iterable[Any], typed: bool = True) -> None:
        if isinstance(values, set | frozenset):
            raise TypeError(f"{name} must be a list or tuple: a set's order differs between runs")
        instance(name, values, Iterable, "a list or tuple")
        self.given = given = np.fromiter(islice(values, MOST_GENES + 1), object)
        if not 1 <= len(given) <= MOST_GENES:
            raise ValueError(f"{name} must hold at least one value, and at most {MOST_GENES:,}")
        given = _narrowed(given) if typed else given
        firsts, self.labels = np.unique(_first_places(given), return_inverse=True)
        self.array = given[firsts]
        self.is_numeric = given.dtype.kind in "if"
        self.flat_type = given.dtype if self.is_numeric else np.dtype(np.int64)
        self.words = (self.array if self.is_numeric else np.arange(len(firsts))).view(np.uint64)
        self.ascending = np.argsort(self.words, kind="stable")
        self._labels_by_key: dict[Any, list[int]] = {}
        self._has_mutable = given.dtype.hasobject and any(map(_is_mutable, self.array))

    def values_of(self, labels: Any) -> Any:
        """The value of a label, or an array of them. Changing one leaves the table as it was."""
        values = self.array[labels]
        if not self._has_mutable:
            return values
        if np.ndim(labels) == 0:
            return _private_copy(values)
        return np.fromiter(map(_private_copy, values.flat), object).reshape(values.shape)

    @compiled
    def find(self, word: Word) -> int:
        """The label of a flat form, or -1."""
        low = 0
        high = len(self.words) - 1
        while low < high:
            middle = (low + high) >> 1
            if self.words[self.ascending[middle]] < word:
                low = middle + 1
            else:
                high = middle
        return self.ascending[low] if self.words[self.ascending[low]] == word else -1

    def flatten(self, points: Sequence[Any], shape: tuple[int, ...]) -> Ints:
        """The labels of points that are nested sequences of this shape."""
        values = list(points)
        for length in shape:  # NumPy would look inside values that are themselves sequences
            if not all(hasattr(row, "__len__") and len(row) == length for row in values):
                raise ValueError(f"its shape is not {shape}")
            values = [value for row in values for value in row]
        labels = self.labels_of(np.fromiter(values, object))
        if (labels < 0).any():
            raise ValueError(f"{values[labels.argmin()]!r} is not one of the values")
        return labels.reshape(-1, *shape)

    def labels_of(self, values: NDArray[Any]) -> Ints:
        """-1 for a value that is not in the table."""
        if not self._labels_by_key:
            self._labels_by_key = _places_by_key(self.array)
        return np.fromiter(map(self._label_of, values.flat), np.int64).reshape(values.shape)

    def _label_of(self, value: Any) -> int:
        """That of the object itself, as 1, 1.0 and True are equal; or else of an equal one."""
        # A scan finds what equals a value without sharing its key, as a tuple may an array.
        for labels in self._labels_by_key.get(_key(value), ()), range(len(self.array)):
            for matches in operator.is_, _is_copy, _equals:
                for label in labels:
                    if matches(self.array[label], value):
                        return label
        return -1


class FromTable:
    """The conversions of a space whose points are made of the values in its `table`."""

    table: Values
    dtype: np.dtype[Any]

    @property
    def is_coded(self) -> bool:
        return True

    @property
    def is_numeric(self) -> bool:
        return self.table.is_numeric

    def present(self, flat: Any) -> Any:
        return flat if self.table.is_numeric else self.table.values_of(flat)

    def present_batch(self, flats: NDArray[Any]) -> Any:
        return self.present(flats)

    def flatten(self, points: Sequence[Any]) -> NDArray[Any]:
        if self.table.is_numeric:
            return Space.flatten(cast(Space, self), points)
        return self.table.flatten(points, self.dtype.shape)


def _is_mutable(value: Any) -> bool:
    """Whether it is plain data that can be changed, or a tuple that holds some."""
    if isinstance(value, tuple):
        return any(map(_is_mutable, value))
    return type(value) in _MUTABLE


def _contents(value: Any) -> list[Any]:
    """What lies directly inside plain data."""
    if isinstance(value, dict):
        return [*value, *value.values()]
    if isinstance(value, np.ndarray):
        return list(value.flat) if value.dtype.hasobject else []
    return list(value)


def _uncopied(value: Any, seen: set[int]) -> Iterator[tuple[int, Any]]:
    """By their ids, the things in a value that its copy shares, as `deepcopy` takes them."""
    if not _is_mutable(value):
        yield id(value), value
    elif isinstance(value, np.ndarray) and value.nbytes > _LARGEST_COPIED:
        read_only = value.view()
        read_only.flags.writeable = False
        yield id(value), read_only
    elif id(value) not in seen:
        seen.add(id(value))
        for item in _contents(value):
            yield from _uncopied(item, seen)


def _private_copy(value: Any) -> Any:
    """Plain data is copied. Functions, estimators and other objects in it stay themselves."""
    return copy.deepcopy(value, dict(_uncopied(value, set())))


def _narrowed(values: NDArray[Any]) -> NDArray[Any]:
    """The array in a type of NumPy's own, if one holds every value unchanged."""
    types = set(map(type, values))
    kinds: list[tuple[Any, Any]] = [(bool | np.bool_, bool), (str, str)]
    if not types & {bool, np.bool_}:
        kinds += [(Integral, np.int64), (Integral | float | np.floating, np.float64)]
    if any(hasattr(kind, "__members__") for kind in types):  # an Enum's members are more than that
        return values
    for kind, dtype in kinds:
        if all(issubclass(given, kind) for given in types):
            with contextlib.suppress(OverflowError):
                if ((narrow := values.astype(dtype)) == values).all():
                    return narrow
    return values


def _first_places(values: NDArray[Any]) -> Ints:
    """For each value, the place where it first stands."""
    if not values.dtype.hasobject:
        _, firsts, inverse = np.unique(values, return_index=True, return_inverse=True)
        return firsts[inverse]
    firsts = np.arange(len(values))
    for places in _places_by_key(values).values():
        by_text: dict[str, int] = {}
        for place in places if len(places) > 1 else ():
            first = by_text.setdefault(repr(values[place]), place)
            firsts[place] = first if _is_copy(values[first], values[place]) else place
    return firsts


def _places_by_key(values: NDArray[Any]) -> dict[Any, list[int]]:
    places: dict[Any, list[int]] = {}
    for place, value in enumerate(values):
        places.setdefault(_key(value), []).append(place)
    return places


def _key(value: Any) -> Any:
    """The value if a dict can hold it. All others share None."""
    try:
        hash(value)
    except TypeError:
        return None
    return value


def _is_copy(one: Any, other: Any) -> bool:
    if one is other:
        return True
    if type(one) is not type(other):
        return False
    if isinstance(one, np.ndarray):
        if one.shape != other.shape or one.dtype != other.dtype:
            return False
        if not one.dtype.hasobject:
            return np.array_equal(one, other, equal_nan=one.dtype.kind in "fc")
    elif not isinstance(one, list | tuple | dict | deque):
        return _equals(one, other)
    items, others = _contents(one), _contents(other)
    return len(items) == len(others) and all(map(_is_copy, items, others))


def _equals(one: Any, other: Any) -> bool:
    if one is other:
        return True
    try:
        if isinstance(one, np.ndarray) or isinstance(other, np.ndarray):
            return np.array_equal(one, other)
        return bool(one == other)
    except (ValueError, RuntimeError):  # tables and tensors compare item by item
        return False
