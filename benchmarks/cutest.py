"""CUTEst's constrained problems as black boxes. See docs/benchmarks/constraints.md."""

import contextlib
import warnings
from functools import cache

import numpy as np
from scipy.optimize import NonlinearConstraint, minimize

import heritable as hb

# Thirty others served in the design.
NAMES = """ALSOTAME AVGASB CAMSHAPE DEGENLPB DEMBO7 EIGMINA EQC HATFLDH HIMMELP2 HIMMELP3 HIMMELP4
HIMMELP5 HIMMELP6 HS18 HS19 HS21 HS23 HS30 HS35I HS36 HS41 HS54 HS59 HS65 HS66 HS67 HS69 HS72 HS75
HS76I HS81 HS84 HS96 HS98 HS99 HS102 HS104 HS114 HS116 JANNSON4 LEWISPOL QC QCNEW READING4 READING5
ROBOT SCW1 SOSQP1 STNQP1 STNQP2 SVANBERG SYNTHES3 TWOBARS ZECEVIC2 ZECEVIC3 ZECEVIC4"""
SEEDS = (301, 302)
GAP = 1e-3


class Spent(BaseException):
    """No optimiser catches it."""


@cache
def load(name):
    from optiprofiler.problem_libs.s2mpj.s2mpj_tools import s2mpj_load

    return s2mpj_load(name)


class BlackBox:
    """A point counts once, however often it is asked about."""

    def __init__(self, name, calls, digits):
        self.problem = load(name)
        self.budget = calls * (self.problem.n + 1)
        self.digits = digits
        self.seen = {}
        self.least = np.inf

    def __call__(self, x):
        if x.tobytes() not in self.seen:
            if len(self.seen) == self.budget:
                raise Spent
            self.seen[x.tobytes()] = self._outputs(x.copy())
        return self.seen[x.tobytes()]

    def _outputs(self, x):
        p = self.problem
        cost = np.array([p.fun(x)])
        inequalities = np.append(p.aub @ x - p.bub, p.cub(x) if p.m_nonlinear_ub else [])
        equalities = np.append(p.aeq @ x - p.beq, p.ceq(x) if p.m_nonlinear_eq else [])
        if (inequalities <= 1e-6).all() and (abs(equalities) <= 1e-4).all():
            self.least = np.fmin(self.least, cost[0])
        return [self._rounded(part) for part in (cost, inequalities, equalities)]

    def _rounded(self, values):
        if not self.digits:
            return values
        return np.array([float(f"{value:.{self.digits}g}") for value in values])


def heritable(box, seed):
    def fitness(x):
        cost, inequalities, equalities = box(x)
        return hb.Outcome(
            cost[0],
            constraints=inequalities if len(inequalities) else None,
            equalities=equalities if len(equalities) else None,
        )

    space = hb.Reals(box.problem.xl, box.problem.xu)
    hb.minimize(fitness, space, max_evals=box.budget, seed=seed, progress=False)


def restart(box, seed, method, options):
    low, high = box.problem.xl, box.problem.xu
    rng = np.random.default_rng(seed)

    def part(index, scale=1.0):
        return lambda u: box(low + u.clip(0, 1) * (high - low))[index] / scale

    for _ in range(box.budget):
        start = rng.random(len(low))
        scale = max(abs(np.nan_to_num(part(0)(start)[0], nan=1, posinf=1)), 1e-8)
        constraints = [
            NonlinearConstraint(part(index), least, 0)
            for index, least in ((1, -np.inf), (2, 0))
            if len(part(index)(start))
        ]
        settings = {"method": method, "constraints": constraints, "options": options}
        with contextlib.suppress(ValueError, np.linalg.LinAlgError):
            minimize(part(0, scale), start, bounds=[(0, 1)] * len(low), **settings)


def slsqp(box, seed):
    steps = {"eps": 1e-3} if box.digits else {}
    restart(box, seed, "SLSQP", {"maxiter": 200, "ftol": 1e-9} | steps)


def cobyqa(box, seed):
    restart(box, seed, "COBYQA", {"initial_tr_radius": 0.2, "final_tr_radius": 1e-7})


def least_found(method, name, calls, digits, seed):
    box = BlackBox(name, calls, digits)
    with warnings.catch_warnings(), contextlib.suppress(Spent):
        warnings.simplefilter("ignore")
        method(box, seed)
    return box.least


def cutest():
    names = NAMES.split()
    methods = heritable, slsqp, cobyqa
    settings = {
        "20": (20, None, methods),
        "200": (200, None, methods[:2]),  # COBYQA's own time would be hours
        "50, outputs rounded to six digits": (50, 6, methods[:2]),
    }
    found = {
        (label, method): np.array(
            [[least_found(method, name, calls, digits, seed) for name in names] for seed in SEEDS]
        )
        for label, (calls, digits, entrants) in settings.items()
        for method in entrants
    }
    best = np.vstack(list(found.values())).min(axis=0)
    counts = best < np.inf
    goals = best[counts] + GAP * np.maximum(abs(best[counts]), 1)
    yield [f"Share of {counts.sum()} solved, by calls per variable", "heritable", "SLSQP", "COBYQA"]
    for label in settings:
        runs = [found.get((label, method)) for method in methods]
        yield [label, *("" if r is None else f"{(r[:, counts] <= goals).mean():.2f}" for r in runs)]


TABLES = {"cutest": cutest}
