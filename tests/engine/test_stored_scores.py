"""A score from outside a stretch is a hint until it is confirmed."""

import numpy as np
import pandas
import pytest

import heritable as hb

BOX = hb.Reals(-5, 5, size=3)
ALGORITHMS = [None, hb.GA(20)]


def bowl(x):
    return float(((x - 1) ** 2).sum())


def two_bowls(x):
    return bowl(x), bowl(-x)


def below(limit, fitness=bowl):
    return lambda x: hb.Outcome(fitness(x), constraints=[x[0] - limit])


def true_front(front, fitness):
    return front.fun.tolist() == [list(fitness(x)) for x in front.x]


@pytest.mark.parametrize("algorithm", ALGORITHMS, ids=repr)
@pytest.mark.parametrize("limit", [0, 0.9])
def test_a_front_from_known_points_meets_a_tightened_limit(algorithm, limit):
    options = {"max_evals": 2000, "seed": 1, "algorithm": algorithm}
    earlier = hb.pareto(below(2, two_bowls), BOX, **options)
    front = hb.pareto(below(limit, two_bowls), BOX, known=earlier, **options)
    assert earlier.x[:, 0].max() > limit >= front.x[:, 0].max()
    assert (front.nfev, front.changes) == (2000, 1)


@pytest.mark.parametrize("way", ["known", "stretch", "told"])
def test_a_front_has_the_scores_of_the_edited_objectives(way):
    def edited(x):
        return bowl(x) + 5, bowl(-x)

    optimizer = hb.Optimizer(BOX, ("min", "min"), seed=1)
    if way == "told":
        optimizer.tell([two_bowls(x) for x in optimizer.ask()])
    else:
        optimizer.run(two_bowls, max_evals=1000)
    if way == "known":
        optimizer = hb.Optimizer(BOX, ("min", "min"), known=optimizer.result, seed=1)
    front = optimizer.run(edited, max_evals=500)
    assert true_front(front, edited)
    assert "confirmed" not in front.message


@pytest.mark.parametrize("limit", [0, 0.9])
def test_a_second_stretch_meets_its_new_constraint(limit):
    optimizer = hb.Optimizer(BOX, ("min", "min"), seed=1)
    optimizer.run(two_bowls, max_evals=1000)
    front = optimizer.run(two_bowls, constraints=lambda x: x[0] - limit, max_evals=1000)
    assert (front.nfev, front.x[:, 0].max() <= limit) == (2000, True)


def test_a_second_stretch_sees_edited_data_but_not_a_tally():
    shift, calls = np.zeros(1), []

    def fitness(x):
        calls.append(x)
        return bowl(x) + shift[0] * (x[0] > 0.8), bowl(-x)

    optimizer = hb.Optimizer(BOX, ("min", "min"), seed=1)
    optimizer.run(fitness, max_evals=1000)
    calls.clear()
    assert optimizer.run(fitness, max_evals=500).changes == 0
    assert len({x.tobytes() for x in calls}) == 500
    shift[0] = 1
    assert true_front(optimizer.run(fitness, max_evals=1000), fitness)


def test_a_front_says_how_many_rows_are_unconfirmed():
    earlier = hb.pareto(two_bowls, BOX, max_evals=3000, seed=1)
    front = hb.pareto(two_bowls, BOX, known=earlier, max_evals=100, expensive=False, seed=2)
    table = front.evaluations
    called = {x.tobytes() for x in table["x"][~np.isnan(table["seconds"])]}
    unconfirmed = sum(x.tobytes() not in called for x in front.x)
    assert f"{unconfirmed} of the front's {len(front.x)} rows" in front.message
    assert front.changes == 0


def test_an_unconfirmed_answer_says_so():
    known = [[1.0, 1, 1]], [0.0]
    assert "not been confirmed" in hb.Optimizer(BOX, known=known).result.message
    assert "not been confirmed" in hb.minimize(bowl, BOX, known=known, changing=False).message
    assert "confirmed" not in hb.minimize(bowl, BOX, known=known, max_evals=1).message


@pytest.mark.parametrize(("before", "after", "best"), [(2, 0, 1), (-2, 0, 1), (-2, 2, 0)])
def test_known_points_do_no_harm_after_a_limit_is_moved(before, after, best):
    for seed in range(4):
        known = hb.minimize(below(before), BOX, max_evals=60, seed=seed)
        result = hb.minimize(below(after), BOX, known=known, max_evals=40, seed=seed)
        assert (result.feasible, result.nfev) == (True, 40)
        assert bowl(result.x) == result.fun == result.top(1)["fun"][0] < best + 0.2
        assert result.stages[-1].reason == "the known scores were stale"


def test_one_mistyped_score_spoils_neither_the_answer_nor_the_rest():
    points = np.random.default_rng(1).uniform(-5, 5, (40, 3))
    scores = [bowl(x) for x in points]
    scores[7] = -scores[7]
    result = hb.minimize(bowl, BOX, known=(points, scores), max_evals=30, seed=1)
    assert result.changes == 0
    assert result.fun == bowl(result.x) < 0.05


def test_rounded_scores_still_teach():
    points = np.random.default_rng(1).uniform(-5, 5, (40, 3))
    known = points, [float(f"{bowl(x):.3g}") for x in points]
    assert hb.minimize(bowl, BOX, known=known, max_evals=1).fun == min(map(bowl, points))
    result = hb.minimize(bowl, BOX, known=known, max_evals=60, seed=1)
    assert (result.changes, result.repeatable) == (0, True)
    assert result.fun == bowl(result.x) < 1e-3


