"""Runs on the six-bit landscapes, measured and exact."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numba
import numpy as np

import heritable as hb
from heritable import operators as op
from heritable import theory
from heritable.experiments.section import Panel, Runs
from heritable.study import Estimate, mean_of
from heritable.study.curves import Curve
from heritable.theory.landscapes import BIMODAL, DECEPTIVE, JUMPED, Jumper

POPULATION = 500
LEAD = 20  # generations kept from before a jump
_SHOWN = 60  # generations drawn after it
LANDSCAPES = {"bimodal": BIMODAL, "deceptive": DECEPTIVE, "jumped": JUMPED, "flat": np.ones(64)}
PEAKS = {"0": [0], "10, 11": [10, 11], "40, 41": [40, 41], "63": [63]}
_HISTORY = ("mean", "mutation_rate", "crossover_rate")
_Y_LABELS = {
    "mean": "mean fitness",
    "mutation_rate": "mean mutation rate",
    "crossover_rate": "mean crossover rate",
} | {peak: f"share of genotype{'s' if len(PEAKS[peak]) > 1 else ''} {peak}" for peak in PEAKS}
_MOST_EXACT_BITS = 3  # an exact generation with 8-bit genes takes as long as 15 whole runs


@cache
def fitness_on(landscape: str) -> Callable[[float], float]:
    table = LANDSCAPES[landscape]
    return numba.njit(lambda x: table[int(x + 0.5)])


@dataclass(frozen=True)
class SixBits:
    """A generational GA without elitism. The defaults are the paper's fixed GA."""

    landscape: str = "bimodal"
    mutation: float | hb.Coded = 0.01
    crossover: float | hb.Coded = 0.8
    start: tuple[tuple[int, int], ...] = ()  # (genotype, copies); the rest are random
    tournament: int | None = None
    trait_only: bool = False
    population: int = POPULATION
    generations: int = 200
    jump_from: int | None = None  # the first generation in which the landscape may jump
    runs: int = 200

    def optimizer(self, seed: int) -> hb.Optimizer:
        ga = hb.GA(
            self.population,
            op.Tournament(self.tournament) if self.tournament else op.Roulette(),
            op.OnePoint(self.crossover, trait_only=self.trait_only),
            op.BitFlip(self.mutation),
            op.Generational(),
        )
        initial = [genotype for genotype, copies in self.start for _ in range(copies)]
        space = hb.BinaryCoded(0, 63, bits=6)
        return hb.Optimizer(
            space, "max", algorithm=ga, seed=seed, initial=initial, threads=1, changing=False
        )

    def measure(self, seed: int) -> dict[str, Any]:
        """Each peak's share, the mean fitness and the mean rates, by generation.

        With a jump, column LEAD is its generation; a run that never triggers it measures nothing.
        """
        optimizer = self.optimizer(seed)
        counts = {}
        jumper = None if self.jump_from is None else Jumper(not_before=self.jump_from)

        def count(result: hb.Result) -> None:
            counts[result.nit] = np.bincount((result.population + 0.5).astype(int), minlength=64)

        def jumps(result: hb.Result) -> bool:
            count(result)
            if jumper is not None:
                jumper(result.nit, counts[result.nit] / self.population)
            return jumper is not None and jumper.jumped_at is not None

        length: dict[str, Any] = {"max_generations": self.generations, "progress": False}
        result = optimizer.run(fitness_on(self.landscape), callback=jumps, **length)
        if jumper is not None:
            if jumper.jumped_at is None:
                return {}
            optimizer.changed()
            result = optimizer.run(fitness_on("jumped"), callback=count, **length)
        history = result.history
        rows = np.searchsorted(history["generation"], list(counts), "right") - 1
        series = _peak_shares(np.array(list(counts.values())) / self.population)
        series |= {name: history[name][rows] for name in _HISTORY}
        return series if jumper is None else self._around_jump(series)

    def _around_jump(self, series: dict[str, Any]) -> dict[str, Any]:
        kept = LEAD + self.generations + 1
        return {name: np.r_[np.full(LEAD, np.nan), y][-kept:] for name, y in series.items()}

    @property
    def is_small(self) -> bool:
        genes = [rate for rate in (self.mutation, self.crossover) if isinstance(rate, hb.Coded)]
        return all(gene.bits <= _MOST_EXACT_BITS for gene in genes)

    def model(self) -> theory.Model:
        return theory.Model(
            6,
            mutation=self.mutation,
            crossover=self.crossover,
            tournament=self.tournament,
            trait_only=self.trait_only,
        )

    def exact(self) -> dict[str, Any]:
        """What `measure` gives without a jump, for an infinite population."""
        start = np.full(64, (self.population - sum(n for _, n in self.start)) / 64)
        for genotype, copies in self.start:
            start[genotype] += copies
        table = LANDSCAPES[self.landscape]
        run = self.model().trajectory(start / self.population, table, self.generations)
        means = (run.mean_fitness, run.mutation_rate, run.crossover_rate)
        return _peak_shares(run.traits) | dict(zip(_HISTORY, means, strict=True))


def _peak_shares(traits: Any) -> dict[str, Any]:
    return {name: traits[:, genotypes].sum(axis=1) for name, genotypes in PEAKS.items()}


def panels_over_time(
    data: dict[str, Runs], setups: dict[str, SixBits], names: Iterable[str]
) -> list[Panel]:
    """A panel for each measurement, with exact curves for the setups that are small enough."""
    jumps = any(setup.jump_from is not None for setup in setups.values())
    exact = {label: s.exact() for label, s in setups.items() if s.is_small and not jumps}
    first = next(iter(setups.values()))
    x = np.arange(-LEAD, _SHOWN + 1) if jumps else np.arange(first.generations + 1)
    panels = []
    for name in names:
        curves = [Curve(label, x, _mean(data[label][name][:, : len(x)])) for label in setups]
        limits = [Curve(label, x, Estimate.around(run[name])) for label, run in exact.items()]
        panels.append(
            Panel(
                "generations since the jump" if jumps else "generation",
                _Y_LABELS[name],
                curves,
                limits,
                axes={"ylim": (-0.03, 1.03)} if name in PEAKS else {},
                event=0 if jumps else None,
            )
        )
    return panels


def _mean(series: Any) -> Estimate:
    """The mean, where at least half of the runs had begun."""
    return mean_of(np.where(np.isnan(series).sum(axis=0) > len(series) / 2, np.nan, series))
