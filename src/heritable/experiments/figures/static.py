"""Figures 5 to 8: fixed against coded rates on landscapes that do not change."""

from dataclasses import replace

from heritable import Coded
from heritable.experiments.claims import Claim
from heritable.experiments.section import Experiment, Runs, Section, each, first_time
from heritable.experiments.six_bits import SixBits, panels_over_time
from heritable.study import Estimate, mean_of, median_of, share_of

FIXED, SHORT, LONG = "fixed", "3-bit genes", "8-bit genes"
CODED = (SHORT, LONG)
RATES = ("mutation_rate", "crossover_rate")
_RULES = "Roulette, population 500; fixed rates are 0.01 for mutation and 0.8 for crossover."
_RISE = 0.05  # the least change in a mean rate that counts as one
_HALF_TIME = "the median generation at which 10 and 11 first hold half"


def three_gas(fixed: SixBits, floor: float = 0.0) -> dict[str, SixBits]:
    return {FIXED: fixed} | {
        label: replace(fixed, mutation=Coded(bits, low=floor), crossover=Coded(bits))
        for label, bits in zip(CODED, (3, 8), strict=True)
    }


def _half_time(runs: Runs) -> Estimate:
    return median_of(first_time(runs["10, 11"] >= 0.5))


def _change(runs: Runs, name: str, start: int = 0, end: int = -1) -> Estimate:
    return mean_of(runs[name][:, end] - runs[name][:, start])


def _coded_gain(statement: str, measure: str, found: dict[str, Estimate]) -> Claim:
    """That the measure is higher with either length of genes than with fixed rates."""
    gains = {label: found[label] - found[FIXED] for label in CODED}
    return Claim(statement, measure, gains, above=0)


def _cools(data: dict[str, Runs]) -> Claim:
    rates = each(data, CODED, lambda runs: mean_of(runs["mutation_rate"][:, 50]))
    measure = "the mean mutation rate, which starts at 0.5, in generation 50"
    return Claim("Mutation cools by itself", measure, rates, below=0.05)


def _crossover_rises(data: dict[str, Runs]) -> Claim:
    changes = each(data, CODED, lambda runs: _change(runs, "crossover_rate"))
    return Claim("The crossover rate rises", "its change over the run", changes, above=_RISE)


def _crossover_falls(data: dict[str, Runs]) -> Claim:
    changes = each(data, CODED, lambda runs: _change(runs, "crossover_rate", end=20))
    return Claim("The crossover rate falls early", "its change by generation 20", changes, below=0)


def _optimum_wins(runs: Runs) -> Estimate:
    return share_of(runs["0"][:, -1] > 0.5)


BIMODAL = three_gas(SixBits())


def _random_start(data: dict[str, Runs]) -> Section:
    final = each(data, BIMODAL, lambda runs: mean_of(runs["10, 11"][:, -1]))
    return Section(
        "The bimodal landscape, from a random start",
        _RULES,
        panels_over_time(data, BIMODAL, ["10, 11", *RATES]),
        [
            _cools(data),
            _coded_gain(
                "Coded rates end with more of the optimum",
                "the final share of 10 and 11, minus that with fixed rates,",
                final,
            ),
            Claim(
                "Longer genes are slower",
                f"the difference in {_HALF_TIME}",
                {"8 bits minus 3 bits": _half_time(data[LONG]) - _half_time(data[SHORT])},
                above=0,
            ),
            _crossover_rises(data),
        ],
    )


_AT_49 = SixBits(start=((49, 500),))
_CROSSOVER_ONLY = "3-bit crossover gene alone"
_DISPLACED = three_gas(_AT_49) | {_CROSSOVER_ONLY: replace(_AT_49, crossover=Coded(3))}


