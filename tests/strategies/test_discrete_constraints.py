"""Labels, orders and bits under constraints: a weight for each, and opening and closing labels."""

import itertools

import numpy as np
import pytest
from scipy import optimize

import heritable as hb
from heritable.constraint_table import Requirement
from heritable.pool import COST, VIOLATION, Pool
from heritable.strategies import LabelSearch
from heritable.strategies.discrete.penalty import Penalty
from heritable.strategies.discrete.seen import SCORED, Seen

SHOPS, SITES = 40, 10
DEPOTS = hb.Choice(range(SITES), size=SHOPS)


def depots(seed):
    """A fitness, and its optimum. Every shop needs one van, and a depot has twelve."""
    rng = np.random.default_rng(seed)
    shops, sites = rng.uniform(0, 100, (SHOPS, 1, 2)), rng.uniform(0, 100, (SITES, 2))
    haulage = np.rint(np.linalg.norm(shops - sites, axis=2))
    rent = rng.integers(300, 700, SITES)

    def plan(x):
        load = np.bincount(x, minlength=SITES)
        cost = haulage[np.arange(SHOPS), x].sum() + rent[load > 0].sum()
        return hb.Outcome(cost, constraints=load - 12)

    def least_with(used):
        by_van = np.repeat(haulage[:, used], 12, axis=1)
        return by_van[optimize.linear_sum_assignment(by_van)].sum() + rent[used].sum()

    choices = (used for count in (4, 5, 6) for used in itertools.combinations(range(SITES), count))
    return plan, min(least_with(list(used)) for used in choices)


@pytest.mark.parametrize(("seed", "batch_size"), [(1, 1), (2, 1), (3, 8)])
def test_depots_with_rents_and_capacities_end_near_the_optimum(seed, batch_size):
    plan, least = depots(seed)
    result = hb.minimize(plan, DEPOTS, max_evals=20_000, seed=seed, batch_size=batch_size)
    assert result.feasible
    assert least <= result.fun < 1.04 * least


def test_labels_are_regrouped_though_scores_are_late_or_lost():
    plan, least = depots(1)
    optimizer, rng, out = hb.Optimizer(DEPOTS, seed=1), np.random.default_rng(1), []
    for _ in range(15_000):
        out.append((optimizer.ask()[0], optimizer.ids))
        if len(out) == 4:
            x, ids = out.pop(rng.integers(4))
            if rng.random() < 0.98:
                optimizer.tell([plan(x)], ids)
    assert optimizer.result.feasible
    assert optimizer.result.fun < 1.08 * least


@pytest.mark.parametrize("stop", [2500, 6000, 8500])
def test_a_constrained_run_resumes_exactly(tmp_path, stop):
    """The stops fall in regrouping and in annealing."""
    plan, _ = depots(1)
    asked = []

    def recorded(x):
        asked.append(x.tobytes())
        return plan(x)

    options = {"max_evals": 9000, "seed": 1, "changing": False}
    hb.minimize(recorded, DEPOTS, **options)
    whole = asked[:-1]  # the last call scores the answer again
    asked.clear()
    options["checkpoint"] = tmp_path / "run"
    hb.minimize(recorded, DEPOTS, callback=lambda _: len(asked) >= stop, **options)
    assert len(asked) < stop + 500
    asked.clear()
    hb.minimize(recorded, DEPOTS, **options)
    assert asked[-101:-1] == whole[-100:]


def test_regrouping_leaves_a_run_without_constraints_as_it_is():
    plan, _ = depots(1)

    def points(regrouping):
        asked = []

        def cost(x):
            asked.append(x.tobytes())
            return plan(x).fun

        search = LabelSearch(regrouping=regrouping)
        hb.minimize(cost, DEPOTS, algorithm=search, max_evals=8000, seed=1)
        return asked

    assert points(True) == points(False)


