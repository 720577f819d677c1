"""Runs against values from an independent implementation of the same rules."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import optimize
from scipy.sparse.csgraph import connected_components

from heritable.experiments import tours
from heritable.experiments.runner import catalogue
from heritable.experiments.section import first_time
from heritable.experiments.six_bits import LEAD
from heritable.study import mean_of

EXPERIMENTS = catalogue()
GAS = ("fixed", "3-bit genes", "8-bit genes")


def measured(experiment, label, runs, **changes):
    setup = replace(EXPERIMENTS[experiment].setups[label], **changes)
    found = [setup.measure(seed) for seed in range(runs)]
    return {name: np.array([run[name] for run in found]) for name in found[0]}


def agrees(samples, value, slack):
    """Within twice the 95% margin, plus the reference's own error."""
    mean = mean_of(samples)
    return abs(mean.value - value) <= mean.high - mean.low + slack


@pytest.mark.parametrize(
    ("figure", "times"), [("figure-05", (11, 10, 15)), ("figure-06", (40, 11, 15))]
)
def test_time_for_the_optimum_to_hold_half(figure, times):
    for label, time in zip(GAS, times, strict=True):
        shares = measured(figure, label, 25, generations=60)["10, 11"]
        assert np.median(first_time(shares >= 0.5)) == pytest.approx(time, rel=0.2)


def test_the_first_step_without_mutation():
    for label, change in zip(GAS, (-1.60, -0.04, 0.35), strict=True):
        means = measured("figure-08", label, 150, generations=1)["mean"]
        assert agrees(means[:, 1] - means[:, 0], change, 0.03)
        exact = EXPERIMENTS["figure-08"].setups[label].exact()["mean"] if label != GAS[2] else None
        assert exact is None or exact[1] - exact[0] == pytest.approx(change, abs=0.06)


def test_who_wins_the_deceptive_landscape():
    for label, wins in zip(GAS, (0.05, 0.94, 0.90), strict=True):
        assert agrees(
            measured("figure-07", label, 25, generations=100)["0"][:, -1] > 0.5, wins, 0.1
        )


def test_the_jump_comes_in_the_first_generation_with_60_percent():
    runs = measured("figure-09", "8-bit genes", 10, generations=30)
    assert (runs["10, 11"][:, LEAD] >= 0.6).all()
    assert np.nanmax(runs["10, 11"][:, :LEAD]) < 0.6
    assert set(np.isfinite(runs["mean"][:, :LEAD]).sum(axis=1)) <= {3, 4, 5, 6}
    assert (runs["mean"][:, LEAD] < 8).all()  # already scored on the jumped landscape


def test_the_delayed_jump_reheats_mutation():
    rates = measured("lag", "8-bit mutation gene, no crossover", 25, generations=50)[
        "mutation_rate"
    ]
    assert agrees(rates[:, LEAD], 0.030, 0.002)
    assert agrees(rates[:, LEAD + 7], 0.078, 0.005)


@pytest.mark.parametrize(
    ("label", "ratio", "efficiency"),
    [
        ("roulette on Rmax - R, fixed", 1.255, 902),
        ("roulette on Rmax - R, coded", 1.015, 15900),
        ("roulette on 1/R, fixed", 1.311, 771),
        ("roulette on 1/R, coded", 1.046, 4540),
        ("tournament of 5, fixed", 1.061, 3360),
        ("tournament of 5, coded", 1.004, 76800),
    ],
)
def test_how_alike_the_routes_are(label, ratio, efficiency):
    run = measured("figure-10", label, 1)
    excess = np.median((run["mean"] / run["leader"])[0, -200:]) - 1
    assert excess == pytest.approx(ratio - 1, rel=0.5)
    assert np.median(run["efficiency"][0, 30:]) == pytest.approx(efficiency, rel=0.3)


def test_new_cities_lengthen_routes_and_raise_the_inversion_rate():
    runs, jump = measured("figure-12", "tournament of 5, coded", 3), tours.JUMP // tours.STRIDE
    assert runs["leader"][:, jump - 1].max() < 1.15 * 4322.911
    assert runs["leader"][:, jump].min() > 1.3 * tours.OPTIMUM
    assert runs["best"] == pytest.approx(4849, rel=0.06)
    rates = runs["crossover_rate"]
    assert rates[:, jump - 40 : jump].mean() == pytest.approx(0.018, abs=0.008)
    assert rates[:, jump : jump + 20].mean() > 0.08


def test_efficiency_has_100_positive_terms():
    mean, shortest = np.r_[np.full(199, 3.0), 2.0], np.full(200, 2.0)
    assert tours.efficiency(mean, shortest).tolist() == [500, np.inf]


@pytest.mark.parametrize(("count", "length"), [(33, tours.OPTIMUM), (23, 4322.911)])
def test_the_optimal_tours(count, length):
    """Exactly, by integer programming: two edges at each city, and no short cycles."""
    one, two = np.triu_indices(count, 1)
    costs = tours.cities(None).distances[one, two]
    rules = [([(one == city) | (two == city) for city in range(count)], 2, 2)]
    while True:
        found = optimize.milp(costs, integrality=1, bounds=(0, 1), constraints=rules)
        edges = np.zeros((count, count))
        edges[one, two] = found.x.round()
        cycles, cycle_of = connected_components(edges, directed=False)
        if cycles == 1:
            break
        leaving = [(cycle_of[one] == k) != (cycle_of[two] == k) for k in range(cycles)]
        rules.append((leaving, 2, np.inf))
    assert found.fun == pytest.approx(length, abs=1e-3)
