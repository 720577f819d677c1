"""One parent, replaced by any child that is no worse."""

import math

import numpy as np
from numba import uint64

from heritable.native import Floats, Ints, compiled, virtual
from heritable.native.machine import view
from heritable.pool import COST, TIMES_EVALUATED, VIOLATION, ahead, copy_words
from heritable.strategies.discrete.moves import COMPOUND, Moves
from heritable.strategies.discrete.penalty import Penalty
from heritable.strategies.discrete.phase import Phase

# The notes that a child carries from its birth, in columns of floats.
_NOTE_COUNT = 5
_PARENT_VIOLATION, _PARENT_COST, _PARENT_PENALTY, _MOVE, _SLOT = range(_NOTE_COUNT)
_MOST_SPARE_GAINS = 64
_UNPRICED = math.nan  # in place of a penalty


class Lineage(Phase):
    """Climbs until `patience` children, or half as many as led to the last gain, bring none.

    At a `temperature` above zero it also takes a worse child, with chance exp(-loss/temperature).
    In a batch only one child can succeed its parent, so the moves of other children that gained
    are made again together on the successor.
    """

    moves: Moves
    parent: int
    column: int  # the first of a child's notes
    patience: int
    temperature: float
    penalty: Penalty
    is_strict: bool  # whether less violation always wins, and the penalty only guides the moves
    yields_to_annealing: bool  # under constraints, even while it gains
    evaluated: int  # children in this turn, not counting those whose scores were known
    idle: int
    spare_gains: Ints
    spare_count: int
    loss: float  # of the last child against the parent it met
    accepted: bool

    def __init__(self, moves: Moves, patience: int, beside: "Lineage | None" = None) -> None:
        """One that runs `beside` the champion's lineage shares its penalty, and goes by that."""
        super().__init__(pool := moves.pool, moves.rng)
        self.moves = moves
        self.patience = patience
        self.penalty = beside.penalty if beside else Penalty(pool)
        self.is_strict = beside is None
        self.parent = int(pool.claim_rows(1)[0])
        self.column = beside.column if beside else pool.claim_columns(_NOTE_COUNT)
        self.spare_gains = np.zeros(_MOST_SPARE_GAINS, np.int64)

    @compiled
    def begin(self, champion: int, lap: int, budget_left: int) -> None:
        self.pool.copy(champion, self.parent)
        self.left = self.patience
        self.evaluated = 0
        self.spare_count = 0

    @compiled
    def breed(self, row: int) -> bool:
        pool, moves, move = self.pool, self.moves, COMPOUND
        pool.copy(self.parent, row)
        if self.spare_count:
            for i in range(self.spare_count):
                moves.apply(pool.genome(row), self.spare_gains[i])
            self.spare_count //= 2  # in case they do not all go together
        else:
            move = moves.mutate(row, self.idle)
        notes = self._notes(row)
        notes[_PARENT_VIOLATION] = pool.scores[row, VIOLATION]
        notes[_PARENT_COST] = pool.cost(row)
        notes[_PARENT_PENALTY] = self.penalty.of(row)
        notes[_MOVE] = move
        notes[_SLOT] = moves.slot
        return True

    @compiled
    def receive(self, row: int, slot: int) -> None:
        pool, parent = self.pool, self.parent
        notes = self._notes(row)
        held = self._notes(parent)
        violation = pool.scores[parent, VIOLATION]
        cost = pool.cost(parent)
        is_late = notes[_PARENT_VIOLATION] != violation or notes[_PARENT_COST] != cost
        effect = self._loss(
            row, notes[_PARENT_VIOLATION], notes[_PARENT_COST], notes[_PARENT_PENALTY]
        )
        loss = effect
        if self.is_strict and (is_late or violation or pool.scores[row, VIOLATION]):
            loss = self._loss(row, violation, cost, _UNPRICED)
        elif is_late:
            loss = self._loss(row, violation, cost, self.penalty.of(parent))
        self.loss = loss
        if pool.scores[row, TIMES_EVALUATED] > 0:
            self.evaluated += 1
            self.penalty.observe(row, parent)
        if loss > 0:
            self.accepted = loss < self.temperature * self.rng.exponential()
        else:  # a gain that only equals a sibling's is better added to it
            self.accepted = loss < 0 or effect >= 0
        if notes[_MOVE] != COMPOUND:
            self.moves.learn(int(notes[_MOVE]), int(notes[_SLOT]), effect, self.accepted)
        if effect < 0 and is_late:  # another child got there first
            spare = held[_MOVE] if self.accepted else notes[_MOVE]
            if spare != COMPOUND and self.spare_count < _MOST_SPARE_GAINS:
                self.spare_gains[self.spare_count] = int(spare)
                self.spare_count += 1
        self.idle += 1
        if loss < 0 and not self._is_hemmed_in():
            self.left = max(self.left, self.patience, self.evaluated // 2)
        if self.accepted and loss != 0:
            self.idle = 0
            pool.copy(row, parent)
        elif self.accepted:  # the point drifts; genes must not be rewarded for changing nothing
            self._move_to(row)

    @compiled(inline=True)
    def _is_hemmed_in(self) -> bool:
        """Gains within the constraints come slowly, so they need not keep annealing waiting."""
        is_long = self.yields_to_annealing and self.evaluated > self.patience
        return is_long and self.penalty.is_needed() and not self.pool.scores[self.parent, VIOLATION]

    @compiled(inline=True)
    def has_parent(self) -> bool:
        """A violation is enough to climb by, even where the fitness has no value."""
        return self.pool.scores[self.parent, VIOLATION] < math.inf

    @virtual
    def overhear(self, row: int) -> None:
        """Remember a scored point, whoever made it, and move there if it is better."""
        self.seen.store(row)
        if self.pool.better(row, self.parent):
            if not self.has_parent():
                self.moves.reset(self.parent)
                self.idle = 0
            self._move_to(row)

    @compiled
    def forget_scores(self) -> None:
        self.pool.scores[self.parent, VIOLATION] = self.pool.scores[self.parent, COST] = math.inf
        self.seen.clear()

    @compiled
    def _move_to(self, row: int) -> None:
        """Take a row's point and scores, keeping the parent's genes."""
        pool = self.pool
        copy_words(pool.genome(row), pool.genome(self.parent))
        for column in range(pool.scores.shape[1]):
            pool.scores[self.parent, column] = pool.scores[row, column]
        pool.constraints.copy(row, self.parent)
        self._notes(self.parent)[_MOVE] = COMPOUND

    @compiled(inline=True)
    def _notes(self, row: int) -> Floats:
        return view(self.pool.floats(row), self.column, _NOTE_COUNT, np.float64)

    @compiled(inline=True)
    def _loss(self, row: int, violation: float, cost: float, penalty: float) -> float:
        """How much worse a row is than these scores. If that has no price, violations decide."""
        own_violation = self.pool.scores[uint64(row), VIOLATION]
        own_cost = self.pool.cost(row)
        loss = 0.0 if own_cost == cost else own_cost - cost
        if own_violation or violation:
            priced = math.nan if math.isnan(penalty) else loss + (self.penalty.of(row) - penalty)
            if abs(priced) < math.inf:
                loss = priced
            elif own_violation != violation:
                loss = -math.inf if ahead(own_violation, own_cost, violation, cost) else math.inf
        return loss
