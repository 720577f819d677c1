"""The annotations that compiled code understands, and their Numba types."""

from typing import Annotated, Any, get_args, get_origin

import numpy as np
from numba import types
from numba.core.typeconv import Conversion
from numba.extending import lower_cast, models, register_model
from numpy.typing import NDArray

# Any other array is spelt the same way: its NumPy type, then its C-contiguous Numba type.
Word = Annotated[Any, types.uint64]
Words = Annotated[NDArray[np.uint64], types.uint64[::1]]
WordRows = Annotated[NDArray[np.uint64], types.uint64[:, ::1]]
Ints = Annotated[NDArray[np.int64], types.int64[::1]]
IntRows = Annotated[NDArray[np.int64], types.int64[:, ::1]]
Int32s = Annotated[NDArray[np.int32], types.int32[::1]]
Floats = Annotated[NDArray[np.float64], types.float64[::1]]
FloatRows = Annotated[NDArray[np.float64], types.float64[:, ::1]]

# An integer that points into this process's memory, and so means nothing in a copy.
Address = Annotated[int, types.int64, "address"]

_SCALARS = {int: types.int64, float: types.float64, bool: types.boolean, type(None): types.none}


class StructType(types.Type):
    """A pointer to a struct. If `exact`, it is of no subclass, so virtual calls can be inlined."""

    def __init__(self, cls: Any, exact: bool = False) -> None:
        self.cls = cls
        self.exact = exact and bool(cls._slots)
        super().__init__(f"{cls.__module__}.{cls.__qualname__}{'!' * self.exact}")

    def can_convert_to(self, typingctx: Any, other: Any) -> Any:
        if isinstance(other, StructType) and not other.exact and issubclass(self.cls, other.cls):
            return Conversion.safe
        return None


register_model(StructType)(models.OpaqueModel)


@lower_cast(StructType, StructType)
def _upcast(context: Any, builder: Any, source: Any, target: Any, value: Any) -> Any:
    return value


def numba_type(annotation: Any) -> Any:
    """The Numba type for an annotation, or None if it has none."""
    origin = get_origin(annotation)
    if origin is Annotated:
        return annotation.__metadata__[0]
    if origin is tuple:
        items = [numba_type(item) for item in get_args(annotation)]
        return types.BaseTuple.from_types(items) if all(items) else None
    if origin is list:
        item = numba_type(get_args(annotation)[0])
        return types.Array(item, 1, "C") if isinstance(item, StructType) else None
    if isinstance(annotation, type) and hasattr(annotation, "_slots"):
        return StructType(annotation)
    return _SCALARS.get(annotation)
