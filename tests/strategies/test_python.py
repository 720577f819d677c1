"""A strategy in plain Python gets what every other strategy gets."""

import json
import subprocess
import sys
import threading
from collections import deque
from dataclasses import dataclass

import numpy as np
import pytest

import heritable as hb
from heritable import plain_data
from heritable.engine.checkpoints.fields import Fields
from heritable.pool import Pool
from heritable.strategies.base import Task

BOX = hb.Reals(-5, 5, size=3)


def sphere(x):
    return float(x @ x)


@dataclass
class Parent:
    point: np.ndarray
    scores: tuple


class Climber(hb.Strategy):
    def __init__(self, children=4, shrink=lambda step: 0.8 * step):
        self.children, self.shrink = children, shrink

    def setup(self):
        self.parent, self.step = Parent(self.context.random_points(1)[0], (np.inf, np.inf)), 2.0

    def ask(self, count):
        steps = self.step * self.context.rng.normal(size=(self.children, 3))
        return np.clip(self.parent.point + steps, *self.context.space.bounds)

    def tell(self, points, costs, violations):
        best = np.lexsort((costs, violations))[0]
        if (violations[best], costs[best]) < self.parent.scores:
            self.parent = Parent(points[best], (violations[best], costs[best]))
            self.step *= 1.3
        else:
            self.step = self.shrink(self.step)


class Sampler(hb.Strategy):
    def __init__(self, hear=lambda *told: None, make=lambda context: context.random_points(7)):
        self.hear, self.make = hear, make

    def ask(self, count):
        return self.make(self.context)

    def tell(self, points, costs, violations):
        self.hear(points, costs, violations)


def adapter_of(strategy):
    task = Task(Pool(BOX), 1, False, np.zeros((0, 3), np.uint64), None, None, 1, None)
    adapter = strategy.start(task)
    task.pool.allocate()
    return adapter


def test_one_instance_starts_any_number_of_equal_runs():
    climber = Climber()
    before = repr(climber)
    first, second = (
        hb.minimize(sphere, BOX, algorithm=climber, max_evals=601, seed=1) for _ in range(2)
    )
    assert first.fun == second.fun < 1e-6
    assert first.nfev == 601
    assert repr(climber) == before
    assert not hasattr(climber, "parent")
    assert np.all(np.diff(first.history["best"]) <= 0)
    assert first.history["best"][-1] == first.fun


def test_constraints_lead_it():
    result = hb.minimize(
        sphere, BOX, algorithm=Climber(12), constraints=lambda x: 1 - x[0], max_evals=2000, seed=1
    )
    assert result.feasible
    assert result.fun == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("batch_size", [None, 3, 50])
def test_it_is_told_the_initial_points_and_then_each_ask_whole(batch_size):
    told = []
    sampler = Sampler(lambda points, costs, _: told.append((points, costs)))
    options = {"max_evals": 26, "batch_size": batch_size, "initial": [[1, 2, 3], [0, 0, 1]]}
    hb.maximize(sphere, BOX, algorithm=sampler, seed=1, **options)
    assert [len(points) for points, _ in told] == [2, 7, 7, 7]
    assert told[0][0].tolist() == [[1, 2, 3], [0, 0, 1]]
    for points, costs in told:
        assert costs.tolist() == [-sphere(x) for x in points]


def test_asking_ahead_never_keeps_scores_from_it():
    told = []
    optimizer = hb.Optimizer(BOX, algorithm=Sampler(lambda *scored: told.extend(scored[1])))
    for _ in range(5):
        ids = [int(optimizer.ids[0]) for _ in range(5) if len(optimizer.ask())]
        optimizer.tell(ids, ids)
    assert told == list(range(20))


