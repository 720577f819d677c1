"""Figures 1 to 4, which need no runs: the three genotypes, and the landscapes."""

import numpy as np

from heritable import theory
from heritable.experiments.claims import Claim
from heritable.experiments.section import Experiment, Panel, Runs, Section
from heritable.experiments.six_bits import LANDSCAPES
from heritable.study import Estimate
from heritable.study.curves import Curve
from heritable.theory.examples import THREE_GENOTYPE_FITNESS, three_genotypes

_GENOTYPES = ("A (fitness 2, mutates at 0.1)", "B (fitness 1)", "C (fitness 2, mutates at 0.01)")


def _synonyms(_: dict[str, Runs]) -> Section:
    history = theory.effective_history(three_genotypes(), None, THREE_GENOTYPE_FITNESS, 60)
    panels = [
        Panel(
            "generation",
            quantity,
            [
                Curve(name, np.arange(len(values)), Estimate.around(column))
                for name, column in zip(_GENOTYPES, values.T, strict=True)
            ],
        )
        for quantity, values in [
            ("share", history.frequencies),
            ("effective fitness", history.effective),
        ]
    ]

    def gap(*rates: float) -> Estimate:
        a, _, c = three_genotypes(*rates).steady_state(None, THREE_GENOTYPE_FITNESS)
        return Estimate.around(c - a)

    measure = "the final share of C minus that of A"
    return Section(
        "Mutation separates synonyms",
        "An infinite population of three genotypes. A and C are equally fit, but A loses more of "
        "its children to mutation, so its effective fitness is lower until the shares settle.",
        panels,
        [
            Claim(
                "Mutation separates equally fit synonyms",
                measure,
                {"rates 0.1 and 0.01": gap()},
                above=0.01,
            ),
            Claim("Selection alone does not", measure, {"no mutation": gap(0, 0)}, -0.01, 0.01),
        ],
    )


def _landscape(name: str, caption: str, origin: str = "a reconstruction") -> Experiment:
    curve = Curve(name, np.arange(64), Estimate.around(LANDSCAPES[name]))
    panel = Panel(
        "genotype", "fitness", [curve], axes={"xticks": [0, 10, 20, 30, 40, 50, 63]}, bars=True
    )
    section = Section(f"The {name} landscape ({origin})", caption, [panel])
    return Experiment({}, lambda _: section)


EXPERIMENTS = {
    "figure-01": Experiment({}, _synonyms),
    "figure-02": _landscape(
        "bimodal", "The global optima are 10 and 11, the local ones 40 and 41."
    ),
    "figure-03": _landscape(
        "deceptive",
        "The global optimum is 0 and the local one 63; every child of a cross between them scores "
        "1. This table was tuned to make fixed rates fail.",
        "a tuned reconstruction",
    ),
    "figure-04": _landscape(
        "jumped", "What the bimodal landscape turns into: 63 stands alone, above 40 and 41."
    ),
}
