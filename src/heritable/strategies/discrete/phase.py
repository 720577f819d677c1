"""The searchers that take turns in a discrete search."""

from heritable.native import Ints, compiled, virtual
from heritable.strategies.discrete.seen import NEW, SCORED, Seen
from heritable.strategies.portfolio import PASS, Searcher

MOST_ATTEMPTS = 8  # to make a point that has not been seen


class Phase(Searcher):
    """If a candidate's score is already known, a phase learns from it and breeds another."""

    seen: Seen  # set by the strategy, whose phases share it
    left: int  # candidates before the next phase begins; the phase may raise it
    crosses: bool  # whether its candidates come from crossover

    @virtual
    def begin(self, champion: int, lap: int, budget_left: int) -> None:
        """Start a turn and set `left`.

        `lap` counts this phase's earlier turns on the present fitness. `budget_left` is 0 or less
        if no budget is known.
        """
        raise NotImplementedError

    @virtual
    def breed(self, row: int) -> bool:
        """Write a candidate, or return False if it must wait for scores."""
        raise NotImplementedError

    @virtual
    def members(self, rows: Ints) -> int:
        """List the scored individuals that it keeps, and return how many there are."""
        return 0

    @compiled
    def propose(self, row: int) -> int:
        for _ in range(MOST_ATTEMPTS):
            if not self.breed(row):
                break
            state = self.seen.recall(row)
            if state == NEW:
                return 0
            if state == SCORED:
                self.receive(row, 0)
        return PASS
