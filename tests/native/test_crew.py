import time

import numpy as np
import pytest

from heritable.native import Ints, compiled, python
from heritable.native.crew import Crew
from heritable.native.threads import Job


class Tally(Job):
    counts: Ints

    def __init__(self, items):
        self.counts = np.zeros(items, int)

    @compiled
    def run(self, start: int, stop: int, lane: int) -> None:
        for item in range(start, stop):
            self.counts[item] += 1
            self.visit(lane)

    @python
    def visit(self, lane: int) -> None:
        time.sleep(1e-5)  # so that the other threads get the GIL, and items


def test_each_item_is_done_once_in_each_round():
    job = Tally(7)
    crew = Crew(job, 3)
    for rounds in range(1, 200):
        crew.run(7)
        assert list(job.counts) == [rounds] * 7


def test_an_error_in_another_thread_reaches_the_caller():
    class Failing(Tally):
        @python
        def visit(self, lane: int) -> None:
            time.sleep(0.01)
            if lane:
                raise KeyError(lane)

    crew = Crew(Failing(20), 2)
    with pytest.raises(KeyError):
        crew.run(20)
