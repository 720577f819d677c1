from itertools import product

import numpy as np
import pytest

from heritable import theory
from heritable.theory import Schema

PEOPLE = ["1001010", "0100101", "1101010", "0110110", "1001111", "0001101"]
FITNESS = [(-2 + 4 * int(person, 2) / 127) ** 2 for person in PEOPLE]


def test_order_length_and_members():
    schema = Schema("#1##10")
    assert (schema.order, schema.defining_length, schema.size) == (3, 4, 8)
    members = list(schema.members())
    assert members == [f"{a}1{b}{c}10" for a, b, c in product("01", repeat=3)]
    assert schema.count(members) == 8


@pytest.mark.parametrize("dtype", [None, bool, np.int64])
def test_lecture_worked_values(dtype):
    people = np.array([list(map(int, row)) for row in PEOPLE], dtype) if dtype else PEOPLE
    schema = Schema("#10####")
    assert schema.count(people) == 2
    assert schema.fitness(people, FITNESS) == pytest.approx(1.244218, abs=1e-6)
    assert schema.bound(people, FITNESS, 1 / 7, 1) == pytest.approx(1.675588, abs=1e-6)
    assert schema.expected(people, FITNESS, 1 / 7, 1) == pytest.approx(2.414698, abs=1e-6)
    assert schema.expected(people, FITNESS) == pytest.approx(2 * 1.244218 / 0.909252, abs=1e-5)


def test_every_schema_agrees_with_the_full_model_and_obeys_the_theorem():
    rng = np.random.default_rng(0)
    words = [f"{value:04b}" for value in range(16)]
    values, table = rng.integers(16, size=9), rng.uniform(1, 5, 16)
    rates = rng.uniform(0, 0.3, 4), rng.random(3)
    case = [words[value] for value in values], table[values], *rates
    after = theory.step(np.bincount(values, minlength=16) / 9, table, *rates)
    for pattern in product("01#", repeat=4):
        schema = Schema(pattern)
        assert schema.expected(*case) == pytest.approx(9 * after[schema.matches(words)].sum())
        assert schema.bound(*case) <= schema.expected(*case) + 1e-12


def test_four_letters_against_every_mating():
    schema = Schema("C*A", alphabet="ACGT", wildcard="*")
    people, fitness = ["CTA", "CGG", "TTA", "GGG"], np.array([1, 2, 3, 4])
    expected = 0
    for a, b, cut in product(range(4), range(4), (1, 2)):
        child = people[a][:cut] + people[b][cut:]
        survives = (0.7 if child[0] == "C" else 0.1) * (0.7 if child[2] == "A" else 0.1)
        expected += 4 * fitness[a] * fitness[b] / 100 / 2 * survives
    assert schema.size == 4
    assert schema.expected(people, fitness, mutation=0.3, crossover=1) == pytest.approx(expected)


def test_symbols_longer_than_a_character():
    schema = Schema([10, "#"], alphabet=[9, 10])
    assert list(schema.members()) == [("10", "9"), ("10", "10")]
    assert schema.matches([[10, 9], [9, 10]]).tolist() == [True, False]
    assert np.isnan(schema.fitness([[9, 9]], [1]))


def test_one_position_has_no_cut():
    assert Schema("1").expected(["0", "1"], [1, 3], 0.1, 1) == pytest.approx(
        2 * (0.75 * 0.9 + 0.025)
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Schema("1*0"), "'\\*' at position 1"),
        (lambda: Schema(""), "empty"),
        (lambda: Schema("0", alphabet="0#"), "without the wildcard"),
        (lambda: Schema("1#").count(["10", "101"]), "individual 1"),
        (lambda: Schema("1#").count(["12"]), "'2', which is not in the alphabet"),
        (lambda: Schema("1#").count([]), "population must be"),
        (lambda: Schema("1#").bound(["10"], [1, 2]), "fitness must be 1 numbers"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
