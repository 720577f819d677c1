"""Known points after a limit has been moved, and beside a checkpoint."""

import numpy as np
import pytest

import heritable as hb

SPACE = hb.Reals(0, 1, size=2)
SETTINGS = {"seed": 1, "expensive": False}


def design(x):
    return hb.Outcome(-x.sum(), constraints={"depth": x[1] - 0.5})


def limits(width):
    return {"width": lambda x: x[0] - width, "both": lambda x: x - [width + 0.1, 0.9]}


@pytest.mark.parametrize("width", [0.3, 0.8])
@pytest.mark.parametrize("form", ["result", "frame", "file"])
def test_known_violations_follow_an_eased_limit(form, width, tmp_path):
    earlier = hb.minimize(design, SPACE, constraints=limits(0.3), max_evals=200, **SETTINGS)
    frame = earlier.evaluations.to_pandas()
    frame.to_csv(tmp_path / "runs.csv", index=False)
    known = {"result": earlier, "frame": frame, "file": tmp_path / "runs.csv"}[form]
    later = hb.minimize(
        design, SPACE, constraints=limits(width), known=known, max_evals=50, **SETTINGS
    )
    x = np.array(later.evaluations["x"])
    excesses = x[:, [0, 0, 1, 1]] - [width, width + 0.1, 0.9, 0.5]
    assert np.allclose(later.evaluations["violation"], excesses.clip(0).sum(axis=1), atol=1e-12)
    assert later.changes == 0


def test_a_violation_that_no_column_explains_stays():
    known = {"x": [[0.6, 0.9]], "fun": [-1.5], "violation": [0.4]}
    result = hb.minimize(design, SPACE, constraints=limits(0.8), known=known, max_evals=5, seed=1)
    assert result.evaluations["violation"][0] == 0.4


@pytest.mark.parametrize("constraints", [None, limits(0.3)])
def test_a_resumed_run_says_that_it_did_not_read_known(constraints, tmp_path):
    options = {"constraints": constraints, "checkpoint": tmp_path / "run.ckpt", **SETTINGS}
    first = hb.minimize(design, SPACE, known=([[0.1, 0.1]], [-0.2]), max_evals=50, **options)
    assert not first.notes
    resumed = hb.minimize(design, SPACE, known=tmp_path / "gone.csv", max_evals=60, **options)
    assert [note for note in resumed.notes if note.startswith("known was not read")]
    assert len(resumed.evaluations) == 61
    assert not hb.minimize(design, SPACE, max_evals=70, **options).notes
