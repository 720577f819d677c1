"""The rows that a formula may fit though they are outliers: by a spike, or by bending far out."""

from collections.abc import Iterator

import numpy as np

from heritable.formulas.algebra import Tree, nodes
from heritable.formulas.formula import predictions
from heritable.native import FloatRows, Floats

_OWN_CONSTANT = 0.99  # the leverage of a row that has a constant to itself
_AT_AN_END = 0.9999  # the same at a column's end, where a law too may rise steeply
_STEP = 2.0  # to either side of a row, in mean gaps between the column's values
_NUDGE = 1e-8
_REMOTE = 1 / 3  # of a column's range, between its last two values


def remote_rows(X: FloatRows) -> list[int]:
    """Those that lie alone at an end of a column, on an even scale or a logarithmic one."""
    rows = set[int]()
    for values in [*X.T, *np.log(X.T[(X > 0).all(axis=0)])]:
        reach = _REMOTE * np.ptp(values)
        for end in values.argmin(), values.argmax():
            if np.count_nonzero(abs(values - values[end]) <= reach) == 1:
                rows.add(int(end))
    return sorted(rows)


@np.errstate(all="ignore")
def spike_heights(tree: Tree, X: FloatRows, scales: Floats) -> Floats:
    """By how much the formula at each row stands out from its values on both sides, or else 0.

    A peak that several rows bear out is no spike, so only rows of full leverage count. The
    `scales` multiply the rows' residuals in the fit.
    """
    heights = np.zeros(len(X))
    leverages = _leverages(tree, X, scales)
    rows = np.flatnonzero(leverages > _OWN_CONSTANT)
    at_rows = _values(tree, X[rows])
    for column in {node for node in nodes(tree) if isinstance(node, int)}:
        low = X[:, column].min()
        high = X[:, column].max()
        drops = []
        for step in -_STEP, _STEP:
            aside = X[rows]
            aside[:, column] = np.clip(aside[:, column] + step * (high - low) / len(X), low, high)
            drops.append(at_rows - _values(tree, aside))
        height = np.median([*drops, np.zeros(len(rows))], axis=0)  # 0 unless they agree in sign
        is_alone = np.isin(X[rows, column], [low, high]) & (leverages[rows] > _AT_AN_END)
        height = np.where(is_alone, np.sum(drops, axis=0), height)
        heights[rows] = np.where(abs(height) > abs(heights[rows]), height, heights[rows])
    return heights


def _values(tree: Tree, X: FloatRows) -> Floats:
    return predictions(tree, X.T.__getitem__, len(X))


def _leverages(tree: Tree, X: FloatRows, scales: Floats) -> Floats:
    """The diagonal of the hat matrix, for the formula linearised in its constants."""
    values = _values(tree, X)
    changes = np.column_stack([_values(nudged, X) - values for nudged in _nudged(tree)])
    changes *= scales[:, None]
    changes = np.nan_to_num(changes / abs(changes).max(axis=0), posinf=0, neginf=0)
    directions, strengths, _ = np.linalg.svd(changes, full_matrices=False)
    return (directions[:, strengths > 1e-5 * strengths[0]] ** 2).sum(axis=1)


def _nudged(tree: Tree) -> Iterator[Tree]:
    """The tree with each of its constants changed slightly in turn."""
    if isinstance(tree, float):
        yield tree * (1 + _NUDGE)
    elif isinstance(tree, tuple):
        for place in range(1, len(tree)):
            for part in _nudged(tree[place]):
                yield (*tree[:place], part, *tree[place + 1 :])
