"""`hb.load` gives the result that the run itself gave, from the file alone."""

import json
import shutil
from operator import add, mul

import numpy as np
import pytest

import heritable as hb
from heritable.engine.checkpoints import archive

REALS = hb.Reals(-2, 2, size=3)
TIMES = np.linspace(0, 4, 30)
DATA = 2 * np.exp(-0.7 * TIMES) + np.random.default_rng(0).normal(0, 0.02, 30)


def sphere(x):
    return float(x @ x)


def fragile(x):
    if x[0] > 1.5:
        raise ArithmeticError("unstable")
    return hb.Outcome(sphere(x), constraints={"least": 1 - x.sum()}, ends=x[::2])


def decay(p):
    return p["height"] * np.exp(-p["rate"] * TIMES) + p["floor"] - DATA


def noisy(**options):
    rng = np.random.default_rng(0)
    return hb.minimize(lambda x: sphere(x) + rng.normal(), REALS, noisy=True, **options)


DECAY = {"floor": hb.Reals(0, 0), "height": hb.Reals(0, 5), "rate": hb.Reals(0.01, 5, log=True)}
SWITCHES = {"fixed": hb.Integers(3, 3), "on": hb.Choice([False, True], size=40)}
TWO = {"size": "min", "reach": "max"}
RUNS = {
    "constrained": lambda **o: hb.minimize(fragile, REALS, on_error="skip", **o),
    "infeasible": lambda **o: hb.minimize(sphere, REALS, constraints=lambda x: 9 - x[0], **o),
    "guarded": lambda **o: hb.minimize(sphere, REALS, constraints=hb.Guard(lambda x: 1), **o),
    "short": lambda **o: hb.maximize(sphere, REALS, **o | {"max_evals": 20}),
    "noisy": noisy,
    "recoded": lambda **o: hb.maximize(lambda p: p["on"].sum(), SWITCHES, target=50, **o),
    "rates": lambda **o: hb.maximize(np.sum, hb.Bits(70), algorithm=hb.GA(20), **o),
    "compiled": lambda **o: hb.solve(hb.problems.OneMax(70), algorithm=hb.GA(20), **o),
    "front": lambda **o: hb.pareto(lambda x: (sphere(x), x[0]), REALS, TWO, **o),
    "fit": lambda **o: hb.least_squares(decay, DECAY, loss="huber", f_scale=0.03, **o),
}


def readings(result):
    fields = {name: value for name, value in vars(result).items() if name[0] != "_"}
    for name in ("space", "packed", "problem", "detail", "linearisation", "form"):
        fields.pop(name, None)
    names = ["x", "population", "scores", "rates", "history", "constraints", "active"]
    names += ["snapshots"] * isinstance(result, hb.Front)
    names += ["errors", "covariance", "residuals", "caveats"] * isinstance(result, hb.Fit)
    return fields | {
        **{name: getattr(result, name) for name in names},
        "evaluations": {name: list(result.evaluations[name]) for name in result.evaluations},
        "partial": result.evaluations.partial,
        "failures": [(*failure, failure.traceback) for failure in result.failures],
        "stages": [vars(stage) for stage in result.stages],
        "text": repr(result),
    }


@pytest.mark.parametrize("name", RUNS)
def test_it_is_the_result_of_the_run(name, tmp_path):
    result = RUNS[name](max_evals=2200, seed=1, checkpoint=tmp_path / "run.ckpt")
    loaded = hb.load(tmp_path / "run.ckpt")
    assert type(loaded) is type(result)
    np.testing.assert_equal(readings(loaded), readings(result))


def test_a_live_run_is_read_and_left_alone(tmp_path):
    path = tmp_path / "run.ckpt"
    optimizer = hb.Optimizer(REALS, seed=1, checkpoint=path)
    assert hb.load(path).x is None
    hb.load(path).report(tmp_path / "empty.html")
    seen = []

    def look(result):
        optimizer.save()
        files = {file: file.read_bytes() for file in tmp_path.iterdir()}
        loaded = hb.load(path)
        assert {file: file.read_bytes() for file in tmp_path.iterdir()} == files
        assert (loaded.message, loaded.fun, loaded.nfev) == ("running", result.fun, result.nfev)
        seen.append(loaded)

    result = optimizer.run(sphere, max_evals=300, callback=look)
    assert seen
    assert result.fun == hb.Optimizer(REALS, seed=1).run(sphere, max_evals=300).fun


