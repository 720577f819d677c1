"""The score against each variable, over the evaluations of a run."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from heritable.native import Floats, WordRows
from heritable.plots.answer import score_names
from heritable.plots.canvas import COLOURS, Picture, fit_scale, literal, new_figure
from heritable.results.importance import importance
from heritable.results.result import Result
from heritable.spaces import Space
from heritable.strategies.surrogate.observations import penalties
from heritable.words import item_name

_MOST_PANELS, _COLUMNS, _MOST_OBJECTIVES = 12, 4, 3
_MOST_DOTS, _MOST_TICKS, _LONGEST_TICK = 3000, 12, 14


def plot_variables(result: Result) -> dict[str, Picture]:
    """A figure for each objective, by its title; none if there is nothing to show."""
    table = result.evaluations
    costs = table.records.costs
    try:
        importances = [
            importance(table.space, table.genomes, own) for own in costs.T[:_MOST_OBJECTIVES]
        ]
    except ValueError:  # too few evaluations were kept, or there are too many variables
        return {}
    # A penalty would squeeze all other scores into a line.
    rows = np.flatnonzero(np.isfinite(costs).all(axis=1) & ~penalties(costs))
    if not len(rows):
        return {}
    bests = [rows[np.lexsort((own[rows], table["violation"][rows]))[0]] for own in costs.T]
    rows = np.union1d(rows[:: math.ceil(len(rows) / _MOST_DOTS)], bests)
    table = table.take(rows)
    found = dict(_variables(table.space, table.genomes))
    if not found:
        return {}
    objectives = table.records["objectives"].T
    figures = {}
    for k, (scores, shares) in enumerate(zip(objectives, importances, strict=False)):
        names = _most_important(found, shares)
        label = score_names(result)[k]
        columns = min(len(names), _COLUMNS)
        figure, panels = new_figure(math.ceil(len(names) / columns), columns, (2.9, 2.5))
        for axes, name in zip(panels, names, strict=False):
            _draw(axes, *found[name], scores, table["violation"] == 0, rows == bests[k])
            axes.set_title(f"{literal(name)}: {shares.get(name, 0):.0%}", fontsize="medium")
            axes.set_ylabel(literal(label) if axes.get_subplotspec().is_first_col() else None)
        for axes in panels[len(names) :]:
            axes.remove()
        title = label if result.objective_names else label.capitalize()
        figures[f"{title} by variable"] = figure
    return figures


def _most_important(names: Iterable[str], shares: dict[str, float]) -> list[str]:
    return sorted(names, key=lambda name: -shares.get(name, 0))[:_MOST_PANELS]


def _variables(space: Space, genomes: WordRows) -> Iterator[tuple[str, tuple[Space, Any, Any]]]:
    """Each single variable's name, space and values, and where the fitness saw it."""
    for name, leaf, own, seen in space.by_variable(genomes):
        if seen.any() and leaf.is_itemwise:
            values = leaf.present_batch(leaf.decode(own[seen]))
            for index in np.ndindex(leaf.dtype.shape):
                yield item_name(name, index), (leaf, values[(slice(None), *index)], seen)


def _draw(
    axes: Any, space: Space, values: Any, seen: Any, scores: Floats, feasible: Any, is_best: Any
) -> None:
    if values.dtype == bool or space.choices is not None:
        texts = list(map(str, values))
        places = {text: place for place, text in enumerate(sorted(set(texts)))}
        jitter = np.random.default_rng(0).uniform(-0.2, 0.2, len(values))
        values = np.array([places[text] for text in texts]) + jitter
        ticks = [literal(text[:_LONGEST_TICK]) for text in places][: _MOST_TICKS + 1]
        ticks = ticks * (len(ticks) <= _MOST_TICKS)
        axes.set_xticks(range(len(ticks)), ticks, rotation=45 * (len("".join(ticks)) > 20))
    elif space.intervals and space.intervals.log:
        axes.set_xscale("log")
    # Matplotlib cannot lay out an axis that spans all floats.
    scores = scores.clip(-1e250, 1e250)
    values = values.clip(-1e250, 1e250)
    colours = np.where(feasible[seen], COLOURS[0], "0.7")
    axes.scatter(values, scores[seen], 8, colours, alpha=0.5, linewidths=0)
    axes.scatter(values[is_best[seen]], scores[seen & is_best], 70, "none", edgecolors=COLOURS[1])
    fit_scale(axes, scores)
