"""Scores that no call of this stretch has brought: taking them in, confirming and dropping them.

`search.hints` lists the points whose scores are yet to be confirmed. `rechecks/stored.py` decides
which of them are evaluated again.
"""

import numpy as np
from numpy.typing import NDArray

from heritable.engine.known import Known
from heritable.engine.search import Search
from heritable.engine.slots import EXTRA
from heritable.native import WordRows
from heritable.pool import COST, VIOLATION
from heritable.results.records import Records, standing_rows
from heritable.spaces.base import keys_of
from heritable.strategies.migration import Individuals, order_of


def add_known(search: Search, known: Known) -> None:
    """A strategy that is under way takes them as migrants. Any other starts from them."""
    ledger, pool, width = search.ledger, search.pool, search.pool.space.width
    exact = np.flatnonzero(~known.are_moved)
    logged = known.reading.take(exact)
    notes = logged.outputs
    if logged.constraints:  # first, as they may be refused
        notes = ledger.take_known_constraints(known.genomes[exact], logged)
    search.notes += [note for note in known.notes if note not in search.notes]
    search.unchecked.append(known)
    records = Records.zeros(len(known.genomes), search.space.width, search.signs)
    records["genome"][:] = known.genomes
    records["objectives"][:] = known.reading.objectives
    records["violation"][:] = known.violations
    ledger.log_known(records.take(exact), notes or [])

    # A point that was moved into the space stands only for want of that point's own score.
    keys = keys_of(search.space, known.genomes)
    counted = np.flatnonzero(~known.are_moved | ~np.isin(keys, keys[exact]))
    rows = counted[standing_rows(records.take(counted), keys[counted])]
    genomes = pool.form.from_given(known.genomes[rows])
    scores, are_moved = records.take(rows).pool_scores(), known.are_moved[rows]
    ledger.take_hints(genomes, scores, known.reading.take(rows).constraints)
    ledger.offer_answers(genomes[~are_moved], scores[~are_moved])
    add_hints(search, genomes[~are_moved])
    search.has_new_hints |= bool(len(exact))

    usable = scores[:, VIOLATION] < np.inf
    if not usable.any():
        return
    if search.settled and search.strategy.takes_migrants:
        words = np.tile(pool.words[pool.best], (usable.sum(), 1))  # for its rate genes
        words[:, :width] = genomes[usable]
        search.welcome(Individuals(words, scores[usable]))
    else:
        earlier = pool.words[search.member_rows()] if search.settled else search.setup.initial
        initial = _best_first(search, np.vstack([earlier[:, :width], genomes[usable]]))
        search.begin(search.upcoming(initial, "points were added" if ledger.nfev else None))
        search.last_gain = search.strategy.generation
        ledger.expect_known(search.stage.algorithm.most_initial)
    if are_moved[0]:  # it may well be the best, but can be the answer only by its own score
        ledger.open_points(genomes[:1], EXTRA)


def correct(search: Search, known: Known, with_violations: bool) -> None:
    """Replace the latest logged score of each point, and begin the stage again from the log."""
    ledger, log = search.ledger, search.ledger.log
    if not log.is_on or log.is_partial:
        raise ValueError("correct needs every evaluation to have been kept")
    records = Records(log.rows.copy(), search.space.width, search.signs)
    logged = keys_of(search.space, np.ascontiguousarray(records["genome"]))
    is_current = records["changes"] == ledger.changes
    rows = []
    for place, key in enumerate(keys_of(search.space, known.genomes)):
        own = np.flatnonzero(is_current & (logged == key))
        if not len(own):
            point = search.space.present(search.space.decode(known.genomes)[place])
            raise ValueError(f"correct was given a point that has no score yet: {point!r}")
        rows.append(int(own[-1]))
    notes = known.reading.outputs or [{}] * len(rows)
    if known.reading.constraints:
        notes = ledger.take_known_constraints(known.genomes, known.reading)
    records["objectives"][rows] = known.reading.objectives
    if with_violations:
        records["violation"][rows] = known.violations
    merged = {row: log.notes.get(row, {}) | note for row, note in zip(rows, notes, strict=True)}
    log.take_notes(log.notes | {row: note for row, note in merged.items() if note})
    log.rewrite(records.rows)

    stored = stored_points(search)
    ledger.take_hints(*stored)
    search.begin(
        search.upcoming(stored.words[stored.scores[:, VIOLATION] < np.inf], "a score was corrected")
    )
    search.stored_members = None
    ledger.drop_answer()
    ledger.take_answer_back()
    search.watch.forget()
    ledger.offer_answers(*stored)
    ledger.expect_known(search.stage.algorithm.most_initial)


