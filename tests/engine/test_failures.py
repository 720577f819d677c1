import numpy as np
import pytest

import heritable as hb

GA = hb.GA(population=10)


def flaky(period):
    """Sums bits, but raises on every `period`th call."""
    calls = []

    def fitness(x):
        calls.append(x.copy())
        if len(calls) % period == 0:
            raise OSError(f"licence server busy on call {len(calls)}")
        return x.sum(axis=-1)

    return fitness, calls


@pytest.mark.parametrize("vectorized", [False, True])
def test_retries_leave_the_run_as_if_nothing_had_failed(vectorized):
    options = {"algorithm": GA, "max_generations": 9, "seed": 1, "vectorized": vectorized}
    fitness, calls = flaky(4)
    result = hb.maximize(fitness, hb.Bits(30), retries=1, **options)
    smooth = hb.maximize(flaky(10**9)[0], hb.Bits(30), **options)
    assert np.array_equal(result.population, smooth.population)
    assert result.nfev == sum(len(np.atleast_2d(x)) for x in calls) > smooth.nfev


def test_retries_run_out():
    fitness, calls = flaky(1)
    with pytest.raises(hb.FitnessError, match="call 3") as caught:
        hb.maximize(fitness, hb.Bits(30), retries=2)
    assert all(np.array_equal(x, caught.value.x) for x in calls)
    assert caught.value.result.nfev == 3


def test_each_failed_point_is_recorded():
    fitness, calls = flaky(7)
    result = hb.maximize(fitness, hb.Bits(30), on_error="skip", max_evals=100, seed=1)
    assert [failure.nfev for failure in result.failures] == list(range(7, 101, 7))
    for x, error, nfev in result.failures:
        assert np.array_equal(x, calls[nfev - 1])
        assert error == f"OSError: licence server busy on call {nfev}"


def test_a_generation_is_told_though_the_last_call_of_the_budget_is_skipped():
    calls = iter(range(19, -1, -1))
    options = {"algorithm": hb.GA(10), "on_error": "skip", "changing": False, "max_evals": 20}
    result = hb.minimize(lambda x: 1 / next(calls), hb.Bits(8), **options)
    assert (result.nit, result.invalid) == (1, 1)
