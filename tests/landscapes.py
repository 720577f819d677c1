"""A fitness for any array of numbers, which many tests share."""

import math

import numba


@numba.njit
def bumpy(x):
    total = 0.0
    for i in range(len(x)):
        total += math.sin(1.0 + 3.0 * i * x[i] + x[i - 1])
    return total
