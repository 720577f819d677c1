"""A checkpoint's result, read from its summary alone. No search is built, and no lock is taken."""

import math
import os
from pathlib import Path
from typing import Any

import numpy as np

from heritable.checks import instance
from heritable.details import Detail, Linearisation, Loss
from heritable.engine.checkpoints import archive
from heritable.engine.checkpoints.archive import Arrays
from heritable.engine.checkpoints.constraints import unpack_constraints
from heritable.engine.checkpoints.contents import Header, stored_failures, stored_stages
from heritable.engine.checkpoints.identity import Mismatch, require_same, space_identity
from heritable.engine.checkpoints.keeper import as_checkpoint_errors
from heritable.engine.checkpoints.notes import unpack_notes
from heritable.engine.checkpoints.segments import Segments
from heritable.engine.checkpoints.standing import FIELDS, SPACE, TABLES
from heritable.engine.checkpoints.vetting import Unsound, vet_header, vetted_arrays
from heritable.engine.log import Log
from heritable.engine.results import as_front
from heritable.engine.setup import space_and_structure
from heritable.errors import CheckpointError
from heritable.native import FloatRows, Floats
from heritable.pool import COST, OBJECTIVES, VIOLATION, Pool
from heritable.problems.base import Problem
from heritable.results.fit import Fit
from heritable.results.records import Note
from heritable.results.result import Packed, Result
from heritable.results.stages import StageReport
from heritable.spaces.base import Space
from heritable.spaces.description import build_space, parse_space
from heritable.spaces.normal_form import as_given, normal_form
from heritable.strategies.migration import Individuals

_MOST_READS = 3
_NO_SPACE = (
    "it does not hold the whole of its space, as it is from version 0.1.0 or the space is a class "
    "of your own. In Python, hb.load(path, space) opens it"
)
_NO_ENDING = "the checkpoint does not say whether its run ended"


def load(path: str | os.PathLike[str], space: Any = None) -> Result:
    """The `Result`, `Front` or `Fit` in a checkpoint, whether its run is over or still going.

    It needs none of the run's code, and neither runs anything from the file nor changes it. Labels
    that are not plain data come back as their text, and trees can be printed but not called.

    space: the run's own space or problem, to get those objects themselves.
    """
    instance("path", path, str | os.PathLike, "the path of a checkpoint")
    file = Path(path).expanduser().resolve()
    given = None if space is None else space_and_structure(space)[0]
    try:
        for _ in range(_MOST_READS):  # a live run may delete the files that its last save listed
            header, arrays = archive.read(file)
            with as_checkpoint_errors(file):
                result, is_whole = _read_result(file, header, arrays, given)
            if is_whole or archive.read(file)[0].get("save") == header.get("save"):
                break
    except CheckpointError as error:
        raise CheckpointError(*error.args, action="open") from None
    result.problem = space if isinstance(space, Problem) else None
    return result


def _read_result(
    path: Path, header: Header, arrays: Arrays, given: Space | None
) -> tuple[Result, bool]:
    """Also returns whether every file of evaluations was there."""
    if not (trusted := "checksum" in header):
        vet_header(header)
    has_result = trusted and "result" in header
    notes = unpack_notes("result", arrays) if has_result else {SPACE: {}, TABLES: {}}
    space = _space(header, notes[SPACE], given)
    directions = tuple(header["identity"]["direction"].split(", "))
    signs = np.array([{"min": 1.0, "max": -1.0}[one] for one in directions])
    if not trusted:
        arrays = vetted_arrays(header, arrays, Pool(space, len(signs)))
    if arrays["genomes"].shape[1] != space.width:
        raise Unsound("its points do not fit its space")

    log = Log(space.width, signs)
    if trusted and "log" in header:
        by_row, is_whole = Segments(path, "log").load(header["log"]["files"], arrays, log)
        log.take_loaded(by_row, header["log"]["is_partial"] or not is_whole, not is_whole)
    else:
        log.take_loaded({}, is_partial=header["nfev"] > 0, lacks_files=False)

    entry = header["result"] if has_result else _older_entry(header, arrays)
    cost = float(arrays["scores"][0, COST])
    error = header.get("noise", {}).get("error")
    result = Result(
        space=space,
        directions=directions,
        objective_names=tuple(header.get("objective_names", ()) if trusted else ()),
        fun=float(signs[0]) * cost + 0.0 if cost < math.inf else math.nan,
        fun_error=math.nan if error is None else error,
        nfev=header["nfev"],
        nit=header["generation"],
        invalid=header["invalid"],
        changes=header["history"]["changes"],
        seed=header["seed"],
        restarted=header.get("restarted", False),
        problem=None,
        stages=[StageReport(*stage) for stage in entry["stages"]],
        packed=_pack(header, arrays, notes[TABLES], log),
        **{name: entry[name] for name in FIELDS},
    )
    result.is_slow &= not log.is_partial
    return _of_its_kind(result, notes[TABLES]), not log.lacks_files


