"""Reading points that come with their scores."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from heritable.engine.evaluations import Evaluations, variable_column
from heritable.engine.log import Note
from heritable.evaluators.outcome import COLUMNS, read
from heritable.evaluators.scores import as_score_rows
from heritable.native import FloatRows, WordRows
from heritable.spaces import Named, Space

_WANTED = "an earlier result, its evaluations, a DataFrame, a CSV file or (points, scores)"


class Known(NamedTuple):
    genomes: WordRows
    values: FloatRows  # the objectives, and then the violation
    notes: list[Note] | None  # for the log, or None to keep the points out of it


def read_known(given: Any, space: Space, objectives: int) -> Known:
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
    if not hasattr(given, "keys"):
        raise TypeError(f"known must be {_WANTED}, not {given!r}")
    return _from_columns({str(name): list(given[name]) for name in given.keys()}, space, objectives)  # noqa: SIM118


def read_points(points: Any, scores: Any, violations: Any, space: Space, objectives: int) -> Known:
    if hasattr(points, "to_dict"):
        points = points.to_dict("records") if isinstance(space, Named) else points.to_numpy()
    if not len(points):
        return Known(np.zeros((0, space.width), np.uint64), np.zeros((0, objectives + 1)), [])
    reading = read(scores, len(points), objectives, objectives, "the scores are")
    if violations is None:
        violations = reading.values[:, objectives:].sum(axis=1)
    known = reading.values[:, :objectives], violations, reading.outputs or [{}] * len(points)
    return _checked(*_inside(space, points), objectives, *known)


def _same_bounds(one: Space, other: Space) -> bool:
    pairs = zip(one.parts, other.parts, strict=True)
    return all(np.array_equal(a.space.bounds, b.space.bounds) for a, b in pairs)


def _checked(
    genomes: WordRows, kept: Any, objectives: int, scores: Any, violations: Any, notes: list[Note]
) -> Known:
    values = np.zeros((len(notes), objectives + 1))
    if len(notes):
        values[:, :-1] = as_score_rows(scores, len(notes), objectives, "the known scores are")
        values[:, -1:] = np.maximum(as_score_rows(violations, len(notes), 1, "violations is"), 0)
    return Known(genomes, values[kept], [notes[i] for i in kept])


def _notes(columns: Mapping[str, Any], count: int) -> list[Note]:
    return [{k: v[i] for k, v in columns.items() if not _is_blank(v[i])} for i in range(count)]


def _is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str | float) and (cell == "" or cell != cell))


def _inside(space: Space, points: Any) -> tuple[WordRows, list[int]]:
    """The genomes of the points that lie in the space, and their places among those given."""
    genomes, kept = [], []
    for place, point in enumerate(points):
        try:
            genome = space.encode([point], "known")
        except ValueError as error:
            if re.search("its shape is|is not a dict|not numbers", str(error)):
                raise  # a point of another kind is a mistake, and not merely out of bounds
            continue
        if _are_close(space.decode(genome), space.flatten([point])):  # not just the nearest code
            genomes.append(genome[0])
            kept.append(place)
    return np.array(genomes, np.uint64).reshape(-1, space.width), kept


def _are_close(one: Any, other: Any) -> bool:
    if one.dtype.names:
        return all(_are_close(one[name], other[name]) for name in one.dtype.names)
    return one.dtype.kind != "f" or bool((abs(one - other) <= 1e-12 * abs(other)).all())


def _from_columns(columns: dict[str, list[Any]], space: Space, objectives: int) -> Known:
    """The names are those that `Evaluations.to_pandas` gives, in any letter case."""
    count = len(next(iter(columns.values()), []))

    def take(name: str, shape: tuple[int, ...]) -> list[Any]:
        spellings = {_plain(given): given for given in columns} | {
            given: given for given in columns
        }
        if found := spellings.get(name, spellings.get(_plain(name))):
            return columns.pop(found)
        if not shape:
            raise ValueError(f"known has no column {name!r}; it has {', '.join(columns) or 'none'}")
        cells = [take(f"{name}[{','.join(map(str, i))}]", ()) for i in np.ndindex(shape)]
        return list(np.array(cells, object).T.reshape(count, *shape))

    def variable(name: str, part: Space) -> list[Any]:
        cells = take(name, part.dtype.shape)
        if part.is_numeric:
            return [_numbers(name, cell) for cell in cells]
        by_text = {str(value): value for value in getattr(part, "values", ())}
        spelt = np.frompyfunc(lambda cell: by_text.get(str(cell), cell), 1, 1)
        return [spelt(cell) if part.dtype.shape else by_text.get(str(cell), cell) for cell in cells]

    if isinstance(space, Named) and "x" in columns and "x" not in space.names:
        points = columns.pop("x")
    elif isinstance(space, Named):
        parts = {p.name: variable(variable_column(str(p.name)), p.space) for p in space.parts}
        points = [dict(zip(parts, row, strict=True)) for row in zip(*parts.values(), strict=True)]
    else:
        points = variable("x", space)
    scores = [_numbers("fun", cell) for cell in take("fun", (objectives,) * (objectives > 1))]
    violations = [0.0] * count
    if "violation" in map(_plain, columns):
        violations = [_numbers("violation", cell) for cell in take("violation", ())]
    outputs = {name: cells for name, cells in columns.items() if name not in ("seconds", "changes")}
    return _checked(*_inside(space, points), objectives, scores, violations, _notes(outputs, count))


def _plain(name: str) -> str:
    """`x[0]`, `X0` and `x_0` are one name."""
    return re.sub(r"[\[\]_ ]", "", name).casefold()


def _numbers(name: str, cell: Any) -> Any:
    items = np.asarray(cell, object)
    truths = {"true": 1.0, "false": 0.0}
    try:
        values = [
            np.nan if _is_blank(v) else float(truths.get(str(v).lower(), v)) for v in items.flat
        ]
    except (TypeError, ValueError):
        raise ValueError(f"known has {cell!r} under {name}, which is not a number") from None
    return np.reshape(values, items.shape)[()]
