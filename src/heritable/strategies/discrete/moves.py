"""Kinds of change to a genome, the genes that choose among them, and a memory of their effect."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from heritable.native import Floats, Ints, Struct, Words, compiled, virtual
from heritable.native.machine import view
from heritable.operators.stage import Rate
from heritable.pool import Pool
from heritable.rng import Rng
from heritable.spaces.base import Part

COMPOUND = -1  # in place of a move's number: a change that is neither remembered nor replayed
UNTRIED = -math.inf


class Moves(Struct):
    """Each kind of move has a share of the children. The shares are fixed, or genes of each row.

    As genes, a child draws a kind by its parent's shares and shifts its own towards that kind, so
    the kinds that make successful children spread.

    Simple moves are numbered, so that they can be made again, and each has a slot in `losses` for
    how much it changed the cost when last tried.
    """

    pool: Pool
    rng: Rng
    length: int
    offset: int  # of the words that it changes
    width: int
    kinds: Ints
    first_shares: Floats
    shift: float  # how far a child's shares move; if 0, they are no genes and take no columns
    column: int  # of the first share
    withheld: int  # how many of the last kinds are left out when one is drawn by lot
    losses: Floats
    slot: int  # that of the last simple move made

    def __init__(
        self,
        pool: Pool,
        rng: Rng,
        names: Sequence[str],
        shares: Mapping[str, float],
        slots: int,
        part: Part | None = None,
        shift: float = 0.0,
    ) -> None:
        """`names` are all the kinds, in the order of their numbers; `shares` has those in use.

        With no `part`, the moves are on the whole genome.
        """
        space, self.offset = (part.space, part.offset) if part else (pool.space, 0)
        self.pool = pool
        self.rng = rng
        self.length = space.length
        self.width = space.width
        self.kinds = np.array([names.index(name) for name in shares], np.int64)
        self.first_shares = np.array(list(shares.values()), float) / sum(shares.values())
        self.losses = np.full(slots, UNTRIED)
        self.rates: dict[str, Rate] = {}
        if shift and len(shares) > 1:
            self.shift = shift
            self.column = pool.claim_columns(len(shares))
            for i, name in enumerate(shares):
                self.rates[f"{name}_share"] = Rate(column=self.column + i)

    @virtual
    def mutate(self, row: int, idle: int) -> int:
        """Change a child whose lineage has had `idle` children in vain; returns the move."""
        raise NotImplementedError

    @virtual
    def apply(self, genome: Words, move: int) -> None:
        raise NotImplementedError

    @virtual
    def learn(self, move: int, slot: int, effect: float, accepted: bool) -> None:
        """Take note of how much worse a simple move made its child."""
        self.losses[slot] = abs(effect)  # a gain, once made, costs as much to undo

    @virtual
    def reset(self, row: int) -> None:
        """Start afresh, on a new fitness."""
        self.forget(row)

    @compiled(inline=True)
    def forget(self, row: int) -> None:
        """Forget every loss, and give the row a founder's genes."""
        shares = self._shares(row)
        losses = self.losses
        for i in range(len(shares)):
            shares[i] = self.first_shares[i]
        for i in range(len(losses)):
            losses[i] = UNTRIED

    @compiled(inline=True)
    def genome(self, row: int) -> Words:
        return self.pool.columns(row, self.offset, self.width)

    @compiled(inline=True)
    def _shares(self, row: int) -> Floats:
        if not self.shift:
            return self.first_shares
        return view(self.pool.floats(row), self.column, len(self.kinds), np.float64)

    @compiled(inline=True)
    def choose_kind(self, row: int, evenly: float) -> int:
        """Draw a kind by the shares, or with chance `evenly` by lot, and shift any genes."""
        shares = self._shares(row)
        count = len(shares)
        chosen = 0
        rest = self.rng.uniform()
        offered = count - self.withheld
        for i in range(count - 1):
            rest -= (1 - evenly) * shares[i] + (i < offered) * evenly / offered
            chosen += rest >= 0
        if self.shift:
            for i in range(count):
                shares[i] += self.shift * ((i == chosen) - shares[i])
        return self.kinds[chosen]
