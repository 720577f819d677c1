"""What a result says of how the fitness behaved."""

from heritable.engine import hints
from heritable.engine.search import Search
from heritable.words import counted


def repeatable(search: Search) -> bool | None:
    record = search.watch.record
    if search.watch.noisy or search.ledger.changes or record.is_refuted:
        return False
    return True if record.has_passed else None


def findings(search: Search) -> str:
    """A clause for the end of the message, if there is anything to say."""
    watch, record, changes = search.watch, search.watch.record, search.ledger.changes
    clauses = []
    if changes:
        clauses.append(f"the fitness changed {'once' if changes == 1 else f'{changes:,} times'}")
    if watch.noisy and not search.facts.noisy:
        clauses.append("the fitness turned out to be noisy")
    if front := watch.routine.measured_front():
        samples = counted(front.samples, "fresh evaluation")
        return "".join(f"; {c}" for c in [*clauses, f"each row of fun is a mean of {samples}"])
    if watch.noisy and search.pool.objectives > 1:
        clauses.append("the run has not measured its front, so fun has single, lucky evaluations")
    elif record.is_modelled:
        clauses.append("x and fun are a model's estimate from the scores so far")
    elif record.samples > 1:
        clauses.append(f"fun is the mean of {record.samples:,} fresh evaluations")
    elif watch.noisy:
        is_fresh = record.samples or watch.is_corrected
        clauses.append(f"fun is a single {'fresh' if is_fresh else 'and perhaps lucky'} evaluation")
    elif record.is_refuted:
        clause = "the best point did not repeat its score"
        if watch.is_corrected:
            clause += ", so fun is its new one"
        if not search.facts.changing:
            clause += ": if the fitness is noisy or changing, pass noisy=True or changing=True"
        clauses.append(clause)
    if unconfirmed := _unconfirmed(search):
        clauses.append(unconfirmed)
    return "".join(f"; {clause}" for clause in clauses)


def _unconfirmed(search: Search) -> str | None:
    """What the answer owes to scores from outside this stretch that no call has repeated."""
    if not len(search.hints) or search.watch.record.samples:
        return None
    are_hints = hints.are_hints(search, search.answer().words)
    if not are_hints.any():
        return None
    if search.pool.objectives == 1:
        return "fun is a known score, which has not been confirmed"
    rows = f"{are_hints.sum():,} of the front's {len(are_hints):,} rows"
    return f"{rows} have stored scores, which have not been confirmed"
