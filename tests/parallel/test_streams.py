"""Copies of one random generator on several workers."""

import copy
import random
import sys
import time
import types

import cloudpickle
import numpy as np
import pytest

import heritable as hb
from heritable.parallel.streams import Reseeding

OPTIONS = {"algorithm": hb.GA(population=16), "changing": False, "seed": 1, "max_evals": 48}


@pytest.mark.parametrize("workers", [2, "spawned", "client"], indirect=True)
def test_workers_draw_different_noise(workers, log):
    rng = np.random.default_rng(0)

    def fitness(x):
        time.sleep(0.02)
        log.add(noise := rng.normal())
        return noise

    hb.minimize(fitness, hb.Bits(9), workers=workers, **OPTIONS)
    assert len(set(log.lines())) >= 47  # each worker's first call draws the same


def test_a_lone_worker_repeats_the_run_without_one():
    def run(**options):
        rng = np.random.default_rng(0)
        return hb.minimize(lambda x: rng.normal(), hb.Bits(9), **OPTIONS, **options).fun

    assert run(workers=1) == run()


class Simulator:
    def __init__(self, rng):
        self.parts = {"noise": [rng]}

    def __call__(self):
        return self.parts["noise"][0].random()


@pytest.mark.parametrize("kind", [np.random.default_rng, np.random.RandomState, random.Random])
def test_every_kind_of_generator_is_found(kind):
    copies = [Reseeding(Simulator(kind(0))) for _ in range(2)]
    assert len({job() for job in copies for _ in range(5)}) == 9


def test_a_global_generator_is_found_where_a_library_uses_it():
    draws = set()
    for _ in range(2):
        np.random.seed(0)
        job = Reseeding(lambda: eval("np.random.rand()"))
        draws |= {job() for _ in range(5)}
    assert len(draws) == 9


def test_a_generator_of_an_imported_module_is_found(monkeypatch):
    monkeypatch.setitem(sys.modules, "model", model := types.ModuleType("model"))
    exec("def simulate():\n    return [rng.random() for _ in 'x'][0]", vars(model))
    draws = set()
    for _ in range(2):
        model.rng = np.random.default_rng(0)
        job = Reseeding(eval("lambda: model.simulate()", {"model": model}))
        draws |= {job() for _ in range(5)}
    assert len(draws) == 9


def test_a_fitness_that_repeats_is_left_as_it_is():
    rng, data, bystander = np.random.default_rng(0), [], np.random.default_rng(1)

    def from_a_copy():
        return copy.deepcopy(rng).random()

    def drawn_once():
        data[:] = data or [rng.random()]
        return data[0]

    for fitness in from_a_copy, drawn_once:
        job = Reseeding(cloudpickle.loads(cloudpickle.dumps(fitness)))
        bystander.random()
        assert {job() for _ in range(5)} == {np.random.default_rng(0).random()}
    assert bystander.random() == np.random.default_rng(1).random(3)[2]
