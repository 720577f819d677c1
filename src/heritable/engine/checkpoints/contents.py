"""What goes into a checkpoint, and how a search is rebuilt from it.

The *summary* (answer, population, counts, history, evaluations) has a fixed, documented form. The
*state* mirrors the strategy's own fields and continues a run exactly. If a later version lays the
strategy out differently, the run goes on from the summary instead, so no checkpoint is orphaned.
"""

import math
from dataclasses import astuple, replace
from typing import Any

import numpy as np

from heritable.engine.checkpoints.archive import Arrays
from heritable.engine.checkpoints.constraints import pack_constraints, restore_constraints
from heritable.engine.checkpoints.facts import describe_facts, stored_facts, with_news
from heritable.engine.checkpoints.fields import Fields
from heritable.engine.checkpoints.identity import digest, identity, require_same
from heritable.engine.checkpoints.segments import Segments
from heritable.engine.checkpoints.signature import Signature
from heritable.engine.checkpoints.standing import describe_result
from heritable.engine.checkpoints.vetting import vet_header, vetted_arrays
from heritable.engine.search import Search
from heritable.engine.setup import Setup
from heritable.engine.slots import OUT, SENT, Away
from heritable.engine.stages import Begun
from heritable.evaluators.base import RUNNING
from heritable.plan import Facts, plan
from heritable.pool import COST, Pool
from heritable.results.records import Failed
from heritable.strategies.base import Task
from heritable.strategies.migration import Individuals

Header = dict[str, Any]

_UNLISTED = "unknown", "the checkpoint does not list its stages", 0
_RESTARTED = "the checkpoint could not be continued step for step"


def _structure(task: Task) -> str | None:
    """Strategies derive their own tables from a problem's, so their state fits no other."""
    return task.structure and digest([task.structure.points, task.structure.matrix])


def describe(search: Search, segments: dict[str, Segments]) -> tuple[Header, Arrays]:
    ledger, pool, watch, history = search.ledger, search.pool, search.watch, search.history
    record = watch.record
    fields = Fields(search)
    members = search.members()
    width = pool.space.width
    genomes = np.vstack([pool.words[pool.best, :width], members.words[:, :width]])
    scores = np.vstack([pool.scores[pool.best], members.scores])
    scores[0, : COST + 1] = astuple(watch.reported_score())
    failed = np.array([failure.genome for failure in ledger.failures], np.uint64)
    front, front_scores = search.answer() if pool.objectives > 1 else ledger.archive.front()
    out = ledger.away_entries(OUT)
    arrays = {
        "genomes": pool.form.to_given(genomes),
        "scores": scores,
        "front": pool.form.to_given(front),
        "front_scores": front_scores,
        "history": history.rows,
        "failed": failed.reshape(-1, search.space.width),
        "initial": pool.form.to_given(search.setup.initial),
        "former_answers": search.former_answers,
        "mail_rows": out.genomes[~out.are_stale],
        "state": np.frombuffer(fields.to_bytes(), np.uint8),
    }
    header: Header = {
        "identity": identity(search.facts.algorithm, search.space, search.directions),
        "objective_names": list(search.objective_names),
        "seed": search.seed,
        **describe_facts(search.facts, search.setup.seed),
        "stages": search.stages,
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
            "stale": out.ids[out.are_stale].tolist(),
            "awaited": out.ids[~out.are_stale].tolist(),
        },
        "noise": {"samples": record.samples, "error": record.error if record.samples > 1 else None},
        "is_modelled": record.is_modelled,
        "signature": search.signature and search.signature.code,
        "data": search.signature and search.signature.data,
        "structure": _structure(search.task),
        "restarted": search.restarted,
        "room": [len(ledger.ids), pool.row_count],
        "layout": fields.layout(),
    }
    header["result"], of_result = describe_result(search)
    arrays |= of_result | pack_constraints(ledger)
    arrays |= segments["log"].save(ledger.log, ledger.log.notes)
    arrays |= segments["memory"].save(ledger.memory, {})
    for name, flags in ledger.journal_flags().items():
        header[name] = flags | {"files": segments[name].files}
    return header, arrays


