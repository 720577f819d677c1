"""The table's memory: outputs are capped by themselves, and columns are made on demand."""

import gc
import tracemalloc
from types import SimpleNamespace

import numpy as np
import pytest

import heritable as hb

BOX, ROOM = hb.Reals(-5, 5, size=3), 2**21
NAMES = [f"n{i}" for i in range(500)]
OPTIONS = {"algorithm": hb.GA(20), "max_evals": 400, "seed": 1}


@pytest.fixture(autouse=True)
def _little_room(monkeypatch):
    monkeypatch.setattr("heritable.engine.log.MOST_OUTPUT_BYTES", ROOM)


def bowl(x):
    return ((x - 1) ** 2).sum(axis=-1)


def field(x, size=10_000):
    return np.full(size, x[0])


def with_field(x):
    return hb.Outcome(bowl(x), field=field(x), first=x[0])


def memory_held_by(action):
    tracemalloc.start()
    try:
        kept = action()
        gc.collect()
        return kept, tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("algorithm", [hb.GA(20), hb.Islands(2, hb.GA(10))], ids=repr)
def test_the_outputs_of_the_worst_go_and_every_row_stays(algorithm, tmp_path):
    options = {"algorithm": algorithm, "checkpoint": tmp_path / "run"}
    result = hb.minimize(with_field, BOX, **OPTIONS | options)
    for found in result, hb.Optimizer(BOX, **options).result:
        table = found.evaluations
        is_kept = np.array([cell is not None for cell in table["field"]])
        assert (len(table), table.partial) == (400, False)
        assert is_kept[np.argsort(table["fun"], kind="stable")[:5]].all()
        assert [cell[0] for cell in table["field"][is_kept]] == table["x"][is_kept, 0].tolist()
        assert table["first"].tolist() == table["x"][:, 0].tolist()
        assert set(list(table)[5:]) == {"field", "first"}
        (note,) = found.notes
        assert f"outputs of {(~is_kept).sum()} evaluations were dropped" in note
    assert sum(file.stat().st_size for file in tmp_path.rglob("*")) < 1.2 * ROOM


@pytest.mark.parametrize("noise", [0, 1])
def test_the_answer_keeps_an_output_that_is_larger_than_the_room(noise):
    rng = np.random.default_rng(1)

    def fitness(x):
        return hb.Outcome(bowl(x) + noise * rng.normal(), field=field(x, ROOM // 7))

    result = hb.minimize(fitness, BOX, max_evals=300, noisy=bool(noise), expensive=False, seed=1)
    assert result.answer_table()["field"][0, 0] == result.x[0]


def test_a_front_keeps_its_outputs():
    def fitness(x):
        return hb.Outcome((bowl(x), bowl(-x)), field=field(x, 1000))

    front = hb.pareto(fitness, BOX, **OPTIONS)
    assert "dropped" in front.message
    assert front.answer_table()["field"][:, 0].tolist() == front.x[:, 0].tolist()


def test_errors_are_never_dropped():
    def fitness(x):
        return with_field(x) if x[1] < 3 else 1 / 0

    table = hb.minimize(fitness, BOX, on_error="skip", **OPTIONS).evaluations
    assert [error is not None for error in table["error"]] == (table["x"][:, 1] >= 3).tolist()


@pytest.mark.parametrize(
    ("fitness", "vectorized"),
    [
        (lambda x: hb.Outcome(bowl(x), rows=np.ones((len(x), 10_000))), True),
        (lambda x: hb.Outcome(bowl(x), model=SimpleNamespace(weights=[field(x)])), False),
        (lambda x: hb.Outcome(bowl(x), model=SimpleNamespace(head=field(x)[:2])), False),
        (lambda x: hb.Outcome(bowl(x), cells=np.array([field(x), None], object)), False),
        (lambda x: hb.Outcome(bowl(x), **dict.fromkeys(NAMES, x[0])), False),
    ],
    ids=["views", "objects", "a view in an object", "an array of objects", "many numbers"],
)
def test_the_cap_counts_all_that_an_output_keeps_alive(fitness, vectorized):
    def run():
        return hb.minimize(fitness, BOX, vectorized=vectorized, **OPTIONS)

    run()  # which loads the kernels
    result, held = memory_held_by(run)
    assert len(result.evaluations) == 400
    assert held < 1.2 * ROOM


def test_an_object_that_outputs_share_counts_once():
    data = np.ones(ROOM // 32)
    result = hb.minimize(
        lambda x: hb.Outcome(bowl(x), model=SimpleNamespace(data=data)), BOX, **OPTIONS
    )
    assert not result.notes


def test_reading_scores_decodes_no_points():
    result = hb.minimize(np.sum, hb.Bits(20_000), **OPTIONS)
    scores, held = memory_held_by(lambda: result.evaluations["fun"])
    assert (len(scores), list(result.evaluations)[:2]) == (400, ["x", "fun"])
    assert held < 50_000