def test_noise_that_was_not_declared_does_not_make_known_scores_stale():
    rng = np.random.default_rng(1)

    def noisy(x):
        return bowl(x) + rng.normal()

    points = rng.uniform(-5, 5, (40, 3))
    known = points, [noisy(x) for x in points]
    result = hb.minimize(noisy, BOX, known=known, max_evals=100, seed=1)
    assert (result.changes, result.noisy) == (0, True)


def test_a_new_constraint_judges_every_known_point():
    points = np.random.default_rng(1).uniform(-5, 5, (200, 3))
    known = points, [bowl(x) for x in points]
    for wrap in hb.Guard, lambda limit: limit:
        result = hb.minimize(
            bowl, BOX, known=known, constraints=wrap(lambda x: x[0] - 4.9), max_evals=5
        )
        assert np.allclose(result.evaluations["violation"][:200], (points[:, 0] - 4.9).clip(0))


def test_a_guard_beside_an_outcome_drops_no_known_point():
    options = {"constraints": hb.Guard(lambda x: x[1] - 4), "seed": 1}
    earlier = hb.minimize(below(0), BOX, max_evals=60, **options)
    later = hb.minimize(below(0), BOX, known=earlier, max_evals=3, **options)
    assert (len(later.evaluations), later.changes) == (63, 0)


@pytest.mark.parametrize("in_outcome", [False, True])
def test_a_finished_run_does_not_answer_for_a_looser_constraint(in_outcome, tmp_path):
    def run(limit, budget):
        options = {"max_evals": budget, "checkpoint": tmp_path / "run", "seed": 1}
        if in_outcome:
            return hb.minimize(below(limit), BOX, **options)
        return hb.minimize(bowl, BOX, constraints=lambda x: x[0] - limit, **options)

    run(-3, 2000)
    with pytest.raises(hb.CheckpointError, match="finished"):
        run(3, 2000)
    assert run(3, 3000).fun < 1e-9


def test_a_finished_run_mentions_an_edit_that_spared_its_scores(tmp_path):
    options = {"max_evals": 2000, "checkpoint": tmp_path / "run"}
    first = hb.minimize(bowl, BOX, **options)
    again = hb.minimize(lambda x: bowl(x), BOX, **options)
    assert (again.fun, first.notes) == (first.fun, [])
    assert "edited" in again.notes[0]


@pytest.mark.parametrize("is_saved", [False, True])
def test_an_exact_answer_is_exact_after_the_prices_change(is_saved, tmp_path):
    prices, space = (
        {"a": 3, "b": 5, "c": 7},
        {"make": hb.Choice("abc"), "spares": hb.Integers(0, 9)},
    )
    calls = []

    def cost(p):
        calls.append(p)
        return prices[p["make"]] + p["spares"]

    kept = hb.Optimizer(space, seed=1)

    def run():
        optimizer = hb.Optimizer(space, seed=1, checkpoint=tmp_path / "run") if is_saved else kept
        return optimizer.run(cost, max_evals=500)

    assert run().message == "tried all 30 points, so the answer is exact"
    calls.clear()
    assert run().message.endswith("exact if the stored scores still hold")
    assert len(calls) <= 3
    prices["c"] = 1
    result = run()
    assert (result.fun, result.top(1)["fun"][0]) == (1, 1)
    assert "the answer is exact;" in result.message


def test_a_checkpoint_tells_one_choice_of_functions_from_another(tmp_path):
    def run(*functions):
        space = {"f": hb.Choice(functions), "k": hb.Integers(0, 9)}
        return hb.minimize(lambda p: abs(p["f"](p["k"]) - 27), space, checkpoint=tmp_path / "run")

    assert run(lambda v: v * v, lambda v: v).fun == 2
    assert run(lambda v: v * v, lambda v: v**3).fun == 0


@pytest.mark.parametrize("as_table", [False, True])
def test_replicates_count_by_their_middle_in_every_form(as_table):
    points = np.repeat([[0.0, 0, 0], [2.0, 2, 2]], 5, axis=0)
    scores = [5.0, 5.1, 4.9, 5.0, 5.0, 7.0, 7.2, 1.0, 6.9, 7.1]
    table = pandas.DataFrame(points, columns=["x[0]", "x[1]", "x[2]"]).assign(fun=scores)
    result = hb.Optimizer(BOX, noisy=True, known=table if as_table else (points, scores)).result
    assert (result.x.tolist(), result.fun, len(result.evaluations)) == ([0, 0, 0], 5, 10)


def test_a_point_that_was_measured_often_beats_the_luckiest_of_many():
    rng = np.random.default_rng(0)
    offsets = rng.normal(size=(500, 3))
    points = np.vstack([np.ones((50, 3)), 1 + offsets / np.linalg.norm(offsets, axis=1)[:, None]])
    scores = [bowl(x) + rng.normal() for x in points]
    result = hb.Optimizer(BOX, noisy=True, known=(points, scores)).result
    assert np.argmin(scores) >= 50
    assert result.x.tolist() == result.evaluations.top(1, 0)["x"][0].tolist() == [1, 1, 1]


def test_under_noise_the_answer_tops_the_table():
    rng = np.random.default_rng(0)
    run = hb.minimize(lambda x: bowl(x) + rng.normal(), BOX, noisy=True, max_evals=3000, seed=1)
    assert np.array_equal(run.top(3)["x"][0], run.x)
