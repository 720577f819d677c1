"""What the repeated scores of a point mean. These functions read the record and change nothing."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from enum import Enum, auto
from fractions import Fraction

import numpy as np

from heritable.engine.rechecks.outliers import is_outlier, median, outliers
from heritable.engine.rechecks.record import Measurement, Record, Repeats, Score
from heritable.native import Floats
from heritable.pool import TIMES_EVALUATED, VIOLATION

PASS_FAIL_CHECKS = 40  # before scores of 0 and 1 are taken to repeat, as they often do by chance
MOST_SCREENINGS = 4  # evaluations of one candidate

_ROUNDING, _SINGLE_PRECISION_ROUNDING = 1e-9, 1e-5  # as fractions of the score
_CANCELLATION, _LARGEST_TERM = 1e-11, 100.0
_FEWEST_TYPED_DIGITS = 2
_AGREEING = 3  # equal scores in a row that prove a change
_DISTINCT, _SWITCHES = 3, 4  # new scores, or moves from one score to another, that prove noise
_LONGEST_RUN, _BUDGET_PER_RUN = 40, 25  # more equal scores, if they are coarse
_PROVING_PASSES = 5  # checks after which even coarse scores are known to repeat
_FAR = 4  # times the spread of costs
_MOST_OUTLIERS = 0.3  # as a share of the checks, beyond which they are noise
_MOST_FAILURES = 8
_SURPRISING = 4  # standard deviations
_LEAST_LEAP = 10  # standard deviations


class Verdict(Enum):
    UNDECIDED = auto()  # until the point has been evaluated again
    REPEATS = auto()
    OUTLIER = auto()
    CHANGE = auto()
    NOISE = auto()


# Comparing scores


def agree(first: Iterable[float], second: Iterable[float], scale: float) -> bool:
    """Whether two rows of numbers differ by rounding alone.

    A number near zero may be what is left of larger terms, whose size `scale` suggests.
    """
    floor = _CANCELLATION * min(abs(scale), _LARGEST_TERM)
    for a, b in zip(first, second, strict=True):
        if a != b:
            single = all(abs(v) < 2**24 and v % 1 and v == float(np.float32(v)) for v in (a, b))
            share = _SINGLE_PRECISION_ROUNDING if single else _ROUNDING
            if not math.isclose(a, b, rel_tol=share, abs_tol=floor):
                return False
    return True


def are_same(first: Score, second: Score, scale: float) -> bool:
    return agree((first.violation, first.cost), (second.violation, second.cost), scale)


def rows_agree(fresh: Floats, stored: Floats, scale: float) -> bool:
    """The same for rows of a pool's scores. A guard's refusal agrees with any violation."""
    if fresh[TIMES_EVALUATED] == 0:
        return bool(stored[VIOLATION] > 0)
    one, other = (np.delete(row, TIMES_EVALUATED).tolist() for row in (fresh, stored))
    return agree(one, other, scale)


def is_rounding_of(stored: Floats, fresh: Floats) -> bool:
    """Whether a row of scores is another, written down to a few digits."""
    for typed, exact in np.delete([stored, fresh], TIMES_EVALUATED, axis=1).T.tolist():
        digits = len(Decimal(repr(typed)).normalize().as_tuple().digits)
        if float(f"{exact:.{max(digits, _FEWEST_TYPED_DIGITS)}g}") != typed:
            return False
    return True


def is_coarse(cost: float) -> bool:
    """Whether it is a count, a share of trials or a rounded reading, which chance may repeat."""
    return math.isfinite(cost) and float(Fraction(cost).limit_denominator(10_000)) == cost


def are_pass_or_fail(costs: Floats) -> bool:
    return bool(((costs == 0) | (abs(costs) == 1)).all())


def is_failure(score: Score, record: Record) -> bool:
    """Whether it is no score, or looks like a penalty that the fitness has given by mistake."""
    return not score.is_usable or score.cost > record.penalty_above


def least_leap(record: Record) -> float:
    """Noise explains any smaller gain."""
    return _LEAST_LEAP * record.deviation


# A point that is expected to repeat its score


@dataclass(frozen=True)
class Suspicions:
    """What a diagnosis allows for, besides the record."""

    noise: bool
    budget: int
    checks: int  # made so far
    is_second_point: bool  # whether another point has just failed to repeat its score


@dataclass(frozen=True)
class Diagnosis:
    verdict: Verdict
    scores: list[Score]  # each that differed from the one before


@dataclass
class _Run:
    """Equal scores in a row."""

    score: Score
    length: int


def diagnose(repeats: Repeats, record: Record, suspicions: Suspicions) -> Diagnosis:
    """Scores that keep varying are noise, and a steady new one is a change.

    A return to the stored score shows that those in between were outliers.
    """
    runs = _runs(repeats, record)
    scores = [run.score for run in runs[1:]]
    failures = len(repeats.fresh) - sum(run.length for run in runs)
    if failures >= _MOST_FAILURES:  # a failure is no score, unless it keeps coming
        return Diagnosis(Verdict.CHANGE, repeats.fresh[-1:])
    if len(scores) >= _SWITCHES or len({score.cost for score in scores}) >= _DISTINCT:
        return Diagnosis(Verdict.NOISE if suspicions.noise else Verdict.CHANGE, scores)
    if runs[-1].length < _decisive_length(runs, record, suspicions):
        return Diagnosis(Verdict.UNDECIDED, scores)
    if not are_same(runs[-1].score, repeats.point.score, record.scale):
        return Diagnosis(Verdict.CHANGE, scores)
    if not scores or suspicions.is_second_point:
        return Diagnosis(Verdict.REPEATS, scores)
    are_common = record.outliers > 1 + _MOST_OUTLIERS * suspicions.checks
    return Diagnosis(Verdict.NOISE if suspicions.noise and are_common else Verdict.OUTLIER, scores)


def _runs(repeats: Repeats, record: Record) -> list[_Run]:
    """The first is of the stored score. Failures are left out, as are outliers from a long run."""
    runs = [_Run(repeats.point.score, 0)]
    for score in repeats.fresh:
        run = runs[-1]
        is_stray = run.length >= _AGREEING and is_outlier(score.cost, run.score.cost, record.spread)
        if are_same(score, run.score, record.scale):
            run.length += 1
        elif not (is_stray or is_failure(score, record)):
            runs.append(_Run(score, 1))
    return runs


def _decisive_length(runs: list[_Run], record: Record, suspicions: Suspicions) -> int:
    """How long the last run must be to settle the matter."""
    if len(runs) == 1:
        return 1
    stored, before, latest = runs[0].score, runs[-2].score, runs[-1].score
    is_proven = record.is_graded and record.passes >= _PROVING_PASSES and not record.streak
    crossed = latest.violation != before.violation  # a violation of 0 repeats by chance
    may_be_chance = suspicions.noise and not is_proven and (crossed or is_coarse(latest.cost))
    has_returned = are_same(latest, stored, record.scale)
    if has_returned and (is_outlier(before.cost, latest.cost, record.spread) or not may_be_chance):
        return 1
    if may_be_chance:
        longest = min(suspicions.budget // _BUDGET_PER_RUN, _LONGEST_RUN)
        # Each change or outlier that has been settled makes noise less likely.
        halvings = 1 if len(runs) > 2 else (record.changes + record.outliers) // 2
        return _AGREEING + (longest >> halvings)
    if record.outliers or record.has_penalties or record.luck:
        return _AGREEING + 1
    is_expected = record.changing or suspicions.is_second_point
    if not is_expected or abs(latest.cost - before.cost) > _FAR * record.spread:
        return _AGREEING
    # A change is no surprise, and each evaluation delays the recovery.
    return 2 if suspicions.noise and not suspicions.is_second_point else 1


# A candidate whose score was too high or too good to be believed


def judge_candidate(repeats: Repeats, record: Record, ceiling: float, to_beat: float) -> Verdict:
    """Its first cost lay above the `ceiling`, or far below the cost `to_beat`."""
    first, latest = repeats.point.score.cost, repeats.fresh[-1].cost
    if first > ceiling:
        return Verdict.OUTLIER if latest <= ceiling else Verdict.REPEATS
    # A failed call often returns 0.
    may_be_lucky = record.luck > 0 and (latest == 0 or to_beat - latest > record.luck / 2)
    if (latest > ceiling or may_be_lucky) and 1 + len(repeats.fresh) < MOST_SCREENINGS:
        return Verdict.UNDECIDED
    rounding = _SINGLE_PRECISION_ROUNDING * abs(first)
    is_worse = latest - first > max((to_beat - first) / 2, rounding, least_leap(record) / 2)
    return Verdict.OUTLIER if is_worse else Verdict.REPEATS


# The answer at the end of a run


def judge_answer(repeats: Repeats, scale: float, passes_needed: int) -> Verdict:
    """One score that differs may be an outlier. Two refute the stored one."""
    passes = sum(are_same(score, repeats.point.score, scale) for score in repeats.fresh)
    differing = len(repeats.fresh) - passes
    if differing >= 2:
        return Verdict.CHANGE
    if passes < passes_needed:
        return Verdict.UNDECIDED
    return Verdict.OUTLIER if differing else Verdict.REPEATS


# A point whose scores are noisy


@dataclass(frozen=True)
class Summary:
    """Of a point's fresh scores, without the failures and outliers."""

    score: Score  # with the mean cost
    count: int
    squares: float  # the sum of the costs' squared deviations

    @property
    def deviation(self) -> float:
        return math.sqrt(self.squares / (self.count - 1))


