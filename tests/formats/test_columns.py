"""Evaluations in a CSV file."""

import csv
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from heritable.formats import FormatError
from heritable.formats.table.columns import read_columns, write_columns

TEXTS = st.text(st.characters(exclude_categories=["Cs", "Cc"])).map(str.strip)
CELLS = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(-(2**59), 2**59),
    st.floats(allow_nan=False),
    TEXTS,
    st.sampled_from(["007", "1,5", "TRUE", "nan", "[1]", "'", "-inf", "a\nb"]),
    st.lists(st.integers() | TEXTS, max_size=3),
)


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(st.lists(CELLS, min_size=1, max_size=8))
def test_what_is_written_is_read_back(tmp_path_factory, cells):
    path = tmp_path_factory.getbasetemp() / "table.csv"
    write_columns(path, columns := {"-x": cells, "fun": [0.1] * len(cells)})
    assert repr(read_columns(path)) == repr(columns)


def test_text_is_no_formula_to_a_spreadsheet_and_numbers_are_numbers(tmp_path):
    texts = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "1/2", "steel"]
    write_columns(tmp_path / "t.csv", {"=x": texts, "fun": np.array([-1.5] * 6 + [np.nan])})
    header, *rows = csv.reader((tmp_path / "t.csv").read_text("utf-8-sig").splitlines())
    assert header == ["'=x", "fun"]
    assert rows == [*(["'" + text, "-1.5"] for text in texts[:-1]), ["steel", ""]]


def test_a_sheet_as_people_save_it(saved):
    text = "Trials\r\n\r\n;mass;day;FUN\r\n0;1.250,5;01.02.2024;1,5E+300\r\n1;0,25;;inf\r\n"
    assert read_columns(saved(text.encode("utf-16"))) == {
        "mass": [1250.5, 0.25],
        "day": ["01.02.2024", None],
        "FUN": [1.5e300, math.inf],
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,score\n1,2\n", "line 1: found no row of headings"),
        ("x,x,fun\n1,2,3\n", "line 1: more than one column is headed 'x'"),
        ("x,fun\n1,2\n1,5,2\n", "line 3: '2' has no heading"),
        ("x;fun\n1;2\n1,234;2\n", "line 3: '1,234' could be 1.234 or 1234"),
    ],
)
def test_refusals(saved, text, message):
    with pytest.raises(FormatError, match=message):
        read_columns(saved(text))
