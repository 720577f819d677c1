"""Plots, drawn and saved as PNG, and the report."""

import io
from functools import partial

import numpy as np

import heritable as hb
from benchmarks.features.fitness import weighted_sum
from benchmarks.features.measuring import Case

_QUIET = {"seed": 1, "threads": 1, "progress": False}


def _run(generations):
    return hb.solve(hb.problems.NK(100), algorithm=hb.GA(), max_generations=generations, **_QUIET)


def _changing_run(changes):
    problem = hb.problems.XorMask(hb.problems.OneMax(50), period=500)
    return hb.solve(problem, max_evals=500 * changes, **_QUIET)


def _route(cities):
    return hb.solve(hb.problems.TSP.random(cities), max_evals=100, **_QUIET)


def _front(members):
    fitness, space = weighted_sum(20, objectives=2).batch, hb.Reals(0, 1, size=20)
    options = {"algorithm": hb.GA(members), "max_generations": 50, "vectorized": True}
    return hb.pareto(fitness, space, **options, **_QUIET)


def _comparison(seeds):
    algorithms = {"default": None, "GA": hb.GA()}
    problem = hb.problems.NK(50)
    return hb.compare(problem, algorithms=algorithms, max_evals=1000, seeds=seeds, progress=False)


def _effective_fitness(generations):
    measured, problem = hb.EffectiveFitness.by_rate(), hb.problems.NK(100)
    hb.solve(problem, algorithm=hb.GA(), max_generations=generations, callback=measured, **_QUIET)
    return measured


_SUBJECTS = {
    "Result": (_run, 200, "generations"),
    "Result, changing": (_changing_run, 30, "changes"),
    "Result, a route": (_route, 1000, "cities"),
    "Front": (_front, 100, "members"),
    "Comparison": (_comparison, 10, "seeds"),
    "EffectiveFitness": (_effective_fitness, 100, "generations"),
}


def _png(figure):
    figure.savefig(io.BytesIO(), format="png")


def _plain_figures(like, count):
    """Matplotlib with its defaults: a line of 200 points in as many panels, of as many pixels."""
    from matplotlib.figure import Figure

    for _ in range(count):
        figure = Figure(like.get_size_inches(), like.dpi)
        for axes in figure.subplots(1, len(like.axes), squeeze=False).flat:
            axes.plot(np.sqrt(np.arange(200)))
        _png(figure)


def _plotting(make, size, folder):
    subject = make(size)
    return lambda: _png(subject.plot()), partial(_plain_figures, subject.plot(), 1)


def _reporting(size, folder):
    result = _run(size)
    return partial(result.report, folder / "a.html"), partial(_plain_figures, result.plot(), 2)


def pictures():
    for name, (make, size, unit) in _SUBJECTS.items():
        yield Case(name, "plot", (size, 10 * size), unit, "bare figure", partial(_plotting, make))
    yield Case("Result", "report", (200, 2000), "generations", "2 bare figures", _reporting)