def rebuild(
    header: Header,
    arrays: Arrays,
    segments: dict[str, Segments],
    setup: Setup,
    asked: Facts,
    has_seed: bool,
) -> Search:
    """`setup` and `asked` are the user's present wishes. The stored seed and facts go first."""
    if not (trusted := "checksum" in header):
        vet_header(header)
    form = setup.form
    wanted: dict[str, Any] = identity(asked.algorithm, form.given, setup.directions)
    if has_seed:
        wanted["seed"] = setup.seed
    require_same(header["identity"] | {"seed": header["seed"]}, wanted)
    if names := tuple(header.get("objective_names", ()) if trusted else ()):
        setup = replace(setup, objective_names=setup.objective_names or names)
        require_same({"list of objectives": names}, {"list of objectives": setup.objective_names})
    if not trusted:
        arrays = vetted_arrays(header, arrays, Pool(form.given, asked.objectives))
    setup = replace(setup, seed=header["task"]["seed"], initial=form.from_given(arrays["initial"]))
    stored = stored_facts(header, asked)
    facts = with_news(stored, asked)
    summary = Individuals(form.from_given(arrays["genomes"]), arrays["scores"])

    search = Search(setup, facts)
    stages = stored_stages(header)
    if is_exact := trusted and facts == stored and _restore_state(header, arrays, search):
        search.restarted = header["restarted"]
        search.stages = stages if "stages" in header else search.stages
    else:
        search = _from_summary(header, arrays, summary, setup, facts)
        search.stages = stages
        reason = _RESTARTED if search.restarted else search.stage.reason
        search.list_stage(Begun(search.stage.method, reason, header["nfev"]))
    if trusted and "log" in header:
        _load_journals(header, arrays, segments, search)
        restore_constraints(arrays, search.ledger)
    if not is_exact and _structure(search.task) == header["structure"]:
        search.ledger.remember(*summary)
    if len(summary.words) > 1:
        search.stored_members = Individuals(summary.words[1:], summary.scores[1:])
    if asked.batch_size not in (None, facts.batch_size):
        search.notes.append("batch_size was not used, as a checkpoint keeps that of its run")
    _restore_records(header, arrays, search)
    return search


def stored_stages(header: Header) -> list[Begun]:
    return [Begun(*stage) for stage in header.get("stages", [_UNLISTED])]


def stored_failures(header: Header, arrays: Arrays) -> list[Failed]:
    tracebacks = iter(header.get("tracebacks", []))
    return [
        Failed(genome, error, nfev, next(tracebacks, ""))
        for genome, (error, nfev) in zip(arrays["failed"], header["failures"], strict=True)
    ]


def _restore_records(header: Header, arrays: Arrays, search: Search) -> None:
    history = header["history"]
    search.history.continue_from(history["names"], arrays["history"], history["spacing"])
    search.ledger.resume_failures(stored_failures(header, arrays))
    search.former_answers = arrays.get("former_answers", search.former_answers)
    search.last_ids = np.array(header["mailbox"]["last"], np.int64)
    search.seed = header["seed"]
    search.seconds = header["seconds"]
    search.unverified = search.has_best
    search.signature = Signature.read(header)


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
    search.ledger.take_back(search.ledger.slots_in(SENT, RUNNING))  # their calls were cut off
    return True


def _load_journals(
    header: Header, arrays: Arrays, segments: dict[str, Segments], search: Search
) -> None:
    ledger = search.ledger
    notes, is_whole = segments["log"].load(header["log"]["files"], arrays, ledger.log)
    segments["memory"].load(header["memory"]["files"], arrays, ledger.memory)
    ledger.resume_journals(header, notes, is_whole)


def _from_summary(
    header: Header, arrays: Arrays, summary: Individuals, setup: Setup, facts: Facts
) -> Search:
    """`summary` is the best point and then the population."""
    genomes, scores = summary
    facts = replace(facts, spent=header["nfev"])
    starters = genomes[1:] if len(genomes) > 1 else genomes[np.isfinite(scores[:, 0])]
    most = plan(facts).stages[0].algorithm.most_initial
    search = Search(replace(setup, initial=starters[:most]), facts)
    ledger, watch = search.ledger, search.watch
    search.put_best(summary)
    if watch.noisy and (noise := header.get("noise")) and noise["samples"]:
        error = math.nan if noise["error"] is None else noise["error"]
        watch.restore_measurement(noise["samples"], error, header.get("is_modelled") is True)
    if len(arrays["front"]):
        ledger.archive.restore(setup.form.from_given(arrays["front"]), arrays["front_scores"])
    mailbox = header["mailbox"]
    changes = header["history"]["changes"]
    ledger.resume_counts(header["nfev"], header["invalid"], changes, mailbox["next_id"])
    search.restarted = ledger.nfev > 0
    search.strategy.generation = search.last_gain = header["generation"]
    _reopen_mailbox(mailbox, arrays, search)
    return search


def _reopen_mailbox(mailbox: dict[str, Any], arrays: Arrays, search: Search) -> None:
    width = search.space.width
    ids = np.unique(np.array(mailbox["stale"] + mailbox["awaited"], np.int64))
    genomes = np.zeros((len(ids), width), np.uint64)
    is_awaited = np.isin(ids, mailbox["awaited"] if "mail_rows" in arrays else [])
    if is_awaited.any():
        genomes[is_awaited] = arrays["mail_rows"][: is_awaited.sum(), :width]
    search.ledger.resume_away(Away(ids, genomes, ~is_awaited), has_points=bool(is_awaited.all()))
