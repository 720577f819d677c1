"""Discrete spaces under constraints. docs/benchmarks/rules.md gives the method."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numba
import numpy as np
from scipy import optimize, sparse

import heritable as hb
from heritable.strategies import LabelSearch

SEEDS = range(101, 110)
INSTANCE = 11


class Problem(NamedTuple):
    """`judge` returns a point's cost, and an array that is at most 0 where the rules hold."""

    judge: Callable
    space: Any
    weight: float  # the middle one of the penalties that are tried


def roster(rng):
    """Nurses by days, each off or on one of three shifts: the shifts that they dislike."""
    nurses, days = 12, 14
    dislike = rng.integers(0, 10, (nurses, days, 4))
    wanted = rng.integers(2, 4, (days, 3))

    def judge(x):
        cost = 0
        missing = wanted.copy()
        broken = np.zeros((nurses, 3))
        for nurse in range(nurses):
            worked = in_a_row = 0
            for day in range(days):
                shift = x[nurse, day]
                cost += dislike[nurse, day, shift]
                in_a_row = in_a_row + 1 if shift else 0
                if shift:
                    worked += 1
                    missing[day, shift - 1] -= 1
                    broken[nurse, 0] += day > 0 and shift < x[nurse, day - 1]  # too short a rest
                    broken[nurse, 1] += in_a_row > 4
            broken[nurse, 2] = 8 * worked - 80  # hours
        return float(cost), np.concatenate((missing.ravel().astype(np.float64), broken.ravel()))

    return Problem(judge, hb.Choice(range(4), size=(nurses, days)), 10)


def timetable(rng):
    """Exams in slots with limited seats and no clashes: students' exams that lie close."""
    exams, slots = 70, 12
    one, other = rng.integers(exams, size=(2, 450))
    shared = rng.integers(1, 12, 450) * (one != other)
    sitting = rng.integers(20, 200, exams)
    seats = 1.1 * sitting.sum() / slots
    strain = 16 >> np.arange(slots)

    def judge(x):
        cost = 0
        broken = np.zeros(2 * slots)
        for pair in range(len(one)):
            apart = abs(x[one[pair]] - x[other[pair]])
            if apart:
                cost += shared[pair] * strain[apart]
            else:
                broken[x[one[pair]]] += shared[pair] > 0
        broken[slots:] = -seats
        for exam in range(exams):
            broken[slots + x[exam]] += sitting[exam]
        return float(cost), broken

    return Problem(judge, hb.Choice(range(slots), size=exams), 200)


def partition(rng):
    """Edges cut when a geometric graph is split into six parts of nearly equal weight."""
    places = rng.random((150, 2))
    ends, others = np.nonzero(np.triu(np.linalg.norm(places[:, None] - places, axis=2) < 0.14, 1))
    weights = rng.integers(1, 10, 150)
    most = np.ceil(1.03 * weights.sum() / 6)

    def judge(x):
        cut = 0
        for edge in range(len(ends)):
            cut += x[ends[edge]] != x[others[edge]]
        excess = np.full(6, -most)
        for node in range(150):
            excess[x[node]] += weights[node]
        return float(cut), excess

    return Problem(judge, hb.Choice(range(6), size=150), 4)


def assignment(rng):
    """Jobs for agents with limited hours, where the quicker agent is the dearer."""
    hours = rng.integers(1, 101, (60, 6))
    price = 111 - hours + rng.integers(-10, 11, (60, 6))
    limits = np.floor(0.8 * hours.sum(axis=0) / 6)

    def judge(x):
        cost = 0
        excess = -limits
        for job in range(60):
            cost += price[job, x[job]]
            excess[x[job]] += hours[job, x[job]]
        return float(cost), excess

    return Problem(judge, hb.Choice(range(6), size=60), 10)


