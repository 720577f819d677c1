"""Cities from a spreadsheet: a list of places, or a distance matrix."""

from heritable.formats.records import Cities
from heritable.formats.table.matrix import read_matrix
from heritable.formats.table.places import find_headings, read_places
from heritable.formats.table.sheet import Sheet, readings
from heritable.formats.text import FilePath, Passage, load


def read(path: FilePath, metric: str | None = None) -> Cities:
    """Read a CSV file of places under coordinate headings, or of distances."""
    return parse(load(path), metric)


def lists_places(file: Passage) -> bool:
    return any(map(find_headings, readings(file)))


def parse(file: Passage, metric: str | None = None) -> Cities:
    sheets = readings(file)
    for sheet in sheets:
        if header := find_headings(sheet):
            return read_places(sheet, header, metric)
    return read_matrix(_best_divided(sheets))


def _best_divided(sheets: list[Sheet]) -> Sheet:
    """The first reading that divides most rows: a comma may do so too, as a decimal mark."""
    divided = [sum(len(row.cells) > 1 for row in sheet.top) for sheet in sheets]
    return next(s for s, count in zip(sheets, divided, strict=True) if 2 * count >= max(divided))
