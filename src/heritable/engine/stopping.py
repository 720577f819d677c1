"""When a run ends."""

import math
from dataclasses import dataclass

from heritable.checks import number, whole
from heritable.engine.search import Search
from heritable.native import Struct, compiled
from heritable.pool import COST, VIOLATION

_NEVER = 2**62
_FEWEST_TURNED_AWAY = 20_000  # by guards in a row, before a run gives up

# What a step may end with, besides the reasons for stopping that follow.
STAGE_DONE, NEWS, GOING_ON, NOTICED = -2, -1, 0, 1
TARGET, USED_UP, MAX_EVALS, MAX_GENERATIONS, PATIENCE, GUARDED, MAX_TIME, CALLBACK = range(2, 10)


@dataclass
class Rules:
    """The stopping rules as the user gave them."""

    max_evals: int | None = None
    max_generations: int | None = None
    max_time: float | None = None
    target: float | None = None
    patience: int | None = None

    def __post_init__(self) -> None:
        for name, least in (("max_evals", 1), ("max_generations", 0), ("patience", 1)):
            if getattr(self, name) is not None:
                setattr(self, name, whole(name, getattr(self, name), least, _NEVER // 2))
        if self.max_time is not None and self.max_time != math.inf:
            self.max_time = number("max_time", self.max_time, 0)
        if self.target is not None:
            self.target = number("target", self.target)

    @property
    def are_open_ended(self) -> bool:
        return (self.max_evals, self.max_generations, self.max_time, self.patience) == (None,) * 4

    def budget(self, genes: int, batch: int) -> int | None:
        """`max_evals`, or the default that ends a run which nothing else is sure to end."""
        if not self.are_open_ended:
            return self.max_evals
        usual = max(20_000, min(200 * genes, 1_000_000), 100 * batch)
        return usual if self.target is None else 100 * usual


class Limits(Struct):
    """The rules for one call, counted from where the search stands, or as `totals`."""

    nfev: int
    generation: int
    cost: float
    patience: int
    turned_away: int

    def __init__(self, rules: Rules, search: Search, totals: bool) -> None:
        for name in ("target", "patience"):
            if search.pool.objectives > 1 and getattr(rules, name) is not None:
                raise ValueError(f"{name} takes one objective; stop a front by budget or callback")
        self.rules = rules
        self._stored = search.ledger.nfev > 0, search.ledger.changes  # from before this stretch
        self._origin = (0, 0, 0.0) if totals else self._counts(search)
        self.budget = rules.budget(search.space.length, search.strategy.largest_batch)
        self.nfev = self.most_calls = self._origin[0] + (self.budget or _NEVER)
        generations = _NEVER if rules.max_generations is None else rules.max_generations
        self.generation = self._origin[1] + generations
        self.seconds = self._origin[2] + (math.inf if rules.max_time is None else rules.max_time)
        self.cost = -math.inf if rules.target is None else search.signs[0] * rules.target
        self.patience = rules.patience or _NEVER
        self.turned_away = search.ledger.turned_away + max(_FEWEST_TURNED_AWAY, self.budget or 0)

    @staticmethod
    def _counts(search: Search) -> tuple[int, int, float]:
        return search.ledger.nfev, search.strategy.generation, search.seconds

    def keep_back(self, calls: int) -> None:
        """Leave some for the final check, but never all."""
        self.nfev = self.most_calls - min(calls, (self.budget or _NEVER) - 1)

    def are_spent(self, search: Search) -> bool:
        limits = self.most_calls, self.generation, self.seconds
        return any(now >= limit for now, limit in zip(self._counts(search), limits, strict=True))

    def meets_target(self, search: Search) -> bool:
        score = search.watch.reported_score()
        return self.rules.target is None or (score.violation == 0 and score.cost <= self.cost)

    def share_used(self, search: Search) -> float | None:
        allowed = self.budget, self.rules.max_generations, self.rules.max_time
        shares = zip(self._counts(search), self._origin, allowed, strict=True)
        return max(((at - origin) / limit for at, origin, limit in shares if limit), default=None)

    @compiled(inline=True)
    def reached(self, search: Search, is_in_batch: bool) -> int:
        """Only `max_evals` cuts a batch short, so no rule depends on how a batch is evaluated."""
        scores, best, generation = search.pool.scores, search.pool.best, search.strategy.generation
        ledger, watch = search.ledger, search.watch
        spent = ledger.nfev >= self.nfev
        if is_in_batch and not spent:
            return GOING_ON
        if watch.has_news or ledger.has_news:
            return NOTICED
        if scores[best, VIOLATION] == 0 and scores[best, COST] + watch.doubt <= self.cost:
            return TARGET
        if ledger.is_used_up() and not watch.is_diagnosing:
            return USED_UP
        if spent:
            return MAX_EVALS
        if search.settled and generation >= self.generation:
            return MAX_GENERATIONS
        if search.settled and generation - search.last_gain >= self.patience:
            return PATIENCE
        if ledger.turned_away >= self.turned_away:
            return GUARDED
        return STAGE_DONE if search.strategy.is_done else GOING_ON

    def explain(self, search: Search, reason: int) -> str:
        rules, ledger = self.rules, search.ledger
        verdict = "" if ledger.memory.failed_count else ", so the answer is exact"
        if verdict and ledger.has_known:
            verdict += " if the known scores are"
        elif verdict and self._stored == (True, ledger.changes):
            verdict += " if the stored scores still hold"
        kind = "the default budget of" if rules.are_open_ended else "max_evals:"
        messages = {
            TARGET: "reached the target" if rules.target is not None else "found an infinite score",
            MAX_EVALS: f"used {kind} {self.budget or 0:,} evaluations",
            MAX_GENERATIONS: f"ran max_generations: {rules.max_generations}",
            PATIENCE: f"ran out of patience: no gain in {rules.patience} generations",
            MAX_TIME: f"used max_time: {rules.max_time} s",
            CALLBACK: "stopped by the callback",
            USED_UP: f"tried all {ledger.memory.scored_count:,} points{verdict}",
            GUARDED: f"gave up after guards turned away {ledger.turned_away:,} points in a row",
        }
        if reason == TARGET and not self.meets_target(search):
            return "stopped at a score that met the target only once"
        if reason == MAX_EVALS and ledger.nfev > self.most_calls:
            return f"resumed a run that was already past {kind} {self.budget:,} evaluations"
        if rules.target is not None and reason != TARGET:
            return f"{messages[reason]}, short of the target"
        return messages[reason]