def _displaced_start(data: dict[str, Runs]) -> Section:
    saved = each(data, data, lambda runs: _half_time(data[FIXED]) - _half_time(runs))
    measure = f"the saving over fixed rates in {_HALF_TIME}"
    return Section(
        "The bimodal landscape, starting from genotype 49",
        f"Every member starts on the plain, far from the optimum. {_RULES}",
        panels_over_time(data, _DISPLACED, ["10, 11", *RATES]),
        [
            Claim(
                "Coded mutation finds the optimum sooner",
                measure,
                {k: saved[k] for k in CODED},
                above=0,
            ),
            Claim(
                "Coding only crossover is no help",
                measure,
                {_CROSSOVER_ONLY: saved[_CROSSOVER_ONLY]},
                below=10,
            ),
            _crossover_rises(data),
        ],
    )


_DECEIVED = three_gas(SixBits("deceptive", start=((0, 100), (63, 100))))
_CONFINED = {f"{k}, cuts only in the trait": replace(_DECEIVED[k], trait_only=True) for k in CODED}
_SELDOM, _FLOORED = "fixed, crossover rate 0.12", "3-bit genes, mutation at least 0.005"
_VARIANTS = _CONFINED | {
    _SELDOM: replace(_DECEIVED[FIXED], crossover=0.12),
    _FLOORED: replace(_DECEIVED[SHORT], mutation=Coded(3, low=0.005)),
}


def _deceptive(data: dict[str, Runs]) -> Section:
    wins = each(data, data, _optimum_wins)
    measure = "the share of runs in which genotype 0 ends in the majority"
    return Section(
        "The deceptive landscape",
        f"100 members start at 0, 100 at 63 and 300 at random. {_RULES} Rate genes also lengthen "
        "the chromosome, so that fewer cuts fall in the trait; the extra cases separate that "
        "effect from adaptation.",
        panels_over_time(data, _DECEIVED, ["0", *RATES]),
        [
            Claim(
                "Fixed rates lose the optimum",
                measure,
                {k: wins[k] for k in (FIXED, _SELDOM)},
                below=0.5,
            ),
            Claim(
                "Coded rates keep it",
                measure,
                {k: wins[k] for k in (*CODED, *_CONFINED)},
                above=0.5,
            ),
            Claim(
                "Longer genes are more reliable",
                f"the difference in {measure}",
                {"8 bits minus 3 bits": wins[LONG] - wins[SHORT]},
                above=0.02,
            ),
            _cools(data),
            _crossover_falls(data),
            Claim(
                "The crossover rate recovers later",
                "its change from generation 20 to the end",
                each(data, (*CODED, _FLOORED), lambda runs: _change(runs, "crossover_rate", 20)),
                above=0,
            ),
        ],
    )


_SMALL = SixBits(
    "deceptive", 0.0, start=((0, 20), (63, 20)), population=80, generations=100, runs=1000
)
_UNMUTATED = {
    FIXED: _SMALL,
    SHORT: replace(_SMALL, crossover=Coded(3)),
    LONG: replace(_SMALL, crossover=Coded(8)),
}


def _crossover_alone(data: dict[str, Runs]) -> Section:
    first_step = each(data, data, lambda runs: _change(runs, "mean", end=1))
    wins = each(data, data, _optimum_wins)
    return Section(
        "The deceptive landscape, without mutation",
        "Only the crossover rate is coded; the fixed one is 0.8. Roulette; 20 members start at 0, "
        "20 at 63 and 40 at random. So small a population drifts far from the infinite one.",
        panels_over_time(data, _UNMUTATED, ["0", "63", "mean", "crossover_rate"]),
        [
            _crossover_falls(data),
            _coded_gain(
                "Mean fitness dips less than with a fixed rate",
                "its change in the first generation, minus that with a fixed rate,",
                first_step,
            ),
            _coded_gain(
                "The optimum wins more often",
                "the share of runs that 0 wins, minus that with a fixed rate,",
                wins,
            ),
        ],
    )


EXPERIMENTS = {
    "figure-05": Experiment(BIMODAL, _random_start),
    "figure-06": Experiment(_DISPLACED, _displaced_start),
    "figure-07": Experiment(_DECEIVED | _VARIANTS, _deceptive),
    "figure-08": Experiment(_UNMUTATED, _crossover_alone),
}
