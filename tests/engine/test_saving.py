"""What has been paid for reaches the disk, and stays there."""

import errno
import itertools
import os
import shutil
import subprocess
import sys
import time

import numpy as np
import pytest

import heritable as hb
from heritable.engine.checkpoints import archive, keeper

BOX, GA = hb.Reals(-5, 5, size=3), hb.GA(20)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run"


def bowl(x):
    return ((x - 1) ** 2).sum(axis=-1)


def traced(x):
    return hb.Outcome(bowl(x), trace=np.sin(np.arange(1000) * x[0]))


def left_by_a_kill(path, is_complete):
    """A copy of the checkpoint as it is on disk, once its header passes or 5 seconds have."""
    deadline = time.monotonic() + 5
    while not is_complete(archive.read(path)[0]) and time.monotonic() < deadline:
        time.sleep(0.02)
    return shutil.copy(path, path.with_name("killed"))


def test_asked_points_and_told_scores_are_saved_with_no_further_call(path):
    optimizer = hb.Optimizer(BOX, batch_size=8, checkpoint=path, seed=1)
    points, ids = optimizer.ask(), optimizer.ids
    killed = left_by_a_kill(path, lambda header: header["mailbox"]["awaited"])
    assert np.array_equal(list(hb.Optimizer(BOX, checkpoint=killed).pending.values()), points)

    for x, key in zip(points[:6], ids, strict=False):
        optimizer.tell([bowl(x)], ids=[key])
    resumed = hb.Optimizer(BOX, checkpoint=left_by_a_kill(path, lambda header: header["nfev"] == 6))
    assert resumed.result.evaluations["fun"].tolist() == bowl(points[:6]).tolist()
    assert list(resumed.pending) == ids[6:].tolist()


def test_a_quick_loop_is_saved_only_now_and_then(path, monkeypatch):
    optimizer, saves, write = hb.Optimizer(BOX, checkpoint=path, seed=1), [], archive.write
    monkeypatch.setattr(archive, "write", lambda *all: saves.append(write(*all)))
    for _ in range(2000):
        optimizer.tell(bowl(optimizer.ask()))
    assert len(saves) < 100


@pytest.mark.parametrize(
    ("options", "slow_call", "scored"),
    [
        ({"algorithm": GA}, 33, 33),
        ({"algorithm": GA, "vectorized": True, "changing": False}, 2, 40),
        ({"expensive": False, "constraints": lambda x: x[0]}, 150, 150),
    ],
)
def test_a_kill_during_a_slow_call_loses_only_that_call(path, options, slow_call, scored):
    calls, killed = itertools.count(), []

    def fitness(x):
        if next(calls) == slow_call:
            killed.append(left_by_a_kill(path, lambda header: header["nfev"] == scored))
        return hb.Outcome(bowl(x), first=x[..., 0])

    options = {"max_evals": 300, "seed": 1, **options}
    whole = hb.minimize(fitness, BOX, checkpoint=path, **options).evaluations
    assert archive.read(killed[0])[0]["nfev"] == scored
    resumed = hb.minimize(fitness, BOX, checkpoint=killed[0], **options).evaluations
    undisturbed = hb.minimize(fitness, BOX, **options).evaluations
    for name in "x", "fun", "first":
        assert whole[name].tolist() == resumed[name].tolist() == undisturbed[name].tolist()


def test_a_kill_during_the_final_check_loses_only_the_check(path):
    saved = []

    def fitness(x):
        saved.append(archive.read(path)[0]["nfev"])
        return bowl(x)

    hb.minimize(fitness, BOX, max_evals=200, expensive=False, checkpoint=path, seed=1)
    assert max(saved) >= 195


