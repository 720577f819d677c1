"""How finely outputs can be told apart, as simulators round what they read and write."""

from dataclasses import dataclass

import numpy as np

from heritable.native import FloatRows, Floats

# Steps along one line, in the trust region's units. An exact output shows even the first.
LADDER = np.array([1e-9, 3e-6, 5e-5, 1e-3])
_FINEST, _COARSEST = 1e-8, 1e-2  # steps for differences
_COARSEST_FOR_RESIDUALS = 0.03
_NOISY = 1e-5  # a change of the cost by this share, at the first rung
_LEAST_RISE = 100  # of a difference, in rounding errors
_LEAST_COST_ERROR = 0.01  # of what its slope suggests, as a cost near 0 may be a difference


def looks_exact(base: Floats, first_rung: Floats, count: int) -> bool:
    """Whether the least step changed the outputs, and by no more than a slope could.

    Those from `count` on are residuals, some of which may depend on no variable.
    """
    rises = abs(first_rung - base)
    is_seen = (rises[:count] != 0).all() and np.mean(np.append(rises[count:] != 0, 1)) >= 0.5
    return bool(is_seen and not rises[0] > _NOISY * abs(base[0]))


@dataclass
class Resolution:
    """Each output's rounding error, and the steps for differences that stay above it."""

    errors: Floats
    nudges: Floats | float = _FINEST
    measured_at: FloatRows | None = None  # the size and the slope of each output there

    @classmethod
    def from_ladder(cls, base: Floats, rungs: FloatRows) -> "Resolution":
        """From the outputs at a point and at the steps of the `LADDER` from there."""
        rises = np.nan_to_num(rungs - base)
        straight = np.outer(LADDER / LADDER[-1], rises[-1])
        errors = abs(rises - straight).max(axis=0)
        is_coarse = (rises[:-1] == 0).all(axis=0)
        errors[is_coarse] = abs(rises[-1, is_coarse]) / 2
        errors[(rises[0] != 0) & (abs(rises[0]) < abs(rises[1:3]).min(axis=0) / 100)] = 0
        if not errors.any():
            return cls(errors, _FINEST if rises.any() else _COARSEST)
        slopes = abs(rises[-1]) / LADDER[-1]
        blurs = (errors / slopes)[(errors > 0) & (slopes > 0)]
        if not len(blurs) or (slopes[0] == 0 and np.isfinite(base[0])):
            return cls(errors, _COARSEST)
        return cls(errors, float(np.clip(np.sqrt(np.median(blurs)), _FINEST, _COARSEST)))

    @property
    def is_exact(self) -> bool:
        return not self.errors.any() and np.max(self.nudges) == _FINEST

    def errors_at(self, values: Floats, slopes: Floats) -> Floats:
        """Rounding is to so many digits as a rule, so the errors shrink with the outputs."""
        errors = self.errors[: len(values)]
        if not errors.any():
            return errors
        now = np.array([abs(values), slopes])
        if self.measured_at is None:
            self.measured_at = now
        ratios = np.nan_to_num(now / self.measured_at, posinf=0)
        shrinkage = np.minimum(ratios.max(axis=0), 1)
        shrinkage[0] = max(ratios[0, 0], _LEAST_COST_ERROR * shrinkage[0])
        return errors * shrinkage

    def balance(self, errors: Floats, slopes: Floats, weights: Floats, bends: Floats) -> None:
        """Choose the steps at which the Lagrangian's rounding and its curvature do equal harm."""
        if errors.any():
            least = _LEAST_RISE * np.nan_to_num(errors / slopes, posinf=0)[weights > 0].max()
            nudges = np.maximum(np.sqrt(weights @ errors / bends), least)
            self.nudges = nudges.clip(_FINEST, _COARSEST)

    def balance_residuals(self, slopes: Floats, first: int) -> None:
        """Likewise for the outputs from `first` on, whose columns are about as curved as steep."""
        if error := np.linalg.norm(self.errors[first:]):
            self.nudges = np.sqrt(error / slopes).clip(_FINEST, _COARSEST_FOR_RESIDUALS)
