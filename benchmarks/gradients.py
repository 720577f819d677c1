"""Fitness with a gradient, beside SciPy's L-BFGS-B and SLSQP with the same gradients."""

import contextlib
import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
from scipy import optimize

import heritable as hb

SEEDS = range(201, 206)  # the design was tuned on lower ones
ACCURACY = 1e-6  # of the least score, or of 1
EQUALITY_SLACK, INEQUALITY_SLACK = 1e-4, 1e-7


@dataclass
class Problem:
    function: Callable  # returns the score and its gradient
    size: int
    low: float
    high: float
    constraints: list = field(default_factory=list)


def rosenbrock(size):
    return Problem(lambda x: (optimize.rosen(x), optimize.rosen_der(x)), size, -2, 2)


def quadratic(size, condition, bound=5):
    """Rotated. With a bound of 1, about a third of the bounds hold at the optimum."""
    rng = np.random.default_rng(0)
    rotation = np.linalg.qr(rng.normal(size=(size, size)))[0]
    hessian = rotation * np.geomspace(1, condition, size) @ rotation.T
    centre = rng.normal(size=size)

    def function(x):
        gradient = hessian @ (x - centre)
        return (x - centre) @ gradient / 2, gradient

    return Problem(function, size, -bound, bound)


def logistic(size):
    rng = np.random.default_rng(0)
    data = rng.normal(size=(2 * size, size)) * np.geomspace(0.1, 1, size)
    data *= np.sign(data @ rng.normal(size=size) + rng.normal(size=2 * size))[:, None]

    def function(w):
        margins = data @ w
        pulls = np.exp(-np.logaddexp(0, margins))
        return np.logaddexp(0, -margins).sum() + w @ w / 2, w - pulls @ data

    return Problem(function, size, -5, 5)