def _space(header: Header, description: Note, given: Space | None) -> Space:
    identity = header["identity"]
    if given is not None:
        require_same(identity, space_identity(given))
        return given
    if description:
        return build_space(description)
    parsed = parse_space(identity["space"])
    if parsed is None or not space_identity(parsed).items() <= identity.items():
        raise Mismatch(_NO_SPACE)
    return parsed


def _older_entry(header: Header, arrays: Arrays) -> dict[str, Any]:
    """In place of the header's `result`, from what formats 1 and 2 hold."""
    violation = float(arrays["scores"][0, VIOLATION])
    stages = stored_stages(header)
    ends = [*(stage.nfev for stage in stages[1:]), header["nfev"]]
    return {
        "message": _NO_ENDING,
        "success": violation == 0,
        "violation": violation,
        "noisy": any(header.get(said, {}).get("noisy") for said in ("told", "expected")),
        "repeatable": None,
        "is_slow": False,
        "notes": [],
        "stages": [
            (stage.method, end - stage.nfev, stage.reason)
            for stage, end in zip(stages, ends, strict=True)
        ],
    }


def _pack(header: Header, arrays: Arrays, tables: Note, log: Log) -> Packed:
    genomes, scores = arrays["genomes"], arrays["scores"]
    violation, cost = scores[0, : COST + 1]
    has_only_failed = header["invalid"] >= header["nfev"] > 0
    has_best = cost < math.inf or (violation < math.inf and not has_only_failed)
    if len(log.signs) > 1:
        answer = Individuals(arrays["front"], arrays["front_scores"])
    else:
        count = int(cost < math.inf)
        answer = Individuals(genomes[:count], scores[:count])
    rates: dict[str, Floats] = dict(tables.get("rates", []))
    members = np.column_stack([genomes[1:], *(rate.view(np.uint64) for rate in rates.values())])
    requirements, early_values, answer_values = unpack_constraints(arrays)
    failures = stored_failures(header, arrays)
    count, *latest = tables.get("history") or _older_history(header, arrays, answer)
    return Packed(
        signs=log.signs,
        best=genomes[:1] if has_best else None,
        answer=answer,
        members=Individuals(members, scores[1:]),
        requirements=requirements,
        answer_values=answer_values,
        early_values=early_values,
        rates={name: (column, math.nan) for column, name in enumerate(rates, log.width)},
        failures=failures,
        failure_count=len(failures),
        log=log.records,
        notes=log.notes,
        is_partial=log.is_partial,
        history_names=header["history"]["names"],
        history_blocks=[arrays["history"][:count], *latest],
    )


def _older_history(header: Header, arrays: Arrays, answer: Individuals) -> list[Any]:
    """How many of the stored rows count, and a last one for the moment of the save."""
    names, rows = header["history"]["names"], arrays["history"]
    if not len(answer.scores):
        return [len(rows)]
    known = {name: header[name] for name in ("generation", "nfev", "invalid")}
    known["changes"] = header["history"]["changes"]
    known["violation"], known["best"] = arrays["scores"][0, : COST + 1]
    known["front_size"] = len(answer.scores)
    known |= {f"best_{k}": best for k, best in enumerate(answer.scores[:, OBJECTIVES:].min(axis=0))}
    latest: FloatRows = np.array([[known.get(name, math.nan) for name in names]], float)
    return [int((rows[:, names.index("nfev")] < header["nfev"]).sum()), latest]


def _of_its_kind(result: Result, tables: Note) -> Result:
    if fit := tables.get("fit"):
        detail = None
        if fit["detail"]:
            residuals, loss, mask = fit["detail"]
            detail = Detail(residuals, Loss(*loss), mask)
        linearisation = fit["linearisation"] and Linearisation(**fit["linearisation"])
        form = normal_form(result.space) if fit["is_in_normal_form"] else as_given(result.space)
        return Fit(**vars(result), detail=detail, linearisation=linearisation, form=form)
    if len(result.directions) == 1:
        return result
    return as_front(result, dict(tables.get("snapshots", [])), tables.get("errors", math.nan))
