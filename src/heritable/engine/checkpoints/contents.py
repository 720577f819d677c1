"""What goes into a checkpoint, and how a search is rebuilt from it.

The *summary* (answer, population, counts, history, evaluations) has a fixed, documented form. The
*state* mirrors the strategy's own fields and continues a run exactly. If a later version lays the
strategy out differently, the run goes on from the summary instead, so no checkpoint is orphaned.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from heritable.engine.checkpoints.archive import Arrays
from heritable.engine.checkpoints.fields import Fields
from heritable.engine.checkpoints.identity import digest, identity, require_same
from heritable.engine.checkpoints.segments import Segments
from heritable.engine.checkpoints.vetting import vet_header, vetted_arrays
from heritable.engine.rechecks.expectations import Expectations
from heritable.engine.search import Search
from heritable.engine.slots import EXTRA, OUT, SENT, STALE
from heritable.evaluators.base import WAITING
from heritable.pool import COST, TIMES_EVALUATED
from heritable.results.records import Failed
from heritable.spaces.base import keys_of
from heritable.strategies.base import Algorithm, Task
from heritable.strategies.migration import Individuals

Header = dict[str, Any]

_JOURNAL_NUMBERS = {
    "log": ("is_partial", "worst_violation", "worst_cost"),
    "memory": ("chances", "recalls", "remembers"),
}


def _structure(task: Task) -> str | None:
    """Strategies derive their own tables from a problem's, so their state fits no other."""
    return task.structure and digest([task.structure.points, task.structure.matrix])


def describe(search: Search, segments: dict[str, Segments]) -> tuple[Header, Arrays]:
    task, ledger, pool, watch = search.task, search.ledger, search.pool, search.watch
    history = search.history
    fields = Fields(search)
    members = search.members()
    width = task.space.width
    scores = np.vstack([pool.scores[pool.best], members.scores])
    scores[0, : COST + 1] = watch.reported_scores()
    out = ledger.slots_in(OUT)
    stale, awaited = out[ledger.kinds[out] == STALE], out[ledger.kinds[out] != STALE]
    arrays = {
        "genomes": np.vstack([pool.words[pool.best, :width], members.words[:, :width]]),
        "scores": scores,
        "history": history.rows,
        "failed": np.array([own.genome for own in ledger.failures], np.uint64).reshape(-1, width),
        "initial": task.initial,
        "former_answers": search.former_answers,
        "mail_rows": ledger.genomes(awaited),
        "state": np.frombuffer(fields.to_bytes(), np.uint8),
    }
    arrays["front"], arrays["front_scores"] = ledger.archive.front()
    header: Header = {
        "identity": identity(search.algorithm, task.space, search.directions),
        "seed": search.seed,
        "task": {"seed": task.seed, "batch_size": task.batch_size, "budget": task.budget},
        "expensive": task.expensive,
        "told": vars(search.told),
        "expected": vars(search.expected),
        "nfev": ledger.nfev,
        "invalid": ledger.invalid,
        "generation": search.strategy.generation,
        "seconds": search.seconds,
        "history": {"names": history.names, "spacing": history.spacing, "changes": ledger.changes},
        "failures": [[failure.error, failure.nfev] for failure in ledger.failures],
        "tracebacks": [failure.traceback for failure in ledger.failures if failure.traceback],
        "mailbox": {
            "next_id": ledger.next_id,
            "last": search.last_ids.tolist(),
            "stale": ledger.ids[stale].tolist(),
            "awaited": ledger.ids[awaited].tolist(),
        },
        "noise": {"samples": watch.samples, "error": watch.error if watch.samples > 1 else None},
        "signature": search.signature,
        "structure": _structure(task),
        "restarted": search.restarted,
        "room": [len(ledger.ids), pool.row_count],
        "layout": fields.layout(),
    }
    for name, numbers in _JOURNAL_NUMBERS.items():
        journal = getattr(ledger, name)
        arrays |= segments[name].save(journal, getattr(journal, "notes", {}))
        header[name] = {key: getattr(journal, key) for key in numbers}
        header[name]["files"] = segments[name].files
    return header, arrays


