"""The default batch for workers."""

import pytest

import heritable as hb
from heritable.strategies.batching import batch_size_for

BOX = hb.Reals(-5, 5, size=10)


@pytest.mark.parametrize("workers", [1, 2, 3, 8, 100])
@pytest.mark.parametrize("space", [hb.Reals(0, 1), BOX, hb.Bits(5000)], ids=repr)
def test_batches_keep_every_worker_busy_and_grow_with_the_budget(workers, space):
    sizes = [batch_size_for(workers, budget, space) for budget in (None, 1, 150, 10**4, 10**9)]
    assert sizes == sorted(sizes)
    assert sizes[:3] == [workers] * 3
    assert 32 <= sizes[-1] < 32 + workers
    assert all(size % workers == 0 for size in sizes)


def test_two_workers_leave_a_modest_budget_its_rounds():
    assert batch_size_for(2, 2_000, BOX) == 2
    assert batch_size_for(2, 20_000, BOX) == 32
