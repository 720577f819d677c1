"""Reading points that come with their scores."""

import os
import reprlib
from collections import defaultdict
from collections.abc import Mapping
from itertools import chain
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from heritable.engine.known_points import LeftOut, Misfit, PointReader, are_close
from heritable.engine.known_table import KnownTable, is_blank
from heritable.evaluators.objective_names import Names, in_order
from heritable.evaluators.outcome import COLUMNS, Reading, read
from heritable.evaluators.scores import as_score_rows
from heritable.formats.table.columns import read_columns
from heritable.native import Floats, Ints, WordRows
from heritable.results.constraints import split
from heritable.results.evaluations import Evaluations, variable_column
from heritable.results.records import Note
from heritable.spaces import Named, Space
from heritable.words import counted

_WANTED = "an earlier result, its evaluations, a DataFrame, a CSV file or (points, scores)"
_SAMPLE, _ROUNDING = 4, 1e-9
_MOST_REASONS = 3  # for leaving rows out that get a note each
_AT_ONCE = 64  # points that are encoded together, and then singly if one needs interpreting


class Known(NamedTuple):
    genomes: WordRows
    reading: Reading  # which has violations, and outputs for the log
    # Rows that lay just off the grid or the bounds. Their scores are not their genomes' own.
    are_moved: NDArray[np.bool_]
    notes: tuple[str, ...] = ()  # on rows that were left out or moved

    @property
    def violations(self) -> Floats:
        return cast(Floats, self.reading.violations)

    def take(self, places: Ints) -> "Known":
        return Known(
            self.genomes[places], self.reading.take(places), self.are_moved[places], self.notes
        )


def read_known(given: Any, space: Space, objectives: int, names: Names = ()) -> Known:
    """Every row that can be used, replicates too, with notes on the others.

    names: those of the objectives. Scores that have no names go by position.
    """
    old_values: Mapping[str, Any] = {}
    if _is_pair(given) and isinstance(given[1], Mapping) and given[1].keys().isdisjoint(names):
        given, old_values = given
    if _is_pair(given):
        points, scores = given
        return read_points(points, in_order(scores, names), None, space, objectives, old_values)
    if not hasattr(given, "columns"):  # a DataFrame's columns are its attributes
        given = getattr(given, "evaluations", given)
    if isinstance(given, Evaluations):
        return _from_evaluations(given, space, objectives, names, old_values)
    if isinstance(given, str | os.PathLike):
        given = read_columns(given, names)
    if not (hasattr(given, "keys") or hasattr(given, "columns")):
        raise TypeError(f"known must be {_WANTED}, not {given!r}")
    table = KnownTable(_columns_of(given), space, old_values, names)
    return _from_table(table, space, objectives)


def read_points(
    points: Any,
    scores: Any,
    violations: Any,
    space: Space,
    objectives: int,
    old_values: Mapping[str, Any] | None = None,
) -> Known:
    if hasattr(points, "columns") and isinstance(space, Named):
        columns = _columns_of(points)
    else:
        columns = _point_columns(points.to_numpy() if hasattr(points, "columns") else points, space)
    table = KnownTable(columns, space, old_values or {})
    if not table.count:
        return _usable(_locate(table, space), _reading(objectives, [], [], []))
    if hasattr(scores, "to_list"):
        scores = [np.nan if cell is None else cell for cell in _cells_of(scores)]
    given = read(scores, table.count, objectives, "the scores are")
    if violations is None:
        violations = np.zeros(table.count) if given.violations is None else given.violations
    outputs = given.outputs or [{}] * table.count
    located = _locate(table, space)
    reading = _reading(objectives, given.objectives, violations, outputs)
    return _usable(located, reading._replace(constraints=given.constraints))


def _same_bounds(one: Space, other: Space) -> bool:
    pairs = zip(one.parts, other.parts, strict=True)
    return all(np.array_equal(a.space.bounds, b.space.bounds) for a, b in pairs)


def _is_pair(given: Any) -> bool:
    return isinstance(given, tuple) and len(given) == 2


def _columns_of(table: Any) -> dict[str, list[Any]]:
    """From a dict of columns, or a DataFrame of pandas or polars."""
    names = table.keys() if hasattr(table, "keys") else table.columns
    return {str(name): _cells_of(table[name]) for name in names}


def _cells_of(column: Any) -> list[Any]:
    """With None for the gaps that pandas marks as NA."""
    cells = column.to_list() if hasattr(column, "to_list") else column
    return [None if type(cell).__name__ == "NAType" else cell for cell in cells]


def _point_columns(points: Any, space: Space) -> dict[str, list[Any]]:
    """Dicts become a column for each key, so that old values can fill their gaps."""
    points = _cells_of(points)
    if not (isinstance(space, Named) and all(isinstance(point, Mapping) for point in points)):
        return {"x": points}
    names = dict.fromkeys(name for point in points for name in point)
    if any(name not in space.keys for name in names):
        return {"x": points}  # row by row, to say which of them have a variable that is gone
    return {variable_column(name): [point.get(name) for point in points] for name in names}


def _from_evaluations(
    given: Evaluations, space: Space, objectives: int, names: Names, old_values: Mapping[str, Any]
) -> Known:
    if repr(given.space) == repr(space) and _same_bounds(given.space, space) and not old_values:
        located = _Located(given.genomes, np.zeros(len(given), bool), {})
    else:
        located = _locate(KnownTable(_point_columns(given["x"], space), space, old_values), space)
    taken = {*names, *(space.names if isinstance(space, Named) else ())}
    requirements = {name: one for name, one in given.requirements.items() if name not in taken}
    others = [name for name in given if _is_output(name) and name not in {*requirements, *names}]
    outputs = _notes({name: given[name] for name in others}, len(given))
    reading = _reading(objectives, _scores_in(given, names), given["violation"], outputs)
    if requirements and given.notes:
        constraints = [split(note, requirements)[0] for note in given.notes]
        reading = reading._replace(constraints=constraints)
    return _usable(located, reading, given.records["changes"])


