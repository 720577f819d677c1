"""Carrying a population over to a space with more or fewer variables."""

from typing import Any

import numpy as np

from heritable.native import Ints, WordRows
from heritable.spaces.base import CLIPPED, Space, pack_rows


def adopt(members: WordRows, old: Space, new: Space, kept: Any, seed: int) -> WordRows:
    """Rows for `new`. If `kept` is given, its variable or item i was number `kept[i]` of `old`.

    In an array of several axes, `kept` counts along the first.
    """
    if type(new) is not type(old):
        raise ValueError(f"space must be of the same kind as {old!r}, not {new!r}")
    flats = old.decode(members)
    source = old
    if kept is not None:
        flats, source = old.select(flats, _indices(kept, old, new))
    flats = new.adopt(flats, source, np.random.default_rng(seed))
    genomes = np.zeros((len(members), new.width), np.uint64)
    pack_rows(new, flats.ctypes.data, genomes, CLIPPED)
    if _kinds(new) == _kinds(old):  # so the rate genes mean the same
        return np.hstack([genomes, members[:, old.width :]])
    return genomes


def _kinds(space: Space) -> list[tuple[str | None, type]]:
    return [(part.name, type(part.space)) for part in space.parts]


def _indices(kept: Any, old: Space, new: Space) -> Ints:
    if not (old.is_indexed and new.is_indexed):
        raise ValueError(
            "kept needs spaces whose points are arrays of variables or of 0 to n - 1; "
            "a dict's parts go by name, and a permutation's own items by value"
        )
    indices = np.asarray(kept)
    before = old.dtype.shape[0]
    after = new.dtype.shape[0]
    if indices.ndim != 1 or indices.dtype.kind not in "iu" or not indices.size:
        raise TypeError(f"kept must list one or more indices, not {kept!r}")
    if (outside := indices[(indices < 0) | (indices >= before)]).size:
        raise ValueError(f"kept holds {outside[0]}, but the old indices are 0 to {before - 1}")
    if len(np.unique(indices)) < len(indices):
        raise ValueError("kept holds an index twice")
    if len(indices) > after:
        raise ValueError(f"kept has {len(indices)} indices, but the new space has room for {after}")
    return indices.astype(np.int64)
