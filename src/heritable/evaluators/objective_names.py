"""Objectives that have names. The engine goes by position, so scores are put in order here."""

import copy
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from heritable.errors import ScoreError
from heritable.evaluators.outcome import COLUMNS, Outcome
from heritable.spaces import Named, Space

Names = tuple[str, ...]  # empty if the objectives have none


def read_objective_names(given: Iterable[Any], space: Space) -> Names:
    """Each heads a column of the evaluations, beside the variables."""
    names = tuple(given)
    for name in names:
        if not (isinstance(name, str) and name and name == name.strip()):
            raise ValueError(f"an objective's name must be text with no outer spaces, not {name!r}")
        if name.partition("[")[0] in COLUMNS:
            raise ValueError(f"an objective cannot be named {name!r}, as a column already is")
    refuse_shared(names, space.names if isinstance(space, Named) else (), "a variable", ValueError)
    return names


def refuse_shared(names: Names, others: Iterable[Any], kind: str, error: type) -> None:
    for other in others:
        if other in names:
            raise error(f"{other!r} names both an objective and {kind}; rename one")


def in_order(scores: Any, names: Names) -> Any:
    """The scores of a point or of several, with a tuple in place of each dict."""
    if not names:
        return scores
    if isinstance(scores, Outcome):
        return _outcome_in_order(scores, names)
    if isinstance(scores, Mapping):
        _require_keys(scores, names)
        return _picked(scores, names)
    if isinstance(scores, tuple) and set(getattr(scores, "_fields", ())) == set(names):
        return _picked(dict(zip(getattr(scores, "_fields", ()), scores, strict=True)), names)
    if isinstance(scores, list | tuple):
        return (list if isinstance(scores, list) else tuple)(in_order(s, names) for s in scores)
    if set(names).issubset(_labels(scores)):
        return _picked(scores, names)
    return scores


def _labels(scores: Any) -> Iterable[Any]:
    """Those of a DataFrame's columns, or of a Series' items."""
    labels: Iterable[Any] = getattr(scores, "columns", getattr(scores, "keys", tuple))
    return labels() if callable(labels) else labels


def _picked(scores: Any, names: Names) -> Any:
    return tuple(scores[name] for name in names) if len(names) > 1 else scores[names[0]]


def _require_keys(scores: Mapping[Any, Any], names: Names) -> None:
    if missing := [name for name in names if name not in scores]:
        raise ScoreError(f"the scores lack the objective {missing[0]!r}; they have {list(scores)}")
    if extra := [key for key in scores if key not in names]:
        raise ScoreError(
            f"the scores have {extra[0]!r}, which is none of the objectives {list(names)}; "
            "to keep it, make it a keyword of Outcome(scores, ...)"
        )


def _outcome_in_order(outcome: Outcome, names: Names) -> Outcome:
    refuse_shared(names, outcome.outputs, "an output", ScoreError)
    for constraints in (outcome.constraints, outcome.equalities):
        if isinstance(constraints, Mapping):
            refuse_shared(names, constraints, "a constraint", ScoreError)
    ordered = copy.copy(outcome)
    ordered.fun = in_order(outcome.fun, names)
    return ordered


@dataclass(frozen=True)
class InOrder:
    """A fitness that may return its objectives by name."""

    fitness: Any
    names: Names

    def __call__(self, x: Any) -> Any:
        return in_order(self.fitness(x), self.names)
