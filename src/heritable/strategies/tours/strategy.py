"""The order of work: opening tours, kicks on the best of them, then ever larger populations."""

import numpy as np

from heritable.checks import one_of, whole
from heritable.distances import Distances
from heritable.native import Int32s, Ints, compiled, python
from heritable.operators.stage import Rate
from heritable.pool import Batch, Pool, copy_words
from heritable.strategies.base import Algorithm, CompiledStrategy, Streaming, Task
from heritable.strategies.initial import NO_ROW, InitialPoints
from heritable.strategies.migration import Individuals, adopt_best_migrant
from heritable.strategies.tours.chains import MOST_LINKS
from heritable.strategies.tours.crossover import EdgeAssembly
from heritable.strategies.tours.founders import Founders
from heritable.strategies.tours.frequencies import EdgeFrequencies
from heritable.strategies.tours.greedy import greedy_tour
from heritable.strategies.tours.local_search import FEWEST_CITIES, LinKernighan
from heritable.strategies.tours.neighbours import Neighbours
from heritable.strategies.tours.population import NOTHING, OUTSIDER, TourPopulation
from heritable.strategies.tours.stops import Stops
from heritable.strategies.tours.tolls import with_tolls

_MOST_CITIES_TO_BREED = 15_000  # beyond this, one founder takes too long for one ask
_MOST_MEMBERS, _MOST_STORED_CITIES = 1000, 4_000_000
_KICKING_PER_CANDIDATE = 20  # work per city
_MOST_WORK_PER_ASK, _MOST_CITIES_MATED_PER_ASK = 500_000, 200_000
_MOST_REPAIRED = 8
_OPENER = NOTHING - 1


class Tours(Algorithm):
    """Edge assembly crossover and Lin-Kernighan search: the default for a `TSP`.

    population: the size of the first population, which doubles at each restart; 0 for only kicks.
    children: the most that one mating compares.
    kicking: the work spent on a single tour before breeding begins, in moves looked at per city.
        Above 1,000 cities it grows with their number, as a population then takes longer to pay.
    links: the most 3-opt moves in one chain, while kicking.
    keeps_diversity: choose a child by its gain per loss of edge entropy, not by its gain alone.
    """

    def __init__(
        self,
        population: int = 30,
        children: int = 15,
        kicking: int = 1000,
        links: int = 5,
        keeps_diversity: bool = True,
    ) -> None:
        self.population = whole("population", population, 0, _MOST_MEMBERS)
        self.children = whole("children", children, 1, 1000)
        self.kicking = whole("kicking", kicking, 0, 10**6)
        self.links = whole("links", links, 1, MOST_LINKS)
        self.keeps_diversity = one_of("keeps_diversity", keeps_diversity, (True, False))

    def start(self, task: Task) -> CompiledStrategy:
        if task.maximizing or not isinstance(task.structure, Distances):
            raise ValueError("algorithm Tours() needs a TSP problem to minimise")
        return _TourSearch(self, task)