def add_hints(search: Search, genomes: WordRows) -> None:
    search.hints = np.union1d(search.hints, search.ledger.keys_of(genomes))


def drop_hints(search: Search, genomes: WordRows) -> None:
    if len(search.hints):
        search.hints = np.setdiff1d(search.hints, search.ledger.keys_of(genomes))


def are_hints(search: Search, genomes: WordRows) -> NDArray[np.bool_]:
    return np.isin(search.ledger.keys_of(genomes), search.hints)


def stored_points(search: Search) -> Individuals:
    """The distinct points that have scores, best first: from the log, or else the members."""
    records = search.ledger.log.records
    records = records.take(records["changes"] == search.ledger.changes)
    if not len(records):
        members = search.without_columns(search.members())
        return members.take(order_of(members.scores))
    given = np.ascontiguousarray(records["genome"])
    rows = standing_rows(records, keys_of(search.space, given))
    return Individuals(search.pool.form.from_given(given[rows]), records.take(rows).pool_scores())


def confirm(search: Search, fresh: Individuals, corrects: bool) -> None:
    """These points have been evaluated again. If that `corrects` any, the answer follows."""
    ledger, answer = search.ledger, search.answer()
    drop_hints(search, fresh.words)
    if corrects:
        others = ~np.isin(ledger.keys_of(answer.words), ledger.keys_of(fresh.words))
        ledger.drop_answer()
        _take_fresh(search, fresh)
        ledger.offer_answers(answer.words[others], answer.scores[others])


def _take_fresh(search: Search, fresh: Individuals) -> None:
    order = order_of(fresh.scores)
    if search.plan.reuses_scores or search.ledger.has_known:
        search.ledger.remember(*fresh)
    search.ledger.offer_answers(fresh.words[order], fresh.scores[order])


def start_from_hints(search: Search, fresh: Individuals, calls: int) -> None:
    """The stored scores are stale. The `fresh` ones took so many counted `calls`."""
    ledger = search.ledger
    has_searched = ledger.nfev > calls
    search.forget_scores()
    if calls:
        ledger.keep_latest_calls(calls)
    if not has_searched:  # so the strategy would pay for every known point that it was given
        initial = fresh.words[order_of(fresh.scores)]
        if search.facts.algorithm:  # whose population is paid for in any case
            initial = np.vstack([initial, search.setup.initial[:, : initial.shape[1]]])
        search.begin(search.upcoming(initial, "the known scores were stale"))
    _take_fresh(search, fresh)


def _best_first(search: Search, genomes: WordRows) -> WordRows:
    """The distinct ones: those with no score in their order, and then the rest by score.

    Under noise the order that they came in is kept, as it allows for luck.
    """
    memory = search.ledger.memory
    keys, firsts = np.unique(search.ledger.keys_of(genomes), return_index=True)
    if search.facts.varies:
        return genomes[np.sort(firsts)]
    rows = np.array([memory.look_up(key) for key in keys])
    scores = np.where(rows[:, None] < 0, -np.inf, memory.rows[rows, 1:].view(np.float64))
    return genomes[firsts[np.lexsort((firsts, scores[:, COST], scores[:, VIOLATION]))]]
