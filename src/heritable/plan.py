"""What runs, and why: the only place that chooses a search.

`plan` is a pure function of the facts about a job. The engine calls it when a job begins, and again
whenever a stage ends or a fact changes, and then runs the first of the stages that it returns.
"""

import math
from dataclasses import dataclass, replace
from enum import Enum
from typing import cast

from heritable.spaces import Bits, Box, Choice, Integers, Permutation, Reals, Shares, Space
from heritable.spaces.normal_form import is_continuous
from heritable.strategies.base import Algorithm, Ensemble
from heritable.strategies.changing.tracker import Tracking
from heritable.strategies.discrete.flips import ALL_FLIPS, FLIPS
from heritable.strategies.discrete.relabellings import as_labels
from heritable.strategies.discrete.reorderings import FOR_REPEATS, REORDERINGS, has_repeats
from heritable.strategies.discrete.searches import BitSearch, LabelSearch, OrderSearch
from heritable.strategies.fronts import POPULATION, FrontSearch
from heritable.strategies.mixed.search import MixedSearch
from heritable.strategies.noisy.averaging import AveragingCmaes, AveragingCompactGA, AveragingGA
from heritable.strategies.numeric.algorithms import NumericSearch
from heritable.strategies.numeric.genes import boxes_of
from heritable.strategies.profiles import PROBES, Profiles
from heritable.strategies.surrogate.algorithm import Models, NoisyModels
from heritable.strategies.surrogate.coordinates import feature_count, number_count
from heritable.strategies.tours.strategy import Tours
from heritable.strategies.trees import TreeSearch, has_only_trees

# Models of the fitness
FEW_EVALUATIONS = 1000  # the largest budget that has them in full; at twice that it has none
MODELLED = 300  # evaluations that they choose
MODELLED_IF_TOLD = 1000
_LONGEST_CAMPAIGN = 200  # evaluations under noise, up to which races would take too many
MOST_FEATURES = 40
MOST_FEATURES_IF_TOLD = 200
_MODELLED_PER_NUMBER = 100  # beside discrete variables, where the next search soon does better
_FEWEST_MODELLED_BATCHES = 3
# SQP does better if the budget leaves so many steps, each of a Jacobian and a few trials.
_SQP_STEPS, _SQP_TRIALS = 10, 3
_GAUSS_NEWTON_STEPS = 2

# Integers
_MANY_VARIABLES = 12  # so many integers, of so few values, may well be labels
_FEW_VALUES = 128
_BUDGET_PER_PROBE = 10  # that leaves time to find out
_FEW_EVALUATIONS_PER_GENE = 100

# Noise, whose standard deviation is measured as a share of the spread of costs
_LOUD = 0.3
_LOUD_IF_DISCRETE = 0.15  # as discrete moves change the cost less than numeric ones
_NEGLIGIBLE_IF_DISCRETE = 1e-3
_LEAST_AVERAGING = 30  # evaluations per gene
_UNBUDGETED_PHASE = 1000  # evaluations per gene

# Batches. A search learns only between them, so a larger one costs quality.
_SMALL_BATCH = 4  # which costs little, and saves the models a third of their time
_AMPLE_BATCH = 32  # which makes the cost of a round small beside that of a quick fitness
_ROUNDS_PER_VARIABLE = 60  # that the budget must leave
_MOST_ROUNDS = 1200
_MOST_VECTORISED_ROUNDS = 600


class NoiseLevel(Enum):
    """Noise or drift, by whether the usual search can make headway in spite of it."""

    FAINT = "faint"
    LOUD = "loud"


@dataclass(frozen=True)
class NoiseReading:
    """What re-evaluations have shown of the noise so far."""

    taken_at: int  # evaluations
    deviation: float
    spread: float  # of the costs of different points; 0 if it is not known
    is_pass_or_fail: bool = False
    is_in_constraints: bool = False
    gained_at: int = 0  # when the answer last improved by more than noise can explain


