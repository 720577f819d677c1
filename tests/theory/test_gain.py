from itertools import product

import numpy as np
import pytest

from heritable import theory
from heritable.theory.landscapes import BIMODAL, DECEPTIVE

TWO_BITS = [4, 3, 1, 5]
FITNESS = np.array([4, 1, 1, 2, 1, 2, 3, 5])
START = np.arange(8, 0, -1) / 36


def random_case(seed, bits=4):
    rng = np.random.default_rng(seed)
    return rng.dirichlet(np.full(2**bits, 0.2)), rng.uniform(1, 9, 2**bits)


@pytest.mark.parametrize(
    ("frequencies", "selection", "total", "helps"),
    [
        ([0.25] * 4, 0.673077, 0.170118, False),
        ([0.1, 0.4, 0.4, 0.1], 0.74, 0.964, True),
        ([0.5, 0, 0, 0.5], 0.25 / 4.5, -1.179012, False),
    ],
)
def test_two_bit_worked_values(frequencies, selection, total, helps):
    gain = theory.fitness_gain(frequencies, TWO_BITS, crossover=1)
    assert (gain.selection, gain.total, gain.mutation) == pytest.approx(
        (selection, total, 0), abs=1e-6
    )
    closed = theory.two_bit_crossover(frequencies, TWO_BITS)
    weighted = np.multiply(frequencies, TWO_BITS)
    assert closed.epistasis == 5
    assert closed.imbalance == pytest.approx(weighted[1] * weighted[2] - weighted[0] * weighted[3])
    assert closed.gain == pytest.approx(gain.crossover)
    assert closed.helps is helps


def test_crossover_helps_when_both_terms_are_negative():
    closed = theory.two_bit_crossover([0.5, 0, 0, 0.5], [1, 4, 4, 2])
    assert max(closed.epistasis, closed.imbalance) < 0
    assert closed.helps


def test_three_bit_worked_values():
    assert theory.fitness_gain(START, FITNESS, 0.1, 0.6).total == pytest.approx(0.387507, abs=1e-6)
    assert theory.fitness_gain(START, FITNESS, 0.1).total == pytest.approx(0.526836, abs=1e-6)
    assert theory.mutation_derivative(START, FITNESS, 0.1) == pytest.approx(-2.135263, abs=1e-6)
    assert theory.success_probability(START, FITNESS, 0b011, 0.1) == pytest.approx(0.099)


def test_crossover_is_neutral_on_an_additive_landscape():
    frequencies, _ = random_case(0)
    additive = 1 + np.array(list(product((0, 1), repeat=4))) @ [3, 1, 4, 2]
    assert theory.crossover_gain_by_cut(frequencies, additive) == pytest.approx([0] * 3)


def test_gains_by_cut_add_up_to_the_effect_of_per_cut_rates():
    case, flips, rates = random_case(1), [0.1, 0, 0.3, 0.05], np.array([0.9, 0.1, 0.5])
    added = theory.fitness_gain(*case, flips, rates).total - theory.fitness_gain(*case, flips).total
    assert np.mean(rates * theory.crossover_gain_by_cut(*case, flips)) == pytest.approx(added)


@pytest.mark.parametrize("rate", [0, 1e-9, 0.3, 0.5, 1 - 1e-9, 1])
def test_mutation_derivative_equals_the_sum_over_pairs(rate):
    frequencies, fitness = random_case(2, bits=5)
    children = theory.step(frequencies, fitness, crossover=0.4)
    distance = np.bitwise_count(np.arange(32) ^ np.arange(32)[:, None]).astype(int)
    p = np.clip(rate, 1e-12, 1 - 1e-12)
    slopes = p ** (distance - 1) * (1 - p) ** (4 - distance) * (distance - 5 * p)
    actual = theory.mutation_derivative(frequencies, fitness, rate, crossover=0.4)
    assert actual == pytest.approx(fitness @ slopes @ children, rel=1e-3 if rate > 0.9 else 1e-9)


