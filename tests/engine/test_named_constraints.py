"""What users see of their constraints: values, names, words, known rows and errors."""

import itertools
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import pytest

import heritable as hb
from heritable.engine.checkpoints import contents
from heritable.engine.known import read_known
from heritable.formats.table.columns import write_columns

SPACE = hb.Reals(0, 4, size=2)
RUN = {"seed": 1, "max_evals": 3000}
RULES = {"tight": lambda x: 1 - x[0], "loose": lambda x: x[1] - 3, "b": lambda x: x - [9, 8]}
WAYS = {
    "serial": {},
    "unlogged": {"keep_evaluations": False},
    "workers": {"workers": 2},
    "islands": {"algorithm": hb.Islands(2)},
    "unlogged islands": {"algorithm": hb.Islands(2), "keep_evaluations": False},
    "noisy": {"noisy": True},
    "unlogged and noisy": {"noisy": True, "keep_evaluations": False},
}


def cost(x):
    return x[0] + (x[1] - 1) ** 2


def simulate(x):
    return hb.Outcome(cost(x), {name: rule(x) for name, rule in RULES.items()})


def assert_right(result):
    assert list(result.constraints) == list(RULES)
    for name, rule in RULES.items():
        assert np.array_equal(result.constraints[name], rule(result.x))


@pytest.mark.parametrize("way", WAYS)
def test_the_values_are_those_of_the_answer(way):
    assert_right(hb.minimize(simulate, SPACE, **RUN, **WAYS[way]))


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_binding_does_not_depend_on_scale(scale):
    rules = {"tight": lambda x: scale * (1 - x[0]), "loose": lambda x: scale * (x[1] - 3)}
    result = hb.minimize(cost, SPACE, constraints=rules, **RUN)
    assert result.active == ["tight"]
    assert "limited by: tight\nmargins: loose " in str(result)


@pytest.mark.parametrize("is_exact", [True, False])
@pytest.mark.parametrize("keeps", [True, False])
def test_a_resumed_run_knows_its_constraints(is_exact, keeps, tmp_path, monkeypatch):
    options = {"checkpoint": tmp_path / "run", "keep_evaluations": keeps}
    hb.minimize(simulate, SPACE, **RUN, **options)
    if not is_exact:
        monkeypatch.setattr(contents, "_restore_state", lambda *_: False)
    resumed = hb.Optimizer(SPACE, **options).result
    assert_right(resumed)
    assert resumed.active == ["tight"]


def test_a_compiled_run_needs_no_log():
    rules = {"tight": numba.njit(RULES["tight"]), "loose": numba.njit(RULES["loose"])}
    result = hb.minimize(numba.njit(cost), SPACE, constraints=rules, **RUN)
    assert result.evaluations.partial
    assert result.constraints == {"tight": 1 - result.x[0], "loose": result.x[1] - 3}
    assert result.active == ["tight"]


@pytest.mark.parametrize("keeps", [True, False])
def test_a_front_has_a_row_for_each_point(keeps):
    front = hb.pareto(
        lambda x: (x[0] + x[1], 4 - x[1]), SPACE, constraints=RULES, keep_evaluations=keeps, **RUN
    )
    assert np.array_equal(front.constraints["tight"], 1 - front.x[:, 0])
    assert np.array_equal(front.constraints["b"], front.x - [9, 8])
    assert "tight" in front.active
    assert "b" not in front.active


def test_an_infeasible_run_names_what_is_broken_briefly_and_safely(tmp_path):
    rules = {"<b>\x1b": lambda x: np.arange(5000.0) - 999, "level": hb.Equal(lambda x: 0.0)}
    result = hb.minimize(cost, SPACE, constraints=rules, max_evals=20, expensive=False, seed=1)
    assert result.active == list(rules)
    assert r"<b>\x1b[4999] by 4000" in str(result)
    assert "(4,000 of its 5,000 items)" in " ".join(str(result).split())
    assert len(str(result)) < 1000
    assert "<b>" not in result._repr_html_()


def test_a_guard_that_lets_nothing_through_is_named():
    result = hb.minimize(cost, SPACE, constraints=hb.Guard({"wall": lambda x: 2.0}), **RUN)
    assert result.constraints == {"wall": 2.0}
    assert "broken: wall by 2" in str(result)


