"""A search whose budget counts different points, none of which is scored twice."""

from collections.abc import Callable, Sequence
from typing import Any

from heritable.engine.optimizer import Optimizer

_MOST_REPEATS = 1000  # in a row, before the space is taken to hold nothing new


def search_distinct(
    optimizer: Optimizer, score: Callable[[list[Any]], Sequence[float]], budget: int
) -> None:
    """Hand `score` batches of new points, until it has had `budget` of them or there are none."""
    known: dict[bytes, float] = {}
    repeats = 0
    while len(known) < budget and repeats < _MOST_REPEATS:
        points = optimizer.ask()
        keys = [genome.tobytes() for genome in optimizer.space.encode(points, "a candidate")]
        new = {key: point for key, point in zip(keys, points, strict=True) if key not in known}
        chosen = list(new)[: budget - len(known)]
        if chosen:
            known.update(zip(chosen, score([new[key] for key in chosen]), strict=True))
        repeats = 0 if chosen else repeats + len(points)
        if len(chosen) == len(new):
            optimizer.tell([known[key] for key in keys])
