"""The searches for bits and permutations, as a user meets them."""

import itertools

import numba
import numpy as np
import pytest

import heritable as hb
from heritable.problems import NK, QAP, TSP, LeadingOnes, OneMax, Trap
from heritable.strategies import BitSearch, OrderSearch

SPACES = [hb.Bits(40), hb.BinaryCoded(-1, 1, bits=8, size=5), hb.Permutation(12)]


def weighted(x):
    return float(np.cos(np.arange(len(x))) @ x)


def solved(problem, evaluations, **options):
    return hb.solve(problem, max_evals=evaluations, target=problem.optimum, seed=1, **options)


def test_one_sweep_solves_a_linear_function():
    assert solved(OneMax(10_000), 10_001).fun == 10_000


def test_a_batch_keeps_the_gains_of_all_its_children():
    # With one gain a batch, the 500 or so wrong bits would need 16,000 evaluations.
    assert solved(OneMax(1000), 2500, batch_size=32).fun == 1000


def test_plateaus_are_crossed():
    assert solved(LeadingOnes(100), 5000).fun == 100


@pytest.mark.parametrize("batch_size", [1, 32])
def test_traps_are_solved_wherever_their_bits_lie_but_only_by_probing(batch_size):
    order = np.random.default_rng(1).permutation(60).reshape(-1, 5)

    def traps(x):
        ones = x[order].sum(axis=1)
        return np.where(ones == 5, 5, 4 - ones).sum()

    options = {"max_evals": 10_000, "target": 60, "seed": 1, "batch_size": batch_size}
    assert hb.maximize(traps, hb.Bits(60), **options).fun == 60
    blind = BitSearch(phases=["crossing", "annealing"])
    assert hb.maximize(traps, hb.Bits(60), algorithm=blind, **options).fun < 60


def test_crossing_solves_nested_blocks():
    rng = np.random.default_rng(1)
    order, inverted = rng.permutation(128), rng.random(128) < 0.5

    @numba.njit
    def hiff(x):
        ones, size, total = (x[order] ^ inverted).astype(np.int64), 1, 0
        while size < 128:
            ones, size = ones[::2] + ones[1::2], 2 * size
            total += size * np.sum(ones % size == 0)
        return total

    search = BitSearch(phases=["probing", "crossing"])
    result = hb.maximize(hiff, hb.Bits(128), algorithm=search, max_evals=10**5, target=896, seed=1)
    assert result.fun == 7 * 128


@pytest.mark.parametrize("batch_size", [1, 32])
def test_a_chain_of_overlapping_terms_matches_dynamic_programming(batch_size):
    chain, places = NK(64, 4, seed=1), np.random.default_rng(1).permutation(64)
    chain.neighbours = places[np.minimum(np.arange(64)[:, None] + np.arange(5), 63)]
    chain.tables[60:] = 0  # the terms that would run past the end
    best = np.zeros(16)  # for each value of the latest four bits
    for table in chain.tables[:60]:
        best = (np.repeat(best, 2) + table).reshape(2, 16).max(axis=0)
    chain.optimum = best.max() / 64 - 1e-12
    assert solved(chain, 100_000, batch_size=batch_size).fun == pytest.approx(best.max() / 64)


