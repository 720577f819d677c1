"""A progress bar on standard error, for runs that last."""

import math
import sys
from typing import Any, Protocol

from heritable.engine.search import Search
from heritable.pool import COST
from heritable.results.result import Result

_DELAY = 1.0  # seconds before a bar appears


class Observed(Protocol):
    """A run between two of its steps."""

    def status(self) -> tuple[float | None, str]:
        """How much of the run is done, if that can be known, and a line about it."""

    def result_so_far(self) -> Result: ...


class Observer(Protocol):
    """Unlike a callback, it is called by the clock, so it costs a quick run nothing."""

    def update(self, run: Observed, seconds: float) -> None:
        """Called up to 20 times a second, with the time since this call's first step."""


def is_watched() -> bool:
    """Whether standard error goes to a terminal or a notebook."""
    return (sys.stderr is not None and sys.stderr.isatty()) or "ipykernel" in sys.modules


def status(search: Search) -> str:
    after = f"after {search.ledger.nfev:,} evaluations"
    if len(search.signs) == 1:
        violation, cost = search.pool.scores[search.pool.best, : COST + 1]
        if cost == math.inf:
            return f"no score {after}"
        caveat = ", not feasible" if violation else ""
        return f"best {search.signs[0] * cost:.6g} {after}{caveat}"
    if not search.has_best:
        return f"no front {after}"
    *costs, size = search.ledger.archive.gauges
    bests = ", ".join(f"{best:.4g}" for best in search.signs * costs + 0.0)
    return f"best of each ({bests}), {size:,.0f} members on the front {after}"


class Progress:
    """Shown if `wanted`; if that is None, in terminals and notebooks only."""

    def __init__(self, wanted: bool | None) -> None:
        self._shown = is_watched() if wanted is None else wanted
        self._bar: Any = None

    def update(self, run: Observed, seconds: float) -> None:
        if not self._shown or seconds < _DELAY:
            return
        share, status = run.status()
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
