"""Arrays of other libraries, such as PyTorch, JAX and CuPy, none of which is imported here."""

from typing import Any

import numpy as np


def on_host(returned: Any) -> Any:
    """The same numbers without their arrays, wherever those lie and whatever they track.

    NumPy refuses arrays on a GPU, tensors that require gradients and bfloat16; `tolist` does not.
    """
    if isinstance(returned, list | tuple):
        return [on_host(item) for item in returned]
    is_numpy = isinstance(returned, np.ndarray | np.generic) and returned.dtype.kind != "V"
    return returned.tolist() if hasattr(returned, "tolist") and not is_numpy else returned
