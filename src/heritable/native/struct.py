"""Objects whose annotated fields live in one block of memory that compiled code can reach."""

import inspect
from array import array
from collections.abc import Iterable
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numba import types
from numba.np.numpy_support import as_dtype

from heritable.native.builders import prepare
from heritable.native.digests import is_ours
from heritable.native.functions import Compiled, Declared, Virtual, data_address, require_array
from heritable.native.kinds import Address, StructType, numba_type
from heritable.native.lowering import METHODS_CELL, OBJECT_CELL, register_method
from heritable.native.views import View

_ZERO = array("q", [0])
_HEADER_CELLS = 2
_PADDING_CELLS = 8  # a cache line, so that threads writing to different structs never share one


class _Field:
    """A field of 8-byte cells: a number, a struct's address, or an array's address and shape."""

    def __init__(self, owner: type, name: str, annotation: Any, cell: int) -> None:
        self.name = name
        self.kind = numba_type(annotation)
        self.cell = cell
        self.cells = 1 + getattr(self.kind, "ndim", 0)
        self.is_address = annotation is Address
        self.never_set = f"the field {owner.__name__}.{name} was never set"
        self.may_stay_empty = self.cells > 1 and is_ours(owner.__module__)


class _Number(_Field):
    def __get__(self, struct: Any, owner: Any) -> Any:
        return self if struct is None else struct._cells[self.cell]

    def __set__(self, struct: Any, value: Any) -> None:
        struct._cells[self.cell] = value


class _Float(_Number):
    def __get__(self, struct: Any, owner: Any) -> Any:
        return self if struct is None else struct._floats[self.cell]

    def __set__(self, struct: Any, value: Any) -> None:
        struct._floats[self.cell] = value


class _Flag(_Number):
    def __get__(self, struct: Any, owner: Any) -> Any:
        return self if struct is None else struct._cells[self.cell] != 0

    def __set__(self, struct: Any, value: Any) -> None:
        struct._cells[self.cell] = int(value)


class _Word(_Number):
    def __get__(self, struct: Any, owner: Any) -> Any:
        return self if struct is None else struct._cells[self.cell] % 2**64

    def __set__(self, struct: Any, value: Any) -> None:
        struct._cells[self.cell] = (int(value) + 2**63) % 2**64 - 2**63


class _Reference(_Field):
    """Has no `__get__`: the object is read from the instance's dict, which also keeps it alive."""

    def __getattr__(self, name: str) -> Any:
        """Python hands out the field itself where the instance has no value for it."""
        raise AttributeError(self.never_set)

    def __repr__(self) -> str:
        return f"<{self.never_set}>"

    def _adopt(self, struct: Any, children: tuple[Any, ...], cls: type) -> None:
        for child in children:
            if not isinstance(child, cls):
                raise TypeError(f"the field {self.name} takes a {cls.__name__}, not {child!r}")
        struct._children[self.name] = children  # first, in case another thread is linking it now
        if struct._is_reached:
            _link(children)


class _Child(_Reference):
    def __set__(self, struct: Any, value: Any) -> None:
        self._adopt(struct, (value,), self.kind.cls)
        struct._cells[self.cell] = value._cells.buffer_info()[0]
        struct.__dict__[self.name] = value


class _Children(_Reference):
    def __set__(self, struct: Any, value: Any) -> None:
        children = tuple(value)
        self._adopt(struct, children, self.kind.dtype.cls)
        addresses = array("q", [child._cells.buffer_info()[0] for child in children])
        struct._kept[self.name] = addresses
        struct._cells[self.cell : self.cell + self.cells] = array("q", addresses.buffer_info())
        struct.__dict__[self.name] = value


class _Array(_Reference):
    @cached_property
    def dtype(self) -> np.dtype[Any]:
        return as_dtype(self.kind.dtype)

    def __set__(self, struct: Any, value: Any) -> None:
        require_array(value, self.dtype, self.cells - 1)
        cells = array("q", (data_address(value), *value.shape))
        struct._cells[self.cell : self.cell + self.cells] = cells
        struct.__dict__[self.name] = value


def _field_class(kind: Any) -> type[_Field] | None:
    """None for an attribute that stays in Python."""
    if isinstance(kind, StructType):
        return _Child
    if isinstance(kind, types.Array):
        return _Children if isinstance(kind.dtype, StructType) else _Array
    if isinstance(kind, types.Number | types.Boolean):
        return {types.float64: _Float, types.boolean: _Flag, types.uint64: _Word}.get(kind, _Number)
    return None


class _Address:
    """Where compiled code finds a struct. Asking the first time links it.

    This is a `cached_property` without the lock that Python 3.11 would hold while compiling.
    """

    def __get__(self, struct: Any, owner: Any) -> Any:
        if struct is None:
            return self
        _link([struct])
        return struct._address


def _link(structs: Iterable["Struct"]) -> None:
    """Give these structs, and all that they lead to, the addresses of their virtual methods.

    This waits until compiled code can reach them, so that many classes are compiled at once.
    """
    pending = list(structs)
    found = {}
    gaps = []
    while pending:
        struct = pending.pop()
        if "_address" in vars(struct) or id(struct) in found:
            continue
        table = _table(type(struct))
        if not table.is_ours:
            _require_fields(struct)
        found[id(struct)] = struct, table
        struct._is_reached = True
        for children in list(struct._children.values()):
            pending += children
        if table.unfilled:
            gaps += table.gaps(struct)
    _fill(gaps)
    for struct, table in found.values():
        struct._cells[METHODS_CELL] = table.address
    for struct, _ in found.values():  # last, since a struct that has its address may be run
        vars(struct)["_address"] = struct._cells.buffer_info()[0]


