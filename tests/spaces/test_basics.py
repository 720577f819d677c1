import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import heritable as hb
from heritable.spaces import as_space

examples = settings(max_examples=40, deadline=None, derandomize=True)


@examples
@given(st.lists(st.booleans(), min_size=1, max_size=300))
def test_bits_survive_packing(bits):
    space = hb.Bits(len(bits))
    assert space.decode(space.encode([bits], "x")).tolist() == [bits]


@examples
@given(bits=st.integers(1, 64), size=st.integers(1, 5), gray=st.booleans(), seed=st.integers(0, 99))
def test_binary_coding_follows_the_formula(bits, size, gray, seed):
    rng = np.random.default_rng(seed)
    numbers = [int.from_bytes(rng.bytes(8)) >> (64 - bits) for _ in range(size)]
    text = "".join(format(n ^ (n >> 1) if gray else n, f"0{bits}b") for n in numbers)
    genome = hb.Bits(bits * size).encode([[c == "1" for c in text]], "x")
    space = hb.BinaryCoded(-2, 3, bits, size, gray)
    (values,) = space.decode(genome)
    assert values == pytest.approx([-2 + 5 * n / (2**bits - 1) for n in numbers], abs=1e-14)
    assert space.decode(space.encode([values], "x"))[0] == pytest.approx(values, abs=1e-14)


def test_random_points_are_uniform():
    """Each of 6 outcomes within 4.5 standard errors of a sixth, in 60,000 draws."""
    rng = np.random.default_rng(0)
    orders = hb.Permutation(3).random_points(60_000, rng)
    for draws in (
        orders[:, 0] * 3 + orders[:, 1],
        hb.Integers(-2, 3).random_points(60_000, rng),
        np.floor(np.log10(hb.Reals(1e-3, 1e3, log=True).random_points(60_000, rng))),
    ):
        counts = np.unique(draws, return_counts=True)[1]
        assert counts == pytest.approx([10_000] * 6, abs=4.5 * 91.3)


MIXED = {
    "rate": hb.Reals(1e-4, 1, log=True),
    "depth": hb.Integers(1, 9),
    "kind": hb.Choice([None, (1, 2), "tree"]),
    "mask": hb.Bits(3),
    "order": hb.Permutation(3),
}


def mixed_cost(p):
    misses = (p["kind"] != (1, 2)) + p["mask"].sum() + p["order"][0] + abs(p["depth"] - 4)
    return misses + abs(np.log10(p["rate"]) + 2)


def test_a_dict_of_spaces_gives_a_dict_of_python_values():
    result = hb.minimize(mixed_cost, MIXED, max_evals=3000, seed=1)
    assert [type(value) for value in result.x.values()] == [float, int, tuple, *[np.ndarray] * 2]
    assert result.fun == mixed_cost(result.x) < 0.05
    again = hb.minimize(mixed_cost, MIXED, initial=result.x, max_evals=1)
    assert again.fun == pytest.approx(result.fun)


def test_a_vectorised_fitness_gets_a_dict_of_columns():
    def columns(p):
        assert p["mask"].shape == (len(p["kind"]), 3)
        return [mixed_cost({name: p[name][i] for name in p}) for i in range(len(p["kind"]))]

    options = {"max_evals": 500, "seed": 1, "batch_size": 32}
    together = hb.minimize(columns, MIXED, vectorized=True, **options)
    assert together.fun == hb.minimize(mixed_cost, MIXED, **options).fun


def test_spaces_and_results_can_be_pickled():
    result = pickle.loads(pickle.dumps(hb.minimize(mixed_cost, MIXED, max_evals=200, seed=1)))
    assert repr(result.space) == repr(as_space(MIXED))
    assert result.fun == mixed_cost(result.x)


def test_a_choice_tells_equal_values_apart_and_finds_unhashable_ones():
    values = [1, True, 1.0, "a", [2, 3], np.array([4, 5]), None]
    space = hb.Choice(values)
    assert space.flatten(values).tolist() == list(range(len(values)))
    assert space.flatten([np.int64(1), [2, 3], (4, 5)]).tolist() == [0, 4, 5]
    with pytest.raises(ValueError, match="'b' is not one of the values"):
        space.flatten(["a", "b"])


def test_a_dict_gives_each_part_as_that_space_alone_would():
    spaces = {"r": hb.Reals(0, 1), "i": hb.Integers(0, 9), "c": hb.Choice([(1, 2), "x"])}
    spaces |= {"one": hb.Reals(0, 1, size=1), "b": hb.Bits(3), "p": hb.Permutation(4)}
    kept = []
    hb.minimize(lambda x: kept.append((x, repr(x))) or x["r"], spaces, max_evals=50, seed=1)
    for point, as_first_seen in kept:
        assert repr(point) == as_first_seen
        assert (type(point["r"]), type(point["i"])) == (float, int)
        assert point["c"] in [(1, 2), "x"]
        for name in ("one", "b", "p"):
            assert np.dtype((point[name].dtype, point[name].shape)) == spaces[name].dtype
