"""Experiments by hand: full plates, pending points, rules, fixed variables and corrections."""

import copy

import numpy as np
import pytest

import heritable as hb

SPACE = {"supplier": hb.Choice(["A", "B", "C"]), "heat": hb.Reals(0, 10), "time": hb.Reals(0, 10)}
SEARCHES = [{"budget": 48}, {"expensive": False}, {"algorithm": hb.GA()}]


def cost(p):
    heat = {"A": 3, "B": 7, "C": 5}[p["supplier"]]
    return (p["heat"] - heat) ** 2 + (p["time"] - 6) ** 2 + "ABC".index(p["supplier"])


def camel(x):
    a, b = x
    return (4 - 2.1 * a**2 + a**4 / 3) * a**2 + a * b + (4 * b**2 - 4) * b**2 + 1.031629


def plate(optimizer, count=8, **options):
    points = optimizer.ask(count, **options)
    optimizer.tell([cost(p) for p in points])
    return points


@pytest.mark.parametrize("options", SEARCHES)
def test_ask_gives_exactly_the_count(options):
    optimizer = hb.Optimizer(SPACE, seed=1, **options)
    counts = [8, 1, 5, 13, 8, 3, 8, 150, 2]
    assert [len(plate(optimizer, count)) for count in counts] == counts
    assert optimizer.result.nfev == sum(counts)
    assert optimizer.result.fun == cost(optimizer.result.x)
    assert not optimizer.pending


@pytest.mark.parametrize("noisy", [None, True])
def test_replicates_lie_within_full_plates(noisy):
    rng = np.random.default_rng(0)
    optimizer = hb.Optimizer(SPACE, batch_size=8, budget=96, seed=1, noisy=noisy)
    for _ in range(13):
        points = optimizer.ask()
        assert len(points) == 8
        optimizer.tell([cost(p) + rng.normal() for p in points])


def test_the_last_plate_of_the_budget_comes_from_the_models():
    optimizer = hb.Optimizer(SPACE, budget=24, seed=1)
    for _ in range(3):
        plate(optimizer)
    assert [stage.method for stage in optimizer.result.stages] == ["Bayesian optimisation"]


@pytest.mark.parametrize("count", [0, -1, 2.5, "8"])
def test_a_bad_count_is_named(count):
    with pytest.raises((TypeError, ValueError), match="count"):
        hb.Optimizer(SPACE).ask(count)


@pytest.mark.parametrize("options", [{"expensive": True}, *SEARCHES[1:2]])
def test_expected_points_are_not_proposed_and_can_be_told(options):
    space = {"a": hb.Integers(0, 3), "b": hb.Integers(0, 3)}
    elsewhere = hb.Optimizer(space, seed=1, **options).ask(8)
    optimizer = hb.Optimizer(space, seed=1, **options)
    optimizer.expect(elsewhere)
    pending = optimizer.pending
    assert list(pending.values()) == elsewhere
    assert len({tuple(p.values()) for p in elsewhere + optimizer.ask(8)}) == 16
    optimizer.tell(list(range(8)), ids=list(pending))
    assert optimizer.result.x == elsewhere[0]


def test_proposals_keep_away_from_expected_points():
    def distance(seed, expects):
        rng = np.random.default_rng(seed)
        points = rng.uniform(-2, 2, (10, 2))
        options = {"known": (points, [camel(x) for x in points]), "expensive": True}
        first = hb.Optimizer(hb.Reals(-2, 2, size=2), seed=0, **options).ask(1)
        optimizer = hb.Optimizer(hb.Reals(-2, 2, size=2), seed=1, **options)
        optimizer.expect(first if expects else [])
        return np.linalg.norm(optimizer.ask(1) - first)

    apart, together = (np.median([distance(s, told) for s in range(7)]) for told in (True, False))
    assert apart > 3 * together


