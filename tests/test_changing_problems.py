import itertools
import math

import numpy as np
import pytest

from heritable import problems


def test_the_measures_follow_their_definitions():
    problem = problems.XorMask(problems.OneMax(10), flipped=0.3, period=50, seed=1)
    points = np.random.default_rng(0).random((200, 10)) < 0.9
    scores = np.array([problem(x) for x in points]).reshape(4, 50)
    errors = 10 - np.maximum.accumulate(scores, axis=1)
    assert problem.offline_error == pytest.approx(errors.mean())
    assert problem.offline_performance == pytest.approx(10 - errors.mean())
    assert problem.recovery_time == pytest.approx((errors[1:] > 0).sum(axis=1).mean())
    assert (problem.changes, problem.evaluations) == (3, 200)


def test_a_mask_flips_its_share_of_the_bits():
    problem, ones = problems.XorMask(problems.OneMax(70), flipped=0.1, period=2), np.ones(70, bool)
    assert [problem(ones) for _ in range(3)] == [70, 70, 63]
    assert (problem.peek(~ones), problem.evaluations) == (7, 3)


def test_a_knapsack_knows_the_optimum_of_each_capacity():
    profits, weights = np.random.default_rng(1).integers(1, 30, (2, 8))
    problem = problems.ChangingKnapsack(profits, weights, [30, 70], period=256)
    choices = np.array(list(itertools.product([False, True], repeat=8)))
    for capacity in 30, 70, 30:
        best = (choices @ profits)[choices @ weights <= capacity].max()
        assert problem(choices).max() == best == problem.optimum


def test_the_jumper_jumps_once():
    problem = problems.Jumper(period=64)
    strings = np.array(list(itertools.product([False, True], repeat=6)))
    assert [problem(strings).argmax() for _ in range(3)] == [10, 63, 63]
    assert (problem.changes, problem.optimum) == (1, 12)


def test_peaks_move_by_the_shift_within_their_limits():
    problem, x = problems.MovingPeaks(n=3, peaks=40, period=1, shift=2), np.full(3, 40.0)
    problem(x)
    for _ in range(100):
        before, score = problem.centres.copy(), problem(x)
        cones = problem.heights - problem.slopes * np.linalg.norm(problem.centres - x, axis=1)
        assert score == pytest.approx(cones.max())
        assert problem.peek(problem.centres[problem.heights.argmax()]) == problem.optimum
        inner = (np.abs(before - 50) < 48).all(axis=1)
        assert np.linalg.norm(problem.centres - before, axis=1)[inner] == pytest.approx(2)
        assert 30 <= problem.heights.min() <= problem.heights.max() <= 70


def test_a_growing_tour_passes_over_the_cities_to_come():
    tsp = problems.TSP([[0, 0], [3, 0], [3, 4], [0, 4]])
    problem = problems.GrowingTSP(tsp, first=2, period=1, optima=[6, 12, 14])
    assert [problem([0, 3, 1, 2]) for _ in range(4)] == [6, 12, 18, 18]
    assert (problem.changes, problem.offline_error) == (2, 2)
    unknown = problems.GrowingTSP(tsp, first=2, period=1)
    unknown([[0, 1, 2, 3]] * 2)
    assert (unknown.offline_performance, math.isnan(unknown.recovery_time)) == (9, True)
