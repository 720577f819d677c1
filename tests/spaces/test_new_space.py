"""A space that is defined here alone goes through a run, its print and its report."""

import numpy as np
import pytest

import heritable as hb
from heritable.native import Ints, Words, compiled
from heritable.native.machine import array_at, view
from heritable.rng import Rng
from heritable.spaces.base import INSIDE, INVALID, Measure, Space
from heritable.strategies.discrete.moves import COMPOUND, Moves
from heritable.strategies.mixed.search import MOVES

HOURS = 24
WANTED = np.array([23, 0, 7, 12, 18])


@compiled(inline=True)
def hours_in(genome: Words, length: int) -> Ints:
    return view(genome, 0, length, np.int64)


class Clocks(Space):
    """Hours of the day, where 23 is next to 0."""

    is_itemwise = True

    def __init__(self, count):
        self._lay_out(count, 64, np.dtype((np.int64, (count,))))

    def __repr__(self):
        return f"Clocks({self.length})"

    @property
    def neighbour_count(self):
        return 2 * self.length

    def new_measure(self):
        return AroundTheDial(self)

    @compiled
    def sample(self, genome: Words, rng: Rng) -> None:
        for i in range(self.length):
            hours_in(genome, self.length)[i] = rng.below(HOURS)

    @compiled
    def unpack(self, genome: Words, flat: int) -> None:
        for i in range(self.length):
            array_at(flat, self.length, np.int64)[i] = hours_in(genome, self.length)[i]

    @compiled
    def pack(self, flat: int, genome: Words) -> int:
        given = array_at(flat, self.length, np.int64)
        for i in range(self.length):
            if not 0 <= given[i] < HOURS:
                return INVALID
            hours_in(genome, self.length)[i] = given[i]
        return INSIDE


class AroundTheDial(Measure):
    @compiled
    def between(self, a: Words, b: Words) -> float:
        total = 0
        for i in range(self.length):
            gap = abs(hours_in(a, self.length)[i] - hours_in(b, self.length)[i])
            total += min(gap, HOURS - gap)
        return total / (self.length * HOURS / 2)


class Ticks(Moves):
    def __init__(self, site):
        super().__init__(site.pool, site.rng(), ["tick"], {"tick": 1.0}, 1, site.part)

    @compiled
    def mutate(self, row: int, idle: int) -> int:
        hours = hours_in(self.genome(row), self.length)
        i = self.rng.below(self.length)
        hours[i] = (hours[i] + 2 * self.rng.below(2) - 1) % HOURS
        return COMPOUND

    @compiled
    def apply(self, genome: Words, move: int) -> None:
        pass


def hours_apart(one, other=WANTED):
    gaps = abs(one - other)
    return np.minimum(gaps, HOURS - gaps).sum()


@pytest.fixture
def with_moves(monkeypatch):
    monkeypatch.setitem(MOVES, Clocks, Ticks)


@pytest.mark.usefixtures("with_moves")
def test_a_new_space_is_searched_shown_and_read_back(tmp_path):
    result = hb.minimize(hours_apart, Clocks(5), max_evals=1500, seed=1)
    assert result.x.tolist() == WANTED.tolist()
    assert "23 0 7 12 18  Clocks(5)" in str(result)
    assert list(result.importance()) == [f"x[{i}]" for i in range(5)]
    best, other = result.top(2, apart=0.1)["x"]
    assert hours_apart(best, other) >= 0.1 * 5 * HOURS / 2
    result.report(tmp_path / "run.html")
    assert "Score by variable" in (tmp_path / "run.html").read_text("utf-8")
    known = result.evaluations.to_pandas()
    assert hb.Optimizer(Clocks(5), known=known).result.x.tolist() == WANTED.tolist()


@pytest.mark.usefixtures("with_moves")
def test_a_new_space_is_searched_beside_numbers():
    space = {"hours": Clocks(5), "level": hb.Reals(-1, 1)}
    result = hb.minimize(
        lambda x: hours_apart(x["hours"]) + x["level"] ** 2, space, max_evals=3000, seed=1
    )
    assert result.fun < 1e-6


def test_a_ga_needs_only_the_operators_that_it_is_given():
    def tick(x, rng):
        return (x + rng.integers(-1, 2, len(x))) % HOURS

    algorithm = hb.GA(crossover=lambda a, b, rng: (a, b), mutation=tick)
    result = hb.minimize(hours_apart, Clocks(5), algorithm=algorithm, max_evals=2000, seed=1)
    assert result.fun <= 3


@pytest.mark.parametrize(
    ("algorithm", "lack"), [(None, "default moves"), (hb.GA(), "usual operators")]
)
def test_a_space_that_a_table_lacks_is_named(algorithm, lack):
    with pytest.raises(TypeError, match=f"no {lack} for Clocks"):
        hb.minimize(hours_apart, Clocks(5), algorithm=algorithm)
