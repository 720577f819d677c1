import datetime
import zipfile

import numpy as np
import openpyxl
import pytest

import heritable as hb
from heritable.cli.logbook import Logbook
from heritable.formats import FormatError, read
from heritable.formats.table.columns import read_columns
from heritable.formats.table.measurements import read_measurements
from heritable.spaces import Named

T = [0.5, 1.5, 4.0]
Y = [7.0, 8.25, 9.0]
SPACE = Named({"t": hb.Reals(0, 5)})


@pytest.fixture
def file(tmp_path):
    return tmp_path / "data.csv"


def write(file, **columns):
    rows = [columns, *zip(*columns.values(), strict=True)]
    file.write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    return file


def variables(table):
    return {name: list(values) for name, values in table.variables.items()}


def assert_every_reader_agrees(file):
    table = read_measurements(file, "y")
    assert (variables(table), list(table.y), table.notes) == ({"t": T}, Y, [])
    assert list(read_measurements(file, "t").y) == T
    assert list(read_columns(file, ["y"]).values()) == [T, Y]
    Logbook(file, SPACE, ["y"], False).add([{"t": 2.5}])
    rows = Logbook(file, SPACE, ["y"], False).experiments
    assert [(row.point["t"], row.results["y"]) for row in rows] == [
        *zip(T, Y, strict=True),
        (2.5, None),
    ]


@pytest.mark.parametrize("separator", " ,\t")
@pytest.mark.parametrize("title", ["", "y against t\n"])
def test_the_heading_of_numpy_savetxt(file, separator, title):
    header = f"{title}t{separator}y"
    np.savetxt(file, np.c_[T, Y], delimiter=separator, header=header, footer="the end of it")
    assert_every_reader_agrees(file)


@pytest.mark.parametrize(
    "text",
    [
        '"t" "y"\n"1" 0.5 7\n"2" 1.5 8.25\n"3" 4 9\n',
        '"t","y"\n"4",0.5,7\n"9",1.5,8.25\n"2",4,9\n',
        '"t" "y"\n"Mazda RX4" 0.5 7\n"Fiat 128" 1.5 8.25\n"Valiant" 4 9\n',
        "t\ty\n1\t0.5\t7\n2\t1.5\t8.25\n3\t4\t9\n",
    ],
)
def test_the_heading_of_rs_write_table(file, text):
    file.write_text(text)
    assert_every_reader_agrees(file)


@pytest.mark.parametrize(
    "text",
    [
        "t,y\n1,7,5\n2,8,25\n",  # decimal commas
        "t y\n0.5 7 0.1\n1.5 8 0.1\n",
        "t\ty\t\n1\t7\t3\n2\t8\t4\n",
        '"t","y",""\n"1","7","3"\n"2","8","4"\n',
    ],
)
def test_another_cell_without_a_heading_shifts_nothing(file, text):
    file.write_text(text)
    with pytest.raises(FormatError, match="has no heading"):
        read_measurements(file, "y")


def test_a_number_sign_may_be_a_heading(file):
    file.write_text("# t y\n1 0.5 7\n2 1.5 8\n")
    assert variables(read_measurements(file, "y")) == {"t": [0.5, 1.5]}
    file.write_text("# of rooms,y\n3,7\n5,8\n")
    assert variables(read_measurements(file, "y")) == {"# of rooms": [3, 5]}


def test_places_under_the_heading_of_numpy_savetxt(file):
    np.savetxt(file, np.c_[T, Y], header="x y")
    assert read(file).coordinates.tolist() == np.c_[T, Y].tolist()


@pytest.mark.parametrize(
    ("heading", "cells", "reason"),
    [
        ("rownames", [4, 9, 2], "row numbers"),
        ("PassengerId", [1, 2, 3], "row numbers"),
        ("id", [1.0, 2.0, 3.0], "row numbers"),
        ("Trial", [1, 2, 3], "row numbers"),
        ("who", ["Ada", "Bo", "Cy"], "names"),
        ("when", ["2024-01-31"] * 3, "dates"),
        ("when", ["30.01.2024", "31.01.2024", "01.02.2024"], "dates"),
        ("when", ["1/30/24", "1/31/24", ""], "dates"),
        ("Date", [20240130, 20240131, 20240201], "dates"),
        ("site", ["north"] * 3, "a single label"),
        ("depth", ["", 3, "NA"], "no value in 2 of 3 rows"),
        ("remark", [""] * 3, "is empty"),
    ],
)
def test_a_useless_column_is_left_out(file, heading, cells, reason):
    table = read_measurements(write(file, **{heading: cells}, t=T, y=Y), "y")
    assert variables(table) == {"t": T}
    (note,) = table.notes
    assert heading in note
    assert reason in note


