"""Every checkpoint of a released version opens whole, and its run goes on."""

import json
import runpy
import zipfile
from pathlib import Path

import numpy as np
import pytest

import heritable as hb

FOLDER = Path(__file__).with_name("released")
released = runpy.run_path(FOLDER / "searches.py")


@pytest.mark.parametrize("name", released["SEARCHES"])
def test_version_1(name, tmp_path):
    with zipfile.ZipFile(FOLDER / "version-1.zip") as archive:
        path, facts = archive.extract(f"{name}.ckpt", tmp_path), archive.read(f"{name}.json")
    facts, fitness = json.loads(facts), released["fitness_of"](name)
    for _ in range(2):  # the second time from the present format
        optimizer = released["open_search"](name, path)
        found = released["facts"](optimizer)
        found["history"] = {k: found["history"][k][: len(v)] for k, v in facts["history"].items()}
        assert found == facts
        optimizer.save()
    before = optimizer.result
    after = optimizer.run(fitness, max_evals=300, on_error="skip")
    assert (after.nfev, after.changes, after.restarted) == (700, 0, True)
    assert "restarted" in after.message
    if isinstance(after, hb.Front):
        assert after.hypervolume([9, -9]) >= before.hypervolume([9, -9])
    elif not after.noisy:
        assert after.fun == fitness(after.x)
        assert np.sign(after.fun - before.fun) in (0, 1 if after.direction == "max" else -1)
