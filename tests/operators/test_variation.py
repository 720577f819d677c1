from itertools import combinations

import numpy as np
import pytest

import heritable as hb
from heritable import operators as op

STRINGS = [hb.Bits(7), hb.Bits(64), hb.Bits(131), hb.Reals(0, 1, size=70), hb.Integers(0, 1, 5)]


def opposites(space):
    return [np.zeros(space.length), np.ones(space.length)]


def still(space):
    return op.BitFlip(0) if isinstance(space, hb.Bits) else op.Reset(0)


@pytest.mark.parametrize("space", STRINGS, ids=repr)
@pytest.mark.parametrize(("kind", "cuts"), [(op.OnePoint, 1), (op.TwoPoint, 2)])
def test_cuts_fall_evenly_between_genes(space, kind, cuts, breed, assert_shares):
    children = breed(space, opposites(space), kind(0.6), still(space)).astype(int)
    edges = np.diff(children[:, 0]) != 0
    assert (children.sum(axis=1) == 1).all()
    assert not children[:, 0, 0].any()
    assert set(edges.sum(axis=1)) == {0, cuts}
    assert_shares(edges.mean(axis=0), 0.6 * cuts / (space.length - 1), len(children))


def test_each_cut_may_have_its_own_rate(breed, assert_shares):
    space, rates = hb.Bits(5), np.array([0.9, 0, 0.3, 0.6])
    children = breed(space, opposites(space), op.OnePoint(rates), still(space))
    assert_shares(np.diff(children[:, 0]).mean(axis=0), rates / 4, len(children))


@pytest.mark.parametrize("space", STRINGS, ids=repr)
@pytest.mark.parametrize("per_gene", [1, 0.4])
def test_uniform_swaps_genes_independently(space, per_gene, breed, assert_shares):
    children = breed(space, opposites(space), op.Uniform(1, per_gene), still(space)).astype(int)
    assert (children.sum(axis=1) == 1).all()
    assert_shares(children[:, 0].mean(axis=0), per_gene / 2, len(children))
    both = children[:, 0, 1:] * children[:, 0, :-1]
    assert_shares(both.mean(axis=0), (per_gene / 2) ** 2, len(children))


@pytest.mark.parametrize(
    ("crossover", "low", "high"),
    [(op.Midpoint(1), 3, 3), (op.Flat(1), 2, 4), (op.Blend(0.5, 1), 1, 5)],
    ids=repr,
)
def test_real_crossovers_are_uniform_on_their_interval(crossover, low, high, breed):
    children = breed(hb.Reals(0, 9, size=2), [[2, 4], [4, 2]], crossover, op.Reset(0))
    levels = np.linspace(0, 1, 5)
    assert np.quantile(children, levels) == pytest.approx(low + levels * (high - low), abs=0.06)


def test_the_midpoint_of_integers_rounds_without_bias(breed, assert_shares):
    children = breed(hb.Integers(0, 9, size=1), [[2], [5]], op.Midpoint(1), op.Reset(0))
    assert set(children.flat) == {3, 4}
    assert_shares(children.mean() - 3, 0.5, children.size)


@pytest.mark.parametrize("rate", [0, 0.002, 0.3, 1, np.linspace(0, 1, 130)], ids=np.mean)
def test_bits_flip_independently_at_their_rate(rate, breed, assert_shares):
    flips = breed(hb.Bits(130), np.zeros((2, 130)), op.OnePoint(0), op.BitFlip(rate), 20_000)
    flips, rates = flips.reshape(-1, 130), np.broadcast_to(rate, 130)
    assert_shares(flips.mean(axis=0), rates, len(flips))
    assert flips.sum(axis=1).var() == pytest.approx((rates * (1 - rates)).sum(), rel=0.05)


def test_gaussian_steps_have_the_given_sigma(breed, assert_shares):
    mutation = op.Gaussian(sigma=[0.5, 2], rate=0.5)
    steps = breed(hb.Reals(-99, 99, size=2), np.zeros((2, 2)), op.Uniform(0), mutation)
    for gene, sigma in zip(steps.reshape(-1, 2).T, [0.5, 2], strict=True):
        assert_shares((gene != 0).mean(), 0.5, len(gene))
        assert_shares((gene > sigma).mean(), 0.5 * 0.158655, len(gene))
        assert_shares((gene < -2 * sigma).mean(), 0.5 * 0.022750, len(gene))


