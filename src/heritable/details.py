"""What an evaluation gives a local search besides its score. It is too large to keep for long."""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from heritable.errors import ScoreError
from heritable.native import FloatRows, Floats, Ints, Struct, Words
from heritable.words import item_name

_MOST_NAMED = 5

LossName = Literal["linear", "soft_l1", "huber", "cauchy", "arctan"]

_MOST_SPARE, _SPARE_NUMBERS = 64, 2**14


@dataclass(frozen=True)
class Loss:
    """SciPy's robust losses. Residuals well below `scale` count by their squares."""

    name: LossName = "linear"
    scale: float = 1.0

    def weigh(self, residuals: Floats) -> Floats:
        """Residuals whose plain sum of squares is the loss, so that one method serves all."""
        if self.name == "linear":
            return residuals
        with np.errstate(all="ignore"):
            z = np.square(residuals / self.scale)
            match self.name:
                case "soft_l1":
                    rho = 2 * z / (np.sqrt(1 + z) + 1)
                case "huber":
                    rho = np.where(z <= 1, z, 2 * np.sqrt(z) - 1)
                case "cauchy":
                    rho = np.log1p(z)
                case _:
                    rho = np.arctan(z)
            return np.copysign(self.scale * np.sqrt(rho), residuals)

    def total(self, residuals: Floats) -> float:
        weighted = self.weigh(residuals).ravel()
        with np.errstate(over="ignore"):
            return float(np.einsum("i,i", weighted, weighted))  # the same on any count of threads


@dataclass(frozen=True, eq=False)
class Detail:
    """That of one evaluation."""

    residuals: Floats | None = None  # as they were returned, in any shape
    loss: Loss = Loss()
    mask: NDArray[np.bool_] | None = None  # of the residuals that stand for missing data, as 0
    # These are shaped like the point until the ledger keeps them. Then they are the slopes of the
    # cost, and of each constraint by its name, with a column for each word of a genome.
    gradient: Any = None
    jacobians: dict[str, Any] | None = None


@dataclass(frozen=True, eq=False)
class Linearisation:
    """The weighted residuals' Jacobian J at one point, reduced to a triangle: J'J = R'R."""

    genome: Words  # in the normal form
    genes: Ints  # the words of the genome that the columns belong to
    triangle: FloatRows  # per unit of each gene
    blurs: Floats  # for each column, the length that rounding alone could give it
    cost: float
    violation: float
    pulls: Floats  # J'r, which is 0 at a minimum
    coarseness: float  # the squared changes that the differences' own steps made in the residuals


def telling_changes(sizes: Floats, lengths: Floats, misfit: float) -> Floats:
    """For each parameter, the change that would move the residuals by the size of the whole model.

    `lengths` are those of the Jacobian's columns, and `misfit` is that of the residuals. Unlike its
    own size, this is not small for a parameter that is near 0 by chance. It is NaN if unknown.
    """
    with np.errstate(all="ignore"):
        changes = (np.max(sizes * lengths, initial=0) + misfit) / lengths
    return np.where(np.isfinite(changes) & (changes > 0), changes, np.nan)


class Details(Struct):
    """Those of the latest points and of the best, by the points' keys. It lasts through stages."""

    are_given: bool

    plain = ("by_key", "linearisation", "gradient_fault")

    def __init__(self) -> None:
        self.by_key: dict[int, Detail] = {}
        self.linearisation: Linearisation | None = None  # at the best point that has had one
        self.residual_count: int | None = None  # in this run
        self.gradient_fault: str | None = None  # a note, once a check has found one

    @property
    def latest_count(self) -> int:
        """How many residuals an evaluation gives, as a rule; 0 if it gives none."""
        sizes = (one.residuals.size for one in self.by_key.values() if one.residuals is not None)
        return max(sizes, default=0)

    def check(self, details: list[Detail | None], scores: Floats) -> None:
        """Raises ScoreError if they differ in length. A call that gives up may be shorter."""
        count = self.residual_count
        for detail, score in zip(details, scores, strict=True):
            if detail and detail.residuals is not None and math.isfinite(score):
                if count is not None and count != detail.residuals.size:
                    raise ScoreError(
                        f"the number of residuals changed from {count} to {detail.residuals.size}; "
                        "give one for every observation each time, or NaN where the model fails"
                    )
                count = detail.residuals.size
        self.residual_count = count

    def add(self, keys: list[int], details: list[Detail | None], most: int, best: int) -> None:
        """It keeps the `most` latest, and that of the key `best`.

        Small ones last longer, for a point that is asked again and gets its old score.
        """
        most = max(
            most, min(_MOST_SPARE, _SPARE_NUMBERS // (self.residual_count or _SPARE_NUMBERS))
        )
        self.are_given = True
        for key, detail in zip(keys, details, strict=True):
            self.by_key.pop(key, None)
            if detail:
                self.by_key[key] = detail
        for key in list(self.by_key)[:-most]:
            if key != best:
                del self.by_key[key]

    def never_finite(self) -> str:
        """Names the residuals that have no value at any point kept, if others have."""
        each = [one.residuals for one in self.by_key.values() if one.residuals is not None]
        each = [residuals for residuals in each if np.isfinite(residuals).any()]
        if len({residuals.shape for residuals in each}) != 1:
            return ""
        indices = np.argwhere(~np.isfinite(each).any(axis=0))
        names = [item_name("residuals", tuple(index)) for index in indices[:_MOST_NAMED].tolist()]
        if left := len(indices) - len(names):
            names.append(f"and {left:,} more")
        return f"only {', '.join(names)} had no value" if names else ""

    def forget(self) -> None:
        """The fitness has changed."""
        self.by_key = {}
        self.linearisation = None
        self.gradient_fault = None
        self.residual_count = None
