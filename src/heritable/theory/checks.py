"""Turn what users pass into arrays that the models can trust, or say what is wrong with it."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

MAX_BITS = 26  # One vector of frequencies then takes 512 MiB, and a generation needs several.
MAX_RECORDED = 2**28  # Numbers kept over a run: 2 GiB.
SUM_TOLERANCE = 1e-4  # Lets through shares copied from a rounded table.


def whole_number(value: object, name: str, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return int(value)


def numbers(values: ArrayLike, name: str) -> Floats:
    try:
        array = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be made of numbers: {error}") from error
    if not np.isfinite(array).all():
        raise ValueError(f"{name} must be finite, with no NaN or None")
    return array


def vector(values: ArrayLike, name: str, size: int) -> Floats:
    array = numbers(values, name)
    if array.shape != (size,):
        raise ValueError(f"{name} must be {size} numbers in a row, not shape {array.shape}")
    return array


def distribution(values: ArrayLike, name: str, size: int) -> Floats:
    """A fresh copy of `values`, rescaled to remove rounding from its sum."""
    array = vector(values, name, size)
    if array.min() < 0:
        raise ValueError(f"{name} cannot be negative, but entry {array.argmin()} is {array.min()}")
    total = array.sum()
    if abs(total - 1) > SUM_TOLERANCE:
        raise ValueError(f"{name} must sum to 1, not {total:g}; divide counts by their total")
    return array / total


def probabilities(values: ArrayLike, name: str) -> Floats:
    array = numbers(values, name)
    outside = (array < 0) | (array > 1)
    if outside.any():
        raise ValueError(f"{name} must lie between 0 and 1, not {array[outside][0]}")
    return array


def probability(value: float, name: str) -> float:
    array = probabilities(value, name)
    if array.ndim:
        raise ValueError(f"{name} must be a single number, not shape {array.shape}")
    return float(array)


def rates(values: ArrayLike, name: str, count: int, per: str) -> Floats:
    """One rate for each of `count` places, from either that or a single number."""
    array = probabilities(values, name)
    if array.shape not in ((), (count,)):
        raise ValueError(
            f"{name} must be one rate, or one per {per} ({count}), not shape {array.shape}"
        )
    return np.full(count, array)


def labels(values: ArrayLike, name: str, size: int) -> Indices:
    """The group, numbered from 0, of each of `size` genotypes."""
    array = np.asarray(values)
    if array.shape != (size,) or array.dtype.kind not in "biu":
        raise ValueError(f"{name} must be {size} whole numbers, one per genotype")
    if array.min() < 0 or array.max() > size:
        raise ValueError(f"{name} must be numbered from 0 to at most {size}")
    return array.astype(np.intp)


def within_bit_limit(bits: int) -> int:
    if bits > MAX_BITS:
        raise ValueError(
            f"the exact model holds all 2**{bits} strings; its limit is {MAX_BITS} bits, "
            "rate genes included"
        )
    return bits


def bits_of(table: ArrayLike, name: str = "fitness") -> int:
    """The length of the strings for which `table` has one entry each."""
    shape = np.shape(table)
    if len(shape) != 1 or shape[0] < 2 or shape[0].bit_count() != 1:
        raise ValueError(f"{name} must be 2**n numbers in a row, n >= 1, not shape {shape}")
    return within_bit_limit(shape[0].bit_length() - 1)


def record_length(generations: int, width: int) -> int:
    """The rows needed to keep `width` numbers for the start and each generation after it."""
    rows = whole_number(generations, "generations", 0) + 1
    if rows * width > MAX_RECORDED:
        raise ValueError(
            f"{generations} generations of {width} numbers pass the limit of {MAX_RECORDED}; "
            "iterate over model.evolve() and keep only what you need"
        )
    return rows
