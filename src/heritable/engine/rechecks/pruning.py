"""The shortest form of an evolved tree that scores no worse."""

import contextlib
import time
from collections.abc import Iterator

import numpy as np

from heritable.engine.rechecks.final import Evaluate
from heritable.engine.search import Search
from heritable.engine.slots import FINAL_CHECK
from heritable.engine.stopping import MAX_GENERATIONS, PATIENCE, TARGET, Limits
from heritable.native import WordRows
from heritable.pool import COST, VIOLATION
from heritable.spaces.expression import Expression
from heritable.spaces.tree import Tree

_SHARE, _LEAST_CALLS = 0.1, 100  # of the search's evaluations, that pruning may add to them


def prune_answer(search: Search, limits: Limits, reason: int, evaluate: Evaluate) -> None:
    """`reason` is why the search has stopped. Where a budget stopped it, nothing is evaluated."""
    space, watch = search.pool.space, search.watch
    is_wanted = search.facts.is_default and search.pool.objectives == 1 and search.has_best
    can_tie = search.plan.reuses_scores and search.ledger.keeps_best
    if not (isinstance(space, Tree) and is_wanted and can_tie):
        return
    if watch.noisy or watch.is_diagnosing or not search.ledger.memory.recalls:
        return
    _take_smallest_tie(search)
    if reason in (TARGET, PATIENCE, MAX_GENERATIONS) and not search.plan.is_slow:
        _cut_idle_parts(search, space, limits, evaluate)


def _take_smallest_tie(search: Search) -> None:
    """A genome's first word is its size."""
    pool, ledger = search.pool, search.ledger
    violation, cost = pool.scores[pool.best, [VIOLATION, COST]].tolist()
    records = ledger.log.records
    ties = (records.costs[:, 0] == cost) & (records.ranked_violations == violation)
    genomes = records["genome"][ties & (records["changes"] == ledger.changes)]
    if len(genomes) and genomes[:, 0].min() < pool.words[pool.best, 0]:
        ledger.set_answer(genomes[np.argmin(genomes[:, 0])], violation, cost, 1)


def _cut_idle_parts(search: Search, space: Tree, limits: Limits, evaluate: Evaluate) -> None:
    """From the root down, each subtree gives way to a part of itself if the score allows."""
    pool, ledger = search.pool, search.ledger
    searched = ledger.nfev - ledger.final_checks  # so that a resumed run has no new allowance
    last_call = min(searched + max(int(_SHARE * searched), _LEAST_CALLS), limits.nfev)
    deadline = time.perf_counter() + limits.seconds - search.seconds
    node = 0
    while node < pool.words[pool.best, 0]:
        tree = space.present(space.decode(pool.words[[pool.best], : space.width])[0])
        for trial in _hoisted(tree, node):
            if ledger.nfev >= last_call or time.perf_counter() > deadline:
                return
            if _adopts(search, space.encode([trial], "a pruned tree"), evaluate):
                break
        else:
            node += 1


def _hoisted(tree: Expression, node: int) -> Iterator[Expression]:
    """With a child or a grandchild in the node's place. `x + y - y` needs the second."""
    children = tree.subtree(node).children
    parts = [*children, *(part for child in children for part in child.children)]
    for part in sorted(dict.fromkeys(parts), key=len):
        with contextlib.suppress(ValueError):  # It is of another type.
            yield tree.replace(node, part)


def _adopts(search: Search, genomes: WordRows, evaluate: Evaluate) -> bool:
    """Makes the one genome the answer if it scores no worse. A known score is not paid for."""
    pool, ledger, memory = search.pool, search.ledger, search.ledger.memory
    key = ledger.keys_of(genomes)[0]
    row = memory.look_up(key)
    if row >= 0:
        scores = memory.rows[row, 1:].view(np.float64)
    else:
        scores = evaluate(genomes, FINAL_CHECK)[0]
        memory.store(key, scores)
    violation, cost = scores[[VIOLATION, COST]].tolist()
    if [violation, cost] > pool.scores[pool.best, [VIOLATION, COST]].tolist():
        return False
    ledger.set_answer(genomes[0], violation, cost, 1)
    return True
