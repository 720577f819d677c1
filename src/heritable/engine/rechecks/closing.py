"""The one evaluation that checks a finished run's answer."""

import math

import numpy as np

from heritable.native import Floats, Struct


class Closing(Struct):
    """Its calls are counted apart from the search's, which therefore goes on as if unchecked.

    A run that is resumed after a check has passed makes no other. That way it stays within its
    budget, counts every call, and still ends just as an uninterrupted run does.
    """

    calls: int
    invalid: int  # calls that gave no usable score
    passed: bool
    failed: bool  # at any time since the fitness was last known to change
    at: int  # the search's count of evaluations, at the last check
    fresh: Floats  # the violation and cost found then; infinite if they were unusable

    def __init__(self) -> None:
        self.at, self.fresh = -1, np.full(2, math.inf)

    def forget(self) -> None:
        self.passed, self.failed, self.at = False, False, -1

    def correction(self, nfev: int) -> Floats | None:
        """The scores to report in place of the best point's own, if those were just refuted."""
        refuted = self.at == nfev and self.failed and not self.passed
        return self.fresh if refuted and self.fresh[-1] < math.inf else None
