"""A flat landscape, to tell induced symmetry breaking from drift and from mutation's own bias."""

import numpy as np

from heritable import Coded
from heritable.experiments.claims import Claim
from heritable.experiments.section import Experiment, Panel, Runs, Section, each
from heritable.experiments.six_bits import SixBits, panels_over_time
from heritable.study import mean_of
from heritable.study.curves import Curve

_EARLY = 10
_KINDS = {"genes mutate": Coded(3), "genes do not mutate": Coded(3, mutates=False)}
_SETUPS = {
    f"{landscape}, {kind}": SixBits(landscape, gene, gene, generations=60)
    for landscape in ("bimodal", "flat")
    for kind, gene in _KINDS.items()
}
_FLAT = [label for label in _SETUPS if label.startswith("flat")]


def _report(data: dict[str, Runs]) -> Section:
    rates = each(data, data, lambda runs: runs["mutation_rate"])
    moves = {label: rate - rate[:, :1] for label, rate in rates.items()}
    distances = {label: mean_of(np.abs(rate - rate.mean(axis=0))) for label, rate in rates.items()}
    spread = [Curve(label, np.arange(len(d.value)), d) for label, d in distances.items()]
    return Section(
        "Control: drift against induced symmetry breaking",
        "3-bit genes under roulette. On the flat landscape no genotype is fitter than another. "
        "Drift then moves each run in its own direction, which shows on the right and cancels on "
        "the left. A mutation gene that flips its own bits cools even there, because the value 0 "
        "is never left; only the gap between the two landscapes is due to selection.",
        [
            *panels_over_time(data, _SETUPS, ["mutation_rate"]),
            Panel("generation", "a run's distance from that mean", spread),
        ],
        [
            Claim(
                "The landscape induces a preference among synonyms",
                f"the mutation rate in generation {_EARLY}, bimodal minus flat,",
                {
                    kind: mean_of(rates[f"bimodal, {kind}"][:, _EARLY])
                    - mean_of(rates[f"flat, {kind}"][:, _EARLY])
                    for kind in _KINDS
                },
                below=0,
            ),
            Claim(
                "Drift alone moves single runs",
                "the size of a run's change in mutation rate, whichever its direction,",
                {_FLAT[1]: mean_of(np.abs(moves[_FLAT[1]][:, -1]))},
                above=0.05,
            ),
            Claim(
                "Without a landscape the rate has no direction",
                "the mean change in mutation rate",
                {label: mean_of(moves[label][:, -1]) for label in _FLAT},
                -0.05,
                0.05,
            ),
        ],
    )


EXPERIMENTS = {"flat": Experiment(_SETUPS, _report)}
