import json

import numpy as np
import pytest

from heritable.formats import FormatError, tsplib

POINTS = """NAME: three
TYPE: TSP
COMMENT: Städte
DIMENSION: 3
EDGE_WEIGHT_TYPE: EUC_2D
NODE_COORD_SECTION
1 0 0.5
2 3e1 -4
3 6 7
EOF
"""


def explicit(layout, numbers, size=4):
    return (
        f"TYPE: TSP\nDIMENSION: {size}\nEDGE_WEIGHT_TYPE: EXPLICIT\n"
        f"EDGE_WEIGHT_FORMAT: {layout}\nEDGE_WEIGHT_SECTION\n{numbers}\n"
    )


@pytest.mark.parametrize(
    "content",
    [
        POINTS,
        POINTS.lower(),
        POINTS.encode("latin-1"),
        POINTS.encode("utf-8-sig"),
        POINTS.encode("utf-16"),
        POINTS.replace("Städte", "東京、大阪").encode("shift-jis"),
        *(POINTS.replace("\n", end) for end in ["\r\n", "\r", "\n\n", " \n  "]),
        *(POINTS.replace(" ", space) for space in ["\t", "\xa0", "   "]),
        *(POINTS.replace(": ", colon) for colon in [":", " : ", " "]),
        POINTS.replace("\nEOF\n", ""),
        POINTS.replace("SECTION", "SECTION :"),
        POINTS.replace("TSP", "TSP (a remark)\nCOMMENT: more\nAUTHOR: x"),
        "# a remark\n" + POINTS + "anything",
    ],
)
def test_the_way_of_saving_does_not_matter(saved, content):
    cities = tsplib.read(saved(content))
    assert (cities.name, cities.metric, cities.labels) == ("three", "EUC_2D", (1, 2, 3))
    assert cities.coordinates.tolist() == [[0, 0.5], [30, -4], [6, 7]]
    assert cities.matrix is cities.display is None


def test_three_dimensions_and_the_files_own_numbers(saved):
    text = "DIMENSION: 2\nEDGE_WEIGHT_TYPE: MAX_3D\nNODE_COORD_SECTION\n007 1 2 3\n0 4 5 6"
    cities = tsplib.read(saved(text))
    assert (cities.name, cities.labels) == ("sample", (7, 0))
    assert cities.coordinates.tolist() == [[1, 2, 3], [4, 5, 6]]


@pytest.mark.parametrize(
    ("layout", "numbers"),
    [
        ("FULL_MATRIX", "99 1 2 3 1 99\n4 5 2 4 99 6 3\n5 6 99"),
        ("UPPER_ROW", "1 2 3 4 5 6"),
        ("LOWER_ROW", "1 2 4 3 5 6"),
        ("UPPER_DIAG_ROW", "0 1 2 3 0 4 5 0 6 0"),
        ("LOWER_DIAG_ROW", "0 1 0 2 4 0 3 5 6 0"),
        ("UPPER_COL", "1 2 4 3 5 6"),
        ("LOWER_COL", "1 2 3 4 5 6"),
        ("UPPER_DIAG_COL", "0 1 0 2 4 0 3 5 6 0"),
        ("LOWER_DIAG_COL", "0 1 2 3 0 4 5 0 6 0"),
    ],
)
def test_every_matrix_layout(saved, layout, numbers):
    matrix = tsplib.read(saved(explicit(layout, numbers))).matrix
    assert matrix.tolist() == [[0, 1, 2, 3], [1, 0, 4, 5], [2, 4, 0, 6], [3, 5, 6, 0]]


def test_a_large_asymmetric_matrix_keeps_its_numbers_and_lines(saved):
    matrix = np.random.default_rng(0).integers(10**6, size=(200, 200)) * (1 - np.eye(200))
    text = explicit("FULL_MATRIX", "\n".join(map(str, matrix.ravel())), 200)
    assert np.array_equal(tsplib.read(saved(text)).matrix, matrix)
    with pytest.raises(FormatError, match=r"line 40006: .*'1x'"):
        tsplib.read(saved(text + "1x"))