def test_lengths_may_vary_with_a_list(tmp_path):
    options = {"checkpoint": tmp_path / "run", "seed": 1}
    space = hb.List(hb.Reals(0, 4), (0, 3))
    rules = {"each": lambda x: np.array(x, float) - 3}
    hb.maximize(lambda x: float(sum(x)), space, constraints=rules, max_evals=2000, **options)
    result = hb.Optimizer(space, "max", **options).result
    assert result.constraints["each"].tolist() == [value - 3 for value in result.x]
    assert "limited by: each" in str(result)


def test_thousands_of_names_print_briefly():
    names = [f"g{i}" for i in range(5000)]
    fitness = lambda x: hb.Outcome(cost(x), dict.fromkeys(names, float(x[0] - 9)))  # noqa: E731
    result = hb.minimize(fitness, SPACE, max_evals=20, algorithm=hb.GA(), seed=1)
    assert list(result.constraints) == names
    assert "and 4,994 more" in str(result)
    assert len(repr(result.evaluations)) < 3000


def test_the_command_prints_them(tmp_path):
    model = tmp_path / "model.py"
    model.write_text(
        "import heritable as hb\nspace = hb.Reals(0, 4, size=2)\nfitness = sum\n"
        "constraints = {'b': lambda x: 1 - x, 'far': lambda x: -5.0}"
    )
    command = [
        sys.executable,
        "-m",
        "heritable",
        "run",
        model,
        "--json",
        "--evals=3000",
        "--seed=1",
    ]
    printed = json.loads(subprocess.check_output(command))
    assert printed["constraints"] == {"b": [1 - x for x in printed["x"]], "far": -5}
    assert printed["active"] == ["b"]


@pytest.mark.parametrize("keeps", [True, False])
def test_added_outcomes_keep_their_constraints(keeps):
    optimizer = hb.Optimizer(SPACE, seed=1, keep_evaluations=keeps)
    points = np.array([[1.0, 1], [3, 3], [0, 2]])
    optimizer.add(points, [simulate(x) for x in points])
    assert_right(optimizer.result)
    assert optimizer.result.active == ["tight"]


@pytest.mark.parametrize("fitness", [simulate, cost])
def test_columns_come_back_once(fitness, tmp_path):
    options = {"max_evals": 60, "expensive": False, "seed": 1}
    options["constraints"] = RULES if fitness is cost else None
    earlier = hb.minimize(fitness, SPACE, **options)
    columns = earlier.evaluations.flat_columns()
    write_columns(tmp_path / "run.csv", columns)
    values = read_known(earlier, earlier.space, 1).reading.constraints
    assert [one.name for one in values[0]] == list(RULES)
    for known in earlier, tmp_path / "run.csv", earlier.evaluations.to_pandas():
        later = hb.minimize(fitness, SPACE, known=known, **options)
        table = later.evaluations
        assert sorted(table.flat_columns()) == sorted(columns)
        assert np.allclose(table["b"], table["x"] - [9, 8])
        assert np.allclose(table["tight"], 1 - table["x"][:, 0])
        assert list(later.constraints) == list(RULES)


MALFORMED = {
    "length of 'a' changed": {"constraints": {"a": [0.0, 0.0]}},
    "'a' is in some outcomes": {"constraints": {"c": 0.0}},
    "must be strings": {"constraints": {1: 0.0}},
    "True or False.*'a'": {"constraints": {"a": True}},
    "cannot be named 'error'": {"constraints": {"error": 0.0}},
    "both a constraint and an output": {"constraints": {"a": 0.0}, "a": 1},
}


@pytest.mark.parametrize("words", MALFORMED)
@pytest.mark.parametrize("way", ["serial", "islands", "vectorised", "threads", "asynchronous"])
def test_a_malformed_constraint_ends_the_run_and_keeps_it(words, way):
    calls = itertools.count()

    def fitness(x):
        keywords = MALFORMED[words] if next(calls) > 150 else {"constraints": {"a": 0.0}}
        return hb.Outcome(cost(x), **keywords)

    with ThreadPoolExecutor(2) as threads:
        options = WAYS | {
            "vectorised": {"vectorized": True},
            "threads": {"workers": threads},
            "asynchronous": {"workers": threads, "asynchronous": True},
        }
        function = (lambda batch: list(map(fitness, batch))) if way == "vectorised" else fitness
        with pytest.raises(hb.FitnessError, match=words) as caught:
            hb.minimize(function, SPACE, **RUN, **options[way])
    assert caught.value.result.nfev > 100
    assert caught.value.result.constraints == {"a": 0}