def rebuilt(fitness, space, seed, rounds):
    points, scores = [], []
    for _ in range(rounds):
        known = (points, scores) if points else None
        points.append(hb.Optimizer(space, budget=rounds, seed=seed, known=known).ask()[0])
        scores.append(fitness(points[-1]))
    return np.array(scores)


def test_an_optimizer_that_is_rebuilt_each_round_converges():
    space = hb.Reals([-3, -2], [3, 2])
    assert np.median([rebuilt(camel, space, seed, 30).min() for seed in range(3)]) < 1e-3


def test_a_rebuilt_optimizer_learns_where_evaluations_fail():
    def fitness(x):
        return np.nan if x[0] > 0.3 else (x[0] - 0.5) ** 2 + x[1] ** 2

    scores = rebuilt(fitness, hb.Reals(-1, 1, size=2), 0, 30)
    assert np.isnan(scores).mean() < 0.6
    assert np.nanmin(scores) < 0.08


def rule(p):
    return p["heat"] + p["time"] - 7


@pytest.mark.parametrize("options", SEARCHES)
def test_only_points_that_meet_the_rules_are_proposed(options):
    optimizer = hb.Optimizer(SPACE, constraints=rule, seed=1, **options)
    rounds = 6 if "budget" in options else 80
    assert all(rule(p) <= 0 for _ in range(rounds) for p in plate(optimizer))
    assert optimizer.result.nfev == 8 * rounds
    assert optimizer.result.fun < 3  # the least is 2


def test_rules_hold_in_copies_in_runs_and_for_known_points():
    def guarded(p):
        assert rule(p) <= 0
        return cost(p)

    outside = {"supplier": "A", "heat": 3.0, "time": 6.0}
    optimizer = copy.copy(hb.Optimizer(SPACE, constraints=rule, known=([outside], [0]), seed=1))
    assert all(rule(p) <= 0 for p in plate(optimizer))
    result = optimizer.run(guarded, max_evals=200, constraints=lambda p: p["heat"] - 1)
    assert result.x["heat"] <= 1


def test_an_equality_can_be_a_rule():
    optimizer = hb.Optimizer(SPACE, constraints=hb.Equal(rule), budget=24, seed=1)
    assert all(abs(rule(p)) <= 1e-4 for _ in range(3) for p in plate(optimizer))


def test_rules_that_nothing_meets_are_an_error():
    optimizer = hb.Optimizer(SPACE, constraints=rule, seed=1)
    with pytest.raises(ValueError, match="met the constraints with these fixed"):
        optimizer.ask(2, fixed={"heat": 9})
    assert not optimizer.pending
    assert len(optimizer.ask(2)) == 2


@pytest.mark.parametrize("options", [*SEARCHES, {"budget": 48, "noisy": True}])
def test_fixed_variables_are_held(options):
    optimizer = hb.Optimizer(SPACE, seed=1, **options)
    for fixed in [{"supplier": "B"}, {"heat": 0.1}, {"supplier": "C", "time": 2}] * 3:
        assert all(p | fixed == p for p in plate(optimizer, fixed=fixed))
    evaluations = optimizer.result.evaluations
    assert [cost(p) for p in evaluations["x"]] == list(evaluations["fun"])


def test_the_models_find_the_best_for_a_fixed_value():
    optimizer = hb.Optimizer(SPACE, budget=48, seed=1)
    for _ in range(3):
        plate(optimizer)
    points = [p for _ in range(3) for p in plate(optimizer, fixed={"supplier": "B"})]
    assert min(map(cost, points)) < 1.05  # the least is 1


@pytest.mark.parametrize(
    ("fixed", "words"),
    [({"suplier": "B"}, "'suplier'"), ({"supplier": "D"}, "supplier"), ({"heat": 11}, "heat")],
)
def test_a_bad_fixed_value_is_named(fixed, words):
    with pytest.raises(ValueError, match=words):
        hb.Optimizer(SPACE).ask(2, fixed=fixed)


