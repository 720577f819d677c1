import pickle

import numpy as np
import pytest

import heritable as hb
from heritable import List, OneOf, Shares
from heritable import operators as op
from heritable.spaces import as_space

ALGORITHMS = pytest.mark.parametrize("algorithm", [None, hb.GA(40)], ids=["default", "GA"])
RNG = np.random.default_rng(0)

MODEL = {
    "model": OneOf(
        {
            "mean": {},
            "tree": {"depth": hb.Integers(1, 9), "rate": hb.Reals(0, 1)},
            "svm": {
                "kernel": OneOf({"linear": {}, "rbf": {"gamma": hb.Reals(1e-3, 10, log=True)}}),
                "rate": hb.Reals(2, 3),
            },
        }
    ),
    "scaled": hb.Choice([False, True]),
}
KEYS = {
    ("mean", None): {"model", "scaled"},
    ("tree", None): {"model", "scaled", "depth", "rate"},
    ("svm", "linear"): {"model", "scaled", "kernel", "rate"},
    ("svm", "rbf"): {"model", "scaled", "kernel", "rate", "gamma"},
}


def model_error(p):
    if p["model"] != "svm":
        return 1 + abs(p.get("depth", 0) - 4) + p.get("rate", 0) - p["scaled"] / 9
    miss = np.log10(p["gamma"]) ** 2 if p["kernel"] == "rbf" else 0.5
    return miss + (p["rate"] - 2.5) ** 2 + (not p["scaled"])


@ALGORITHMS
def test_a_fitness_sees_just_the_active_variables_and_the_best_branch_wins(algorithm):
    seen = []
    result = hb.minimize(
        lambda p: seen.append(p) or model_error(p),
        MODEL,
        algorithm=algorithm,
        max_evals=1500,
        seed=1,
    )
    assert {(p["model"], p.get("kernel")): set(p) for p in seen} == KEYS
    assert all(set(p) == KEYS[p["model"], p.get("kernel")] for p in seen)
    assert all((p["rate"] >= 2) == (p["model"] == "svm") for p in seen if "rate" in p)
    assert result.fun == model_error(result.x) < 1e-3
    assert pickle.loads(pickle.dumps(result)).x == result.x


def test_active_variables_are_those_in_the_point():
    space = as_space(MODEL)
    names = np.array([variable.name for variable in space.variables])
    assert " ".join(names) == "model depth tree.rate kernel gamma svm.rate scaled"
    points = space.present_batch(space.random_points(50, RNG))
    for point, active in zip(points, space.active(space.encode(points, "x")), strict=True):
        assert {name.split(".")[-1] for name in names[active]} == set(point)


def test_a_vectorised_fitness_gets_a_list_of_points():
    options = {"max_evals": 200, "seed": 1, "batch_size": 16}
    together = hb.minimize(lambda ps: list(map(model_error, ps)), MODEL, vectorized=True, **options)
    assert together.x == hb.minimize(model_error, MODEL, **options).x


