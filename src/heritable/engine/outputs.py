"""How much memory the outputs of a fitness take, and which of them are most worth it."""

import gc
import sys
from collections import Counter
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from heritable.results.records import DROPPED, Note, Records

_SINGLE = (float, int, str, np.generic, type(None))
_OF_THE_PROGRAM = (type, ModuleType, FunctionType)  # which live on without any output
_NEVER_DROPPED = {"error", DROPPED}  # they are short, so they are not counted either
_LONGEST_LABEL = 100  # characters
_FLOAT_BYTES = sys.getsizeof(0.0)
_BYTES_TO_REMEMBER = 64  # an id in a set


def without_views(note: Note) -> Note:
    """A row of a batch's array would keep the whole batch alive."""
    copies = {}
    for name, value in note.items():
        if isinstance(value, np.ndarray) and value.base is not None:
            copies[name] = value.copy()
    return note | copies if copies else note


class Footprint:
    """The memory that some notes keep alive. An object that several share counts once."""

    def __init__(self) -> None:
        self.bytes = 0
        self._met: set[int] = set()

    def add(self, note: Note) -> None:
        if _has_outputs(note):
            size = sys.getsizeof(note)
            for value in note.values():
                size += _FLOAT_BYTES if type(value) is float else self._size_of(value)
            self.bytes += size

    def add_like(self, note: Note, count: int) -> None:
        """So many notes that share nothing, and are as large as this one."""
        before = self.bytes
        self.add(note)
        self.bytes += (count - 1) * (self.bytes - before)

    def _size_of(self, value: Any) -> int:
        """`Outcome` has copied plain containers and arrays, so no other note shares them."""
        kind = type(value)
        if kind is np.ndarray and value.base is None and not value.dtype.hasobject:
            return sys.getsizeof(value)
        if isinstance(value, _SINGLE):
            return sys.getsizeof(value)
        if kind in (dict, list, tuple):
            items = value.values() if kind is dict else value
            return sys.getsizeof(value) + sum(map(self._size_of, items))
        return self._size_of_object(value)

    def _size_of_object(self, root: Any) -> int:
        size = 0
        pending = [root]
        while pending:
            value = pending.pop()
            if id(value) in self._met or isinstance(value, _OF_THE_PROGRAM):
                continue
            self._met.add(id(value))
            size += sys.getsizeof(value, 0) + _BYTES_TO_REMEMBER
            pending += gc.get_referents(value)
            if isinstance(value, np.ndarray):  # which hides what it refers to from the collector
                pending.append(value.base)
                pending.extend(value.flat if value.dtype == object else ())
        return size


def thinned(notes: dict[int, Note], records: Records, room: int) -> dict[int, Note]:
    """The answer keeps its outputs whatever their size, and the best keep theirs in half the room.

    In another quarter, the next best keep their numbers and labels.
    """
    rows = [row for row, note in notes.items() if _has_outputs(note)]
    whole = [row for row in rows if DROPPED not in notes[row]]
    answers = _likely_answers(records, whole or rows)
    notes = notes.copy()  # earlier results share the old dict
    footprint = Footprint()
    small = Footprint()
    for row in _by_merit(records, rows):
        if footprint.bytes <= room // 2:
            footprint.add(notes[row])
        if footprint.bytes <= room // 2 or row in answers:
            continue
        kept = {name: value for name, value in notes[row].items() if _is_small(value)}
        small.add(kept)
        notes[row] = _with_only(kept if small.bytes <= room // 4 else {}, notes[row])
    return notes


def _has_outputs(note: Note) -> bool:
    return not note.keys() <= _NEVER_DROPPED


def _is_small(value: Any) -> bool:
    return len(value) <= _LONGEST_LABEL if isinstance(value, str) else isinstance(value, _SINGLE)


def _with_only(outputs: Note, note: Note) -> Note:
    kept = {name: item for name, item in note.items() if name in outputs or name in _NEVER_DROPPED}
    return note if len(kept) == len(note) else kept | {DROPPED: True}


def _likely_answers(records: Records, rows: list[int]) -> list[int]:
    """The best of these rows, and those that under noise belong to the answer instead.

    Such an answer is scored again and again, and at the very end of a run.
    """
    points = {row: hash(records["genome"][row].tobytes()) for row in rows}
    calls = Counter(points.values())
    most_repeated = max(rows, key=lambda row: (calls[points[row]], row))
    best = rows[records.take(rows).best_first()[0]]
    return [best, max(rows), most_repeated]


def _by_merit(records: Records, rows: list[int]) -> list[int]:
    """These rows, best first. With several objectives, those of the front lead."""
    ranked = np.array(rows)[records.take(rows).best_first()]
    if len(records.signs) == 1:
        return ranked.tolist()
    import moocore  # which takes long to import

    own = records.take(ranked)
    is_on_front = (own.ranked_violations == 0) & (own["changes"] == own["changes"].max())
    if is_on_front.any():
        is_on_front[is_on_front] = moocore.is_nondominated(own.costs[is_on_front])
    return [*ranked[is_on_front].tolist(), *ranked[~is_on_front].tolist()]