def summarize(repeats: Repeats, record: Record) -> Summary:
    violations, costs = _finite_scores(repeats)
    if not len(costs):
        return Summary(Score(math.inf, math.inf), 0, 0.0)
    usual = median(costs)
    with np.errstate(over="ignore", invalid="ignore"):
        offsets = costs[~outliers(costs, record.deviation, record.spread)] - usual
        shift = float(offsets.mean())
        squares = float(np.square(offsets - shift).sum())
    # Constraints may be noisy too, so they hold if they did in most evaluations.
    held = 2 * np.count_nonzero(violations) < len(violations)
    violation = 0.0 if held else float(violations.mean())
    return Summary(Score(violation, usual + shift), len(offsets), squares)


def _finite_scores(repeats: Repeats) -> tuple[Floats, Floats]:
    """The violations and the costs."""
    finite = [score for score in repeats.fresh if math.isfinite(score.cost)]
    return np.array([s.violation for s in finite]), np.array([s.cost for s in finite])


def is_steady(repeats: Repeats) -> bool:
    """Whether most of the costs are one that chance would not have repeated."""
    _, costs = _finite_scores(repeats)
    usual = median(costs)
    return 4 * int((costs != usual).sum()) <= len(costs) and not is_coarse(usual)


def violations_vary(repeats: Repeats) -> bool:
    violations, _ = _finite_scores(repeats)
    if not len(violations):
        return False
    return bool(np.ptp(violations) > _SINGLE_PRECISION_ROUNDING * violations.max())