def test_a_checkpoint_without_constraints_has_no_room_for_them(tmp_path):
    def size(name, **options):
        hb.minimize(np.sum, DEPOTS, max_evals=1500, seed=1, checkpoint=tmp_path / name, **options)
        return (tmp_path / name).stat().st_size

    assert size("free") < size("bound", constraints=lambda x: 100 - x.sum()) - 2**20


def test_costs_of_pairs_are_not_taken_for_fixed_costs():
    fondness = np.random.default_rng(1).random((24, 24))

    class Watched(LabelSearch):
        def start(self, task):
            self.strategy = super().start(task)
            return self.strategy

    search = Watched()
    hb.minimize(
        lambda x: (fondness * (x[:, None] != x)).sum(),
        hb.Choice(range(4), size=24),
        constraints=lambda x: np.bincount(x, minlength=4) - 6,
        algorithm=search,
        max_evals=2000,
        seed=1,
    )
    regrouping = search.strategy.phases[1]
    assert 0 < regrouping.spent <= 4 * 8  # the probes alone
    assert not regrouping.fixed_costs.any()


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_a_tight_assignment_ends_near_the_optimum_whatever_a_constraints_unit(scale):
    rng = np.random.default_rng(1)
    hours = rng.integers(1, 101, (24, 4))
    price = 111 - hours + rng.integers(-10, 11, (24, 4))
    limits = np.floor(0.8 * hours.sum(axis=0) / 4)
    jobs = np.arange(24)
    rules = [
        optimize.LinearConstraint(np.kron(np.eye(24), np.ones(4)), 1, 1),
        optimize.LinearConstraint(np.tile(np.eye(4), 24) * hours.ravel(), ub=limits),
    ]
    least = optimize.milp(price.ravel(), constraints=rules, integrality=1, bounds=(0, 1)).fun
    result = hb.minimize(
        lambda x: price[jobs, x].sum(),
        hb.Choice(range(4), size=24),
        constraints=lambda x: (np.bincount(x, hours[jobs, x], 4) - limits) * [scale, 1, 1, 1],
        max_evals=15_000,
        seed=1,
    )
    assert result.feasible
    assert least - 1e-6 <= result.fun < 1.03 * least


def scored(pool, row, cost, values):
    pool.scores[row, [VIOLATION, COST]] = np.maximum(values, 0).sum(), cost
    pool.constraints.write(row, {Requirement("rules"): np.array(values, float)})


def test_a_price_is_in_units_of_cost_and_grows_only_while_its_constraint_is_broken():
    pool = Pool(hb.Bits(64))
    penalty = Penalty(pool)
    parent, child, first, second = pool.claim_rows(4)
    pool.allocate()
    scored(pool, parent, 10, [-1, -1000])
    scored(pool, child, 16, [1, 2000])
    scored(pool, first, 0, [2, 0])
    scored(pool, second, 0, [0, 3000])
    penalty.observe(child, parent)
    assert [penalty.of(row) for row in (parent, first, second)] == pytest.approx([0, 6, 6])
    penalty.adapt(first, 0.01)
    assert penalty.of(first) > 6 == pytest.approx(penalty.of(second))
    penalty.adapt(parent, 0.01)
    assert penalty.of(second) < 6 == pytest.approx(penalty.of(first))
    pool.constraints.clear(child)
    assert penalty.of(child) == pytest.approx(6)  # by the summed violation


def test_the_cache_returns_broken_constraints_until_they_are_overwritten():
    pool = Pool(hb.Bits(64))
    seen = Seen(pool, 1)
    other = pool.claim_rows(1)[0]
    pool.allocate()
    pool.words[other] = 1
    for row, values in (0, [-1, 5] * 500), (other, [7] * 1000):
        seen.recall(row)
        scored(pool, row, 3, values)
        seen.store(row)
    assert seen.recall(0) == SCORED
    np.testing.assert_equal(pool.constraints.values[0], [np.nan, 5] * 500)
    for _ in range(100):
        seen.store(other)
    assert seen.recall(0) == SCORED
    assert np.isnan(pool.constraints.values[0]).all()
