"""The search for labels, and how the default treats integers that may be labels or bits."""

import itertools

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

import heritable as hb
from heritable.pool import Pool
from heritable.rng import Rng
from heritable.strategies import BitSearch, LabelSearch, NumericSearch
from heritable.strategies.discrete.relabellings import Relabellings
from heritable.strategies.profiles import is_valley

PHRASE = "a fox is quicker than a hare"
LETTERS = " abcdefghijklmnopqrstuvwxyz"
CODES = np.array([LETTERS.index(letter) for letter in PHRASE])


def children(space, kinds, parent, count):
    """The points that one move each makes of `parent`."""
    pool = Pool(space)
    moves = Relabellings(pool, Rng(1), space.parts[0], kinds, memory=False, evolving=False)
    pool.allocate()
    moves.reset(0)
    genome = space.encode([parent], "parent")[0]
    for _ in range(count):
        pool.words[0, : len(genome)] = genome
        moves.mutate(0, 0)
        yield space.decode(pool.words[:1])[0]


def test_the_first_changes_try_every_other_label_of_every_item_once():
    space, parent = hb.Integers([0, 5, -1], [3, 6, 1]), [2, 5, 0]
    made = sorted(tuple(child) for child in children(space, ["change"], parent, 6))
    assert made == [(0, 5, 0), (1, 5, 0), (2, 5, -1), (2, 5, 1), (2, 6, 0), (3, 5, 0)]


@pytest.mark.parametrize("kind", ["swap", "stride"])
def test_a_trade_of_labels_changes_the_point_and_keeps_their_counts(kind):
    parent = np.arange(40)
    for child in children(hb.Choice(range(40), size=40), [kind], parent, 200):
        assert (child != parent).sum() == 2
        assert sorted(child) == list(parent)


def test_swaps_in_a_table_mostly_keep_to_a_row_or_a_column():
    parent = np.arange(60).reshape(6, 10)
    cells = [
        np.argwhere(child != parent)
        for child in children(hb.Choice(range(60), size=(6, 10)), ["swap"], parent, 500)
    ]
    in_row, in_column = np.mean([one == other for one, other in cells], axis=0)
    assert min(in_row, in_column) > 0.35
    assert in_row + in_column > 0.85  # a quarter, if the two were drawn from the whole table


@pytest.mark.parametrize("kind", ["change", "swap", "stride"])
def test_moves_respect_each_items_own_bounds(kind):
    space = hb.Integers([0, 2, 4, 4, 0, 7], [3, 5, 4, 9, 9, 7])
    space.encode(list(children(space, [kind], [1, 3, 4, 9, 2, 7], 300)), "a child")


@pytest.mark.parametrize("batch_size", [1, 32])
def test_a_phrase_is_spelt_in_one_sweep_or_little_more(batch_size):
    def wrong(letters):
        return (letters != np.array(list(PHRASE))).sum()

    space = hb.Choice(LETTERS, size=len(PHRASE))
    result = hb.minimize(wrong, space, target=0, max_evals=2000, seed=1, batch_size=batch_size)
    assert "".join(result.x) == PHRASE


def test_a_dict_of_many_choices_is_searched_as_the_array_is():
    space = {f"c{i}": hb.Choice(range(27)) for i in range(len(CODES))}
    options = {"target": 0, "max_evals": 2000, "seed": 1}
    in_dict = hb.minimize(lambda p: (list(p.values()) != CODES).sum(), space, **options)
    in_array = hb.minimize(lambda x: (x != CODES).sum(), hb.Choice(range(27), size=28), **options)
    assert (in_dict.fun, in_dict.nfev) == (0, in_array.nfev)


@pytest.mark.parametrize("batch_size", [1, 32])
def test_integers_without_an_order_are_searched_as_labels(batch_size):
    options = {"target": 0, "max_evals": 2000, "seed": 1, "batch_size": batch_size}
    assert hb.minimize(lambda x: (x != CODES).sum(), hb.Integers(0, 26, size=28), **options).success


