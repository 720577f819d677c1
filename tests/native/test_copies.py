"""Copies and pickles hold no address of the original."""

import copy
import gc
import pickle

import numba
import numpy as np
import pytest

import heritable as hb
from heritable.native import Address, FloatRows, Floats, Struct, compiled
from heritable.native.threads import Job, Team


def read_only(thing):
    """As joblib sends large arrays to its workers."""
    buffers = []
    pickled = pickle.dumps(thing, 5, buffer_callback=buffers.append)
    return pickle.loads(pickled, buffers=[bytes(buffer) for buffer in buffers])


def pickled(thing):
    return pickle.loads(pickle.dumps(thing))


class Table(Job):
    cells: FloatRows
    last_row: Floats

    def __init__(self):
        self.cells = np.zeros((2, 8))
        self.last_row = self.cells[1]

    @compiled
    def run(self, start: int, stop: int, lane: int) -> None:
        for i in range(start, stop):
            self.last_row[i] += 1


@pytest.mark.parametrize("clone", [copy.deepcopy, pickled, read_only])
def test_views_stay_views_of_the_copy(clone):
    original = Table()
    twin = clone(original)
    twin.run(0, 8, 0)
    assert twin.cells.flags.writeable
    assert (twin.cells.sum(axis=1).tolist(), original.cells.sum()) == ([0, 8], 0)


def test_a_team_that_has_started_threads_can_be_copied():
    team = Team(Table(), 2, 1)
    for count in 1, 2:
        team.seconds_per_item = 1
        team.run(0, 8)
        team = pickled(team)
        assert (team.job.cells[1] == count).all()


@pytest.mark.parametrize("clone", [copy.copy, copy.deepcopy, pickled])
def test_an_address_is_never_copied(clone):
    class Pointer(Struct):
        target: Address

    with pytest.raises(TypeError, match="holds addresses"):
        clone(Pointer())


def nudge(x, rng):
    x[rng.integers(0, len(x))] += rng.normal()


def trade(a, b, rng):
    i = rng.integers(0, len(a))
    a[i], b[i] = b[i], a[i]


def draw(costs, count, rng):
    return np.argsort(costs)[rng.integers(10, size=count)]


def sphere(x):
    return x @ x


@pytest.mark.parametrize("clone", [copy.deepcopy, pickled])
@pytest.mark.parametrize("mutation", [nudge, numba.njit(nudge)], ids=["plain", "numba"])
def test_a_copied_optimizer_goes_on_as_the_original_does(clone, mutation):
    algorithm = hb.GA(selection=draw, crossover=trade, mutation=mutation)
    optimizer = hb.Optimizer(hb.Reals(-5, 5, size=6), algorithm=algorithm, seed=1)
    optimizer.run(sphere, max_evals=200)
    twin = clone(optimizer)
    expected = optimizer.run(sphere, max_evals=500).x
    del optimizer
    gc.collect()
    assert (twin.run(sphere, max_evals=500).x == expected).all()
