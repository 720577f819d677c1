"""Figures 10 to 14, on tours, and whether inversion matters more than swapping."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from heritable.experiments import tours
from heritable.experiments.claims import Claim
from heritable.experiments.section import Experiment, Panel, Runs, Section, first_time
from heritable.experiments.tours import BLOCK, GENERATIONS, JUMP, SELECTIONS, STRIDE
from heritable.study import Estimate, mean_of, median_of
from heritable.study.curves import Curve

_GAS = ("fixed", "coded")
_SMOOTHED = 50  # generations in one point of a line; unsmoothed, the dashes blur in print
_RULES = (
    "Population 500. Fixed rates are 0.2 for inversion and 0.1 for a swap; coded ones have 8 bits "
    "each. The paper does not say how it selects, so each panel has one reading. Points are "
    f"means over {_SMOOTHED} generations."
)
_OPERATORS = {
    "inversion 0.2, swap 0.1": (0.2, 0.1),
    "inversion 0.2 alone": (0.2, 0.0),
    "swap 0.2 alone": (0.0, 0.2),
}


def _label(selection: str, ga: str) -> str:
    return f"{selection}, {ga}"


def _smooth(label: str, series: Any) -> Curve:
    blocks = series[:, :-1].reshape(len(series), -1, _SMOOTHED // STRIDE).mean(axis=2)
    return Curve(label, np.arange(_SMOOTHED // 2, GENERATIONS, _SMOOTHED), mean_of(blocks))


def _by_selection(data: dict[str, Runs], measure: Callable[[Runs, Runs], Any]) -> dict[str, Any]:
    """A measurement of the fixed and the coded runs, under each selection."""
    return {name: measure(*(data[_label(name, ga)] for ga in _GAS)) for name in SELECTIONS}


def _heights(lines_of: dict[str, list[Curve]]) -> Any:
    """Every value that is drawn, so that the panels can share their limits."""
    return np.concatenate([curve.y.value for lines in lines_of.values() for curve in lines])


def _panels(
    quantity: str, lines_of: dict[str, list[Curve]], axes: dict[str, Any], grows: bool
) -> list[Panel]:
    return [
        Panel("generation", quantity, lines, title=name, axes=axes, event=JUMP if grows else None)
        for name, lines in lines_of.items()
    ]


def _lengths(about: str, optimum: float | None, grows: bool, data: dict[str, Runs]) -> Section:
    def curves(*both: Runs) -> list[Curve]:
        return [
            _smooth(f"{ga}, {kind} route", runs[column])
            for ga, runs in zip(_GAS, both, strict=True)
            for column, kind in (("leader", "shortest"), ("mean", "average"))
        ]

    shortest = optimum or min(runs["best"].min() for runs in data.values())
    start = JUMP // STRIDE if grows else 0
    lines_of = _by_selection(data, curves)
    drawn = _heights(lines_of)
    limits = {"ylim": (0.95 * drawn.min(), 1.05 * drawn.max())}

    def time_lost(*both: Runs) -> Estimate:
        fixed, coded = (
            median_of(STRIDE * first_time(runs["leader"][:, start:] <= 1.25 * shortest))
            for runs in both
        )
        neither_arrives = min(fixed.value, coded.value) > GENERATIONS - STRIDE * start
        return Estimate.around(np.nan) if neither_arrives else coded - fixed

    def excess(runs: Runs) -> Estimate:
        return median_of(runs["mean"][:, -1] / runs["leader"][:, -1])

    found = _by_selection(data, lambda *both: " / ".join(f"{r['best'].mean():,.0f}" for r in both))
    bests = "; ".join(f"{lengths} with {name}" for name, lengths in found.items())
    reference = "the optimum" if optimum else "the shortest route of any run"
    return Section(
        "Route lengths when cities are added" if grows else "Route lengths",
        f"{about} {_RULES} {reference.capitalize()} is {shortest:,.0f} long. A run that never "
        "comes within 25% of that counts as doing so at its end. The best route of a run, fixed / "
        f"coded, averages {bests}.",
        _panels("route length", lines_of, limits, grows),
        [
            Claim(
                "With coded rates, the average route stays near the best",
                "the median final ratio of the average to the shortest route",
                _by_selection(data, lambda _, coded: excess(coded)),
                below=1.1,
            ),
            Claim(
                "With fixed rates it stays further away",
                "that ratio, fixed minus coded,",
                _by_selection(data, lambda fixed, coded: excess(fixed) - excess(coded)),
                above=0,
            ),
            Claim(
                "The two are about as fast",
                f"the median generations to within 25% of {reference}, coded minus fixed,",
                _by_selection(data, time_lost),
                -BLOCK,
                BLOCK,
            ),
            Claim(
                "Fixed rates find the shorter route",
                "the mean length of a run's best route, coded minus fixed,",
                _by_selection(
                    data, lambda fixed, coded: mean_of(coded["best"]) - mean_of(fixed["best"])
                ),
                above=0,
            ),
        ],
    )


def _efficiency(about: str, grows: bool, data: dict[str, Runs]) -> Section:
    middles = np.arange(BLOCK // 2, GENERATIONS, BLOCK)

    def curves(*both: Runs) -> list[Curve]:
        return [
            Curve(ga, middles, median_of(runs["efficiency"]))
            for ga, runs in zip(_GAS, both, strict=True)
        ]

    def ratio(*both: Runs) -> Estimate:
        fixed, coded = (np.median(runs["efficiency"][:, JUMP // BLOCK :], axis=1) for runs in both)
        return median_of(np.divide(coded, fixed, out=np.ones(len(fixed)), where=coded != fixed))

    lines_of = _by_selection(data, curves)
    drawn = _heights(lines_of)
    highest = drawn.max(where=np.isfinite(drawn), initial=10 * BLOCK)
    scale = {"yscale": "log", "ylim": (BLOCK, 2 * highest)}  # each of a block's terms is at least 1
    return Section(
        "Efficiency when cities are added" if grows else "Efficiency",
        f"{about} Efficiency (eq. 18) sums (average + shortest) / (average - shortest) over 100 "
        "generations. It measures how alike the routes are, not how short. Lines are medians, "
        "with a gap where all routes were equally long, which makes it infinite.",
        _panels("efficiency", lines_of, scale, grows),
        [
            Claim(
                "Coded rates are more efficient",
                "the ratio of coded to fixed efficiency, as medians over the second half,",
                _by_selection(data, ratio),
                above=1,
            )
        ],
    )


def _inversion_rate(about: str, data: dict[str, Runs]) -> Section:
    def changes(kind: str, before: int, after: int) -> dict[str, Estimate]:
        """Between the mean rates of two stretches of 200 generations."""
        found = {}
        for name in SELECTIONS:
            rates = data[_label(name, kind)]["crossover_rate"]
            early, late = (rates[:, t // STRIDE : (t + 200) // STRIDE] for t in (before, after))
            found[name] = mean_of(late.mean(axis=1) - early.mean(axis=1))
        return found

    across = "the mean rate in the 200 generations from 3,000, minus that in the 200 before,"
    lines_of = {
        name: [
            _smooth(f"{kind} cities", data[_label(name, kind)]["crossover_rate"])
            for kind in ("growing", "unchanged")
        ]
        for name in SELECTIONS
    }
    return Section(
        "The coded inversion rate when cities are added",
        f"{about} The rate starts at 0.5. Points are means over {_SMOOTHED} generations.",
        _panels("mean inversion rate", lines_of, {"ylim": (0, None)}, grows=True),
        [
            Claim(
                "The inversion rate rises after the jump",
                across,
                changes("growing", JUMP - 200, JUMP),
                above=0,
            ),
            Claim(
                "Without a jump it stays flat",
                across,
                changes("unchanged", JUMP - 200, JUMP),
                -0.01,
                0.01,
            ),
            Claim(
                "It peaks near generation 3,500",
                "the mean rate from 3,400 to 3,600, minus that from 3,000 to 3,200,",
                changes("growing", JUMP, JUMP + 400),
                above=0,
            ),
        ],
    )


def _operators(about: str, data: dict[str, Runs]) -> Section:
    both, inversion, swap = (mean_of(data[label]["best"][:, -1]) for label in _OPERATORS)
    curves = [
        Curve(label, runs["evaluations"][0], median_of(runs["best"]))
        for label, runs in data.items()
    ]
    return Section(
        "Inversion against swapping",
        f"{about} The fixed GA, under roulette on Rmax - R, runs with both of its moves and "
        "with each alone. Lines are medians.",
        [Panel("evaluations", "shortest route so far", curves, axes={"xscale": "log"})],
        [
            Claim(
                "Inversion matters more than swapping",
                "the mean best route with swaps alone, minus that with inversions alone,",
                {"at the same rate": swap - inversion},
                above=0,
            ),
            Claim(
                "Swaps add something to inversions",
                "the mean best route with inversions alone, minus that with both,",
                {"swap rate 0.1": inversion - both},
                above=0,
            ),
        ],
    )


def experiments(instance: Path | None) -> dict[str, Experiment]:
    count = tours.cities(instance).space.length
    about = f"{count} cities, " + (f"from {instance.name}." if instance else "placed at random.")
    growth = (
        f"{about} The run starts with the first {tours.cities_before_jump(count)}; in generation "
        f"{JUMP:,} the rest enter every route at random places."
    )
    optimum = None if instance else tours.OPTIMUM
    still, growing = (
        {
            _label(name, ga): tours.Tours(instance, name, ga == "coded", grows)
            for name in SELECTIONS
            for ga in _GAS
        }
        for grows in (False, True)
    )
    coded = {
        _label(name, kind): setups[_label(name, "coded")]
        for name in SELECTIONS
        for kind, setups in (("growing", growing), ("unchanged", still))
    }
    alone = {label: tours.OneOperator(instance, *rates) for label, rates in _OPERATORS.items()}
    return {
        "figure-10": Experiment(still, partial(_lengths, about, optimum, False)),
        "figure-11": Experiment(still, partial(_efficiency, about, False)),
        "figure-12": Experiment(growing, partial(_lengths, growth, optimum, True)),
        "figure-13": Experiment(growing, partial(_efficiency, growth, True)),
        "figure-14": Experiment(coded, partial(_inversion_rate, growth)),
        "inversion": Experiment(alone, partial(_operators, about)),
    }
