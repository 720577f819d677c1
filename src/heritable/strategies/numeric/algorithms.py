"""The optimiser for reals and integers, and its populations alone, as values for `algorithm=`."""

from heritable.checks import instance
from heritable.strategies.base import Algorithm, CompiledStrategy, Task
from heritable.strategies.numeric.cmaes import CmaesSearcher
from heritable.strategies.numeric.coordinate_search import CoordinateSearch
from heritable.strategies.numeric.differential_evolution import DifferentialSearcher
from heritable.strategies.numeric.exchange import Exchange
from heritable.strategies.numeric.genes import Genes, boxes_of
from heritable.strategies.numeric.gradients import GradientCheck
from heritable.strategies.numeric.integer_newton import MOST_MODELLED, IntegerNewton
from heritable.strategies.numeric.lbfgs import Lbfgs
from heritable.strategies.numeric.local_restarts import LocalRestarts
from heritable.strategies.numeric.population_restarts import (
    CmaesRestarts,
    DifferentialRestarts,
    PopulationRestarts,
)
from heritable.strategies.numeric.restarts import Restarts, Runs
from heritable.strategies.numeric.sqp.searcher import MOST_VARIABLES, Sqp
from heritable.strategies.numeric.strategy import NumericStrategy

_LARGEST_POPULATION, _LARGEST_FOR_BATCHES = 512, 4096
_NO_LOCAL_SEARCH = dict.fromkeys(["descent", "sweep", "projection", "lattice"], False)


class NumericSearch(Algorithm):
    """The default for `Reals`, `Integers` and dicts of them.

    CMA-ES and differential evolution take turns, with local searches beside them.

    descent, sweep: False leaves out L-BFGS, or the searches of one or two variables at a time.
    projection, lattice: False leaves out SQP along constraints, or Newton steps on integers.
    """

    def __init__(
        self,
        *,
        descent: bool = True,
        sweep: bool = True,
        projection: bool = True,
        lattice: bool = True,
    ) -> None:
        self.descent = instance("descent", descent, bool, "True or False")
        self.sweep = instance("sweep", sweep, bool, "True or False")
        self.projection = instance("projection", projection, bool, "True or False")
        self.lattice = instance("lattice", lattice, bool, "True or False")

    def start(self, task: Task) -> CompiledStrategy:
        if not boxes_of(task.space):
            raise ValueError(
                f"algorithm {self!r} needs Reals, Integers or a dict of them, not {task.space!r}"
            )
        return self.portfolio(task, is_alone=True)

    def portfolio(self, task: Task, is_alone: bool = False) -> NumericStrategy:
        """The search over a space's numbers. It leaves a row's other parts as it finds them."""
        batch_size = task.batch_size or 1
        genes = Genes(task.pool)
        champion = int(task.pool.claim_rows(1)[0])
        most = min(max(_LARGEST_POPULATION, 2 * batch_size), _LARGEST_FOR_BATCHES)
        populations = self._populations(task, genes, champion, most, is_alone)
        descent = sweep = sqp = lattice = None
        if self.descent and len(genes.reals):
            descent = Lbfgs(genes, champion, task.rng(3), batch_size, task.uses_gradient)
        if self.sweep:
            sweep = CoordinateSearch(genes, champion, task.rng(4))
        if self.projection and 0 < len(genes.reals) <= MOST_VARIABLES:
            sqp = Sqp(genes, champion, task.rng(5), batch_size, task.uses_gradient)
        if self.lattice and genes.grain.any() and 1 < genes.count <= MOST_MODELLED:
            lattice = IntegerNewton(genes, champion, task.rng(6))
        check = GradientCheck(genes, champion, task.rng(7)) if task.uses_gradient else None
        local_restarts = LocalRestarts(descent, sweep, sqp, lattice, check)
        if self.sweep and is_alone and genes.count > 1:
            local_restarts.exchange = Exchange(genes, champion, task.rng(8))
        restarts = Restarts(Runs(), populations, local_restarts, task.budget, task.rng(0).key)
        return NumericStrategy(task, restarts)

    def _populations(
        self, task: Task, genes: Genes, champion: int, most: int, is_alone: bool
    ) -> list[PopulationRestarts]:
        populations = [_cmaes(task, genes, champion, most)]
        if is_alone and len(genes.reals):
            differential = _differential(task, genes, champion, most // 2, evolving=True)
            differential.population.is_polished_later = True
            populations.append(differential)
        return populations


def _cmaes(task: Task, genes: Genes, champion: int, most: int) -> PopulationRestarts:
    return CmaesRestarts(CmaesSearcher(genes, champion, task.rng(1), most), task.batch_size or 1)


def _differential(
    task: Task, genes: Genes, champion: int, most: int, evolving: bool
) -> DifferentialRestarts:
    searcher = DifferentialSearcher(genes, champion, task.rng(2), most, evolving)
    return DifferentialRestarts(searcher, task.batch_size or 1)


class CMAES(NumericSearch):
    """Active CMA-ES alone, with restarts."""

    def __init__(self) -> None:
        super().__init__(**_NO_LOCAL_SEARCH)

    def _populations(
        self, task: Task, genes: Genes, champion: int, most: int, is_alone: bool
    ) -> list[PopulationRestarts]:
        return [_cmaes(task, genes, champion, most)]


class DifferentialEvolution(NumericSearch):
    """Differential evolution alone, with restarts. Its rates are genes, unless not `evolving`."""

    def __init__(self, evolving: bool = True) -> None:
        super().__init__(**_NO_LOCAL_SEARCH)
        self.evolving = instance("evolving", evolving, bool, "True or False")

    def _populations(
        self, task: Task, genes: Genes, champion: int, most: int, is_alone: bool
    ) -> list[PopulationRestarts]:
        return [_differential(task, genes, champion, most, self.evolving)]
