"""The exact model for any set of genotypes, any map to traits and any mutation matrix."""

from functools import reduce

import numpy as np
from numpy.typing import ArrayLike

from heritable.theory import checks
from heritable.theory.checks import Floats, Indices
from heritable.theory.dynamics import Dynamics

MAX_POINT_MUTATION_GENOTYPES = 2**13  # The matrix then takes 512 MiB.


class MatrixModel(Dynamics):
    """Selection and mutation, with no crossover (equation 13).

    Args:
        mutation: Entry [i, j] is the chance that a child of genotype j has genotype i.
        trait_of: The trait, numbered from 0, that each genotype shows. Genotypes with the same
            trait are synonyms. By default each is its own trait.
        tournament: Select the best of this many draws. None selects in proportion to fitness.
    """

    def __init__(
        self,
        mutation: ArrayLike,
        trait_of: ArrayLike | None = None,
        *,
        tournament: int | None = None,
    ) -> None:
        matrix = checks.probabilities(mutation, "mutation")
        if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or matrix.size == 0:
            raise ValueError(f"mutation must be a square matrix, not shape {matrix.shape}")
        totals = matrix.sum(axis=0)
        worst = np.abs(totals - 1).argmax()
        if abs(totals[worst] - 1) > checks.SUM_TOLERANCE:
            raise ValueError(
                f"column {worst} of mutation sums to {totals[worst]:g}, not 1; "
                "entry [i, j] is the chance that j becomes i"
            )
        self.mutation = matrix / totals
        size = len(matrix)
        self._trait_of = checks.labels(
            np.arange(size) if trait_of is None else trait_of, "trait_of", size
        )
        synonyms = np.bincount(self._trait_of)
        if not synonyms.all():
            raise ValueError(f"trait_of skips {synonyms.argmin()}; number the traits without gaps")
        super().__init__(size, len(synonyms), tournament)

    @property
    def trait_of(self) -> Indices:
        return self._trait_of

    def mean_rates(self, frequencies: Floats) -> tuple[float, float]:
        """The chance that a genotype changes, averaged over the population, and 0."""
        return float(frequencies @ (1 - self.mutation.diagonal())), 0.0

    def _breed(self, parents: Floats) -> Floats:
        return self.mutation @ parents


def point_mutation(length: int, rate: float, letters: int = 2) -> Floats:
    """The matrix for words in dictionary order, each letter becoming another with chance `rate`."""
    length = checks.whole_number(length, "length", 1)
    letters = checks.whole_number(letters, "letters", 2)
    rate = checks.probability(rate, "rate")
    if length > checks.MAX_BITS or letters**length > MAX_POINT_MUTATION_GENOTYPES:
        raise ValueError(
            f"{letters}**{length} genotypes pass the limit of {MAX_POINT_MUTATION_GENOTYPES}"
        )
    one_letter = np.where(np.eye(letters, dtype=bool), 1 - rate, rate / (letters - 1))
    return reduce(np.kron, [one_letter] * length)
