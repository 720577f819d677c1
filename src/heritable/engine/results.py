"""Builds a result from a search. A callback gets one each generation, so this copies little."""

import math
from dataclasses import astuple, replace
from typing import Any

import numpy as np

from heritable.engine.gradients import notes_on_gaps
from heritable.engine.ledger import GUARD_WEIGHT
from heritable.engine.rechecks.findings import findings, repeatable
from heritable.engine.search import Search
from heritable.native import FloatRows
from heritable.pool import OBJECTIVES, VIOLATION
from heritable.results.fit import Fit
from heritable.results.front import Front
from heritable.results.result import Packed, Result
from heritable.results.stages import StageReport
from heritable.words import counted

_OF_THE_POPULATION = ("leader", "mean", "std", "diversity")
_OUTPUTS_DROPPED = "outputs of {} were dropped to save memory, the large ones of the worst first"
_RESTARTED = "; the search was restarted from the population of an older checkpoint"


def result_of(search: Search, message: str, success: bool) -> Result:
    ledger = search.ledger
    watch = search.watch
    violation, cost = astuple(watch.reported_score())
    if cost == math.inf and ledger.nfev == ledger.invalid == 0:  # guards let nothing through
        violation /= GUARD_WEIGHT
    if measured := watch.routine.measured_front():
        violation = measured.scores.item(0, VIOLATION)
    is_stale = watch.record.is_refuted and ledger.has_known and not watch.is_corrected
    repeats = repeatable(search)
    packed = _pack(search, cost)
    notes = [*search.plan.notes, *search.notes, *_notes_on_gradient(search)]
    if dropped := ledger.log.dropped_outputs:
        notes.append(_OUTPUTS_DROPPED.format(counted(dropped, "evaluation")))
    result = Result(
        space=search.space,
        directions=search.directions,
        objective_names=search.objective_names,
        fun=float(search.signs[0]) * cost + 0.0 if cost < math.inf else math.nan,
        fun_error=watch.record.error,
        violation=violation,
        nfev=ledger.nfev,
        nit=search.strategy.generation,
        invalid=ledger.invalid,
        success=success and violation == 0 and not is_stale,
        message="; ".join([_message(search, message, violation), *notes]),
        noisy=watch.noisy,
        changes=ledger.changes,
        repeatable=repeats,
        seed=search.seed,
        restarted=search.restarted,
        problem=search.problem,
        is_slow=search.plan.is_slow and repeats is not False and not packed.is_partial,
        stages=_stages(search),
        notes=notes,
        packed=packed,
    )
    if ledger.has_residuals or search.facts.has_residuals:
        details = search.pool.details
        detail = details.by_key.get(ledger.best_key()) if search.has_best else None
        form = search.pool.form
        return Fit(**vars(result), detail=detail, linearisation=details.linearisation, form=form)
    if search.pool.objectives == 1:
        return result
    return as_front(result, ledger.archive.snapshots(), measured.errors if measured else math.nan)


def as_front(result: Result, snapshots: dict[int, FloatRows], errors: FloatRows | float) -> Front:
    fun = result.packed.signs * result.packed.answer.scores[:, OBJECTIVES:] + 0.0
    fields: dict[str, Any] = vars(result) | {"fun": fun, "fun_error": errors}
    return Front(**fields, snapshot_costs=snapshots)


def _notes_on_gradient(search: Search) -> list[str]:
    details = search.pool.details
    if not search.stage.uses_gradient:
        return []
    if details.gradient_fault:
        return [details.gradient_fault]
    detail = details.by_key.get(search.ledger.best_key())
    return notes_on_gaps(detail, search.pool.form, search.ledger.requirements)


def _message(search: Search, message: str, violation: float) -> str:
    if 0 < violation < math.inf:
        message += "; no point met the constraints"
    message += findings(search)
    if search.restarted:
        message += _RESTARTED
    return message


def _stages(search: Search) -> list[StageReport]:
    ends = [*(stage.nfev for stage in search.stages[1:]), search.ledger.nfev]
    stages = [
        StageReport(stage.method, end - stage.nfev, stage.reason)
        for stage, end in zip(search.stages, ends, strict=True)
    ]
    strategy = search.strategy
    parts = {part: count for part, count in strategy.spent_by_part().items() if count}
    stages[-1] = replace(stages[-1], parts=parts, finder=strategy.part_that_found())
    return [stage for stage in stages if stage.evaluations] or stages[-1:]


def _pack(search: Search, cost: float) -> Packed:
    pool = search.pool
    ledger = search.ledger
    log = ledger.log
    answer = search.answer()
    members = search.members()
    shift = 0
    if pool.form.is_recoded:  # each member's own row follows its point, for the rate genes
        rows = np.hstack([pool.form.to_given(members.words), members.words])
        members = members._replace(words=rows)
        shift = search.space.width
    return Packed(
        signs=search.signs,
        best=pool.form.to_given(pool.words[[pool.best]]) if search.has_best else None,
        answer=answer._replace(words=pool.form.to_given(answer.words)),
        members=members,
        requirements=ledger.requirements,
        answer_values=ledger.values_at_answer(),
        early_values=ledger.kept.early(),
        rates={
            name: (rate.column and rate.column + shift, rate.value)
            for name, rate in search.strategy.rates.items()
        },
        failures=ledger.failures,
        failure_count=len(ledger.failures),
        log=log.records,
        notes=log.notes,
        is_partial=log.is_partial or log.lacks_files,
        history_names=search.history.names,
        history_blocks=_history_blocks(search, cost),
    )


def _history_blocks(search: Search, cost: float) -> list[FloatRows]:
    """The rows so far, and a last one for the present with the cost that is reported."""
    history = search.history
    ledger = search.ledger
    rows = history.rows
    if not cost < math.inf:
        return [rows]
    history.measure(ledger.nfev)
    latest = history.latest.copy()
    latest[history.names.index("best")] = cost
    if search.stored_members and not search.settled:  # they are in no pool, to be measured there
        latest[np.isin(history.names, _OF_THE_POPULATION)] = np.nan
    searched = ledger.nfev - ledger.final_checks
    if history.count and rows[-1, history.names.index("nfev")] == searched:
        rows = rows[:-1]  # the latest row replaces it
    return [rows, latest[None]]
