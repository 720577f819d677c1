"""A model: the Python file that tells a command its space, and what else it needs."""

import contextlib
import os
import sys
import traceback
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import click
import cloudpickle


@contextlib.contextmanager
def output_to_stderr() -> Iterator[None]:
    """What the model, its workers and its programs print must not mix with the result."""
    output = os.dup(1)
    os.dup2(2, 1)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(output, 1)
        os.close(output)


@contextlib.contextmanager
def _module_for(model: Path) -> Iterator[ModuleType]:
    """Numba's cache looks a function's module up by name, here and wherever it is imported."""
    name = model.stem
    while name in sys.modules or name in sys.stdlib_module_names or "." in name:
        name = "_" + name.replace(".", "_")
    sys.modules[name] = module = ModuleType(name)
    module.__file__ = str(model)
    sys.path.insert(0, str(model.resolve().parent))  # as `python MODEL` does
    cloudpickle.register_pickle_by_value(module)  # workers elsewhere lack the file
    try:
        yield module
    finally:
        cloudpickle.unregister_pickle_by_value(module)
        del sys.modules[name]


def load_model(model: Path, *needed: str) -> dict[str, Any]:
    """The names that the file defines. `residuals` may stand in for a needed `fitness`."""
    names = vars(click.get_current_context().with_resource(_module_for(model)))
    try:
        exec(compile(model.read_bytes(), str(model), "exec"), names)
    except Exception as error:
        raise ValueError(_placed(error, model)) from None
    defined = {*names, "fitness"} if "residuals" in names else names
    if missing := [name for name in needed if name not in defined]:
        raise ValueError(f"{model} must define {' and '.join(missing)}")
    if "constraint" in names and "constraints" not in {*names, *names.get("options", {})}:
        raise ValueError(f"{model} defines constraint, which is not used; name it constraints")
    return names


@contextlib.contextmanager
def placing_errors(model: Path) -> Iterator[None]:
    """What the model's own functions raise is told with its line."""
    try:
        yield
    except Exception as error:
        if not _lines_in(model, error):
            raise
        raise ValueError(_placed(error, model)) from None


def _placed(error: Exception, model: Path) -> str:
    return f"{place_of(error, model)}{type(error).__name__}: {error}"


def direction_of(names: dict[str, Any], model: Path) -> Any:
    given = [names[name] for name in ("direction", "directions") if name in names]
    if len(given) > 1:
        raise ValueError(f"{model} defines both direction and directions; keep one")
    return given[0] if given else "min"


def place_of(error: BaseException | None, model: Path) -> str:
    lines = _lines_in(model, error)
    return f"{model}, line {lines[-1]}: " if lines else f"{model}: "


def _lines_in(model: Path, error: BaseException | None) -> list[int]:
    frames = traceback.walk_tb(error.__traceback__ if error else None)
    return [line for frame, line in frames if frame.f_code.co_filename == str(model)]
