"""The public functions as an editor, a notebook and a type checker see them."""

import inspect
import re
from pathlib import Path

import pytest

import heritable as hb
from heritable.engine.options import Options, RunOptions

ROOT = Path(__file__).parents[1]
PROGRAM = """
from typing import assert_type

import numpy as np
from numpy.typing import NDArray

import heritable as hb

space = hb.Reals(0, 1, size=2)
assert_type(hb.minimize(sum, space, on_error="skip", max_evals=10).fun, float)
assert_type(hb.pareto(tuple, space).fun, NDArray[np.float64])
hb.compare, hb.theory.__name__
hb.minimise(sum, space)  # attr-defined
hb.minimize(sum, space, on_error="ignore")  # arg-type
hb.maximize(sum, space, max_eval=10)  # call-arg
hb.Optimizer(space).run(sum, seed=1)  # call-arg
"""


def defaults_of(function):
    parameters = inspect.signature(function).parameters.values()
    return {p.name: p.default for p in parameters if p.kind is p.KEYWORD_ONLY}


@pytest.mark.parametrize("function", [hb.minimize, hb.maximize, hb.solve, hb.pareto])
def test_a_signature_shows_every_option(function):
    assert list(defaults_of(function)) == list(Options.__annotations__)


def test_run_shows_only_its_own_options():
    assert list(defaults_of(hb.Optimizer(hb.Bits(3)).run)) == list(RunOptions.__annotations__)


def test_the_defaults_shown_are_those_in_force():
    space, options = hb.Reals(-1, 1, size=2), {"seed": 1, "max_evals": 2500}
    spelt_out = hb.minimize(sum, space, **defaults_of(hb.minimize) | options)
    plain = hb.minimize(sum, space, **options)
    assert spelt_out.evaluations["fun"].tolist() == plain.evaluations["fun"].tolist()
    assert type(plain.fun) is float


def test_a_misspelt_keyword_gets_a_hint():
    with pytest.raises(TypeError, match="did you mean 'max_evals'"):
        hb.minimize(sum, hb.Bits(3), max_eval=10)


def test_a_type_checker_finds_just_the_mistakes(monkeypatch, tmp_path):
    mypy = pytest.importorskip("mypy.api")
    monkeypatch.chdir(ROOT)  # for the project's settings and cache
    monkeypatch.setenv("MYPYPATH", "src")
    (tmp_path / "program.py").write_text(PROGRAM)
    report, *_ = mypy.run([str(tmp_path / "program.py")])
    found = re.findall(r"program\.py:(\d+): error: .*\[([\w-]+)\]$", report, re.MULTILINE)
    lines = enumerate(PROGRAM.splitlines(), 1)
    assert found == [(str(n), line.split("# ")[1]) for n, line in lines if "# " in line]
