"""Effective fitness, measured in a real run by counting classes of members."""

from array import array
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import pairwise
from typing import Any, Self

import numpy as np

from heritable.checks import instance, numbers, one_of, whole
from heritable.results.result import Result
from heritable.spaces import Bits
from heritable.study.estimates import Estimate, Z
from heritable.study.text import aligned
from heritable.theory.schema import Schema

Membership = Callable[[Result], Any]  # one bool per member of the population

_EDGES = (0, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1)
# What is kept of each class in each generation.
_GENERATION, _MEAN, _WORST, _SHARE, _FITNESS, _NEXT_SHARE, _NEXT_SIZE = _FIELDS = range(7)


class EffectiveFitness:
    """A callback that measures how fast classes of members multiply, beside their plain fitness.

    Effective fitness is the fitness with which roulette selection alone would have changed a
    class's share as the whole generation did: mean(f) P(t + 1) / P(t). When minimising, or if a
    score is negative, fitness is counted from the generation's worst score, as `Roulette` does.

    `classes` maps each name to a function from a `Result` to one bool per member. They may overlap.
    """

    def __init__(self, classes: Mapping[str, Membership]) -> None:
        instance("classes", classes, Mapping, "a dict of functions")
        whole("the number of classes", len(classes), 1)
        for name, function in classes.items():
            instance(f"classes[{name!r}]", function, Callable, "a function")
        self.classes = dict(classes)
        self._records = array("d")
        self._last: Any = None
        self._maximizing = True

    @classmethod
    def by_rate(cls, rate: str = "mutation_rate", edges: Sequence[float] = _EDGES) -> Self:
        """Classes of members whose own `rate` lies between two edges; the last takes both ends."""
        bounds = np.atleast_1d(numbers("edges", edges))
        if len(bounds) < 2 or (np.diff(bounds) <= 0).any():
            raise ValueError(f"edges must be two or more rising numbers, not {edges!r}")
        classes = {
            f"{rate} {low:g} to {high:g}": partial(_has_rate, rate, low, high, high == bounds[-1])
            for low, high in pairwise(bounds)
        }
        return cls(classes)

    @classmethod
    def by_schema(cls, *schemata: str | Schema) -> Self:
        """A class for each schema: a pattern of bits such as "1##0", or a `theory.Schema`."""
        parsed = [schema if isinstance(schema, Schema) else Schema(schema) for schema in schemata]
        names = [(" " if max(map(len, s.alphabet)) > 1 else "").join(s.pattern) for s in parsed]
        return cls({n: partial(_in_schema, s) for n, s in zip(names, parsed, strict=True)})

    def __call__(self, result: Result) -> None:
        scored = np.isfinite(result.scores)
        scores, last, self._last = result.scores[scored], self._last, None
        if not len(scores):
            return
        self._maximizing = result.direction == "max"
        now = np.zeros((len(self.classes), len(_FIELDS)))
        now[:, _GENERATION] = result.nit
        now[:, _MEAN] = scores.mean()
        now[:, _WORST] = scores.min() if self._maximizing else scores.max()
        for row, (name, function) in zip(now, self.classes.items(), strict=True):
            member = np.asarray(function(result))
            if member.dtype != bool or member.shape != scored.shape:
                raise ValueError(f"the class {name!r} must give one bool per member")
            inside = scores[member[scored]]
            row[_SHARE] = len(inside) / len(scores)
            row[_FITNESS] = inside.mean() if len(inside) else np.nan
        # A new run, or a population scored again after a change, is not a generation.
        if last is not None and last[0, _GENERATION] < result.nit:
            last[:, _NEXT_SHARE] = now[:, _SHARE]
            last[:, _NEXT_SIZE] = len(scores)
            self._records.frombytes(last.tobytes())
        self._last = now

    def _field(self, field: int) -> Any:
        if not self._records:
            raise ValueError("nothing is measured yet: run a generation with this as the callback")
        records = np.frombuffer(self._records).reshape(-1, len(self.classes), len(_FIELDS))
        return records[..., field].copy()

    @property
    def generations(self) -> Any:
        """The generation of each row of `shares`, `fitness` and `effective`."""
        return self._field(_GENERATION)[:, 0].astype(np.int64)

    @property
    def shares(self) -> Any:
        """Each class's share of the scored members, with a column per class."""
        return self._field(_SHARE)

    @property
    def fitness(self) -> Any:
        """The mean plain fitness of each class's members; NaN where it has none."""
        return self._field(_FITNESS)

    @property
    def effective(self) -> Estimate:
        """Each class's effective fitness, with the interval that sampling its children gives."""
        worst, after, size = map(self._field, (_WORST, _NEXT_SHARE, _NEXT_SIZE))
        origin = 0.0 if self._maximizing and worst.min() >= 0 else worst
        scale = (self._field(_MEAN) - origin) / np.where(self.shares > 0, self.shares, np.nan)
        # Two members added on each side keep the interval open when a class dies or takes over.
        smoothed = (after * size + 2) / (size + 4)
        margin = Z * np.abs(scale) * np.sqrt(smoothed * (1 - smoothed) / size)
        return Estimate.around(origin + scale * after, margin)

    def table(self) -> list[dict[str, Any]]:
        """A row per class that occurred, with each generation weighted by the class's share."""
        shares, fitness, effective = self.shares, self.fitness, self.effective
        rows = []
        for column, name in enumerate(self.classes):
            present = shares[:, column] > 0
            if present.any():
                weights = shares[present, column] / shares[:, column].sum()
                own = effective[present, column]
                margin = np.linalg.norm(weights * (own.high - own.value))
                rows.append(
                    {
                        "class": name,
                        "share": float(shares[:, column].mean()),
                        "fitness": float(weights @ fitness[present, column]),
                        "effective fitness": Estimate.around(weights @ own.value, margin),
                    }
                )
        return rows

    def __repr__(self) -> str:
        rows = self.table() if self._records else []
        return aligned(rows, 4) if rows else f"EffectiveFitness({list(self.classes)}): none seen"

    def plot(self) -> Any:
        """A Matplotlib figure: `table()` with error bars, and the classes' shares over time."""
        from heritable.plots.canvas import literal, new_figure

        rows = self.table()
        figure, (bars, lines) = new_figure(1, 2, panel=(6.0, 3.8))
        places = range(len(rows))
        estimates = [row["effective fitness"] for row in rows]
        bars.plot([row["fitness"] for row in rows], places, "s", fillstyle="none", label="plain")
        values = [e.value for e in estimates]
        margins = [e.high - e.value for e in estimates]
        bars.errorbar(values, places, xerr=margins, fmt="o", capsize=3, label="effective")
        bars.set_yticks(places, [literal(row["class"]) for row in rows])
        bars.set(xlabel="fitness over the run, with 95% intervals")
        bars.legend(frameon=False, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
        generations, run_of = np.unique(self.generations, return_inverse=True)
        for name, shares in zip(self.classes, self.shares.T, strict=True):
            if shares.any():
                mean = np.bincount(run_of, shares) / np.bincount(run_of)
                lines.plot(generations, mean, label=literal(name))
        lines.set(xlabel="generation", ylabel="share of the population")
        if rows:
            lines.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
        return figure


def _has_rate(name: str, low: float, high: float, closed: bool, result: Result) -> Any:
    rates = result.rates[one_of("rate", name, result.rates)]
    return (low <= rates) & (rates <= high if closed else rates < high)


def _in_schema(schema: Schema, result: Result) -> Any:
    space, members = result.space, result.population
    if isinstance(space, Bits) and members.dtype != bool:  # numbers coded in bits
        genomes = space.encode(members, "the population").view(np.uint8)
        members = np.unpackbits(genomes, axis=1, count=space.length, bitorder="little").view(bool)
    return schema.matches(members)