@dataclass(frozen=True)
class Facts:
    """What is known of a job. None means that the user did not say."""

    space: Space  # in normal form, unless the algorithm is the user's
    objectives: int = 1
    algorithm: Algorithm | None = None
    budget: int | None = None
    batch_size: int | None = None
    expensive: bool | None = None
    noisy: bool | None = None
    changing: bool | None = None
    is_tour: bool = False  # whether it minimises a tour's length, and the distances are known

    # How points are evaluated
    has_constraints: bool = False
    has_residuals: bool = False
    has_gradient: bool = False
    vectorized: bool = False
    workers: int = 0
    asynchronous: bool = False

    # What the run has found out
    spent: int = 0  # evaluations before the present stage
    are_models_done: bool = False
    are_ordered: bool | None = None  # whether the order of integers means anything to the fitness
    has_changed: bool = False
    noise: NoiseLevel | None = None

    @property
    def is_default(self) -> bool:
        """Whether the search is ours to choose."""
        return self.algorithm is None

    @property
    def changes(self) -> bool:
        return bool(self.changing) or self.has_changed

    @property
    def varies(self) -> bool:
        """Whether no score repeats, because of noise or of drift."""
        return bool(self.noisy) or self.noise is not None

    @property
    def uses_distances(self) -> bool:
        """A search that steers by a tour's distances would be blind to constraints."""
        return self.is_tour and not self.has_constraints

    @property
    def offers_structure(self) -> bool:
        """Constraints withhold it, but from an explicit algorithm that cannot do without."""
        return not self.has_constraints or isinstance(self.algorithm, Tours)

    @property
    def left(self) -> int | None:
        """The evaluations that remain; or the whole budget again, for a run that outlasts it."""
        if self.budget is None or self.spent >= self.budget:
            return self.budget
        return self.budget - self.spent


@dataclass(frozen=True)
class Stage:
    """One search. It runs until its strategy is done, or a new fact calls for another."""

    method: str
    reason: str
    algorithm: Algorithm
    batch_size: int | None = None  # None leaves it to the strategy
    is_diagnostic: bool = False  # if so, its best point is no better a start than any other
    uses_gradient: bool = False


@dataclass(frozen=True)
class Plan:
    stages: tuple[Stage, ...]  # those that remain
    notes: tuple[str, ...]  # on the options that cannot be honoured
    reuses_scores: bool  # whether a repeated point gets its earlier score
    checks_repeats: bool  # whether single scores are compared; under noise they always differ
    is_slow: bool  # whether each evaluation is reported, and not each generation


def plan(facts: Facts) -> Plan:
    """Raises ValueError for facts that contradict each other."""
    _refuse_conflicts(facts)
    wants_reuse = facts.algorithm is None or bool(facts.algorithm.reuse_scores)
    # A search that steers by distances knows better than to repeat itself.
    can_reuse = not (facts.varies or facts.changes or facts.uses_distances)
    is_short = 0 < (facts.budget or 0) <= FEW_EVALUATIONS and not facts.uses_distances
    is_expensive = is_short if facts.expensive is None else facts.expensive
    may_change = facts.changing is not False or facts.has_changed
    return Plan(
        stages=tuple(_stages(facts)),
        notes=tuple(_notes(facts)),
        reuses_scores=wants_reuse and can_reuse,
        checks_repeats=may_change and not facts.varies and facts.objectives == 1,
        is_slow=is_expensive and facts.is_default,
    )


def _refuse_conflicts(facts: Facts) -> None:
    if facts.changing and facts.objectives > 1:
        raise ValueError(f"changing=True takes one objective, not {facts.objectives}")
    for name, is_set in (("noisy", facts.noisy), ("changing", facts.changing)):
        if is_set and isinstance(facts.algorithm, Ensemble):
            raise ValueError(f"{name}=True does not work with algorithm {facts.algorithm!r}")


def _notes(facts: Facts) -> list[str]:
    notes = []
    if facts.expensive and (obstacle := _obstacle_to_models(facts)):
        notes.append(f"expensive=True brought no models, as {obstacle}")
    if facts.batch_size and facts.algorithm and not facts.algorithm.takes_batch_size:
        notes.append("batch_size was not used, as the algorithm sets its own")
    if facts.has_constraints and isinstance(facts.algorithm, Tours):
        notes.append("Tours() steers by distances, and only ranks by the constraints; leave it out")
    if facts.has_gradient and (obstacle := _obstacle_to_gradient(facts)):
        notes.append(f"the gradient was not used, as {obstacle}")
    elif facts.has_gradient and _modelled(facts) > facts.spent:
        notes.append("the gradient is not used by Bayesian optimisation; see expensive=False")
    return notes


