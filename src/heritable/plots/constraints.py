"""Which constraints are broken, which limit the design, and the margins of the others."""

from collections.abc import Callable

import numpy as np

from heritable.plots.words import Speller, number
from heritable.results.constraints import Standing
from heritable.words import item_name

_MOST_ITEMS, _LONGEST_NAME, _DIGITS = 3, 60, 3


def constraint_lines(standings: list[Standing], most_names: int) -> dict[str, str]:
    """On a front, a constraint counts where it is tightest."""
    broken = [one for one in standings if one.are_broken.any()]
    holding = [one for one in standings if not one.are_broken.any()]
    binding = [one for one in holding if one.are_active.any()]
    slack = [one for one in holding if not one.are_active.any() and np.isfinite(one.margins).any()]
    broken.sort(key=_least_margin)
    slack.sort(key=_least_margin)
    lines = {
        "broken": _listed(broken, _broken, most_names),
        "at their limits" if broken else "limited by": _listed(binding, _binding, most_names),
        "margins": _listed(slack, _margin, most_names),
    }
    if slack and not (broken or binding):
        lines["limited by"] = "no constraint"
    return {label: text for label, text in lines.items() if text}


def _listed(standings: list[Standing], describe: Callable[[Standing], str], most: int) -> str:
    texts = [describe(one) for one in standings[:most]]
    if left := len(standings) - len(texts):
        texts.append(f"and {left:,} more")
    return "; ".join(texts)


def _least_margin(standing: Standing) -> float:
    return float(np.nanmin(standing.margins))


def _name(standing: Standing, item: int | None = None) -> str:
    name = Speller(_LONGEST_NAME)(standing.requirement.name)
    if item is None:
        return name
    return item_name(name, tuple(map(int, np.unravel_index(item, standing.shape))))


def _of_how_many(standing: Standing, texts: list[str], count: int) -> str:
    if count == len(texts):
        return ", ".join(texts)
    return f"{', '.join(texts)}, ... ({count:,} of its {standing.values.shape[1]:,} items)"


def _broken(standing: Standing) -> str:
    misses = -np.fmin.reduce(standing.margins, axis=0)
    worst = np.argsort(-misses, kind="stable")[: np.count_nonzero(misses > 0)]
    texts = [
        f"{_name(standing, item)} by {number(misses[item], _DIGITS)}"
        for item in worst[:_MOST_ITEMS].tolist()
    ]
    return _of_how_many(standing, texts, len(worst))


def _binding(standing: Standing) -> str:
    items = np.flatnonzero(standing.are_active.any(axis=0)).tolist()
    if len(items) == standing.values.shape[1]:
        text = _name(standing)
    else:
        texts = [_name(standing, item) for item in items[:_MOST_ITEMS]]
        text = _of_how_many(standing, texts, len(items))
    if len(standing.points) > 1:
        points = np.count_nonzero(standing.are_active.any(axis=1))
        text += f" at {points:,} of the {len(standing.points):,} points"
    return text


def _margin(standing: Standing) -> str:
    item = int(np.nanargmin(standing.margins)) % standing.values.shape[1]
    text = f"{_name(standing, item)} {number(_least_margin(standing), _DIGITS)}"
    if (size := standing.values.shape[1]) > 1:
        text += f" (the least of {size:,})"
    return text
