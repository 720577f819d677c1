"""The errors that end a run. Each carries the result so far."""

import traceback
from typing import Any

IN_CONSTRAINT = "raised by a constraint"  # a note on the exception


class FitnessError(Exception):
    """The fitness failed at `x` (a batch of points, if it is vectorised), or never gave a score."""

    x: Any = None
    result: Any = None


class ScoreError(FitnessError, TypeError):
    """The fitness returned something that is not a score. `on_error="skip"` does not skip this."""


class FailedOutside(Exception):
    """The fitness raised at an infeasible point. Its arguments are the error's text, the
    traceback, the violation and the constraints, all of which can travel back from a worker."""

    @classmethod
    def of(cls, error: Exception, violation: float, constraints: Any) -> "FailedOutside":
        return cls(*describe_error(error), violation, constraints)


def describe_error(error: BaseException) -> tuple[str, str]:
    """Its type and message, and its traceback."""
    if isinstance(error, FailedOutside):
        return error.args[:2]
    return f"{type(error).__name__}: {error}", "".join(traceback.format_exception(error))


class Interrupted(KeyboardInterrupt):
    """Ctrl-C ended the run."""

    result: Any = None


class CheckpointError(ValueError):
    """A checkpoint cannot be opened or resumed. Its arguments are the path and the cause."""

    def __init__(self, *args: Any, action: str = "resume from") -> None:
        super().__init__(*args)
        self.action = action

    def __str__(self) -> str:
        return "cannot {} {}: {}. The file is unchanged".format(self.action, *self.args)


class WorkerLost(Exception):
    """A worker died, or was ended for being late, during a call."""

    def __init__(self, cause: str, was_late: bool = False) -> None:
        super().__init__(cause)
        self.was_late = was_late

    def as_error(self) -> Exception:
        return TimeoutError(str(self)) if self.was_late else self
