"""Checkpoints that are sound as archives, with contents that heritable did not write."""

import json
import zipfile

import numpy as np
import pytest

import heritable as hb

SPACE = {"order": hb.Permutation(4), "mask": hb.Bits(6)}
SETTINGS = {"space": SPACE, "algorithm": hb.GA(10), "seed": 1}


def cost(point):
    return point["order"][0] + point["mask"].sum()


@pytest.fixture
def path(tmp_path):
    hb.minimize(cost, max_evals=50, checkpoint=tmp_path / "run.ckpt", **SETTINGS)
    return tmp_path / "run.ckpt"


def rewrite(path, changes, without=(), save=np.savez):
    """`changes` has values for entries of the header, and functions for members."""
    with np.load(path) as archive:
        arrays = dict(archive)
    header = json.loads(arrays["header"].tobytes())
    for name, change in changes.items():
        if callable(change):
            arrays[name] = change(arrays[name])
        else:
            header[name] = header[name] | change if isinstance(change, dict) else change
    for name in without:
        del (header if name in header else arrays)[name]
    with path.open("wb") as file:
        save(file, **arrays | {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)})


def assert_refused(path, clue):
    content = path.read_bytes()
    with pytest.raises(hb.CheckpointError, match=clue) as refusal:
        hb.minimize(cost, max_evals=99, checkpoint=path, **SETTINGS)
    assert str(refusal.value).isprintable()
    assert path.read_bytes() == content


@pytest.mark.parametrize(
    "changes", [{"nfev": 49}, {"state": np.invert}, {"scores": np.ravel}, {"checksum": None}]
)
def test_an_edit_is_noticed(path, changes):
    rewrite(path, changes)
    assert_refused(path, "edited after it was saved")


@pytest.mark.parametrize(
    ("changes", "clue"),
    [
        ({"seconds": 10**400}, "seconds cannot be 1000"),
        ({"seconds": float("inf")}, "seconds cannot be inf"),
        ({"nfev": 2**64}, "nfev cannot be"),
        ({"task": {"budget": float("inf")}}, "task.budget cannot be"),
        ({"task": {"batch_size": 10**9}}, "task.batch_size cannot be"),
        ({"task": {"maximizing": True}}, "task cannot be"),
        ({"identity": {"space": "\x1b[2J"}}, "identity.space cannot be"),
        ({"identity": []}, "identity cannot be"),
        ({"mailbox": {"next_id": -1}}, "mailbox.next_id cannot be -1"),
        ({"failures": [["no count"]]}, "failures cannot be"),
        ({"history": lambda rows: np.zeros((10**12, 0))}, "history cannot be float64 of shape"),
        ({"history": lambda rows: np.resize(rows, (10_001, rows.shape[1]))}, "history cannot be"),
        ({"history": lambda rows: rows * np.nan}, "history holds an impossible count"),
        ({"genomes": lambda rows: rows.astype(float)}, "genomes cannot be float64"),
        ({"genomes": np.invert}, "genomes holds a point outside the space"),
        ({"scores": lambda rows: rows[1:]}, "scores cannot be"),
        ({"scores": lambda rows: rows * np.nan}, "scores holds an impossible score"),
    ],
)
def test_without_a_checksum_each_part_is_checked(path, changes, clue):
    rewrite(path, changes, without=["checksum"])
    assert_refused(path, clue)


@pytest.mark.parametrize(("name", "clue"), [("nfev", "has no nfev"), ("scores", "is missing")])
def test_a_missing_part_is_named(path, name, clue):
    rewrite(path, {}, without=["checksum", name])
    assert_refused(path, clue)


def test_without_a_checksum_the_state_and_spare_bits_are_not_used(path):
    before = hb.Optimizer(checkpoint=path, **SETTINGS).result
    spare = np.array([0, 0, 2**63], np.uint64)
    rewrite(path, {"state": np.invert, "genomes": lambda rows: rows | spare}, without=["checksum"])
    after = hb.minimize(cost, max_evals=51, checkpoint=path, **SETTINGS)
    assert (after.nfev, after.changes) == (51, 0)
    assert after.fun == cost(after.x) <= before.fun
    with np.load(path) as archive:
        assert not (archive["genomes"] & spare).any()


def test_the_sizes_of_a_front_are_counts(path):
    rewrite(path, {"history": {"names": ["front_size"]}})
    rewrite(path, {"history": lambda _: np.array([[np.nan]])}, without=["checksum"])
    assert_refused(path, "history holds an impossible count")


def test_compressed_members_are_refused(path):
    rewrite(path, {}, save=np.savez_compressed)
    assert_refused(path, "compressed")


def test_members_that_share_their_bytes_are_refused(path):
    with zipfile.ZipFile(path, "a") as archive:
        archive.filelist *= 3
        archive.comment = b"so that the list is written again"
    assert_refused(path, "larger than the file")
