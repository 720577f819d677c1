"""The QAPLIB and knapsack readers, and the choice among all the readers."""

import numpy as np
import pytest

from heritable import formats, problems
from heritable.formats import Assignment, Cities, FormatError, Items

QAP = "2\n\n0 1\n2 0\n\n0 3 4\n5\n"
KNAPSACK = "3 10\n1 2\n3 4\n5 6\n0 1 1\n"
SAMPLES = [
    (QAP, Assignment),
    (KNAPSACK, Items),
    ("dimension: 2\nedge_weight_type: att\nnode_coord_section\n1 0 0\n2 3 4\n", Cities),
    ("name,lat,lon\nA,1.5,2\nB,3,4\n", Cities),
    (";A;B;C\nA;0;1,5;2\nB;;0;3\nC;;;0\n", Cities),
    ("0 5\n5 0\n", Cities),
    ("0\n5 0\n3 4 0\n", Cities),
]


@pytest.mark.parametrize(("text", "kind"), SAMPLES)
def test_content_chooses_the_reader(saved, text, kind):
    assert isinstance(formats.read(saved("\ufeff\r\n" + text.replace("\n", "\r\n"))), kind)


def test_qaplib(saved):
    problem = formats.qaplib.read(saved(QAP, "tiny.dat"))
    assert problem.name == "tiny"
    assert problem.flows.tolist() == [[0, 1], [2, 0]]
    assert problem.distances.tolist() == [[0, 3], [4, 5]]


@pytest.mark.parametrize(
    ("text", "profits", "weights"),
    [
        (KNAPSACK, [1, 3, 5], [2, 4, 6]),
        ("2 10\n5 6\n1 1", [5, 1], [6, 1]),
        ("2 10\n5 6\n1 1\n1 0", [5, 1], [6, 1]),
    ],
)
def test_knapsack(saved, text, profits, weights):
    items = formats.knapsack.read(saved(text))
    assert (items.profits.tolist(), items.weights.tolist(), items.capacity) == (
        profits,
        weights,
        10,
    )


def test_qaplib_may_state_its_best_cost(saved):
    problem = formats.read(saved(QAP.replace("2\n", "2 11\n", 1), "tiny.dat"))
    assert problem.flows.tolist() == [[0, 1], [2, 0]]


@pytest.mark.parametrize(
    ("text", "kind", "message"),
    [
        ("1000000000\n1", "qaplib", "line 1: .*above the limit"),
        ("1000000000 5\n1 1", "knapsack", "line 1: .*above the limit"),
        (QAP + "6", "qaplib", "line 8: expected 8 numbers .* found 9"),
        ("2 x" + QAP[1:], "qaplib", "line 1: expected a number"),
        (KNAPSACK.replace("3 4\n", ""), "knapsack", "line 3: expected 3 lines"),
        (KNAPSACK.replace("3 4", "3 -4"), "knapsack", "line 3: the weight is negative"),
        (KNAPSACK.replace("5 6", "-5 6"), "knapsack", "line 4: the profit is negative"),
        ('{"cities": [[0, 1], [2, 3]]}', "table", "line 1: "),
        ("p edge 3 2\ne 1 2\ne 2 3\n", "tsplib", "line 1: expected 'KEYWORD: value'"),
    ],
)
def test_only_a_format_that_was_named_is_blamed(saved, text, kind, message):
    with pytest.raises(FormatError, match=r"not recognised as TSPLIB, .* --format"):
        formats.read(saved(text))
    with pytest.raises(FormatError, match=message):
        formats.read(saved(text), kind)


@pytest.mark.parametrize(
    ("text", "message"),
    [("", "line 1: the file is empty"), (b"PK\3\4\x14\0", "line 1: .*a workbook or an archive")],
)
def test_what_is_no_text_is_refused(saved, text, message, caplog):
    with pytest.raises(FormatError, match=message):
        formats.read(saved(text))
    assert not caplog.records


@pytest.mark.parametrize("headings", ["X,Y", "POINT_X,POINT_Y", "xcoord,ycoord"])
def test_what_could_be_degrees_needs_a_metric(saved, headings):
    path = saved(f"{headings},name\n10.75,59.91,Oslo\n5.32,60.39,Bergen\n")
    with pytest.raises(FormatError, match="could be longitude and latitude in degrees"):
        formats.read(path)
    there_and_back = problems.read(path, metric="GREAT_CIRCLE")([0, 1])
    assert there_and_back == pytest.approx(2 * 305, abs=2)
    assert problems.read(path, metric="EUCLIDEAN")([0, 1]) == pytest.approx(
        2 * np.hypot(5.43, 0.48)
    )


@pytest.mark.parametrize(
    "text",
    [
        "x,y\n10,59\n5,60.5",
        "x,y\n0.123,0.456\n9.87,0.1",
        "x,y\n10.75,99.91\n5.32,60.39",
        "x (km),y (km)\n10.75,59.91\n5.32,60.39",
        "easting,northing\n10.75,59.91\n5.32,60.39",
    ],
)
def test_what_is_plainly_a_plane_needs_none(saved, text):
    assert formats.read(saved(text)).metric == "EUCLIDEAN"


@pytest.mark.parametrize("text", [text for text, _ in SAMPLES])
def test_a_metric_is_never_ignored(saved, text):
    with pytest.raises(FormatError, match="only for a table with columns x and y"):
        formats.read(saved(text), metric="EUCLIDEAN")


def test_three_points_in_space_are_not_taken_for_a_matrix(saved):
    text = "DIMENSION: 3\nEDGE_WEIGHT_TYPE: MAN_3D\nNODE_COORD_SECTION\n1 0 1 1\n2 1 0 1\n3 1 1 0"
    assert problems.read(saved(text))([0, 1, 2]) == 6


def test_public_assignments_have_their_published_costs(data):
    solutions = list(data.glob("qaplib/*.sln"))
    assert solutions
    for solution in solutions:
        _, cost, *order = map(int, solution.read_text().split())
        places = np.array(order) - 1
        problem = formats.read(solution.with_suffix(".dat"))
        assert (problem.flows * problem.distances[np.ix_(places, places)]).sum() == cost


@pytest.mark.parametrize(("name", "optimum"), [("1_100", 9147), ("3_2000", 28919)])
def test_public_knapsacks_have_their_published_optima(data, name, optimum):
    path = data / "knapsack" / f"knapPI_{name}_1000_1.txt"
    items = formats.read(path)
    chosen = np.array(path.read_text().split()[-len(items.profits) :], dtype=int)
    assert items.profits @ chosen == optimum
    assert items.weights @ chosen <= items.capacity
