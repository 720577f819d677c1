"""A search in stages, between which the errors are studied and the rows weighted to suit them."""

from collections.abc import Callable
from dataclasses import dataclass

from heritable.engine.optimizer import Optimizer
from heritable.engine.stopping import Rules
from heritable.formulas.algebra import Tree
from heritable.formulas.noise import NoiseFinder, Weighting
from heritable.formulas.polish import tree_of
from heritable.formulas.risk import Risks
from heritable.formulas.search import FormulaSearch

_FIRST_SHARE = 0.1  # of the budget, for each weighting that is tried blindly
_STUDIES = (0.3, 0.5)  # the shares of the budget after which the errors are studied again
_INHERITED = 6  # formulas, with which a search under new weights begins
_SHORTENING_EVALS = 1500


@dataclass(frozen=True)
class _Attempt:
    """A search, whose scores hold under one weighting only."""

    weighting: Weighting
    search: FormulaSearch
    risk: Risks
    optimizer: Optimizer


class Stages:
    """`begin` makes a search for the data as they are then weighted, from the trees it is given."""

    def __init__(
        self,
        begin: Callable[[list[Tree]], tuple[FormulaSearch, Risks, Optimizer]],
        finder: NoiseFinder,
        firsts: list[Weighting],
    ) -> None:
        self.begin = begin
        self.finder = finder
        self.firsts = firsts
        self.attempts: list[_Attempt] = []
        self.exact: _Attempt | None = None

    @property
    def nfev(self) -> int:
        return sum(attempt.optimizer.result.nfev for attempt in self.attempts)

    def found(self) -> list[Tree]:
        searches = [attempt.search for attempt in self.attempts]
        flats = [flat for search in searches for flat in search.space.decode(search.front())]
        return [tree_of(flat, self.finder.data.customs) for flat in flats]

    def weighting(self) -> Weighting:
        """The best so far. An exact fit to all the rows has no errors to study."""
        if self.exact and self.exact.weighting.factors.all():
            return self.firsts[0]
        return self.finder.weighting(self.found()) or self.firsts[0]

    def run(self, rules: Rules) -> None:
        for count, weighting in enumerate(self.firsts, 1):
            self._advance(self._attempt(weighting), rules, count * _FIRST_SHARE)
            if self.exact:
                return
        for share in *_STUDIES, 1.0:
            weighting = self.weighting()
            # The second weights were a guess from the table alone, so that search is not resumed.
            resumable = [one for one in self.attempts if one.weighting is not self.firsts[-1]]
            resumable = resumable if len(self.firsts) > 1 else self.attempts
            suited = (one for one in resumable if one.weighting.serves(weighting))
            self._advance(next(suited, None) or self._attempt(weighting), rules, share)
            if self.exact:
                return

    def _attempt(self, weighting: Weighting) -> _Attempt:
        self.finder.data.weigh(weighting.factors)
        self.attempts.append(_Attempt(weighting, *self.begin(self.finder.best_trees(_INHERITED))))
        return self.attempts[-1]

    def _left(self, rules: Rules, share: float) -> tuple[int | None, float | None]:
        """The evaluations and the seconds until that share of the budget is spent."""
        spent = sum(attempt.optimizer.seconds for attempt in self.attempts)
        evals = rules.max_evals and max(round(share * rules.max_evals) - self.nfev, 0)
        seconds = rules.max_time and max(share * rules.max_time - spent, 0)
        return evals, seconds

    def _advance(self, attempt: _Attempt, rules: Rules, share: float) -> None:
        """Once a formula is exact, a little more is spent on looking for a shorter one."""
        data = self.finder.data
        data.weigh(attempt.weighting.factors)
        run = attempt.optimizer.run
        evals, seconds = self._left(rules, share)
        if evals == 0:
            return
        if not run(attempt.risk, max_evals=evals, max_time=seconds, target=data.exact).success:
            return
        self.exact = attempt
        evals, seconds = self._left(rules, 1.0)
        if evals != 0:
            attempt.search.shorten()
            evals = min(evals or _SHORTENING_EVALS, _SHORTENING_EVALS)
            run(attempt.risk, max_evals=evals, max_time=seconds, progress=False)
