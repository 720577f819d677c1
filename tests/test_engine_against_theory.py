"""The engine's GA, with 200,000 members, against the exact infinite-population model."""

from itertools import pairwise

import numba
import numpy as np
import pytest

import heritable as hb
from heritable import operators as op
from heritable import theory
from heritable.theory.landscapes import BIMODAL, DECEPTIVE, JUMPED

SIZE, GENERATIONS = 200_000, 8
LANDSCAPE = np.random.default_rng(3).uniform(1, 4, 64)
GENE = hb.Coded(bits=2, low=0.02, high=0.4)
CROSSING_GENE = hb.Coded(bits=2)

CASES = {
    "fixed": {"mutation": 0.05, "crossover": 0.8},
    "per bit": {"mutation": [0.3, 0, 0.01, 0.1, 0.02, 0.2], "crossover": 0.6},
    "per cut": {"mutation": 0.01, "crossover": [0, 0.9, 0.1, 0.5, 0]},
    "tournament": {"mutation": 0.1, "crossover": 1.0, "tournament": 3},
    "coded": {"mutation": GENE, "crossover": CROSSING_GENE},
    "coded as in the figures": {"mutation": hb.Coded(3), "crossover": hb.Coded(3)},
    "coded mutation": {"mutation": GENE, "crossover": 0.8},
    "coded crossover": {"mutation": 0.02, "crossover": CROSSING_GENE},
    "cuts in the trait": {"mutation": GENE, "crossover": CROSSING_GENE, "trait_only": True},
    "unmutated gene": {"mutation": hb.Coded(2, 0.02, 0.4, False), "crossover": CROSSING_GENE},
    "coded tournament": {"mutation": GENE, "crossover": CROSSING_GENE, "tournament": 2},
}


def as_fitness(table):
    return numba.njit(lambda x: table[int(x + 0.5)])


ROUGH = as_fitness(LANDSCAPE)
# Unequal and far from linkage equilibrium, so that every cut and every bit leaves a mark.
START = np.random.default_rng(4).choice([0, 63, 21, 7, 56], SIZE, p=[0.4, 0.3, 0.1, 0.1, 0.1])


def optimizer(mutation, crossover, tournament=None, trait_only=False, initial=START):
    ga = hb.GA(
        SIZE,
        op.Tournament(tournament) if tournament else op.Roulette(),
        op.OnePoint(crossover, trait_only),
        op.BitFlip(mutation),
        op.Generational(),
    )
    return hb.Optimizer(hb.BinaryCoded(0, 63, 6), "max", algorithm=ga, seed=1, initial=initial)


def census(result, case):
    """The frequency of every whole chromosome."""
    genotypes, count = np.rint(result.population).astype(int), 64
    for slot in ("mutation", "crossover"):
        if isinstance(gene := case[slot], hb.Coded):
            share = (result.rates[f"{slot}_rate"] - gene.low) / (gene.high - gene.low)
            genotypes = genotypes << gene.bits | np.rint(share * (2**gene.bits - 1)).astype(int)
            count <<= gene.bits
    return np.bincount(genotypes, minlength=count) / SIZE


def misfit(observed, expected):
    """Pearson's statistic in standard deviations above its mean. Rare cells are pooled."""
    rare = expected * SIZE < 10
    seen, due = (np.r_[shares[~rare], shares[rare].sum()] * SIZE for shares in (observed, expected))
    freedom = np.count_nonzero(due) - 1
    return (((seen - due) ** 2 / np.maximum(due, 1)).sum() - freedom) / np.sqrt(2 * freedom)


def censuses(case):
    found = []
    optimizer(**case).run(
        ROUGH, max_generations=GENERATIONS, callback=lambda r: found.append(census(r, case))
    )
    return found


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_each_generation_is_a_sample_of_the_exact_step(case):
    # Siblings are not independent, which widens the statistic a little: hence 6 deviations.
    found, model = censuses(case), theory.Model(6, **case)
    assert len(found) == GENERATIONS + 1
    for before, after in pairwise(found):
        assert misfit(after, model.step(before, LANDSCAPE)) < 6


@pytest.mark.parametrize(
    "wrong",
    [
        {"trait_only": True},
        {"crossover": hb.Coded(2, 0, 0.7)},
        {"mutation": hb.Coded(2, 0.02, 0.44)},
        {"mutation": hb.Coded(2, 0.02, 0.4, False)},
    ],
)
def test_the_comparison_notices_a_slightly_different_rule(wrong):
    before, after = censuses(CASES["coded"])[:2]
    assert misfit(after, theory.Model(6, **CASES["coded"] | wrong).step(before, LANDSCAPE)) > 6


def sampled(model, table, rng):
    """The model with SIZE members drawn each generation: how far selection amplifies chance."""
    rows, frequencies = [], model.population()
    for _ in range(31):
        drawn = rng.multinomial(SIZE, frequencies / frequencies.sum()) / SIZE
        rows.append([*drawn.reshape(64, -1).sum(axis=1), *model.mean_rates(drawn)])
        frequencies = model.step(drawn, table)
    return np.array(rows)


@pytest.mark.parametrize("table", [BIMODAL, DECEPTIVE], ids=["bimodal", "deceptive"])
@pytest.mark.parametrize("rates", [(0.01, 0.8), (hb.Coded(3), hb.Coded(3))], ids=["fixed", "coded"])
def test_a_whole_run_follows_the_exact_trajectory(table, rates):
    model, traits = theory.Model(6, mutation=rates[0], crossover=rates[1]), []
    history = (
        optimizer(*rates, initial=None)
        .run(
            as_fitness(table),
            max_generations=30,
            callback=lambda r: traits.append(
                np.bincount(np.rint(r.population).astype(int), None, 64)
            ),
        )
        .history
    )
    run = np.c_[np.array(traits) / SIZE, history["mutation_rate"], history["crossover_rate"]]
    exact = model.trajectory(None, table, 30)
    exact = np.c_[exact.traits, exact.mutation_rate, exact.crossover_rate]
    rng = np.random.default_rng(2)
    error = np.sqrt(np.mean([(sampled(model, table, rng) - exact) ** 2 for _ in range(60)], axis=0))
    assert error.max() < 0.1  # it is largest where 0 and 63 race on the deceptive landscape
    assert (np.abs(run - exact) < 6 * error + 5 / SIZE).all()


def test_roulette_with_a_few_dominant_members():
    steep, case = LANDSCAPE**12, CASES["fixed"]
    search = optimizer(**case, initial=None)
    before = census(search.run(as_fitness(steep), max_generations=0), case)
    after = census(search.run(as_fitness(steep), max_generations=1), case)
    assert steep.max() > 5 * before @ steep
    assert misfit(after, theory.Model(6, **case).step(before, steep)) < 6


def test_a_change_of_landscape_costs_no_generation():
    case = CASES["coded"]
    search = optimizer(**case)
    before = census(search.run(ROUGH, max_generations=2), case)
    search.changed()
    after = census(search.run(as_fitness(JUMPED), max_generations=1), case)
    assert misfit(after, theory.Model(6, **case).step(before, JUMPED)) < 6
