"""What ran, for how long and why."""

from dataclasses import dataclass


@dataclass(frozen=True)
class StageReport:
    """One search of a run.

    method: its name, such as "Bayesian optimisation".
    evaluations: how many were made while it ran.
    reason: why it was chosen.
    """

    method: str
    evaluations: int
    reason: str