def depot_data(rng):
    sites, shops = rng.uniform(0, 100, (15, 2)), rng.uniform(0, 100, (80, 2))
    demand = rng.integers(5, 36, 80)
    capacity = rng.integers(150, 320, 15)
    rent = rng.integers(600, 1400, 15)
    haulage = np.rint(np.linalg.norm(shops[:, None] - sites, axis=2) * demand[:, None] / 8)
    return demand, capacity, rent, haulage


def depots(rng):
    """Shops served from depots of limited capacity: haulage, and the rent of those in use."""
    demand, capacity, rent, haulage = depot_data(rng)

    def judge(x):
        cost = 0.0
        load = np.zeros(15)
        for shop in range(80):
            depot = x[shop]
            cost += haulage[shop, depot] + (rent[depot] if load[depot] == 0 else 0)
            load[depot] += demand[shop]
        return cost, load - capacity

    return Problem(judge, hb.Choice(range(15), size=80), 30)


def time_windows(rng):
    """A tour that must reach each stop in its window, and waits where it is early."""
    stops = 50
    places = rng.uniform(0, 100, (stops + 1, 2))  # the last is home
    minutes = np.rint(np.linalg.norm(places[:, None] - places, axis=2))
    route = np.append(stops, rng.permutation(stops))  # one that meets every window
    arrivals = np.zeros(stops)
    arrivals[route[1:]] = np.cumsum(minutes[route[:-1], route[1:]])
    opens = arrivals - rng.uniform(0, 350, stops).round()
    closes = arrivals + rng.uniform(0, 350, stops).round()

    def judge(order):
        length = clock = 0.0
        here = stops
        late = np.zeros(stops)
        for stop in order:
            length += minutes[here, stop]
            clock = max(clock + minutes[here, stop], opens[stop])
            late[stop] = clock - closes[stop]
            here = stop
        return length + minutes[here, stops], late

    return Problem(judge, hb.Permutation(stops), 16)


def knapsacks(rng):
    """Items that each use ten resources, of which a quarter is to hand: the value left behind."""
    uses = rng.integers(1, 1000, (100, 10))
    values = np.rint(uses.mean(axis=1) + 500 * rng.random(100))
    limits = np.floor(uses.sum(axis=0) / 4)

    def judge(x):
        left = 0.0
        excess = -limits
        for item in range(100):
            if x[item]:
                for resource in range(10):
                    excess[resource] += uses[item, resource]
            else:
                left += values[item]
        return left, excess

    return Problem(judge, hb.Bits(100), 12)


def bins(rng):
    """Parcels in vans of several sizes: the hire of those in use."""
    volumes = rng.integers(10, 60, 60)
    capacity = rng.integers(100, 250, 24)
    hire = np.rint(capacity * rng.uniform(0.8, 1.2, 24))

    def judge(x):
        load = np.zeros(24)
        for parcel in range(60):
            load[x[parcel]] += volumes[parcel]
        return (hire * (load > 0)).sum(), load - capacity

    return Problem(judge, hb.Choice(range(24), size=60), 20)


def covering(rng):
    """Stations such that each of 100 districts has one of its eight nearest: their price."""
    price = rng.integers(10, 100, 200)
    nearest = rng.integers(200, size=(100, 8))

    def judge(x):
        cost = 0.0
        for station in range(200):
            cost += price[station] * x[station]
        uncovered = np.ones(100)
        for district in range(100):
            for station in nearest[district]:
                uncovered[district] -= x[station]
        return cost, uncovered

    return Problem(judge, hb.Bits(200), 60)


def staffing(rng):
    """How many begin at each hour of two days, for eight hours: wages, where demand must be met."""
    wage = rng.integers(80, 120, 48)
    demand = rng.integers(8, 24, 48).astype(np.float64)

    def judge(x):
        cost = 0.0
        missing = demand.copy()
        for start in range(48):
            cost += wage[start] * x[start]
            for hour in range(start, start + 8):
                missing[hour % 48] -= x[start]
        return cost, missing

    return Problem(judge, hb.Integers(0, 9, size=48), 150)


