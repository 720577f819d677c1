"""QAPLIB problems: the size n and perhaps the best cost, then two n x n matrices."""

from heritable.formats.limits import MAX_SIDE
from heritable.formats.records import Assignment
from heritable.formats.text import FilePath, Passage, load


def read(path: FilePath) -> Assignment:
    """Read a QAPLIB .dat file. The first matrix is called flows, whatever it stands for."""
    return parse(load(path))


def parse(file: Passage) -> Assignment:
    header, body = file.split_first_line()
    size = header.size(header.text.split()[0], "a QAPLIB file's size", MAX_SIDE)
    if len(header.text.split()) > 1:
        header.rows(1, ("size", "best cost"))
    values = body.exactly(2 * size * size, f"QAPLIB's two {size} x {size} matrices")
    flows, distances = values.reshape(2, size, size)
    return Assignment(file.path.stem, flows, distances)
