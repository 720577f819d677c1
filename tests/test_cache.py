"""The kernel cache, on a copy of the package in fresh processes."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import heritable

SCRIPT = "import heritable as hb; print(hb.problems.Trap(5)([1, 0, 0, 0, 0]))"


def test_the_cache_is_reused_until_an_imported_file_changes(tmp_path):
    package = tmp_path / "heritable"
    skipped = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(heritable.__file__).parent, package, ignore=skipped)

    def run(**settings):
        env = os.environ | {"PYTHONPATH": str(tmp_path), "NUMBA_CACHE_DIR": ""} | settings
        done = subprocess.run(
            [sys.executable, "-c", SCRIPT], env=env, capture_output=True, text=True
        )
        return done.stdout.strip(), "compiling" in done.stderr

    assert run() == ("3.0", True)
    assert run() == ("3.0", False)
    callee = package / "spaces" / "bits.py"
    callee.write_text(callee.read_text().replace("return reverse_bits(", "return ~reverse_bits("))
    assert run() == ("0.0", True)

    for folder in list(package.rglob("__pycache__")):  # a file in the way stops even root
        shutil.rmtree(folder)
        folder.touch()
    assert run(XDG_CACHE_HOME=str(callee), HOME=str(callee))[0] == "0.0"
