"""A damaged checkpoint is refused and left as it was, or resumes as a sound run."""

import copy
import io
import json
import math
import zipfile
from functools import partial

import numpy as np
import pytest

import heritable as hb

TOUR = hb.problems.TSP.random(30)
MIXED = {"a": hb.Reals(1, 9, log=True), "b": hb.Bits(6), "c": hb.Permutation(3)}


def weighted(x):
    return float(np.sin(1.0 + np.arange(len(x))) @ x)


def ordered(x):
    assert sorted(x) == list(range(len(x)))
    return weighted(x)


def bounded(x):
    assert (abs(x) <= 2).all()
    return weighted(x)


def fragile(point):
    assert 1 <= point["a"] <= 9
    if point["b"][:3].all():
        raise ArithmeticError
    return point["a"] + weighted(point["b"]) + ordered(point["c"])


SEARCHES = [
    (weighted, {"space": hb.Bits(70)}),
    (weighted, {"space": hb.Bits(9), "noisy": True}),
    (bounded, {"space": hb.Reals(-2, 2, size=3), "initial": [0, 0, 0]}),
    (ordered, {"space": hb.Permutation(7), "batch_size": 4}),
    (lambda x: (bounded(x), x @ x), {"space": hb.Reals(-2, 2, size=3), "direction": ["min"] * 2}),
    (fragile, {"space": MIXED, "algorithm": hb.GA(10)}),
    (TOUR, {"space": TOUR}),
]
NUMBERS = [0, 1, -1, 2, 2.5, 10**4, 10**9, 2**62, 2**63, 2**64, 10**400, 1e300, math.inf, math.nan]
VALUES = [*NUMBERS, None, True, False, "", "1", "\x1b\ud800", [], [0], [[]], {}, {"threads": 1}]
TYPES = ["u1", "i4", "i8", "u8", ">u8", "f4", "f8", ">f8", "c16", "?", "U3", "M8[s]", "O"]
CLAIMS = [(10**9,), (10**9, 1), (10**12, 0), (0, 10**12), (2**62, 4), (-1,), ()]


def members_of(content):
    arrays = dict(np.load(io.BytesIO(content)))
    return json.loads(arrays.pop("header").tobytes()), arrays


def packed(header, arrays):
    """A well-formed container. A member may be the bytes of a .npy file."""
    arrays = {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)} | arrays
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w") as file:
                file.write(array) if isinstance(array, bytes) else np.save(file, array)
    return content.getvalue()


def damage_bytes(content, rng):
    content = bytearray(content)
    for _ in range(rng.choice([1, 1, 2, 5])):
        # The container's own records are a small part of the file.
        anchor = content.find(rng.choice([b"PK", b"NUMPY"]), rng.randrange(len(content) + 1))
        at = anchor + rng.randrange(70) if anchor >= 0 else rng.randrange(len(content) + 1)
        new = rng.choice([b"", b"\0", b"\xff" * 4, b"9" * 9, rng.randbytes(rng.choice([1, 1, 8]))])
        content[at : rng.choice([at + len(new)] * 7 + [at, at + 1, None])] = new
    return bytes(content) or b"\0"  # an empty file starts a new run


def damage_header(holder, rng):
    key = rng.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
    value, roll = holder[key], rng.random()
    if isinstance(value, dict | list) and value and roll < 0.75:
        damage_header(value, rng)
    elif rng.random() < 0.15:
        del holder[key]
    elif isinstance(value, list) and rng.random() < 0.5:
        holder[key] = rng.choice([value * 2, value[::-1], [*value, rng.choice(NUMBERS)]])
    else:
        holder[key] = copy.deepcopy(rng.choice(rng.choice([NUMBERS, VALUES])))


