"""The genetic algorithm, assembled from operators."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from heritable.checks import instance, one_of, whole
from heritable.native import Ints, compiled
from heritable.operators.crossover import Blend, Uniform
from heritable.operators.custom import (
    CustomCrossover,
    CustomMutation,
    CustomSelection,
    CustomSurvival,
)
from heritable.operators.fronts.survival import FrontSurvival, usual_survival
from heritable.operators.heredity import Heredity, ScheduledRate
from heritable.operators.lists import Edit, Splice
from heritable.operators.mutation import BitFlip, Gaussian, Reset
from heritable.operators.permutation import Inversion, Order
from heritable.operators.polynomial import Polynomial, SimulatedBinary
from heritable.operators.population import Population
from heritable.operators.rate_genes import RateGenes
from heritable.operators.selection import LinearRank, Selection, Tournament
from heritable.operators.shares import Line, Transfer
from heritable.operators.stage import BreedingStage
from heritable.operators.subset import Deal, Exchange
from heritable.operators.survival import MOST_MEMBERS, Plus, Replacement, Survival
from heritable.operators.tree import SubtreeCrossover, TreeMutation
from heritable.operators.variation import Mutation, Variation
from heritable.pool import Batch, Pool
from heritable.rng import Rng
from heritable.spaces import Bits, Choice, Integers, List, Permutation, Reals, Shares, Space, Subset
from heritable.spaces.base import entry_for
from heritable.spaces.tree import Tree
from heritable.strategies.base import Algorithm, CompiledStrategy, FrontKeeping, Task
from heritable.strategies.breeder import Breeder
from heritable.strategies.initial import NO_ROW, InitialPoints
from heritable.strategies.migration import Individuals, ranked

# The crossover and mutation for each kind of space.
_Operators = dict[type[Space], tuple[Callable[[], Variation], Callable[[], Mutation]]]
OPERATORS: _Operators = {
    Bits: (Uniform, BitFlip),
    Choice: (Uniform, Reset),
    Integers: (Uniform, Gaussian),
    Reals: (Blend, Gaussian),
    Permutation: (Order, Inversion),
    Subset: (Deal, Exchange),
    Shares: (Blend, Transfer),
    List: (Splice, Edit),
    Tree: (SubtreeCrossover, TreeMutation),
}
_FOR_FRONTS: _Operators = {
    # Crossover makes the fine steps, so mutation can be wide enough to leave a local front.
    Reals: (partial(SimulatedBinary, 20), partial(Polynomial, 10)),
    # Blends of two good portfolios tend to lie along the front between them.
    Shares: (Line, Transfer),
}


class GA(Algorithm):
    """A genetic algorithm that runs exactly as written.

    Operators that are left out are chosen for the space, with evolving rates. Selection is then
    `Tournament(2)`, and survival is `Plus()` or, for several objectives, one that keeps a front.
    `crossover` also takes a one-parent operator. On a dict of spaces, `crossover` and `mutation`
    may be dicts with an operator for some of the names. A bare function stands for
    `CustomSelection`, `CustomCrossover`, `CustomMutation` or `CustomSurvival` of it.

    With `reuse_scores=True`, a child that equals an earlier point gets its score without a call.
    """

    takes_batch_size = False

    def __init__(
        self,
        population: int = 50,
        selection: Any = None,
        crossover: Any = None,
        mutation: Any = None,
        survival: Any = None,
        reuse_scores: bool | None = None,
    ) -> None:
        self.population = whole("population", population, 1, MOST_MEMBERS)
        selection = Tournament(2) if selection is None else selection
        self.selection = _operator("selection", selection, Selection, CustomSelection)
        self.crossover = _per_part("crossover", crossover, Variation, CustomCrossover)
        self.mutation = _per_part("mutation", mutation, Mutation, CustomMutation)
        self.survival = None
        if survival is not None:
            self.survival = _operator("survival", survival, Survival, CustomSurvival)
        self.reuse_scores = one_of("reuse_scores", reuse_scores, (None, True, False)) or None
        self.most_initial = self.population

    def start(self, task: Task) -> CompiledStrategy:
        if len(task.initial) > self.population:
            raise ValueError(
                f"initial has {len(task.initial)} points, but the population is {self.population}"
            )
        return Generations(self, task)

    def operators_for(self, space: Space, objectives: int) -> list[tuple[Variation, Any]]:
        """The crossover and mutation of each part of a space."""
        names = [part.name for part in space.parts]
        slots = {"crossover": self.crossover, "mutation": self.mutation}
        for slot, given in slots.items():
            if isinstance(given, Mapping) and (unknown := [n for n in given if n not in names]):
                raise ValueError(f"{slot} names {unknown[0]!r}, which is not a part of the space")
        pairs = []
        table = OPERATORS | _FOR_FRONTS if objectives > 1 else OPERATORS
        for part in space.parts:
            chosen = (s.get(part.name) if isinstance(s, Mapping) else s for s in slots.values())
            crossover, mutation = chosen
            if not (crossover and mutation):
                usual_crossover, usual_mutation = entry_for(part.space, table, "usual operators")
                crossover = crossover or usual_crossover()
                mutation = mutation or usual_mutation()
            if isinstance(mutation, Edit) and isinstance(part.space, List):
                inner = GA(mutation=mutation.items).operators_for(part.space.item, objectives)
                mutation = mutation.completed([its_mutation for _, its_mutation in inner])
            pairs.append((crossover, mutation))
        return pairs


_EXAMPLES = {
    "selection": "a selection such as Tournament(3), or a function",
    "crossover": "an operator such as OnePoint(), or a function",
    "mutation": "a one-parent operator such as BitFlip(), or a function",
    "survival": "a scheme such as Generational(elitism=1), or a function",
}


def _operator(slot: str, given: Any, kind: type, custom: Any) -> Any:
    if callable(given) and not isinstance(given, type):
        return custom(given)
    return instance(slot, given, kind, _EXAMPLES[slot])


def _per_part(slot: str, given: Any, kind: type, custom: Any) -> Any:
    if isinstance(given, Mapping):
        return {name: _operator(slot, one, kind, custom) for name, one in given.items()}
    return None if given is None else _operator(slot, given, kind, custom)


_FOUNDING, _RESCORING, _BREEDING = range(3)


class Generations(CompiledStrategy):
    pool: Pool
    population: Population
    selection: Selection
    replacement: Replacement
    genes: RateGenes
    founder: Breeder
    breeder: Breeder
    schedules: list[ScheduledRate]
    initial: InitialPoints
    rng: Rng
    phase: int

    takes_migrants = True

    def __init__(self, ga: GA, task: Task) -> None:
        self.pool = pool = task.pool
        self.population = Population(pool, ga.population)
        self.selection = ga.selection.bind(self.population, task.maximizing)
        survival = ga.survival or (
            Plus() if pool.objectives == 1 else usual_survival(pool.objectives)
        )
        self.replacement = survival.bind(self.population)
        if isinstance(survival, FrontSurvival):
            self.front_keeping = FrontKeeping(self.population, survival.thinning)
        if self.front_keeping and not isinstance(ga.selection, Tournament | LinearRank):
            raise ValueError(f"selection={ga.selection!r} needs one objective; use a Tournament")
        self.largest_batch = max(ga.population, self.replacement.offspring)
        self.initial = InitialPoints(task, with_genes=True)
        self.rng = task.rng(0)

        founding: list[BreedingStage] = []
        self.genes = RateGenes(pool, self.replacement.elitist)
        breeding: list[BreedingStage] = [self.selecting_stage(), self.genes]
        self.rates = {}
        for part, operators in zip(
            task.space.parts, ga.operators_for(task.space, pool.objectives), strict=True
        ):
            heredity = Heredity(self.genes, part, *operators)
            founding += heredity.founding
            breeding += heredity.breeding
            prefix = "" if part.name is None else f"{part.name}."
            self.rates |= {prefix + name: rate for name, rate in heredity.rates.items()}
        self.genes.seal()
        self.schedules = [rate for rate in self.rates.values() if isinstance(rate, ScheduledRate)]
        serial = any(getattr(stage, "single_threaded", False) for stage in breeding)
        self.founder = Breeder(founding, pool, task.rng(1), ga.population, 1)
        self.breeder = Breeder(
            breeding, pool, task.rng(2), self.replacement.offspring, 1 if serial else task.threads
        )

    def selecting_stage(self) -> BreedingStage:
        """For subclasses that draw parents from other populations too."""
        return self.selection

    @compiled
    def ask(self, batch: Batch) -> None:
        pool, members = self.pool, self.population.rows
        if self.phase == _BREEDING:
            count = self.replacement.offspring
            for schedule in self.schedules:
                schedule.update(self.generation)
            self.selection.prepare(count + (count & 1))
            self.population.changed_count = 0
            self.breed(batch, count)
        elif self.phase == _RESCORING:
            batch.count = len(members)
            for i in range(len(members)):
                pool.copy(members[i], batch.rows[i])
        else:
            self.founder.fill(batch, len(members))
            for i in range(len(members)):
                self.genes.found(batch.rows[i])
                self.initial.write(batch.rows[i])

    @compiled(inline=True)
    def breed(self, batch: Batch, count: int) -> None:
        self.breeder.fill(batch, count)

    @compiled(inline=True)
    def forget_points(self) -> None:
        """For subclasses that remember where they have been."""

    @compiled
    def tell(self, batch: Batch) -> None:
        if self.phase == _BREEDING:
            self.genes.credit(batch)
            self.replacement.apply(batch, self.rng)
            self.generation += 1
        else:
            self.replacement.found(batch)
            self.phase = _BREEDING

    @compiled
    def forget_scores(self) -> None:
        self.forget_points()
        if self.phase == _FOUNDING:
            self.initial.start_over(NO_ROW)
        else:
            self.phase = _RESCORING

    @compiled
    def members(self, rows: Ints) -> int:
        members = self.population.rows
        for i in range(len(members)):
            rows[i] = members[i]
        return len(members) if self.phase == _BREEDING else 0

    def welcome(self, migrants: Individuals, batch: Batch) -> None:
        """They replace the worst members, though never more than half."""
        pool = self.pool
        size = len(self.population.rows)
        staying = size - min(len(migrants.words), size // 2)
        Individuals.of(pool, ranked(pool, self.population.rows)).put(pool, batch.rows[:staying])
        migrants.put(pool, batch.rows[staying:size])
        batch.count = size
        self.replacement.found(batch)
        batch.count = 0
