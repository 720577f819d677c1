"""Two genomes have the same key exactly when the fitness cannot tell them apart."""

import math

import numpy as np
import pytest

import heritable as hb
from heritable import List, OneOf, Shares
from heritable.rng import Rng
from heritable.spaces import as_space
from heritable.spaces.base import keys_of, sample_rows

SMALL = [
    (hb.Bits((2, 3)), 64),
    (hb.BinaryCoded([0, 1, 2], [1, 1, 5], bits=2), 16),
    (hb.Reals([1, 2], [1, 2]), 1),
    (hb.Reals(0, 1, size=2, step=0.3), 16),
    (hb.Reals(0.5, 3, log=True, step=0.5), 6),
    (hb.Integers([-1, 0], [1, 4]), 15),
    (hb.Integers(8, 70, step=8), 8),
    (hb.Integers(1, 6, size=2, log=True), 36),
    (hb.Choice([1, 2, 1, True, 1.0, [3], [3]]), 5),
    (hb.Choice("abca", size=3), 27),
    (hb.Choice([0.5, -2], size=(2, 2)), 16),
    (hb.Permutation(4), 24),
    (hb.Permutation([7, 7, 3, 3, 9]), 30),
    (hb.Permutation("abab"), 6),
    (hb.Subset(6, size=(1, 3)), 41),
    ({"a": hb.Choice("xy"), "b": hb.Choice("xy"), "c": hb.Permutation([0, 0, 1])}, 12),
    (OneOf({"a": {}, "b": {"x": hb.Bits(2)}, "c": {"x": hb.Choice("pq"), "y": hb.Bits(1)}}), 9),
    ({"k": OneOf({1: {"j": OneOf({2: {}, 3: {"x": hb.Bits(1)}})}, 4: {}}), "y": hb.Bits(1)}, 8),
    (List(hb.Choice("ab"), length=(0, 3)), 15),
    (List(List(hb.Bits(1), length=(0, 1)), length=(1, 2)), 12),
    (Shares(4, most=1), 4),
    (Shares(5, high=1 / 3, most=3), 10),
    (Shares(3, low=[0.1, 0.2, 0.7]), 1),
]


def random_genomes(space, count):
    genomes = np.zeros((count, space.width), np.uint64)
    sample_rows(space, genomes, Rng(1))
    return genomes


@pytest.mark.parametrize(("space", "count"), SMALL, ids=repr)
def test_keys_and_the_count_match_the_points_that_a_fitness_sees(space, count):
    space = as_space(space)
    genomes = random_genomes(space, 1500)
    points = [space.present(flat) for flat in space.decode(genomes)]
    keys, texts = keys_of(space, genomes), list(map(repr, points))
    assert len(set(keys)) == len(set(texts)) == len(set(zip(keys, texts, strict=True))) == count
    assert space.point_count == count
    assert (keys_of(space, space.encode(points, "x")) == keys).all()


def test_both_zeros_are_one_point():
    space = hb.Reals(-1, 1, size=3)
    keys = keys_of(space, space.encode([[0.0, 1, 0.0], [-0.0, 1, -0.0], [0.0, -1, 0.0]], "x"))
    assert keys[0] == keys[1] != keys[2]


def test_points_that_differ_in_two_labels_never_share_a_key():
    space = hb.Choice([0, 1], size=301)
    first, second = np.triu_indices(301)
    points = np.zeros((len(first), 301), int)
    points[np.arange(len(first)), first] = points[np.arange(len(first)), second] = 1
    assert len(set(keys_of(space, space.encode(points, "x")))) == len(points)


@pytest.mark.parametrize(
    ("space", "count"),
    [
        (hb.Reals(0, 1), math.inf),
        (hb.Bits(53), 2**53),
        (hb.Bits(10**7), math.inf),
        (hb.Permutation(18), math.factorial(18)),
        (hb.Permutation(10**6), math.inf),
        (hb.Permutation([0] * 9998 + [1, 2]), 10_000 * 9999),
        (hb.Subset(10**7, size=2), 10**7 * (10**7 - 1) // 2),
        (hb.Subset(10**7, size=(1, 10**7)), math.inf),
        (hb.Integers(0, [0] * 5000 + [9]), 10),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_large_spaces_are_counted(space, count):
    assert space.point_count == count


@pytest.mark.parametrize("space", [space for space, _ in SMALL], ids=repr)
def test_damaged_genomes_can_be_decoded(space):
    """A checkpoint's points are checked by decoding them."""
    space = as_space(space)
    genomes = np.random.default_rng(0).integers(2**64, size=(200, space.width), dtype=np.uint64)
    genomes[0] = np.float64(np.nan).view(np.uint64)
    assert len(space.decode(genomes)) == 200