class _TourSearch(Streaming):
    """Distances decide what is worth asking for, and scores decide what is kept."""

    pool: Pool
    stops: Stops
    search: LinKernighan
    population: TourPopulation
    links: int
    kicking: int
    label: int  # the first of two columns: a candidate's role, and the era it was asked in
    mutation: Rate
    crossing: Rate
    initial: InitialPoints
    repaired: int  # how many of those are asked for again, with their stray cities moved
    opener: Int32s  # the greedy tour, or the champion from before a change
    has_opener: bool
    opened: int  # counts the opening candidates after the initial tours
    champion: int  # the row of the best tour
    has_champion: bool
    kicks_champion: bool  # whether the local search started from the best opening tour
    kicked: int  # work

    most_carried = 1  # populations are founded afresh, so only the champion would be used

    takes_migrants = True

    def __init__(self, settings: Tours, task: Task) -> None:
        self.pool = task.pool
        self.largest_batch = task.batch_size or 1
        self.stops = stops = Stops(task.pool, task.structure)
        pool = task.pool
        rng = task.rng(0)
        count = stops.count
        distances = stops.distances if stops.distances.symmetric else with_tolls(stops.distances)
        neighbours = Neighbours(distances, rng.key)
        self.initial = InitialPoints(task)
        self.opener = np.zeros(count, np.int32)
        self.repaired = min(len(task.initial), _MOST_REPAIRED)
        self.search = LinKernighan(neighbours, rng)
        self.links = settings.links
        self.kicking = settings.kicking * count * max(count // 1000, 1)

        breeds = settings.population > 0 and count <= _MOST_CITIES_TO_BREED
        most = min(_MOST_MEMBERS, _MOST_STORED_CITIES // task.space.length + 2) if breeds else 0
        frequencies = EdgeFrequencies(count if breeds else 0, most, neighbours.symmetric)
        crossover = EdgeAssembly(
            neighbours, frequencies, rng, settings.children, settings.keeps_diversity
        )
        founders = Founders(self.search, self.opener.copy(), rng)
        self.population = TourPopulation(stops, founders, crossover, (settings.population, most))
        self.champion = int(pool.claim_rows(1)[0])
        self.label = pool.claim_columns(2)
        self.mutation = Rate(1.0)
        self.crossing = Rate(0.0)
        self.rates = {"mutation_rate": self.mutation, "crossover_rate": self.crossing}

    @compiled
    def ask(self, batch: Batch) -> None:
        pool, population = self.pool, self.population
        batch.count = self.largest_batch
        for row in batch.rows:
            role = OUTSIDER
            is_given = self.initial.write(row)
            if is_given:
                role = _OPENER
                self.stops.from_genome(row)
            elif self.opened <= self.repaired:
                role = self._open(row)
            elif self.stops.count < FEWEST_CITIES:  # which have at most six tours
                self.search.ring.store(self.stops.tour(row))
                self.search.rng.shuffle(self.stops.tour(row))
            elif self.kicked < self.kicking or not (len(population.rows) and self.has_champion):
                self._kick(row)
            else:
                role = self._breed(row)
            if not is_given:
                self.stops.to_genome(row)
            pool.floats(row)[self.label] = role
            pool.floats(row)[self.label + 1] = population.era

    @compiled(inline=True)
    def _open(self, row: int) -> int:
        """The first initial tours with their stray cities moved, and then the opener."""
        tour = self.stops.tour(row)
        if self.opened < self.repaired:
            copy_words(self.initial.points[self.opened], self.pool.genome(row))
            self.stops.from_genome(row)
            self.search.load(tour)
            if len(tour) >= FEWEST_CITIES:
                self.search.relocate()
        else:
            if not self.has_opener:
                self._build_opener()
            self.search.load(self.opener)
        self.search.ring.store(tour)
        self.opened += 1
        return _OPENER

    @python
    def _build_opener(self) -> None:
        """It waits for the initial tours, which may already be good enough."""
        self.opener[:] = self.population.founders.guide[:] = greedy_tour(self.search.neighbours)
        self.has_opener = True

    @compiled(inline=True)
    def _kick(self, row: int) -> None:
        tour = self.stops.tour(row)
        if self.has_champion and not self.kicks_champion:
            self.search.load(self.stops.tour(self.champion))
            self.kicks_champion = True
        work = min(_KICKING_PER_CANDIDATE * len(tour), _MOST_WORK_PER_ASK // self.largest_batch + 1)
        self.search.iterate(self.links, work)
        self.search.ring.store(tour)
        self.kicked += work

    @compiled(inline=True)
    def _breed(self, row: int) -> int:
        tour = self.stops.tour(row)
        self.mutation.value = 0.0
        self.crossing.value = 1.0
        for _ in range(_MOST_CITIES_MATED_PER_ASK // (len(tour) * self.largest_batch) + 1):
            role = self.population.breed(self.champion, tour)
            if role != NOTHING:
                return role
        # There is nothing new, but the engine must get to look at its clock.
        self.pool.copy(self.champion, row)
        return OUTSIDER

    @compiled
    def tell(self, batch: Batch) -> None:
        pool = self.pool
        for i in range(batch.count):
            row = batch.rows[i]
            role = int(pool.floats(row)[self.label])
            era = pool.floats(row)[self.label + 1]
            if not self.has_champion or self.stops.better(row, self.champion):
                pool.copy(row, self.champion)
                self.has_champion = True
                self.kicks_champion &= role != _OPENER
            if era == self.population.era:
                self.population.admit(batch, i, role)
        self.count_told(batch.count)

    @compiled
    def forget_scores(self) -> None:
        self.population.disband(self.population.first_size)
        self.opened = self.kicked = 0
        if not self.has_champion:
            self.initial.start_over(NO_ROW)
        else:
            champion = self.stops.tour(self.champion)
            self.opened = self.repaired
            if not self.has_opener:
                self._build_opener()  # for the founders
            for i in range(len(champion)):
                self.opener[i] = champion[i]
        self.has_champion = self.kicks_champion = False
        self.mutation.value = 1.0
        self.crossing.value = 0.0

    @compiled
    def members(self, rows: Ints) -> int:
        rows[0] = self.champion
        for place in range(self.population.size):
            rows[place + 1] = self.population.rows[place]
        return self.population.size + 1 if self.has_champion else self.population.size

    def welcome(self, migrants: Individuals, batch: Batch) -> None:
        if adopt_best_migrant(self.pool, self.champion, migrants, batch):
            self.kicks_champion = False
