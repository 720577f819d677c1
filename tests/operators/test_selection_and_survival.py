import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import heritable as hb
from heritable import operators as op

NAN = float("nan")


def start(scores, direction="max", **operators):
    """An optimizer whose members are the numbers 0, 1, ... with these scores, and never mutate."""
    ga = hb.GA(len(scores), **{"crossover": op.Uniform(0), "mutation": op.Reset(0)} | operators)
    initial = [[i] for i in range(len(scores))]
    space = hb.Integers(0, 10**9, size=1)
    optimizer = hb.Optimizer(space, direction, algorithm=ga, initial=initial, seed=1)
    optimizer.ask()
    optimizer.tell(scores)
    return optimizer


@pytest.mark.parametrize(
    ("selection", "direction", "scores", "weights"),
    [
        (op.Tournament(2), "max", [6, 5, 4, 3, 2, 1], [11, 9, 7, 5, 3, 1]),
        (op.Tournament(3), "min", [1, NAN, 0], [7, 1, 19]),
        (op.LinearRank(2, 0), "max", [60, 5, 4, 3, 2, -1], [5, 4, 3, 2, 1, 0]),
        (op.LinearRank(1.5), "min", [0, 1, 1, 2], [1.5, 1, 1, 0.5]),
        (op.Roulette(), "max", [1, 0, 4, 2, 3], [1, 0, 4, 2, 3]),
        (op.Roulette(), "max", [-1, 0, 4], [0, 1, 5]),
        (op.Roulette(), "max", [0, 0, 0], [1, 1, 1]),
        (op.Roulette(), "max", [3, NAN, 1], [3, 0, 1]),
        (op.Roulette(), "min", [1, 2, 5], [4, 3, 0]),
        (op.Roulette(), "min", [-7, -7, NAN, -7], [1, 1, 0, 1]),
        (op.Roulette(), "min", [1e15 + 1, 1e15, 1e15 + 3], [2, 3, 0]),
        (op.Roulette("distance"), "max", [1, 2, 5], [0, 1, 4]),
        (op.Roulette("inverse"), "min", [1, 2, 4], [4, 2, 1]),
    ],
)
def test_members_are_drawn_by_their_weights(selection, direction, scores, weights, assert_shares):
    parents = start(scores, direction, selection=selection, survival=op.Comma(50_000)).ask()
    shares = np.bincount(parents[:, 0], minlength=len(scores)) / len(parents)
    assert_shares(shares, np.array(weights) / sum(weights), len(parents))


def test_the_roulette_follows_single_replacements():
    optimizer = start([0.0] * 99 + [1.0], selection=op.Roulette(), survival=op.SteadyState(1))
    optimizer.ask()
    optimizer.tell([NAN])
    for _ in range(200):  # only member 99 and its copies ever have weight
        assert optimizer.ask()[0, 0] == 99
        optimizer.tell([1.0])
    assert (optimizer.result.population == 99).all()


def test_roulette_weights_that_cannot_apply_are_refused():
    with pytest.raises(ValueError, match="favours the worst"):
        start([1, 2], "min", selection=op.Roulette("fitness"))
    with pytest.raises(ValueError, match="negative"):
        start([1, -2], selection=op.Roulette("fitness")).ask()


SCHEMES = [  # for 20 members: children, and who must survive from sorted parents and children
    (op.Generational(), 20, lambda parents, children: children),
    (op.Generational(elitism=3), 17, lambda parents, children: parents[:3] + children),
    (op.Generational(elitism=0.95), 1, lambda parents, children: parents[:19] + children),
    (op.Generational(0.1, gap=0.25), 5, lambda parents, children: parents[:2] + children),
    (op.SteadyState(), 2, lambda parents, children: parents[:18] + children),
    (op.Plus(7), 7, lambda parents, children: sorted(parents + children)[:20]),
    (op.Comma(33), 33, lambda parents, children: children[:20]),
]


@pytest.mark.parametrize(("survival", "offspring", "survivors"), SCHEMES)
@settings(max_examples=10, deadline=None, derandomize=True)
@given(seed=st.integers(0, 2**32))
def test_the_right_members_survive(survival, offspring, survivors, seed):
    rng = np.random.default_rng(seed)
    optimizer = start(rng.random(20), "min", survival=survival)
    for _ in range(15):
        parents, children = sorted(optimizer.result.scores), sorted(rng.random(offspring))
        assert len(optimizer.ask()) == offspring
        optimizer.tell(rng.permutation(children))
        alive = set(optimizer.result.scores)
        assert set(survivors(parents, children)) <= alive <= {*parents, *children}
        assert len(alive) == 20


def test_a_generation_gap_replaces_members_at_random(assert_shares):
    optimizer = start(np.arange(4000.0), survival=op.Generational(gap=0.25))
    optimizer.tell([-1] * len(optimizer.ask()))
    kept = optimizer.result.scores
    assert_shares((kept >= 2000).sum() / 2000, 0.75, 2000)


def test_own_survival_chooses_among_parents_and_then_children():
    offered = []

    def survive(costs, count, rng):
        offered.append((costs.tolist(), count))
        return [4, 1, 4]

    survival = op.CustomSurvival(survive, offspring=2)
    optimizer = hb.Optimizer(hb.Reals(0, 1, size=1), "max", algorithm=hb.GA(3, survival=survival))
    parents = optimizer.ask()
    optimizer.tell([1, 2, 3])
    children = optimizer.ask()
    optimizer.tell([9, 5], violations=[0.5, 0])
    assert offered == [([-1, -2, -3, -0.5, -5], 3)]
    assert (optimizer.result.population == [children[1], parents[1], children[1]]).all()
    assert optimizer.result.scores.tolist() == [5, 2, 5]


def test_own_survival_must_return_indices():
    ga = hb.GA(4, survival=lambda costs, count, rng: [8] * count)
    with pytest.raises(ValueError, match="survival must return 4 indices below 8"):
        hb.minimize(sum, hb.Bits(9), algorithm=ga, max_evals=50)
