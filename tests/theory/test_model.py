"""The factorised model against worked values and against a sum over every mating."""

from collections import namedtuple
from functools import reduce
from itertools import product

import numpy as np
import pytest

from heritable import theory

Gene = namedtuple("Gene", "bits low high mutates", defaults=(0.0, 1.0, True))

FITNESS = [4, 1, 1, 2, 1, 2, 3, 5]
START = np.arange(8, 0, -1) / 36


def enumerate_parents(frequencies, scores, tournament):
    if tournament is None:
        return frequencies * scores / (frequencies @ scores)
    parents = np.zeros(len(scores))
    for drawn in product(range(len(scores)), repeat=tournament):
        winner = max(drawn, key=scores.__getitem__)
        parents[winner] += frequencies[list(drawn)].prod()
    return parents


def enumerate_matings(frequencies, fitness, mutation, crossover, tournament, trait_only):
    """One generation the slow way: every pair, every cut, both children, every mutant."""
    length = len(frequencies).bit_length() - 1
    bits = len(fitness).bit_length() - 1
    words = ["".join(word) for word in product("01", repeat=length)]
    split = bits + getattr(mutation, "bits", 0)
    genes = ((mutation, range(bits, split)), (crossover, range(split, length)))
    frozen = {at for rate, places in genes for at in places if not rate.mutates}
    cuts = (bits if trait_only else length) - 1

    def rate_at(rate, gene, place):
        if isinstance(rate, Gene):
            return rate.low + (rate.high - rate.low) * int(gene, 2) / (2**rate.bits - 1)
        return rate[place] if np.ndim(rate) else rate

    scores = np.array([fitness[int(word[:bits], 2)] for word in words])
    parents = dict(zip(words, enumerate_parents(frequencies, scores, tournament), strict=True))
    children = dict.fromkeys(words, 0.0) if cuts else parents
    for a, b, cut in product(words, words, range(1, cuts + 1)):
        used = sum(rate_at(crossover, parent[split:], cut - 1) for parent in (a, b)) / 2
        for first, second in ((a, b), (b, a)):
            chance = parents[a] * parents[b] / cuts / 2
            children[first[:cut] + second[cut:]] += chance * used
            children[first] += chance * (1 - used)

    result = np.zeros(len(words))
    for child, mutant in product(words, words):
        chance = children[child]
        for at in range(length):
            flip = 0 if at in frozen else rate_at(mutation, child[bits:split], at)
            chance *= flip if child[at] != mutant[at] else 1 - flip
        result[int(mutant, 2)] += chance
    return result


@pytest.mark.parametrize("tournament", [None, 2])
@pytest.mark.parametrize("trait_only", [False, True])
@pytest.mark.parametrize(
    ("bits", "mutation", "crossover"),
    [
        (1, 0.2, 0.7),
        (2, 1.0, 1.0),
        (5, 0.07, 0.6),
        (5, [0.1, 0, 0.5, 1, 0.02], [0.9, 0, 0.3, 1]),
        (2, Gene(2), Gene(2)),
        (3, Gene(1, 0.05, 0.4), Gene(2, 0.2, 0.9)),
        (2, Gene(2, mutates=False), Gene(1)),
        (2, Gene(1, 0.1, 0.3), Gene(2, mutates=False)),
        (3, 0.1, Gene(2)),
        (3, 0.1, Gene(2, mutates=False)),
        (3, Gene(2, 0.01, 0.5), 0.8),
        (1, Gene(5), 0.8),
        (1, [0.1, 0.2, 0.3], Gene(2)),
    ],
)
def test_step_equals_the_sum_over_all_matings(bits, mutation, crossover, tournament, trait_only):
    rng = np.random.default_rng(bits)
    length = bits + getattr(mutation, "bits", 0) + getattr(crossover, "bits", 0)
    frequencies = rng.dirichlet(np.ones(2**length))
    fitness = rng.integers(1, 5, 2**bits)  # Few levels, so that tournaments meet ties.
    options = {"tournament": tournament, "trait_only": trait_only}
    expected = enumerate_matings(frequencies, fitness, mutation, crossover, **options)
    actual = theory.step(frequencies, fitness, mutation, crossover, **options)
    assert actual == pytest.approx(expected, abs=1e-13)


def test_long_strings_follow_the_children_of_two_parents():
    """Eighteen bits take several tiles and blocks; two parents keep the answer listable."""
    bits, rng = 18, np.random.default_rng(0)
    flips, cuts = rng.uniform(0, 0.2, bits), rng.random(bits - 1)
    parents = {"011010001110100101": 0.3, "100101110001011010": 0.7}
    frequencies, expected = np.zeros((2, 2**bits))
    children = {}
    for (a, share_a), (b, share_b) in product(parents.items(), repeat=2):
        frequencies[int(a, 2)] = share_a
        for cut, used in enumerate(cuts, start=1):
            for child, chance in ((a[:cut] + b[cut:], used), (a, 1 - used)):
                children[child] = children.get(child, 0) + share_a * share_b * chance / len(cuts)
    for child, share in children.items():
        ones = np.where([bit == "1" for bit in child], 1 - flips, flips)
        expected += share * reduce(np.kron, np.c_[1 - ones, ones])
    actual = theory.step(frequencies, np.ones(2**bits), flips, cuts)
    np.testing.assert_allclose(actual, expected, rtol=1e-11)


