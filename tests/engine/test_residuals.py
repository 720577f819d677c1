"""Residuals by every way into a run, and their errors at every way out."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from click.testing import CliRunner
from scipy.optimize import curve_fit

import heritable as hb
from heritable.cli import main
from heritable.strategies import CMAES

TIMES = np.linspace(0, 4, 30)
BOUNDS = [(0, 10), (0, 10)]
DATA = 2 * np.exp(-TIMES) + np.random.default_rng(0).normal(0, 0.02, len(TIMES))
BEST, COVARIANCE = curve_fit(lambda t, height, rate: height * np.exp(-rate * t), TIMES, DATA)
ERRORS = np.sqrt(np.diag(COVARIANCE))


def misses(p):
    return p[0] * np.exp(-p[1] * TIMES) - DATA


def fit_of(residuals=misses, **options):
    return hb.least_squares(residuals, BOUNDS, **{"max_evals": 300, "seed": 1} | options)


def assert_whole(fit, rel=1e-3):
    assert np.array_equal(fit.residuals, misses(fit.x))
    assert fit.errors == pytest.approx(ERRORS, rel=rel)
    assert fit.fun == np.nanmin(fit.evaluations["fun"])


@pytest.mark.parametrize(
    "options",
    [
        {"algorithm": CMAES(), "max_evals": 600},
        {"algorithm": hb.GA(20), "max_evals": 2000},
        {"algorithm": hb.Islands(2), "max_evals": 1500},
        {"target": 0.0076},
        {"max_evals": None, "patience": 20},
        {"max_evals": None, "max_generations": 60},
        {"workers": 2},
    ],
    ids=repr,
)
def test_errors_come_whatever_searches_and_whatever_ends_the_run(options):
    fit = fit_of(**options)
    assert_whole(fit, rel=0.03)
    assert len(fit.evaluations) == fit.nfev
    assert fit.nfev == options.get("max_evals", 300) or "budget" not in fit.message
    assert fit.nfev <= (options.get("max_evals", 300) or np.inf)


def test_asynchronous_workers_and_batches_give_errors():
    with ThreadPoolExecutor(2) as threads:
        assert_whole(fit_of(workers=threads, asynchronous=True))
    assert_whole(fit_of(lambda points: [misses(p) for p in points], vectorized=True))


def test_a_callback_that_stops_the_run_is_the_last_word():
    seen = []
    fit = fit_of(algorithm=CMAES(), callback=lambda r: seen.append(r.nfev) or r.nfev > 150)
    assert fit.nfev <= seen[-1] + 2  # the answer's check


def test_an_answer_that_was_known_gets_its_residuals_and_errors():
    assert_whole(fit_of(known=fit_of(), max_evals=40, seed=2))


@pytest.mark.parametrize("algorithm", [None, CMAES()])
def test_a_finished_checkpoint_opens_with_its_errors(algorithm, tmp_path):
    options = {"checkpoint": tmp_path / "run", "algorithm": algorithm, "max_evals": 600}
    first = fit_of(**options)
    calls = []
    again = fit_of(lambda p: calls.append(p) or misses(p), **options)
    assert again.nfev == first.nfev
    assert np.array_equal(again.errors, first.errors)
    assert_whole(again)
    opened = hb.Optimizer(BOUNDS, algorithm=algorithm, checkpoint=tmp_path / "run").result
    assert np.array_equal(opened.errors, first.errors)


@pytest.mark.parametrize("last_call", [9, 40, 293, 296])
def test_a_run_that_is_cut_off_resumes_to_the_same_fit(last_call, tmp_path):
    calls = [last_call]

    def residuals(p):
        calls[0] -= 1
        if calls[0] == 0:
            raise KeyboardInterrupt
        return misses(p)

    with pytest.raises(hb.Interrupted):
        fit_of(residuals, checkpoint=tmp_path / "run")
    resumed, unbroken = fit_of(residuals, checkpoint=tmp_path / "run"), fit_of()
    assert np.array_equal(resumed.x, unbroken.x)
    assert np.array_equal(resumed.errors, unbroken.errors)
    assert_whole(resumed)


def test_ask_and_tell_take_residuals_and_survive_a_kill(tmp_path):
    def go_on(optimizer, calls):
        while optimizer.result.nfev < calls:
            optimizer.tell([hb.Residuals(misses(p)) for p in optimizer.ask()])
        return optimizer.result

    (tmp_path / "live").mkdir()
    optimizer = hb.Optimizer(BOUNDS, seed=1, checkpoint=tmp_path / "live" / "run")
    go_on(optimizer, 25)
    optimizer.save()
    shutil.copytree(tmp_path / "live", tmp_path / "killed")
    resumed = go_on(hb.Optimizer(BOUNDS, checkpoint=tmp_path / "killed" / "run"), 200)
    assert_whole(resumed)
    assert np.array_equal(resumed.errors, go_on(optimizer, 200).errors)


def test_minimize_takes_residuals_too():
    fit = hb.minimize(lambda p: hb.Residuals(misses(p)), BOUNDS, max_evals=300, seed=1)
    assert_whole(fit)


@pytest.mark.parametrize("on_error", ["raise", "skip"])
@pytest.mark.parametrize(("search", "text"), [(hb.maximize, "minimised"), (hb.pareto, "one obj")])
def test_residuals_are_only_minimised(search, text, on_error):
    with pytest.raises(hb.FitnessError, match=text):
        search(lambda p: hb.Residuals(misses(p)), BOUNDS, max_evals=50, on_error=on_error)


def test_missing_data_are_named():
    gaps = np.where(np.isin(np.arange(30), [3, 17]), np.nan, 0)
    with pytest.raises(hb.FitnessError, match=r"residuals\[3\], residuals\[17\] had no") as caught:
        fit_of(lambda p: misses(p) + gaps)
    assert caught.value.result.errors is None
    assert "none" in str(caught.value.result)


def test_a_model_that_fails_in_places_is_still_fitted():
    assert_whole(fit_of(lambda p: np.where((TIMES > 3) & (p[0] > 2.2), np.nan, misses(p))))


def test_a_changing_number_of_residuals_is_refused_and_the_run_kept():
    with pytest.raises(hb.FitnessError, match="number of residuals changed") as caught:
        fit_of(lambda p: misses(p)[: 29 + (p[0] > 3)])
    assert caught.value.result.x is not None


MODEL = f"""
import numpy as np
import heritable as hb
t, y = np.array({TIMES.tolist()}), np.array({DATA.tolist()})
space = {{"height": hb.Reals(0, 10), "rate": hb.Reals(0, 10)}}
def residuals(p):
    return p["height"] * np.exp(-p["rate"] * t) - y
