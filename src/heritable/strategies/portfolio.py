"""Sharing evaluations among searchers that run side by side."""

from collections.abc import Sequence

from heritable.native import Struct, compiled, virtual
from heritable.pool import Pool
from heritable.rng import Rng

NOBODY = -1  # in place of a searcher's number
PASS = -1  # in place of a slot, from a searcher that has nothing to propose

_OWNER, _STAMP, _SLOT = range(3)  # the columns of a candidate's label
_MOST_PASSES = 1000  # in a row, beyond ten batches


class Searcher(Struct):
    """One way of making candidates. It may hear of a candidate late, or never."""

    pool: Pool
    rng: Rng
    running: bool
    share: float  # of the evaluations that it is offered
    credit: float  # at 0 or more, the next one is its own
    passes: int
    stamp: int  # candidates proposed under another stamp are out of date
    spent: int  # scores received in this run

    def __init__(self, pool: Pool, rng: Rng) -> None:
        self.pool = pool
        self.rng = rng
        self.share = 1.0

    @virtual
    def propose(self, row: int) -> int:
        """Write a candidate and return a slot, 0 or more, for `receive`; or return PASS."""
        raise NotImplementedError

    @virtual
    def receive(self, row: int, slot: int) -> None:
        """Take note of a scored candidate, whose row stays with the caller."""
        raise NotImplementedError

    @virtual
    def digest(self) -> None:
        """Act on what was received, at the end of a batch."""


class Portfolio(Struct):
    """Offers each evaluation to the running searchers, from the last to the first.

    Each takes its share of what it is offered and leaves the rest to those before it, so a
    searcher with a share of 1 fills the batch while later ones wait for scores. A strategy steers
    by setting `running` and `share`.
    """

    pool: Pool
    searchers: list[Searcher]
    label: int
    batch_size: int

    def __init__(self, pool: Pool, searchers: Sequence[Searcher], batch_size: int) -> None:
        self.pool = pool
        self.searchers = list(searchers)
        self.batch_size = batch_size
        self.label = pool.claim_columns(3)

    @compiled
    def deal(self, row: int) -> int:
        """Have a searcher write a candidate. Returns its number, or NOBODY if all pass."""
        for owner in range(len(self.searchers) - 1, -1, -1):
            searcher, slot = self.searchers[owner], PASS
            if not searcher.running:
                continue
            if searcher.credit >= 0:
                slot = searcher.propose(row)
                searcher.passes = searcher.passes + 1 if slot == PASS else 0
            searcher.credit = min(
                searcher.credit + searcher.share - (slot != PASS), float(self.batch_size)
            )
            if slot != PASS:
                columns = self.pool.floats(row)
                label = self.label
                columns[label + _OWNER] = owner
                columns[label + _SLOT] = slot
                columns[label + _STAMP] = searcher.stamp
                return owner
            if searcher.passes > _MOST_PASSES + 10 * self.batch_size:  # its scores must be lost
                searcher.running = False
                searcher.passes = 0
        self.disown(row)
        return NOBODY

    @compiled(inline=True)
    def disown(self, row: int) -> None:
        """Label a candidate that no searcher made."""
        self.pool.floats(row)[self.label + _OWNER] = NOBODY

    @compiled(inline=True)
    def owner_of(self, row: int) -> int:
        return int(self.pool.floats(row)[self.label + _OWNER])

    @compiled
    def deliver(self, row: int) -> None:
        """Give a scored candidate to its searcher, unless the run that made it has ended."""
        columns = self.pool.floats(row)
        owner = self.owner_of(row)
        if owner != NOBODY:
            searcher = self.searchers[owner]
            if searcher.running and searcher.stamp == columns[self.label + _STAMP]:
                searcher.spent += 1
                searcher.receive(row, int(columns[self.label + _SLOT]))

    @compiled
    def digest(self) -> None:
        for i in range(len(self.searchers)):
            if self.searchers[i].running:
                self.searchers[i].digest()
