"""What goes into a checkpoint, and how a state is rebuilt from it.

The *summary* (best point, population, counts, history) has a fixed, documented form. The *state*
mirrors the strategy's own fields and continues a run exactly. If a later version lays the strategy
out differently, the run goes on from the summary instead, so no checkpoint is ever orphaned.
"""

import hashlib
import math
import re
from dataclasses import replace
from typing import Any

import numpy as np

from heritable.engine.checkpoints.archive import Arrays
from heritable.engine.checkpoints.fields import Fields
from heritable.engine.checkpoints.vetting import vet_header, vetted_arrays
from heritable.engine.failures import Failure
from heritable.engine.rechecks.expectations import Expectations
from heritable.engine.search import Search
from heritable.engine.state import State
from heritable.native import FloatRows, WordRows
from heritable.pool import COST, Pool
from heritable.spaces.base import Space
from heritable.strategies.base import Algorithm, Task

Header = dict[str, Any]


class Mismatch(Exception):
    """The checkpoint is sound, but belongs to another search."""


def _describe(thing: Any) -> str:
    """A repr without what differs between processes or after renaming a function."""
    return re.sub(r"<function .*? at 0x\w+>", "<function>", repr(thing)).replace("\n", "")


def _digest(arrays: list[Any]) -> str:
    return hashlib.sha256(
        b"".join(np.ascontiguousarray(a).data for a in arrays if a.size)
    ).hexdigest()


def _identity(algorithm: Algorithm, space: Space, directions: tuple[str, ...]) -> Header:
    bounds = [ends for part in space.parts for ends in part.space.bounds]
    identity = {
        "space": _describe(space),
        "set of bounds": _digest(bounds),
        "direction": ", ".join(directions),
        "algorithm": _describe(algorithm),
    }
    return {name: re.sub(r" at 0x\w+", "", text) for name, text in identity.items()}


def _structure(task: Task) -> str | None:
    """Strategies derive their own tables from a problem's, so their state fits no other."""
    return task.structure and _digest([task.structure.points, task.structure.matrix])


def describe(state: State) -> tuple[Header, Arrays]:
    search, task, failures = state.search, state.task, state.failures.entries
    pool, history, fields = search.pool, search.history, Fields(search)
    members, width = history.members[: search.strategy.members(history.members)], task.space.width
    rows, watch = np.append(pool.best, members), search.watch
    scores = pool.scores[rows]
    scores[0, : COST + 1] = search.reported_scores()
    mail, mail_arrays = state.mailbox.describe(pool)
    header = {
        "identity": _identity(state.algorithm, task.space, state.directions),
        "seed": state.seed,
        "task": {"seed": task.seed, "batch_size": task.batch_size, "budget": task.budget},
        "told": vars(state.told),
        "expected": vars(state.expected),
        "nfev": search.calls,
        "invalid": search.invalid,
        "generation": search.strategy.generation,
        "seconds": state.seconds,
        "history": {"names": history.names, "spacing": history.spacing, "changes": history.changes},
        "failures": [[failure.error, failure.nfev] for failure in failures],
        "mailbox": mail,
        "noise": {"samples": watch.samples, "error": watch.error if watch.samples > 1 else None},
        "signature": state.signature,
        "structure": _structure(task),
        "layout": fields.layout(),
    }
    arrays = {
        "genomes": pool.words[rows, :width],
        "scores": scores,
        "history": history.rows,
        "failed": np.array([failure.x for failure in failures], np.uint64).reshape(-1, width),
        "initial": task.initial,
        "state": fields.contents(),
    }
    arrays["front"], arrays["front_scores"] = search.archive.front()
    return header, arrays | mail_arrays


def rebuild(
    header: Header,
    arrays: Arrays,
    algorithm: Algorithm,
    task: Task,
    directions: tuple[str, ...],
    told: Expectations,
    seed: int | None,
) -> State:
    """`task` is what the user asked for now; the stored seed, batch size and budget hold."""
    if not (trusted := "checksum" in header):
        vet_header(header)
    wanted = _identity(algorithm, task.space, directions) | ({} if seed is None else {"seed": seed})
    for name, stored in (header["identity"] | {"seed": header["seed"]}).items():
        if wanted.get(name, stored) != stored:
            detail = "" if name == "set of bounds" else f": {stored}, not {wanted[name]}"
            raise Mismatch(f"it is for another {name}{detail}")
    arrays = arrays if trusted else vetted_arrays(header, arrays, task.pool)
    was_told, expected = (Expectations(**header.get(name, {})) for name in ("told", "expected"))
    is_news = expected.updated(told) != expected  # such as `noisy=True`, which needs another search
    stored = header["task"] | ({"budget": task.budget} if is_news else {})
    task = replace(task, initial=arrays["initial"], **stored)
    state = State(algorithm, task, directions, was_told.updated(told), expected.updated(told))
    fields = Fields(state.search)
    fits = (fields.layout(), _structure(task)) == (header.get("layout"), header["structure"])
    if exact := trusted and fits and not is_news:
        fields.restore(arrays["state"])
    else:
        state = _from_summary(header, arrays, state)
    state.mailbox.restore(state.search.pool, header["mailbox"], arrays, stale=not exact)
    state.search.history.continue_from(rows=arrays["history"], **header["history"])
    state.failures.entries += [
        Failure(genome, *entry)
        for genome, entry in zip(arrays["failed"], header["failures"], strict=True)
    ]
    state.seed, state.seconds = header["seed"], header["seconds"]
    state.unverified, state.signature = state.search.has_best, header.get("signature")
    return state


def _from_summary(header: Header, arrays: Arrays, blank: State) -> State:
    task, directions = blank.task, blank.directions
    genomes, scores = arrays["genomes"], arrays["scores"]
    starters = genomes[1:] if len(genomes) > 1 else genomes[np.isfinite(scores[:, 0])]
    pool = Pool(task.space, len(directions))
    task = replace(task, pool=pool, initial=starters)
    state = State(blank.algorithm, task, directions, blank.told, blank.expected)
    search = state.search
    if not state.algorithm.calls_the_fitness and _structure(task) == header["structure"]:
        _replay(search, genomes, scores)
    if search.watch.noisy and (noise := header.get("noise")) and noise["samples"]:
        search.watch.owns_best, search.watch.samples = True, noise["samples"]
        search.watch.error = math.nan if noise["error"] is None else noise["error"]
    pool.words[pool.best, : task.space.width], pool.scores[pool.best] = genomes[0], scores[0]
    search.archive.restore(arrays["front"], arrays["front_scores"])
    search.nfev, search.invalid = header["nfev"], header["invalid"]
    search.strategy.generation = search.last_gain = header["generation"]
    return state


def _replay(search: Search, genomes: WordRows, scores: FloatRows) -> None:
    """A strategy asks for its initial points first. Tell it their stored scores."""
    pool, batch = search.pool, search.batch
    known = {genome.tobytes(): own for genome, own in zip(genomes, scores, strict=True)}
    told = 1  # the best point is not among them
    while told < len(genomes):
        search.ask()
        rows = batch.rows[: batch.count]
        keys = [genome.tobytes() for genome in pool.words[rows, : pool.space.width]]
        if not all(key in known for key in keys):
            return
        pool.scores[rows], told = [known[key] for key in keys], told + len(keys)
        search.tell()
