"""What a result says of how the fitness behaved."""

from heritable.engine.rechecks.expectations import Expectations
from heritable.engine.search import Search


def repeatable(search: Search) -> bool | None:
    if search.watch.noisy or search.history.changes or search.closing.failed:
        return False
    return True if search.closing.passed or search.watch.passed else None


def findings(search: Search, told: Expectations) -> str:
    """A clause for the end of the message, if there is anything to say."""
    watch, changes, clauses = search.watch, search.history.changes, []
    if changes:
        clauses.append(f"the fitness changed {'once' if changes == 1 else f'{changes:,} times'}")
    if watch.noisy and not told.noisy:
        clauses.append("the fitness turned out to be noisy")
    corrected = search.closing.correction(search.nfev) is not None
    if watch.samples > 1:
        clauses.append(f"fun is the mean of {watch.samples:,} fresh evaluations")
    elif watch.noisy:
        fresh = watch.samples or corrected
        clauses.append(f"fun is a single {'fresh' if fresh else 'and perhaps lucky'} evaluation")
    elif search.closing.failed:
        clause = "the best point did not repeat its score" + ", so fun is its new one" * corrected
        hint = ": if the fitness is noisy or changing, pass noisy=True or changing=True"
        clauses.append(clause + hint * (not told.changing))
    return "".join(f"; {clause}" for clause in clauses)