def denoising(size):
    """Smoothed total variation."""
    rng = np.random.default_rng(0)
    signal = np.repeat(rng.uniform(0, 1, size // 100), 100) + 0.2 * rng.normal(size=size)

    def function(x):
        jumps = np.diff(x)
        lengths = np.hypot(jumps, 0.01)
        pulls = np.diff(jumps / lengths, prepend=0, append=0)
        return np.sum((x - signal) ** 2) / 2 + lengths.sum(), x - signal - pulls

    return Problem(function, size, 0, 1)


def obstacle(side):
    """A loaded membrane over a floor, which most of it comes to rest on."""

    def function(x):
        height = np.pad(x.reshape(side, side), 1, constant_values=1)
        around = height[:-2, 1:-1] + height[2:, 1:-1] + height[1:-1, :-2] + height[1:-1, 2:]
        stretch = np.sum(np.diff(height, axis=0) ** 2) + np.sum(np.diff(height, axis=1) ** 2)
        load = 50 / side**2
        return stretch / 2 + load * x.sum(), 4 * x - around.ravel() + load

    return Problem(function, side**2, 0, 1)


def layout(points):
    """Points that are joined by springs and drawn outwards, each within a disc about their mean."""
    rng = np.random.default_rng(0)
    springs = np.triu(rng.random((points, points)) < 4 / points, 1) * 1.0
    springs += springs.T
    laplacian = np.diag(springs.sum(axis=1)) - springs
    anchors = 4 * rng.normal(size=(points, 2))

    def function(x):
        at = x.reshape(-1, 2)
        score = np.sum(at * (laplacian @ at)) + np.sum((at - anchors) ** 2)
        return score, 2 * (laplacian @ at + at - anchors).ravel()

    def radii(x):
        return np.sum(x.reshape(-1, 2) ** 2, axis=1)

    owners = np.repeat(np.eye(points), 2, axis=1)
    disc = optimize.NonlinearConstraint(radii, -np.inf, 1, jac=lambda x: 2 * owners * x)
    balance = optimize.LinearConstraint(np.tile(np.eye(2), points), 0, 0)
    return Problem(function, 2 * points, -2, 2, [disc, balance])


def chain(joints):
    """It hangs between two hooks, and no link may stretch."""
    links = np.diff(np.eye(joints + 2), axis=0)

    def spans(x):
        return links @ np.vstack([[-0.5, 0], x.reshape(-1, 2), [0.5, 0]]) * (joints + 1) / 1.5

    def jac(x):
        slopes = 2 * links[:, 1:-1, None] * spans(x)[:, None] * (joints + 1) / 1.5
        return slopes.reshape(joints + 1, -1)

    lengths = optimize.NonlinearConstraint(lambda x: np.sum(spans(x) ** 2, 1), -np.inf, 1, jac=jac)
    weights = np.tile([0.0, 1.0], joints)
    return Problem(lambda x: (weights @ x, weights), 2 * joints, -1, 1, [lengths])


def within_a_ball(problem, radius):
    ball = optimize.NonlinearConstraint(lambda x: x @ x, -np.inf, radius**2, jac=lambda x: 2 * x)
    return replace(problem, constraints=[ball])


def entropy(size):
    """The most even weights that have ten given moments."""
    rng = np.random.default_rng(0)
    moments = rng.normal(size=(10, size))
    wanted = moments @ rng.uniform(0.1, 2, size) ** 2
    matches = optimize.LinearConstraint(moments, wanted, wanted)
    return Problem(lambda x: (x @ np.log(x), 1 + np.log(x)), size, 1e-3, 10, [matches])


def cantilever(size):
    """Svanberg's beam: the least mass for a given deflection."""
    loads = np.diff(np.linspace(0, 1, size + 1) ** 3)
    sag = optimize.NonlinearConstraint(
        lambda x: loads @ x**-3, -np.inf, 1, jac=lambda x: -3 * loads * x**-4
    )
    return Problem(lambda x: (x.sum(), np.ones(size)), size, 0.05, 5, [sag])


def rastrigin(size):
    rng = np.random.default_rng(0)
    rotation = np.linalg.qr(rng.normal(size=(size, size)))[0]
    centre = rng.uniform(-2, 2, size)

    def function(x):
        z = rotation @ (x - centre)
        slopes = 2 * z + 20 * np.pi * np.sin(2 * np.pi * z)
        return np.sum(z**2 + 10 - 10 * np.cos(2 * np.pi * z)), slopes @ rotation

    return Problem(function, size, -5, 5)


def styblinski(size):
    return Problem(
        lambda x: (np.sum(x**4 - 16 * x**2 + 5 * x) / 2, 2 * x**3 - 16 * x + 2.5), size, -5, 5
    )


def cluster(atoms):
    """Lennard-Jones."""

    def function(x):
        at = x.reshape(-1, 3)
        gaps = at[:, None] - at
        squares = np.sum(gaps**2, axis=2) + np.diag(np.full(atoms, np.inf)) + 1e-12
        sixth = squares**-3
        pulls = (24 * sixth - 48 * sixth**2) / squares
        return 2 * np.sum(sixth**2 - sixth), np.einsum("ij,ijk->ik", pulls, gaps).ravel()

    return Problem(function, 3 * atoms, -2, 2)


def spins(size):
    """Angles with random couplings."""
    couplings = np.triu(np.random.default_rng(0).normal(size=(size, size)), 1)
    couplings += couplings.T

    def function(x):
        twice = 2 * (x[:, None] - x)
        field = couplings * np.cos(twice + 3 * np.sin(x[:, None]) * np.sin(x))
        pull = couplings * np.sin(twice + 3 * np.sin(x[:, None]) * np.sin(x))
        slopes = 2 * (pull.sum(0) - pull.sum(1)) - 3 * np.cos(x) * ((pull + pull.T) @ np.sin(x))
        return field.sum(), slopes

    return Problem(function, size, -4, 4)


def circles(count):
    """The largest sum of radii in a square."""
    first, second = np.triu_indices(count, 1)
    apart = np.eye(count)[first] - np.eye(count)[second]

    def gaps(x):
        across, up, radii = x.reshape(3, -1)
        return np.hypot(apart @ across, apart @ up) - abs(apart) @ radii

    def jac(x):
        offsets = x.reshape(3, -1)[:2] @ apart.T
        across, up = offsets / (np.hypot(*offsets) + 1e-300)
        return np.hstack([across[:, None] * apart, up[:, None] * apart, -abs(apart)])

    sides = np.kron([[1, 0, -1], [0, 1, -1], [-1, 0, -1], [0, -1, -1]], np.eye(count))
    walls = optimize.LinearConstraint(sides, np.repeat([0, -1], 2 * count), np.inf)
    weights = np.repeat([0, 0, -1.0], count)
    constraints = [optimize.NonlinearConstraint(gaps, 0, np.inf, jac=jac), walls]
    return Problem(lambda x: (weights @ x, weights), 3 * count, 0, 1, constraints)


def powell(size):
    """Its Hessian is singular at the optimum."""
    mix = np.array([[1, 10, 0, 0], [0, 0, 1, -1], [0, 1, -2, 0], [1, 0, 0, -1]])
    weights, powers = np.array([1, 5, 1, 10]), np.array([2, 2, 4, 4])

    def function(x):
        z = x.reshape(-1, 4) @ mix.T
        return np.sum(weights * z**powers), ((weights * powers * z ** (powers - 1)) @ mix).ravel()

    return Problem(function, size, -4, 5)


def portfolio(size):
    """The least variance for a given return."""
    rng = np.random.default_rng(0)
    loadings = rng.normal(size=(size, 10))
    covariance = loadings @ loadings.T + np.diag(rng.uniform(1, 30, size))
    rules = [
        optimize.LinearConstraint(np.ones(size), 1, 1),
        optimize.LinearConstraint(rng.normal(size=size), 1, np.inf),
    ]
    return Problem(lambda x: (x @ covariance @ x, 2 * covariance @ x), size, 0, 0.2, rules)


def ackley(size):
    centre = np.random.default_rng(0).uniform(-10, 10, size)

    def function(x):
        z = x - centre
        radius = np.sqrt(np.mean(z**2)) + 1e-300
        funnel, ripples = np.exp(-radius / 5), np.exp(np.mean(np.cos(2 * np.pi * z)))
        slopes = 4 * funnel * z / radius + 2 * np.pi * ripples * np.sin(2 * np.pi * z)
        return 20 + np.e - 20 * funnel - ripples, slopes / size

    return Problem(function, size, -30, 30)


def centres(count):
    """Those of k-means, for as many clumps in the plane."""
    rng = np.random.default_rng(0)
    data = np.repeat(rng.uniform(-9, 9, (count, 2)), 10, axis=0)
    data += 0.3 * rng.normal(size=data.shape)

    def function(x):
        at = x.reshape(-1, 2)
        nearest = np.sum((data[:, None] - at) ** 2, axis=2).argmin(axis=1)
        gaps = at[nearest] - data
        return np.sum(gaps**2), 2 * (np.eye(count)[nearest].T @ gaps).ravel()

    return Problem(function, 2 * count, -10, 10)


SMOOTH = {
    "Rosenbrock, 10": lambda: rosenbrock(10),
    "Rosenbrock, 100": lambda: rosenbrock(100),
    "Quadratic, 200": lambda: quadratic(200, 1e4),
    "Quadratic at bounds, 200": lambda: quadratic(200, 1e3, bound=1),
    "Logistic regression, 500": lambda: logistic(500),
    "Denoising, 5,000": lambda: denoising(5000),
    "Obstacle, 2,500": lambda: obstacle(50),
    "Layout, 300 with 152 constraints": lambda: layout(150),
    "Quadratic, 200 with 1": lambda: within_a_ball(quadratic(200, 1e4), 13),
    "Rosenbrock, 50 with 1": lambda: within_a_ball(rosenbrock(50), 6),
    "Chain, 40 with 21": lambda: chain(20),
    "Entropy, 100 with 10": lambda: entropy(100),
    "Cantilever, 100 with 1": lambda: cantilever(100),
    "Powell's singular, 1,000 †": lambda: powell(1000),
    "Portfolio, 200 with 2 †": lambda: portfolio(200),
}
RUGGED = {
    "Rotated Rastrigin, 10": (lambda: rastrigin(10), 3000),
    "Styblinski-Tang, 50": (lambda: styblinski(50), 3000),
    "Lennard-Jones, 60": (lambda: cluster(20), 5000),
    "Spins, 30": (lambda: spins(30), 3000),
    "Circles, 36 with 114 constraints": (lambda: circles(12), 1000),
    "Ackley, 30 †": (lambda: ackley(30), 3000),
    "k-means, 40 †": (lambda: centres(20), 3000),
}


class Spent(BaseException):
    pass


class Calls:
    """Counts them, and keeps the least feasible score after each."""

    def __init__(self, problem, most, goal=-math.inf):
        self.problem = problem
        self.most = most
        self.goal = goal
        self.count = 0
        self.least = math.inf

    def __call__(self, x):
        if self.count >= self.most or self.least <= self.goal:
            raise Spent
        self.count += 1
        score, gradient = self.problem.function(x)
        if score < self.least and all(holds(one, x) for one in self.problem.constraints):
            self.least = score
        return score, gradient


def holds(constraint, x):
    values = constraint.A @ x if hasattr(constraint, "A") else constraint.fun(x)
    slack = np.where(constraint.lb == constraint.ub, EQUALITY_SLACK, INEQUALITY_SLACK)
    return np.all((constraint.lb - slack <= values) & (values <= constraint.ub + slack))


def start_of(problem, rng):
    return rng.uniform(problem.low, problem.high, problem.size)


def ours(calls, seed):
    problem = calls.problem

    def fitness(x):
        score, gradient = calls(x)
        return hb.Outcome(score, gradient=gradient)

    with contextlib.suppress(Spent):
        hb.minimize(
            fitness,
            hb.Reals(problem.low, problem.high, size=problem.size),
            constraints=problem.constraints,
            initial=start_of(problem, np.random.default_rng(seed)),
            max_evals=calls.most,
            seed=seed,
        )
    return calls


def scipy(calls, seed, restarts=True):
    """SLSQP under constraints, and else L-BFGS-B. On smooth problems they must not stop early."""
    problem = calls.problem
    rng = np.random.default_rng(seed)
    options = {"maxiter": 10**5} | ({} if restarts else {"ftol": 1e-14})
    if not (restarts or problem.constraints):
        options["gtol"] = 0
    with contextlib.suppress(Spent):
        while restarts or not calls.count:
            optimize.minimize(
                calls,
                start_of(problem, rng),
                jac=True,
                method="SLSQP" if problem.constraints else "L-BFGS-B",
                bounds=[(problem.low, problem.high)] * problem.size,
                constraints=problem.constraints,
                options=options,
            )
    return calls


def calls_to_solve(problem, seed):
    """Ours and SciPy's, from one start, to near where SciPy ends."""
    least = scipy(Calls(problem, 3000), seed, restarts=False).least
    goal = least + ACCURACY * max(abs(least), 1)
    runs = ours(Calls(problem, 3000, goal), seed), scipy(Calls(problem, 3000, goal), seed, False)
    return [run.count if run.least <= goal < math.inf else math.inf for run in runs]


def smooth():
    yield ["Problem and variables", "Ours", "SciPy", "Ratio"]
    for name, build in SMOOTH.items():
        own, peer = np.median([calls_to_solve(build(), seed) for seed in SEEDS], axis=0)
        yield [name, f"{own:,.0f}", f"{peer:,.0f}", f"{own / peer:.2f}"]


def rugged():
    yield ["Problem and variables", "Calls", "Ours", "SciPy, restarted"]
    for name, (build, budget) in RUGGED.items():
        cells = []
        for run in ours, scipy:
            scores = [run(Calls(build(), budget), seed).least for seed in SEEDS]
            error = np.std(scores, ddof=1) / math.sqrt(len(SEEDS))
            cells.append(f"{np.mean(scores):.4g} ± {error:.3f}")
        yield [name, f"{budget:,}", *cells]


TABLES = {"gradients-smooth": smooth, "gradients-rugged": rugged}
