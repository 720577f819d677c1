"""Searches over trees, and trees in the rest of a run."""

import math
import pickle
from operator import add, mul, sub

import numpy as np
import pytest

import heritable as hb
from heritable import operators as op
from heritable.strategies import TreeSearch

X = np.linspace(-1, 1, 9)
SPACE = hb.Tree([add, sub, mul], ["x", 1, hb.Reals(-2, 2)], max_size=25)


def misfit(tree):
    return float(np.abs(tree(X) - (X**3 + X * X + 1)).sum())


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"batch_size": 16},
        {"algorithm": TreeSearch(lineage=False)},
        {"algorithm": hb.Islands(2)},
    ],
)
def test_a_polynomial_is_found(options):
    tree = hb.minimize(misfit, SPACE, max_evals=20_000, target=1e-12, seed=1, **options).x
    assert tree(3.0) == pytest.approx(37)


def test_a_constant_is_fitted():
    result = hb.minimize(lambda t: np.abs(t(X) - 0.7312 * X).max(), SPACE, max_evals=2000, seed=1)
    assert result.fun < 1e-3


def test_the_population_is_the_champion_and_a_front_of_score_against_size():
    result = hb.minimize(misfit, SPACE, max_evals=300, seed=2)
    sizes = [tree.size for tree in result.population[1:]]
    assert result.scores.tolist() == list(map(misfit, result.population))
    assert result.scores[0] == result.scores[1] == result.fun
    assert len(sizes) > 2
    assert (np.diff(sizes) < 0).all()
    assert (np.diff(result.scores[1:]) > 0).all()
    assert 0 < result.history["diversity"][-1] <= 1


def test_the_champion_drifts_across_a_plateau():
    space = hb.Tree([add], ["x", "y"], max_size=2001)
    options = {"algorithm": TreeSearch(front=False), "max_evals": 300, "initial": "x", "seed": 1}
    champions = set()
    hb.minimize(lambda t: 0, space, callback=lambda r: champions.add(r.population[0]), **options)
    assert len(champions) > 2


def test_a_front_of_error_against_size_has_the_known_ends():
    front = hb.pareto(lambda tree: (misfit(tree), tree.size), SPACE, max_evals=10_000, seed=1)
    assert front.fun[:, 0].min() < 0.1
    assert front.fun[:, 1].min() == 1
    assert [[misfit(tree), tree.size] for tree in front.x] == front.fun.tolist()


@pytest.mark.parametrize("algorithm", [None, hb.GA()])
@pytest.mark.parametrize("other", [SPACE, hb.Reals(-3, 3), hb.List(SPACE, length=(1, 2))])
def test_a_tree_is_searched_beside_another_space(other, algorithm):
    def fitness(p):
        own = p["other"][-1] if isinstance(p["other"], list) else p["other"]
        return np.abs(p["tree"](X) - X * X).max() + abs((own(0.5) if callable(own) else own) - 2)

    space = {"tree": SPACE, "other": other}
    result = hb.minimize(fitness, space, algorithm=algorithm, max_evals=6000, target=0.02, seed=1)
    assert fitness(result.x) == result.fun <= 0.02


def test_the_rates_of_a_ga_evolve_unless_they_are_given():
    ga = hb.GA(mutation=op.TreeMutation(hoist=0.25))
    rates = hb.minimize(misfit, SPACE, algorithm=ga, max_evals=1000, seed=1).rates
    assert set(rates["hoist_rate"]) == {0.25}
    for name in "crossover", "subtree", "point", "insertion", "constant":
        assert np.ptp(rates[f"{name}_rate"]) > 0


def test_the_default_has_no_rates():
    assert not hb.minimize(misfit, SPACE, max_evals=1000, seed=1).rates


@pytest.mark.parametrize("run", [hb.minimize, hb.pareto])
def test_an_interrupted_run_resumes_with_the_same_trees(run, tmp_path):
    def evaluated(**options):
        space = hb.Tree([add, lambda a, b: a * b], ["x", hb.Reals(-2, 2)], max_size=25)
        fitness = misfit if run is hb.minimize else lambda tree: (misfit(tree), tree.size)
        return run(fitness, space, max_evals=1000, seed=1, **options).evaluations["x"]

    path = tmp_path / "run.ckpt"
    assert len(evaluated(checkpoint=path, callback=lambda now: now.nfev > 300)) < 500
    assert list(dict.fromkeys(evaluated(checkpoint=path))) == list(dict.fromkeys(evaluated()))


