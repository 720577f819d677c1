"""A space that is built from its description reads every genome as the original does."""

import enum
import math
from operator import add, lt, mul

import numpy as np
import pytest

import heritable as hb
from heritable.engine.checkpoints.notes import pack_notes, unpack_notes
from heritable.spaces import as_space
from heritable.spaces.description import build_space, describe_space, parse_space


def choose(condition: bool, one: float, other: float) -> float:
    return one if condition else other


PRINTED_WHOLE = [
    hb.Bits((3, 30)),
    hb.BinaryCoded([0, -1], [1, 5], bits=7, gray=True),
    hb.Reals(-1, 1),
    hb.Reals(0.1, [2, 3], log=True),
    hb.Reals(0, 1, size=3, step=0.05),
    hb.Reals(-np.inf, [np.inf, 4], scale=0.5),
    hb.Integers(1, 1000, log=True),
    hb.Integers(-4, 20, size=(2, 2), step=4),
    hb.Choice(["a", None, 2, 2.5, "a", True, (1, "b"), [1, 2], {"k": (1,), 2: 3}]),
    hb.Choice(["a", "bb", "a", "c"], size=4),
    hb.Choice([0.5, 2.5, -1.0], size=(2, 2)),
    hb.Permutation(7),
    hb.Permutation("banana"),
    hb.Subset(70, (2, 5)),
    hb.Shares(4, total=100),
    hb.Shares(5, low=0.1, high=[0.5, 0.6, 0.7, 0.8, 0.9], most=3),
    hb.List({"kind": hb.Choice("ab"), "size": hb.Reals(0, 1)}, (0, 3)),
    {"model": hb.OneOf({None: {}, ("a", 1): {"n": hb.Integers(1, 5)}}), "on": hb.Bits(2)},
]
OTHERS = [
    hb.Reals(np.arange(12).reshape(3, 4) / 7, 9),
    hb.Reals(0, math.pi),
    hb.Choice([np.arange(2.0), np.float32(1.5), {"__bytes__": 0}]),
    {"__array__": hb.Reals(0, 1)},
    hb.Tree([add, mul, np.sin], ["x", 1, ("pi", math.pi), hb.Reals(-2, 2)], max_size=15),
    hb.Tree([(lt, [float, float], bool), choose, lambda a: -a], ["x", hb.Integers(0, 5)], 20),
]


def rebuilt(space):
    stored = pack_notes("space", {0: describe_space(space)})
    return build_space(unpack_notes("space", stored)[0])


def points(space, genomes):
    return [space.present(flat) for flat in space.decode(genomes)]


@pytest.mark.parametrize("space", [*PRINTED_WHOLE, *OTHERS], ids=repr)
def test_the_same_genomes_are_the_same_points(space):
    space = as_space(space)
    genomes = space.random_genomes(60, np.random.default_rng(0))
    copy = rebuilt(space)
    assert repr(points(copy, genomes)) == repr(points(space, genomes))
    np.testing.assert_equal(copy.bounds, space.bounds)


@pytest.mark.parametrize("space", PRINTED_WHOLE, ids=repr)
def test_a_printed_space_is_read(space):
    assert repr(parse_space(repr(space))) == repr(space)


@pytest.mark.parametrize("text", ["print('ran')", "Bits(print('ran'))", "Bits(", "3", "Own(2)"])
def test_other_text_is_no_space_and_is_not_run(text, capsys):
    assert parse_space(text) is None
    assert capsys.readouterr().out == ""


class Colour(enum.Enum):
    RED = 1


class Part:
    def __str__(self):
        return "part"


@pytest.mark.parametrize("kind", [lambda labels: hb.Choice(labels, size=5), hb.Permutation])
def test_objects_come_back_as_text_and_stay_distinct(kind):
    labels = [Part(), Part(), Colour.RED, choose, 7]
    texts = ["part", "part #1", "Colour.RED", "<function choose>", 7]
    space = kind(labels)
    genomes = space.random_genomes(20, np.random.default_rng(0))
    expected = [[texts[labels.index(label)] for label in x] for x in points(space, genomes)]
    assert [x.tolist() for x in points(rebuilt(space), genomes)] == expected