@pytest.mark.parametrize(
    ("heading", "cells"), [("day", [1, 2, 3]), ("acid", [1, 2, 3]), ("number", [5, 2, 9])]
)
def test_a_quantity_is_not_taken_for_row_numbers(file, heading, cells):
    table = read_measurements(write(file, **{heading: cells}, t=T, y=Y), "y")
    assert variables(table) == {heading: cells, "t": T}


def test_row_numbers_are_used_if_asked_for_or_alone(file):
    write(file, trial=[1, 2, 3], t=T, y=Y)
    assert list(read_measurements(file, "y", kept=["trial"]).variables) == ["trial", "t"]
    assert list(read_measurements(file, "y", ignored=["t"]).variables) == ["trial"]


def test_a_few_labels_become_ones_and_zeros(file):
    write(file, wet=["yes", "No"] * 3, sex="fmFfmm", soil="abcabc", y=range(6))
    assert variables(read_measurements(file, "y")) == {
        "wet": [1, 0, 1, 0, 1, 0],
        "sex=m": [0, 1, 0, 0, 1, 1],
        "soil=a": [1, 0, 0, 1, 0, 0],
        "soil=b": [0, 1, 0, 0, 1, 0],
        "soil=c": [0, 0, 1, 0, 0, 1],
    }


def test_incomplete_rows_are_left_out_with_their_weights(file):
    write(file, t=[1, "", 3, "<0.1", 5, 6], w=range(6), y=[2, 4, "NA", 8, 10, 12])
    table = read_measurements(file, "y", weights="w")
    assert variables(table) == {"t": [1, 5, 6]}
    assert (list(table.y), list(table.weights)) == ([2, 10, 12], [0, 4, 5])
    assert table.notes == [
        "Left out 2 rows with no value for 't' (found '<0.1'): lines 3, 5.",
        "Left out 1 row with no value for 'y' (found 'NA'): line 4.",
    ]


def test_gaps_in_several_columns_leave_half_of_the_rows(file):
    write(file, a=["", "", 1, 2, 3], b=[4, 5, "", 6, 7], y=range(5))
    assert variables(read_measurements(file, "y")) == {"b": [4, 5, 6, 7]}


def test_a_row_of_totals_is_left_out(file):
    table = read_measurements(write(file, t=[1, 2, 3, 4, 10], y=[2, 3, 5, 1, 11]), "y")
    assert list(table.y) == [2, 3, 5, 1]
    assert "line 6" in table.notes[0]


def test_a_workbook_is_read_but_never_written(tmp_path):
    path = tmp_path / "data.xlsx"
    workbook = openpyxl.Workbook()
    day = datetime.date(2024, 1, 31)
    header = ["id", "day", "t", "wet\nor not", "y"]
    records = [[1, day, 1.234, True, 7], [2, day, None, True, 8], [3, day, 2.125, False, 9]]
    for row in [], ["Results; first try"], header, *records:
        workbook.active.append(row)
    workbook.save(path)
    table = read_measurements(path, "y")
    assert variables(table) == {"t": [1.234, 2.125], "wet or not": [1, 0]}
    assert table.notes[-1].endswith("line 5.")
    assert read_columns(path, ["y"])["t"] == [1.234, None, 2.125]
    with pytest.raises(ValueError, match="cannot be added to a workbook"):
        Logbook(path, SPACE, ["y"], False)


def test_a_damaged_workbook_is_named(tmp_path):
    with zipfile.ZipFile(tmp_path / "data.xlsx", "w") as archive:
        archive.writestr("other.txt", "no sheet")
    with pytest.raises(FormatError, match="the workbook cannot be read"):
        read_measurements(tmp_path / "data.xlsx", "y")
