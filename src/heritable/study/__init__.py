"""Measuring algorithms: comparisons over many seeds, and effective fitness in real runs."""

from heritable.study.comparison import Comparison, compare
from heritable.study.effective import EffectiveFitness
from heritable.study.estimates import Estimate, mean_of, median_of, share_of

__all__ = [
    "Comparison",
    "EffectiveFitness",
    "Estimate",
    "compare",
    "mean_of",
    "median_of",
    "share_of",
]
