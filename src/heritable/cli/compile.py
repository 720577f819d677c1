"""heritable compile"""

import os
import subprocess
import sys

import click
from numba.core.errors import TypingError

from heritable.cli.common import show
from heritable.native import processors
from heritable.native.builders import builders
from heritable.native.cache import writable_folder
from heritable.native.catalogue import all_kernels
from heritable.native.kernels import Kernel, notices

_MOST_PROCESSES = 16  # each takes about 400 MB


@click.command("compile")
@click.option("--portable", is_flag=True,
              help="For any x86-64-v3 or ARMv8 processor, and not this one alone.")  # fmt: skip
@click.option("--quiet", is_flag=True, help="Show no progress.")
def compile_kernels(portable: bool, quiet: bool) -> None:
    """Compile every kernel now, on all cores, so that no run has to."""
    if portable and processors.target() != processors.baseline():
        # Numba chooses its processor once, when it is imported.
        command = [sys.executable, "-P", "-m", "heritable", "compile"]
        if quiet:
            command.append("--quiet")
        sys.exit(subprocess.call(command, env=os.environ | processors.baseline_settings()))
    from tqdm import tqdm

    kernels = all_kernels()
    missing = [kernel for kernel in kernels if not kernel.is_on_disk]
    with notices(False), builders(missing, _MOST_PROCESSES):
        for kernel in tqdm(missing, "compiling", unit="kernel", disable=quiet or None, leave=False):
            _compile(kernel, waits=False)
        for kernel in missing:
            _compile(kernel, waits=True)
    count = sum(kernel.is_on_disk for kernel in kernels)
    new = count - len(kernels) + len(missing)
    where = f", {new} of them new in {writable_folder()}" if new > 0 else ""
    show(f"{count} kernels are ready{where}")


def _compile(kernel: Kernel, waits: bool) -> None:
    if kernel.is_on_disk:
        return
    try:
        kernel.obtain(waits)
    except TypingError:
        if not (kernel.owner and kernel.owner.__subclasses__()):
            raise  # only a base class may lack a method that it calls
    if kernel.load() and not kernel.is_on_disk:
        raise click.ClickException("the cache cannot be written; name a folder in NUMBA_CACHE_DIR")
