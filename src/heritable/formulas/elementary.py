"""exp, log and sin without calls or branches, so that a loop over rows vectorises.

Each reduces its argument and sums a Taylor series. The error is a few times what rounding the
argument causes. Outside its domain, each gives NaN or an infinity.
"""

import math

import numpy as np

from heritable.native import compiled

_EXP = np.array([1 / math.factorial(n) for n in range(13)])
_ATANH = np.array([2 / n for n in range(1, 21, 2)])
_SIN = np.array([(-1) ** (n // 2) / math.factorial(n) for n in range(1, 21, 2)])
_LOG_2 = math.log(2)
_ROOT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))
_LARGEST_EXPONENT = 708.0
_LARGEST_ANGLE = 1e9  # beyond which a sine is mostly the rounding of its argument


@compiled(inline=True, reorder=True)
def exp(x: float) -> float:
    held = x if x > -_LARGEST_EXPONENT else -_LARGEST_EXPONENT
    held = held if held < _LARGEST_EXPONENT else _LARGEST_EXPONENT
    doublings = np.rint(held * (1 / _LOG_2))
    rest = held - doublings * _LOG_2
    total = _EXP[12]
    for n in range(11, -1, -1):
        total = total * rest + _EXP[n]
    power = np.int64((np.int64(np.int32(doublings)) + 1023) << 52).view(np.float64)
    value = 0.0 if x < -_LARGEST_EXPONENT else total * power
    return value if x <= _LARGEST_EXPONENT else x * math.inf


@compiled(inline=True, reorder=True)
def log(x: float) -> float:
    bits = np.float64(x).view(np.int64)
    doublings = (bits - _ROOT_HALF_BITS) >> 52
    rest = np.int64(bits - (doublings << 52)).view(np.float64)
    ratio = (rest - 1) / (rest + 1)
    total = _ATANH[9]
    for n in range(8, -1, -1):
        total = total * (ratio * ratio) + _ATANH[n]
    value = total * ratio + np.float64(np.int32(doublings)) * _LOG_2
    return value if (x > 1e-307) & (x < math.inf) else math.nan


@compiled(inline=True, reorder=True)
def sin(x: float) -> float:
    half_turns = np.rint(x * (1 / math.pi))
    rest = x - half_turns * math.pi
    total = _SIN[9]
    for n in range(8, -1, -1):
        total = total * (rest * rest) + _SIN[n]
    sign = 1 - 2 * (half_turns - 2 * np.floor(half_turns * 0.5))
    return total * rest * sign if abs(x) < _LARGEST_ANGLE else math.nan