def test_a_users_mutation_gets_expressions():
    def simplify(tree, rng):
        return tree.replace(rng.integers(tree.size), SPACE.parse("x"))

    ga = hb.GA(10, crossover=op.SubtreeCrossover(0), mutation=simplify)
    assert str(hb.minimize(lambda t: len(str(t)), SPACE, algorithm=ga, max_evals=200).x) in "x1"


def test_evaluations_come_back_as_known_points(tmp_path):
    space = hb.Tree({"+": add, "a, b": mul}, ["=x", True, 2, hb.Reals(-2, 2)], max_size=9)
    first = hb.minimize(misfit, space, max_evals=200, seed=1)
    wider = hb.Tree({"-": sub, "a, b": mul, "+": add}, ["=x", 2, True, hb.Reals(-3, 3)])
    first.evaluations.to_pandas().to_csv(tmp_path / "known.csv")
    for known in first, first.evaluations.to_pandas(), tmp_path / "known.csv":
        for own in space, wider:
            called = []
            options = {"known": known, "max_evals": 100, "seed": 1, "changing": False}
            again = hb.minimize(lambda t, seen=called: seen.append(t) or misfit(t), own, **options)
            assert set(again.evaluations["x"]) == set(first.evaluations["x"]) | set(called)
            assert len(set(called) & set(first.evaluations["x"])) <= 1
    best, other = first.top(2, apart=0.9)["x"]
    assert best == first.x
    assert best.tokens()[0] != other.tokens()[0]
    assert pickle.loads(pickle.dumps(first)).x == first.x


def test_lambdas_go_to_workers():
    space = hb.Tree([lambda a, b: a + b, lambda a, b: a * b], ["x", 1], max_size=15)
    options = {"max_evals": 200, "seed": 1, "batch_size": 8}
    here, there = (
        hb.minimize(lambda t: abs(t(3) - 31), space, workers=w, **options) for w in (None, 1)
    )
    assert here.evaluations["x"] == there.evaluations["x"]


def test_a_checkpoint_holds_no_code_and_is_for_one_set_of_functions(tmp_path):
    def run(*functions, terminals=("x", 1)):
        space = hb.Tree(functions, terminals, max_size=15)
        return hb.minimize(misfit, space, max_evals=300, seed=1, checkpoint=path)

    path = tmp_path / "run.ckpt"
    first = run(add, lambda a, b: a * b, np.sin)
    assert run(add, lambda a, b: a * b, np.sin).x == first.x
    with np.load(path, allow_pickle=False) as members:
        assert not any(b"cloudpickle" in bytes(members[name]) for name in members)
    for others in (add, lambda a, b: a - b, np.sin), (add, lambda a, b: a * b, np.cos), (add,):
        with pytest.raises(hb.CheckpointError, match="another space"):
            run(*others)
    with pytest.raises(hb.CheckpointError, match="another space"):
        run(add, lambda a, b: a * b, np.sin, terminals=["x", 2])


def test_an_edited_function_has_old_trees_scored_again(tmp_path):
    def run(budget):
        space = hb.Tree([step], ["x"], max_size=4)
        options = {"max_evals": budget, "seed": 1, "checkpoint": tmp_path / "run.ckpt"}
        return hb.minimize(lambda tree: tree(0), space, **options).fun

    def step(a):
        return a + 1

    assert run(50) == 0

    def step(a):  # noqa: F811
        return a - 1

    assert run(100) == -3


def test_a_run_moves_to_a_space_with_more_functions():
    optimizer = hb.Optimizer(hb.Tree([add], ["x"], max_size=9), seed=1)
    assert optimizer.run(lambda tree: abs(tree(2) - 8), max_evals=100).fun == 0
    optimizer.changed(hb.Tree([math.sqrt, add], ["x"], max_size=9))
    assert optimizer.ask()[0](2) == 8