@pytest.mark.parametrize("section", ["DISPLAY_DATA_SECTION", "NODE_COORD_SECTION"])
def test_points_beside_a_matrix_are_for_drawing(saved, section):
    text = explicit("UPPER_ROW", "1 2 3", 3) + f"{section}\n2 2 2\n3 3 3\n1 1 1"
    cities = tsplib.read(saved(text))
    assert cities.coordinates is None
    assert cities.display.tolist() == [[1, 1], [2, 2], [3, 3]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (POINTS.replace("TSP", "CVRP"), "line 2: TYPE 'CVRP' is not supported"),
        (POINTS.replace("EUC_2D", "XRAY1"), "line 5: .*'XRAY1' is not supported"),
        (POINTS.replace("EUC_2D", "SPECIAL"), "line 5: .*'SPECIAL' is not supported"),
        (POINTS.replace("EOF", "EDGE_DATA_SECTION\n1 2\n-1"), "line 10: 'EDGE_DATA_SECTION'"),
        (POINTS.replace("EOF", "FIXED_EDGES_SECTION\n1 2\n3 4\n-1"), "line 12: .*no city 4"),
        (POINTS.replace("EOF", "FIXED_EDGES_SECTION\n1 2\n3\n-1"), "line 12: .*needs two cities"),
        (POINTS.replace(": 3", ": 1000000000"), "line 4: .*limit of 10,000,000"),
        (POINTS.replace(": 3", ": 2.5"), "line 4: .*whole number"),
        (POINTS.replace(": 3", ": 4"), "line 9: expected 4 lines"),
        (POINTS.replace(": 3", ": 1"), "line 8: expected 1 lines"),
        (POINTS.replace("EOF", "DIMENSION: 4"), "line 10: .*already given on line 4"),
        (POINTS.replace("DIMENSION: 3\n", ""), "without DIMENSION"),
        (POINTS.replace("NODE_COORD_SECTION\n", ""), "line 6: .*outside any section"),
        (POINTS.replace("-4", "nan"), "line 8: .*'nan'"),
        (POINTS.replace("-4", "4,5"), "line 8: .*'4,5'"),
        (POINTS.replace(" -4", ""), "line 8: expected 3 numbers"),
        (POINTS.replace("3 6", "1 6"), "line 9: city 1 appears twice"),
        (POINTS.replace("3 6", "3.5 6"), "line 9: city 3.5 is not"),
        (explicit("UPPER_ROW", "1 2 3"), "line 6: expected 6 numbers"),
        (explicit("UPPER_ROW", "1", 10_001), "line 2: .*limit of 10,000"),
        (" \n", "empty"),
    ],
)
def test_refusals_name_the_place_and_cause(saved, content, message):
    with pytest.raises(FormatError, match=rf"sample\.txt, .*{message}"):
        tsplib.read(saved(content))


@pytest.mark.parametrize(("labels", "body"), [((5, 0, 9), "9 5 0"), (("a", "b", "c"), "3 1 2")])
def test_tours_are_written_with_city_numbers(tmp_path, labels, body):
    path = tmp_path / "out.tour"
    tsplib.write_tour(path, [2, 0, 1], labels, "two\nEOF", 12345678.0)
    assert " ".join(path.read_text().split()).endswith(f"TOUR_SECTION {body} -1 EOF")
    assert "Length = 12345678\n" in path.read_text()
    assert tsplib.read_tour(path, labels).tolist() == [2, 0, 1]
    with pytest.raises(ValueError, match="each integer"):
        tsplib.write_tour(path, [0, 0, 1], labels, "", 1)


@pytest.mark.parametrize(
    ("stops", "message"),
    [
        ("1\n2\n2", "line 4: city 2 appears twice"),
        ("1\n4\n2", "line 3: the problem has no city 4"),
        ("1 3\n-1", "line 3: city 2 is missing"),
        ("1 2 3 -1\n3 2 1 -1", "more than one tour"),
    ],
)
def test_bad_tours(saved, stops, message):
    with pytest.raises(FormatError, match=message):
        tsplib.read_tour(saved("TOUR_SECTION\n" + stops), (1, 2, 3))


def test_public_instances(data):
    for known in json.loads((data / "optima.json").read_text())["tsplib"].values():
        cities = tsplib.read(data / known["file"])
        assert (len(cities.labels), cities.metric) == (
            known["dimension"],
            known["edge_weight_type"],
        )
        tours = [(np.arange(len(cities.labels)), known["identity_tour_length"])]
        if known["tour_file"]:
            best = tsplib.read_tour(data / known["tour_file"], cities.labels)
            tours.append((best, known["optimum"]))
        for tour, length in tours:
            if cities.metric == "EXPLICIT":
                assert cities.matrix[tour, np.roll(tour, -1)].sum() == length
            elif cities.metric == "EUC_2D":
                steps = cities.coordinates[tour] - cities.coordinates[np.roll(tour, -1)]
                assert np.floor(np.hypot(*steps.T) + 0.5).sum() == length
