"""One GA, written for each library, and the functions that it is timed on.

The GA is generational with no elite: tournaments of 3, 80% of pairs crossed, and on average one
mutation per child. Each `*_search` returns `run(generations, seed)`, which gives the best score.
"""

import random
from dataclasses import dataclass
from functools import cache, partial

import numba
import numpy as np

import heritable as hb
from heritable import operators as op

EDGE, STEP = 5.12, 0.1  # Rastrigin's bound, and the Gaussian step as a share of the range


@dataclass(frozen=True)
class Workload:
    kind: str  # onemax, rastrigin or tour
    genes: int
    population: int

    def __str__(self):
        return f"{self.kind} {self.genes:,} x {self.population:,}"

    @property
    def sign(self):
        """Fitness times this is to be minimised."""
        return -1 if self.kind == "onemax" else 1

    def pick(self, onemax, rastrigin, tour):
        return {"onemax": onemax, "rastrigin": rastrigin, "tour": tour}[self.kind]

    def space(self):
        n = self.genes
        return self.pick(hb.Bits(n), hb.Reals(-EDGE, EDGE, size=n), hb.Permutation(n))

    def start(self, seed):
        return self.space().random_points(self.population, np.random.default_rng(seed))

    def distances(self):
        return hb.problems.TSP.random(self.genes if self.kind == "tour" else 1).distances

    def numpy_fitness(self, batched):
        table, after = self.distances(), np.roll(np.arange(self.genes), -1)

        def rastrigin(x):
            return (x * x + 10 - 10 * np.cos(2 * np.pi * x)).sum(axis=-1)

        if batched:
            return self.pick(
                lambda x: x.sum(axis=1), rastrigin, lambda x: table[x, x[:, after]].sum(axis=1)
            )
        return self.pick(
            lambda x: np.count_nonzero(x), rastrigin, lambda x: table[x, x[after]].sum()
        )

    def numba_fitness(self):
        table = self.distances()

        def onemax(x):
            ones = 0
            for i in range(len(x)):
                ones += x[i] != 0
            return ones

        def rastrigin(x):
            total = 0.0
            for i in range(len(x)):
                total += x[i] ** 2 + 10 - 10 * np.cos(2 * np.pi * x[i])
            return total

        def tour(x):
            total = 0.0
            for i in range(len(x)):
                total += table[x[i - 1], x[i]]
            return total

        return numba.njit(self.pick(onemax, rastrigin, tour))


@cache
def over_batch(single):
    @numba.njit
    def many(rows):
        scores = np.empty(len(rows))
        for i in range(len(rows)):
            scores[i] = single(rows[i])
        return scores

    return many


def reference_ga(work, survival=None, reuse_scores=None):
    per_gene = 1 / work.genes
    return hb.GA(
        work.population,
        op.Tournament(3),
        work.pick(op.OnePoint, op.Uniform, op.Order)(rate=0.8),
        work.pick(op.BitFlip(per_gene), op.Gaussian(2 * EDGE * STEP, per_gene), op.Inversion(1)),
        survival or op.Generational(),
        reuse_scores,
    )


def heritable_search(work, fitness, batched, survival=None, threads=1, reuse_scores=None):
    if fitness is None:
        fitness = work.pick(hb.problems.OneMax, hb.problems.Rastrigin, None)(work.genes)
    optimize, space = hb.minimize if work.sign > 0 else hb.maximize, work.space()
    options = {"vectorized": batched, "threads": threads}
    options["algorithm"] = reference_ga(work, survival, reuse_scores)

    def run(generations, seed):
        # A steady state has generations of two, and reused scores are no evaluations.
        limit = {"max_generations": generations}
        if not reuse_scores:
            limit = {"max_evals": work.population * (generations + 1)}
        return optimize(fitness, space, seed=seed, progress=False, **limit, **options).fun

    return run


def genoxide_search(work, fitness, batched):
    """It does not evaluate a child that equals a parent."""
    import genoxide as gx

    n = work.genes
    genome, crossover, mutation = work.pick(
        (gx.Binary(n), gx.PointCrossover(1), gx.BitFlip(rate=1 / n)),
        (
            gx.Real((-EDGE, EDGE), length=n),
            gx.UniformCrossover(),
            gx.GaussianMutation(STEP, rate=1 / n),
        ),
        (gx.Permutation(n), gx.OrderCrossover(), gx.InversionMutation()),
    )
    if fitness is None:
        fitness = work.pick(gx.problems.binary.OneMax, gx.problems.Rastrigin, None)(n)
    settings = {
        "population_size": work.population,
        "select": gx.Tournament(3),
        "crossover": crossover,
        "crossover_rate": 0.8,
        "mutation": mutation,
        "scheme": gx.Generational(elitism=0),
        "objective": "minimize" if work.sign > 0 else "maximize",
    }

    def run(generations, seed):
        ga = gx.Ga(genome, seed=seed, **settings)
        return ga.run(fitness, generations=generations, batch=batched).best_fitness

    return run