def test_a_renamed_checkpoint_outlives_a_new_run_under_its_old_name(path):
    first = hb.minimize(traced, BOX, algorithm=GA, max_evals=400, checkpoint=path).evaluations
    old = path.rename(path.with_name("old"))
    second = hb.minimize(traced, BOX, algorithm=GA, max_evals=300, checkpoint=path).evaluations
    for file, table in (old, first), (path, second):
        found = hb.Optimizer(BOX, algorithm=GA, checkpoint=file).result.evaluations
        assert np.array_equal(found["trace"], table["trace"])

    hb.minimize(traced, BOX, algorithm=GA, max_evals=420, checkpoint=old)
    shutil.rmtree(path.with_name("run.evaluations"))
    found = hb.Optimizer(BOX, algorithm=GA, checkpoint=old).result.evaluations
    assert (found.partial, found["trace"].shape) == (False, (420, 1000))


OUTPUTS = {
    "single": np.arange(6, dtype=np.float32).reshape(2, 3).T,
    "flags": np.array([True, False]),
    "waves": np.array([1 + 2j]),
    "nothing": np.zeros((0, 2), np.int8),
    "words": np.array(["é", "ab"]),
    "days": np.array(["2020-01-02"], "datetime64[D]"),
    "fields": np.zeros(2, [("a", ">i2"), ("b", "f4", (2,))]),
    "small": np.float32(0.1),
    "nested": {"inner": [np.arange(3, dtype=np.uint8), np.int16(4), "text", None]},
}


def test_arrays_come_back_in_their_own_dtype(path):
    def fitness(x):
        return hb.Outcome(bowl(x), ragged=np.ones(int(x[0] + 6), np.int16), **OUTPUTS)

    before = hb.minimize(fitness, BOX, algorithm=GA, max_evals=30, checkpoint=path).evaluations
    after = hb.Optimizer(BOX, algorithm=GA, checkpoint=path).result.evaluations
    for name in "ragged", *OUTPUTS:
        assert repr(after[name]) == repr(before[name])
    assert after["single"].dtype == after["small"].dtype == np.float32


def test_arrays_take_their_own_size_on_disk(path):
    hb.minimize(traced, BOX, algorithm=GA, max_evals=1000, checkpoint=path)
    stored = sum(file.stat().st_size for file in path.parent.rglob("*") if file.is_file())
    assert 8e6 < stored < 8.5e6


@pytest.fixture(params=[errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def no_flock(request, monkeypatch):
    def refuse(descriptor, operation):
        raise OSError(request.param, os.strerror(request.param))

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", refuse)


@pytest.mark.usefixtures("no_flock")
def test_without_flock_a_job_resumes_on_another_node(path):
    def fitness(x):
        assert not path.with_name("run.lock").exists()  # which a kill would leave
        return bowl(x)

    hb.minimize(fitness, BOX, algorithm=GA, max_evals=40, checkpoint=path)
    path.with_name("run.lock").write_text("4242\nanother-node\n")
    assert hb.minimize(bowl, BOX, algorithm=GA, max_evals=80, checkpoint=path).nfev == 80


@pytest.mark.usefixtures("no_flock")
def test_without_flock_two_runs_still_do_not_share_a_file(path):
    first = hb.Optimizer(BOX, algorithm=GA, checkpoint=path)
    os.utime(path, (0, 0))  # as a network file system may do
    first.save()
    keeper._holders.clear()  # as if the next were in another process
    second = hb.minimize(bowl, BOX, algorithm=GA, max_evals=40, checkpoint=path)
    with pytest.raises(hb.CheckpointError, match="another run has saved"):
        first.save()
    assert archive.read(path)[0]["nfev"] == second.nfev


def test_the_autosaver_does_not_keep_a_program_alive(path):
    program = (
        "import heritable as hb, sys\n"
        "optimizer = hb.Optimizer(hb.Reals(-5, 5, size=3), batch_size=4, checkpoint=sys.argv[1])\n"
        "optimizer.ask()"
    )
    subprocess.run([sys.executable, "-c", program, path], check=True, timeout=300)
    assert len(hb.Optimizer(BOX, checkpoint=path).pending) == 4