def _scores_in(given: Evaluations, names: Names) -> Any:
    """What is now an objective may have been an output or a constraint."""
    missing = [name for name in names if name not in {*given, *given.objective_names}]
    if missing and given.objective_names:
        has = ", ".join(given.objective_names)
        raise ValueError(f"known has no objective {missing[0]!r}; it has {has}")
    if missing or not names:
        return given["fun"]
    return np.column_stack([given[name] for name in names])


def _from_table(table: KnownTable, space: Space, objectives: int) -> Known:
    located = _locate(table, space)
    scores = table.scores(objectives)
    violations = table.numbers("violation", absent=0)
    # Under any other spelling it is a column of the user's own.
    changes = table.numbers("changes") if "changes" in table.others else None
    outputs = {name: cells for name, cells in table.others.items() if _is_output(name)}
    reading = _reading(objectives, scores, violations, _notes(outputs, table.count))
    return _usable(located, reading, changes)


def _is_output(name: str) -> bool:
    return name not in COLUMNS or name == "error"


def _reading(objectives: int, scores: Any, violations: Any, notes: list[Note]) -> Reading:
    count = len(notes)
    rows = np.zeros((count, objectives))
    misses = np.zeros(count)
    if count:
        rows[:] = as_score_rows(scores, count, objectives, "the known scores are")
        misses[:] = np.maximum(as_score_rows(violations, count, 1, "violations is")[:, 0], 0)
    return Reading(rows, False, notes, misses)


def _notes(columns: Mapping[str, Any], count: int) -> list[Note]:
    notes: list[Note] = [{} for _ in range(count)]
    for name, cells in columns.items():
        for note, cell in zip(notes, cells, strict=True):
            if not is_blank(cell):
                note[name] = cell
    return notes


class _Located(NamedTuple):
    """Where each row lies in the space."""

    genomes: WordRows
    are_moved: NDArray[np.bool_]
    left_out: dict[int, LeftOut]  # by row


def _locate(table: KnownTable, space: Space) -> _Located:
    genomes = np.zeros((table.count, space.width), np.uint64)
    located = _Located(genomes, np.zeros(table.count, bool), {})
    reader = PointReader(table, space)
    for start in range(0, table.count, _AT_ONCE):
        rows = range(start, min(start + _AT_ONCE, table.count))
        exact = _exact_genomes(space, [table.point_as_written(row) for row in rows])
        if exact is not None:
            genomes[rows] = exact
            continue
        for row in rows:
            try:
                point, located.are_moved[row] = reader.read(row)
                genomes[row] = _genome_of(space, point)
            except LeftOut as cause:
                located.left_out[row] = cause.with_traceback(None)
    misfits = [cause for cause in located.left_out.values() if isinstance(cause, Misfit)]
    if misfits and len(located.left_out) == table.count:
        first = misfits[0]
        raise ValueError(
            f"no row of known fits the space. The one with {_example(first)} has {first.reason}"
        )
    return located


def _exact_genomes(space: Space, points: list[Any]) -> WordRows | None:
    """None unless all are points of the space as they stand."""
    try:
        genomes = space.encode(points, "known")
    except (ValueError, TypeError):
        return None
    return genomes if are_close(space.decode(genomes), space.flatten(points)) else None


def _genome_of(space: Space, point: Any) -> WordRows:
    try:
        return space.encode([point], "known")
    except ValueError:
        raise LeftOut("a point that the space does not hold", point) from None


def _usable(located: _Located, reading: Reading, changes: Floats | None = None) -> Known:
    count = len(located.genomes)
    are_used = np.ones(count, bool)
    are_used[list(located.left_out)] = False
    notes = _left_out_notes(located.left_out, count)
    if changes is not None:
        are_stale = are_used & (changes < np.nanmax(changes, initial=0))
        are_used &= ~are_stale
        if are_stale.any():
            notes.append(
                f"left out {are_stale.sum():,} of the {counted(count, 'known row')}, as by the "
                "column 'changes' the fitness has changed since"
            )
    if moved := np.count_nonzero(located.are_moved & are_used):
        notes.append(
            f"moved {moved:,} of the {counted(count, 'known row')} from just off the grid or the "
            "bounds to the nearest point, where a score only guides the search"
        )
    known = Known(located.genomes, reading, located.are_moved, tuple(notes))
    return known.take(np.flatnonzero(are_used))


def _left_out_notes(left_out: dict[int, LeftOut], count: int) -> list[str]:
    """One for each of the commonest reasons, and one for all the others."""
    rows_by_reason = defaultdict(list)
    for row, cause in left_out.items():
        rows_by_reason[cause.reason].append(row)
    groups = sorted(rows_by_reason.values(), key=len, reverse=True)
    if len(groups) > _MOST_REASONS:
        groups[_MOST_REASONS:] = [sorted(chain(*groups[_MOST_REASONS:]))]
    notes = []
    for rows in groups:
        first = left_out[rows[0]]
        note = f"left out {len(rows):,} of the {counted(count, 'known row')}"
        if any(left_out[row].reason != first.reason for row in rows):
            note += " for various other reasons"
        notes.append(
            f"{note}, such as row {rows[0] + 1} with {_example(first)}, for {first.reason}"
        )
    return notes


def _example(cause: LeftOut) -> str:
    return reprlib.repr(cause.cell.tolist() if hasattr(cause.cell, "tolist") else cause.cell)
