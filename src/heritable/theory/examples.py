"""Two small models in which mutation separates synonyms."""

from itertools import product

import numpy as np

from heritable.theory import checks
from heritable.theory.matrix import MatrixModel, point_mutation

THREE_GENOTYPE_FITNESS = (2.0, 1.0)  # Of the trait that A and C share, and of B's.

CODONS = tuple("".join(bases) for bases in product("ACGT", repeat=3))
LEUCINE = ("CTA", "CTC", "CTG", "CTT", "TTA", "TTG")


def three_genotypes(mutation_a: float = 0.1, mutation_others: float = 0.01) -> MatrixModel:
    """Genotypes A, B and C of Figure 1. A and C are synonyms, but A mutates at its own rate.

    A mutant becomes either of the other two with equal chance.
    """
    first = checks.probability(mutation_a, "mutation_a")
    others = checks.probability(mutation_others, "mutation_others")
    rates = np.array([first, others, others])
    return MatrixModel(np.where(np.eye(3, dtype=bool), 1 - rates, rates / 2), trait_of=[0, 1, 0])


def leucine_codons(mutation: float = 0.01) -> MatrixModel:
    """The 64 `CODONS`, with trait 1 for leucine and 0 for the rest. `mutation` is per base."""
    return MatrixModel(point_mutation(3, mutation, letters=4), np.isin(CODONS, LEUCINE))


def silent_mutations() -> dict[str, int]:
    """How many of its nine point mutations leave each leucine codon coding for leucine."""
    return {
        codon: sum(sum(map(str.__ne__, codon, other)) == 1 for other in LEUCINE)
        for codon in LEUCINE
    }
