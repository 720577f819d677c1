"""heritable ask"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any

import click
import numpy as np

from heritable.checks import instance, known_keywords, whole
from heritable.cli.common import OutputFile, one_line_errors, plain_number, show
from heritable.cli.logbook import VIOLATION, Experiment, Logbook
from heritable.cli.model import direction_of, load_model, output_to_stderr, placing_errors
from heritable.engine.known_labels import Labels
from heritable.engine.optimizer import Optimizer
from heritable.engine.options import Options
from heritable.evaluators.outcome import Outcome
from heritable.plots.words import Speller, aligned
from heritable.results.result import Result
from heritable.spaces import Named, Space, as_space
from heritable.spaces.values import FromTable
from heritable.words import counted

_MOST_SHOWN = 10  # of the best rows
_CELL_ROOM = 60  # characters
_OPTIONS_PASSED_ON = ("algorithm", "expensive", "noisy")


@dataclass(frozen=True)
class _Goal:
    """The columns of results, and what is wanted of each."""

    directions: dict[str, str]
    limits: dict[str, tuple[float, float]]

    def scores(self, experiment: Experiment) -> list[Any]:
        failed = experiment.has_failed
        return [math.nan if failed else experiment.results[name] for name in self.directions]

    def outcome(self, experiment: Experiment) -> Outcome:
        results: Any = {} if experiment.has_failed else experiment.results
        constraints = {}
        for name, (low, high) in self.limits.items():
            value = results.get(name, math.nan)
            if low > -math.inf:
                constraints[f"{name} >= {low}"] = low - value
            if high < math.inf:
                constraints[f"{name} <= {high}"] = value - high
        if VIOLATION in experiment.results:
            constraints["measured violation"] = results.get(VIOLATION, math.nan)
        scores = self.scores(experiment)
        return Outcome(scores if len(scores) > 1 else scores[0], constraints or None)


@click.command()
@click.argument("model", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("table", type=OutputFile(".csv", ".tsv", ".txt"))
@click.option(
    "--count",
    type=click.IntRange(0),
    default=1,
    show_default=True,
    metavar="N",
    help="How many rows to add. With 0 the table is only read.",
)
@click.option(
    "--fixed", multiple=True, metavar="NAME=VALUE", help="Hold a variable in the new rows."
)
@click.option(
    "--leave-out", is_flag=True, help="Go on without the rows whose variables cannot be read."
)
@click.option("--seed", type=click.IntRange(0), metavar="N", help="Drawn at random if left out.")
def ask(
    model: Path, table: Path, count: int, fixed: tuple[str, ...], leave_out: bool, seed: int | None
) -> None:
    """Add the next experiments to the CSV file TABLE, or start it, and print the best so far.

    Type each result under `fun`, or "failed"; a row with none is pending. The Python file MODEL
    defines `space`. It may also define `direction` ("min" or "max") or `directions` (a dict with
    one for each column of scores), `limits` (a dict with (low, high) for each other column that is
    measured), `constraints` (rules that every new row meets) and `options`.
    """
    with one_line_errors(TypeError), output_to_stderr(), placing_errors(model):
        names = load_model(model, "space")
        space = as_space(names["space"])
        goal = _Goal(_directions(direction_of(names, model)), _limits(names.get("limits", {})))
        held = dict(_setting(space, text) for text in fixed)
        columns = list(dict.fromkeys([*goal.directions, *goal.limits]))
        logbook = Logbook(table, space, columns, leave_out)
        for warning in logbook.warnings:
            click.echo(f"heritable: {warning}", err=True)
        pending = [one for one in logbook.experiments if one.is_pending]
        finished = [one for one in logbook.experiments if not one.is_pending]
        options = _options(names, seed, len(logbook.experiments))
        if finished:
            options["known"] = [one.point for one in finished], list(map(goal.outcome, finished))
        optimizer = Optimizer(space, list(goal.directions.values()), **options)
        best = _best_text(finished, goal, optimizer.result)
        if count:
            optimizer.expect([one.point for one in pending])
            logbook.add(optimizer.ask(count, fixed=held or None))
    failed = sum(one.has_failed for one in finished)
    show(f"{table}: {len(finished) - failed} scored, {failed} failed, {len(pending)} pending")
    if logbook.unread:
        show(f"columns not read: {Speller(4 * _CELL_ROOM)(', '.join(logbook.unread))}")
    if best:
        show(f"\n{best}")
    if count:
        show(f"\nadded {counted(count, 'row')}; fill in {', '.join(columns)}")


def _directions(given: Any) -> dict[str, str]:
    """By the heading of the objective's column."""
    if isinstance(given, Mapping) and given:
        return dict(given)
    if isinstance(given, list | tuple) and len(given) > 1:
        return {f"fun[{k}]": direction for k, direction in enumerate(given)}
    return {"fun": given[0] if isinstance(given, list | tuple) and given else given}


