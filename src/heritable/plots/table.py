"""Points and their outcomes as a table of text, with a row each."""

from itertools import islice
from typing import Any

import numpy as np

from heritable.evaluators.outcome import COLUMNS
from heritable.plots.words import WIDEST_CELL, Speller, aligned
from heritable.results.evaluations import Evaluations
from heritable.words import counted

_MOST_VARIABLES, _MOST_ROWS = 8, 20
_MOST_CONSTRAINTS = 4
_ENDS = 5  # rows from each end of a longer table
_CELL_ROOM, _ERROR_ROOM = 66, 200  # characters
Row = tuple[str, ...]


def point_columns(table: Evaluations, spell: Speller) -> dict[str, Any]:
    """The variables, as far as there is room for them, and the constraints and outputs."""
    points, space = table["x"], table.space
    columns = {"x": points}
    if (variables := table.named_variables(idle="")) is not None:
        columns = dict(islice(variables.items(), _MOST_VARIABLES))
        if left := len(variables) - len(columns):
            columns[f"and {left:,} more"] = ["..."] * len(points)
            spell.has_shortened = True
    elif space.is_numeric and space.length <= _MOST_VARIABLES:
        columns = dict(islice(table.flat_columns().items(), space.length))
    others = [name for name in table if name not in COLUMNS]
    hidden = set([name for name in others if name in table.requirements][_MOST_CONSTRAINTS:])
    for name in others:
        if name not in hidden:
            columns[f"output {name}" if name in columns else name] = table[name]
    if hidden:
        columns[f"and {counted(len(hidden), 'more constraint')}"] = ["..."] * len(points)
    return columns


def rows_of(columns: dict[str, Any], spell: Speller) -> list[Row]:
    """The header first. Wide columns, such as one of trees, go last and push no other aside."""
    texts = [
        [spell(cell).replace("\n", " / ") for cell in (name, *cells)]
        for name, cells in columns.items()
    ]
    texts.sort(key=lambda column: max(map(len, column)) > WIDEST_CELL)
    return list(zip(*texts, strict=True))


def evaluations_text(table: Evaluations) -> str:
    title = counted(len(table), "evaluation") + " (partial)" * table.partial
    if not len(table):
        return title
    places = np.arange(len(table))
    if len(table) > _MOST_ROWS:
        places = np.r_[places[:_ENDS], places[-_ENDS:]]
        title += f", of which the first and last {_ENDS} follow; to_pandas() has them all"
    shown = table.take(places)
    spell = Speller(_CELL_ROOM)
    columns: dict[str, Any] = {"": places} | shown.score_columns()
    columns |= {name: shown[name] for name in ("violation", "changes") if _has_any(shown, name)}
    rows = rows_of(columns | point_columns(shown, spell), spell)
    if _has_any(shown, "error"):
        errors = ["error", *(Speller(_ERROR_ROOM)(error or "") for error in shown["error"])]
        rows = [(*row, error) for row, error in zip(rows, errors, strict=True)]
    return f"{title}\n{aligned(rows)}"


def _has_any(table: Evaluations, name: str) -> bool:
    return name in table and any(table[name])