PROBLEMS = (roster, timetable, partition, assignment, depots, time_windows, knapsacks)
HELD_OUT = (bins, covering, staffing)


@cache
def compiled(make, instance):
    problem = make(np.random.default_rng(instance))
    return problem._replace(judge=numba.njit(problem.judge))


def constrained(problem, **options):
    """The cost of the answer, or infinity if it breaks a rule."""

    def fitness(x):
        cost, excess = problem.judge(x)
        return hb.Outcome(cost, constraints=excess)

    result = hb.minimize(fitness, problem.space, progress=False, **options)
    return result.fun if result.feasible else np.inf


@cache
def with_penalty(judge, weight):
    @numba.njit
    def penalised(x):
        cost, excess = judge(x)
        for amount in excess:
            cost += weight * max(amount, 0.0)
        return cost

    return penalised


def penalised(problem, weight, **options):
    fitness = with_penalty(problem.judge, weight)
    cost, excess = problem.judge(hb.minimize(fitness, problem.space, progress=False, **options).x)
    return cost if excess.max() <= 0 else np.inf


def summary(costs):
    broken = np.isinf(costs).sum()
    return f"{np.median(costs):,.0f}" + (f" ({broken})" if broken else "")


def comparison(budget):
    yield ["Problem", "Space", "constraints=", "Best penalty", "Its weight", "Ratio"]
    for make in PROBLEMS + HELD_OUT:
        problem = compiled(make, INSTANCE)
        ours = [constrained(problem, max_evals=budget, seed=seed) for seed in SEEDS]
        by_weight = {
            weight: [penalised(problem, weight, max_evals=budget, seed=seed) for seed in SEEDS]
            for weight in problem.weight * 2.0 ** np.arange(-2, 3)
        }
        weight, theirs = min(by_weight.items(), key=lambda item: np.median(item[1]))
        name = make.__name__.replace("_", " ").capitalize()
        ratio = f"{np.median(ours) / np.median(theirs):.3f}"
        space = type(problem.space).__name__
        yield [name, space, summary(ours), summary(theirs), f"{weight:g}", ratio]


def least_for_depots(instance):
    """By HiGHS. The variables are a bit for each shop and depot, and then one for each depot."""
    demand, capacity, rent, haulage = depot_data(np.random.default_rng(instance))
    shops, sites = map(sparse.eye, haulage.shape)
    served = sparse.kron(shops, np.ones((1, len(rent))))
    load = sparse.kron(demand[None], sites)
    depot_of = sparse.kron(np.ones((len(demand), 1)), sites)
    rows = [
        [served, None],
        [load, -sparse.diags(capacity * 1.0)],
        [sparse.eye(haulage.size), -depot_of],
    ]
    matrix = sparse.bmat(rows)
    is_equality = np.arange(matrix.shape[0]) < len(demand)
    rules = optimize.LinearConstraint(matrix, np.where(is_equality, 1, -np.inf), is_equality)
    costs = np.append(haulage, rent)
    return optimize.milp(costs, constraints=rules, integrality=1, bounds=(0, 1)).fun


def depot_gaps():
    setups = {
        "30,000": {"max_evals": 30_000},
        "300,000": {"max_evals": 300_000},
        "300,000, no regrouping": {
            "max_evals": 300_000,
            "algorithm": LabelSearch(regrouping=False),
        },
    }
    yield ["Instance", "Optimum", *setups]
    for instance in range(INSTANCE, INSTANCE + 5):
        problem = compiled(depots, instance)
        least = least_for_depots(instance)
        cells = []
        for options in setups.values():
            gaps = [constrained(problem, seed=seed, **options) / least - 1 for seed in SEEDS[:5]]
            cells.append(f"{np.median(gaps):.1%} ({max(gaps):.1%})")
        yield [instance, f"{least:,.0f}", *cells]


TABLES = {
    "rules-short": lambda: comparison(20_000),
    "rules-long": lambda: comparison(100_000),
    "rules-depots": depot_gaps,
}
