"""How many candidates the default asks for at a time when there are workers."""

from heritable.spaces.base import Space

_AMPLE = 32  # candidates, which make the cost of a round small beside that of a quick fitness
_ROUNDS_PER_VARIABLE, _MOST_ROUNDS = 60, 1200  # that the budget must leave


def batch_size_for(workers: int, budget: int | None, space: Space) -> int:
    """One candidate for each worker, or several if the budget leaves enough rounds even so.

    A search learns only between batches, so a larger one costs quality. An unknown budget may be
    a small one. A large budget suggests a quick fitness, which small batches would slow down.
    """
    rounds = min(_ROUNDS_PER_VARIABLE * max(space.length, 5), _MOST_ROUNDS)
    each = min((budget or 0) // (rounds * workers), -(-_AMPLE // workers))
    return workers * max(each, 1)
