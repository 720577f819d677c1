"""The compiled side of `Optimizer.ask` and `tell`, where each call from Python counts."""

from functools import cache
from typing import Any

import numpy as np

from heritable.engine.search import Search
from heritable.engine.slots import OUT
from heritable.native import FloatRows, Ints, compiled
from heritable.native.functions import DATA_OFFSET
from heritable.native.machine import array_at

NONE_LEFT = -1  # what `hand_out` returns when the stage has ended
TOLD, WANTS_ATTENTION = -1, -2  # what `take_in` returns, besides the place of a wrong id


@compiled
def hand_out(search: Search, ids: Ints, flats: int) -> int:
    """Returns how many entries need a score, and hands them out if `ids` is just that long.

    `flats` is the `id` of an array for the points, which may be of any type.
    """
    ledger = search.ledger
    while not ledger.waiting:
        if search.strategy.is_done:
            return NONE_LEFT
        search.ask()
        if not ledger.waiting:
            search.tell()
    count = ledger.waiting
    if count == len(ids):
        ledger.hand_out(0, OUT, ids, array_at(flats + DATA_OFFSET, 1, np.int64)[0])
    return count


@compiled
def take_in(search: Search, ids: Ints, values: FloatRows) -> int:
    ledger = search.ledger
    place = ledger.enter(OUT, ids, values)
    if place >= 0:
        return place
    search.tell()
    knows_kind = ledger.saw_fractions or ledger.saw_integers
    has_news = search.watch.has_news or ledger.has_news
    return WANTS_ATTENTION if has_news or not knows_kind else TOLD


@cache
def entry_points() -> tuple[Any, Any]:
    """The functions above, without the checks of their arrays: callers make those anew."""
    functions: Any = hand_out, take_in
    return functions[0].kernel().code.function, functions[1].kernel().code.function
