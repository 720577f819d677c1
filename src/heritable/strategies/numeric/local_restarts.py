"""Which local searcher runs next, and from where. It is asked between runs only."""

from dataclasses import dataclass
from typing import cast

import numpy as np

from heritable.strategies.numeric import parts
from heritable.strategies.numeric.coordinate_search import CoordinateSearch
from heritable.strategies.numeric.exchange import Exchange
from heritable.strategies.numeric.gradients import GradientCheck
from heritable.strategies.numeric.hops import hop
from heritable.strategies.numeric.integer_newton import IntegerNewton
from heritable.strategies.numeric.lbfgs import Lbfgs
from heritable.strategies.numeric.local import LocalSearcher
from heritable.strategies.numeric.searcher import NumericSearcher
from heritable.strategies.numeric.sqp.searcher import Sqp

_LOCAL_SHARE, _SHARE_WITH_INTEGERS = 0.5, 0.3
_PATIENCE = 6  # fruitless descents by SQP, after which they have half of the evaluations
_PATIENCE_WITH_RESIDUALS = 20  # which a population cannot use at all
_SHORT_DESCENT, _AMPLE = 2, 20  # Jacobians
_SIDESTEPS = 0.5  # the share of restarts that begin one integer step away from the champion
_HOPS = 0.85  # with gradients, the share of restarts that begin near the champion
_MOST_SHARE = 0.9  # of the evaluations, for a restart


