"""TSPLIB problems and tours (G. Reinelt, "TSPLIB 95", sections 1.1 and 1.2)."""

from collections.abc import Sequence
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike, NDArray

from heritable.files import replacing
from heritable.formats.keywords import Outline
from heritable.formats.limits import MAX_ROWS, MAX_SIDE
from heritable.formats.records import Cities, Floats, Label
from heritable.formats.text import FilePath, Passage, load

_AXES = {
    **dict.fromkeys(["EUC_2D", "MAN_2D", "MAX_2D", "CEIL_2D", "ATT"], ("x", "y")),
    **dict.fromkeys(["EUC_3D", "MAN_3D", "MAX_3D"], ("x", "y", "z")),
    **dict.fromkeys(["GEO", "GEOM"], ("latitude", "longitude")),
}
_SECTIONS = "NODE_COORD_SECTION", "DISPLAY_DATA_SECTION", "FIXED_EDGES_SECTION"

# Whether a layout is the lower triangle row by row, and whether it has the diagonal. The matrix
# is symmetric, so one triangle by columns is the other by rows.
_TRIANGLES = {
    "UPPER_ROW": (False, False),
    "LOWER_ROW": (True, False),
    "UPPER_DIAG_ROW": (False, True),
    "LOWER_DIAG_ROW": (True, True),
    "UPPER_COL": (True, False),
    "LOWER_COL": (False, False),
    "UPPER_DIAG_COL": (True, True),
    "LOWER_DIAG_COL": (False, True),
}


def read(path: FilePath) -> Cities:
    """Read a TSP or ATSP file."""
    return parse(load(path))


def parse(file: Passage) -> Cities:
    outline = Outline(file)
    if "TYPE" in outline:
        outline.choice("TYPE", ["TSP", "ATSP"])
    metric = outline.choice("EDGE_WEIGHT_TYPE", [*_AXES, "EXPLICIT"])
    explicit = metric == "EXPLICIT"
    dimension = outline["DIMENSION"]
    size = dimension.size(dimension.text, "DIMENSION", MAX_SIDE if explicit else MAX_ROWS)
    name = (outline["NAME"].text if "NAME" in outline else "") or file.path.stem

    if explicit:
        outline.allow_sections("EDGE_WEIGHT_SECTION", *_SECTIONS)
        coordinates = None
        matrix = _matrix(outline, size)
        labels = tuple(range(1, size + 1))
    else:
        outline.allow_sections(*_SECTIONS)
        labels, coordinates = _points(outline["NODE_COORD_SECTION"], size, _AXES[metric])
        matrix = None
    display = _display(outline, labels, explicit)
    fixed = _fixed_edges(outline, labels)
    return Cities(name, metric, coordinates, matrix, display, labels, fixed)


def read_tour(path: FilePath, labels: Sequence[Label]) -> NDArray[np.int64]:
    """Read a tour of the cities with these labels, as their positions from 0."""
    outline = Outline(load(path))
    if "TYPE" in outline:
        outline.choice("TYPE", ["TOUR"])
    section = outline["TOUR_SECTION"]
    stops = section.numbers()
    # One -1 ends the tour, and a second may end the section.
    end = int(np.append(stops, -1).tolist().index(-1))
    if (stops[end:] != -1).any():
        raise section.error("the file holds more than one tour", section.line_of(end))
    return _positions(section, _city_numbers(section, stops[:end], 1), _tour_numbers(labels), 1)


def write_tour(
    path: FilePath, tour: ArrayLike, labels: Sequence[Label], name: str, length: float
) -> None:
    """Write a tour, given as positions from 0. Named cities are numbered from 1."""
    order = np.asarray(tour)
    if order.dtype.kind not in "iu" or not np.array_equal(np.sort(order), np.arange(len(labels))):
        raise ValueError(f"a tour must hold each integer from 0 to {len(labels) - 1} once")
    numbers = _tour_numbers(labels)
    lines = [
        f"NAME : {' '.join(name.split())}",
        f"COMMENT : Length = {length:.15g}",
        "TYPE : TOUR",
        f"DIMENSION : {len(order)}",
        "TOUR_SECTION",
        *(str(numbers[position]) for position in order.tolist()),
        "-1",
        "EOF\n",
    ]
    with replacing(path, "w", encoding="utf-8", errors="replace") as file:
        file.write("\n".join(lines))


