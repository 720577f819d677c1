"""Every checkpoint of a released version opens whole, and its run goes on."""

import json
import runpy
import zipfile
from pathlib import Path

import numpy as np
import pytest

import heritable as hb
from heritable.strategies.base import EVALUATIONS_PER_GENERATION

FOLDER = Path(__file__).with_name("released")
released = runpy.run_path(FOLDER / "searches.py")
CHECKPOINTS = [(version, name) for version in (1, 2, 3) for name in released[f"VERSION_{version}"]]
OF_THE_RUN = ("generation", "nfev", "invalid", "changes", "violation", "best")


def unpack(version, name, folder):
    """Returns the checkpoint's path, and what the version that wrote it said of the run."""
    with zipfile.ZipFile(FOLDER / f"version-{version}.zip") as archive:
        archive.extractall(folder, [n for n in archive.namelist() if n.startswith(f"{name}.ckpt")])
        return folder / f"{name}.ckpt", json.loads(archive.read(f"{name}.json"))


@pytest.mark.parametrize(("version", "name"), CHECKPOINTS)
def test_it_loads_without_its_space(version, name, tmp_path):
    case = released[f"VERSION_{version}"][name]
    path, facts = unpack(version, name, tmp_path)
    is_tree = isinstance(case.space, hb.Tree)  # whose facts come from calling it
    if is_tree and version < 3:
        with pytest.raises(hb.CheckpointError, match=r"hb.load\(path, space\) opens it"):
            hb.load(path)
    elif is_tree:
        assert str(hb.load(path).x) == str(hb.load(path, case.space).x)
    result = hb.load(path, case.space if is_tree else None)
    found = released["facts"](result, {})
    for key in facts.keys() - {"history", "pending"}:
        assert found[key] == facts[key], key
    assert result.history["nfev"][-1] == case.evaluations
    assert result.message in repr(result)


@pytest.mark.parametrize(("version", "name"), CHECKPOINTS)
def test_it_opens_whole_and_goes_on(version, name, tmp_path):
    case = released[f"VERSION_{version}"][name]
    path, facts = unpack(version, name, tmp_path)
    if case.evaluations < EVALUATIONS_PER_GENERATION and "budget" in case.options:
        # No generation has ended, so the file has no row that describes a population.
        facts["history"] = {k: v for k, v in facts["history"].items() if k.startswith(OF_THE_RUN)}
    # Earlier versions made up columns of zeros for the rates that a search did not have.
    facts["history"] = {k: v for k, v in facts["history"].items() if any(v) or "_rate" not in k}
    for _ in range(2):  # the second time from the present format
        optimizer = released["open_search"](case, path)
        found = released["facts"](optimizer.result, optimizer.pending)
        found["history"] = {k: found["history"][k][: len(v)] for k, v in facts["history"].items()}
        assert {key: found[key] for key in facts} == facts
        optimizer.save()

    before = optimizer.result
    more = min(case.evaluations, 300)
    after = released["run"](case, optimizer, more)
    assert (after.nfev, after.changes) == (case.evaluations + more, 0)
    assert after.restarted == ("restarted" in after.message)
    if version == 1:
        assert after.restarted
    elif not isinstance(case.space, hb.problems.TSP):  # a compiled fitness keeps a partial table
        assert len(after.evaluations) == after.nfev
    if isinstance(after, hb.Front):
        assert after.hypervolume([9, -9]) >= before.hypervolume([9, -9])
    elif not after.noisy:
        if isinstance(after, hb.Fit):
            assert after.fun == pytest.approx(np.sum(after.residuals**2))
        else:
            outcome = case.fitness(after.x)
            assert after.fun == getattr(outcome, "fun", outcome)
        assert np.sign(after.fun - before.fun) in (0, 1 if after.direction == "max" else -1)


@pytest.mark.parametrize(
    "name", [name for name, case in released["VERSION_2"].items() if case.is_pending]
)
def test_pending_points_can_be_told(name, tmp_path):
    path, facts = unpack(2, name, tmp_path)
    case = released["VERSION_2"][name]
    optimizer = released["open_search"](case, path)
    ids = list(optimizer.pending)
    optimizer.tell([-1e6] * len(ids), ids=ids)
    result = optimizer.result
    assert (result.nfev, result.fun) == (case.evaluations + len(ids), -1e6)
    assert released["numbers"](result.x).tolist() in facts["pending"].values()


def test_a_fit_keeps_its_errors(tmp_path):
    path, _ = unpack(3, "fit", tmp_path)
    times = np.linspace(0, 1, 12)
    _, covariance = np.polyfit(times, np.sin(times), 2, cov=True)
    assert hb.load(path).errors == pytest.approx(np.sqrt(np.diag(covariance))[::-1], rel=1e-4)


def test_the_large_checkpoint_has_a_folder(tmp_path):
    path, _ = unpack(2, "with a folder", tmp_path)
    assert any(path.with_name(f"{path.name}.evaluations").iterdir())