def test_a_small_gaussian_step_still_moves_an_integer(breed):
    children = breed(hb.Integers(0, 9, size=1), [[5], [5]], op.Uniform(0), op.Gaussian(0.01, 1))
    assert set(children.flat) == {4, 6}


def outcomes(children):
    return {tuple(child) for child in children.reshape(len(children), -1).tolist()}


A, B = [1, 3, 4, 5, 2, 0], [5, 0, 3, 2, 1, 4]
SLICES = [(first, last + 1) for first, last in combinations(range(6), 2)]


def test_swap_and_inversion_make_exactly_their_neighbours(breed):
    def swapped(i, j):
        return tuple(A[j] if k == i else A[i] if k == j else A[k] for k in range(6))

    swaps = breed(hb.Permutation(6), [A, A], op.Order(0), op.Swap(1))[:, 0]
    assert outcomes(swaps) == {swapped(i, j - 1) for i, j in SLICES}
    inversions = breed(hb.Permutation(6), [A, A], op.Inversion(1), op.Swap(0))[:, 0]
    assert outcomes(inversions) == {(*A[:i], *A[i:j][::-1], *A[j:]) for i, j in SLICES}


def test_order_crossover_matches_its_definition(breed):
    def child(kept, other, i, j):
        rest = [item for item in other[j:] + other[:j] if item not in kept[i:j]]
        return rest[6 - j :] + kept[i:j] + rest[: 6 - j]

    children = breed(hb.Permutation(6), [A, B], op.Order(1), op.Swap(0))
    assert outcomes(children) == {(*child(A, B, i, j), *child(B, A, i, j)) for i, j in SLICES}


def test_partially_matched_crossover_follows_the_mapping_of_its_slice(breed):
    def child(kept, other, i, j):
        def mapped(item):
            return mapped(other[kept.index(item)]) if item in kept[i:j] else item

        return [*map(mapped, other[:i]), *kept[i:j], *map(mapped, other[j:])]

    children = breed(hb.Permutation(6), [A, B], op.PartiallyMatched(1), op.Swap(0))
    assert outcomes(children) == {(*child(A, B, i, j), *child(B, A, i, j)) for i, j in SLICES}


def test_cycle_crossover_takes_the_cycles_in_turn(breed):
    """The cycles are the positions {0, 2, 5}, {1, 4}, {3} and {6, 7}."""
    parents = [[0, 1, 2, 3, 4, 5, 6, 7], [2, 4, 5, 3, 1, 0, 7, 6]]
    children = breed(hb.Permutation(8), parents, op.Cycle(1), op.Swap(0), pairs=10)
    assert (children == [[0, 4, 2, 3, 1, 5, 7, 6], [2, 1, 5, 3, 4, 0, 6, 7]]).all()


def test_a_position_with_rate_zero_is_never_swapped(breed):
    children = breed(hb.Permutation(6), [A, A], op.Order(0), op.Swap([0, 1, 1, 1, 1, 1]))
    assert (children[..., 0] == A[0]).all()
    assert (children[..., 1] != A[1]).any()


def test_simulated_binary_and_polynomial_steps_have_their_densities(breed, assert_shares):
    space = hb.Reals(-999, 999, size=1)
    children = breed(space, [[-1], [1]], op.SimulatedBinary(2, 1, per_gene=1), op.Reset(0))
    assert children.sum(axis=1) == pytest.approx(0)
    spreads = abs(children[:, 0])
    assert_shares([(spreads < 0.5).mean(), (spreads > 2).mean()], 0.5**3 / 2, len(spreads))
    steps = breed(space, [[0], [0]], op.Uniform(0), op.Polynomial(20, 1)) / 1998
    assert_shares([(steps > 0.05).mean(), (steps < -0.05).mean()], 0.95**21 / 2, steps.size)
