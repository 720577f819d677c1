"""Measurements behind the tables in the docs. Run them with `python -m benchmarks`."""

import os

for library in ("OMP", "OPENBLAS", "MKL", "RAYON"):  # before any of them is imported
    os.environ.setdefault(f"{library}_NUM_THREADS", "1")