def claiming(shape, array):
    header = {"descr": array.dtype.str, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(file := io.BytesIO(), header)
    return file.getvalue() + (array.tobytes() if math.prod(shape) else b"")


def damage_array(arrays, rng):
    name = rng.choice([*arrays, "genomes", "scores"])
    array = arrays.pop(name, None)
    if not isinstance(array, np.ndarray) or array.dtype.kind not in "uf" or not array.ndim:
        return
    match rng.randrange(8):
        case 0:
            pass
        case 1:
            with np.errstate(all="ignore"):
                arrays[name] = array.astype(rng.choice(TYPES))
        case 2:
            cuts = [array.T, array.ravel(), array[None], array[1:], array[:0], array[..., 1:]]
            arrays[name] = rng.choice([*cuts, np.asfortranarray(array), np.zeros(())])
        case 3:
            arrays[name] = np.concatenate([array[:99]] * rng.choice([2, 2, 2, 999]))
        case 4:
            arrays[name] = claiming(rng.choice(CLAIMS), array)
        case _:
            floats = np.array([0, -1, 0.5, 3, 1e300, math.inf, -math.inf, math.nan])
            odd = rng.choice([floats.tobytes(), bytes(range(8)), b"\xff" * 8, rng.randbytes(8)])
            content = bytearray(array.tobytes())
            at, start = 8 * rng.randrange(len(content) // 8 + 1), 8 * rng.randrange(len(odd) // 8)
            content[at : at + 8] = odd[start : start + 8][: len(content) - at]
            arrays[name] = np.frombuffer(content, array.dtype).reshape(array.shape)


def damage_contents(content, rng):
    header, arrays = members_of(content)
    if rng.random() < 0.9:  # with it, any change is refused at once
        header.pop("checksum", None)
    for _ in range(rng.choice([1, 1, 1, 2, 3])):
        damage_header(header, rng) if rng.random() < 0.5 else damage_array(arrays, rng)
    return packed(header, arrays)


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    """Each search, saved before it began, after a run, and with candidates out."""
    found = []
    for fitness, settings in SEARCHES:
        path = tmp_path_factory.mktemp("samples") / "run.ckpt"
        optimizer = hb.Optimizer(seed=1, threads=1, checkpoint=path, **settings)
        found.append((fitness, settings, path.read_bytes()))
        for step in partial(optimizer.run, fitness, max_evals=300, on_error="skip"), optimizer.ask:
            step()
            optimizer.save()
            found.append((fitness, settings, path.read_bytes()))
    return found


def resumes(fitness, settings, path):
    content = path.read_bytes()
    try:
        optimizer = hb.Optimizer(checkpoint=path, threads=1, **settings)
    except hb.CheckpointError as error:
        message = str(error)
    else:
        check_run(optimizer, fitness)
        return True
    assert message.isprintable()
    assert path.read_bytes() == content
    return False


def check_run(optimizer, fitness):
    before = optimizer.result
    after = optimizer.run(fitness, max_evals=60, on_error="skip", progress=False)
    for result in before, after:
        assert repr(result)
        assert len(result.population) == len(result.scores)
        assert len({len(column) for column in result.history.values()}) == 1
    assert after.nfev > before.nfev >= 0
    # The fitness asserts that its point is in the space.
    assert {failure.error for failure in after.failures[len(before.failures) :]} <= {
        "ArithmeticError: "
    }
    if not isinstance(after, hb.Front) and not after.noisy:
        assert after.fun == pytest.approx(fitness(after.x))
    assert len(optimizer.ask())
    optimizer.save()


def test_an_undamaged_file_resumes_without_its_checksum(samples, tmp_path):
    for fitness, settings, content in samples:
        header, arrays = members_of(content)
        del header["checksum"]
        (path := tmp_path / "run.ckpt").write_bytes(packed(header, arrays))
        assert resumes(fitness, settings, path)


@pytest.mark.parametrize("damage", [damage_bytes, damage_contents], ids=["bytes", "contents"])
def test_checkpoints(fuzz, samples, damage):
    search = []

    def damaged(rng):
        *search[:], content = rng.choice(samples)
        return damage(content, rng)

    fuzz(damaged, lambda path: resumes(*search, path), ".ckpt")