@pytest.mark.parametrize("error", [KeyboardInterrupt, ZeroDivisionError])
def test_it_says_what_ended_the_run(error, tmp_path):
    calls = []

    def fitness(x):
        calls.append(x)
        if len(calls) > 30:
            raise error
        return sphere(x)

    with pytest.raises((hb.Interrupted, hb.FitnessError)) as caught:
        hb.minimize(fitness, REALS, seed=1, checkpoint=tmp_path / "run.ckpt")
    loaded = hb.load(tmp_path / "run.ckpt")
    assert (loaded.message, loaded.success) == (caught.value.result.message, False)


def test_trees_can_be_called_only_with_their_space(tmp_path):
    path = tmp_path / "run.ckpt"
    space = hb.Tree([add, mul], ["x", 1], max_size=9)
    result = hb.minimize(lambda f: abs(f(3) - 10), space, max_evals=300, seed=1, checkpoint=path)
    assert str(hb.load(path).x) == str(result.x)
    with pytest.raises(TypeError, match=r"hb.load\(path, space\)"):
        hb.load(path).x(3)
    assert hb.load(path, space).x(3) == result.x(3)
    with pytest.raises(hb.CheckpointError, match=r"cannot open .* for another space"):
        hb.load(path, REALS)


def test_a_class_of_the_users_needs_its_space(tmp_path):
    class Angles(hb.Reals):
        def present(self, flat):
            return np.degrees(flat)

        def __repr__(self):
            return "Angles()"

    path, space = tmp_path / "run.ckpt", Angles(0, 1, size=2)
    hb.Optimizer(space, algorithm=hb.GA(4), checkpoint=path)
    with pytest.raises(hb.CheckpointError, match=r"hb.load\(path, space\) opens it"):
        hb.load(path)
    assert hb.load(path, space).space is space


def test_the_folder_is_read_and_may_be_missing(tmp_path):
    path = tmp_path / "run.ckpt"
    hb.maximize(np.sum, hb.Bits(8000), algorithm=hb.GA(4), max_evals=1100, checkpoint=path)
    assert len(hb.load(path).evaluations) == 1100
    shutil.rmtree(tmp_path / "run.ckpt.evaluations")
    assert hb.load(path).evaluations.partial


def test_a_save_between_reading_the_file_and_its_folder(tmp_path, monkeypatch):
    path = tmp_path / "run.ckpt"
    optimizer = hb.Optimizer(hb.Bits(8000), algorithm=hb.GA(4), checkpoint=path)
    optimizer.run(np.sum, max_evals=1100)
    read = archive.read

    def read_and_be_overtaken(file):
        monkeypatch.undo()
        contents = read(file)
        optimizer._search.ledger.log.begin_edition()  # as a full log does, which retires its files
        optimizer.save()
        return contents

    monkeypatch.setattr(archive, "read", read_and_be_overtaken)
    assert len(hb.load(path).evaluations) == 1100


def test_a_file_without_a_checksum_is_vetted(tmp_path):
    path = tmp_path / "run.npz"
    result = hb.minimize(sphere, REALS, max_evals=2200, seed=1, checkpoint=path)
    header, arrays = archive.read(path)
    del header["checksum"]
    arrays["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
    np.savez(path, **arrays)
    assert hb.load(path).fun == result.fun
    np.savez(path, **arrays | {"genomes": arrays["genomes"][:, :2]})
    with pytest.raises(hb.CheckpointError, match="its member genomes cannot be"):
        hb.load(path)


def test_the_state_is_not_read(tmp_path):
    path = tmp_path / "run.ckpt"
    result = hb.minimize(sphere, REALS, max_evals=2200, seed=1, checkpoint=path)
    header, arrays = archive.read(path)
    del header["layout"], arrays["state"]
    archive.write(path, header, arrays)
    assert hb.load(path).fun == result.fun


def test_other_files_are_refused(tmp_path):
    (tmp_path / "notes.txt").write_text("hello")
    with pytest.raises(hb.CheckpointError, match=r"cannot open .* not a heritable checkpoint"):
        hb.load(tmp_path / "notes.txt")
    with pytest.raises(FileNotFoundError):
        hb.load(tmp_path / "missing.ckpt")
