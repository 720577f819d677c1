"""With HERITABLE_PRECOMPILE=1, a wheel holds every kernel, compiled for the baseline processor."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

IS_WANTED = os.environ.get("HERITABLE_PRECOMPILE", "") not in ("", "0")


class Precompile(BuildHookInterface):
    def dependencies(self):
        return self.metadata.core.dependencies if IS_WANTED else []

    def initialize(self, version, build_data):
        if not IS_WANTED or version == "editable":
            return
        self.cache = tempfile.TemporaryDirectory()
        # The builder's own settings for Numba, such as bounds checks, must not reach the wheel.
        settings = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("NUMBA_") or name == "NUMBA_NUM_THREADS"
        }
        # A copy, as pip hides the source itself if that is installed as editable.
        source = Path(self.cache.name, "src")
        skipped = shutil.ignore_patterns("__pycache__")
        shutil.copytree(Path(self.root, "src"), source, ignore=skipped)
        paths = [str(source), *filter(None, [os.environ.get("PYTHONPATH")])]
        settings |= {"PYTHONPATH": os.pathsep.join(paths), "NUMBA_CACHE_DIR": self.cache.name}
        command = [sys.executable, "-P", "-m", "heritable", "compile", "--portable"]
        subprocess.run(command, env=settings, check=True)
        for file in Path(self.cache.name).rglob("*.nbc"):
            build_data["force_include"][str(file)] = f"heritable/kernels/{file.name}"
        build_data.update(pure_python=False, infer_tag=True)