@pytest.mark.parametrize("genotype", range(8))
def test_success_probability_equals_the_sum_over_mates(genotype):
    rates = {1: 0.9, 2: 0.2}
    success = (FITNESS[genotype] < FITNESS) @ theory.point_mutation(3, 0.1)
    mates, own = START * FITNESS / (START @ FITNESS), f"{genotype:03b}"
    expected = 0
    for mate, (cut, rate) in product(range(8), rates.items()):
        other = f"{mate:03b}"
        pair = [int(own[:cut] + other[cut:], 2), int(other[:cut] + own[cut:], 2)]
        expected += mates[mate] / 2 * (rate * success[pair].mean() + (1 - rate) * success[genotype])
    assert theory.success_probability(START, FITNESS, genotype, 0.1, [0.9, 0.2]) == pytest.approx(
        expected
    )


def test_a_genotype_outside_the_landscape_is_refused():
    with pytest.raises(ValueError, match="below 8"):
        theory.success_probability(START, FITNESS, 8)


@pytest.mark.parametrize(
    ("fitness", "kind"),
    [(TWO_BITS, "II"), ([3, 4, 1, 5], "I"), ([1, 2, 3, 4], None), ([4, 1, 1, 5], None),
     ([5, 3, 1, 5], None)],
)  # fmt: skip
def test_deception_does_not_depend_on_how_bits_are_named(fitness, kind):
    for order, mask in product(([0, 1, 2, 3], [0, 2, 1, 3]), range(4)):
        assert theory.deception_type(np.array(fitness)[np.array(order) ^ mask]) == kind


@pytest.mark.parametrize("seed", range(8))
def test_best_rates_beat_a_grid(seed):
    frequencies, fitness = random_case(seed)
    best = theory.best_rates(frequencies, fitness)
    reached = fitness @ theory.step(frequencies, fitness, best.mutation, best.crossover)
    assert best.mean_fitness == pytest.approx(reached)
    for rates in product(np.linspace(0, 1, 41), (0, 0.5, 1)):
        assert fitness @ theory.step(frequencies, fitness, *rates) <= reached + 1e-12


def test_best_mutation_rate_between_the_ends():
    # From 0000, only 0001 pays: p (1 - p)**3 peaks at a quarter.
    case = np.eye(16)[0], 1 + np.eye(16)[1]
    for best in (theory.best_rates(*case), theory.best_rates_over(*case, 1)):
        assert (best.mutation, best.crossover) == pytest.approx((0.25, 0), abs=1e-3)
        assert best.mean_field_mutation == 0


@pytest.mark.parametrize("fitness", [BIMODAL, DECEPTIVE, np.ones(64)])
def test_a_random_population_is_best_left_unmutated_whatever_the_mean_field_says(fitness):
    best = theory.best_rates(np.full(64, 1 / 64), fitness)
    assert (best.mutation, best.mean_field_mutation) == pytest.approx((0, 0.5))


def test_mean_field_estimate_is_the_mean_distance_per_bit():
    distance = np.bitwise_count(np.arange(8) ^ np.arange(8)[:, None])
    estimate = theory.best_rates(START, FITNESS).mean_field_mutation
    assert estimate == pytest.approx(START @ distance @ START / 3)


@pytest.mark.parametrize(("objective", "first"), [("final", 20), ("average", 1)])
def test_best_rates_over_a_run_beat_a_grid(objective, first):
    start = np.eye(64)[49]

    def score(mutation, crossover):
        model = theory.Model(6, mutation=mutation, crossover=crossover)
        return model.trajectory(start, BIMODAL, 20).mean_fitness[first:].mean()

    best = theory.best_rates_over(start, BIMODAL, 20, objective=objective)
    assert best.mean_fitness == pytest.approx(score(best.mutation, best.crossover))
    grid = product(np.geomspace(1e-3, 1, 25), (0, 0.4, 1))
    assert best.mean_fitness >= max(score(*rates) for rates in grid)


def test_rounding_does_not_recommend_a_useless_crossover():
    frequencies, fitness = np.zeros(2**20), np.ones(2**20)
    frequencies[0], fitness[0b111] = 1, 1e4
    best = theory.best_rates(frequencies, fitness)
    assert (best.mutation, best.crossover) == pytest.approx((3 / 20, 0))