def _require_fields(struct: "Struct") -> None:
    """Compiled code follows a field without looking, which in a hot loop would cost time.

    This package's own classes may leave out what they will not use; `NUMBA_BOUNDSCHECK=1` checks
    them at every step.
    """
    for name, field in struct._fields.items():
        if isinstance(field, _Reference) and not (field.may_stay_empty or name in vars(struct)):
            raise AttributeError(f"{field.never_set} in this {type(struct).__name__}")


class Struct:
    """Base of every compiled class.

    Annotated attributes that are numbers, arrays, structs or lists of structs become fields; the
    rest stay plain Python attributes. Compiled code may assign to numbers and write into arrays.
    Numbers start at zero and arrays empty. Lists are read when assigned, so assign them whole.

    A struct can be copied and pickled. One that holds an `Address` must say how, in `__reduce__`.

    Its state, which checkpoints and islands carry, is its fields, amended by these attributes:

    transient: fields that are not state, such as addresses, timings and scratch memory.
    plain: Python attributes that are state too, of the kinds that `heritable.plain_data` saves.
        They may refer to the structs and arrays in the state, and to `fixed_objects`.
    state_version: raised when the state's meaning changes while its names and shapes stay.
    """

    transient: tuple[str, ...] = ()
    plain: tuple[str, ...] = ()
    state_version: int | None = None

    _fields: ClassVar[dict[str, _Field]] = {}
    _slots: ClassVar[dict[str, Virtual]] = {}
    _size: ClassVar[int] = _HEADER_CELLS

    def __init_subclass__(cls) -> None:
        cls._fields = dict(cls._fields)
        cls._slots = dict(cls._slots)
        for base in (base for base in cls.__bases__ if issubclass(base, Struct)):
            is_prefix = list(base._slots) == list(cls._slots)[: len(base._slots)]
            if base._fields.keys() - cls._fields or not is_prefix:
                raise TypeError(f"{cls.__name__} cannot take its fields from two compiled classes")
        for name, annotation in inspect.get_annotations(cls).items():
            if field_class := _field_class(numba_type(annotation)):
                # Declaring a field again narrows its type and keeps its place.
                cell = cls._fields[name].cell if name in cls._fields else cls._size
                field = field_class(cls, name, annotation, cell)
                cls._fields[name] = field
                cls._size = max(cls._size, cell + field.cells)
                setattr(cls, name, field)
        for name, member in vars(cls).items():
            if isinstance(member, Declared):
                register_method(name)
            if isinstance(member, Virtual):
                cls._slots.setdefault(name, member)

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        self = super().__new__(cls)
        cells = _ZERO * (cls._size + _PADDING_CELLS)
        cells[OBJECT_CELL] = id(self)
        floats = memoryview(cells).cast("B").cast("d")
        self.__dict__.update(_cells=cells, _floats=floats, _kept={}, _children={})
        return self

    _cells: "array[int]"
    _children: dict[str, tuple["Struct", ...]]  # the structs in each field
    _is_reached = False  # whether linking has begun, after which new children are linked at once
    _address = _Address()

    def fixed_objects(self) -> list[Any]:
        """What the plain state may refer to without saving it, as each run builds it anew."""
        return []

    def link(self) -> None:
        """Compile the virtual methods of all that this leads to, rather than at the first call."""
        _link([self])

    def __getstate__(self) -> dict[str, Any]:
        if any(field.is_address for field in self._fields.values()):
            raise TypeError(f"a {type(self).__name__} holds addresses, and cannot be copied")
        numbers = {n: getattr(self, n) for n, f in self._fields.items() if isinstance(f, _Number)}
        memory = ("_address", "_cells", "_floats", "_kept", "_children", "_is_reached")
        return {n: View.of(value) for n, value in vars(self).items() if n not in memory} | numbers

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in state.items():
            setattr(self, name, value.array() if isinstance(value, View) else value)

    def _fill_slot(self, slot: int) -> None:
        """Compiled code calls this on finding that a virtual method was left out."""
        _fill([(_table(type(self)), slot)])


class _Table:
    """The addresses of a class's virtual methods, with zeros for those not yet compiled."""

    def __init__(self, cls: Any) -> None:
        self.kernels = [_override(cls, name).kernel(cls) for name in cls._slots]
        self.addresses = array("q", [0] * (len(self.kernels) + 1))
        self.address = self.addresses.buffer_info()[0]
        self.is_ours = is_ours(cls.__module__)
        self.unfilled = {slot: one.only_if for slot, one in enumerate(cls._slots.values())}

    def gaps(self, struct: Struct) -> list[tuple["_Table", int]]:
        return [
            (self, slot)
            for slot, only_if in self.unfilled.copy().items()  # another thread may be filling it
            if not only_if or only_if(struct)
        ]


_tables: dict[type, _Table] = {}  # never freed: structs point into them


def _table(cls: type) -> _Table:
    return _tables.get(cls) or _tables.setdefault(cls, _Table(cls))


def _fill(gaps: list[tuple[_Table, int]]) -> None:
    if gaps:
        prepare([table.kernels[slot] for table, slot in dict.fromkeys(gaps)])
    for table, slot in gaps:
        table.addresses[slot] = table.kernels[slot].code.address
        table.unfilled.pop(slot, None)


def _override(cls: Any, name: str) -> Compiled:
    """Callers reach the method by its address, and trust that its types are the base class's."""
    method = getattr(cls, name)
    first = cls._slots[name]
    if not isinstance(method, Compiled) or method.declared != first.declared:
        raise TypeError(
            f"{cls.__name__}.{name} must be decorated with heritable.native.compiled, "
            f"and annotated like {first.function.__qualname__}"
        )
    return method
