"""What a run found, in plain words: the score, a table of variables, and how the run went."""

import math
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from heritable.evaluators.outcome import COLUMNS
from heritable.plots.constraints import constraint_lines
from heritable.plots.table import Row, point_columns, rows_of
from heritable.plots.words import (
    DIGITS,
    WIDEST_CELL,
    Speller,
    aligned,
    labelled,
    number,
    with_error,
)
from heritable.problems.orders import TSP
from heritable.results.evaluations import Evaluations
from heritable.results.fit import Fit
from heritable.results.front import Front
from heritable.results.result import Result
from heritable.spaces import Space
from heritable.spaces.base import Intervals
from heritable.words import counted, item_name

_LONGEST_RANGE, _LONGEST_STATUS = 60, 1000  # characters
_ROWS_PER_CONSTRAINT = 5  # a view that has room for more rows names more constraints
_PLAIN_WORDS = {
    "max_evals:": "the budget of",
    "max_time:": "the time limit of",
    "ran max_generations:": "reached generation",
    "ran out of patience: no gain in": "stopped after no gain in",
    "fun is": "the score is",
}


class Answer:
    """The words of a result's `repr`, of its view in a notebook and of its report.

    The table has up to `most_rows`, and a value up to `room` characters.
    """

    def __init__(self, result: Result, most_rows: int = 30, room: int = 400) -> None:
        self._spell = Speller(room)
        self._most_rows = most_rows
        self.header: Row = ("variable", "value", "range")
        self.rows: list[Row] = []
        self.is_front = isinstance(result, Front)
        self._errors = _errors_by_name(result) if isinstance(result, Fit) else {}
        table = result.answer_table()
        if result.x is None:
            self.verdict = {"best score": "none"}
        elif isinstance(result, Front):
            self.verdict = self._front(result, table)
        else:
            self.verdict = self._best(result, table)
        if 0 < result.violation < math.inf:
            self.verdict["not feasible"] = f"the constraints are missed by {result.violation:.3g}"
        self.verdict |= constraint_lines(result.standings, most_rows // _ROWS_PER_CONSTRAINT)
        if isinstance(result, Fit):
            self.verdict |= {
                label: Speller(_LONGEST_STATUS)(text) for label, text in result.caveats.items()
            }
        self.facts = facts_of(result)

    @property
    def is_whole(self) -> bool:
        return not self._spell.has_shortened

    def __str__(self) -> str:
        """A value that would stretch the table is set below it."""
        cells = [self.header]
        below = []
        for row in self.rows:
            if not self.is_front and (len(row[1]) > WIDEST_CELL or "\n" in row[1]):
                below.append((f"{row[0]} ({row[2]})", row[1]))
            else:
                cells.append(row)
        table = aligned(cells) if len(cells) > 1 else ""
        parts = labelled(self.verdict.items()), table, labelled(below), labelled(self.facts.items())
        return "\n\n".join(filter(None, parts))

    def _best(self, result: Result, table: Evaluations) -> dict[str, str]:
        spell, problem = self._spell, result.problem
        score = "none" if math.isnan(result.fun) else number(result.fun)
        if isinstance(problem, TSP):
            cities = [problem.labels[city] for city in result.x.tolist()]
            trip = f"{'a round' if problem.closed else 'a one-way'} trip of {len(cities):,} cities"
            self.rows = [("tour", spell_tour(spell, cities), trip)]
            return {"shortest length": f"{score} {unit_of(problem)}".rstrip()}
        rows = self._variables(result.space, result.packed.best)
        self.rows = list(islice(rows, self._most_rows))
        if left := sum(1 for _ in rows):
            self.rows.append((f"and {left:,} more", "", ""))
            spell.has_shortened = True
        if math.isfinite(result.fun_error):
            score += f", with a standard error of {result.fun_error:.2g}"
        names = [name for name in table if name not in COLUMNS and name not in table.requirements]
        outputs = {spell(name): spell(table[name][0]) for name in names}
        (objective,) = score_names(result)
        verdict = {f"{'lowest' if result.direction == 'min' else 'highest'} {objective}": score}
        return verdict | {f"output {name}": text for name, text in outputs.items()}

    def _variables(self, space: Space, genome: Any) -> Iterator[Row]:
        for name, leaf, own, (is_seen,) in space.by_variable(genome):
            if is_seen:
                value = leaf.present(leaf.decode(own)[0])
                yield from self._rows_of(name, leaf, value)

    def _rows_of(self, name: str, space: Space, value: Any) -> Iterator[Row]:
        spell = self._spell
        if space.intervals:
            yield from self._numbers(name, space.intervals, np.asarray(value))
            return
        name = spell(name)
        if space.choices is not None:
            brief = Speller(_LONGEST_RANGE)
            values = brief.joined(space.choices, ", ")
            values = f"{len(space.choices):,} values" if brief.has_shortened else values
            yield name, spell(value), f"{'each ' * bool(space.dtype.shape)}one of {values}"
        else:
            shown, span = space.describe(value)
            yield name, spell(shown), span

    def _numbers(self, name: str, intervals: Intervals, values: Any) -> Iterator[Row]:
        lows = intervals.low.reshape(values.shape)
        highs = intervals.high.reshape(values.shape)
        shown = values != 0 if intervals.hides_zeros else np.ones(values.shape, bool)
        scale = ", log scale" if intervals.log else ""
        # A narrow range far from zero needs more digits.
        ratio = np.max(np.abs(values) / np.where(lows < highs, highs - lows, np.inf), initial=1)
        spell = Speller(self._spell.room, min(DIGITS + int(math.log10(ratio)), 17))
        has_errors = bool(self._errors)
        if shown.sum() > self._most_rows * 2 // 3 and not has_errors:
            text = spell(values)
            self._spell.has_shortened |= spell.has_shortened
            yield self._spell(name), text, f"{spell(lows.min())} to {spell(highs.max())}{scale}"
            return
        for index in map(tuple, np.argwhere(shown).tolist()):
            value = values[index]
            low = lows[index]
            high = highs[index]
            note = ""
            if value in (low, high) and high - low > (1 if intervals.whole else 0):
                note = f" (at the {'lower' if value == low else 'upper'} bound)"
            span = f"{spell(low)} to {spell(high)}{scale}{note}"
            error = self._errors.get(item_name(name, index))
            text = spell(value) if error is None else with_error(value, error, spell.digits)
            yield item_name(self._spell(name), index), text, span
        if not shown.all():
            yield f"the rest of {self._spell(name)}", "0", ""

    def _front(self, front: Front, table: Evaluations) -> dict[str, str]:
        count = len(table)
        verdict = counted(len(table), "point")
        if count > self._most_rows // 3:
            places = np.linspace(0, count - 1, self._most_rows // 3).round().astype(int)
            table = table.take(places)
            self._spell.has_shortened = True
            verdict += f", of which {len(table)} follow"
        columns = {name: table["fun"][:, k] for k, name in enumerate(objective_names(front))}
        cell = Speller(self._spell.room // 6)
        self.header, *self.rows = rows_of(columns | point_columns(table, cell), cell)
        self._spell.has_shortened |= cell.has_shortened
        if count < 3:
            return {"best trade-offs": verdict}
        scores = zip(score_names(front), front.compromise().fun, strict=True)
        balanced = ", ".join(f"{name} = {cell(score)}" for name, score in scores)
        return {"best trade-offs": verdict, "compromise": balanced}


def _errors_by_name(fit: Fit) -> dict[str, float]:
    errors = {
        one.name: fit.errors_by_word.item(one.word) for one in fit.parameters if not one.is_fixed
    }
    return {name: error for name, error in errors.items() if not math.isnan(error)}


def facts_of(result: Result) -> dict[str, str]:
    """How the run went."""
    status = result.message
    for keywords, plain in _PLAIN_WORDS.items():
        status = status.replace(keywords, plain)
    failed = f", of which {result.invalid:,} gave no score" * (result.invalid > 0)
    evaluations = f"{result.nfev:,}{failed}"
    status = Speller(_LONGEST_STATUS)(status)
    return {"evaluations": evaluations, "status": status, "seed": str(result.seed)}


def objective_names(front: Front) -> list[str]:
    pairs = zip(score_names(front), front.directions, strict=True)
    return [f"{name} ({direction})" for name, direction in pairs]


def score_names(result: Result) -> list[str]:
    if result.objective_names:
        return list(result.objective_names)
    count = len(result.directions)
    return [f"objective {k + 1}" for k in range(count)] if count > 1 else ["score"]


def spell_tour(spell: Speller, cities: list[Any]) -> str:
    return spell.joined(cities, " > " if isinstance(cities[0], str) else " ")


def unit_of(problem: TSP) -> str:
    """That of its lengths, where the metric settles it."""
    return {"GREAT_CIRCLE": "km", "GEO": "km", "GEOM": "m"}.get(problem.metric, "")
