"""Effective fitness over a run, and how far it sets synonyms apart (equations 14-16)."""

from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import ArrayLike

from heritable.theory import checks
from heritable.theory.checks import Floats
from heritable.theory.dynamics import Dynamics, Landscape, growth_as_fitness


@dataclass(frozen=True, eq=False)
class EffectiveHistory:
    """One column per genotype or class, one row per generation; NaN where a class is absent."""

    frequencies: Floats  # One row more than the others: it includes the last generation.
    fitness: Floats  # The mean plain fitness of the class's members.
    effective: Floats

    @property
    def average(self) -> Floats:
        """Effective fitness averaged over the generations in which each class is present."""
        return np.ma.masked_invalid(self.effective).mean(axis=0).filled(np.nan)


def effective_history(
    model: Dynamics,
    frequencies: ArrayLike | None,
    fitness: Landscape,
    generations: int,
    *,
    classes: ArrayLike | None = None,
) -> EffectiveHistory:
    """Effective fitness beside plain fitness, in each generation of a run.

    `classes` numbers the genotypes' groups from 0, as `model.mutation_gene_of` does, or is true
    for the members of a schema. By default each genotype is its own class.
    """
    checks.whole_number(generations, "generations", 1)
    size = model.genotype_count
    class_of = np.arange(size) if classes is None else checks.labels(classes, "classes", size)
    width = int(class_of.max()) + 1
    rows = checks.record_length(generations, 4 * width)
    shares, totals = np.empty((2, rows, width))
    trait_of = model.trait_of
    for row, state in enumerate(islice(model.evolve(frequencies, fitness), rows)):
        shares[row] = np.bincount(class_of, state.frequencies)
        totals[row] = np.bincount(class_of, state.frequencies * state.fitness[trait_of])
    mean_fitness = totals[:-1].sum(axis=1, keepdims=True)
    with np.errstate(invalid="ignore"):
        plain = totals[:-1] / shares[:-1]
    return EffectiveHistory(shares, plain, growth_as_fitness(mean_fitness, shares[:-1], shares[1:]))


def symmetry_breaking(model: Dynamics, effective: ArrayLike) -> Floats:
    """For each trait, the gap between the highest and lowest effective fitness of its synonyms.

    `effective` has one column per genotype, and may have a row per generation. Plain fitness would
    give zeros. Absent synonyms are left out; a trait with none present gets NaN.
    """
    values = np.asarray(effective, dtype=np.float64)
    if values.shape[-1:] != (model.genotype_count,):
        raise ValueError(
            f"effective must have one column per genotype ({model.genotype_count}), "
            f"not shape {values.shape}"
        )
    trait_of = model.trait_of
    order = np.argsort(trait_of, kind="stable")
    starts = np.searchsorted(trait_of[order], np.arange(model.trait_count))
    grouped = values[..., order]
    return np.fmax.reduceat(grouped, starts, axis=-1) - np.fmin.reduceat(grouped, starts, axis=-1)