"""


def run_model(tmp_path, more, *options):
    (tmp_path / "model.py").write_text(MODEL + more)
    words = ["run", str(tmp_path / "model.py"), "--evals", "300", "--seed", "1", *options]
    return CliRunner().invoke(main, words)


def test_a_model_file_may_define_residuals(tmp_path):
    answer = json.loads(run_model(tmp_path, "", "--json").stdout)
    assert list(answer["x"].values()) == pytest.approx(BEST, rel=1e-5)
    assert list(answer["errors"].values()) == pytest.approx(ERRORS, rel=1e-3)
    assert "± 0.011" in run_model(tmp_path, "").stdout


@pytest.mark.parametrize(
    "lines", ["loss, f_scale = 'huber', 0.1", "options = {'loss': 'huber', 'f_scale': 0.1}"]
)
def test_a_model_file_may_choose_a_loss(lines, tmp_path):
    answer = json.loads(run_model(tmp_path, f"y[3] += 9\n{lines}", "--json").stdout)
    assert list(answer["x"].values()) == pytest.approx(BEST, rel=0.03)


def test_a_fitness_goes_before_residuals_and_they_have_no_direction(tmp_path):
    own = "fitness = lambda p: abs(residuals(p)).sum()"
    assert "errors" not in json.loads(run_model(tmp_path, own, "--json").stdout)
    assert "can only be minimised" in run_model(tmp_path, "direction = 'max'").stderr
