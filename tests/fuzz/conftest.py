"""Seeded fuzzing. FUZZ_SECONDS runs each test for that much CPU time, on new seeds."""

import faulthandler
import itertools
import os
import random
import sys
import time
import traceback
from collections import Counter

import psutil
import pytest

SECONDS = float(os.environ.get("FUZZ_SECONDS", 0))
USUAL_CASES = 300
SPARE_MEMORY = 2**29
HANG_SECONDS = 120  # a case may have to compile


@pytest.fixture
def memory_cap():
    process = psutil.Process()
    if not hasattr(psutil, "RLIMIT_AS"):
        pytest.skip("this system cannot cap memory")
    before = process.rlimit(psutil.RLIMIT_AS)
    yield lambda: process.rlimit(
        psutil.RLIMIT_AS, (process.memory_info().vms + SPARE_MEMORY, before[1])
    )
    process.rlimit(psutil.RLIMIT_AS, before)


def seeds():
    if not SECONDS:
        return range(USUAL_CASES)
    end = time.process_time() + SECONDS
    fresh = itertools.count(random.getrandbits(48))
    return itertools.takewhile(lambda _: time.process_time() < end, fresh)


@pytest.fixture
def fuzz(tmp_path, memory_cap):
    """Hand `use` many files made by `damaged(rng)`; it says whether each was accepted.

    The first file to raise at each place is kept. After a crash or a hang, the cause is `case`.
    """

    def run(damaged, use, suffix=""):
        path, outcomes, findings = tmp_path / f"case{suffix}", Counter(), {}
        memory_cap()
        for seed in seeds():
            path.write_bytes(content := damaged(random.Random(seed)))
            if SECONDS:
                faulthandler.dump_traceback_later(HANG_SECONDS, exit=True, file=sys.__stderr__)
            try:
                outcomes["accepted" if use(path) else "refused"] += 1
            except Exception as error:
                frame = traceback.extract_tb(error.__traceback__)[-1]
                place = f"{frame.filename}:{frame.lineno}"
                if place not in findings:
                    (kept := path.with_stem(str(seed))).write_bytes(content)
                    findings[place] = f"{kept}: {error!r:.200} at {place}"
                    print(findings[place])
            finally:
                faulthandler.cancel_dump_traceback_later()
        print(dict(outcomes))
        assert not findings
        assert outcomes["accepted"], "the damage is too heavy to reach most of the reader"
        assert outcomes["refused"]

    return run
