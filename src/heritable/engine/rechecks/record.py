"""The record of the points that are scored more than once, and of what their scores have shown.

It is plain data that refers to no pool, so it lasts from one stage of a search to the next.
"""

import math
from dataclasses import dataclass, field

import numpy as np

from heritable.native import FloatRows, Floats, WordRows, Words
from heritable.pool import COST, VIOLATION, Pool


@dataclass(frozen=True, order=True)
class Score:
    """The lesser of two is the better."""

    violation: float
    cost: float

    @classmethod
    def of(cls, scores: Floats) -> "Score":
        """From a row of a pool's scores."""
        return cls(scores.item(VIOLATION), scores.item(COST))

    @property
    def is_usable(self) -> bool:
        return self.cost < math.inf


@dataclass(frozen=True, eq=False)
class Point:
    """A genome, and the score that the search takes it to have."""

    genome: Words
    score: Score

    @classmethod
    def of(cls, pool: Pool, row: int) -> "Point":
        return cls(pool.words[row, : pool.space.width].copy(), Score.of(pool.scores[row]))

    def is_at(self, other: "Point | None") -> bool:
        return other is not None and np.array_equal(self.genome, other.genome)


@dataclass
class Repeats:
    """A point, and the scores that it has given since its own was called into question."""

    point: Point
    fresh: list[Score] = field(default_factory=list)


@dataclass(frozen=True)
class Measurement:
    """A point's score under noise."""

    score: Score
    samples: int
    error: float = math.nan  # the standard error of the mean cost
    is_modelled: bool = False  # if so, `samples` says how many evaluations it is worth


@dataclass(frozen=True, eq=False)
class MeasuredFront:
    """A front under noise, with a row for each point."""

    genomes: WordRows
    scores: FloatRows  # the means, as a pool has its scores
    errors: FloatRows  # the standard error of each objective
    samples: int  # of each point, at the least


@dataclass
class Record:
    """A re-evaluation carries the *ticket* of its point. Once that is closed, it goes unheard."""

    changing: bool = False  # whether the fitness is said or has been seen to change

    repeats: dict[int, Repeats] = field(default_factory=dict)  # by ticket
    tickets: int = 0

    # The yardsticks by which scores are judged
    scale: float = 0.0  # an early cost, which suggests what rounding may do
    spread: float = 0.0  # between points: the widest interquartile range of recent costs so far
    deviation: float = 0.0  # of the noise
    is_graded: bool = False  # whether any cost has been other than -1, 0 or 1

    # Scores that repeated
    passes: int = 0  # of routine checks
    has_passed: bool = False  # any check, a final one included
    confirmed: Point | None = None  # the best point that has repeated its score

    # Scores that did not
    has_differed: bool = False
    has_noisy_constraints: bool = False
    outliers: int = 0  # that routine checks have met
    penalty_above: float = math.inf  # finite once a high cost has proved false
    luck: float = 0.0  # by how much a lucky cost was too low, at the least
    changes: int = 0  # that checks have found
    streak: int = 0  # of changes with no passed check between them
    last_change: int = 0  # by the watch's clock
    period: int = 0  # between the last two changes

    # The answer
    measurement: Measurement | None = None
    gained_at: int = 0  # when its mean last fell by more than noise can explain
    checked_at: int = -1  # the count of evaluations that the last final check stands for
    correction: Score | None = None  # what that check found, if it refuted the stored score
    is_refuted: bool = False  # by any final check since the fitness was last known to change

    def open(self, point: Point) -> int:
        """Returns the ticket."""
        self.tickets += 1
        self.repeats[self.tickets] = Repeats(point)
        return self.tickets

    def close(self, ticket: int | None) -> None:
        if ticket is not None:
            self.repeats.pop(ticket, None)

    @property
    def has_penalties(self) -> bool:
        return self.penalty_above < math.inf

    @property
    def loudness(self) -> float:
        """The noise as a share of the spread between points."""
        return self.deviation / self.spread if self.spread else math.inf

    @property
    def samples(self) -> int:
        """The evaluations behind the answer's score under noise."""
        return self.measurement.samples if self.measurement else 0

    @property
    def is_modelled(self) -> bool:
        return bool(self.measurement and self.measurement.is_modelled)

    @property
    def error(self) -> float:
        return self.measurement.error if self.measurement else math.nan

    def note_change(self, survivor: Point) -> None:
        """A check has found one, and given this point its new score."""
        self.changing = True
        self.changes += 1
        self.streak += 1
        self.confirmed = survivor if survivor.score.is_usable else None

    def note_pass(self, point: Point) -> None:
        if self.confirmed is None or point.score <= self.confirmed.score:
            self.confirmed = point
        self.has_passed = True
        self.streak = 0

    def forget(self, clock: int) -> None:
        """The fitness has changed. What remains is what is known of its ways."""
        self.repeats.clear()
        self.confirmed = None
        self.penalty_above = math.inf
        self.period = clock - self.last_change
        self.last_change = clock
        self.measurement = None
        self.checked_at = -1
        self.is_refuted = False
