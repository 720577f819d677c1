"""Numba's compiler, without the work that it would do twice or that our kernels never need.

Numba optimises each function three times and turns it into machine code, and then does so again
inside each caller. Users wait for that on a first run.
"""

import operator
from types import SimpleNamespace
from typing import Any

from numba import types
from numba.core import ir, typed_passes, untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_machinery import AnalysisPass, register_pass
from numba.core.ir_utils import get_definition, guard
from numba.extending import intrinsic, lower_builtin

# These are for array expressions and inner functions.
_NEEDLESS = typed_passes.NopythonRewrites, untyped_passes.InlineClosureLikes


@lower_builtin("__array__", types.Array)
def _as_array(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """Numba looks for this at each use of an array, and on a miss reloads all its registries."""
    return args[0]


def _extreme(beats: Any) -> Any:
    @intrinsic
    def extreme(typingctx: Any, first: Any, second: Any) -> Any:
        from numba.cpython.builtins import do_minmax

        kind = typingctx.unify_types(types.unliteral(first), types.unliteral(second))
        if not isinstance(kind, types.Number | types.Boolean):
            return None
        return kind(kind, kind), lambda context, builder, signature, args: do_minmax(
            context, builder, signature.args, args, beats
        )

    return extreme


_EXTREMES = (min, _extreme(operator.lt)), (max, _extreme(operator.gt))


@register_pass(mutates_CFG=False, analysis_only=False)
class _InlineExtremes(AnalysisPass):
    """Numba compiles a function of its own for `min` and `max` of each pair of types."""

    _name = "heritable_inline_extremes"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            for call in block.find_exprs("call"):
                callee = guard(get_definition, state.func_ir, call.func)
                if isinstance(callee, ir.Global) and len(call.args) == 2:
                    for builtin, ours in _EXTREMES:
                        if callee.value is builtin:
                            callee.name = "extreme"
                            callee.value = ours
        return False


class _Typing:
    """Numba's typing context, with a memory: it would try every overload of `+` at every `+`."""

    def __init__(self, context: Any) -> None:
        self._context = context

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def resolve_function_type(self, function: Any, args: Any, kws: Any) -> Any:
        if kws or isinstance(function, types.Dispatcher | types.BoundFunction):
            return self._context.resolve_function_type(function, args, kws)
        key = function, *args
        if not (signature := _signatures.get(key)):
            signature = _signatures[key] = self._context.resolve_function_type(function, args, kws)
        return signature


_signatures: dict[Any, Any] = {}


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


class Loaded(JITCodeLibrary):
    """Machine code from a file. Numba would keep LLVM code beside it, which is slow to load."""

    def __init__(self, codegen: Any, name: str, code: bytes) -> None:
        super().__init__(codegen, name)
        self.enable_object_caching()
        self._set_compiled_object(code)
        self._finalize_final_module()

    def get_pointer_to_function(self, name: str) -> int:
        return self._codegen._engine.get_function_address(name)


class KernelCompiler(Compiler):
    library: type[_Kernel] = _Kernel

    def define_pipelines(self) -> list[Any]:
        (pipeline,) = super().define_pipelines()
        # Legalising marks where each variable dies, which only reference counting needs.
        needless = _NEEDLESS if self.state.flags.nrt else (*_NEEDLESS, typed_passes.IRLegalization)
        pipeline.passes = [entry for entry in pipeline.passes if entry[0] not in needless]
        pipeline.add_pass_after(_InlineExtremes, untyped_passes.IRProcessing)
        pipeline.finalize()
        return [pipeline]

    def compile_extra(self, function: Any) -> Any:
        state = self.state
        state.typingctx = _Typing(state.typingctx)
        state.library = self.library(state.targetctx.codegen(), function.__qualname__)
        state.library.enable_object_caching()
        return super().compile_extra(function)


class FragmentCompiler(KernelCompiler):
    """For a function that only other compiled functions call."""

    library = _Fragment
