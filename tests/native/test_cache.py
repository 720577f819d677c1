"""The kernel cache, on a copy of the package in fresh processes."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import heritable
from heritable.native import processors

SCORE = "print(hb.problems.Trap(5)([1, 0, 0, 0, 0]))"
EDIT = "return reverse_bits(", "return ~reverse_bits("


@pytest.fixture
def package(tmp_path):
    skipped = shutil.ignore_patterns("__pycache__", "*.nbc", "kernels")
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


def test_code_is_loaded_only_where_it_fits(package):
    assert run(package, **processors.baseline_settings()) == ("3.0", True)
    (package / "__pycache__").rename(package / "kernels")  # as a precompiled wheel has them
    assert run(package) == ("3.0", processors.baseline() not in processors.runnable())
    assert run(package, "import numba; numba.__version__ += '.1'") == ("3.0", True)
    if processors.baseline()[1]:  # the baseline for ARM asks for no features
        assert run(package, NUMBA_ENABLE_AVX="0") == ("3.0", True)


def test_processes_never_compile_the_same_kernel(package):
    script = """
import sys, numba, heritable as hb
with numba.core.event.install_recorder("numba:compile") as events:
    print(flush=True)
    sys.stdin.read()
    hb.problems.Trap(5)([1, 0, 0, 0, 0])
started = (event.data["dispatcher"] for _, event in events.buffer if event.is_start)
kernels = (d for d in started if type(d) is numba.core.registry.CPUDispatcher)
print(sum(kernel.__module__.startswith("heritable") for kernel in kernels))
"""
    env = os.environ | {"PYTHONPATH": str(package.parent), "NUMBA_CACHE_DIR": ""}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    both = [subprocess.Popen([sys.executable, "-c", script], env=env, **pipes) for _ in range(2)]
    for process in both:
        process.stdout.readline()
    for process in both:
        process.stdin.close()
    counts = []
    for process in both:
        with process:
            counts.append(int(process.stdout.read()))
    assert sum(counts) == len(list(package.rglob("*.nbc")))


def test_a_builder_fills_the_cache_for_its_parent(package):
    first = """
import time, loky
from heritable.native import builders
loky.cpu_count, builders._KERNELS_PER_PROCESS = lambda: 2, 1
kernels = [getattr(hb.Bits, name).kernel(hb.Bits) for name in ("pack", "unpack")]
with builders.builders(kernels, 2):
    deadline = time.monotonic() + 120
    while not all(kernel.is_on_disk for kernel in kernels):
        assert time.monotonic() < deadline
        time.sleep(0.05)
"""
    assert run(package, first, NUMBA_NUM_THREADS="2")[0] == "3.0"


def test_paths_leave_room_for_windows(package):
    run(package)
    assert max(len(str(file.relative_to(package))) for file in package.rglob("*.nbc")) <= 65


def test_no_folder_need_be_writable(package):
    for marker in list(package.rglob("__init__.py")):  # a file in the way stops even root
        marker.with_name("__pycache__").touch()
    assert run(package, XDG_CACHE_HOME=str(marker), HOME=str(marker))[0] == "3.0"


def test_kernels_compile_though_numba_is_turned_off(package):
    assert run(package, NUMBA_DISABLE_JIT="1") == ("3.0", True)
    assert run(package) == ("3.0", False)


@pytest.mark.skipif(sys.platform == "win32", reason="has no flock to take away")
def test_the_cache_fills_on_a_file_system_without_locks(package):
    no_flock = (
        "import errno, fcntl\n"
        "def refuse(*arguments): raise OSError(errno.ENOSYS, 'Function not implemented')\n"
        "fcntl.flock = refuse\n"
        "from heritable.native import cache\n"
        "with cache.claim('task', 0): assert not list(cache.writable_folder().glob('*.lock'))"
    )
    assert run(package, no_flock) == ("3.0", True)
    assert run(package) == ("3.0", False)
