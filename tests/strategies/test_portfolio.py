"""How evaluations are shared among searchers, and how initial points are fed."""

import numpy as np
import pytest

import heritable as hb
from heritable.native import compiled
from heritable.pool import Pool
from heritable.rng import Rng
from heritable.strategies.portfolio import NOBODY, PASS, Portfolio, Searcher


class Counter(Searcher):
    """Its slots count upwards, and it passes once it has made `most` candidates."""

    made: int
    most: int
    last_slot: int

    @compiled
    def propose(self, row: int) -> int:
        if self.made == self.most:
            return PASS
        self.made += 1
        return self.made

    @compiled
    def receive(self, row: int, slot: int) -> None:
        self.last_slot = slot


def portfolio_of(*shares):
    pool = Pool(hb.Bits(1))
    searchers = [Counter(pool, Rng(1)) for _ in shares]
    for searcher, share in zip(searchers, shares, strict=True):
        searcher.share, searcher.running, searcher.most = share, True, -1
    portfolio = Portfolio(pool, searchers, 1)
    pool.claim_rows(1)
    pool.allocate()
    return portfolio, searchers


def test_each_searcher_takes_its_share_of_what_later_ones_leave():
    portfolio, _ = portfolio_of(1, 0.25, 0.6)
    owners = [portfolio.deal(0) for _ in range(1000)]
    assert np.bincount(owners) == pytest.approx([300, 100, 600], abs=1)


def test_a_searcher_that_waits_for_ever_is_stopped_and_others_fill_in():
    portfolio, (first, second) = portfolio_of(1, 1)
    second.most = 2
    assert [portfolio.deal(0) for _ in range(2000)] == [1, 1] + [0] * 1998
    assert first.running
    assert not second.running
    first.running = False
    assert portfolio.deal(0) == portfolio.owner_of(0) == NOBODY


def test_scores_go_back_with_their_slots_but_not_to_a_later_run():
    portfolio, (searcher,) = portfolio_of(1)
    portfolio.deal(0)
    portfolio.deal(1)
    portfolio.deliver(1)
    assert (searcher.last_slot, searcher.spent) == (2, 1)
    searcher.stamp += 1
    portfolio.deliver(0)
    assert (searcher.last_slot, searcher.spent) == (2, 1)
