"""Restarts remember the optima that they have reached."""

import numpy as np
import pytest

import heritable as hb
from heritable.strategies.numeric.basins import Basins

VINCENT = hb.Reals(0.25, 10, size=2)
PEAKS = np.exp((np.pi / 2 + 2 * np.pi * np.arange(-2, 4)) / 10)  # where sin(10 log x) is 1


def vincent(x):
    return -np.sin(10 * np.log(x)).mean()


def peaks_among(points):
    offsets = abs(np.asarray(points)[:, :, None] - PEAKS)
    are_peaks = (offsets.min(axis=2) < 0.01).all(axis=1)
    return {tuple(peak) for peak in offsets.argmin(axis=2)[are_peaks]}


@pytest.fixture
def ends(monkeypatch):
    """For each descent: where it ended, its novelty, and whether it was cut short as a repeat."""
    noted = []
    note_end = Basins.note_end

    def noting(self, row, scales):
        point = self.genes.pool.floats(row)[: self.genes.count].copy()
        noted.append((point, note_end(self, row, scales), self.is_repeat))
        return noted[-1][1]

    monkeypatch.setattr(Basins, "note_end", noting)
    return noted


def test_each_optimum_is_new_once_and_repeats_are_cut_short(ends):
    hb.minimize(vincent, VINCENT, max_evals=10_000, seed=1)
    new = [point for point, novelty, _ in ends if novelty > 0.5]
    assert len(peaks_among(new)) == len(new) > 12
    finished = [point for point, _, is_repeat in ends if not is_repeat]
    assert len(finished) < 1.5 * len(peaks_among(finished)) < len(ends)
    assert all(0 <= novelty <= 1 for _, novelty, _ in ends)


@pytest.mark.parametrize(
    "cost",
    [lambda x: abs(x - 1).max(), lambda x: (x.sum() - 1) ** 2, lambda x: 3.0],
    ids=["kinks", "a level valley", "a plain"],
)
def test_ends_with_no_hill_between_them_are_not_new(cost, ends):
    hb.minimize(lambda x: 1 + cost(x), hb.Reals(-5, 5, size=4), max_evals=50_000, seed=1)
    assert len(ends) > 5
    assert max(novelty for _, novelty, _ in ends) < 0.1


def test_optima_far_behind_the_best_are_hardly_new(ends):
    def rastrigin(x):
        return np.sum(x**2 + 20 * np.sin(np.pi * x) ** 2)

    hb.minimize(rastrigin, hb.Reals(-5, 5, size=6), max_evals=20_000, seed=1)
    assert max(novelty for point, novelty, _ in ends if rastrigin(point) > 10) < 0.2


@pytest.mark.parametrize("stop", [700, 2_345])
def test_a_resumed_run_remembers_its_basins(stop, tmp_path):
    calls = []

    def interrupted(x):
        calls.append(x)
        if len(calls) == stop:
            raise KeyboardInterrupt
        return vincent(x)

    options = {"max_evals": 5_000, "seed": 2}
    path = tmp_path / "run.ckpt"
    with pytest.raises(KeyboardInterrupt):
        hb.minimize(interrupted, VINCENT, checkpoint=path, **options)
    resumed = hb.minimize(interrupted, VINCENT, checkpoint=path, **options)
    whole = hb.minimize(vincent, VINCENT, **options)
    assert np.array_equal(resumed.evaluations["x"], whole.evaluations["x"])


@pytest.mark.parametrize("seed", range(3))
def test_top_lists_nearly_all_the_optima_of_vincents_function(seed):
    result = hb.minimize(vincent, VINCENT, max_evals=20_000, seed=seed)
    assert len(peaks_among(result.top(36, apart=0.01)["x"])) >= 34