@pytest.mark.parametrize("n", [1, 2, 63, 65, 130])
@pytest.mark.parametrize("phase", ["probing", "crossing"])
def test_a_phase_copes_with_any_length_and_with_scores_that_never_come(phase, n):
    weights, rng = np.cos(np.arange(n)), np.random.default_rng(1)
    search = BitSearch(phases=[phase])
    optimizer = hb.Optimizer(hb.Bits(n), algorithm=search, seed=1, batch_size=100)
    for _ in range(100):
        points, kept = optimizer.ask(), rng.random(100) < 0.9
        optimizer.tell(points[kept] @ weights, optimizer.ids[kept])
    assert optimizer.result.fun == pytest.approx(weights[weights < 0].sum())
    assert not (optimizer._search.pool.words[:, (n - 1) // 64] >> np.uint64(n % 64)).any()


def test_a_run_that_is_resumed_while_crossing_goes_on_as_it_would_have(tmp_path):
    problem, search = NK(40, 3), BitSearch(phases=["probing", "crossing"])
    options = {"algorithm": search, "seed": 1, "batch_size": 4}
    whole = hb.solve(problem, max_evals=8000, **options)
    early = hb.solve(problem, max_evals=4000, checkpoint=tmp_path / "run", **options)
    resumed = hb.solve(problem, max_evals=8000, checkpoint=tmp_path / "run", **options)
    assert early.history["crossover_rate"][-1] == 1
    assert resumed.history["best"].tolist() == whole.history["best"].tolist()
    assert resumed.history["crossover_rate"].tolist() == whole.history["crossover_rate"].tolist()


def test_probing_goes_on_past_points_without_a_score():
    trap = Trap(40)

    def patchy(x):
        return np.nan if x[3] and x[17] and not x[29] else trap(x)

    search = BitSearch(moves=["single", "linked"], phases=["probing"])
    result = hb.maximize(patchy, hb.Bits(40), algorithm=search, target=40, max_evals=20_000, seed=1)
    assert result.fun == 40


def test_a_small_assignment_matches_enumeration():
    problem = QAP(*np.random.default_rng(1).integers(0, 20, (2, 7, 7)))
    assert solved(problem, 2000).fun == problem(list(itertools.permutations(range(7)))).min()


def test_a_qaplib_optimum_is_found(data):
    assert solved(QAP.read(data / "qaplib" / "nug12.dat"), 50_000).fun == 578


def test_a_small_job_shop_matches_enumeration_and_no_order_is_scored_twice():
    rng, asked = np.random.default_rng(1), []
    routes, hours = rng.permuted(np.tile(range(3), (3, 1)), axis=1), rng.integers(1, 20, (3, 3))

    def makespan(jobs):
        asked.append(tuple(jobs))
        steps, job_ends, machine_ends = np.zeros((3, 3), int)
        for job in jobs:
            machine, time = routes[job, steps[job]], hours[job, steps[job]]
            job_ends[job] = machine_ends[machine] = max(job_ends[job], machine_ends[machine]) + time
            steps[job] += 1
        return job_ends.max()

    jobs = [0, 1, 2] * 3
    result = hb.minimize(makespan, hb.Permutation(jobs), max_evals=400, seed=1, changing=False)
    assert len(set(asked)) == len(asked)
    assert result.fun == min(map(makespan, set(itertools.permutations(jobs))))


@pytest.mark.parametrize("space", [*SPACES[::2], hb.Choice(range(4), size=20)], ids=repr)
def test_the_violation_leads_where_the_fitness_has_no_value(space):
    goal = space.random_points(1, np.random.default_rng(1))[0]

    def excess(x):
        return np.sum(x != goal) - 2

    def inside_only(x):
        return weighted(x) if excess(x) <= 0 else np.nan

    assert hb.minimize(inside_only, space, constraints=excess, max_evals=1000, seed=1).feasible


def test_repeated_items_start_evenly_spread():
    first = hb.Optimizer(hb.Permutation([0, 1, 2] * 6), seed=1).ask()[0]
    assert (np.sort(first.reshape(6, 3)) == [0, 1, 2]).all()


def test_the_genes_find_the_move_that_suits_the_problem():
    assignment = QAP(*np.random.default_rng(1).integers(0, 20, (2, 40, 40)))
    for problem, suited in [(assignment, "swap"), (TSP.random(100), "inversion")]:
        history = solved(problem, 30_000, algorithm=OrderSearch()).history
        shares = {name: np.mean(history[name]) for name in history if name.endswith("_share")}
        assert max(shares, key=shares.get) == f"{suited}_share"
        assert sum(shares.values()) == pytest.approx(1)


def test_frozen_genes_stay_as_they_began():
    history = solved(Trap(50), 5000, algorithm=BitSearch(evolving=False)).history
    assert "single_share" not in history
    assert np.ptp(solved(Trap(50), 5000).history["single_share"]) > 0


@pytest.mark.parametrize("space", SPACES, ids=repr)
@pytest.mark.parametrize("batch_size", [1, 32])
def test_points_are_seldom_evaluated_twice(space, batch_size):
    asked = set()

    def fitness(x):
        asked.add(x.tobytes())
        return weighted(x)

    hb.minimize(fitness, space, max_evals=3000, seed=1, batch_size=batch_size)
    assert len(asked) > 0.97 * 3000  # the cache has one place for each point, so some drop out


@pytest.mark.parametrize("space", SPACES, ids=repr)
def test_initial_points_come_first_however_many(space):
    initial = space.random_points(11, np.random.default_rng(1))
    optimizer = hb.Optimizer(space, initial=initial, batch_size=4, seed=1)
    assert (np.vstack([optimizer.ask() for _ in range(3)])[:11] == initial).all()


@pytest.mark.parametrize("space", SPACES, ids=repr)
def test_late_and_lost_scores_do_not_stop_the_search(space):
    search = OrderSearch() if isinstance(space, hb.Permutation) else BitSearch()
    optimizer, rng, out = (
        hb.Optimizer(space, algorithm=search, seed=1),
        np.random.default_rng(1),
        [],
    )
    for _ in range(4000):
        out.append((optimizer.ask()[0], optimizer.ids))
        if len(out) == 8:
            x, ids = out.pop(rng.integers(8))
            if rng.random() < 0.9:
                optimizer.tell([weighted(x)], ids)
    weights = np.cos(np.arange(len(x)))
    lowest = {
        hb.Bits: weights[weights < 0].sum(),
        hb.BinaryCoded: -abs(weights).sum(),
        hb.Permutation: np.sort(weights)[::-1] @ np.arange(len(x)),
    }
    assert optimizer.result.fun == pytest.approx(lowest[type(space)])


@pytest.mark.parametrize("space", SPACES, ids=repr)
def test_after_a_change_the_champion_is_scored_again_and_old_scores_are_dropped(space):
    optimizer = hb.Optimizer(space, seed=1)
    before = optimizer.run(weighted, max_evals=3000)
    optimizer.changed()
    (first,) = optimizer.ask()
    assert weighted(first) == before.fun
    optimizer.tell([100 - weighted(first)])
    after = optimizer.run(lambda x: 100 - weighted(x), max_evals=1500)
    assert after.fun == pytest.approx(100 - hb.maximize(weighted, space, seed=2).fun)


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: BitSearch(moves=["swap"]), ValueError, "each of moves must be one of 'single'"),
        (lambda: BitSearch(moves=[]), ValueError, "moves must not be empty"),
        (lambda: BitSearch(phases="probing"), TypeError, "phases must be a list"),
        (lambda: OrderSearch(memory="no"), TypeError, "memory must be True or False"),
        (
            lambda: hb.Optimizer(hb.Permutation(3), algorithm=OrderSearch(["shift"])),
            ValueError,
            "needs items that repeat",
        ),
        (lambda: hb.Optimizer(hb.Bits(3), algorithm=OrderSearch()), TypeError, "a Permutation"),
        (lambda: hb.Optimizer(hb.Permutation(3), algorithm=BitSearch()), TypeError, "must be Bits"),
    ],
)
def test_bad_settings_are_named(make, error, message):
    with pytest.raises(error, match=message):
        make()