def test_long_coded_strings_with_one_rate_act_as_plain_ones():
    rng = np.random.default_rng(1)
    frequencies, fitness = rng.dirichlet(np.ones(2**17)), rng.random(2**6)
    coded = theory.step(frequencies, fitness, Gene(6, 0.1, 0.1), Gene(5, 0.6, 0.6))
    np.testing.assert_allclose(coded, theory.step(frequencies, fitness.repeat(2**11), 0.1, 0.6))


def test_three_bit_worked_values():
    crossed = [0.368490, 0.130696, 0.105748, 0.118750, 0.085249, 0.060301, 0.072091, 0.058674]
    after = [0.297006, 0.141947, 0.124928, 0.115066, 0.105493, 0.071343, 0.077837, 0.066380]
    effective = [2.821553, 1.541143, 1.582421, 1.749011, 2.004368, 1.807368, 2.957789, 5.044842]
    rates = {"mutation": 0.1, "crossover": 0.6}
    assert theory.step(START, FITNESS, crossover=0.6) == pytest.approx(crossed, abs=1e-6)
    assert theory.step(START, FITNESS, **rates) == pytest.approx(after, abs=1e-6)
    assert theory.step(START, FITNESS, [0.1] * 3, [0.6] * 2) == pytest.approx(after, abs=1e-6)
    assert theory.effective_fitness(START, FITNESS, **rates) == pytest.approx(effective, abs=1e-6)
    assert START @ theory.effective_fitness(START, FITNESS, **rates) == pytest.approx(
        START @ FITNESS
    )


def test_coded_worked_values():
    after = [0.166745, 0.144276, 0.083561, 0.072765, 0.207643, 0.167051, 0.085929, 0.072031]
    assert theory.step(START, [1, 3], Gene(1, 0.1, 0.3), Gene(1)) == pytest.approx(after, abs=1e-6)


def test_effective_fitness_is_undefined_for_absent_strings():
    effective = theory.effective_fitness([0.5, 0, 0, 0.5], [4, 3, 1, 5], mutation=0.1)
    assert np.isnan(effective).tolist() == [False, True, True, False]


def test_tournament_of_two_among_six():
    model = theory.MatrixModel(np.eye(6), tournament=2)
    assert model.select(None, -np.arange(6)) == pytest.approx(np.array([11, 9, 7, 5, 3, 1]) / 36)


def test_a_very_rare_optimum_still_wins_its_tournaments():
    assert theory.step([1, 1e-40], [1, 2], tournament=5)[1] == pytest.approx(
        5e-40, rel=1e-12, abs=0
    )


@pytest.mark.parametrize("seed", range(20))
def test_frequencies_stay_a_distribution_and_inputs_untouched(seed):
    rng = np.random.default_rng(seed)
    size = 2 ** rng.integers(1, 11)
    frequencies, fitness = rng.dirichlet(np.full(size, 0.02)), rng.random(size)
    frequencies.flags.writeable = fitness.flags.writeable = False
    mutation, crossover = (rng.choice(np.array([0, 1, 0.3, None])) for _ in range(2))
    rates = [Gene(2) if rate is None else rate for rate in (mutation, crossover)]
    after = theory.step(frequencies, fitness, *rates, tournament=rng.choice([None, 3]))
    assert after.min() >= 0
    assert after.sum() == pytest.approx(1, abs=1e-12)


def test_gene_labels_follow_the_layout():
    model = theory.Model(1, mutation=Gene(2), crossover=Gene(3))
    genotype = 0b1_10_011
    labels = (model.trait_of, model.mutation_gene_of, model.crossover_gene_of)
    assert [label[genotype] for label in labels] == [1, 0b10, 0b011]
    assert model.mean_rates(np.eye(64)[genotype]) == pytest.approx((2 / 3, 3 / 7))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"frequencies": [1, 2, 3, 4]}, "must sum to 1"),
        ({"frequencies": [1.5, -0.5, 0, 0]}, "entry 1 is -0.5"),
        ({"frequencies": [0.5, 0.5]}, "frequencies must be 4 numbers"),
        ({"fitness": [1, 2, 3]}, r"2\*\*n numbers"),
        ({"fitness": [1, 2, np.nan, 3]}, "fitness must be finite"),
        ({"fitness": list("abcd")}, "fitness must be made of numbers"),
        ({"fitness": [1, 2, -1, 3]}, "fitness of 0 or more"),
        ({"fitness": [0, 0, 0, 0]}, "fitness > 0"),
        ({"fitness": np.broadcast_to(1.0, 2**40)}, "limit is 26 bits"),
        ({"mutation": 1.5}, "mutation must lie between 0 and 1"),
        ({"mutation": [0.1] * 3}, r"one per bit \(2\)"),
        ({"crossover": [0.1] * 2}, r"one per cut \(1\)"),
        ({"mutation": Gene(3, 0.5, 0.1)}, "mutation low .* is above high"),
        ({"mutation": Gene(0)}, "mutation bits"),
        ({"mutation": Gene(13)}, "limit is 12"),
        ({"crossover": Gene(25)}, "limit is 26 bits"),
        ({"tournament": 0}, "tournament must be a whole number"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(ValueError, match=message):
        theory.step(**{"frequencies": [0.25] * 4, "fitness": [4, 3, 1, 5]} | change)
