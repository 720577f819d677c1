"""Reading points that come with their scores."""

import os
import re
from collections.abc import Mapping
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from heritable.engine.known_table import KnownTable, is_blank
from heritable.evaluators.constraints import Constrained
from heritable.evaluators.outcome import COLUMNS, Reading, read
from heritable.evaluators.scores import as_score_rows
from heritable.formats.table.columns import read_columns
from heritable.native import Floats, Ints, WordRows
from heritable.results.evaluations import Evaluations
from heritable.results.records import Note, middle_rows
from heritable.spaces import Named, Space
from heritable.spaces.base import keys_of

_WANTED = "an earlier result, its evaluations, a DataFrame, a CSV file or (points, scores)"
_SAMPLE, _ROUNDING = 4, 1e-9
_AT_ONCE = 64  # points that are encoded together, and then singly if one is outside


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


def read_known(given: Any, space: Space, objectives: int) -> Known:
    if isinstance(given, Known):
        return given
    given = getattr(given, "evaluations", given)
    if isinstance(given, Evaluations):
        table = given.distinct()
        outputs = {name: table[name] for name in table if name not in COLUMNS or name == "error"}
        known = table["fun"], table["violation"], _notes(outputs, len(table))
        if repr(table.space) == repr(space) and _same_bounds(table.space, space):
            return _checked(table.genomes, np.arange(len(table)), objectives, *known)
        return _checked(*_inside(space, table["x"]), objectives, *known)
    if isinstance(given, tuple) and len(given) == 2:
        return read_points(*given, None, space, objectives)
    if isinstance(given, str | os.PathLike):
        given = read_columns(given)
    if not hasattr(given, "keys"):
        raise TypeError(f"known must be {_WANTED}, not {given!r}")
    columns = {str(name): list(given[name]) for name in given.keys()}  # noqa: SIM118
    return _from_table(KnownTable(columns), space, objectives)


def read_points(points: Any, scores: Any, violations: Any, space: Space, objectives: int) -> Known:
    if hasattr(points, "to_dict"):
        points = points.to_dict("records") if isinstance(space, Named) else points.to_numpy()
    if not len(points):
        return _checked(*_inside(space, []), objectives, [], [], [])
    reading = read(scores, len(points), objectives, objectives, "the scores are")
    if violations is None:
        violations = np.zeros(len(points)) if reading.violations is None else reading.violations
    known = reading.objectives, violations, reading.outputs or [{}] * len(points)
    return _checked(*_inside(space, points), objectives, *known)


def under_constraints(
    known: Known, space: Space, constraints: Any, vectorized: bool, signs: Any
) -> Known:
    """The points with the violations that these constraints give them.

    A point is left out if a guard turns it away, or if its violation has another source.
    """
    fresh = violations_of(known, space, constraints, vectorized, signs)
    kept = np.flatnonzero(~(fresh < known.violations * (1 - _ROUNDING)))
    return known._replace(reading=known.reading._replace(violations=fresh)).take(kept)


def require_violations(known: Known, *settings: Any) -> None:
    fresh = violations_of(known, *settings)
    if ((fresh < 0) | (fresh > known.violations * (1 + _ROUNDING))).any():
        raise ValueError(
            "the known points lack the violations that these constraints give them; "
            "add them with violations=, or pass known= to minimize"
        )


def violations_of(
    known: Known, space: Space, constraints: Any, vectorized: bool, signs: Any
) -> Floats:
    """Constraints may be slow, so with one objective a few points that agree vouch for the rest."""
    genomes = known.genomes
    given = known.violations
    if not (constraints and len(genomes)):
        return given
    constrained = Constrained(None, constraints, len(signs), vectorized)

    def violations(rows: Any) -> Floats:
        flats = space.decode(genomes[rows])
        if vectorized:
            return constrained.violation(space.present_batch(flats), len(flats))
        return np.hstack([constrained.violation(space.present(flat), None) for flat in flats])

    order = np.lexsort((signs[0] * known.reading.objectives[:, 0], given))
    sample = order[:: max(len(order) // _SAMPLE, 1)]
    if len(signs) == 1 and np.allclose(violations(sample), given[sample], _ROUNDING, 0):
        return given
    return violations(slice(None))


def _same_bounds(one: Space, other: Space) -> bool:
    pairs = zip(one.parts, other.parts, strict=True)
    return all(np.array_equal(a.space.bounds, b.space.bounds) for a, b in pairs)


def _checked(
    genomes: WordRows, kept: Any, objectives: int, scores: Any, violations: Any, notes: list[Note]
) -> Known:
    """`genomes` are those of the rows that are `kept`."""
    count = len(notes)
    rows = np.zeros((count, objectives))
    misses = np.zeros(count)
    if count:
        rows[:] = as_score_rows(scores, count, objectives, "the known scores are")
        misses[:] = np.maximum(as_score_rows(violations, count, 1, "violations is")[:, 0], 0)
    reading = Reading(rows, False, notes, misses).take(kept)
    return Known(genomes, reading, np.zeros(len(genomes), bool))


def _notes(columns: Mapping[str, Any], count: int) -> list[Note]:
    notes: list[Note] = [{} for _ in range(count)]
    for name, cells in columns.items():
        for note, cell in zip(notes, cells, strict=True):
            if not is_blank(cell):
                note[name] = cell
    return notes


def _inside(space: Space, points: Any) -> tuple[WordRows, Ints]:
    """The genomes of the points that lie in the space, and their places among those given."""
    points = list(points)
    misfits = list[str]()
    genomes = np.zeros((len(points), space.width), np.uint64)

    def encodes(start: int, count: int) -> bool:
        some = points[start : start + count]
        try:
            genomes[start : start + count] = own = space.encode(some, "known")
        except ValueError as error:
            if count == 1 and re.search("its shape is|is not a dict|not numbers", str(error)):
                misfits.append(str(error))
            return False
        return _are_close(space.decode(own), space.flatten(some))  # not just the nearest code

    kept: list[int] = []
    for start in range(0, len(points), _AT_ONCE):
        places = range(start, min(start + _AT_ONCE, len(points)))
        kept += places if encodes(start, _AT_ONCE) else [i for i in places if encodes(i, 1)]
    if misfits and len(misfits) == len(points):
        raise ValueError(misfits[0])  # points of another kind are a mistake, not just out of bounds
    return genomes[kept], np.array(kept, np.int64)


def _are_close(one: Any, other: Any) -> bool:
    if one.dtype.names:
        return all(_are_close(one[name], other[name]) for name in one.dtype.names)
    return one.dtype.kind != "f" or bool((abs(one - other) <= 1e-12 * abs(other)).all())


def _from_table(table: KnownTable, space: Space, objectives: int) -> Known:
    points = table.points(space)
    scores = table.numbers("fun", (objectives,) if objectives > 1 else ())
    violations = table.numbers("violation", absent=0)
    changes = table.numbers("changes", absent=0)
    outputs = {k: v for k, v in table.others.items() if k not in COLUMNS or k == "error"}
    # Scores from before the fitness last changed are stale.
    rows = np.flatnonzero(~(changes < changes.max(initial=0)))
    genomes, kept = _inside(space, [points[row] for row in rows])
    known = scores, violations, _notes(outputs, table.count)
    rows = rows[kept]
    first_scores = scores.reshape(-1, objectives)[rows, 0]
    order = np.argsort(first_scores, kind="stable")
    middles = np.sort(middle_rows(keys_of(space, genomes), ~np.isnan(first_scores), order))
    return _checked(genomes[middles], rows[middles], objectives, *known)
