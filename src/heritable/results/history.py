"""The history of a run, as users see it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from heritable.native import FloatRows, Floats

COUNTS = ("generation", "nfev", "invalid", "changes")
SCORES = ("best", "leader", "mean")


def by_evaluation(
    names: list[str], rows: FloatRows, violations: Floats, costs: FloatRows
) -> FloatRows:
    """A row for each of these evaluations. The population's columns are its generation's."""
    place = {name: column for column, name in enumerate(names)}
    nfev = np.arange(1, len(costs) + 1)
    each = rows[np.searchsorted(rows[:, place["nfev"]], nfev).clip(max=len(rows) - 1)]
    each[:, place["nfev"]] = nfev
    each[:, place["invalid"]] = np.cumsum(violations == np.inf)
    for k, own in enumerate(costs.T):
        order = np.lexsort((own, violations))
        leaders = order[np.minimum.accumulate(np.argsort(order))]
        column = place[f"best_{k}" if costs.shape[1] > 1 else "best"]
        each[:, place["violation"]] = violations[leaders]
        each[:, column] = own[leaders]
    each[-1] = rows[-1]
    return each[each[:, place["violation"]] < np.inf]


def history_columns(names: list[str], rows: FloatRows, sign: float) -> dict[str, NDArray[Any]]:
    """The history as users see it."""
    columns: dict[str, NDArray[Any]] = dict(zip(names, rows.T.copy(), strict=True))
    columns |= {name: columns[name].astype(np.int64) for name in COUNTS}
    columns |= {name: sign * columns[name] + 0.0 for name in SCORES}
    for rate in ("mutation_rate", "crossover_rate"):
        parts = [column for name, column in columns.items() if name.endswith(f".{rate}")]
        if parts and rate not in columns:
            columns[rate] = np.mean(parts, axis=0)
    return columns
