"""A Jacobian by forward differences."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from heritable.native import FloatRows, Floats, Ints
from heritable.strategies.numeric.sqp.region import Region


def are_lacking(jacobian: FloatRows, outputs: Floats) -> NDArray[np.bool_]:
    """For each variable, whether the slope of any output that has a value is unknown."""
    return np.asarray((np.isnan(jacobian) & np.isfinite(outputs)[:, None]).any(axis=0))


@dataclass
class Differences:
    """A variable whose probe lacks an output gets a second one, on the other side."""

    region: Region
    point: Floats
    outputs: Floats
    nudges: Floats  # with their signs
    jacobian: FloatRows  # NaN where it is unknown
    variables: Ints  # that are being probed
    has_turned: bool = False
    is_complete: bool = False

    @classmethod
    def at(
        cls, region: Region, point: Floats, outputs: Floats, nudges: Floats, given: FloatRows | None
    ) -> "Differences":
        """A variable whose slopes are all `given` is not probed."""
        if given is None:
            jacobian = np.full((len(outputs), len(point)), np.nan, order="F")
            return cls(region, point, outputs, nudges, jacobian, np.arange(len(point)))
        variables = np.flatnonzero(are_lacking(given, outputs))
        return cls(region, point, outputs, nudges, given.copy(), variables)

    def probes(self) -> FloatRows:
        steps = np.diag(self.region.inwards(self.point, self.nudges))[self.variables]
        return self.region.rounded(self.point + steps)

    def take(self, probes: FloatRows, outputs: FloatRows) -> bool:
        """Returns whether the Jacobian is as complete as it will be."""
        variables = self.variables
        runs = (probes - self.point)[np.arange(len(variables)), variables]
        for variable, own, run in zip(variables, outputs, runs, strict=True):
            slopes = (own - self.outputs) / run
            np.copyto(self.jacobian[:, variable], slopes, where=np.isfinite(slopes))
        is_lacking = are_lacking(self.jacobian, self.outputs)
        if self.has_turned or not is_lacking.any():
            self.is_complete = True
            return True
        self.has_turned = True
        self.nudges = np.where(is_lacking, -self.nudges, self.nudges)
        self.variables = np.flatnonzero(is_lacking)
        return False

    def update(self, point: Floats, outputs: Floats, units: Floats, weight: float) -> None:
        """Broyden's update (1965). With a `weight` of 1, the Jacobian then fits this point."""
        step = point - self.point
        surprise = np.nan_to_num(outputs - self.outputs - self.jacobian @ step)
        shares = step / units**2
        for variable, share in enumerate(weight * shares / (shares @ step)):
            self.jacobian[:, variable] += share * surprise
