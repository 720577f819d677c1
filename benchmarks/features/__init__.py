"""Every feature, timed beside a reference. docs/benchmarks/timings.md gives the method."""

import re

from benchmarks.features import (
    commands,
    engineering,
    files,
    models,
    pictures,
    problems,
    results,
    searches,
)
from benchmarks.features.measuring import HEADER

PARTS = {
    "set-up": searches.set_up,
    "operators": searches.operators,
    "rates": searches.rates,
    "spaces": searches.spaces,
    "strategies": searches.strategies,
    "options": searches.options,
    "outcomes": engineering.outcomes,
    "campaigns": engineering.campaigns,
    "evaluations": results.evaluations,
    "formulas": results.formulas,
    "problems": problems.problems,
    "readers": files.readers,
    "checkpoints": files.checkpoints,
    "pictures": pictures.pictures,
    "study": models.study,
    "theory": models.theory_functions,
    "commands": commands.commands,
}


def timings(pattern=""):
    """The rows for which "part feature interface" has a match of `pattern`."""
    yield HEADER
    for part, cases in PARTS.items():
        chosen = [c for c in cases() if re.search(pattern, f"{part} {c.feature} {c.interface}")]
        if chosen:
            yield [f"**{part.capitalize()}**", *[""] * (len(HEADER) - 1)]
        yield from (case.row() for case in chosen)


TABLES = {"features": timings}
