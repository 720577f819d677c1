"""The default for trees beside DEAP. See docs/benchmarks/trees.md."""

import contextlib
import copy
import math
import random
import statistics
from collections.abc import Callable
from functools import partial
from itertools import product
from operator import add, and_, attrgetter, invert, mul, neg, or_, sub, xor
from typing import NamedTuple

import numpy as np

import heritable as hb
from benchmarks.speed import timed
from heritable.strategies import TreeSearch

FIRST_SEED = 101  # the design was tuned on those below 100
SOLVED = 1e-9
SHORT, LONG = 10_000, 50_000  # budgets


class Settings(NamedTuple):
    """Those of one of DEAP's examples."""

    population: int
    tournament: int
    crossover: float
    mutation: float
    founders: tuple[str, int, int]  # the function that makes them, and their heights
    branches: tuple[str, int, int]


MULTIPLEXER = Settings(40, 7, 0.8, 0.1, ("genFull", 2, 4), ("genGrow", 0, 2))
PARITY = Settings(300, 3, 0.5, 0.2, ("genFull", 3, 5), ("genGrow", 0, 2))
REGRESSION = Settings(300, 3, 0.5, 0.1, ("genHalfAndHalf", 1, 2), ("genFull", 0, 2))
ANT = Settings(300, 7, 0.5, 0.2, ("genFull", 1, 2), ("genFull", 0, 2))


class Problem(NamedTuple):
    functions: list[tuple[Callable, int]]
    inputs: list  # the variables' values
    constants: list
    error: Callable  # from the tree's value to a number whose least is 0
    settings: Settings


def choose(condition, yes, no):
    return condition & yes | ~condition & no


def boolean(functions, inputs, rule, settings):
    """Each input is one integer, with a bit for each case. The constant -1 is true in all."""
    cases = [[case >> i & 1 for i in range(inputs)] for case in range(2**inputs)]
    *columns, wanted = (
        sum(int(bit) << i for i, bit in enumerate(column))
        for column in [*zip(*cases, strict=True), map(rule, cases)]
    )
    mask = 2 ** len(cases) - 1
    return Problem(
        functions, columns, [0, -1], lambda value: ((value ^ wanted) & mask).bit_count(), settings
    )


def number(bits):
    return sum(bit << i for i, bit in enumerate(bits))


def divide(a, b):
    return np.where(b == 0, 1.0, np.divide(a, b))


def regression(formula, variables, low, high, constants=(-1.0, 0.0, 1.0)):
    """The error is the root mean square over 20 points a variable, in standard deviations."""
    inputs = list(np.random.default_rng(0).uniform(low, high, (variables, 20 * variables)))
    wanted = formula(*inputs)
    scale = math.sqrt(len(wanted)) * wanted.std()
    functions = [(add, 2), (sub, 2), (mul, 2), (divide, 2), (neg, 1), (np.cos, 1), (np.sin, 1)]

    def error(value):
        misses = value - wanted
        total = math.sqrt(misses @ misses) / scale
        return total if total < 1e9 else 1e9

    return Problem(functions, inputs, list(constants), error, REGRESSION)


class Ant:
    """It has 300 moves to eat a winding trail with gaps, on a torus (after Jefferson's ant)."""

    SIDE, MOVES, HEADINGS = 32, 300, (1, 32, -1, -32)

    def __init__(self, seed):
        rng, self.trail, place, heading = random.Random(seed), set(), 0, 0
        while len(self.trail) < 50:
            heading = (heading + rng.choice([0, 1, 3])) % 4
            place += self.HEADINGS[heading] * rng.choice([0, 0, 0, 1])
            for _ in range(rng.randint(2, 5)):
                place += self.HEADINGS[heading]
                self.trail.add(place % self.SIDE**2)

    def uneaten(self, program):
        """A program is a turn (1 or 3), a step (0), a list to do in order or a pair to choose."""
        food, place, heading, moves, stack = set(self.trail), 0, 0, self.MOVES, []
        while moves and food:
            step = stack.pop() if stack else program
            ahead = (place + self.HEADINGS[heading]) % self.SIDE**2
            if type(step) is tuple:
                stack.append(step[ahead not in food])
            elif type(step) is list:
                stack += step[::-1]
            else:
                moves, heading, place = moves - 1, (heading + step) % 4, place if step else ahead
                food.discard(place)
        return len(food)


def ant(seed):
    functions = [(lambda *two: two, 2), (lambda *two: [*two], 2), (lambda *three: [*three], 3)]
    return Problem(functions, [0, 1, 3], [], Ant(seed).uneaten, ANT)


