"""The values of Dozier's lecture and the paper's examples of moves, through the engine."""

import re
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import heritable as hb
from heritable import operators as op

TUTORIAL = (Path(__file__).parents[2] / "docs" / "tutorial.md").read_text("utf-8")
CHILDREN = 60_000  # so that a share has a standard error of at most 0.002


@pytest.fixture(scope="module")
def tutorial():
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", TUTORIAL, re.DOTALL)), names)
    return names


def test_the_generational_replay(tutorial):
    children = ["0001010", "1101101", "1011100", "0001011", "1101010", "1010101"]
    result = tutorial["generational"]
    assert list(map(tutorial["spell"], result.population)) == children
    assert result.history["mean"] == pytest.approx([0.909252, 1.780561], abs=1e-6)
    assert result.nfev == 12 + 1  # the closing check of the answer


def test_the_steady_state_replay(tutorial):
    result, people = tutorial["steady"], tutorial["people"]
    members = list(map(tutorial["spell"], result.population))
    assert {members[0], members[3]} == {"0001010", "1101101"}
    assert [members[i] for i in (1, 2, 4, 5)] == [people[i] for i in (1, 2, 4, 5)]
    assert result.history["mean"] == pytest.approx([0.909252, 1.691611], abs=1e-6)
    assert result.nfev == 8 + 1


def test_the_tutorials_tables_are_what_binary_coding_gives(tutorial):
    rows = re.findall(r"^\| \d \| ([01]{7}) \| (\S+) \| (\S+) \|", TUTORIAL, re.MULTILINE)
    children = map(tutorial["spell"], tutorial["generational"].population)
    assert [row[0] for row in rows] == [*tutorial["people"], *children]
    for string, x, fitness in rows:
        (decoded,) = decode(hb.BinaryCoded(-2, 2, bits=7), [string])
        assert (decoded, decoded**2) == pytest.approx((float(x), float(fitness)), abs=5e-5)


def decode(space, strings):
    return space.decode(np.array([[int(s[::-1], 2)] for s in strings], np.uint64))


def test_gray_code():
    codes = [f"{n ^ n >> 1:06b}" for n in range(64)]
    assert decode(hb.BinaryCoded(0, 63, 6, gray=True), codes) == pytest.approx(range(64))


def in_turn(costs, count, rng):
    return np.arange(count) % len(costs)


def breed(space, members, selection=in_turn, crossover=None, mutation=None, scores=None):
    """Many children of one population, with no crossover or mutation but what is given."""
    keep = op.CustomMutation(lambda x, rng: x, rate=0)
    ga = hb.GA(len(members), selection, crossover or keep, mutation or keep, op.Plus(CHILDREN))
    optimizer = hb.Optimizer(space, "max", algorithm=ga, initial=members, seed=1)
    optimizer.ask()
    optimizer.tell(scores or [1] * len(members))
    return np.array(optimizer.ask())


@pytest.mark.parametrize(
    ("selection", "weights"),
    [
        (op.Roulette(), [30, 20, 9, 4, 2, 1]),
        (op.LinearRank(2, 0), [5, 4, 3, 2, 1, 0]),
        (op.Tournament(2), [11, 9, 7, 5, 3, 1]),
    ],
)
def test_chances_of_selection(selection, weights):
    picked = breed(hb.Integers(0, 5), list(range(6)), selection, scores=[30, 20, 9, 4, 2, 1])
    shares = np.bincount(picked, minlength=6) / CHILDREN
    assert shares == pytest.approx(np.divide(weights, sum(weights)), abs=0.008)


def crossed(crossover):
    children = breed(hb.Bits(7), [[0] * 7, [1] * 7], crossover=crossover)
    assert (children[::2] != children[1::2]).all()
    return Counter(map("".join, np.where(children[::2], "Y", "X")))


def test_crossovers_of_strings():
    assert set(crossed(op.OnePoint([0, 1, 0, 0, 0, 0]))) == {"XXXXXXX", "XXYYYYY"}
    assert set(crossed(op.TwoPoint([0, 1, 0, 0, 1, 0]))) == {"XXXXXXX", "XXYYYXX"}
    masks = crossed(op.Uniform(1))
    assert len(masks) == 128
    assert masks["XYXYYXY"] == pytest.approx(CHILDREN / 2 / 128, rel=0.25)


@pytest.mark.parametrize(
    ("crossover", "low", "high"),
    [(op.Midpoint(1), 4, 4), (op.Flat(1), 2, 6), (op.Blend(0.5, 1), 0, 8)],
)
def test_crossovers_of_reals(crossover, low, high):
    children = breed(hb.Reals(-20, 20), [2.0, 6.0], crossover=crossover)
    quartiles = np.quantile(children, np.linspace(0, 1, 5))
    assert quartiles == pytest.approx(np.linspace(low, high, 5), abs=0.07)


def test_gaussian_mutation():
    children = breed(hb.Reals(-20, 20), [1.0], mutation=op.Gaussian(sigma=0.5, rate=1))
    assert (children.mean(), children.std()) == pytest.approx((1, 0.5), abs=0.01)


@pytest.mark.parametrize(
    ("survival", "survivors", "best_kept"),
    [
        (op.Generational(), 0, 0),
        (op.Generational(gap=0.01), 99, 0),
        (op.Generational(elitism=0.99), 99, 99),
        (op.Generational(elitism=0.01), 1, 1),
        (op.SteadyState(2), 98, 98),
        (op.Plus(2), 100, 100),
    ],
)
def test_who_survives_children_that_are_worse(survival, survivors, best_kept):
    optimizer = hb.Optimizer(hb.Bits(8), "max", algorithm=hb.GA(100, survival=survival), seed=1)
    optimizer.tell(np.arange(len(optimizer.ask())))
    optimizer.tell([-1] * len(optimizer.ask()))
    kept = {score for score in optimizer.result.scores if score >= 0}
    assert len(kept) == survivors
    assert kept >= set(range(100 - best_kept, 100))


@pytest.mark.parametrize(
    ("move", "route"),
    [(op.Swap([1, 0, 0, 1, 0, 0]), "534120"), (op.Inversion([0, 0, 1, 0, 1, 0]), "132540")],
)
def test_moves_on_a_route(move, route):
    children = np.unique(breed(hb.Permutation(6), [[1, 3, 4, 5, 2, 0]], mutation=move), axis=0)
    assert {"".join(map(str, child)) for child in children} == {"134520", route}
