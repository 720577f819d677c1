from concurrent.futures import ThreadPoolExecutor

import moocore
import numba
import numpy as np
import pandas
import pytest

import heritable as hb
from heritable import operators as op

CUBE = hb.Reals(0, 1, size=5)


@numba.njit
def zdt1(x):
    g = 1 + 9 * x[1:].mean()
    return x[0], g - np.sqrt(x[0] * g)


def simplex(count):
    """Its front is where the costs are at least 0 and sum to 1."""
    return lambda x: (x[:count] + 1e-9) / (x[:count] + 1e-9).sum() + x[-1]


def flat(x):
    return np.hstack(list(x.values()) if isinstance(x, dict) else x).astype(float)


@pytest.mark.parametrize(
    "space",
    [
        CUBE,
        hb.Bits(12),
        hb.Integers(0, 9, 4),
        hb.Permutation(6),
        hb.Subset(9, 4),
        {"a": CUBE, "b": hb.Choice([1, 2])},
    ],
    ids=repr,
)
@pytest.mark.parametrize("directions", [("min", "max"), ("max", "min", "min")])
@pytest.mark.usefixtures("brief_models")
def test_the_front_is_exactly_the_undominated_of_all_calls(space, directions):
    calls = []

    def scores(x):
        phases = np.arange(1, 1 + len(directions))[:, None] * np.arange(1, 1 + len(flat(x)))
        return np.sin(phases * (1 + flat(x))).sum(axis=1).round(1)  # rounded, so that some tie

    def fitness(x):
        calls.append(scores(x))
        return calls[-1]

    front = hb.pareto(fitness, space, directions, max_evals=1237, seed=1)
    expected = moocore.filter_dominated(np.array(calls), maximise=[d == "max" for d in directions])
    assert sorted(front.fun.tolist()) == sorted(expected.tolist())
    assert [scores(x).tolist() for x in front.x] == front.fun.tolist()
    assert [scores(x).tolist() for x in front.population] == front.scores.tolist()
    assert front.nfev == len(calls) == min(1237, front.space.point_count)


@pytest.mark.parametrize("survival", [op.NSGA2(), op.Hypervolume(), op.ShiftedDensity()], ids=repr)
def test_each_survival_reaches_a_known_front(survival):
    front = hb.pareto(zdt1, CUBE, algorithm=hb.GA(60, survival=survival), max_evals=9000, seed=1)
    assert 2 / 3 - 0.012 < front.hypervolume([1, 1], of=front.scores) < 2 / 3
    assert 2 / 3 - 0.004 < front.hypervolume([1, 1]) < 2 / 3


def survivors(scores, size, survival, violations=None):
    """Which rows of `scores` are alive after it has been told in two halves."""
    directions = ["min"] * scores.shape[1]
    ga = hb.GA(size, crossover=op.Uniform(), mutation=op.Reset(1), survival=survival)
    optimizer, points = hb.Optimizer(CUBE, directions, algorithm=ga, seed=1), []
    for half in np.split(np.arange(2 * size), 2):
        points += list(optimizer.ask())
        optimizer.tell(scores[half], violations=None if violations is None else violations[half])
    return np.isin(np.array(points)[:, 0], optimizer.result.population[:, 0])


SCALES = {
    "even": lambda u: u,
    "tied": lambda u: u.round(1),
    "clustered": lambda u: 1e6 * (u > 0.1) + 1e-6 * u,
    "vast": lambda u: np.sign(u - 0.5) * 10 ** (600 * abs(u - 0.5)),
    "chained": lambda u: u[:, :1] + u / 50,
}


@pytest.mark.parametrize("scale", SCALES)
@pytest.mark.parametrize("size", [1, 32, 150])
@pytest.mark.parametrize("count", [2, 3, 5])
def test_whole_fronts_survive_before_later_ones(count, size, scale):
    rng = np.random.default_rng(count)
    scores = SCALES[scale](rng.random((2 * size, count)))
    scores[:, -1] += np.arange(2 * size) * 1e-9 * (scale == "tied")  # no two rows are equal
    for violations in np.zeros(2 * size), rng.integers(3, size=2 * size):
        ranks = 1000 * violations
        for level in set(violations):
            ranks[violations == level] += moocore.pareto_rank(scores[violations == level])
        alive = survivors(scores, size, op.NSGA2(), violations)
        assert alive.sum() == size
        assert ranks[alive].max() <= ranks[~alive].min()


