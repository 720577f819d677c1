import numpy as np
import pytest
from scipy import stats

from heritable.study import mean_of, median_of, share_of


@pytest.mark.parametrize("count", [5, 6, 11, 20, 200, 2000])
def test_intervals_agree_with_scipy(count):
    sample = np.random.default_rng(count).exponential(size=count)
    mean, expected = mean_of(sample), stats.ttest_1samp(sample, 0).confidence_interval()
    assert mean.high - mean.low == pytest.approx(expected.high - expected.low, rel=1e-3)
    assert mean.value == pytest.approx(sample.mean())
    median, expected = median_of(sample), stats.quantile_test(sample).confidence_interval()
    assert (median.low, median.high) == (expected if count > 5 else (-np.inf, np.inf))
    for hits in (sample > 1, sample > 0, sample < 0):
        share = share_of(hits)
        expected = stats.binomtest(int(hits.sum()), count).proportion_ci(method="wilson")
        assert (share.low, share.high) == pytest.approx(expected, abs=1e-6)


def test_a_difference_covers_the_truth_19_times_in_20():
    rng = np.random.default_rng(1)
    gap = mean_of(rng.normal(3, 1, (30, 4000))) - mean_of(rng.normal(1, 2, (40, 4000)))
    assert np.mean((gap.low < 2) & (gap.high > 2)) == pytest.approx(0.95, abs=0.015)


@pytest.mark.parametrize("estimator", [mean_of, median_of])
@pytest.mark.parametrize("count", [0, 1, 4])
def test_too_few_runs_bound_nothing(estimator, count):
    found = estimator(np.ones(count))
    assert not np.isfinite([found.low, found.high]).any()


def test_missing_runs_are_left_out_of_a_mean():
    assert mean_of([[1, np.nan], [3, 5]]).value.tolist() == [2, 5]
