"""What a user who evaluates by hand wants of the models' next proposals."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from heritable.native import WordRows


@dataclass(frozen=True)
class Request:
    """It lasts for one ask, and is never saved. Genomes are in the normal form."""

    count: int
    pending: WordRows  # every point whose score is awaited, whoever proposed it
    earlier: WordRows  # the points that were scored before this stage, oldest first
    known_count: int  # of those, how many the run has not paid for
    hold: Callable[[WordRows], WordRows] | None  # gives the fixed variables their values
    allows: Callable[[WordRows], NDArray[np.bool_]] | None  # whether points meet the rules