def crowding(scores):
    order = scores.argsort(axis=0)
    padded = np.pad(np.sort(scores, axis=0), [(1, 1), (0, 0)], constant_values=(-np.inf, np.inf))
    gaps = (padded[2:] - padded[:-2]) / np.ptp(scores, axis=0)
    return np.take_along_axis(gaps, order.argsort(axis=0), axis=0).sum(axis=1)


@pytest.mark.parametrize(
    ("survival", "count", "worth"),
    [
        (op.NSGA2(), 2, crowding),
        (op.NSGA2(), 4, crowding),
        (op.Hypervolume(), 2, lambda scores: moocore.hv_contributions(scores, ref=[1e6, 1e6])),
    ],
)
def test_thinning_drops_the_least_worth_one_at_a_time(survival, count, worth):
    scores, kept = np.random.default_rng(1).dirichlet(np.ones(count), 140), np.arange(140)
    while len(kept) > 70:
        kept = np.delete(kept, worth(scores[kept]).argmin())
    assert np.flatnonzero(survivors(scores, 70, survival)).tolist() == kept.tolist()


def test_many_objectives_converge_and_keep_their_corners(tmp_path):
    front = hb.pareto(simplex(6), hb.Reals(0, 1, size=7), ["min"] * 6, max_evals=15_000, seed=1)
    assert np.median(front.fun.sum(axis=1)) < 1.02
    assert (front.fun.max(axis=0) > 0.8).all()
    front.report(tmp_path / "front.html")
    assert "data:image/png" in (tmp_path / "front.html").read_text("utf-8")


def test_one_seed_gives_one_front_however_it_is_run(tmp_path):
    options = {"max_evals": 4000, "seed": 2}
    whole = hb.pareto(zdt1, CUBE, **options)
    hb.pareto(zdt1, CUBE, checkpoint=tmp_path / "run", **options | {"max_evals": 2345})
    with ThreadPoolExecutor(2) as threads:
        others = [
            hb.pareto(zdt1.py_func, CUBE, checkpoint=tmp_path / "run", **options),
            hb.pareto(lambda x: zdt1(x), CUBE, workers=threads, **options),
            hb.pareto(
                lambda rows: tuple(zip(*map(zdt1, rows), strict=True)),
                CUBE,
                vectorized=True,
                **options,
            ),
        ]
    for other in others:
        assert other.fun == pytest.approx(whole.fun)


def test_constraints_and_undefined_scores():
    def patchy(x):
        return (x[0], np.nan) if x[1] > 0.8 else zdt1(x)

    front = hb.pareto(patchy, CUBE, constraints=lambda x: 0.5 - x[0], max_evals=3000, seed=1)
    assert 0.5 <= front.fun[0, 0] < 0.51
    assert np.isfinite(front.fun).all()
    hopeless = hb.pareto(zdt1, CUBE, constraints=lambda x: 2 - x[0], max_evals=3000, seed=1)
    assert (hopeless.feasible, hopeless.success, set(hopeless.x[:, 0])) == (False, False, {1})


