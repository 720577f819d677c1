"""The parts of the tour search, against sets of edges and tours measured afresh."""

from collections import Counter

import numpy as np
import pytest

from heritable.problems import TSP
from heritable.rng import Rng
from heritable.strategies.tours.crossover import EdgeAssembly
from heritable.strategies.tours.frequencies import EdgeFrequencies
from heritable.strategies.tours.greedy import greedy_tour
from heritable.strategies.tours.local_search import LinKernighan
from heritable.strategies.tours.neighbours import Neighbours
from heritable.strategies.tours.tolls import with_tolls


class Case:
    def __init__(self, count, symmetric):
        self.count, self.symmetric, self.rng = count, symmetric, np.random.default_rng(count)
        table = self.rng.random((count, count))
        self.problem = TSP(distances=table + table.T if symmetric else table)
        self.neighbours = Neighbours(self.problem.structure, 1)

    def crossover(self):
        frequencies = EdgeFrequencies(self.count, 2, self.symmetric)
        return EdgeAssembly(self.neighbours, frequencies, Rng(1), 10, True)

    def tour(self):
        return self.rng.permutation(self.count).astype(np.int32)

    def edge(self, a, b):
        return frozenset((a, b)) if self.symmetric else (a, b)

    def edges(self, tour):
        assert sorted(tour) == list(range(self.count))
        return {self.edge(tour[i - 1], tour[i]) for i in range(self.count)}


@pytest.fixture(params=[(n, s) for n in (5, 6, 9, 40) for s in (True, False)], ids=str)
def case(request):
    return Case(*request.param)


def test_the_greedy_tour_starts_with_the_shortest_edge(case):
    table = case.problem.distances + 9 * np.eye(case.count)
    shortest = np.unravel_index(table.argmin(), table.shape)
    assert case.edge(*shortest) in case.edges(greedy_tour(case.neighbours))


@pytest.mark.parametrize("links", [1, 5])
def test_kicks_and_chains_never_lengthen_a_tour(case, links):
    search, tour = LinKernighan(case.neighbours, Rng(1)), case.tour()
    search.load(tour)
    lengths = [case.problem(tour)]
    for _ in range(300):
        search.iterate(links, 100)
        search.ring.store(tour)
        lengths.append(case.problem(tour))
    assert np.diff(lengths).max() < 1e-9
    assert lengths[-1] < lengths[0]


def test_cycles_hold_each_differing_edge_once(case):
    cycles = case.crossover().cycles
    for _ in range(50):
        first, second = case.tour(), case.tour()
        cycles.find(first, second)
        dropped, added = [], []
        for start, stop in zip(cycles.bounds, cycles.bounds[1 : cycles.count + 1], strict=False):
            cities = first[cycles.ports[start:stop] // 2]
            dropped += map(case.edge, cities[::2], cities[1::2])
            added += map(case.edge, np.roll(cities[::2], -1), cities[1::2])
        assert Counter(dropped) == Counter(case.edges(first) - case.edges(second))
        assert Counter(added) == Counter(case.edges(second) - case.edges(first))


@pytest.mark.parametrize("is_member", [True, False])
def test_a_child_is_a_shorter_tour(case, is_member):
    crossover = case.crossover()
    born, child = 0, case.tour()
    for _ in range(100):
        first, second = case.tour(), case.tour()
        assert not crossover.mate(first, np.roll(first, 2), child, is_member)
        if crossover.mate(first, second, child, is_member):
            assert case.problem(child) < case.problem(first)
            born += 1
    assert born > 20


def test_the_frequencies_give_the_change_of_entropy(case):
    frequencies, tours = (
        EdgeFrequencies(case.count, 6, case.symmetric),
        [case.tour() for _ in range(6)],
    )
    for tour in tours:
        frequencies.count(tour, 1)
    frequencies.count(tours.pop(), -1)
    uses = Counter(edge for tour in tours for edge in case.edges(tour))
    for a, b in zip(tours[0], tours[0][1:], strict=False):
        count = uses[case.edge(a, b)]
        expected = count * np.log(count) - (count + 1) * np.log(count + 1)
        assert frequencies.entropy_change(a, b, 1) == pytest.approx(expected)


def test_tolls_change_all_tours_alike_and_spread_first_choices():
    case = Case(100, symmetric=False)
    unfair = TSP(distances=case.problem.distances + 5 * case.rng.random(100))
    tolled = TSP(distances=with_tolls(unfair.structure).table())
    tours = np.array([case.tour() for _ in range(20)])
    assert np.ptp(unfair(tours) - tolled(tours)) < 1e-9
    before, after = (len(set(Neighbours(p.structure, 1).cities[:, 0])) for p in (unfair, tolled))
    assert before < 20 < 70 < after
