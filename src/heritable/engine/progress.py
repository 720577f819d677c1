"""A progress bar on standard error, for runs that last."""

import sys
import time
from collections.abc import Callable
from typing import Any

from heritable.engine.search import Search
from heritable.pool import COST

_DELAY = 1.0  # seconds before a bar appears


def status(search: Search) -> str:
    after = f"after {search.ledger.nfev:,} evaluations"
    if len(search.signs) == 1:
        best = search.signs[0] * search.pool.scores[search.pool.best, COST]
        return f"best {best:.6g} {after}"
    if not search.has_best:
        return f"no front {after}"
    *costs, size = search.ledger.archive.gauges
    bests = ", ".join(f"{best:.4g}" for best in search.signs * costs + 0.0)
    return f"best of each ({bests}), {size:,.0f} members on the front {after}"


class Progress:
    """Shown if `wanted`; if that is None, in terminals and notebooks only."""

    def __init__(self, wanted: bool | None) -> None:
        in_terminal = sys.stderr is not None and sys.stderr.isatty()
        self._shown = in_terminal or "ipykernel" in sys.modules if wanted is None else wanted
        self._bar: Any = None
        self._began = time.perf_counter()

    def update(self, describe: Callable[[], tuple[float | None, str]]) -> None:
        """`describe` gives how much of the run is done, if that can be known, and a status."""
        if not self._shown or time.perf_counter() - self._began < _DELAY:
            return
        share, status = describe()
        if self._bar is None:
            from tqdm import tqdm  # short runs never pay for the import

            meter = "" if share is None else "{percentage:3.0f}%|{bar}| {remaining} left, "
            self._bar = tqdm(
                desc=status, total=1, initial=share or 0, bar_format=meter + "{desc}", miniters=0
            )
        self._bar.set_description_str(status, refresh=False)
        self._bar.update(min(share or 0, 1) - self._bar.n)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
