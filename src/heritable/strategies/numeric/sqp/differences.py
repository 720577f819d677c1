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

    @classmethod
    def at(cls, region: Region, point: Floats, outputs: Floats, nudges: Floats) -> "Differences":
        jacobian = np.full((len(outputs), len(point)), np.nan)
        return cls(region, point, outputs, nudges, jacobian, np.arange(len(point)))

    def probes(self) -> FloatRows:
        steps = np.diag(self.region.inwards(self.point, self.nudges))[self.variables]
        return self.region.rounded(self.point + steps)

    def take(self, probes: FloatRows, outputs: FloatRows) -> bool:
        """Returns whether the Jacobian is as complete as it will be."""
        variables = self.variables
        runs = (probes - self.point)[np.arange(len(variables)), variables]
        slopes = (outputs - self.outputs).T / runs
        earlier = self.jacobian[:, variables]
        self.jacobian[:, variables] = np.where(np.isfinite(slopes), slopes, earlier)
        is_lacking = np.isnan(self.jacobian[np.isfinite(self.outputs)]).any(axis=0)
        if self.has_turned or not is_lacking.any():
            return True
        self.has_turned = True
        self.nudges = np.where(is_lacking, -self.nudges, self.nudges)
        self.variables = np.flatnonzero(is_lacking)
        return False
