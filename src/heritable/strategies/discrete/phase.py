"""What a schedule asks of each of its phases."""

from heritable.native import Ints, Struct, virtual
from heritable.pool import Pool
from heritable.rng import Rng


class Phase(Struct):
    """One way of making candidates. It may never hear of a candidate, or hear of it late."""

    pool: Pool
    rng: Rng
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
    def propose(self, row: int) -> bool:
        """Turn `row`, a copy of the champion, into a candidate; or leave it and return False."""
        raise NotImplementedError

    @virtual
    def learn(self, row: int) -> None:
        """Take in a scored candidate of this turn."""
        raise NotImplementedError

    @virtual
    def members(self, rows: Ints) -> int:
        """List the scored individuals that it keeps, and return how many there are."""
        return 0