def was_lucky(score: Score, mean: float, record: Record) -> bool:
    """Whether a single score lies further below the best `mean` than noise can explain."""
    rounding = _SINGLE_PRECISION_ROUNDING * abs(score.cost)
    margin = least_leap(record) + record.spread if record.deviation else rounding
    return margin < mean - score.cost < math.inf


def is_surprising(cost: float, measurement: Measurement, deviation: float, limit: float) -> bool:
    """Whether it lies over `limit` deviations from the mean, or more if the samples are few."""
    return abs(cost - measurement.score.cost) > limit * (1 + 4 / measurement.samples) * deviation


def judge_mean(repeats: Repeats, measurement: Measurement, record: Record) -> Verdict:
    """Several scores in a row far outside the point's own noise mean that the fitness changed."""
    costs = [score.cost for score in repeats.fresh if score.is_usable]
    deviation = max(measurement.error * math.sqrt(measurement.samples + 1), record.deviation)
    if not all(is_surprising(cost, measurement, deviation, _SURPRISING) for cost in costs):
        return Verdict.REPEATS
    if not deviation:
        needed = 6
    elif record.changing and not (record.has_penalties or record.luck):
        needed = 2
    else:
        needed = 4
    return Verdict.CHANGE if len(costs) >= needed else Verdict.UNDECIDED
