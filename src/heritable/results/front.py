"""What a run with several objectives found."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from heritable.checks import numbers
from heritable.native import FloatRows, Ints
from heritable.pool import COST, OBJECTIVES
from heritable.results.compromise import Compromise, most_balanced_first, read_weights
from heritable.results.evaluations import Evaluations
from heritable.results.hypervolume import hypervolume
from heritable.results.result import Result

_OF_ONE_OBJECTIVE = ("best", "leader", "mean", "std")  # columns of the history


@dataclass(kw_only=True, eq=False, repr=False)
class Front(Result):
    """A `Result` whose `x` and `fun` have a row for each point that no other dominates.

    Rows run from the best first objective to the worst. If no point was feasible, they are the
    least violating ones. `scores` has a column per objective. Once a noisy front has been measured,
    `fun_error` has the standard error of each mean in `fun`.
    """

    fun: FloatRows  # type: ignore[assignment]
    fun_error: Any
    snapshot_costs: dict[int, FloatRows]

    @cached_property
    def x(self) -> Any:
        return self.space.points_of(self.packed.answer.words) if len(self.fun) else None

    @cached_property
    def constraints(self) -> dict[str, Any]:
        """Each constraint by name, as an array with a row for each point."""
        return {
            one.requirement.name: one.values.reshape(len(one.points), *one.shape).copy()
            for one in self.standings
        }

    def compromise(self, weights: Any = None) -> Compromise:
        """The row whose worst objective is least bad, with its `x`, `fun` and `index`.

        Each objective counts as a share of its range on the front, so units do not matter.

        weights: how much each matters, as a list or as a dict by name, where 1 is the default.
            An objective of weight 2 is held twice as close to its best.
        """
        if not len(self.fun):
            raise ValueError("the front is empty, as no point has scored")
        index = int(self._most_balanced_first(weights)[0])
        x = self.space.present(self.space.decode(self.packed.answer.words[[index]])[0])
        return Compromise(x, self.fun[index].copy(), index)

    def _most_balanced_first(self, weights: Any = None) -> Ints:
        weights = read_weights(weights, self.objective_names, len(self.directions))
        return most_balanced_first(self.packed.signs * self.fun, weights)

    def top(self, count: int, apart: float = 0.0) -> Evaluations:
        """The front's rows from the `compromise` to the extremes, and then other points.

        apart: no two are closer than this, in the measure of `history["diversity"]`.
        """
        table = self.answer_table().take(self._most_balanced_first())
        return table.followed_by(self.evaluations.distinct()).head(count, apart)

    def to_pandas(self) -> Any:
        """The front as a DataFrame: a row per point, with its variables, objectives and outputs."""
        frame = self.answer_table().to_pandas()
        return frame.drop(columns=["error", "seconds", "changes"], errors="ignore")

    @cached_property
    def scores(self) -> FloatRows:
        usable = self.packed.members.scores[:, [COST]] < np.inf
        return np.where(
            usable, self.packed.signs * self.packed.members.scores[:, OBJECTIVES:] + 0.0, np.nan
        )

    @cached_property
    def history(self) -> dict[str, NDArray[Any]]:
        """As for a `Result`, but the scores are `best_0`, `best_1`, ..., the best so far in each
        objective, and `front_size`, the number of members that no other member dominates."""
        columns = {name: c for name, c in super().history.items() if name not in _OF_ONE_OBJECTIVE}
        for k, sign in enumerate(self.packed.signs):
            columns[f"best_{k}"] = sign * columns[f"best_{k}"] + 0.0
        return columns | {"front_size": columns["front_size"].astype(np.int64)}

    def hypervolume(self, reference: Any, of: Any = None) -> float:
        """The volume that the front, or the scores `of`, dominate up to a `reference` point.

        Large fronts of many objectives get an estimate.
        """
        reference = np.atleast_1d(numbers("reference", reference))
        if len(reference) != len(self.packed.signs):
            raise ValueError(
                f"reference has {len(reference)} values for {len(self.packed.signs)} objectives"
            )
        costs = self.packed.signs * (self.fun if of is None else of)
        return (
            hypervolume(np.atleast_2d(costs), self.packed.signs * reference) if len(costs) else 0.0
        )

    @cached_property
    def snapshots(self) -> dict[int, FloatRows]:
        """The feasible members' scores at up to 64 evenly spaced values of `nfev`."""
        return {nfev: self.packed.signs * costs for nfev, costs in self.snapshot_costs.items()}

    def plot(self) -> Any:
        """A Matplotlib figure of the front, its progress and the rates."""
        from heritable.plots.front import plot_front

        return plot_front(self)
