"""Whether a formula has a value throughout a box, by interval arithmetic (Keijzer, 2003)."""

import math
from itertools import product

import numpy as np

from heritable.formulas.algebra import Tree, nodes
from heritable.formulas.symbols import function_of
from heritable.native import FloatRows, Floats

POLE_FACTOR = 2.0  # multiplies the loss of a formula that may have a pole
_SPLITS, _MOST_BOXES = 24, 1024


def may_have_pole(
    tree: Tree, low: Floats, high: Floats, centre: float = 0.0, reach: float = math.inf
) -> bool:
    """A gap counts too, and so does a spike: a value beyond `reach` of the `centre`.

    Intervals overstate a range, so each box in doubt is halved.
    """
    used = sorted({node for node in nodes(tree) if isinstance(node, int)})
    lows, highs = low[used, None], high[used, None]  # a column for each box
    for split in range(_SPLITS):
        with np.errstate(all="ignore"):
            bounds = _bounds(tree, dict(zip(used, np.stack([lows, highs], axis=1), strict=True)))
        in_doubt = ~(abs(bounds - centre) < reach).all(axis=0)
        if not in_doubt.any():
            return False
        if not used or in_doubt.sum() > _MOST_BOXES:
            break
        lows, highs = np.tile(lows[:, in_doubt], 2), np.tile(highs[:, in_doubt], 2)
        side, half = split % len(used), lows.shape[1] // 2
        middles = (lows[side, :half] + highs[side, :half]) / 2
        highs[side, :half] = middles
        lows[side, half:] = middles
    return True


def _bounds(tree: Tree, columns: dict[int, FloatRows]) -> FloatRows:
    """The least and the greatest value in each box, or NaN where there may be none."""
    if not isinstance(tree, tuple):
        return columns[tree] if isinstance(tree, int) else np.full((2, 1), tree)
    name = tree[0]
    function = function_of(name)
    x, *others = (_bounds(part, columns) for part in tree[1:])
    # Each function has its extremes at the ends, or where its first argument is at a turn.
    # For a function of the user's own, that is only a guess.
    points = list(x)
    if name in ("sin", "cos"):
        first_turn = np.ceil(x[0] / (np.pi / 2))
        points += [np.minimum((first_turn + k) * np.pi / 2, x[1]) for k in range(4)]
    else:
        points.append(np.clip(0, *x))
    values = np.array([function(*arguments) for arguments in product(points, *others)])
    if name == "div":
        values = np.where(np.sign(others[0]).prod(axis=0) > 0, values, np.nan)
    values[~np.isfinite(values)] = np.nan
    return np.array([values.min(axis=0), values.max(axis=0)])
