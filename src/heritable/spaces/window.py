"""Where a search begins within bounds that are infinite, or that are wide beside a `scale`.

A variable's *window* stands in for its range. Random points come from it and first steps are shares
of it, while only the bounds limit where a search may go. Most variables have their range as their
window, and the others are called *open*.
"""

import numpy as np

from heritable.native import Floats

SCALES_PER_WINDOW = 10  # as a search's first steps are about a tenth of a range
FARTHEST = 1e100  # stands for infinity, so that squares and differences stay finite
_NARROWEST = 1e-12  # as a share of the start, for the window to hold enough floats


def default_scale(start: Floats) -> Floats:
    return np.maximum(abs(start) / SCALES_PER_WINDOW, 1)


def window_about(start: Floats, scale: Floats, low: Floats, high: Floats) -> tuple[Floats, Floats]:
    """It has `start` in the middle, unless it must be moved to fit within the bounds."""
    width = np.maximum(SCALES_PER_WINDOW * scale, _NARROWEST * abs(start))
    is_open = width < high - low
    width = np.where(is_open, width, 0)
    least = np.clip(start - width / 2, low, high - width)
    most = np.minimum(least + width, high)
    return np.where(is_open, least, low), np.where(is_open, most, high)
