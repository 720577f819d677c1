"""The volume that a set of costs dominates: exact where that is quick, and otherwise estimated."""

import math

import numpy as np

from heritable.native import FloatRows, Floats

# The exact method cannot be interrupted, and its time is exponential in the number of objectives.
# These counts of points, by objectives, take it about half a second.
_MOST_EXACT = {4: 30_000, 5: 4000, 6: 500, 7: 150, 8: 80, 9: 50, 10: 40}
_FEW, _MOST_FOR_MOOCORE = 12, 31  # points that are quick at any number of objectives, up to its own
_RAY_WORK, _BOX_WORK, _CHUNK_WORK = 2**31, 2**30, 2**22  # comparisons of one cost each


def hypervolume(costs: FloatRows, reference: Floats) -> float:
    """Lower costs are better. Rows that are not below `reference` in every cost add nothing."""
    import moocore

    costs = costs[(costs < reference).all(axis=1)]
    count, objectives = costs.shape
    if not count or np.isinf(reference - costs).any():
        return math.inf if count else 0.0
    most = _MOST_EXACT.get(objectives, _FEW * (objectives <= _MOST_FOR_MOOCORE))
    if objectives <= 3 or count <= most:
        return float(moocore.hypervolume(costs, ref=reference))
    # Both estimates are made in the unit cube, so that the objectives' units do not matter.
    spans = reference - costs.min(axis=0)
    sides = (reference - costs) / spans
    if objectives in _MOST_EXACT:
        rays = np.clip(_RAY_WORK // costs.size, 2**10, 2**20)
        share = moocore.hv_approx(1 - sides, ref=np.ones(objectives), nsamples=int(rays))
    else:
        share = _union_of_boxes(sides)
    return float(share * spans.prod())


def _union_of_boxes(sides: FloatRows) -> float:
    """Karp and Luby's estimate, which keeps its accuracy at any number of objectives.

    A point is drawn from the boxes in proportion to their volumes, and counts as one over the
    number of boxes that hold it. The rays of moocore's estimate would mostly miss such thin boxes.
    """
    rng = np.random.default_rng(0)
    volumes = sides.prod(axis=1)
    chunk = min(_CHUNK_WORK // sides.size + 1, 1024)
    columns = sides.T.copy()
    shares = []
    for _ in range(_BOX_WORK // _CHUNK_WORK):
        points = rng.choice(sides, chunk, p=volumes / volumes.sum())
        points *= rng.random(points.shape)
        holders = (points[:, :, None] <= columns).all(axis=1).sum(axis=1)
        shares.append(np.mean(1 / holders))
    return volumes.sum() * np.mean(shares)
