"""The rows to fit, in the form that the interpreter reads."""

import math
from collections.abc import Sequence

import numpy as np

from heritable.formulas.custom import Custom
from heritable.formulas.interpreter import BLOCK, column, in_blocks
from heritable.native import FloatRows, Floats, Ints, Struct, compiled

_EXACT = 1e-18
_MOST_SEARCHED = 32  # blocks
# A curve fits noise far more readily than a sum or a product does, so it costs as several nodes.
_FUNCTION_NODES = 5
_FEW_ROWS = 20  # below which that charge would hide every curve from the front


class Data(Struct):
    """Distinct rows in a random order, so that any stretch of blocks is a fair sample.

    A row's `weight` multiplies its residual, and is scaled so that a mean over blocks of the
    summed squares is the share of the target's variance that is missed. That is the *loss*.
    """

    blocks: FloatRows  # the variables, the target and the weight
    columns: int
    exact: float  # the loss below which a fit differs from the data only by rounding
    function_cost: float  # added to log(loss) for each function besides + - *
    searched: int  # the blocks that the search looks at; the rest only refine its constants
    steps: Floats  # each column's range, in units of the median gap between its values

    def __init__(
        self,
        X: FloatRows,
        y: Floats,
        weights: Floats,
        rng: np.random.Generator,
        customs: Sequence[Custom] = (),
    ) -> None:
        self.customs = customs  # the user's own functions
        table = _distinct(X, y, weights)
        table = table[_shuffled(table[:, :-2], rng)]
        self.rows = len(table)
        self.columns = X.shape[1]
        blocks = -(-len(table) // BLOCK)
        self.searched = min(blocks, _MOST_SEARCHED)
        # A node must lower chi-squared by this much to be more than a search finds by chance.
        by_chance = 1 + math.log(self.rows) / 4
        self.node_cost = max(by_chance, 8 / self.rows**0.3)  # Few rows are far easier to fit.
        self.function_cost = _FUNCTION_NODES * by_chance / max(self.rows, _FEW_ROWS)
        self.X = table[:, :-2]
        self.y = table[:, -2]
        self.given = table[:, -1] / table[:, -1].sum()
        self.steps = np.array([_steps(values) for values in self.X.T])
        self.blocks = in_blocks(table)
        self.weigh(np.ones(self.rows))

    def weigh(self, factors: Floats) -> None:
        """Multiply the given weights by these, in place of any earlier factors."""
        self.shares = self.given * factors / (self.given @ factors)
        kept = self.X[self.shares > 0]  # An outlier's fault may be in its inputs.
        self.ranges = kept.min(axis=0), kept.max(axis=0)
        self.mean = float(np.clip(self.shares @ self.y, self.y.min(), self.y.max()))
        self.spread = math.sqrt(self.shares @ (self.y - self.mean) ** 2) or abs(self.mean) or 1.0
        self.exact = max(_EXACT, (1e-15 * self.mean / self.spread) ** 2)
        weights = np.zeros(len(self.blocks) * BLOCK)
        weights[: self.rows] = np.sqrt(self.shares * len(self.blocks)) / self.spread
        self.blocks[:, -BLOCK:] = weights.reshape(-1, BLOCK)

    @compiled(inline=True)
    def target(self, block: int) -> Floats:
        return column(self.blocks, block, self.columns)

    @compiled(inline=True)
    def weight(self, block: int) -> Floats:
        return column(self.blocks, block, self.columns + 1)


def _distinct(X: FloatRows, y: Floats, weights: Floats) -> FloatRows:
    """Repeated rows are merged, so that a weight of 2 and a row given twice are the same."""
    counts = weights > 0
    table = np.zeros((np.count_nonzero(counts), X.shape[1] + 2))
    table[:, :-2] = X[counts]
    table[:, -2] = y[counts]
    whole_rows = table.view(np.dtype((np.void, table[0].nbytes))).ravel()
    _, firsts, places = np.unique(whole_rows, return_index=True, return_inverse=True)
    table = table[firsts]
    table[:, -1] = np.bincount(places, weights[counts])
    return table


def _steps(values: Floats) -> float:
    gaps = np.diff(np.unique(values))
    return float(gaps.sum() / np.median(gaps)) if len(gaps) else 0.0


def _shuffled(X: FloatRows, rng: np.random.Generator) -> Ints:
    """The search's sample includes each column's extremes, where a formula may have no value."""
    keys = rng.random(len(X))
    sample = _MOST_SEARCHED * BLOCK
    if len(X) > sample:
        extremes = np.concatenate([X.argmin(axis=0), X.argmax(axis=0)])
        keys[extremes] *= 0.9 * sample / len(X)
    return np.argsort(keys)