@dataclass
class LocalRestarts:
    """The champion gets a descent, a sweep and a model when they are wanted.

    Between times the local searcher is a *restart*: a descent from another point.
    """

    descent: Lbfgs | None
    sweep: CoordinateSearch | None
    sqp: Sqp | None
    lattice: IntegerNewton | None
    check: GradientCheck | None = None  # only if gradients are to be used
    exchange: Exchange | None = None
    wants_check: bool = False
    is_cold: bool = False
    wants_descent: bool = False
    wants_sweep: bool = False
    wants_lattice: bool = False
    restarting: bool = False
    novelty: float = 0.0  # of the run that ended last: 1 for a new optimum as good as the best
    sidesteps: int = 0
    is_rough: bool = False  # the champion is from a restart of SQP
    fruitless: float = 0  # descents by SQP since one found the champion; a short one counts less

    @property
    def local_searchers(self) -> list[LocalSearcher]:
        searchers = self.descent, self.sweep, self.sqp, self.lattice, self.check, self.exchange
        return [searcher for searcher in searchers if searcher]

    @property
    def spare_parts(self) -> list[str]:
        """Those that take turns while the champion wants nothing."""
        spare = [parts.RESTARTS] if self.descent or self.uses_sqp else []
        if self.exchange and self.exchange.has_champion and not self.leads and self._promise < 0.5:
            spare.append(parts.EXCHANGE)
        return spare

    @property
    def _promise(self) -> float:
        return self.descent.basins.promise if self.descent else 0.0

    def part_of(self, local: LocalSearcher) -> str:
        if local is self.exchange:
            return parts.EXCHANGE
        return parts.RESTARTS if self.restarting else parts.POLISH

    def start_over(self) -> None:
        self.wants_descent = self.wants_sweep = self.wants_lattice = False
        self.restarting = False
        self.fruitless = 0
        self.wants_check = True
        if self.descent:
            self.descent.basins.forget()
        if self.sqp:
            self.sqp.start_over()

    @property
    def uses_sqp(self) -> bool:
        return self.sqp is not None and self.sqp.has_use

    @property
    def uses_gradient(self) -> bool:
        return self.check is not None and not self.check.pool.details.gradient_fault

    @property
    def leads(self) -> bool:
        """Whether a descent is to begin at once, with no wait for a good start."""
        return self.uses_sqp or self.uses_gradient

    @property
    def _patience(self) -> int:
        return _PATIENCE_WITH_RESIDUALS if self.sqp and self.sqp.residual_count else _PATIENCE

    def ask_for_sweep(self) -> None:
        """It would hold up the restarts of SQP while those pay, and a scan does its work better."""
        sqp = self.sqp
        if sqp and self.uses_sqp and sqp.moves_all and (sqp.scan or self.fruitless < _PATIENCE):
            return
        self.wants_sweep = True

    def note_population_won(self) -> None:
        self.wants_descent = True
        self.ask_for_sweep()

    def interrupts(self, local: NumericSearcher) -> bool:
        """Whether a running local searcher should give way."""
        is_wanted = self.wants_descent or self.wants_sweep
        is_spare = self.restarting or local is self.exchange
        return is_spare and is_wanted and local.best_cost > local.champion_cost

    def note(self, ended: NumericSearcher, won: bool) -> None:
        if won and ended is not self.exchange:
            self.wants_descent |= cast(LocalSearcher, ended).has_outgrown_scales
        self.novelty = 0.0
        if self.descent is ended:
            self.novelty = self.descent.basins.note_end(ended.best, self.descent.scales)
        if self.sqp is ended and self.sqp.residual_count:  # which moves most integers itself
            self.wants_lattice |= not self.restarting and not self.is_rough
        else:
            self.wants_lattice |= self.restarting and won
        if self.sqp is ended:
            self._note_sqp(self.sqp, won)
        if ended is self.descent or ended is self.sqp:  # a wrong gradient may be what ended it
            self.wants_check |= won or not self.restarting
        if self.check is ended:
            self.wants_descent |= not self.uses_gradient
        if self.sweep is ended:
            self.wants_descent |= self.sweep.leaps > 0
            self.wants_lattice = True
        if self.lattice is ended:
            self.wants_descent |= won

    def _note_sqp(self, sqp: Sqp, won: bool) -> None:
        """Restarts end roughly. Polishing the best waits only while that may cost a restart."""
        weight = min(sqp.spent / (_SHORT_DESCENT * (sqp.genes.count + 1)), 1)
        self.fruitless = 0 if won else self.fruitless + weight
        self.is_rough |= won and self.restarting
        jacobian = sqp.genes.count + 1
        left = sqp.calls_left - sqp.spent
        if sqp.residual_count:  # whose best so far is often in a wrong basin, and slow to polish
            is_due = left < _SHORT_DESCENT * jacobian
        else:
            is_due = left < sqp.spent or left > _AMPLE * jacobian
        if self.is_rough and (is_due or self.fruitless >= self._patience / 2):
            self.wants_descent = True

    def begin(
        self, rng: np.random.Generator, is_cold: bool, spare: str | None
    ) -> LocalSearcher | None:
        """Start the next run. It `is_cold` if the champion is only the best of a few at random."""
        descent = self.sqp if self.uses_sqp else self.descent
        self.restarting = False
        local: LocalSearcher
        is_cold |= self.is_cold
        self.is_cold = False
        if self.check and self.uses_gradient and self.wants_check and self.check.has_champion:
            self.wants_check = False
            self.is_cold = is_cold  # for the descent that follows
            self.check.begin()
            return self.check
        if self.sqp and descent is self.sqp and is_cold:
            self.wants_descent = False
            self.is_rough = True
            self.sqp.begin_afresh(rng, is_first=True)
            return self.sqp
        if descent and self.wants_descent and descent.has_champion:
            local = descent
            self.wants_descent = False
            self.is_rough = False
        elif self.sweep and self.wants_sweep and self.sweep.has_champion:
            local = self.sweep
            self.wants_sweep = False
        elif self.lattice and self.wants_lattice and self.lattice.has_champion:
            local = self.lattice
            self.wants_lattice = False
        elif self.exchange and spare == parts.EXCHANGE:
            local = self.exchange
        elif descent:
            self.restarting = True
            self.wants_descent = False
            self.wants_sweep = False
            self._restart(descent, rng)
            return descent
        else:
            return None
        local.begin()
        return local

    def share_for(self, local: LocalSearcher, earned: float) -> float:
        """The share of the evaluations for the run just begun, while it is behind the champion."""
        if local is self.sqp:
            return 1 / (1 + (self.fruitless / self._patience) ** 2)
        if self.uses_gradient and local is not self.sweep and local is not self.lattice:
            return _MOST_SHARE if self.restarting else 1.0
        if self.part_of(local) == parts.POLISH:
            return _LOCAL_SHARE
        earned = max(earned, _MOST_SHARE * self._promise)
        return max(earned, _SHARE_WITH_INTEGERS) if len(local.genes.integers) else earned

    def _restart(self, descent: Lbfgs | Sqp, rng: np.random.Generator) -> None:
        """Other integer values may be better than the champion's only once the reals suit them."""
        genes = descent.genes
        if self.lattice and self.lattice.listed:
            descent.begin_at(self.lattice.take_listed())
        elif len(genes.integers) and descent.has_champion and rng.random() < _SIDESTEPS:
            self.sidesteps += 1
            descent.begin_at(genes.beside(descent.champion, self.sidesteps))
        elif self.uses_gradient and descent.has_champion and rng.random() < _HOPS:
            descent.begin_at(hop(genes, descent.champion, rng))
        elif isinstance(descent, Sqp):
            descent.begin_afresh(rng, is_first=False)
        else:
            descent.begin_at(descent.basins.choose_start(rng))
