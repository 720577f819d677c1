"""What a checkpoint's summary holds of the constraints, so that any resume can report them."""

from typing import Any

import numpy as np

from heritable.constraint_table import Requirement
from heritable.engine.checkpoints.archive import Arrays
from heritable.engine.checkpoints.notes import pack_notes, unpack_notes
from heritable.engine.ledger import Ledger
from heritable.results.records import Note

_LIMITS, _EARLY, _FIRST_POINT = 0, 1, 2  # places among the notes


def pack_constraints(ledger: Ledger) -> Arrays:
    if not ledger.requirements:
        return {}
    by_point = ledger.values_at_answer()
    limits = {one.name: one[1:] for one in ledger.requirements}
    early = {name: np.array(values) for name, values in ledger.kept.early().items()}
    notes: dict[int, Note] = dict(enumerate([limits, early, *by_point.values()]))
    genomes = np.frombuffer(b"".join(by_point), np.uint64).reshape(-1, ledger.pool.given.width)
    return pack_notes("constraints", notes) | {"constraints_genomes": genomes}


def restore_constraints(arrays: Arrays, ledger: Ledger) -> None:
    if "constraints_genomes" in arrays:
        ledger.resume_constraints(*unpack_constraints(arrays))


def unpack_constraints(
    arrays: Arrays,
) -> tuple[list[Requirement], dict[str, list[Any]], dict[bytes, Note]]:
    """The requirements, their first values, and their values at the answer's genomes."""
    if "constraints_genomes" not in arrays:
        return [], {}, {}
    notes = unpack_notes("constraints", arrays)
    requirements = [
        Requirement(name, _limit(low), _limit(high), is_equality, guards)
        for name, (low, high, is_equality, guards) in notes[_LIMITS].items()
    ]
    early = {name: list(values) for name, values in notes[_EARLY].items()}
    genomes = enumerate(arrays["constraints_genomes"], _FIRST_POINT)
    by_point = {genome.tobytes(): notes[place] for place, genome in genomes}
    return requirements, early, by_point


def _limit(stored: Any) -> Any:
    return tuple(stored) if isinstance(stored, list) else stored
