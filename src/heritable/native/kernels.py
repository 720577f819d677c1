"""Turning one function into machine code: from the cache if it is there, else by compiling."""

import contextlib
import gc
import pickle
import sys
import warnings
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from functools import cache, cached_property
from types import FunctionType
from typing import Any, NamedTuple

from numba.core import config, serialize
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher, cpu_target
from numba.core.runtime import rtsys

from heritable.native.cache import KernelFile, claim
from heritable.native.compilers import KernelCompiler, Loaded
from heritable.native.digests import fingerprint
from heritable.native.kinds import StructType

_PATIENCE = 60  # seconds; a process that has been suspended must not hold up the others for ever

_quiet = ContextVar("quiet", default=False)


@contextlib.contextmanager
def notices(wanted: bool) -> Iterator[None]:
    """Turn the notice of a first compilation on or off within a block."""
    token = _quiet.set(not wanted)
    try:
        yield
    finally:
        _quiet.reset(token)


@cache
def _announce() -> None:
    print(
        "heritable: compiling what this job uses; later runs load it from a cache",
        file=sys.stderr,
    )


class Code(NamedTuple):
    """A kernel in this process's memory."""

    function: Callable[..., Any]  # for Python
    address: int  # for compiled code
    arguments: tuple[Any, ...]  # their Numba types


def _code(function: Any, library: Any, description: Any) -> Code:
    address = library.get_pointer_to_function(description.llvm_func_name)
    return Code(function, address, description.argtypes)


def _pack(result: Any) -> bytes:
    """Numba's environments hold the Python objects that the code refers to."""
    result.fndesc.typemap = result.fndesc.calltypes = None
    environments = result.environment, result._find_referenced_environments()
    return serialize.dumps((result.library._get_compiled_object(), result.fndesc, *environments))


def _unpack(packed: bytes) -> Code:
    """Numba's own cache would first import all of its compiler, and SciPy."""
    machine_code, description, own, others = pickle.loads(packed)
    context = cpu_target.target_context
    if b"NRT_" in machine_code:  # it calls Numba's runtime, which few kernels do
        rtsys.initialize(context)
    library = Loaded(context.codegen(), description.qualname, machine_code)
    for environment in others:
        library.codegen.set_env(environment.env_name, environment)
    _environments.extend(others)
    return _code(context.get_executable(library, description, own), library, description)


_environments: list[Any] = []  # never freed: machine code points to them


class Kernel:
    """A `Compiled` function, or its version for the struct class `owner`."""

    def __init__(self, source: Any, owner: Any) -> None:
        self.source = source
        self.owner = owner
        parts = [source.function] if owner is None else [owner, source.function]
        self.name = " ".join(f"{part.__module__}:{part.__qualname__}" for part in parts)
        self._modules = frozenset(part.__module__ for part in parts)
        self._code: Code | None = None

    @cached_property
    def file(self) -> KernelFile | None:
        """None if the source is the user's, or has changed since it was imported."""
        digest = fingerprint(self._modules)
        line = self.source.function.__code__.co_firstlineno
        return KernelFile(self.name, (digest, line)) if digest else None

    @property
    def code(self) -> Code:
        while self._code is None:
            self.obtain()
        return self._code

    @property
    def is_on_disk(self) -> bool:
        return bool(self.file and self.file.read())

    @global_compiler_lock
    def load(self) -> bool:
        """Returns whether it is ready to run."""
        if self._code is None and self.file and (packed := self.file.read()):
            self._code = _unpack(packed)
        return self._code is not None

    @global_compiler_lock
    def obtain(self, waits: bool = True) -> None:
        """Load it or compile it. If another process is compiling it, wait, or else leave it."""
        if self.load():
            return
        if self.file is None:
            self._compile()
            return
        if not _quiet.get():
            _announce()
        with claim(self.name, _PATIENCE if waits else 0) as is_free:
            if (is_free or waits) and not self.load():
                result = self._compile()
                if result.library.has_dynamic_globals:
                    warnings.warn(f"{self.name} holds an address, so is not cached", stacklevel=1)
                else:
                    self.file.write(_pack(result))

    def _compile(self) -> Any:
        source, owner = self.source, self.owner
        function = FunctionType(source.function.__code__, source.function.__globals__)
        function.__qualname__ = source.function.__qualname__
        returned, arguments = source.declared
        if owner:
            # The linker needs a name of its own for each class's version of the method.
            function.__qualname__ += f".{owner.__module__}.{owner.__qualname__}"
            arguments = [StructType(owner, exact=True), *arguments]
        options = source.target_options(nogil=source.options["nogil"])
        dispatcher = CPUDispatcher(function, targetoptions=options, pipeline_class=KernelCompiler)
        with _without_garbage_collection(), _with_jit():
            dispatcher.compile(returned(*arguments))
        (result,) = dispatcher.overloads.values()
        self._dispatcher = dispatcher  # which owns the machine code
        self._code = _code(result.entry_point, result.library, result.fndesc)
        return result


@contextlib.contextmanager
def _with_jit() -> Iterator[None]:
    """NUMBA_DISABLE_JIT is for debugging the user's functions: kernels cannot run as Python."""
    setting = config.DISABLE_JIT
    config.DISABLE_JIT = False
    try:
        yield
    finally:
        config.DISABLE_JIT = setting


@contextlib.contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """The compiler makes so many objects that collecting takes a tenth of its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
