"""Figure 9, its delayed form, and how the mutation rate answers a takeover."""

from dataclasses import replace
from typing import Any

import numpy as np

from heritable import Coded
from heritable.experiments.claims import Claim
from heritable.experiments.figures.static import CODED, FIXED, LONG, RATES, three_gas
from heritable.experiments.section import Experiment, Panel, Runs, Section, each, first_time
from heritable.experiments.six_bits import LEAD, SixBits, panels_over_time
from heritable.study import Estimate, mean_of, median_of, share_of
from heritable.study.curves import Curve

_FLOOR = 0.005
_UNCROSSED = "8-bit mutation gene, no crossover"
_ADAPTIVE = (*CODED, _UNCROSSED)
_SERIES = ("40, 41", "63", *RATES)
_APART = 15  # generations between two takeovers whose effects can be told apart
_REACH = 10  # generations kept on either side of a takeover


def _four_gas(jump_from: int) -> dict[str, SixBits]:
    gas = three_gas(SixBits(tournament=5, jump_from=jump_from), _FLOOR)
    return gas | {_UNCROSSED: replace(gas[LONG], crossover=0.0)}


_PROMPT, _DELAYED = _four_gas(0), _four_gas(50)
_BOLD = "fixed, mutation rate 0.05"
_HAMPERED = {
    "8-bit genes, mutation at most 0.1": replace(_PROMPT[LONG], mutation=Coded(8, _FLOOR, 0.1)),
    "8-bit genes that do not mutate": replace(
        _PROMPT[LONG], mutation=Coded(8, _FLOOR, mutates=False), crossover=Coded(8, mutates=False)
    ),
}


def _takeover(runs: Runs, peak: str) -> Any:
    """The column in which a peak first holds half after the jump; past the end if it never does."""
    return LEAD + first_time(runs[peak][:, LEAD:] >= 0.5)


def _succeeds(runs: Runs) -> Any:
    return (runs["63"][:, LEAD:] >= 0.5).any(axis=1)


def _reaches_63(data: dict[str, Runs], coded: Any, fixed: Any) -> list[Claim]:
    shares = each(data, data, lambda runs: share_of(_succeeds(runs)))
    measure = "the share of runs in which 63 takes over"
    return [
        Claim(
            "Coded rates reach the new optimum", measure, {k: shares[k] for k in coded}, above=0.5
        ),
        Claim("Fixed rates do not", measure, {k: shares[k] for k in fixed}, below=0.5),
    ]


def _reheats(data: dict[str, Runs]) -> Claim:
    def gains(runs: Runs) -> Estimate:
        rates = runs["mutation_rate"][:, LEAD : LEAD + 11]
        return share_of(rates.max(axis=1) >= 1.2 * rates[:, 0])

    measure = "the share of runs in which it gains a fifth within 10 generations"
    return Claim(
        "The mutation rate rises after the jump", measure, each(data, _ADAPTIVE, gains), above=0.5
    )


def _prompt(data: dict[str, Runs]) -> Section:
    def by_way_of_40(runs: Runs) -> Estimate:
        return share_of((_takeover(runs, "40, 41") < _takeover(runs, "63"))[_succeeds(runs)])

    return Section(
        "A landscape that jumps",
        "Tournaments of 5, population 500, and a coded mutation rate of at least 0.005. The "
        "bimodal landscape becomes the jumped one as soon as 10 and 11 hold 60%, when mutation is "
        "still cooling; the next section delays it. The run goes on for 200 generations, of which "
        "60 are drawn. A genotype takes over when it holds half. A run that never triggers the "
        "jump is left out.",
        panels_over_time(data, _PROMPT, _SERIES),
        [
            *_reaches_63(data, (*_ADAPTIVE, *_HAMPERED), (FIXED, _BOLD)),
            Claim(
                "40 and 41 take over first",
                "their share among the runs that reach 63",
                each(data, _ADAPTIVE, by_way_of_40),
                above=0.5,
            ),
            _reheats(data),
        ],
    )


def _delayed(data: dict[str, Runs]) -> Section:
    return Section(
        "The jump, delayed to generation 50",
        "As in Figure 9, but the landscape waits until the mutation rate has cooled.",
        panels_over_time(data, _DELAYED, _SERIES),
        [*_reaches_63(data, _ADAPTIVE, [FIXED]), _reheats(data)],
    )


def _around(runs: Runs, peak: str, series: str) -> Any:
    """A series around a takeover, in the runs where 40 and 41 took over well before 63."""
    first = _takeover(runs, "40, 41")
    second = _takeover(runs, "63")
    kept = (second - first >= _APART) & (second + _REACH < runs["63"].shape[1])
    columns = _takeover(runs, peak)[kept, None] + np.arange(-_REACH, _REACH + 1)
    return np.take_along_axis(runs[series][kept], columns, axis=1)


def _lag(data: dict[str, Runs]) -> Section:
    runs = data[_UNCROSSED]
    x = np.arange(-_REACH, _REACH + 1)
    peaks = {f"takeover by {peak}": peak for peak in ("40, 41", "63")}
    rates = {label: _around(runs, peak, "mutation_rate") for label, peak in peaks.items()}
    shares = {label: _around(runs, peak, peak) for label, peak in peaks.items()}
    last = "takeover by 63"

    def panel(quantity: str, series: dict[str, Any]) -> Panel:
        curves = [Curve(label, x, mean_of(values)) for label, values in series.items()]
        return Panel(
            "generations since the takeover", quantity, curves, axes={"xticks": x[::5]}, event=0
        )

    def half_cooled(rate: Any) -> Estimate:
        after = rate[:, _REACH:]
        return median_of(first_time(after <= (after[:, :1] + after.min(axis=1, keepdims=True)) / 2))

    return Section(
        "The lag between a takeover and the mutation rate",
        "The delayed jump with an 8-bit mutation gene and no crossover, aligned on each takeover. "
        f"It uses the {len(rates[last])} runs whose takeovers are at least {_APART} generations "
        "apart. A mutation gene that finds a new optimum spreads with it.",
        [panel("share of the genotypes taking over", shares), panel("mean mutation rate", rates)],
        [
            Claim(
                "Mutation heats again for 63",
                "the rate as 63 takes over, minus that 6 generations before,",
                {last: mean_of(rates[last][:, _REACH] - rates[last][:, _REACH - 6])},
                above=0,
            ),
            Claim(
                "The rate peaks only after a takeover",
                "the mean number of generations from the takeover to the highest rate",
                {label: mean_of(x[rate.argmax(axis=1)]) for label, rate in rates.items()},
                above=0,
            ),
            Claim(
                "Cooling lags behind a takeover",
                "the median number of generations to half of the fall that the next 10 bring",
                {label: half_cooled(rate) for label, rate in rates.items()},
                above=1,
            ),
        ],
    )


EXPERIMENTS = {
    "figure-09": Experiment(
        _PROMPT | _HAMPERED | {_BOLD: replace(_PROMPT[FIXED], mutation=0.05)}, _prompt
    ),
    "delayed-jump": Experiment(_DELAYED, _delayed),
    "lag": Experiment({_UNCROSSED: _DELAYED[_UNCROSSED]}, _lag),
}
