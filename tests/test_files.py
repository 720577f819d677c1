"""Files are replaced whole or not at all, and a command's results outlive its failures."""

import errno
import importlib
import json
import os
import stat
import sys

import pytest
from click.testing import CliRunner

import heritable as hb
from heritable.cli import main
from heritable.files import replacing

MODEL = "import heritable as hb\nspace = hb.Reals(-1, 1, size=2)\nfitness = lambda x: x @ x\n"


@pytest.fixture(autouse=True)
def _in_a_folder_with_a_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "model.py").write_text(MODEL)


@pytest.fixture
def full_disk(monkeypatch):
    def no_space(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", no_space)


def heritable(line):
    return CliRunner().invoke(main, line.split())


@pytest.mark.usefixtures("full_disk")
@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("run model.py --cheap --evaluations a.csv --report b.html", ["a.csv", "b.html"]),
        ("solve --random 8 --tour a.tour --plot b.svg", ["a.tour", "b.svg"]),
    ],
)
def test_a_full_disk_costs_neither_the_earlier_files_nor_the_answer(tmp_path, command, files):
    for name in files:
        (tmp_path / name).write_text("earlier")
    done = heritable(f"{command} --evals 50 --seed 1 --json")
    assert (done.exit_code, json.loads(done.stdout)["seed"]) == (1, 1)
    assert sorted(os.listdir()) == [*files, "model.py"]
    for name in files:
        assert (tmp_path / name).read_text() == "earlier"
        assert f"No space left on device: '{name}'" in done.stderr


def test_the_table_is_written_before_anything_is_printed(tmp_path, monkeypatch):
    def crash(result, as_json):
        raise RuntimeError(len((tmp_path / "a.csv").read_text().splitlines()))

    monkeypatch.setattr(importlib.import_module("heritable.cli.run"), "show_result", crash)
    done = heritable("run model.py --cheap --evals 50 --evaluations a.csv --plot b.svg")
    assert done.exception.args == (51,)
    assert "<svg" in (tmp_path / "b.svg").read_text()


@pytest.mark.skipif(sys.platform == "win32", reason="needs links, modes and named pipes")
def test_links_modes_and_pipes_stay_what_they_are(tmp_path):
    private, link, pipe = tmp_path / "private", tmp_path / "link", tmp_path / "pipe"
    private.touch(0o600)
    link.symlink_to(private)
    os.mkfifo(pipe)
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        for path in link, pipe:
            with replacing(path) as file:
                file.write(b"new")
        assert reader.read() == private.read_bytes() == b"new"
    assert link.is_symlink()
    assert stat.S_IMODE(private.stat().st_mode) == 0o600


def test_the_command_names_the_version():
    assert heritable("--version").stdout == f"heritable, version {hb.__version__}\n"
