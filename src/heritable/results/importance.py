"""Which variables mattered: total effects (Jansen, 1999) in a model of the scored points."""

from collections.abc import Iterator

import numpy as np

from heritable.native import FloatRows, Floats, Ints, WordRows
from heritable.spaces import Space
from heritable.strategies.surrogate.gaussian_process import Hyperparameters, Warps, one_blas_thread
from heritable.strategies.surrogate.observations import penalties
from heritable.words import item_name

MOST_FEATURES = 400
_TOO_MANY = f"importance takes at most {MOST_FEATURES} variables and labels, not {{:,}}"
_MOST_CONSIDERED, _MOST_MODELLED = 3000, 250  # points
_FEWEST_POINTS = 5
_LEAST_OFFSET = 0.03  # of the warp, or the model would attend to the last digits of the best points
_FITTING_STEPS, _SHUFFLES = 25, 8


def importance(space: Space, genomes: WordRows, costs: Floats) -> dict[str, float]:
    """Each variable's share of the cost's variation over the region searched, with interactions.

    The shares sum to 1, or are all 0 if the cost never varied. `costs` may have a column for each
    objective, whose shares are averaged. Failures and penalties are left out.
    """
    if space.length > MOST_FEATURES:
        raise ValueError(_TOO_MANY.format(space.length))
    costs = np.column_stack([costs])
    rows = np.flatnonzero(np.isfinite(costs).all(axis=1) & ~penalties(costs))
    if len(rows) < _FEWEST_POINTS:
        raise ValueError(f"importance needs {_FEWEST_POINTS} points with a score, not {len(rows)}")
    rng = np.random.default_rng(0)
    rows = rng.permutation(rows)[:_MOST_CONSIDERED]
    blocks = dict(_features(space, np.ascontiguousarray(genomes[rows, : space.width])))
    # A model takes the numbers first.
    names = sorted((n for n in blocks if blocks[n].size), key=lambda n: blocks[n].shape[1] > 1)
    shares = np.zeros(len(names))
    widths = [blocks[name].shape[1] for name in names]
    if sum(widths) > MOST_FEATURES:
        raise ValueError(_TOO_MANY.format(sum(widths)))
    if names:
        features = np.hstack([blocks[n] for n in names])
        groups = np.repeat(range(len(names)), widths)
        spread = _spread_out(features)
        with one_blas_thread():
            for column in costs[rows[spread]].T:
                shares += _total_effects(features[spread], column, groups, widths.count(1), rng)
    found = dict(zip(names, (shares / (shares.sum() or 1)).tolist(), strict=True))
    return {name: found.get(name, 0.0) for name in blocks}


def _features(space: Space, genomes: WordRows) -> Iterator[tuple[str, FloatRows]]:
    """Each variable's name, and columns that describe it and vary over a range of 1."""
    for name, leaf, own, are_active in space.by_variable(genomes):
        for index, columns in leaf.features(own):
            yield item_name(name, index), _scaled(columns, are_active)


def _scaled(columns: np.ndarray, active: np.ndarray) -> FloatRows:
    """Without the constant columns. Where the variable is idle, it has its mean."""
    if not active.any():
        return np.zeros((len(columns), 0))
    columns = columns.astype(float)
    ranges = np.ptp(columns[active], axis=0)
    centred = np.where(active[:, None], columns - columns[active].mean(axis=0), 0)
    return centred[:, ranges > 0] / ranges[ranges > 0]


def _spread_out(features: FloatRows) -> Ints:
    """Rows that cover the region evenly, as a search leaves most of its points in a few spots."""
    chosen = [0]
    clearances = np.full(len(features), np.inf)
    while len(chosen) < _MOST_MODELLED:
        clearances = np.minimum(clearances, ((features - features[chosen[-1]]) ** 2).sum(axis=1))
        if not clearances.any():
            break
        chosen.append(int(np.argmax(clearances)))
    return np.array(chosen)


def _total_effects(
    features: FloatRows, costs: Floats, groups: Ints, numbers: int, rng: np.random.Generator
) -> Floats:
    """As shares: the mean square change of the prediction when one variable is drawn afresh."""
    effects = np.zeros(groups[-1] + 1)
    if costs.min() == costs.max():
        return effects
    costs = costs / np.abs(costs).max()
    features = features - features[np.argmin(costs)]
    posterior = Hyperparameters(groups, numbers).fit(
        features, Warps.of(costs, _LEAST_OFFSET), _FITTING_STEPS
    )

    def predict(points: FloatRows) -> Floats:
        return posterior.unwarp(posterior.predict(points)[0]).clip(costs.min(), costs.max())

    usual = predict(features)
    for group in np.tile(range(len(effects)), _SHUFFLES if len(effects) < 50 else 2):
        shuffled = features.copy()
        shuffled[:, groups == group] = rng.permutation(features[:, groups == group])
        effects[group] += np.mean((predict(shuffled) - usual) ** 2)
    return effects / (effects.sum() or 1)
