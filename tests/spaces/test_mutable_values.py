"""A fitness may change what a `Choice` or a `Permutation` gave it."""

import copy
from collections import deque, namedtuple

import numpy as np
import pytest

import heritable as hb

Pair = namedtuple("Pair", "name sizes")
CHANGES = {
    "list": ([[8], [8, 8]], lambda value: value.append(1)),
    "nested": ([{"a": [1]}, {"a": [2]}], lambda value: value["a"].clear()),
    "set": ([{1}, {2}], set.clear),
    "deque": ([deque([1]), deque([2])], deque.clear),
    "in a tuple": ([Pair("a", [1]), Pair("b", [2])], lambda value: value.sizes.clear()),
    "array": ([np.array([1, np.nan]), np.array([2, np.nan])], lambda value: value.fill(0)),
    "arrays in a list": ([[np.ones(2)], [np.full(2, 2.0)]], lambda value: value[0].fill(0)),
    "equal lists": ([[1], [1.0], [True]], list.clear),
}


@pytest.mark.parametrize(("values", "change"), CHANGES.values(), ids=CHANGES)
def test_changing_a_value_leaves_the_space_as_it_was(values, change):
    spelt = [repr(value) for value in values]
    values = copy.deepcopy(values)
    space = {
        "one": hb.Choice(values),
        "several": hb.Choice(values, size=2),
        "order": hb.Permutation(values),
    }

    def cost(p):
        total = 0
        for value in p["one"], *p["several"], *p["order"]:
            total = 3 * total - spelt.index(repr(value))
            change(value)
        return total

    result = hb.minimize(cost, space, max_evals=1100, seed=1)
    assert [repr(value) for value in values] == spelt
    assert repr(result.x["one"]) == spelt[-1]
    assert repr(hb.Optimizer(space, initial=result.x, algorithm=hb.GA()).ask()[0]) == repr(result.x)


def test_each_row_of_a_batch_has_its_own_list():
    def costs(batch):
        for layers in batch:
            layers.append(1)
        return [len(layers) for layers in batch]

    result = hb.minimize(costs, hb.Choice([[8], [8, 8]]), vectorized=True, algorithm=hb.GA(10))
    assert set(result.evaluations["fun"]) == {2, 3}


def test_objects_keep_their_identity_even_inside_a_list():
    class Steps(list):
        pass

    model, steps = object(), Steps()
    x = hb.minimize(lambda x: 0, hb.Choice([[model, len, steps]])).x
    assert list(map(id, x)) == [id(model), id(len), id(steps)]


def test_a_large_array_is_shared_but_cannot_be_changed():
    data = np.zeros(100_000)
    x = hb.minimize(np.sum, hb.Choice([data, data + 1])).x
    assert np.shares_memory(x, data)
    assert data.flags.writeable
    assert not x.flags.writeable