def test_integers_with_an_order_are_searched_as_numbers():
    rng = np.random.default_rng(1)
    rotation = np.geomspace(1, 100, 14)[:, None] * np.linalg.qr(rng.normal(size=(14, 14)))[0]

    def least(algorithm):
        return hb.minimize(
            lambda x: ((rotation @ (x - CODES[:14])) ** 2).sum(),
            hb.Integers(0, 26, size=14),
            algorithm=algorithm,
            target=0,
            max_evals=8000,
            seed=1,
        ).fun

    assert least(None) == least(NumericSearch()) == 0 < least(LabelSearch())


def test_of_five_values_in_no_order_sixteen_in_120_form_a_valley():
    orders = itertools.permutations(range(5))
    # A valley is fixed by which of the four higher values lie to the left of the lowest.
    assert sum(is_valley(np.column_stack([np.zeros(5), costs])) for costs in orders) == 2**4
    assert not is_valley(np.column_stack([np.zeros(5), [1, 1, 0, 1, 1]]))


@pytest.mark.parametrize(
    "space", [hb.Integers(0, 26, size=28), hb.Integers(0, 1, size=28)], ids=repr
)
def test_late_and_lost_scores_do_not_stop_the_search(space):
    hidden = np.minimum(CODES, space.high)
    optimizer, rng, out = hb.Optimizer(space, seed=1), np.random.default_rng(1), []
    for _ in range(5000):
        out.append((optimizer.ask()[0], optimizer.ids))
        if len(out) == 4:
            x, ids = out.pop(rng.integers(4))
            if rng.random() < 0.9:
                optimizer.tell([(x != hidden).sum()], ids)
    assert optimizer.result.fun == 0


def test_zeros_and_ones_get_the_bit_search_and_arrive_as_integers():
    def points(space, algorithm):
        asked = []

        def independent_set(x):
            asked.append(x.tolist())
            x = x if algorithm is None else x.astype(int)
            return x.sum() - 2 * (x + np.roll(x, 1) > 1).sum()

        initial = np.arange(30) % 3 == 0
        options = {"algorithm": algorithm, "initial": initial, "changing": False, "seed": 1}
        assert hb.maximize(independent_set, space, max_evals=4000, **options).fun == 15
        return asked

    assert points(hb.Integers(0, 1, size=30), None)[:300] == points(hb.Bits(30), BitSearch())[:300]


def test_a_small_assignment_under_constraints_matches_enumeration():
    price, load = np.random.default_rng(1).integers(1, 30, (2, 9, 3))
    jobs = np.arange(9)

    def excess(x):
        return np.bincount(x, load[jobs, x], 3) - 40

    points = np.array(list(itertools.product(range(3), repeat=9)))
    least = min(price[jobs, x].sum() for x in points if (excess(x) <= 0).all())
    space = hb.Choice(range(3), size=9)
    result = hb.minimize(
        lambda x: price[jobs, x].sum(), space, constraints=excess, max_evals=2500, seed=1
    )
    assert (result.feasible, result.fun) == (True, least)


def test_annealing_crosses_infeasible_ground():
    """Every change of a feasible point is infeasible, and swaps are left out."""
    price = np.random.default_rng(1).integers(1, 30, (12, 12))

    def least(annealing):
        return hb.minimize(
            lambda x: price[np.arange(12), x].sum(),
            hb.Choice(range(12), size=12),
            constraints=lambda x: 12 - len(set(x)),
            algorithm=LabelSearch(moves=[], annealing=annealing),
            max_evals=10_000,
            seed=1,
        ).fun

    assert least(True) == price[linear_sum_assignment(price)].sum() < least(False)


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: LabelSearch(moves=["block"]), ValueError, "each of moves must be one of 'swap'"),
        (
            lambda: hb.Optimizer(hb.Reals(0, 1), algorithm=LabelSearch()),
            TypeError,
            "must be Choice",
        ),
    ],
)
def test_bad_settings_are_named(make, error, message):
    with pytest.raises(error, match=message):
        make()