def _stages(facts: Facts) -> list[Stage]:
    algorithm = facts.algorithm
    if isinstance(algorithm, Ensemble) and algorithm.algorithm is None:
        return _stages_on_islands(facts, algorithm)
    if algorithm is not None:
        name = type(algorithm).__name__
        return [Stage(name, "it was given as algorithm=", algorithm, _batch_size(facts))]
    stages = []
    if (modelled := _modelled(facts) - facts.spent) > 0:
        stages.append(_models(facts, modelled))
        facts = replace(facts, spent=facts.spent + modelled)
    if _needs_profiles(facts):
        reason = "many integers with few values may be labels, whose order means nothing"
        stages.append(Stage("profiles", reason, Profiles(), _batch_size(facts), is_diagnostic=True))
    last = replace(_search(facts), batch_size=_batch_size(facts))
    if _uses_gradient(facts):
        last = replace(last, method=f"{last.method} with gradients", uses_gradient=True)
    return [*stages, last]


def _stages_on_islands(facts: Facts, islands: Ensemble) -> list[Stage]:
    """Each island runs what one search with its share of the budget would."""
    budget = facts.budget and -(-facts.budget // islands.count)
    alone = replace(facts, algorithm=None, budget=budget, spent=0, expensive=False)
    alone = replace(alone, batch_size=_batch_size(facts), workers=0, has_gradient=False)
    *before, last = _stages(alone)
    method = f"{last.method} on islands"
    return [*before, replace(last, method=method, algorithm=islands.running(last.algorithm))]


# Gradients


def _obstacle_to_gradient(facts: Facts) -> str | None:
    leaves = [variable.space for variable in facts.space.variables]
    if not facts.is_default:
        return "an algorithm= runs exactly as written"
    if facts.objectives > 1:
        return "there are several objectives"
    if facts.has_residuals:
        return "the residuals are differenced instead"
    if facts.changes:
        return "the fitness changes"
    if facts.noise is NoiseLevel.LOUD:
        return "the scores are too noisy"
    if not any(isinstance(leaf, Reals) and is_continuous(leaf).any() for leaf in leaves):
        return "no variable is a continuous real"
    return None


def _uses_gradient(facts: Facts) -> bool:
    return facts.has_gradient and not _obstacle_to_gradient(facts)


# Models


def _obstacle_to_models(facts: Facts) -> str | None:
    """Why the fitness cannot be modelled, however dear it is."""
    features = feature_count(facts.space)
    if not facts.is_default:
        return "an algorithm= runs exactly as written"
    if facts.changes:
        return "the fitness changes"
    if _uses_gradient(facts) and _has_only_reals(boxes_of(facts.space)):
        return "the gradient serves better"
    if features == 0:
        return "no variable is free"
    if features == float("inf"):
        return "they take no trees, and only small orders and subsets"
    if features > MOST_FEATURES_IF_TOLD:
        return f"they take {MOST_FEATURES_IF_TOLD} numbers and labels, not {features:,.0f}"
    return None


def _modelled(facts: Facts) -> int:
    """How many of the run's evaluations the models are to choose."""
    budget, space = facts.budget, facts.space
    if facts.expensive is False or facts.are_models_done or _obstacle_to_models(facts):
        return 0
    if facts.expensive:
        return min(budget or MODELLED, MODELLED_IF_TOLD)
    if budget is None or feature_count(space) > MOST_FEATURES:
        return 0
    if _suits_sqp(facts):
        return 0
    is_covered = space.point_count <= budget  # so the engine goes through all of it
    if is_covered or isinstance(space, Bits) or not _has_boxes(space):
        return 0
    most, numbers = MODELLED, number_count(space)
    if facts.objectives == 1 and numbers < feature_count(space):
        most = min(MODELLED, _MODELLED_PER_NUMBER * max(numbers, 1))
    room = budget
    if budget > FEW_EVALUATIONS:  # a sudden end would cost quality, so they taper off
        share = max(2 * FEW_EVALUATIONS - budget, 0)
        room = most = most * share // FEW_EVALUATIONS
    has_room = room >= _FEWEST_MODELLED_BATCHES * (_modelled_batch_size(facts) or 1)
    return min(budget, most) if has_room else 0


def _suits_sqp(facts: Facts) -> bool:
    """Whether there are calls enough for SQP or Gauss-Newton to beat the models."""
    if facts.objectives > 1 or facts.varies:
        return False
    batch = _batch_size(facts) or 1
    steps = (facts.budget or 0) / batch / (math.ceil(facts.space.length / batch) + _SQP_TRIALS)
    if _has_only_reals(boxes_of(facts.space)):
        if facts.has_residuals:
            return steps >= _GAUSS_NEWTON_STEPS
        return facts.has_constraints and steps >= _SQP_STEPS
    return facts.has_residuals and steps >= _SQP_STEPS


def _has_boxes(space: Space) -> bool:
    return any(isinstance(variable.space, Box) for variable in space.variables)


def _models(facts: Facts, evaluations: int) -> Stage:
    reason = "expensive=True" if facts.expensive else f"the budget is only {facts.budget:,}"
    is_campaign = facts.noisy and facts.objectives == 1 and (facts.budget or 0) <= _LONGEST_CAMPAIGN
    models = NoisyModels(evaluations) if is_campaign else Models(evaluations)
    return Stage("Bayesian optimisation", reason, models, _modelled_batch_size(facts))


def _modelled_batch_size(facts: Facts) -> int | None:
    if facts.batch_size:
        return facts.batch_size
    if facts.workers:
        return 1 if facts.asynchronous else facts.workers
    return _SMALL_BATCH if facts.objectives > 1 or facts.vectorized else None


# The search that takes the rest of the budget


def _search(facts: Facts) -> Stage:
    """The first row that fits decides."""
    space, boxes = facts.space, boxes_of(facts.space)
    if facts.objectives > 1:
        return Stage("multi-objective GA", "there are several objectives", FrontSearch())
    if facts.noise is NoiseLevel.LOUD:
        return _averaging(facts)
    # The searches for a changing fitness climb by differences that noise and drift would spoil.
    tracks = facts.changes and not facts.varies
    if tracks and _has_only_reals(boxes):
        return Stage("tracking of optima", "the fitness changes", Tracking())
    if facts.uses_distances:
        return Stage("Lin-Kernighan and edge assembly", "the distances are known", Tours())
    if isinstance(space, Bits):
        search = BitSearch(ALL_FLIPS if tracks else FLIPS)
        return Stage("bit search", "every variable has two values", search)
    if isinstance(space, Permutation):
        moves = FOR_REPEATS if has_repeats(space) else REORDERINGS
        return Stage("order search", "the point is an order", OrderSearch(moves))
    if has_only_trees(space):
        return Stage("tree search", "every variable is a tree", TreeSearch())
    if _has_only_labels(space):
        return Stage("label search", "every variable is a choice", LabelSearch())
    if facts.are_ordered is False:
        return Stage("label search", "the profiles showed no order in the integers", LabelSearch())
    if not boxes or any(isinstance(box, Shares) and box.is_sparse for box in boxes):
        return Stage("mixed search", "the space holds more than numbers", MixedSearch())
    if _is_short_with_integers(facts):
        return Stage("mixed search", "the budget is small for a dict with integers", MixedSearch())
    if facts.has_residuals:
        return Stage("Gauss-Newton and CMA-ES", "the score is a sum of squares", NumericSearch())
    return Stage("CMA-ES and local search", "every variable is a number", NumericSearch())


def _averaging(facts: Facts) -> Stage:
    reason = "noise hides the gains that are left"
    if boxes_of(facts.space):
        return Stage("CMA-ES with averaging", reason, AveragingCmaes(facts.changes))
    if isinstance(facts.space, Bits):
        return Stage("compact GA", reason, AveragingCompactGA(facts.changes))
    return Stage("generational GA", reason, AveragingGA())


def _has_only_reals(boxes: list[Box]) -> bool:
    are_continuous = all((is_continuous(box) | (box.low == box.high)).all() for box in boxes)
    return are_continuous and any((box.low < box.high).any() for box in boxes)


def _has_only_labels(space: Space) -> bool:
    """A dict of a few choices is left to the mixed search."""
    is_enough = len(space.parts) == 1 or space.length >= _MANY_VARIABLES
    return is_enough and all(isinstance(part.space, Choice) for part in space.parts)


def _is_short_with_integers(facts: Facts) -> bool:
    """In a dict, a lineage finds good integers before a population would have settled."""
    leaves = [part.space for part in facts.space.parts]
    has_integers = any(isinstance(s, Integers) and not is_continuous(s).all() for s in leaves)
    is_short = 0 < (facts.left or 0) <= _FEW_EVALUATIONS_PER_GENE * facts.space.length
    return len(leaves) > 1 and has_integers and is_short


def _needs_profiles(facts: Facts) -> bool:
    """Whether the space has many integers with few values, and there is time to test them."""
    space = facts.space
    is_open = (
        facts.are_ordered is None and facts.objectives == 1 and facts.noise is not NoiseLevel.LOUD
    )
    has_time = facts.left is None or facts.left >= _BUDGET_PER_PROBE * PROBES
    if not (is_open and has_time and space.length >= _MANY_VARIABLES and boxes_of(space)):
        return False
    part = as_labels(space.parts)
    if part is None:
        return False
    box = cast(Box, part.space)
    return bool(2 <= (box.high - box.low).max() < _FEW_VALUES)


# Noise


def judge_noise(facts: Facts, reading: NoiseReading) -> NoiseLevel:
    """The new value of `facts.noise`.

    The usual search begins, as it restarts and so explores. One that averages takes over at once
    if the noise is loud, and otherwise at the end of the phase.
    """
    end = phase_end(facts, reading)
    is_over = end is not None and reading.taken_at >= end
    if facts.noise is NoiseLevel.LOUD:
        return NoiseLevel.FAINT if is_over else NoiseLevel.LOUD
    # Among numbers there is always a scale at which noise matters.
    negligible = 0.0 if boxes_of(facts.space) else _NEGLIGIBLE_IF_DISCRETE * reading.spread
    hides_gains = is_over and reading.deviation > negligible
    return NoiseLevel.LOUD if hides_gains or _is_loud(facts, reading) else NoiseLevel.FAINT


def phase_end(facts: Facts, reading: NoiseReading) -> int | None:
    """When exploring is to give way to averaging, or the reverse; None for never.

    With a budget that happens once, at half time. With none, the phases double in length.
    """
    budget, genes, averages = facts.budget, facts.space.length, facts.noise is NoiseLevel.LOUD
    if not facts.is_default:
        return None
    while_gaining = 0 if averages else 3 * reading.gained_at // 2
    if budget is None or facts.spent >= budget:
        if averages and _is_loud(facts, reading):
            return None
        return max(2 * facts.spent, _UNBUDGETED_PHASE * genes, while_gaining)
    if averages or budget // 2 < _LEAST_AVERAGING * genes:
        return None
    return max(budget // 2, min(while_gaining, 4 * budget // 5))


def _is_loud(facts: Facts, reading: NoiseReading) -> bool:
    """Whether the usual search would make no headway."""
    if reading.is_in_constraints:
        return True
    limit = _LOUD if boxes_of(facts.space) else _LOUD_IF_DISCRETE
    is_wide = reading.deviation >= limit * reading.spread
    return reading.spread > 0 and (is_wide or reading.is_pass_or_fail)


# Batches


def _batch_size(facts: Facts) -> int | None:
    """A single lineage can feed neither workers nor a vectorised fitness."""
    workers = 0 if isinstance(facts.algorithm, Ensemble) else facts.workers
    if facts.batch_size:
        return facts.batch_size
    if facts.objectives > 1:  # a whole generation, so that a front is the same wherever evaluated
        return max(POPULATION, workers)
    if _uses_gradient(facts) and (facts.vectorized or workers):  # a step then takes few points
        return max(_SMALL_BATCH if facts.vectorized else 1, workers)
    if facts.vectorized and not (facts.is_default and facts.budget):
        return max(_AMPLE_BATCH, workers)
    if facts.vectorized:
        return max(_affordable_batch(facts, _SMALL_BATCH, _MOST_VECTORISED_ROUNDS), workers)
    return _affordable_batch(facts, workers, _MOST_ROUNDS) if workers else None


def _affordable_batch(facts: Facts, unit: int, most_rounds: int) -> int:
    """One `unit` of candidates, or several if the budget leaves enough rounds even so.

    An unknown budget may be a small one. A large one suggests a quick fitness, which small batches
    would slow down.
    """
    rounds = min(_ROUNDS_PER_VARIABLE * max(facts.space.length, 5), most_rounds)
    units = min((facts.budget or 0) // (rounds * unit), -(-_AMPLE_BATCH // unit))
    return unit * max(units, 1)