def rebuild(
    header: Header,
    arrays: Arrays,
    segments: dict[str, Segments],
    algorithm: Algorithm,
    task: Task,
    directions: tuple[str, ...],
    told: Expectations,
    seed: int | None,
) -> Search:
    """`task` is what the user asked for now; the stored seed, batch size and budget hold."""
    if not (trusted := "checksum" in header):
        vet_header(header)
    wanted = identity(algorithm, task.space, directions) | ({} if seed is None else {"seed": seed})
    require_same(header["identity"] | {"seed": header["seed"]}, wanted)
    arrays = arrays if trusted else vetted_arrays(header, arrays, task.pool)
    was_told, expected = (Expectations(**header.get(name, {})) for name in ("told", "expected"))
    is_news = expected.updated(told) != expected  # such as `noisy=True`, which needs another search
    is_news |= task.expensive not in (None, header.get("expensive"))
    stored = header["task"] | ({"budget": task.budget} if is_news else {})
    expensive = header.get("expensive") if task.expensive is None else task.expensive
    task = replace(task, initial=arrays["initial"], expensive=expensive, **stored)
    settings = algorithm, task, directions, was_told.updated(told), expected.updated(told)
    search = Search(*settings)
    if exact := trusted and not is_news and _restore_state(header, arrays, search):
        search.restarted = header["restarted"]
    else:
        search = _from_summary(header, arrays, *settings)
    ledger, history = search.ledger, header["history"]
    if trusted and "log" in header:
        _load_journals(header, arrays, segments, search)
    if search.restarted:
        search.stored_members = Individuals(arrays["genomes"][1:], arrays["scores"][1:])
    if not exact and _structure(task) == header["structure"]:
        _remember(search, arrays["genomes"], arrays["scores"])
    search.history.keep_columns(history["names"])
    search.history.continue_from(history["names"], arrays["history"], history["spacing"])
    tracebacks = iter(header.get("tracebacks", []))
    for genome, (error, nfev) in zip(arrays["failed"], header["failures"], strict=True):
        ledger.failures.append(Failed(genome, error, nfev, next(tracebacks, "")))
    search.former_answers = arrays.get("former_answers", search.former_answers)
    search.last_ids = np.array(header["mailbox"]["last"], np.int64)
    search.seed = header["seed"]
    search.seconds = header["seconds"]
    search.unverified = search.has_best
    search.signature = header.get("signature")
    return search


def _restore_state(header: Header, arrays: Arrays, search: Search) -> bool:
    if "room" not in header or _structure(search.task) != header["structure"]:
        return False
    search.ledger.resize(*header["room"])
    fields = Fields(search)
    if fields.layout() != header["layout"]:
        return False
    try:
        fields.restore(arrays["state"].tobytes())
    except ValueError:
        return False
    search.ledger.take_back(search.ledger.slots_in(SENT))  # their workers are gone
    return True


def _load_journals(
    header: Header, arrays: Arrays, segments: dict[str, Segments], search: Search
) -> None:
    ledger = search.ledger
    (log, memory) = (header[name] for name in _JOURNAL_NUMBERS)
    notes, is_whole = segments["log"].load(log["files"], arrays, ledger.log)
    segments["memory"].load(memory["files"], arrays, ledger.memory)
    may_remember = ledger.memory.remembers
    for name, numbers in _JOURNAL_NUMBERS.items():
        for key in numbers:
            setattr(getattr(ledger, name), key, header[name][key])
    ledger.log.take_notes(notes)
    ledger.log.lacks_files = not is_whole
    ledger.memory.remembers &= may_remember
    if ledger.memory.remembers:
        for slot in ledger.slots_in(WAITING, OUT):
            if ledger.kinds[slot] <= EXTRA:
                ledger.memory.expect(ledger.labels[slot])


def _from_summary(
    header: Header, arrays: Arrays, algorithm: Algorithm, task: Task, *settings: Any
) -> Search:
    genomes = arrays["genomes"]
    scores = arrays["scores"]
    mailbox = header["mailbox"]
    starters = genomes[1:] if len(genomes) > 1 else genomes[np.isfinite(scores[:, 0])]
    search = Search(algorithm, replace(task, initial=starters[: algorithm.most_initial]), *settings)
    ledger, watch = search.ledger, search.watch
    if watch.noisy and (noise := header.get("noise")) and noise["samples"]:
        watch.owns_best = True
        watch.samples = noise["samples"]
        watch.error = math.nan if noise["error"] is None else noise["error"]
    search.take_answer(Individuals(genomes[:1], scores[:1]))
    ledger.archive.clear()
    ledger.archive.restore(arrays["front"], arrays["front_scores"])
    ledger.nfev = header["nfev"]
    ledger.invalid = header["invalid"]
    ledger.changes = header["history"]["changes"]
    ledger.next_id = mailbox["next_id"]
    ledger.log.is_partial = search.restarted = ledger.nfev > 0
    search.strategy.generation = search.last_gain = header["generation"]
    ids = np.unique(np.array(mailbox["stale"] + mailbox["awaited"], np.int64))
    points = np.zeros((len(ids), task.space.width), np.uint64)
    is_awaited = np.isin(ids, mailbox["awaited"] if "mail_rows" in arrays else [])
    if is_awaited.any():
        points[is_awaited] = arrays["mail_rows"][: is_awaited.sum(), : task.space.width]
    ledger.reopen(ids, np.where(is_awaited, EXTRA, STALE), points)
    ledger.first_logged = (
        0 if is_awaited.all() else ledger.next_id
    )  # the points of the rest are lost
    return search


def _remember(search: Search, genomes: Any, scores: Any) -> None:
    """The strategy asks for the stored population first, and need not pay for it again."""
    memory = search.ledger.memory
    for key, own in zip(keys_of(search.pool.space, genomes), scores, strict=True):
        if own[COST] < math.inf and own[TIMES_EVALUATED] <= 1:
            memory.store(key, own)
    memory.recalls = True
    search.ledger.credit = search.ledger.credit + len(genomes)
