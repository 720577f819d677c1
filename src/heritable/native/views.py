"""Arrays that still share their memory, and can still be written, after copying or pickling."""

import weakref
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from heritable.native.functions import data_address

_writable: dict[int, NDArray[Any]] = {}  # copies of arrays that arrived read-only, by their id


class View(NamedTuple):
    """An array as a window on its base. NumPy would pickle each window as a separate array."""

    base: NDArray[Any]
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    offset: int
    strides: tuple[int, ...]
    is_writable: bool

    @classmethod
    def of(cls, value: Any) -> Any:
        """Whatever is not an array of numbers in one block of memory is left as it is."""
        if not isinstance(value, np.ndarray) or value.dtype.hasobject or not value.size:
            return value
        base = value.base if isinstance(value.base, np.ndarray) else value
        if not base.flags.c_contiguous:
            base = value
        if not base.flags.c_contiguous:
            return value
        offset = data_address(value) - data_address(base)
        return cls(base, value.shape, value.dtype, offset, value.strides, value.flags.writeable)

    def array(self) -> NDArray[Any]:
        base = self.base
        # joblib maps large arrays read-only, and compiled code would write to them regardless.
        if self.is_writable and not base.flags.writeable:
            if id(base) not in _writable:
                _writable[id(base)] = np.array(base)
                weakref.finalize(base, _writable.pop, id(base))
            base = _writable[id(base)]
        form = base.shape, base.dtype, 0, base.strides, base.flags.writeable
        if form == self[1:]:
            return base
        array = np.ndarray(self.shape, self.dtype, base, self.offset, self.strides)
        array.flags.writeable = self.is_writable
        return array
