"""What ran, for how long and why."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class StageReport:
    """One search of a run.

    method: its name, such as "Bayesian optimisation".
    evaluations: how many were made while it ran.
    reason: why it was chosen.
    parts: for the last stage of a search for numbers, how many candidates each part made.
    finder: of those, the part that last improved the best point by more than rounding.
    """

    method: str
    evaluations: int
    reason: str
    parts: dict[str, int] = field(default_factory=dict, compare=False)
    finder: str | None = field(default=None, compare=False)