@pytest.mark.parametrize(
    ("space", "point", "received"),
    [
        (
            MODEL,
            {"model": "mean", "scaled": True, "gamma": None},
            {"model": "mean", "scaled": True},
        ),
        (OneOf({None: {}, 2: {"a": hb.Integers(0, 5)}}), (2, {"a": 3}), (2, {"a": 3})),
        (List(hb.Integers(0, 9), (0, 4)), [3, 1], [3, 1]),
        (
            List(List(hb.Choice("ab"), (0, 2)), (1, 3)),
            [["a"], [], ("b", "a")],
            [["a"], [], ["b", "a"]],
        ),
        ({"a": List({"b": hb.Reals(0, 1)}, (0, 2))}, {"a": []}, {"a": []}),
    ],
)
def test_an_initial_point_comes_first(space, point, received):
    assert hb.minimize(lambda x: 0, space, initial=point, max_evals=1).x == received


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: OneOf({}), "branches is an empty dict"),
        (lambda: OneOf(["a", "b"]), "branches must be a dict"),
        (lambda: OneOf({"a": hb.Reals(0, 1)}), "branch 'a' must be a dict"),
        (lambda: as_space(MODEL | {"gamma": hb.Reals(0, 1)}), "both named 'gamma'"),
        (lambda: as_space(MODEL).encode([{"model": "tree", "scaled": True}], "x"), "'depth'"),
        (lambda: as_space(MODEL).encode([{"model": "net", "scaled": True}], "x"), "'net' is not"),
        (lambda: List(hb.Bits(2), (3, 2)), "length must be .least, most."),
        (lambda: List(hb.Bits(2), 0), "at least one item"),
        (lambda: List(hb.Bits(2), (0, 10**9)), "length must be at most 10,000"),
        (lambda: List(hb.Reals(0, 1), (1, 2)).encode([[0, 0, 0]], "x"), "it has 3 items"),
        (lambda: List(hb.Reals(0, 1), (1, 2)).encode([[0, 2]], "x"), "x has a point outside"),
        (lambda: op.Edit(insertion=hb.Coded()), "insertion cannot be Coded"),
    ],
)
def test_bad_settings_are_named(make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make()


def edit_distance(word, target="heritable"):
    row = list(range(len(target) + 1))
    for i, letter in enumerate(word, 1):
        above, row = row, [i]
        for j, wanted in enumerate(target):
            row.append(min(row[j] + 1, above[j + 1] + 1, above[j] + (letter != wanted)))
    return row[-1]


@ALGORITHMS
def test_a_word_of_unknown_length_is_spelt(algorithm):
    space, lengths = List(hb.Choice("abcdefghijklrst"), length=(2, 14)), set()
    result = hb.minimize(
        lambda word: lengths.add(len(word)) or edit_distance(word),
        space,
        algorithm=algorithm,
        target=0,
        max_evals=20_000,
        seed=1,
    )
    assert "".join(result.x) == "heritable"
    assert lengths <= set(range(2, 15))
    if algorithm:  # the default's shares of these moves are fixed
        assert {"insertion", "deletion"} <= {name.split("_")[0] for name in result.history}


def test_the_numbers_in_a_list_are_tuned_precisely():
    wanted = np.array([0.2, 0.5, 0.9])

    def miss(points):
        return ((wanted[:, None] - points) ** 2).min(axis=1).sum() + 0.001 * len(points)

    result = hb.minimize(miss, List(hb.Reals(0, 1), (1, 8)), max_evals=3000, seed=1)
    assert sorted(result.x) == pytest.approx(wanted, abs=1e-6)


def children(parents, space, **operators):
    ga = hb.GA(len(parents), **operators)
    optimizer = hb.Optimizer(space, algorithm=ga, initial=parents, seed=1)
    optimizer.tell([0] * len(optimizer.ask()))
    return optimizer.ask()


STILL = {"rate": 0, "insertion": 0, "deletion": 0}
DIGITS = List(hb.Integers(0, 99), (2, 7))


def test_a_splice_joins_a_head_to_a_tail():
    a, b = [1, 2], [11, 12, 13, 14, 15, 16, 17]
    made = children([a, b] * 100, DIGITS, crossover=op.Splice(1), mutation=op.Edit(**STILL))
    joins = [x[:i] + y[j:] for x in (a, b) for y in (a, b) for i in range(8) for j in range(8)]
    assert all(child in joins for child in made)
    assert {len(child) for child in made} == set(range(2, 8))


@pytest.mark.parametrize(("kind", "length"), [("rate", 4), ("insertion", 5), ("deletion", 3)])
def test_an_edit_concerns_one_item_at_any_place(kind, length):
    parent = [10, 20, 30, 40]
    edit = op.Edit(**STILL | {kind: 1}, items=op.CustomMutation(lambda x, rng: x + 1, rate=1))
    made = children([parent] * 200, DIGITS, crossover=op.Splice(0), mutation=edit)
    assert {(len(child), edit_distance(child, parent)) for child in made} == {(length, 1)}
    assert all(any(child[i : i + 1] != [parent[i]] for child in made) for i in range(4))
    assert kind != "rate" or {sum(child) for child in made} == {101}


@ALGORITHMS
def test_any_space_can_be_an_item(algorithm):
    item = {"order": hb.Permutation(4), "set": hb.Subset(5, 2), "mix": Shares(3), "on": hb.Bits(2)}
    space = as_space({"steps": List(item | MODEL, (0, 3)), "inner": List(DIGITS, (1, 2))})
    seen = []

    def cost(p):
        seen.append(p)
        return (
            sum(model_error(step) + step["order"][0] - 3 for step in p["steps"]) + p["inner"][0][0]
        )

    result = hb.minimize(cost, space, algorithm=algorithm, max_evals=1200, seed=1)
    space.encode(seen, "a point")
    assert result.fun == cost(result.x) < -3


def test_a_changed_space_keeps_branches_and_items():
    old = {"a": OneOf({"x": {"n": hb.Integers(0, 9)}, "y": {}}), "b": DIGITS}
    new = {"a": OneOf({"z": {}, "x": {"n": hb.Integers(0, 20)}}), "b": List(DIGITS.item, (0, 3))}
    optimizer = hb.Optimizer(old, initial={"a": "x", "n": 7, "b": [5, 6, 7, 8]}, seed=1)
    optimizer.tell([0] * len(optimizer.ask()))
    optimizer.changed(new)
    assert optimizer.ask()[0] == {"a": "x", "n": 7, "b": [5, 6, 7]}


@pytest.mark.parametrize(
    ("space", "points", "distance"),
    [
        (List(hb.Reals(0, 2), (0, 5)), [[0.5], [1.0, 2.0]], (1 + 0.25 + 1) / 3),
        (MODEL, [{"model": "mean", "scaled": scaled} for scaled in (False, True)], 1 / 2),
        (hb.Permutation("aabb"), ["abab", "abba"], 1 / 2),
        (Shares(3), [[0.5, 0.5, 0], [0.25, 0.5, 0.25]], 1 / 4),
    ],
)
def test_diversity_counts_what_the_fitness_sees(space, points, distance):
    optimizer = hb.Optimizer(space, algorithm=hb.GA(2), initial=points)
    optimizer.tell([0] * len(optimizer.ask()))
    assert optimizer.result.history["diversity"][0] == pytest.approx(distance)
