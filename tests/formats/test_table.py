import itertools

import numpy as np
import pytest

from heritable.formats import FormatError, table

PLACES = "name,x,y\nAb,1.5,-2\nKöln,1200,4.25\nC d,5,6\n"
MATRIX = ",A,B,C\nA,0,1.5,2\nB,1.5,0,3\nC,2,3,0\n"


def european(text):
    return text.replace(",", ";").replace(".", ",")


WAYS_OF_SAVING = [
    str,
    european,
    lambda text: "sep=;\n" + european(text),
    lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    lambda text: text.replace(",", "\t"),
    lambda text: text.replace(",", " , "),
    lambda text: text.replace("\n", ",,\n,,,\n\n"),
    lambda text: "Our depots; all,,\nas of 2024-01-05\n\n" + text + "# the end",
    lambda text: ("Städte\n" + european(text)).encode("cp1252"),
    lambda text: text.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    lambda text: ("\ufeff" + text).encode("utf-16-be"),
    lambda text: "".join(f",,{line}\n" for line in text.splitlines()),
    lambda text: "".join(
        '"' + line.replace(";", '","') + '"\n' for line in european(text).splitlines()
    ),
]


@pytest.mark.parametrize("save", WAYS_OF_SAVING)
def test_places_however_saved(saved, save):
    cities = table.read(saved(save(PLACES)))
    assert (cities.metric, cities.labels) == ("EUCLIDEAN", ("Ab", "Köln", "C d"))
    assert cities.coordinates.tolist() == [[1.5, -2], [1200, 4.25], [5, 6]]


@pytest.mark.parametrize("save", WAYS_OF_SAVING)
def test_a_matrix_however_saved(saved, save):
    cities = table.read(saved(save(MATRIX)))
    assert (cities.metric, cities.labels) == ("EXPLICIT", ("A", "B", "C"))
    assert cities.matrix.tolist() == [[0, 1.5, 2], [1.5, 0, 3], [2, 3, 0]]


@pytest.mark.parametrize(
    ("text", "metric", "label", "point"),
    [
        ("id;Lng;Lat (deg);City\n7;2,352;48,857°;Paris", "GREAT_CIRCLE", "Paris", [48.857, 2.352]),
        ('Y_coord,X_coord,Depot\n1,2,"a,\n\x1bb"', "EUCLIDEAN", "a, b", [2, 1]),
        ("stop_id,stop_name,stop_lat,stop_lon\n7,Quay,1,2", "GREAT_CIRCLE", "Quay", [1, 2]),
        ("decimalLongitude,decimalLatitude,flat\n1,2,3", "GREAT_CIRCLE", 1, [2, 1]),
        ("home_lat,home_lon,lat,lon\n1,2,3,4", "GREAT_CIRCLE", 1, [3, 4]),
        ("POINT_X,POINT_Y\n1,2", "EUCLIDEAN", 1, [1, 2]),
        ("name,x,y\nŒuf\u2019s É,1,2".encode("cp1252"), "EUCLIDEAN", "Œuf\u2019s É", [1, 2]),
        ("x y z\n1  2 \u22123", "EUCLIDEAN", 1, [1, 2, -3]),
        ('x,y\n"1,234.5","2,000"', "EUCLIDEAN", 1, [1234.5, 2000]),
        ("x;y\n1.234;2\xa0000,5", "EUCLIDEAN", 1, [1234, 2000.5]),
        ("x,y\n1.234,2.000", "EUCLIDEAN", 1, [1.234, 2]),
    ],
)
def test_headings_and_numbers(saved, text, metric, label, point):
    cities = table.read(saved(text))
    assert (cities.metric, *cities.labels, *cities.coordinates.tolist()) == (metric, label, point)


