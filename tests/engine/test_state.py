"""A struct's plain attributes travel with its fields."""

from dataclasses import dataclass
from enum import Enum, IntEnum
from typing import NamedTuple

import numpy as np
import pytest

from heritable.engine.checkpoints.fields import Fields
from heritable.native import Floats, Struct


class Phase(Enum):
    EARLY = "early"
    LATE = "late"


class Level(IntEnum):
    HIGH = 2


class Pair(NamedTuple):
    low: float
    high: float


@dataclass(frozen=True)
class Notes:
    owner: object
    values: object
    items: list


class Holder(Struct):
    count: int
    values: Floats

    plain = ("notes",)

    def __init__(self):
        self.values = np.zeros(2)
        self.notes = None


def test_plain_attributes_come_back_and_refer_to_their_new_owner():
    first, second = Holder(), Holder()
    first.count = -3
    first.values[:] = 1, 2
    arrays = [np.ones((2, 3)).T, np.zeros((0, 2)), np.zeros(1, [("a", "f4", (2,))]), np.str_("é")]
    first.notes = Notes(first, first.values, [Phase.LATE, Level.HIGH, Pair(0, 1), *arrays])
    Fields(second).restore(Fields(first).to_bytes())
    assert (second.count, second.values.tolist()) == (-3, [1, 2])
    assert second.notes.owner is second
    assert second.notes.values is second.values
    assert repr(second.notes.items) == repr(first.notes.items)
    assert second.notes.items[3].flags.f_contiguous
    assert second.notes.items[3].flags.writeable


def test_a_state_that_does_not_fit_changes_nothing(monkeypatch):
    first, second = Holder(), Holder()
    first.count = 1
    first.notes = Pair(0, 1)
    state = Fields(first).to_bytes()
    monkeypatch.setattr(Pair, "_fields", ("low", "middle"))
    with pytest.raises(ValueError, match="no longer has the fields"):
        Fields(second).restore(state)
    with pytest.raises(ValueError, match="unreadable"):
        Fields(second).restore(state[:8])
    assert (second.count, second.notes) == (0, None)
