"""The record of evaluations that raised."""

from typing import Any, NamedTuple

from heritable.native import Words

MOST_FAILURES = 10_000
_MOST_WORDS, _LONGEST_TEXT = 2**23, 500


class Failure(NamedTuple):
    x: Any
    error: str  # the exception's type and message
    nfev: int  # evaluations made by then


class Failures:
    """Keeps the first MOST_FAILURES, or 64 MiB of them; `Result.invalid` counts them all."""

    def __init__(self) -> None:
        self.entries: list[Failure] = []  # with genomes for points; only ever appended to

    def add(self, genome: Words, error: BaseException | str, nfev: int) -> None:
        if len(self.entries) < min(MOST_FAILURES, _MOST_WORDS // len(genome)):
            text = error if isinstance(error, str) else f"{type(error).__name__}: {error}"
            self.entries.append(Failure(genome.copy(), text[:_LONGEST_TEXT], nfev))
