"""The kernel cache, on a copy of the package in fresh processes."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import heritable

SCORE = "print(hb.problems.Trap(5)([1, 0, 0, 0, 0]))"
EDIT = "return reverse_bits(", "return ~reverse_bits("


@pytest.fixture
def package(tmp_path):
    skipped = shutil.ignore_patterns("__pycache__")
    return shutil.copytree(Path(heritable.__file__).parent, tmp_path / "heritable", ignore=skipped)


def run(package, first="", **settings):
    """The score that a new process prints, and whether it had to fill the cache."""
    env = os.environ | {"PYTHONPATH": str(package.parent), "NUMBA_CACHE_DIR": ""} | settings
    command = [sys.executable, "-c", f"import heritable as hb\n{first}\n{SCORE}"]
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip(), "compiling" in done.stderr


def test_the_cache_is_reused_until_an_imported_file_changes(package):
    callee = package / "spaces" / "bits.py"
    assert run(package) == ("3.0", True)
    assert run(package) == ("3.0", False)

    # This process has imported the old file, and must not leave old code under the new digest.
    edited = callee.read_text().replace(*EDIT)
    assert run(package, f"open({str(callee)!r}, 'w').write({edited!r})")[0] == "3.0"
    assert run(package) == ("0.0", True)


def test_damaged_files_are_replaced(package):
    run(package)
    files = sorted(package.rglob("*.nbc"))
    contents = [file.read_bytes() for file in files]
    assert len(files) >= 4
    for i, (file, whole) in enumerate(zip(files, contents, strict=True)):
        third = len(whole) // 3
        overwritten = whole[:third] + bytes(third) + whole[2 * third :]
        file.write_bytes([whole[:50], overwritten, b"", contents[i - 1]][i % 4])
    assert run(package) == ("3.0", True)
    assert run(package) == ("3.0", False)


def test_no_folder_need_be_writable(package):
    for marker in list(package.rglob("__init__.py")):  # a file in the way stops even root
        marker.with_name("__pycache__").touch()
    assert run(package, XDG_CACHE_HOME=str(marker), HOME=str(marker))[0] == "3.0"