@pytest.mark.parametrize("mark", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("constraints", [None, lambda x: 0.1 - x[0]])
@pytest.mark.usefixtures("brief_models")
def test_a_lone_nan_or_infinity_marks_a_failed_point(mark, constraints):
    failed = []

    def patchy(x):
        failed.append(x[1] > 0.5)
        return mark if failed[-1] else (x[0], x[0] + x[1])

    front = hb.pareto(patchy, CUBE, ("min", "max"), constraints=constraints, max_evals=500, seed=1)
    assert front.invalid == sum(failed) > 0
    assert front.x[:, 1].max() <= 0.5


@pytest.mark.parametrize("count", [2, 3])
def test_a_search_outlives_generations_in_which_nothing_scores(count):
    calls = iter(range(1000))

    def late(x):
        return x[:count] if next(calls) >= 350 else [np.nan, *(10.0 ** (400 * x[1:count] - 300))]

    front = hb.pareto(late, CUBE, ["min"] * count, max_evals=1000, seed=1)
    assert front.invalid == 350
    assert np.isfinite(front.scores).all()


def test_tell_takes_a_list_in_which_failed_points_have_a_lone_nan():
    optimizer = hb.Optimizer(CUBE, ("min", "min"), seed=1)
    points = optimizer.ask()
    optimizer.tell([np.nan if x[1] > 0.5 else zdt1(x) for x in points])
    assert optimizer.result.invalid == (points[:, 1] > 0.5).sum()


def test_scores_may_change_their_types_from_call_to_call():
    forms = [tuple, list, np.array, np.float32, lambda s: (int(s[0]), s[1]), lambda s: [s]]
    draws = iter(np.random.default_rng(1).integers(len(forms), size=400).repeat(3))

    def scores(x):
        return [float(x[0] + x[1]), float(x[2] - x[0])]

    front = hb.pareto(
        lambda x: forms[next(draws)](scores(x)), hb.Integers(0, 99, 3), max_evals=1200, seed=1
    )
    assert [scores(x) for x in front.population] == front.scores.tolist()


@pytest.mark.parametrize("kind", [tuple, np.array])
@pytest.mark.parametrize("wrong", [[1.0], [1.0, 2.0, 3.0], [1.0, "2"], [1.0, None], None])
def test_a_wrong_row_is_refused_after_good_ones(kind, wrong):
    rows = iter([kind([1.0, 2.0])] * 5 + [kind(wrong) if wrong else np.array(1.0)])
    with pytest.raises(hb.FitnessError, match="expected 2 real numbers; directions sets"):
        hb.pareto(lambda x: next(rows), CUBE)


def test_mistakes_are_told_their_remedy():
    with pytest.raises(hb.FitnessError, match="column_stack"):
        hb.pareto(lambda x: [x[:, 0], x[:, 1]], CUBE, vectorized=True)
    with pytest.raises(TypeError, match="did you mean 'directions'"):
        hb.pareto(zdt1, CUBE, direction=("min", "max"))


def test_history_and_progress_follow_every_objective(monkeypatch, capsys):
    monkeypatch.setattr("heritable.engine.progress._DELAY", 0)
    calls, sizes = [], []

    def fitness(x):
        calls.append((x[0] + x[1], x[0] - x[2]))
        return calls[-1]

    def count_front(now):
        sizes.append(moocore.is_nondominated(now.scores, maximise=[False, True]).sum())

    front = hb.pareto(
        fitness, CUBE, ("min", "max"), max_evals=2000, seed=1, callback=count_front, progress=True
    )
    history = pandas.DataFrame(front.history)
    assert history["best_0"].tolist() == [np.min(calls[:n], axis=0)[0] for n in history["nfev"]]
    assert history["best_1"].tolist() == [np.max(calls[:n], axis=0)[1] for n in history["nfev"]]
    assert history["front_size"].tolist()[: len(sizes)] == sizes
    assert "best" not in history
    first = history.iloc[0]
    shown = f"({first['best_0']:.4g}, {first['best_1']:.4g}), {sizes[0]} members"
    assert shown in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "clue"),
    [
        ({"target": 0}, "target"),
        ({"patience": 5}, "patience"),
        ({"directions": "min"}, "directions"),
        ({"algorithm": hb.GA(survival=op.Plus())}, "takes one objective"),
        ({"algorithm": hb.GA(selection=op.Roulette())}, "selection"),
        ({"algorithm": hb.Islands(2)}, "objective"),
    ],
)
def test_what_cannot_work_is_refused(options, clue):
    with pytest.raises(ValueError, match=clue):
        hb.pareto(lambda x: 1 / 0, CUBE, **options)


def test_a_stale_front_stays_in_its_file_until_it_can_be_scored_again(tmp_path):
    options = {"max_evals": 1100, "checkpoint": tmp_path / "run"}
    first = hb.pareto(zdt1, CUBE, **options)
    with pytest.raises(hb.CheckpointError, match="finished"):
        hb.pareto(lambda x: np.add(zdt1(x), 100), CUBE, **options)
    assert np.array_equal(hb.pareto(zdt1, CUBE, **options).fun, first.fun)


def test_repeated_children_do_not_thin_out_the_batches():
    costs, sizes = np.random.default_rng(0).random((2, 40, 25)), []

    def fitness(sets):
        sizes.append(len(sets))
        return [costs[:, chosen].min(axis=1).mean(axis=1) for chosen in sets]

    hb.pareto(fitness, hb.Subset(40, 5), vectorized=True, batch_size=8, max_evals=6000, seed=1)
    assert np.mean(sizes) > 4  # about 2 if repeats are not bred again