def _tour_numbers(labels: Sequence[Label]) -> Sequence[Label]:
    numbered = all(issubclass(kind, Integral) for kind in set(map(type, labels)))
    return labels if numbered else range(1, len(labels) + 1)


def _matrix(outline: Outline, size: int) -> Floats:
    layout = outline.choice("EDGE_WEIGHT_FORMAT", ["FULL_MATRIX", *_TRIANGLES])
    section = outline["EDGE_WEIGHT_SECTION"]
    what = f"{layout} with DIMENSION {size}"
    if layout == "FULL_MATRIX":
        matrix = section.exactly(size * size, what).reshape(size, size)
    else:
        lower, diagonal = _TRIANGLES[layout]
        values = section.exactly(size * (size - 1) // 2 + (size if diagonal else 0), what)
        given = np.tri(size, k=0 if diagonal else -1, dtype=bool)
        given = given if lower else given.T
        matrix = np.empty((size, size))
        matrix[given] = matrix.T[given] = values
    np.fill_diagonal(matrix, 0)
    return matrix


def _points(section: Passage, size: int, axes: tuple[str, ...]) -> tuple[tuple[int, ...], Floats]:
    table = section.rows(size, ("city", *axes))
    return _city_numbers(section, table[:, 0], table.shape[1]), table[:, 1:].copy()


def _display(outline: Outline, labels: tuple[int, ...], explicit: bool) -> Floats | None:
    axes: tuple[str, ...] = ("x", "y")
    if "DISPLAY_DATA_SECTION" in outline:
        section = outline["DISPLAY_DATA_SECTION"]
    elif explicit and "NODE_COORD_SECTION" in outline:
        section = outline["NODE_COORD_SECTION"]
        if "NODE_COORD_TYPE" in outline and "THREED" in outline["NODE_COORD_TYPE"].text.upper():
            axes += ("z",)
    else:
        return None
    numbers, points = _points(section, len(labels), axes)
    return points[np.argsort(_positions(section, numbers, labels, 1 + len(axes))), :2]


def _fixed_edges(outline: Outline, labels: tuple[int, ...]) -> tuple[tuple[int, int], ...]:
    if "FIXED_EDGES_SECTION" not in outline:
        return ()
    section = outline["FIXED_EDGES_SECTION"]
    places = {c: i for i, c in enumerate(labels)}
    numbers = section.numbers().tolist()
    numbers = numbers[:-1] if numbers[-1:] == [-1] else numbers
    for index, number in enumerate(numbers):
        if number not in places:
            raise section.error(f"the problem has no city {number:.15g}", section.line_of(index))
    if len(numbers) % 2:
        raise section.error("a fixed edge needs two cities", section.line_of(len(numbers) - 1))
    return tuple((places[a], places[b]) for a, b in zip(numbers[::2], numbers[1::2], strict=True))


def _city_numbers(section: Passage, values: Floats, stride: int) -> tuple[int, ...]:
    """Check the numbers that name cities, which are every `stride`-th word of the section."""
    repeated = np.ones(len(values), dtype=bool)
    repeated[np.unique(values, return_index=True)[1]] = False
    unusable = (values < 0) | (values >= 1e15) | (values % 1 != 0)
    for wrong, cause in (unusable, "is not a valid city number"), (repeated, "appears twice"):
        if wrong.any():
            index = int(wrong.argmax())
            line = section.line_of(index * stride)
            raise section.error(f"city {values[index]:.15g} {cause}", line)
    return tuple(values.astype(np.int64).tolist())


def _positions(
    section: Passage, numbers: Sequence[int], labels: Sequence[Label], stride: int
) -> NDArray[np.int64]:
    """Where each of the section's distinct city numbers stands among the labels."""
    unseen = {label: position for position, label in enumerate(labels)}
    positions = np.array([unseen.pop(number, -1) for number in numbers], dtype=np.int64)
    if (positions < 0).any():
        index = int(positions.argmin())
        line = section.line_of(index * stride)
        raise section.error(f"the problem has no city {numbers[index]}", line)
    if unseen:
        line = section.line_of(len(numbers) * stride)
        raise section.error(f"city {next(iter(unseen))} is missing", line)
    return positions
