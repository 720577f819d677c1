"""What happens when a fitness raises: retry it, skip the point, or end the run."""

from collections import Counter
from typing import Any

from heritable.checks import one_of, whole
from heritable.engine.state import State
from heritable.errors import IN_CONSTRAINT, FitnessError, ScoreError
from heritable.native import WordRows

RETRY, SKIP, SPLIT, GIVE_UP = range(4)  # SPLIT is to retry the points of a batch one by one


class Recovery:
    def __init__(self, state: State, on_error: str, retries: int) -> None:
        self.state, self.retries = state, whole("retries", retries)
        self.skips = one_of("on_error", on_error, ("raise", "skip")) == "skip"
        self.first_error: Exception | None = None
        self._attempts: Counter[tuple[int, int]] = Counter()  # by a call's first key and its size

    def forget_attempts(self) -> None:
        """The keys are about to name other candidates."""
        self._attempts.clear()

    def verdict(self, keys: list[int], error: Exception) -> int:
        """What would follow if the one call for these candidates had raised `error`."""
        if isinstance(error, ScoreError):
            return GIVE_UP
        if self._attempts[keys[0], len(keys)] < self.retries:
            return RETRY
        if not self.skips:
            return GIVE_UP
        return SKIP if len(keys) == 1 else SPLIT  # any of them may be the cause

    def judge(self, keys: list[int], genomes: WordRows, error: Exception) -> int:
        """Count and record a failed call. A skipped point is counted when it is given its NaN.

        Any other stays unscored, so that a resumed run tries it again.
        """
        search, verdict = self.state.search, self.verdict(keys, error)
        self.first_error = self.first_error or error
        if verdict == RETRY:
            self._attempts[keys[0], len(keys)] += 1
        if len(keys) == 1:
            self.state.failures.add(genomes[0, : search.pool.space.width], error, search.nfev + 1)
        if verdict != SKIP:
            search.nfev += len(keys)
        return verdict

    def failure(self, genomes: WordRows, error: Exception, vectorized: bool) -> FitnessError:
        space = self.state.task.space
        flats = space.decode(genomes)
        return ending(space.present_batch(flats) if vectorized else space.present(flats[0]), error)


def ending(x: Any, error: Exception) -> FitnessError:
    """The error that ends the run, which gives it its `result`."""
    failure = error
    if not isinstance(failure, ScoreError):
        source = (
            "a constraint" if IN_CONSTRAINT in getattr(error, "__notes__", ()) else "the fitness"
        )
        failure = FitnessError(f"{source} raised {error!r}")
        failure.__cause__ = error
    failure.x, failure.result = x, None
    return failure