def _limits(given: Any) -> dict[str, tuple[float, float]]:
    instance("limits", given, Mapping, 'a dict such as {"impurity": (None, 2)}')
    limits = {}
    for name, pair in given.items():
        is_pair = isinstance(pair, list | tuple) and len(pair) == 2
        if not (is_pair and all(isinstance(end, Real | None) for end in pair)):
            raise ValueError(f"limits[{name!r}] must be (low, high) or have None for one: {pair!r}")
        low = -math.inf if pair[0] is None else pair[0]
        high = math.inf if pair[1] is None else pair[1]
        if not low <= high:
            raise ValueError(f"limits[{name!r}] has its low above its high: {pair!r}")
        limits[name] = low, high
    return limits


def _setting(space: Space, text: str) -> tuple[str, Any]:
    name, _, value = map(str.strip, text.partition("="))
    variables = space.keys if isinstance(space, Named) else {}
    if name not in variables:
        cause = f"{name!r} is not among the model's named variables, {list(variables)}"
        raise click.BadParameter(cause, param_hint="--fixed")
    own = variables[name]
    if isinstance(own, FromTable):
        matches = Labels(own.table).matching(value)
        return name, matches[0] if len(matches) == 1 else value
    try:
        return name, plain_number(float(value))
    except ValueError:
        cause = f"{name} takes a number such as 1.5, not {value!r}"
        raise click.BadParameter(cause, param_hint="--fixed") from None


def _options(names: dict[str, Any], seed: int | None, row_count: int) -> dict[str, Any]:
    """Those for an `Optimizer`. The model's others are for `heritable run`."""
    given = {"constraints": names.get("constraints"), **names.get("options", {})}
    known_keywords(given, [*Options.__annotations__, "budget"])
    # The table cannot say which rows were checks, so each day would ask for the same ones again.
    options: dict[str, Any] = {"expensive": True, "changing": False}
    options |= {name: given[name] for name in _OPTIONS_PASSED_ON if name in given}
    options["constraints"] = given["constraints"]
    if not row_count:
        options["initial"] = given.get("initial")
    if seed is None:
        seed = given.get("seed")
    if seed is not None:  # with the very same one, each day would draw the same points
        options["seed"] = whole("seed", seed, 0) + row_count
    return options


def _best_text(finished: list[Experiment], goal: _Goal, result: Result) -> str:
    """The rows as they were typed, which may be off the grid that the search knows."""
    if all(one.has_failed for one in finished):
        return ""
    violations = np.nan_to_num(result.evaluations["violation"], nan=np.inf)
    violations[[one.has_failed for one in finished]] = np.inf
    least = violations.min()
    rows = [one for one, own in zip(finished, violations, strict=True) if own == least]
    signs = [1 if direction == "min" else -1 for direction in goal.directions.values()]
    costs = np.array(signs) * np.array([goal.scores(one) for one in rows])
    best = [rows[place] for place in _undominated(costs)]
    title = "best so far" if len(signs) == 1 else "best trade-offs so far"
    if least > 0:
        title = "no row meets the constraints yet; the nearest"
    if len(best) > _MOST_SHOWN:
        title += f" ({_MOST_SHOWN} of {len(best)})"
        best = [best[round(place)] for place in np.linspace(0, len(best) - 1, _MOST_SHOWN)]
    spell = Speller(_CELL_ROOM)
    cells = [["line", *best[0].cells], *([str(one.line), *one.cells.values()] for one in best)]
    return f"{title}:\n{aligned([list(map(spell, row)) for row in cells])}"


def _undominated(costs: np.ndarray) -> list[int]:
    """The rows that no other beats, by their first objective."""
    places = []
    for place in np.argsort(costs[:, 0], kind="stable").tolist():
        are_better = (costs <= costs[place]).all(axis=1) & (costs < costs[place]).any(axis=1)
        if not are_better.any():
            places.append(place)
    return places
