"""The errors that end a run. Each carries the result so far."""

from typing import Any

IN_CONSTRAINT = "raised by a constraint"  # a note on the exception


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


class WorkerLost(Exception):
    """A worker died, or was ended for being late, during a call."""

    def __init__(self, cause: str, was_late: bool = False) -> None:
        super().__init__(cause)
        self.was_late = was_late

    def as_error(self) -> Exception:
        return TimeoutError(str(self)) if self.was_late else self
