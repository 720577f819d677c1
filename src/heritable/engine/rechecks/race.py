"""Choosing among noisy points by successive halving (Karnin, Koren and Somekh, 2013)."""

import math
from dataclasses import dataclass

from heritable.engine.rechecks.record import Point, Record, Score
from heritable.engine.rechecks.verdicts import summarize

_MOST_ENTRANTS, _MOST_BESIDE_FAVOURITE = 32, 2
_ENOUGH_SAMPLES = 8  # to measure the winner
_HEAD_START = 2.5  # standard errors


@dataclass
class Race:
    """Rounds of evaluations, each of which drops the worse half of the entrants.

    The last round measures the winner. Its earlier scores are thrown away, as they helped it win.
    """

    entrants: list[int]  # their tickets in the record
    favourite: int | None  # the entrant that has a head start
    allowance: int  # evaluations left after this round
    per_round: int
    planned: int = 0  # these three count the evaluations of this round
    sent: int = 0
    heard: int = 0

    @classmethod
    def open(
        cls, record: Record, favourite: Point | None, rivals: list[Point], allowance: int
    ) -> "Race | None":
        """Enter any favourite, and as many distinct rivals as can be afforded."""
        racing = allowance // 3 if favourite else 2 * allowance // 3
        racing = min(racing, allowance - min(_ENOUGH_SAMPLES, 2 * allowance // 3))
        most = 1 + _MOST_BESIDE_FAVOURITE if favourite else max(int(racing**0.6), 2)
        most = min(most, max(racing // 2, 1), _MOST_ENTRANTS)
        points = ([favourite] if favourite else []) + rivals[: 4 * most]
        distinct = list({point.genome.tobytes(): point for point in points}.values())
        if not distinct:
            return None
        entrants = [record.open(point) for point in distinct[:most]]
        rounds = max((len(entrants) - 1).bit_length(), 1)
        race = cls(entrants, entrants[0] if favourite else None, allowance, racing // rounds)
        race._begin_round(record)
        return race

    @property
    def winner(self) -> int | None:
        """Its ticket, once the last round has begun."""
        return self.entrants[0] if len(self.entrants) == 1 else None

    def _begin_round(self, record: Record) -> None:
        count = len(self.entrants)
        self.planned = count * max(self.per_round // count, 1)
        if count == 1 or self.planned >= self.allowance:
            winner = record.repeats[self.entrants[0]].point
            self.close(record)
            self.entrants = [record.open(winner)]
            self.planned = self.allowance
        self.allowance -= self.planned
        self.sent = self.heard = 0

    def next_tickets(self, most: int) -> list[int]:
        turns = range(self.sent, min(self.sent + most, self.planned))
        self.sent += len(turns)
        return [self.entrants[turn % len(self.entrants)] for turn in turns]

    def halve(self, record: Record) -> None:
        summaries = {ticket: summarize(record.repeats[ticket], record) for ticket in self.entrants}
        counts = [summary.count for summary in summaries.values()]
        if max(counts) > 1:
            freedom = sum(count - 1 for count in counts if count)
            variance = sum(summary.squares for summary in summaries.values()) / freedom
            head_start = _HEAD_START * math.sqrt(2 * variance / max(counts))
        else:
            head_start = _HEAD_START * record.deviation or math.inf

        def standing(ticket: int) -> Score:
            score = summaries[ticket].score
            if ticket == self.favourite and score.is_usable:
                return Score(score.violation, score.cost - head_start)
            return score

        ranked = sorted(self.entrants, key=standing)
        self.entrants = ranked[: (len(ranked) + 1) // 2]
        for ticket in ranked[len(self.entrants) :]:
            record.close(ticket)
        self._begin_round(record)

    def close(self, record: Record) -> None:
        for ticket in self.entrants:
            record.close(ticket)