def deap_search(work, fitness, batched):
    """`eaSimple`, with genomes as `array.array`, which DEAP copies fastest."""
    import array

    from deap import algorithms, base, creator, tools

    code = work.pick("b", "d", "q")
    if not hasattr(creator, "Cost"):
        creator.create("Cost", base.Fitness, weights=(-1,))
        for typecode in "bdq":
            creator.create(
                f"Array_{typecode}", array.array, typecode=typecode, fitness=creator.Cost
            )

    def costs(_, genomes):
        rows = np.frombuffer(b"".join(genomes), code).reshape(-1, work.genes)
        return [
            (work.sign * score,) for score in (fitness(rows) if batched else map(fitness, rows))
        ]

    per_gene = 1 / work.genes
    toolbox = base.Toolbox()
    toolbox.map, toolbox.evaluate = costs, None
    toolbox.select = partial(tools.selTournament, tournsize=3)
    toolbox.mate = work.pick(tools.cxOnePoint, partial(tools.cxUniform, indpb=0.5), tools.cxOrdered)
    toolbox.mutate = work.pick(
        partial(tools.mutFlipBit, indpb=per_gene),
        partial(tools.mutGaussian, mu=0, sigma=2 * EDGE * STEP, indpb=per_gene),
        tools.mutInversion,
    )

    def run(generations, seed):
        random.seed(seed)
        people = list(
            map(getattr(creator, f"Array_{code}"), work.start(seed).astype(code).tolist())
        )
        algorithms.eaSimple(people, toolbox, 0.8, 1, generations, verbose=False)
        return work.sign * min(person.fitness.values[0] for person in people)

    return run


def pymoo_search(work, fitness, batched):
    """Its GA keeps the best of parents and children. Duplicates are allowed, which is faster."""
    from pymoo.algorithms.soo.nonconvex.ga import GA
    from pymoo.core.problem import Problem
    from pymoo.operators.crossover import ox, pntx, ux
    from pymoo.operators.mutation import bitflip, gauss, inversion
    from pymoo.operators.selection.tournament import TournamentSelection
    from pymoo.optimize import minimize

    class Costs(Problem):
        def _evaluate(self, rows, out, *args, **kwargs):
            out["F"] = work.sign * np.array(fitness(rows) if batched else list(map(fitness, rows)))

    def lowest(people, entrants, **kwargs):
        return np.take_along_axis(entrants, people.get("F")[entrants].argmin(axis=1), axis=1)

    n = work.genes
    low, high = work.pick((0, 1), (-EDGE, EDGE), (0, n - 1))
    operators = {
        "selection": TournamentSelection(lowest, pressure=3),
        "crossover": work.pick(pntx.SinglePointCrossover, ux.UniformCrossover, ox.OrderCrossover)(
            prob=0.8
        ),
        "mutation": work.pick(
            bitflip.BitflipMutation(prob_var=1 / n),
            gauss.GaussianMutation(STEP, prob_var=1 / n),
            inversion.InversionMutation(prob=1.0),
        ),
    }

    def run(generations, seed):
        ga = GA(work.population, work.start(seed), eliminate_duplicates=False, **operators)
        found = minimize(Costs(n_var=n, xl=low, xu=high), ga, ("n_gen", generations + 1), seed=seed)
        return work.sign * found.F[0]

    return run


def pygad_search(work, fitness, batched):
    """At its fastest settings: every pair crosses, and exactly one gene is redrawn."""
    import pygad

    low, high = work.pick((0, 2), (-EDGE, EDGE), None)
    settings = {
        "fitness_func": lambda ga, x, index: -work.sign * fitness(x),
        "fitness_batch_size": work.population if batched else None,
        "gene_type": work.pick(np.int8, float, None),
        "num_parents_mating": work.population,
        "parent_selection_type": "tournament",
        "K_tournament": 3,
        "crossover_type": work.pick("single_point", "uniform", None),
        "mutation_num_genes": 1,
        "mutation_by_replacement": True,
        "random_mutation_min_val": low,
        "random_mutation_max_val": high,
        "keep_parents": 0,
        "keep_elitism": 0,
        "suppress_warnings": True,
    }

    def run(generations, seed):
        start = work.start(seed).astype(settings["gene_type"])
        ga = pygad.GA(generations, initial_population=start, random_seed=seed, **settings)
        ga.run()
        return -work.sign * max(ga.last_generation_fitness)

    return run
