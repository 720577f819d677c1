"""What a point's repeated scores are taken to mean."""

import math

import numpy as np
import pytest

from heritable.engine.rechecks.outliers import outliers
from heritable.engine.rechecks.race import Race
from heritable.engine.rechecks.record import Measurement, Point, Record, Repeats, Score
from heritable.engine.rechecks.verdicts import (
    Suspicions,
    Verdict,
    diagnose,
    judge_answer,
    judge_candidate,
    judge_mean,
    summarize,
)

# None is a count or a rounded reading, which chance might repeat.
A, B, C, D = math.pi, math.e, math.sqrt(2), math.sqrt(3)
FAILED = math.inf
UNANNOUNCED = Suspicions(noise=True, budget=1000, checks=1, is_second_point=False)


def point(cost, gene=0):
    return Point(np.array([gene], np.uint64), Score(0.0, cost))


def repeats(stored, fresh):
    return Repeats(point(stored), [Score(0.0, cost) for cost in fresh])


def verdict_after_last(judge, stored, fresh):
    """There must be none before."""
    *earlier, last = (judge(repeats(stored, fresh[: i + 1])) for i in range(len(fresh)))
    assert set(earlier) <= {Verdict.UNDECIDED}
    return last


@pytest.mark.parametrize(
    ("stored", "fresh", "verdict"),
    [
        (A, [A], Verdict.REPEATS),
        (A, [A * (1 + 1e-12)], Verdict.REPEATS),
        (A, [FAILED, FAILED, A], Verdict.REPEATS),
        (A, [B, A], Verdict.OUTLIER),
        (A, [B, B, B], Verdict.CHANGE),
        (A, [B, FAILED, B, B], Verdict.CHANGE),
        (A, [FAILED] * 8, Verdict.CHANGE),
        (A, [B, C, D], Verdict.NOISE),
        (A, [B, C, B, C], Verdict.NOISE),
        (3.0, [4.0] * 43, Verdict.CHANGE),
        (3.0, [4.0] * 5 + [1e6] + [4.0] * 38, Verdict.CHANGE),
        (3.0, [4.0] * 10 + [3.0, 4.0, 3.0], Verdict.NOISE),
    ],
)
def test_a_routine_check_ends_as_soon_as_the_cause_is_plain(stored, fresh, verdict):
    def judge(own):
        return diagnose(own, Record(spread=5.0), UNANNOUNCED).verdict

    assert verdict_after_last(judge, stored, fresh) is verdict


def test_one_new_score_shows_a_change_if_that_is_expected_and_noise_is_not():
    suspicions = Suspicions(noise=False, budget=1000, checks=1, is_second_point=False)
    diagnosis = diagnose(repeats(A, [B]), Record(changing=True, spread=5.0), suspicions)
    assert (diagnosis.verdict, diagnosis.scores) == (Verdict.CHANGE, [Score(0.0, B)])


@pytest.mark.parametrize(
    ("first", "fresh", "verdict"),
    [
        (1e6, [5.0], Verdict.OUTLIER),
        (1e6, [1e6], Verdict.REPEATS),
        (-50.0, [5.0], Verdict.OUTLIER),
        (-50.0, [-50.0], Verdict.REPEATS),
        (-50.0, [1e6, 1e6, -50.0], Verdict.REPEATS),
    ],
)
def test_a_suspect_is_judged_by_its_next_ordinary_score(first, fresh, verdict):
    def judge(own):
        return judge_candidate(own, Record(), ceiling=100.0, to_beat=1.0)

    assert verdict_after_last(judge, first, fresh) is verdict


@pytest.mark.parametrize(
    ("fresh", "verdict"),
    [([A], Verdict.REPEATS), ([B, A], Verdict.OUTLIER), ([B, C], Verdict.CHANGE)],
)
def test_it_takes_two_scores_to_refute_an_answer(fresh, verdict):
    assert verdict_after_last(lambda own: judge_answer(own, 1.0, 1), A, fresh) is verdict


@pytest.mark.parametrize(
    ("fresh", "verdict"),
    [([2.0], Verdict.REPEATS), ([9.0, 9.0, 1.0], Verdict.REPEATS), ([9.0] * 4, Verdict.CHANGE)],
)
def test_under_noise_a_change_takes_several_surprises_in_a_row(fresh, verdict):
    measurement, record = (
        Measurement(Score(0.0, 0.0), samples=100, error=0.1),
        Record(deviation=1.0),
    )
    assert (
        verdict_after_last(lambda own: judge_mean(own, measurement, record), 0.0, fresh) is verdict
    )


def test_outliers_on_either_side_are_found_even_if_they_are_a_third():
    costs = np.random.default_rng(1).normal(size=30)
    costs[:7], costs[7:10] = 1e6, -200
    assert np.flatnonzero(outliers(costs, least_scatter=0.0)).tolist() == list(range(10))


@pytest.mark.parametrize("skew", [0.01, 1, 2])
def test_a_mean_keeps_the_long_tail_of_skewed_noise(skew):
    costs = np.random.default_rng(1).lognormal(sigma=skew, size=1000)
    summary = summarize(repeats(0.0, [*costs, 1e6, FAILED]), Record())
    assert (summary.count, summary.score.cost) == (1000, pytest.approx(costs.mean()))
    assert summary.deviation == pytest.approx(costs.std(ddof=1))


def test_among_equal_scores_an_outlier_is_judged_by_the_spread_between_points():
    own = repeats(A, [A] * 8 + [A + 10])
    assert [summarize(own, Record(spread=spread)).count for spread in (20.0, 5.0)] == [9, 8]


def test_a_race_spends_its_allowance_and_measures_its_winner_afresh():
    record, spent = Record(), 0
    race = Race.open(record, None, [point(0.0, gene) for gene in (5, 3, 3, 8, 1, 9)], allowance=60)
    while not race.winner:
        for ticket in race.next_tickets(60):
            own = record.repeats[ticket]
            own.fresh.append(Score(0.0, float(own.point.genome[0])))
            spent += 1
        race.halve(record)
    (winner,) = record.repeats.values()
    assert (winner.point.genome[0], winner.fresh, spent + race.planned) == (1, [], 60)
