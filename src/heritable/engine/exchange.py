"""The compiled side of `Optimizer.ask` and `tell`, where each call from Python counts."""

from functools import cache
from typing import Any

import numpy as np

from heritable.engine.search import Search
from heritable.engine.slots import OUT
from heritable.native import FloatRows, Ints, compiled
from heritable.native.machine import array_at

TOLD, WANTS_ATTENTION = -1, -2  # what `take_in` returns, besides the place of a wrong id

_DATA_OFFSET = object.__basicsize__  # of an array's first field, the address of its items


@compiled
def find_work(search: Search) -> int:
    """Ask until some entry needs a score, and return how many do."""
    while not search.ledger.waiting:
        search.ask()
        if not search.ledger.waiting:
            search.tell()
    return search.ledger.waiting


@compiled
def hand_out(search: Search, ids: Ints, flats: int) -> None:
    """`flats` is the `id` of an array for the points, which may be of any type."""
    search.ledger.hand_out(0, OUT, ids, array_at(flats + _DATA_OFFSET, 1, np.int64)[0])


@compiled
def take_in(search: Search, ids: Ints, values: FloatRows) -> int:
    ledger = search.ledger
    place = ledger.enter(OUT, ids, values)
    if place >= 0:
        return place
    search.tell()
    knows_kind = ledger.saw_fractions or ledger.saw_integers
    return WANTS_ATTENTION if search.watch.noticed or not knows_kind else TOLD


@cache
def entry_points() -> tuple[Any, Any, Any]:
    """The three functions above, without the checks of their arrays: callers make those anew."""
    functions: Any = find_work, hand_out, take_in
    first, second, third = (function.entry(None).entry_point for function in functions)
    return first, second, third