@pytest.mark.parametrize("words", MALFORMED)
def test_a_refused_tell_leaves_no_trace(words):
    optimizer = hb.Optimizer(SPACE, algorithm=hb.GA(), seed=1)
    points = optimizer.ask()
    outcomes = [hb.Outcome(cost(x), {"a": 0.0}) for x in points]
    with pytest.raises(hb.FitnessError, match=words):
        optimizer.tell([*outcomes[1:], hb.Outcome(0.0, **MALFORMED[words])])
    with pytest.raises(ValueError, match="never asked"):
        optimizer.tell(outcomes[:2], [0, 10**6])
    optimizer.tell([simulate(x) for x in points])
    assert optimizer.result.nfev == len(points)
    assert "a" not in optimizer.result.evaluations.keys()  # noqa: SIM118
    assert_right(optimizer.result)


@pytest.mark.parametrize(
    ("constraints", "words"),
    [
        ({"width": abs}, "both a constraint and a variable"),
        ({"fun": abs, "type": abs}, "cannot be named 'fun'"),
        ({3: abs}, "must be a string"),
        ({"type": "ineq"}, "fun must be a function"),
        ([hb.Guard({"a": abs}), {"a": abs}], "two constraints are named 'a'"),
    ],
)
def test_a_bad_name_costs_no_evaluation(constraints, words):
    with pytest.raises((TypeError, ValueError), match=words):
        hb.minimize(pytest.fail, {"width": hb.Reals(0, 1)}, constraints=constraints)


def test_guards_take_lists_and_dicts():
    def fitness(x):
        assert 1 <= x[0] <= 3
        return cost(x)

    rules = {"side": hb.Guard([lambda x: 1 - x[0], lambda x: x[0] - 3]), "type": RULES["loose"]}
    result = hb.minimize(fitness, SPACE, constraints=rules, **RUN)
    assert list(result.constraints) == ["side_0", "side_1", "type"]
    assert not result.failures


@pytest.mark.parametrize("name", ["inequalities", "ineq", "eq", "Equalities"])
def test_other_words_for_constraints_are_not_kept_as_outputs(name):
    with pytest.raises(TypeError, match="not enforce it"):
        hb.Outcome(1.0, **{name: 0.5})


def test_words_that_only_resemble_equalities_are_outputs():
    assert len(hb.Outcome(1.0, qualities=1, equities=2, inequality=3).outputs) == 3


def test_values_and_functions_in_each_others_place_are_explained():
    with pytest.raises(TypeError, match="as equalities="):
        hb.Equal(0.5)
    with pytest.raises(TypeError, match="a dict of functions"):
        hb.minimize(sum, hb.Reals(0, 1, size=2), constraints=lambda x: {"a": x[0]}, max_evals=5)


@pytest.mark.parametrize("vectorized", [False, True])
def test_every_row_of_a_long_table_has_its_own_values(vectorized):
    def undefined_high_up(x):
        return np.where(x[..., 1] > 3.9, np.nan, x[..., 1] - 3)[()]

    rules = {"one": undefined_high_up, "two": lambda x: x - [9, 8]}
    options = {"algorithm": hb.GA(), "max_evals": 7000, "vectorized": vectorized, "seed": 1}
    table = hb.maximize(lambda x: x.sum(axis=-1), SPACE, constraints=rules, **options).evaluations
    x = np.array(table["x"])
    assert len(x) == 7000
    assert np.isnan(undefined_high_up(x)).any()
    np.testing.assert_equal(np.array(table["one"], float), undefined_high_up(x))
    np.testing.assert_equal(np.array(list(table["two"])), x - [9, 8])


def test_a_batch_behind_a_guard_is_searched_as_single_points_are():
    rules = {"rule": hb.Guard(lambda x: x[..., 1] - 3), "limit": lambda x: 1 - x.prod(axis=-1)}
    options = {"constraints": rules, "max_evals": 1500, "seed": 1, "batch_size": 8}
    single, batched = (
        hb.minimize(lambda x: x.sum(axis=-1), SPACE, vectorized=vectorized, **options)
        for vectorized in (False, True)
    )
    assert batched.fun == pytest.approx(2, abs=1e-8)
    assert np.array_equal(batched.x, single.x)