@pytest.mark.parametrize("options", SEARCHES)
def test_a_corrected_score_leaves_no_trace(options):
    optimizer = hb.Optimizer(SPACE, seed=1, **options)
    first = plate(optimizer)
    points = optimizer.ask(8)
    optimizer.tell([-1000, *map(cost, points[1:])])
    optimizer.correct(points[:1], [cost(points[0])])
    assert optimizer.result.nfev == 16
    assert optimizer.result.fun == min(map(cost, first + points))
    for _ in range(4):
        plate(optimizer)
    evaluations = optimizer.result.evaluations
    assert [cost(p) for p in evaluations["x"]] == list(evaluations["fun"])
    assert optimizer.result.fun == min(evaluations["fun"])
    assert "budget" not in options or optimizer.result.fun < 0.1


def test_only_a_told_score_can_be_corrected():
    optimizer = hb.Optimizer(SPACE, seed=1)
    with pytest.raises(ValueError, match="no score yet"):
        optimizer.correct(optimizer.ask(1), [0])


def test_a_campaign_resumes_exactly(tmp_path):
    options = {"constraints": rule, "budget": 48, "seed": 1}
    kept = hb.Optimizer(SPACE, checkpoint=tmp_path / "kept", **options)
    points = plate(kept, fixed={"supplier": "B"}) + plate(kept, 5)
    kept.correct(points[:1], [50])
    kept.expect([{"supplier": "A", "heat": 1, "time": 1}])
    plate(kept)
    kept.save()
    for path in tmp_path.glob("kept*"):
        if path.is_file():
            path.with_name(path.name.replace("kept", "copy")).write_bytes(path.read_bytes())
    resumed = hb.Optimizer(SPACE, checkpoint=tmp_path / "copy", **options)
    assert resumed.pending == kept.pending
    assert resumed.ask(8) == kept.ask(8)


def test_a_correction_keeps_the_violation_unless_it_gives_one():
    optimizer = hb.Optimizer(SPACE, constraints=rule, budget=48, seed=1)
    points = optimizer.ask(2)
    optimizer.tell(
        [hb.Outcome(1, constraints={"heat_up": 2}), hb.Outcome(5, constraints={"heat_up": -1})]
    )
    optimizer.correct(points[:1], [2])
    assert optimizer.result.fun == 5
    optimizer.correct(points[:1], [hb.Outcome(2, constraints={"heat_up": -2})])
    assert optimizer.result.fun == 2
    assert optimizer.result.constraints["heat_up"] == -2


def test_a_rebuilt_optimizer_learns_a_narrow_valley():
    def valley(x):
        return float(np.sum((np.cumsum(x - 0.7) * 3 ** np.arange(4)) ** 2))

    assert (
        np.median([rebuilt(valley, hb.Reals(-2, 2, size=4), s, 40).min() for s in range(3)]) < 0.01
    )


def test_log_scales_and_bits_can_be_fixed_expected_and_corrected():
    space = {
        "dose": hb.Reals(0.1, 7, log=True),
        "rate": hb.Reals(1e-4, 3, log=True),
        "additives": hb.Bits(3),
    }
    optimizer = hb.Optimizer(space, expensive=True, seed=1)
    points = optimizer.ask(40, fixed={"dose": 3})
    assert {p["dose"] for p in points} == {3}
    optimizer.tell([0] * 40)
    optimizer.correct(points, range(1, 41))
    optimizer.expect(points[:1])
    assert list(optimizer.result.evaluations["fun"]) == list(range(1, 41))
    assert len(optimizer.ask(2)) == 2


def test_a_count_puts_off_the_first_replicate_as_a_batch_size_does():
    def first_replicate(**options):
        optimizer = hb.Optimizer(SPACE, budget=96, seed=1, **options)
        points = [p for _ in range(8) for p in plate(optimizer)]
        return next(i for i, p in enumerate(points) if p in points[:i]) // 8

    assert abs(first_replicate() - first_replicate(batch_size=8)) <= 1
