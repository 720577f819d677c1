"""One-point crossover of an infinite population in O(N 2**N), by equation 4.

Parents are drawn independently, so the children of cut k are the product of two marginals: of
the first k bits and of the rest. `weights[k - 1]` is the chance that a mating uses cut k.
"""

from collections.abc import Iterator

import numpy as np

from heritable.theory.checks import Floats

TILE = 2**15  # Children are summed over all cuts this many at a time, to stay in the CPU's cache.


def marginals(heads: Floats, tails: Floats) -> Iterator[tuple[Floats, Floats]]:
    """For cuts 1, 2, ...: `heads` totalled by what is left of the cut, `tails` by what is right."""
    lefts = []
    while heads.shape[-1] > 2:
        heads = heads[..., 0::2] + heads[..., 1::2]
        lefts.append(heads)
    while lefts:
        half = tails.shape[-1] // 2
        tails = tails[..., :half] + tails[..., half:]
        yield lefts.pop(), tails


def splice(heads: Floats, tails: Floats, weights: Floats) -> Floats:
    """Join a head from each row of `heads` to a tail from that row of `tails`; sum over cuts."""
    # Zipping stops at the last weight, which is how cuts are confined to the trait.
    cuts = [
        (weight, left.T, right)
        for weight, (left, right) in zip(weights, marginals(heads, tails), strict=False)
        if weight
    ]
    children = np.zeros(heads.shape[1])
    for start in range(0, len(children), TILE):
        tile = children[start : start + TILE]
        for weight, left, right in cuts:
            # The tile is some whole rows of this cut's table of heads by tails, or part of one.
            row, column = divmod(start, right.shape[1])
            rows = max(1, TILE // right.shape[1])
            tile += np.dot(
                weight * left[row : row + rows], right[:, column : column + TILE]
            ).ravel()
    return children


def cross_between(first: Floats, second: Floats, weights: Floats) -> Floats:
    """The crossed children, of both kinds, of one parent from `first` and one from `second`."""
    parents = np.stack([first, second])
    return splice(parents, parents[::-1], weights / 2)


def uncrossed(weights: Floats) -> float:
    """The chance that a mating uses no cut. Rounding must not take it below zero."""
    return max(0.0, 1 - float(weights.sum()))


def cross(parents: Floats, weights: Floats) -> Floats:
    """The children when every pair crosses at the same rates."""
    if not weights.any():
        return parents
    children = splice(parents[None], parents[None], weights)
    children += uncrossed(weights) * parents
    return children


def cross_coded(parents: Floats, rates: Floats, cuts: int) -> Floats:
    """The children when a pair crosses at the mean of the `rates` that its last bits stand for.

    The mean is a sum of one term per parent, so the sum over pairs still factorises: one parent
    is weighted by its rate and the other is not.
    """
    if cuts == 0:
        return parents
    by_gene = parents.reshape(-1, len(rates))
    willing = (by_gene * rates).ravel()
    children = cross_between(willing, parents, np.full(cuts, 1 / cuts))
    children += (by_gene * np.maximum(0, 1 - (rates + willing.sum()) / 2)).ravel()
    return children
