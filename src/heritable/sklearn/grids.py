"""What scikit-learn's searches take as parameters, as a space."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from heritable.checks import instance
from heritable.spaces import Choice, Integers, OneOf, Reals, as_space

_GRID = " grid"  # the variable that chooses among grids; no parameter has this name
_TAIL = 1e-3  # of a distribution, on each side, that is not searched
_QUANTILES = 2000  # at which a discrete distribution's values are listed


class _Parameter(NamedTuple):
    space: Any
    value_of: Callable[[Any], Any] = lambda gene: gene
    gene_of: Callable[[Any], Any] = lambda value: value


class Grids:
    """A dict of parameters' ranges, or a list of such dicts, of which each candidate uses one."""

    def __init__(self, given: Any) -> None:
        listed = given if isinstance(given, list | tuple) and given else [given]
        wanted = "a dict from parameter names to spaces, or a list of such dicts"
        grids = [instance("space", grid, Mapping, wanted) for grid in listed]
        self._grids = [{name: _parameter(name, grid[name]) for name in grid} for grid in grids]
        spaces = [{name: grid[name].space for name in grid} for grid in self._grids]
        self.space = as_space({_GRID: OneOf(dict(enumerate(spaces)))} if spaces[1:] else spaces[0])

    def parameters(self, point: Mapping[str, Any]) -> dict[str, Any]:
        grid = self._grids[point.get(_GRID, 0)]
        return {
            name: grid[name].value_of(gene) if name in grid else gene
            for name, gene in point.items()
            if name != _GRID
        }

    def points(self, initial: Any) -> list[dict[str, Any]]:
        """The inverse of `parameters`, for one dict, a list or a DataFrame of them, or None."""
        if hasattr(initial, "to_dict"):
            initial = initial.to_dict("records") if initial.ndim == 2 else initial.to_dict()
        listed = [initial] if isinstance(initial, Mapping) else [] if initial is None else initial
        return [self._point(instance("initial", one, Mapping, "a dict or dicts")) for one in listed]

    def _point(self, parameters: Mapping[str, Any]) -> dict[str, Any]:
        for number, grid in enumerate(self._grids):
            try:
                point = {n: grid[n].gene_of(v) if n in grid else v for n, v in parameters.items()}
                point |= {_GRID: number} if self._grids[1:] else {}
                (flat,) = self.space.decode(self.space.encode([point], "initial"))
            except (ValueError, TypeError):
                continue
            if self.space.present(flat).keys() == point.keys():
                return point
        raise ValueError(f"initial has a point outside the space: {parameters!r}")


def _parameter(name: str, given: Any) -> _Parameter:
    if isinstance(given, tuple):
        raise TypeError(
            f"space[{name!r}] is a tuple, which could mean bounds or values; "
            "give Reals(low, high), Integers(low, high) or a list of values"
        )
    if isinstance(given, list | range | np.ndarray):
        return _Parameter(Choice(given))
    return _from_distribution(name, given) if hasattr(given, "ppf") else _Parameter(given)


def _from_distribution(name: str, distribution: Any) -> _Parameter:
    """The search moves through quantiles, so it starts where the distribution has its weight."""
    low, high = distribution.support()
    if np.ndim(low) or not low <= high:
        raise ValueError(f"space[{name!r}] must be a valid distribution of one number")
    family = getattr(distribution, "dist", distribution).name
    if family == "uniform":
        return _Parameter(Reals(low, high))
    if family == "randint":
        return _Parameter(Integers(low, high))
    if hasattr(distribution, "pmf"):
        found = np.unique(distribution.ppf(np.linspace(_TAIL, 1 - _TAIL, _QUANTILES)))
        values = [int(value) if value.is_integer() else value for value in found.tolist()]
        return _Parameter(Integers(0, len(values) - 1), values.__getitem__, values.index)
    if family in ("loguniform", "reciprocal") and low > 0:
        return _Parameter(Reals(low, high, log=True))

    def quantile_of(value: float) -> float:
        if not low <= value <= high:
            raise ValueError(f"{value} is outside the distribution")
        return float(np.clip(distribution.cdf(value), _TAIL, 1 - _TAIL))

    return _Parameter(Reals(_TAIL, 1 - _TAIL), lambda q: float(distribution.ppf(q)), quantile_of)