WITH_IF = [(and_, 2), (or_, 2), (invert, 1), (choose, 3)]
WITH_XOR = [(and_, 2), (or_, 2), (xor, 2), (invert, 1)]
REALS = [hb.Reals(-5, 5)]
MULTIPLEXER_11 = partial(boolean, WITH_IF, 11, lambda b: b[3 + number(b[:3])], MULTIPLEXER)
FRESH = {
    "Even parity of 6 bits": partial(boolean, WITH_XOR, 6, lambda b: 1 - sum(b) % 2, PARITY),
    "Even parity of 10 bits": partial(boolean, WITH_XOR, 10, lambda b: 1 - sum(b) % 2, PARITY),
    "Majority of 7 bits": partial(boolean, WITH_IF, 7, lambda b: sum(b) > 3, MULTIPLEXER),
    "Comparison of two 4-bit numbers": partial(
        boolean, WITH_XOR, 8, lambda b: number(b[:4]) < number(b[4:]), PARITY
    ),
    "x⁵ - 2x³ + x": partial(regression, lambda x: x**5 - 2 * x**3 + x, 1, -1, 1),
    "sin(x) + sin(x + x²)": partial(regression, lambda x: np.sin(x) + np.sin(x + x * x), 1, -1, 1),
    "2 sin(x) cos(y)": partial(regression, lambda x, y: 2 * np.sin(x) * np.cos(y), 2, -1, 1),
    "log(x + 1) + log(x² + 1)": partial(
        regression, lambda x: np.log((x + 1) * (x * x + 1)), 1, 0, 2, REALS
    ),
    "3.2xy / (1.7 + z²)": partial(
        regression, lambda x, y, z: 3.2 * x * y / (1.7 + z * z), 3, -2, 2, REALS
    ),
    "Ant on a trail": partial(ant, 1),
}


def ours(problem, budget, seed, max_size=100, algorithm=None):
    """The least error, and the evaluations spent."""
    names = [f"x{i}" for i in range(len(problem.inputs))]
    space = hb.Tree(problem.functions, names + problem.constants, max_size)
    with np.errstate(all="ignore"):
        result = hb.minimize(
            lambda tree: problem.error(tree(*problem.inputs)),
            space,
            algorithm=algorithm,
            max_evals=budget,
            target=SOLVED,
            seed=seed,
        )
    return result.fun, result.nfev


class Finished(Exception):
    pass


def primitives_of(problem):
    from deap import gp

    primitives = gp.PrimitiveSet("", len(problem.inputs))
    for place, (function, arity) in enumerate(problem.functions):
        primitives.addPrimitive(function, arity, f"f{place}")
    for constant in problem.constants:
        if isinstance(constant, hb.Reals):
            draw = partial(random.uniform, constant.low[0], constant.high[0])
            primitives.addEphemeralConstant("constant", draw)
        else:
            primitives.addTerminal(constant)
    return primitives


def run_deap(fitness, primitives, settings, budget, seed):
    """`eaSimple` for as many generations as it takes, with the usual limit of 17 on height."""
    from deap import algorithms, base, gp, tools

    class Fitness(base.Fitness):
        weights = (-1.0,)

    class Individual(gp.PrimitiveTree):
        def __init__(self, nodes):
            super().__init__(nodes)
            self.fitness = Fitness()

    def evaluate(individual):
        errors.append(fitness(individual))
        if errors[-1] <= SOLVED or len(errors) == budget:
            raise Finished
        return (errors[-1],)

    founder, branch = (
        partial(getattr(gp, name), min_=least, max_=most) for name, least, most in settings[-2:]
    )
    toolbox, limited, errors = base.Toolbox(), gp.staticLimit(attrgetter("height"), 17), []
    toolbox.register("evaluate", evaluate)
    toolbox.register("select", tools.selTournament, tournsize=settings.tournament)
    toolbox.register("mate", limited(gp.cxOnePoint))
    toolbox.register("mutate", limited(partial(gp.mutUniform, expr=branch, pset=primitives)))
    random.seed(seed)
    population = [Individual(founder(primitives)) for _ in range(settings.population)]
    rates = settings.crossover, settings.mutation
    with contextlib.suppress(Finished), np.errstate(all="ignore"):
        algorithms.eaSimple(population, toolbox, *rates, 10**9, verbose=False)
    return min(errors), len(errors)


def deap(problem, budget, seed):
    primitives = primitives_of(problem)
    named = primitives.context | dict(zip(primitives.arguments, problem.inputs, strict=True))

    def error(individual):
        stack = []  # `gp.compile` gives the same value, in several times as long
        for node in reversed(individual):
            if node.arity:
                stack.append(named[node.name](*[stack.pop() for _ in range(node.arity)]))
            else:
                stack.append(named.get(node.value, node.value))
        return problem.error(stack[0])

    return run_deap(error, primitives, problem.settings, budget, seed)


