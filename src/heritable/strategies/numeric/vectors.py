"""The loops that most of the searchers' arithmetic comes down to."""

from heritable.native import Floats, compiled


@compiled(reorder=True)
def dot(left: Floats, right: Floats, count: int) -> float:
    """Of the first `count` items."""
    total = 0.0
    for i in range(count):
        total += left[i] * right[i]
    return total


@compiled
def blend(target: Floats, kept: float, source: Floats, added: float, count: int) -> None:
    """target = kept * target + added * source, in the first `count` items."""
    for i in range(count):
        target[i] = kept * target[i] + added * source[i]


@compiled
def assign(target: Floats, source: Floats, factor: float) -> None:
    """target = factor * source."""
    for i in range(len(target)):
        target[i] = factor * source[i]
