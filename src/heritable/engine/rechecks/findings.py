"""What a result says of how the fitness behaved."""

from heritable.engine.search import Search


def repeatable(search: Search) -> bool | None:
    if search.watch.noisy or search.ledger.changes or search.watch.is_refuted:
        return False
    return True if search.watch.passed else None


def findings(search: Search) -> str:
    """A clause for the end of the message, if there is anything to say."""
    watch = search.watch
    changes = search.ledger.changes
    clauses = []
    if changes:
        clauses.append(f"the fitness changed {'once' if changes == 1 else f'{changes:,} times'}")
    if watch.noisy and not search.facts.noisy:
        clauses.append("the fitness turned out to be noisy")
    corrected = watch.is_corrected
    if watch.samples > 1:
        clauses.append(f"fun is the mean of {watch.samples:,} fresh evaluations")
    elif watch.noisy:
        fresh = watch.samples or corrected
        clauses.append(f"fun is a single {'fresh' if fresh else 'and perhaps lucky'} evaluation")
    elif search.watch.is_refuted:
        clause = "the best point did not repeat its score" + ", so fun is its new one" * corrected
        hint = ": if the fitness is noisy or changing, pass noisy=True or changing=True"
        clauses.append(clause + hint * (not search.facts.changing))
    return "".join(f"; {clause}" for clause in clauses)