@pytest.mark.parametrize("names", ["ABCD", "WXYZ", "1234"])
@pytest.mark.parametrize("half", ["both", "upper", "lower"])
@pytest.mark.parametrize("diagonal", ["0", "0.0", "", "-", "9999"])
def test_every_frame_gives_the_matrix_or_a_message(saved, names, half, diagonal):
    values = np.random.default_rng(1).permutation(np.arange(10, 26)).reshape(4, 4)
    expected = np.triu(values, 1) + np.tril(values if half == "both" else values.T, -1)
    cells = expected.astype(str)
    cells[{"both": False, "upper": np.tri(4) > 0, "lower": np.tri(4).T > 0}[half]] = ""
    np.fill_diagonal(cells, diagonal)
    for above, beside in itertools.product([False, True], repeat=2):
        rows = [[""] * beside + list(names)] * above
        rows += [[name] * beside + list(row) for name, row in zip(names, cells, strict=True)]
        path = saved("\n".join(",".join(row) for row in rows))
        unanchored = diagonal == "" and (names == "1234" or not beside)
        like_places = names == "WXYZ" and above and not beside
        try:
            cities = table.read(path)
        except FormatError:
            if unanchored or like_places:
                continue
            raise
        assert np.array_equal(cities.matrix, expected)
        assert "".join(map(str, cities.labels)) == (names if above or beside else "1234")


def test_columns_are_matched_to_rows_by_name(saved):
    cities = table.read(saved("from/to,c,\xe5,b\nA\u030a,2,0,1\nB,4,3,0\nC,0,5,6"))
    assert cities.matrix.tolist() == [[0, 1, 2], [3, 0, 4], [5, 6, 0]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x;y\n5;6\n1,234;7", "line 3: '1,234' could be 1.234 or 1234"),
        ("x;y\n5;6\n1.234;7", "line 3: '1.234' could be 1.234 or 1234"),
        ("x;y\n1,5;6\n2.5;7", "line 3: '2.5' has another decimal mark"),
        ("x,y\n1,5,2,5", "line 2: '5' has no heading"),
        ("x,y,lat,lon\n1,2,3,4", "line 1: .*remove one pair"),
        ("x,y,X\n1,2,3", "line 1: more than one column is headed x"),
        ("lat,lon\n1,2\n139.7,35.7", "line 3: latitude 139.7 is not between"),
        ("x,y\n", "line 1: there are no places"),
        (PLACES + "E", "line 5: this row has no x"),
        (PLACES + "Total,1206.5,8.25", "line 5: 'Total' looks like a summary"),
        ("X,Y,Z\n0,1,2\n1,0,3\n2,3,0", "line 1: this could be places or a distance matrix"),
        (PLACES.replace("4.25", "#N/A"), "line 3: .*'#N/A'"),
        (PLACES.replace("Köln", '"Köln'), "line 3: a quotation mark"),
        ("from_lat,from_lon,to_lat,to_lon\n1,2,3,4", "line 1: more than one column is headed lat"),
        ("flat,gallon\n1,2\n3,4\n5,6", "needs the headings x and y"),
        ("A,1,2\nB,3,4\nC,5,7\nD,1,1", "needs the headings x and y"),
        ("1,10,20\n2,30,40\n3,50,60", "needs the headings x and y"),
        (MATRIX.replace("B,1.5", "B,"), "line 3: the distance from 'B' to 'A' is missing"),
        (MATRIX.replace("\nB", "\nE"), "line 3: no column is headed 'E'"),
        ("0,1,2\n0,0,3\n0,0,0", "all zeros"),
        (",1,2\n1,,5\n2,5,", "line 1: .*city numbers or distances"),
        ("5\n3,4\n1,2,6", "line 1: the distance from a city to itself is 5"),
        pytest.param("0," * 20_000, "at most 10,000 cities", id="wide"),
        pytest.param("0," * 9999 + "\n1" * 9998, "19,997 cells are too few", id="hollow"),
    ],
)
def test_doubt_gets_a_message(saved, content, message):
    with pytest.raises(FormatError, match=message):
        table.read(saved(content))
