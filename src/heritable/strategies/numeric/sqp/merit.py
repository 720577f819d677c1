"""Han's and Powell's merit function, which weighs a gain in cost against broken constraints."""

import math
from dataclasses import dataclass

import numpy as np

from heritable.native import Floats
from heritable.strategies.numeric.sqp.model import Model
from heritable.strategies.numeric.sqp.region import OutputLimits

_PER_MULTIPLIER = 1.5  # any factor above 1 makes the optimum a minimum of the merit
_LEAST_PENALTY = 0.3  # of the cost's slope, for each unit of distance from a constraint
_LONGEST_MEMORY = 3  # times the penalty that is needed now
_REPAIR_PER_PRICE = 4  # what a step that raises the cost must be worth


@dataclass(frozen=True)
class Merit:
    """The cost, and a penalty on what each constraint is missed by. Lower is better."""

    penalties: Floats
    limits: OutputLimits

    @classmethod
    def for_step(
        cls, model: Model, step: Floats, multipliers: Floats, earlier: "Merit | None"
    ) -> "Merit":
        """One that the step is expected to lower, whatever the scale of each constraint."""
        limits = model.limits
        misses = limits.misses(model.values)
        sizes = np.maximum(model.slopes, misses)
        by_distance = np.where(sizes > 0, (model.slopes[0] or 1.0) / sizes, 0.0)
        penalties = np.maximum(_PER_MULTIPLIER * abs(multipliers), _LEAST_PENALTY * by_distance)
        if earlier:
            penalties = np.clip(earlier.penalties / 2, penalties, _LONGEST_MEMORY * penalties)
        predicted = model.predict(step)
        repairs = misses - limits.misses(predicted)
        price = predicted[0] - model.values[0]
        shortfall = _REPAIR_PER_PRICE * price - penalties @ repairs
        if price > 0 and shortfall > 0 and by_distance @ repairs > 0:
            penalties += by_distance * shortfall / (by_distance @ repairs)
        return cls(penalties, limits)

    def penalty(self, outputs: Floats) -> float:
        return float(self.penalties @ self.limits.misses(outputs))

    def __call__(self, outputs: Floats) -> float:
        merit = float(outputs[0]) + self.penalty(outputs)
        return merit if merit < math.inf else math.inf
