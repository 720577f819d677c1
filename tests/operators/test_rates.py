import numba
import numpy as np
import pytest

import heritable as hb
from heritable import operators as op

BITS, REALS, ORDER = hb.Bits(12), hb.Reals(0, 1, size=12), hb.Permutation(12)
OPERATORS = [
    *[("crossover", kind, BITS) for kind in (op.OnePoint, op.TwoPoint, op.Uniform)],
    *[("crossover", kind, REALS) for kind in (op.OnePoint, op.Midpoint, op.Flat, op.Blend)],
    *[("crossover", kind, ORDER) for kind in (op.Order, op.PartiallyMatched, op.Inversion)],
    ("mutation", op.BitFlip, BITS),
    *[("mutation", kind, REALS) for kind in (op.Gaussian, op.Reset)],
    *[("mutation", kind, ORDER) for kind in (op.Swap, op.Inversion)],
]


def run(space, generations, fitness=lambda x: 0, population=200, **operators):
    ga = hb.GA(population, **{"survival": op.Generational()} | operators)
    return hb.maximize(fitness, space, algorithm=ga, max_generations=generations, seed=1)


@pytest.mark.parametrize(("slot", "kind", "space"), OPERATORS)
def test_every_kind_of_rate_works_on_every_operator(slot, kind, space):
    def rates(rate):
        return run(space, 3, **{slot: kind(rate=rate)}).rates[f"{slot}_rate"]

    sites = space.length - (kind.site == "cut")
    assert rates(0.25) == pytest.approx(0.25)
    assert rates(np.linspace(0, 1, sites)) == pytest.approx(0.5)
    assert rates(lambda generation: generation / 10) == pytest.approx(0.2)
    assert set(rates(hb.Coded(2, low=0.1, high=0.4)).round(12)) == {0.1, 0.2, 0.3, 0.4}
    evolving = rates(hb.Evolving(low=0.2, high=0.3))
    assert (evolving.min(), evolving.max()) == (0.2, 0.3)
    assert len(set(evolving)) > 10


def test_a_schedule_is_asked_only_about_generations_that_breed():
    rates = [0, 0, 1]
    result = run(BITS, 3, population=1, mutation=op.BitFlip(rates.__getitem__))
    assert (result.population[0] != result.x).all()


def test_an_evolving_rate_mutates_on_a_log_scale_before_it_is_used():
    mutation = op.BitFlip(hb.Evolving(0.01, low=1e-9, high=1, step=0.8))
    ga = hb.GA(1, crossover=op.OnePoint(0), mutation=mutation, survival=op.Generational())
    logs, flips = [], []
    for seed in range(300):
        options = {"algorithm": ga, "initial": np.zeros(5000), "max_generations": 1, "seed": seed}
        child = hb.maximize(lambda x: 0, hb.Bits(5000), **options)
        logs.append(np.log(child.rates["mutation_rate"][0] / 0.01))
        flips.append(child.population.mean() / child.rates["mutation_rate"][0])
    assert (np.mean(logs), np.std(logs)) == pytest.approx((0, 0.8), abs=0.15)
    assert np.std(flips) < 0.25, "flips follow the child's own rate"


def test_coded_mutation_collapses_and_evolving_mutation_does_not():
    def final(rate):
        result = run(
            hb.Bits(20), 150, np.sum, mutation=op.BitFlip(rate), selection=op.Tournament(5)
        )
        return result.history["mutation_rate"][-1]

    assert final(hb.Coded(3)) == 0
    assert 0.5 / 20 <= final(hb.Evolving()) < 2 / 20


@pytest.mark.parametrize("bits", [1, 33, 64])
def test_coded_genes_of_any_width_start_uniformly(bits):
    rates = {"crossover": op.OnePoint(hb.Coded(bits)), "mutation": op.BitFlip(hb.Coded(bits, 0.2))}
    history = run(BITS, 0, population=20_000, **rates).history
    assert (history["crossover_rate"][0], history["mutation_rate"][0]) == pytest.approx(
        (0.5, 0.6), abs=0.015
    )


def flip_some(x, rate, rng):
    for i in range(len(x)):
        x[i] ^= rng.random() < rate


def nudge(x, rng):
    return x + rng.normal(0, 0.4, len(x))


def splice(a, b, rng):
    cut = rng.integers(1, len(a))
    return np.concatenate((a[:cut], b[cut:])), np.concatenate((b[:cut], a[cut:]))


@pytest.mark.parametrize(("space", "mutation"), [(hb.Bits(30), flip_some), (REALS, nudge)])
def test_own_operators_run_alike_plain_and_compiled_with_evolving_rates(space, mutation):
    plain, compiled = (
        run(space, 30, np.sum, 60, crossover=wrap(splice), mutation=wrap(mutation))
        for wrap in (lambda f: f, numba.njit)
    )
    assert np.array_equal(plain.population, compiled.population)
    assert 0.8 * space.length < plain.fun <= space.length
    assert len(set(plain.rates["mutation_rate"])) > 10


@pytest.mark.parametrize("wrap", [lambda f: f, numba.njit], ids=["plain", "numba"])
def test_an_own_operator_cannot_leave_the_space_and_its_errors_come_through(wrap):
    def spoil(x, rng):
        x[0] = x[1]

    def explode(x, rng):
        raise KeyError("no such move")

    with pytest.raises(ValueError, match=r"spoil made .* not in Permutation\(12\)"):
        run(ORDER, 2, mutation=wrap(spoil))
    with pytest.raises(KeyError, match="no such move"):
        run(ORDER, 2, mutation=wrap(explode))