def test_points_of_a_dict_are_dicts_and_failures_cost_infinity():
    told = []
    space = {"kind": hb.Choice(["sound", "broken"]), "x": hb.Reals(0, 1)}
    sampler = Sampler(lambda points, costs, _: told.extend(zip(points, costs, strict=True)))
    fitness = lambda p: p["x"] if p["kind"] == "sound" else np.nan  # noqa: E731
    hb.minimize(fitness, space, algorithm=sampler, max_evals=28, seed=1)
    assert {p["kind"] for p, _ in told} == {"sound", "broken"}
    assert all(cost == (p["x"] if p["kind"] == "sound" else np.inf) for p, cost in told)


def test_the_engine_keeps_its_front():
    told = []
    sampler = Sampler(lambda _, costs, __: told.extend(costs))
    fitness = lambda x: (sphere(x), -sphere(x - 1))  # noqa: E731
    front = hb.pareto(fitness, BOX, ("min", "max"), algorithm=sampler, max_evals=140, seed=1)
    costs = np.array(told)
    leading = [c for c in costs if not (costs < c).all(axis=1).any()]
    assert sorted(map(tuple, front.fun * [1, -1])) == sorted(map(tuple, leading))


def test_workers_change_nothing():
    options = {"algorithm": Climber(), "max_evals": 80, "seed": 2, "batch_size": 4}
    alone = hb.minimize(sphere, BOX, **options)
    assert hb.minimize(lambda x: float(x @ x), BOX, workers=2, **options).fun == alone.fun


def test_it_follows_a_change():
    optimizer = hb.Optimizer(BOX, algorithm=Climber(), seed=1)
    optimizer.run(sphere, max_evals=300)
    optimizer.changed()
    assert optimizer.run(lambda x: 1 + sphere(x - 2), max_evals=600).fun == pytest.approx(1, 1e-4)


@pytest.mark.parametrize("stop", [3, 42])
def test_an_interrupted_run_resumes_exactly(stop, tmp_path):
    calls = []

    def fitness(x):
        calls.append(x)
        if len(calls) == stop:
            raise KeyboardInterrupt
        return sphere(x)

    options = {"algorithm": Climber(), "max_evals": 90, "seed": 1}
    with pytest.raises(hb.Interrupted):
        hb.minimize(fitness, BOX, checkpoint=tmp_path / "run", **options)
    with pytest.raises(hb.CheckpointError, match="another algorithm"):
        hb.minimize(fitness, BOX, checkpoint=tmp_path / "run", algorithm=Climber(5))
    resumed = hb.minimize(fitness, BOX, checkpoint=tmp_path / "run", **options)
    assert not resumed.restarted
    assert resumed.x.tolist() == hb.minimize(fitness, BOX, **options).x.tolist()


def test_restored_state_asks_for_the_same_points():
    first, second = adapter_of(Climber()), adapter_of(Climber())
    points = first.strategy.ask(1)
    first.strategy.tell(points, (points**2).sum(axis=1), np.zeros(4))
    Fields(second).restore(Fields(first).to_bytes())
    assert second.strategy.shrink is first.strategy.shrink
    assert np.array_equal(second.strategy.ask(1), first.strategy.ask(1))


def test_every_kind_of_data_survives_and_shared_objects_stay_shared():
    rng, ring = np.random.Generator(np.random.MT19937(1)), []
    ring.append(ring)
    plain = [None, True, 2**80, -np.inf, 0.1, "é", b"\0", (1, {2}), {(1, 2): frozenset("a")}]
    arrays = [np.eye(2, dtype=np.float32), np.int8(3), np.array([{}, "a"], object)]
    saved = Parent(rng, (plain, arrays, deque([1], 2), ring, rng))
    loaded = plain_data.loads(plain_data.dumps({"it": saved}, {}), {})["it"]
    assert repr(loaded.scores[:4]) == repr(saved.scores[:4])
    assert loaded.point is loaded.scores[4]
    assert loaded.point.random() == rng.random()


