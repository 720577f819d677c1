"""Numba's compiler, without the work that it would do twice or that our kernels never need.

Numba optimises each function three times and turns it into machine code, and then does so again
inside each caller. Users wait for that on a first run.
"""

from types import SimpleNamespace
from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.typed_passes import NopythonRewrites
from numba.core.untyped_passes import InlineClosureLikes

_NEEDLESS = (NopythonRewrites, InlineClosureLikes)  # for array expressions and inner functions


class _Kernel(JITCodeLibrary):
    """Optimised once, when all that it calls has been linked in."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


class _Fragment(_Kernel):
    """LLVM code that can be linked into a caller, but not run."""

    codegen = SimpleNamespace(set_env=lambda name, environment: None)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class KernelCompiler(Compiler):
    library: type[_Kernel] = _Kernel

    def define_pipelines(self) -> list[Any]:
        (pipeline,) = super().define_pipelines()
        pipeline.passes = [entry for entry in pipeline.passes if entry[0] not in _NEEDLESS]
        pipeline.finalize()
        return [pipeline]

    def compile_extra(self, function: Any) -> Any:
        self.state.library = self.library(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


class FragmentCompiler(KernelCompiler):
    """For a function that only other compiled functions call."""

    library = _Fragment
