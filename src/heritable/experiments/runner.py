"""Running the chosen experiments in a pool of processes, and writing what they found."""

import multiprocessing
import zlib
from collections.abc import Iterable
from concurrent.futures import Executor, ProcessPoolExecutor
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from heritable.checks import one_of, whole
from heritable.experiments.drawing import save_numbers, save_picture
from heritable.experiments.figures import control, jumper, models, salesman, static
from heritable.experiments.page import heading, save_claims, save_page
from heritable.experiments.section import Experiment, ExperimentSetup, Runs, Section
from heritable.experiments.tours import cities

FIGURES = range(1, 15)
EXTRAS = ("delayed-jump", "lag", "flat", "inversion")
MOST_RUNS = 2000  # all experiments together keep about 1 MB per run
_JOBS_PER_SETUP = 10  # at its own number of runs; jobs stay short, as Ctrl-C waits for a few


def catalogue(instance: Path | None = None) -> dict[str, Experiment]:
    """Every experiment, by the name of its files, in the order of the page."""
    return {
        **models.EXPERIMENTS,
        **static.EXPERIMENTS,
        **control.EXPERIMENTS,
        **jumper.EXPERIMENTS,
        **salesman.experiments(instance),
    }


def reproduce(
    out: str | PathLike[str],
    *,
    figures: Iterable[int] = (),
    extras: Iterable[str] = (),
    runs: int | None = None,
    instance: str | PathLike[str] | None = None,
    seed: int = 0,
    workers: int | None = None,
    progress: bool = True,
) -> dict[str, Section]:
    """Write a PNG and a CSV file per experiment, `claims.csv` and `index.html` into `out`.

    figures, extras: which experiments to run; all of them if neither is given.
    runs: how many of each GA, in place of each experiment's own number.
    instance: a file of cities for the tours.
    workers: processes; one per core if left out. It never changes a result.
    """
    names = [f"figure-{whole('figure', n, FIGURES[0], FIGURES[-1]):02}" for n in figures]
    names += [one_of("extra", name, EXTRAS) for name in extras]
    runs = None if runs is None else whole("runs", runs, 1, MOST_RUNS)
    workers = None if workers is None else whole("workers", workers, 1)
    seed = whole("seed", seed)
    file = None if instance is None else Path(instance)
    cities(file)  # a bad file is refused before any work
    chosen = {name: e for name, e in catalogue(file).items() if name in names or not names}
    folder = Path(out)
    folder.mkdir(parents=True, exist_ok=True)

    counts = {setup: runs or setup.runs for e in chosen.values() for setup in e.setups.values()}
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn")) as pool:
        measured = _measure_all(pool, counts, seed, progress)
        data = {
            name: {label: measured[setup] for label, setup in experiment.setups.items()}
            for name, experiment in chosen.items()
        }
        sections = {name: chosen[name].report(data[name]) for name in chosen}
        saved = pool.map(_save, sections, sections.values(), [folder] * len(sections))
        list(tqdm(saved, "drawing", len(sections), unit="figure", disable=not progress))
    used = {
        name: sorted({len(next(iter(found.values()))) for found in data[name].values()})
        for name in chosen
    }
    save_claims(sections, folder / "claims.csv")
    save_page(sections, used, seed, folder / "index.html")
    return sections


def _measure_all(
    pool: Executor, counts: dict[ExperimentSetup, int], seed: int, progress: bool
) -> dict[ExperimentSetup, Runs]:
    placed = []
    for setup, count in counts.items():
        seeds = _seeds(setup, seed, count)
        size = setup.runs // _JOBS_PER_SETUP
        placed += [(at / count, setup, seeds[at : at + size]) for at in range(0, count, size)]
    # All setups advance together, so progress is even and a failure comes early.
    jobs = [(setup, seeds) for _, setup, seeds in sorted(placed, key=lambda job: job[0])]
    found: dict[ExperimentSetup, list[Any]] = {setup: [] for setup in counts}
    done = pool.map(_measure, jobs)
    bar = tqdm(
        done, "running", len(jobs), unit="job", smoothing=0, disable=not progress or not jobs
    )
    for batch, (setup, _) in zip(bar, jobs, strict=True):
        found[setup] += filter(None, batch)
    for setup, runs in found.items():
        if not runs:
            raise ValueError(f"no run of {setup} triggered the jump; ask for more runs")
    return {
        setup: {name: np.array([run[name] for run in runs]) for name in runs[0]}
        for setup, runs in found.items()
    }


def _seeds(setup: ExperimentSetup, seed: int, count: int) -> list[int]:
    """Seeds of the setup's own: GAs are then independent, whichever figures are asked for."""
    rng = np.random.default_rng([seed, zlib.crc32(repr(setup).encode())])
    return rng.integers(2**63, size=count).tolist()


def _measure(job: tuple[ExperimentSetup, list[int]]) -> list[Any]:
    setup, seeds = job
    return [setup.measure(seed) for seed in seeds]


def _save(name: str, section: Section, folder: Path) -> None:
    save_picture(section, heading(name, section), folder / f"{name}.png")
    save_numbers(section, folder / f"{name}.csv")
