"""Limits of Windows, imposed here on any system."""

import threading
from pathlib import Path

import pytest

import heritable as hb
from heritable import files
from heritable.parallel import processes


def search(**options):
    return hb.minimize(lambda x: x.sum(), hb.Bits(20), algorithm=hb.GA(10), seed=1, **options)


def test_more_workers_than_can_be_waited_on_at_once(monkeypatch):
    def wait(pipes, seconds, unlimited=processes.wait):
        assert len(pipes) <= 2
        return unlimited(pipes, seconds)

    monkeypatch.setattr(processes, "wait", wait)
    monkeypatch.setattr(processes, "_MOST_PIPES", 2)
    assert search(max_evals=100, workers=3).x.tolist() == search(max_evals=100).x.tolist()


@pytest.fixture
def reader(monkeypatch):
    """While this lock is held, no file can be replaced."""
    lock = threading.Lock()

    def replace(self, target, plain=Path.replace):
        if lock.locked():
            raise PermissionError("the file is being used by another process")
        return plain(self, target)

    monkeypatch.setattr(Path, "replace", replace)
    return lock


def saved_evaluations(path):
    return hb.Optimizer(hb.Bits(20), algorithm=hb.GA(10), seed=1, checkpoint=path).result.nfev


def test_a_save_waits_for_a_reader(tmp_path, reader, monkeypatch):
    monkeypatch.setattr(files, "_PATIENCE", 60)
    search(max_evals=20, checkpoint=tmp_path / "run")
    reader.acquire()
    threading.Timer(0.3, reader.release).start()
    search(max_evals=40, checkpoint=tmp_path / "run")
    assert saved_evaluations(tmp_path / "run") == 40


def test_a_reader_that_never_lets_go_costs_only_the_save(tmp_path, reader, monkeypatch):
    monkeypatch.setattr(files, "_PATIENCE", 0.05)
    search(max_evals=20, checkpoint=tmp_path / "run")
    with reader, pytest.warns(RuntimeWarning, match="the earlier checkpoint is intact"):
        assert search(max_evals=40, checkpoint=tmp_path / "run").nfev == 40
    assert saved_evaluations(tmp_path / "run") == 20
