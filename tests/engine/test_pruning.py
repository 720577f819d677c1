"""An evolved tree comes back without the parts that its score can do without."""

from operator import add, mul, sub

import numpy as np
import pytest

import heritable as hb

X = np.arange(-5, 6)
SPACE = hb.Tree([add, sub, mul], ["x", 1], max_size=40)
PADDED = "(x*x + x*(1 - 1) + x + x*x*x - x*x*x)*1"


def error(tree):
    return float(np.abs(tree(X) - (X**2 + X)).sum())


@pytest.mark.parametrize("options", [{}, {"workers": 2}])
def test_idle_parts_are_cut_after_the_target(options):
    result = hb.minimize(error, SPACE, initial=[PADDED], target=0, seed=1, **options)
    assert result.x.size == 5
    assert result.success
    assert result.fun == error(result.x) == 0
    assert len(result.evaluations) == result.nfev


def test_a_spent_budget_gives_the_smallest_tree_that_tied():
    calls = []

    def counted(tree):
        calls.append((error(tree), tree.size))
        return calls[-1][0]

    result = hb.minimize(counted, SPACE, initial=[PADDED], max_evals=300, seed=1)
    assert len(calls) == result.nfev == 300
    assert (result.fun, result.x.size) == min(calls)


def test_pruning_keeps_to_the_budget():
    assert hb.minimize(error, SPACE, initial=[PADDED], target=0, max_evals=6, seed=1).nfev <= 6


def test_pruning_keeps_to_the_constraints():
    constraints = {"long": lambda tree: 9 - tree.size}
    result = hb.minimize(error, SPACE, initial=[PADDED], target=0, constraints=constraints, seed=1)
    assert result.feasible
    assert 9 <= result.x.size < SPACE.parse(PADDED).size
    assert result.constraints["long"] == 9 - result.x.size


def test_a_finished_run_is_not_pruned_again(tmp_path):
    options = {"initial": [PADDED], "target": 0, "seed": 1, "checkpoint": tmp_path / "run"}
    first = hb.minimize(error, SPACE, **options)
    again = hb.minimize(error, SPACE, **options)
    assert (again.x, again.nfev) == (first.x, first.nfev)


def test_a_typed_tree_stays_typed():
    functions = [(np.where, [bool, float, float], float), (np.less, [float, float], bool), sub]
    space = hb.Tree(functions, ["x", 0], max_size=30)
    padded = "where(less(x - 0, 0), 0 - x, where(less(x, x), 0, x))"
    result = hb.minimize(
        lambda t: abs(t(X) - abs(X)).sum(), space, initial=[padded], target=0, seed=1
    )
    assert result.fun == 0
    assert result.x.size <= 8