@pytest.mark.parametrize("thing", [threading.Lock(), lambda: 0, iter([])], ids=type)
def test_what_cannot_be_saved_is_named(thing):
    adapter = adapter_of(Climber())
    adapter.strategy.parent.scores = {"last": thing}
    with pytest.raises(TypeError, match=r"Climber\.parent\.scores\['last'\] holds a .* be saved"):
        Fields(adapter).to_bytes()


@pytest.mark.parametrize("name", [("renamed", "Parent"), ("json", "dumps"), ("zipfile", "ZipFile")])
def test_only_plain_classes_that_are_loaded_are_rebuilt(name):
    data = json.dumps({"point": ["object", 1, [[*name, []], {}]]}).encode()
    with pytest.raises(ValueError, match="no plain class"):
        plain_data.loads(data, {})


def test_islands_carry_the_state_and_resume_exactly(tmp_path):
    options = {"algorithm": hb.Islands(2, Climber(), period=2), "seed": 1}
    whole = hb.minimize(sphere, BOX, max_generations=8, **options)
    hb.minimize(sphere, BOX, max_generations=4, checkpoint=tmp_path / "run", **options)
    resumed = hb.minimize(sphere, BOX, max_generations=8, checkpoint=tmp_path / "run", **options)
    assert not resumed.restarted
    assert resumed.x.tolist() == whole.x.tolist()
    assert whole.fun < 1e-3


SCRIPT = """
from dataclasses import dataclass
import heritable as hb

@dataclass
class Best:
    cost: float

class Sampler(hb.Strategy):
    def ask(self, count):
        return self.context.random_points(count)

    def tell(self, points, costs, violations):
        self.best = Best(costs.min())

if __name__ == "__main__":
    options = {"algorithm": hb.Islands(2, Sampler(), period=1), "workers": 2, "max_evals": 400}
    print(hb.minimize(sum, hb.Reals(0, 1, size=2), **options).nfev)
"""


def test_a_scripts_own_classes_travel_with_islands_on_workers(tmp_path):
    (script := tmp_path / "script.py").write_text(SCRIPT)
    assert subprocess.check_output([sys.executable, script], text=True).strip() == "400"


@pytest.mark.parametrize("algorithm", [Climber(), hb.Islands(2, Climber())], ids=["one", "islands"])
def test_a_dataclass_with_other_fields_is_another_layout(algorithm, tmp_path, monkeypatch):
    options = {"algorithm": algorithm, "seed": 1, "checkpoint": tmp_path / "run"}
    before = hb.minimize(sphere, BOX, max_evals=100, **options)
    fields = {"point": Parent.__dataclass_fields__["point"]}
    monkeypatch.setattr(Parent, "__dataclass_fields__", fields)
    after = hb.minimize(sphere, BOX, max_evals=200, **options)
    assert after.restarted
    assert after.fun <= before.fun


@pytest.mark.parametrize(
    ("returned", "complaint"),
    [
        (None, "Sampler.ask must return a list of one or more points, not None"),
        ([], "Sampler.ask must return a list of one or more points"),
        (np.zeros(3), r"Sampler.ask .* shape is \(\), not \(3,\)"),
        ([[0, 0, 9]], r"Sampler.ask has a point outside .*\[0, 0, 9\]"),
        ([[0, 0, np.nan]], "Sampler.ask has a point outside"),
    ],
)
def test_a_bad_ask_is_explained(returned, complaint):
    with pytest.raises(ValueError, match=complaint):
        hb.minimize(sphere, BOX, algorithm=Sampler(make=lambda context: returned), max_evals=5)


def test_a_missing_or_misnamed_method_is_explained():
    with pytest.raises(TypeError, match=r"abstract method.*tell"):
        type("Deaf", (hb.Strategy,), {"ask": Sampler.ask})()
    with pytest.raises(TypeError, match="prepare a run in setup"):
        type("Eager", (Sampler,), {"start": lambda self: None})


def test_the_state_version_reaches_the_adapter():
    assert adapter_of(Climber()).state_version == 1
    assert adapter_of(type("Edited", (Climber,), {"state_version": 3})()).state_version == 3
