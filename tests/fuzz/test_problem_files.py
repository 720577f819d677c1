"""A damaged problem file is refused in one line, or gives a problem that can be solved."""

import re
import shutil

import numpy as np
import pytest

import heritable as hb
from heritable.formats import FormatError

POINTS = "1 0 0.5\n2 3e1 -4\n3 6 7\n4 12.25 80\n5 -33.5 151\n6 9 9\n"
METRICS = ["EUC_2D", "MAN_2D", "MAX_2D", "CEIL_2D", "ATT", "GEO", "GEOM"]
LAYOUTS = {"FULL_MATRIX": 25, "UPPER_ROW": 10, "LOWER_DIAG_ROW": 15, "UPPER_DIAG_COL": 15}


def tsplib(size, metric, rest):
    return f"NAME: a\nTYPE: TSP\nDIMENSION: {size}\nEDGE_WEIGHT_TYPE: {metric}\n{rest}EOF\n"


def weights(layout, count):
    numbers = " ".join(str(7 * i % 11) for i in range(count))
    return f"EDGE_WEIGHT_FORMAT: {layout}\nEDGE_WEIGHT_SECTION\n{numbers}\n"


SAMPLES = {
    "tsplib": [
        *(tsplib(6, metric, f"NODE_COORD_SECTION\n{POINTS}") for metric in METRICS),
        *(tsplib(5, "EXPLICIT", weights(*layout)) for layout in LAYOUTS.items()),
        tsplib(6, "EXPLICIT", f"{weights('UPPER_ROW', 15)}DISPLAY_DATA_SECTION\n{POINTS}"),
        tsplib(3, "EUC_3D", "NODE_COORD_SECTION\n1 0 1 2\n2 3 4 5\n3 6 7 8\n"),
    ],
    "csv": [
        "name,x,y\nA,1.5,-2\nKöln,1200,4.25\nC d,5,6\nE,0,0\nF,7,1e3\n",
        'Depots\n\nid;Lat (deg);Lng\n1;48,857°;2,352\n"2";50,9;6,96\n3;-33;151\n4;0;0\n',
        "stop_id,stop_name,stop_lat,stop_lon\n1,A,1.5,2\n2,B,3,4\n3,C,5,6\n",
        "x\ty\tz\n0\t1\t2\n3\t4\t5\n6\t7\t8\n1\t1\t1\n",
        ",A,B,C,D\nA,0,1.5,2,7\nB,1.5,0,3,1\nC,2,3,0,4\nD,9,8,7,0\n",
        ";A;B;C\nA;-;1,5;1.200,5\nB;;-;3\nC;;;-\n",
        "to|1|2|3\n1|0|5|6\n2|5|0|7\n3|6|7|0\n",
        "0\n5 0\n3 4 0\n1 2 6 0\n",
        "A\nB,5\nC,3,4\n",
    ],
    "qaplib": ["2\n\n0 1\n2 0\n\n0 3 4\n5\n", "4\n" + "0 1 2 3\n4 0 5 6\n7 8 0 9\n3 2 1 0\n" * 2],
    "knapsack": ["3 10\n1 2\n3 4\n5 6\n0 1 1\n", "2 7\n5 6\n1 1", "5 9.5\n" + "4 2.5\n" * 5],
}
NUMBERS = "0 1 2 3 -1 -0 0.5 1e-320 90 -181 9999 10000 1e7 1000000000 1e100 -1e100 1e999 nan inf"
ODD_NUMBERS = "1,234 1.234 1'000 1_0 0x1 1e +1 ٣ ² 1j \u22121 ."
WORDS = "x y z lat lon name Total n/a EOF DIMENSION: TOUR_SECTION NODE_COORD_TYPE:THREED é"
MARKS = "\n\n\n\r\t  ,,;|\"'#:-()\0\x0b\x1c\x85\xa0\u2028\ufeff"
TOKENS = [*f"{NUMBERS} {ODD_NUMBERS} {WORDS}".split(), *MARKS, "", "9" * 5000]
UNITS = [r"(?s).", r"[\w.+-]+|\W", r".*\n?"]  # characters, words and lines


def mutated(text, rng):
    if rng.random() < 0.4:  # which mostly keeps the file's shape
        return re.sub(
            r"\d[\d.]*", lambda n: rng.choice(NUMBERS.split()) if rng.random() < 0.1 else n[0], text
        )
    parts = re.findall(rng.choice(UNITS), text) or [""]
    i, j = rng.randrange(len(parts)), rng.randrange(len(parts))
    match rng.randrange(8):
        case 0 | 1:
            parts[i] = rng.choice(TOKENS)
        case 2:
            parts.insert(i, rng.choice(TOKENS))
        case 3:
            del parts[i : rng.choice([i + 1, i + 1, j, None])]
        case 4:
            parts[i], parts[j] = parts[j], parts[i]
        case 5:
            parts[i] = "".join(parts[i : i + 2])[:99] * rng.choice([2, 2, 2, 3, 5, 9, 60, 9990])
        case 6:
            return text.replace(parts[i] or "\n", rng.choice(TOKENS), 200)
        case 7:
            parts[i] = rng.choice(rng.choice(rng.choice([*SAMPLES.values()])).splitlines(True))
    return "".join(parts)


def damaged(samples, rng):
    text = rng.choice(samples)
    for _ in range(rng.choice([1, 1, 2, 3, 6])):
        text = mutated(text, rng)
    content = bytearray(text.encode(rng.choice(["utf-8"] * 6 + ["utf-16", "cp1252"]), "replace"))
    if content and rng.random() < 0.1:
        content[rng.randrange(len(content))] = rng.randrange(256)
    return content


def read_or_refuse(reader, path):
    try:
        return reader(path)
    except FormatError as error:
        message = str(error)
    assert re.fullmatch(rf"{re.escape(str(path))}(, line [1-9]\d*)?: .{{5,300}}", message)
    assert message.isprintable()
    return None


def solves(reader, path):
    if (problem := read_or_refuse(reader, path)) is None:
        return False
    result = hb.solve(problem, max_evals=20, seed=1, threads=1)
    assert np.isfinite(result.fun)
    assert result.fun == problem(result.x)
    if isinstance(problem, hb.problems.TSP):
        problem.write_tour(tour := path.with_name("best.tour"), result.x)
        assert np.array_equal(problem.read_tour(tour), result.x)
    return True


@pytest.mark.parametrize(
    ("name", "suffix", "reader"),
    [
        ("tsplib", ".tsp", hb.problems.TSP.read),
        ("csv", ".csv", hb.problems.TSP.read),
        ("qaplib", ".dat", hb.problems.QAP.read),
        ("knapsack", ".txt", hb.problems.Knapsack.read),
    ],
    ids=list(SAMPLES),
)
def test_a_format(fuzz, name, suffix, reader):
    def use(path):
        unnamed = shutil.copy(path, path.with_suffix(""))  # so the content chooses the reader
        read_or_refuse(hb.problems.read, unnamed)
        return solves(reader, path)

    fuzz(lambda rng: damaged(SAMPLES[name], rng), use, suffix)


def test_tours(fuzz):
    def use(path):
        tour = read_or_refuse(hb.problems.TSP.random(4).read_tour, path)
        assert tour is None or sorted(tour) == [0, 1, 2, 3]
        return tour is not None

    samples = ["NAME: a\nTYPE: TOUR\nDIMENSION: 4\nTOUR_SECTION\n1\n3\n2\n4\n-1\nEOF\n"]
    fuzz(lambda rng: damaged(samples, rng), use)
