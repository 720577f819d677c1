"""The check of a checkpoint that has no checksum, and so may come from any program.

Compiled code does not check its indices, so whatever reaches it is checked here first. The
strategy's state cannot be, and is not used.
"""

import reprlib
from collections.abc import Callable
from typing import Any

import numpy as np

from heritable.engine.checkpoints import facts
from heritable.engine.checkpoints.archive import Arrays
from heritable.engine.history import MOST_ROWS
from heritable.native import FloatRows, WordRows
from heritable.pool import COST, OBJECTIVES, TIMES_EVALUATED, VIOLATION, Pool
from heritable.results.history import COUNTS
from heritable.spaces.base import INSIDE, Space, pack_rows

_MOST_COUNT = 2**53


class Unsound(ValueError):
    """Its text names the entry or member that is at fault."""


def _whole(least: int, most: float) -> Callable[[Any], bool]:
    return lambda value: type(value) is int and least <= value <= most


def _optional(form: Callable[[Any], bool]) -> Callable[[Any], bool]:
    return lambda value: value is None or form(value)


def _flag(value: Any) -> bool:
    return value is None or type(value) is bool


def _flags(value: Any) -> bool:
    return isinstance(value, dict) and all(map(_flag, value.values()))


def _amount(value: Any) -> bool:
    return type(value) in (int, float) and 0 <= value <= 1e308


def _text(value: Any) -> bool:
    return isinstance(value, str)


def _line(value: Any) -> bool:
    return isinstance(value, str) and value.isprintable()


_count, _seed = _whole(0, _MOST_COUNT), _whole(0, np.inf)

# A dict has just those keys, a list any number of such items, and a tuple one of each.
_REQUIRED = {
    "identity": dict.fromkeys(["space", "set of bounds", "direction", "algorithm"], _line),
    "seed": _seed,
    "task": {
        "seed": _seed,
        "batch_size": _optional(_whole(1, 10**7)),
        "budget": _optional(_whole(1, _MOST_COUNT)),
    },
    **dict.fromkeys(["nfev", "invalid", "generation"], _count),
    "seconds": _amount,
    "history": {"names": [_text], "spacing": _whole(1, 2**32), "changes": _count},
    "failures": [(_text, _count)],
    "mailbox": {
        "next_id": _count,
        **{group: [_count] for group in ("last", "stale", "awaited")},
    },
    "structure": _optional(_text),
}
_OPTIONAL = {
    "facts": {
        **dict.fromkeys([*facts.FLAGS, *facts.FLAGS_FOUND], _flag),
        **dict.fromkeys(facts.COUNTS, _count),
        "noise": lambda value: value in (None, "faint", "loud"),
    },
    "stages": [(_line, _line, _count)],
    "told": _flags,
    "expected": _flags,
    "noise": {"samples": _count, "error": _optional(_amount)},
    "signature": _optional(_text),
    "data": _optional(lambda value: isinstance(value, dict) and all(map(_text, value.values()))),
    "expensive": _flag,
    "tracebacks": [_text],
}


def vet_header(header: dict[str, Any]) -> None:
    if isinstance(mailbox := header.get("mailbox"), dict):  # version 1 had two entries more
        header["mailbox"] = {k: v for k, v in mailbox.items() if k not in ("wanted", "arrived")}
    for name, form in (_REQUIRED | _OPTIONAL).items():
        if name in header:
            _conform(name, header[name], form)
        elif name in _REQUIRED:
            raise Unsound(f"its header has no {name}")


def _conform(name: str, value: Any, form: Any) -> None:
    if isinstance(form, dict) and isinstance(value, dict) and value.keys() == form.keys():
        for key in form:
            _conform(f"{name}.{key}", value[key], form[key])
    elif isinstance(form, list) and isinstance(value, list):
        for item in value:
            _conform(name, item, form[0])
    elif isinstance(form, tuple) and isinstance(value, list) and len(value) == len(form):
        for item, its_form in zip(value, form, strict=True):
            _conform(name, item, its_form)
    elif not (callable(form) and form(value)):
        raise Unsound(f"its header's {name} cannot be {reprlib.repr(value)}")


def vetted_arrays(header: dict[str, Any], arrays: Arrays, pool: Pool) -> Arrays:
    """The members of the summary, for a search like that of `pool`."""

    def table(name: str, dtype: type, columns: int, least: int = 0, most: float = np.inf) -> Any:
        if (array := arrays.get(name)) is None:
            raise Unsound(f"its member {name} is missing")
        if array.shape == (0, 0) and not least:
            return np.zeros((0, columns), dtype)
        if array.dtype != dtype or array.shape[1:] != (columns,) or not least <= len(array) <= most:
            raise Unsound(f"its member {name} cannot be {array.dtype.name} of shape {array.shape}")
        return array

    def points(name: str, least: int = 0, most: float = np.inf) -> WordRows:
        return _repacked(name, table(name, np.uint64, pool.space.width, least, most), pool.space)

    def scores(name: str, count: int) -> FloatRows:
        columns = OBJECTIVES + (pool.objectives if pool.objectives > 1 else 0)
        return _possible_scores(name, table(name, np.float64, columns, count, count))

    genomes = table("genomes", np.uint64, pool.space.width, least=1)
    vetted = {"scores": scores("scores", len(genomes)), "genomes": genomes.copy()}
    first = int(vetted["scores"][0, COST] == np.inf)  # until something scores, the best is blank
    vetted["genomes"][first:] = _repacked("genomes", genomes[first:], pool.space)
    vetted["initial"] = points("initial")
    vetted["front"] = points("front")
    vetted["front_scores"] = scores("front_scores", len(vetted["front"]))
    vetted["failed"] = points("failed", len(header["failures"]), len(header["failures"]))
    names = header["history"]["names"]
    vetted["history"] = table("history", np.float64, len(names), most=MOST_ROWS if names else 0)
    counts = vetted["history"][:, np.isin(names, [*COUNTS, "front_size"])]
    if not ((counts >= 0) & (counts <= _MOST_COUNT)).all():
        raise Unsound("its member history holds an impossible count")
    return vetted


def _repacked(name: str, genomes: WordRows, space: Space) -> WordRows:
    """Packing the points afresh also clears the bits that are no gene's."""
    flats = space.decode(genomes)
    packed = np.zeros_like(genomes)
    if pack_rows(space, flats.ctypes.data, packed, INSIDE) < len(flats):
        raise Unsound(f"its member {name} holds a point outside the space")
    return packed


def _possible_scores(name: str, scores: FloatRows) -> FloatRows:
    violations, times = scores[:, VIOLATION], scores[:, TIMES_EVALUATED]
    possible = np.where(
        scores[:, COST] < np.inf, (violations >= 0) & (violations < np.inf), violations > 0
    )
    if np.isnan(scores[:, COST]).any() or not (possible & (times >= 0) & (times < np.inf)).all():
        raise Unsound(f"its member {name} holds an impossible score")
    return scores
