"""When a local search has ended, and where the next begins."""

import numpy as np

from heritable.native import Floats, Ints
from heritable.strategies.surrogate.local_search import LocalSearch
from heritable.strategies.surrogate.observations import Observations

_SAME_BASIN = 0.06  # a distance, as a share of the ranges
# A search has ended when the spread of its best values is below one of two limits.
_CONVERGED = 3e-4  # of all that the run has gained since its first points
_HOPELESS, _SETTLED = 0.1, 0.05  # of its lag behind the best search, and of its own gain
_ORIGINS = 10


def shortest_search(size: int) -> int:
    return 2 * (size + 4)


def has_ended(
    search: LocalSearch,
    number: int,
    known: Observations,
    violations: Floats,
    ranked: Ints,
    together: int,
) -> bool:
    """Whether it has converged, cannot catch up, or has come to where a better search did."""
    size, starts = search.coordinates.size, known.starts[ranked]
    own = ranked[starts == number]
    if search.fitted_at is None or not len(own):
        return False
    # The best point of each search that is ahead of this one.
    ahead = ranked[np.unique(starts[: np.argmax(starts == number)], return_index=True)[1]]
    if (search.distances(known.points[ahead], known.points[own[0]]) < _SAME_BASIN).any():
        return True
    if min(len(own), search.asked) < shortest_search(size):
        return False
    is_feasible = known.violations[own[0]] == 0
    values = violations
    if is_feasible:
        values = known.costs[:, 0]
        own, ranked = (rows[known.violations[rows] == 0] for rows in (own, ranked))
    peer = max(size // 2, together) + 2
    if len(own) <= peer:
        return False
    best, least = values[own[0]], values[ranked[0]]
    early = np.sort(values[np.sort(ranked)[: size + 2]])[1]
    converged = _CONVERGED * (early - least) if is_feasible else 0.0
    hopeless = min(_HOPELESS * (best - least), _SETTLED * (values[own[-2]] - best))
    return values[own[peer]] - best <= max(converged, hopeless)


def restarted(leader: LocalSearch, known: Observations, rng: np.random.Generator) -> LocalSearch:
    """A search far from all known points, which half believes the leader on what matters."""
    coordinates = leader.coordinates
    origins = coordinates.latin_hypercube(_ORIGINS, coordinates.middle, 0.7, rng)
    clearances = [leader.distances(known.points, origin).min() for origin in origins]
    search = LocalSearch(coordinates, origins[np.argmax(clearances)], 1)
    search.cost_kernels[0].factor = np.diag(leader.cost_kernels[0].relevance ** 0.25)
    return search
