"""Shares of the budget that follow each part's effective fitness.

A genotype's effective fitness counts what its descendants achieve, and not only what it scores
itself (Stephens and others, 1997). Here the genotypes are the parts of a search. A part is credited
for its own gains, and also for those that other parts later make from its points.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

_FIRST_CREDIT, _LEAST_CREDIT = 0.5, 0.1
_MEMORY = 0.15  # a part's credit fades as it spends this share of all the evaluations so far
_WORTHWHILE = 0.05  # a gain of this share of the gap between basins is half a success
_MOST_ENDS = 30


@dataclass
class Account:
    prior: float  # its weight beside other parts of equal credit
    credit: float = _FIRST_CREDIT  # from 0 to 1
    turn: float = 0.0  # its evaluations, each divided by its weight at the time

    @property
    def weight(self) -> float:
        return self.prior * (_LEAST_CREDIT + self.credit)


@dataclass
class Allocator:
    """It chooses by stride scheduling (Waldspurger and Weihl, 1995), so it draws no numbers."""

    accounts: dict[str, Account]
    origin: str | None = None  # the part that found the best point's basin
    ends: list[float] = field(default_factory=list)  # of runs that began afresh, as costs

    # For ablations: how much of a success reaches the origin, and whether credit moves at all.
    inheritance = 1.0
    adapts = True

    @classmethod
    def of(cls, priors: Mapping[str, float]) -> "Allocator":
        return cls({name: Account(prior) for name, prior in priors.items()})

    def weight(self, names: Iterable[str]) -> float:
        return sum(self.accounts[name].weight for name in names)

    def next_of(self, names: Iterable[str]) -> str:
        """Of parts that take turns, the one that is furthest behind its share."""
        return min(names, key=lambda name: self.accounts[name].turn)

    def success_of(self, before: float, after: float, gap: float = 0.0) -> float:
        """From 0 to 1. Polishing gains little beside the differences between basins."""
        if not before > after:
            return 0.0
        gap = float(np.median(self.ends)) - after if self.ends else gap
        return 1 / (1 + _WORTHWHILE * max(gap, 0) / (before - after))

    def note_end(self, cost: float) -> None:
        if math.isfinite(cost):
            self.ends = [*self.ends, cost][-_MOST_ENDS:]

    def settle(self, name: str, spent: int, success: float, total: int) -> None:
        """A run of this part has ended, when the whole search has made `total` evaluations."""
        account = self.accounts[name]
        account.turn += spent / account.weight
        if self.adapts:
            account.credit *= math.exp(-spent / (_MEMORY * max(total, 1)))
        self._reward(name, success)

    def reward_origin(self, success: float) -> None:
        """For a gain that was made from its point."""
        if self.origin:
            self._reward(self.origin, self.inheritance * success)

    def _reward(self, name: str, success: float) -> None:
        if self.adapts:
            account = self.accounts[name]
            account.credit += success * (1 - account.credit)
