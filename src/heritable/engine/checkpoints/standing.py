"""What a result says that the rest of a checkpoint's summary does not, for `load` to read.

Resuming uses none of it.
"""

from dataclasses import asdict, astuple
from typing import Any

from heritable.engine.checkpoints.archive import Arrays
from heritable.engine.checkpoints.notes import pack_notes
from heritable.engine.results import result_of
from heritable.engine.search import Search
from heritable.results.fit import Fit
from heritable.results.front import Front
from heritable.results.records import Note
from heritable.spaces.description import describe_space

SPACE, TABLES = 0, 1  # places among the notes
FIELDS = ("message", "success", "violation", "noisy", "repeatable", "is_slow", "notes")


def describe_result(search: Search) -> tuple[dict[str, Any], Arrays]:
    """The header's entry `result`, and the members of that name."""
    result = result_of(search, *search.ending)
    entry = {name: getattr(result, name) for name in FIELDS}
    entry["stages"] = list(map(astuple, result.stages))
    rows, *latest = result.packed.history_blocks
    tables: Note = {"rates": list(result.rates.items()), "history": [len(rows), *latest]}
    if isinstance(result, Front):
        tables["snapshots"] = list(result.snapshot_costs.items())
        tables["errors"] = result.fun_error
    if isinstance(result, Fit):
        tables["fit"] = _describe_fit(result)
    notes = {SPACE: describe_space(search.space) or {}, TABLES: tables}
    return entry, pack_notes("result", notes)


def _describe_fit(fit: Fit) -> Note:
    detail, linearisation = fit.detail, fit.linearisation
    return {
        "detail": detail and [detail.residuals, astuple(detail.loss), detail.mask],
        "linearisation": linearisation and asdict(linearisation),
        "is_in_normal_form": fit.form.space is not fit.form.given,
    }