def outcomes(search, problem, budget, runs, **options):
    return [search(problem, budget, FIRST_SEED + run, **options) for run in range(runs)]


def rank(run):
    """Runs that solved the problem compare by their evaluations, and others by their errors."""
    error, spent = run
    return max(error, SOLVED), spent


def median(runs):
    error, spent = statistics.median_low(map(rank, runs))
    return f"{spent:,}" if error == SOLVED else f"error {error:.3g}"


def multiplexer():
    problem, searches = MULTIPLEXER_11(), {}
    for size in 40, 1000:
        own = problem._replace(settings=MULTIPLEXER._replace(population=size))
        searches[f"DEAP, population {size:,}"] = outcomes(deap, own, LONG, 9)
    for size in 50, 100, 1000:
        searches[f"heritable, `max_size={size}`"] = outcomes(ours, problem, LONG, 21, max_size=size)
    yield "Search", "Runs solved", "Median run", "Evaluations per solution"
    for name, runs in searches.items():
        solved, spent = sum(error == 0 for error, _ in runs), sum(spent for _, spent in runs)
        each = f"{spent // solved:,}" if solved else f"over {spent:,}"
        yield name, f"{solved} of {len(runs)}", median(runs), each


def fresh():
    variants = {
        "Default": None,
        "Champion only": TreeSearch(front=False),
        "Front only": TreeSearch(lineage=False),
        "`GA()`": hb.GA(),
    }
    yield "Problem", "DEAP", *variants
    for name, make in FRESH.items():
        settings = make(), SHORT, 9
        own = (outcomes(ours, *settings, algorithm=variant) for variant in variants.values())
        yield name, *map(median, [outcomes(deap, *settings), *own])


ARITHMETIC = Problem([(add, 2), (sub, 2), (mul, 2)], [0.5, 0.25], [], abs, REGRESSION)
HEIGHTS = {50: (4, 5), 500: (8, 8)}  # of full trees with about so many nodes


def microseconds(run, count):
    """For each of the `count` things that `run` does: the median over three seeds."""
    seconds = (timed(run, FIRST_SEED + seed)[0] for seed in range(3))
    return 1e6 * statistics.median(seconds) / count


def search_times(nodes):
    """The fitness only keeps trees near a size, so all the time is the library's own."""
    sizes, primitives = [], primitives_of(ARITHMETIC)

    def misfit(tree):
        sizes.append(len(tree))
        return 1 + max(abs(sizes[-1] - 1.1 * nodes), nodes / 10)

    space = hb.Tree(ARITHMETIC.functions, ["x", "y"], 2 * nodes)
    settings = REGRESSION._replace(founders=("genFull", *HEIGHTS[nodes]))
    for count, run in [
        (2_000, partial(run_deap, misfit, primitives, settings, 2_000)),
        (20_000, lambda seed: hb.minimize(misfit, space, max_evals=20_000, seed=seed)),
    ]:
        sizes.clear()
        yield microseconds(run, count), f" ({statistics.mean(sizes):.0f} nodes)"


def call_times(nodes, calls):
    """From a new tree to its last value, on the same trees."""
    from deap import gp

    random.seed(FIRST_SEED)
    primitives = primitives_of(ARITHMETIC)
    trees = [gp.PrimitiveTree(gp.genFull(primitives, *HEIGHTS[nodes])) for _ in range(20)]
    functions = {f"f{i}": function for i, function in enumerate(ARITHMETIC.functions)}
    space = hb.Tree(functions, primitives.arguments, 2 * nodes)
    expressions = [space.parse(str(tree)) for tree in trees]

    def run(prepare, originals, seed):
        for function in map(prepare, originals):
            for _ in range(calls):
                function(0.5, 0.25)

    for way in (partial(gp.compile, pset=primitives), trees), (copy.copy, expressions):
        yield microseconds(partial(run, *way), len(trees)), ""


def speed():
    yield "Work", "Nodes", "DEAP", "heritable", "Times as fast"
    works = {"The search, per evaluation": search_times}
    for name, calls in {"once": 1, "20 times": 20, "2,000 times": 2_000}.items():
        works[f"Calling a new tree {name}"] = partial(call_times, calls=calls)
    for (name, times), nodes in product(works.items(), HEIGHTS):
        theirs, own = times(nodes)
        cells = (f"{time:,.{int(time < 100)}f}{note}" for time, note in (theirs, own))
        yield name, nodes, *cells, f"{theirs[0] / own[0]:.1f}"


TABLES = {
    "trees-multiplexer": multiplexer,
    "trees-fresh": fresh,
    "trees-speed": speed,
}
