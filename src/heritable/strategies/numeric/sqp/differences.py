"""A Jacobian by forward differences."""

from dataclasses import dataclass

import numpy as np

from heritable.native import FloatRows, Floats, Ints
from heritable.strategies.numeric.sqp.region import Region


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
    def at(cls, region: Region, point: Floats, outputs: Floats, nudges: Floats) -> "Differences":
        jacobian = np.full((len(outputs), len(point)), np.nan, order="F")
        return cls(region, point, outputs, nudges, jacobian, np.arange(len(point)))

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
        is_lacking = (np.isnan(self.jacobian) & np.isfinite(self.outputs)[:, None]).any(axis=0)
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
