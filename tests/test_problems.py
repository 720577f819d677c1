import json

import numpy as np
import pytest

import heritable as hb
from heritable import problems

RNG = np.random.default_rng(0)
FLOWS, DISTANCES, PLACES = RNG.random((9, 9)), RNG.random((9, 9)), RNG.random((9, 2))
PROFITS, WEIGHTS = RNG.integers(1, 99, (2, 130))
NK = problems.NK(70, 3, seed=4)


def nk(x):
    entries = x[NK.neighbours] @ [8, 4, 2, 1]
    return NK.tables[np.arange(70), entries].mean()


def trap(x):
    ones = x.reshape(-1, 5).sum(axis=1)
    return np.where(ones == 5, 5, 4 - ones).sum()


@pytest.mark.parametrize(
    ("problem", "formula"),
    [
        (problems.OneMax(130), np.sum),
        (problems.LeadingOnes(130), lambda x: np.cumprod(x).sum()),
        (problems.Trap(135), trap),
        (NK, nk),
        (
            problems.Knapsack(PROFITS, WEIGHTS, 3200),
            lambda x: PROFITS @ x if WEIGHTS @ x <= 3200 else 3200 - WEIGHTS @ x,
        ),
        (problems.Sphere(13), lambda x: x @ x),
        (problems.Rastrigin(13), lambda x: (x * x + 10 - 10 * np.cos(2 * np.pi * x)).sum()),
        (
            problems.Rosenbrock(13),
            lambda x: (100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum(),
        ),
        (problems.QAP(FLOWS, DISTANCES), lambda x: (FLOWS * DISTANCES[np.ix_(x, x)]).sum()),
        (problems.TSP(distances=DISTANCES), lambda x: DISTANCES[x, np.roll(x, -1)].sum()),
        (problems.TSP(PLACES), lambda x: np.hypot(*(PLACES[x] - PLACES[np.roll(x, 1)]).T).sum()),
    ],
)
def test_scores_follow_their_formulas(problem, formula):
    points = problem.space.random_points(40, np.random.default_rng(1))
    if points.dtype == bool:
        points[:4] |= np.arange(points.shape[1]) < np.array([[63], [64], [129], [200]])
    assert problem(points) == pytest.approx([formula(x) for x in points], rel=1e-13)
    assert problem(points[5]) == problem(points)[5]


def test_published_solutions_have_their_published_scores(data):
    optima = json.loads((data / "optima.json").read_text())
    for entry in optima["knapsack"].values():
        choice = (data / entry["file"]).read_text().strip().splitlines()[-1].split()
        assert problems.read(data / entry["file"])(np.array(choice, int)) == entry["optimum"]
    for path in (data / "qaplib").glob("*.dat"):
        _, cost, *places = map(int, path.with_suffix(".sln").read_text().replace(",", " ").split())
        assert problems.read(path)(np.array(places) - 1) == cost


def test_a_knapsack_starts_from_the_greedy_choice():
    knapsack = problems.Knapsack(profits=[10, 40, 30, 50, 1], weights=[5, 4, 6, 3, 2], capacity=10)
    assert hb.solve(knapsack, max_evals=1).x.tolist() == [False, True, False, True, True]
