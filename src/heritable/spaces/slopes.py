"""From slopes that are shaped like a point to slopes by gene."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from heritable.errors import ScoreError
from heritable.native import FloatRows, Words
from heritable.spaces.base import Space, Variable
from heritable.spaces.box import Reals
from heritable.spaces.named import Named

MOST_WITH_JACOBIANS = 1000  # variables; SQP takes no more, and nothing else has a use for them


def is_differentiable(variable: Variable, space: Space) -> bool:
    """Whether it is made of reals, and is the whole point or has a key of its own there."""
    has_place = variable.space is space or (
        isinstance(space, Named) and variable.name in space.keys
    )
    return has_place and isinstance(variable.space, Reals)


def slopes_by_gene(space: Space, genome: Words, given: Any, rows: int, name: str) -> FloatRows:
    """Of `rows` outputs, with a column for each word of the genome, and NaN where none is given.

    Raises ScoreError, which calls them `name`, if they are not shaped like the point.
    """
    if isinstance(space, Named):
        if not isinstance(given, Mapping):
            raise ScoreError(f"{name} must be a dict like the point, not {type(given).__name__}")
        if strangers := [key for key in given if key not in space.keys]:
            raise ScoreError(f"{name} has the key {strangers[0]!r}, which is not a variable")
    slopes = np.full((rows, space.width), np.nan)
    variables = space.variables
    are_active = space.active(genome[None])[0] if len(variables) > 1 else [True]
    for variable, is_active in zip(variables, are_active, strict=True):
        reals = variable.space
        words = slice(variable.offset, variable.offset + reals.width)
        if not is_active:
            slopes[:, words] = 0
        elif isinstance(reals, Reals) and is_differentiable(variable, space):
            own = given if reals is space else given.get(variable.name)
            if own is None:
                continue
            title = name if reals is space else f"{name} for {variable.name!r}"
            slopes[:, words] = _as_rows(own, rows, reals.dtype.shape, title)
            if reals.log:
                slopes[:, words] *= np.exp(genome[words].view(np.float64))
            elif reals.stepped:
                slopes[:, words] *= reals.step
    slopes[np.isinf(slopes)] = np.nan
    return slopes


def _as_rows(given: Any, rows: int, shape: tuple[int, ...], name: str) -> FloatRows:
    """Axes of length 1 do not count, and a flat row will do for a point with several axes."""
    try:
        values = np.asarray(given)
    except ValueError:
        raise ScoreError(f"{name} has rows of unequal length") from None
    if values.dtype.kind not in "iuf":
        raise ScoreError(f"{name} must hold real numbers, not {values.dtype.name}")
    size = int(np.prod(shape))
    if values.shape == () and np.isnan(values):
        return np.full((rows, size), np.nan)
    if _long_axes(values.shape) not in (_long_axes((rows, *shape)), _long_axes((rows, size))):
        expected = (rows, *shape) if rows > 1 else shape
        raise ScoreError(f"{name} has shape {values.shape}; expected {expected}")
    return values.reshape(rows, size)


def _long_axes(shape: tuple[int, ...]) -> list[int]:
    return [length for length in shape if length != 1]
