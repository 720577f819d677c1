"""The errors that end a run. Each carries the result so far."""

from typing import Any


class FitnessError(Exception):
    """The fitness failed at `x` (a batch of points, if it is vectorised), or never gave a score."""

    x: Any = None
    result: Any = None


class ScoreError(FitnessError, TypeError):
    """The fitness returned something that is not a score. `on_error="skip"` does not skip this."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C ended the run."""

    result: Any = None


class CheckpointError(ValueError):
    """A checkpoint cannot be resumed. Its arguments are the path and the cause."""

    def __str__(self) -> str:
        return "cannot resume from {}: {}. The file is unchanged".format(*self.args)
