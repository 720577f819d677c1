"""Gradients from the fitness, and Jacobians from SciPy's constraints."""

import numpy as np
import pytest
from scipy import optimize, sparse

import heritable as hb

SIZE = 60
BOX = hb.Reals(-5, 5, size=SIZE)
CENTRE = np.linspace(-1, 2, SIZE)
WEIGHTS = np.geomspace(1, 30, SIZE)


def bowl(x):
    return (x - CENTRE) ** 2 @ WEIGHTS


def slopes(x):
    return 2 * WEIGHTS * (x - CENTRE)


def with_gradient(gradient=slopes, score=bowl):
    return lambda x: hb.Outcome(score(x), gradient=gradient(x))


def ball(jac=lambda x: 2 * x):
    return optimize.NonlinearConstraint(lambda x: x @ x, -np.inf, 25, jac=jac)


def least_in_ball():
    """From the optimality conditions."""

    def point(multiplier):
        return WEIGHTS * CENTRE / (WEIGHTS + multiplier)

    return bowl(point(optimize.brentq(lambda m: point(m) @ point(m) - 25, 0, 1e3)))


@pytest.mark.parametrize("size", [10, 100])
def test_it_needs_about_the_calls_of_lbfgsb(size):
    start = np.tile([-1.2, 1.0], size // 2)
    scores = []

    def recorded(x):
        scores.append(optimize.rosen(x))
        return scores[-1], optimize.rosen_der(x)

    optimize.minimize(recorded, start, jac=True, method="L-BFGS-B", bounds=[(-2, 2)] * size, tol=0)
    calls = 1 + np.flatnonzero(np.array(scores) < 1e-8)[0]
    fitness = with_gradient(optimize.rosen_der, optimize.rosen)
    result = hb.minimize(fitness, [(-2, 2)] * size, initial=start, target=1e-8, seed=1)
    assert result.nfev <= 1.5 * calls
    assert result.notes == []
    assert "with gradients" in result.stages[-1].method


def test_thousands_of_variables_without_bounds_take_a_few_dozen_calls():
    centre = np.sin(np.arange(3000))
    fitness = with_gradient(
        lambda x: np.sinh(x - centre), lambda x: np.sum(np.cosh(x - centre) - 1)
    )
    assert (
        hb.minimize(fitness, hb.Reals(-np.inf, np.inf, size=3000), max_evals=50, seed=1).fun < 1e-8
    )


def test_it_finds_the_bounds_that_hold():
    result = hb.minimize(with_gradient(), hb.Reals(0, 1, size=SIZE), max_evals=70, seed=1)
    assert result.x == pytest.approx(CENTRE.clip(0, 1), abs=1e-5)


def test_maximize_takes_the_gradient_of_the_score():
    fitness = with_gradient(lambda x: -slopes(x), lambda x: -bowl(x))
    result = hb.maximize(fitness, BOX, max_evals=100, seed=1)
    assert result.fun > -1e-8
    assert result.notes == []


def test_a_dict_with_logarithms_steps_constants_and_a_matrix():
    space = {
        "fixed": hb.Reals(2, 2),
        "rate": hb.Reals(1e-4, 1e2, log=True),
        "width": hb.Reals(0, 10, step=0.001),
        "grid": hb.Reals(-5, 5, size=(6, 10)),
    }

    def fitness(p):
        grid, decades = p["grid"].ravel(), np.log(p["rate"] / 0.03)
        gradient = {
            "rate": 2 * decades / p["rate"],
            "width": 2 * (p["width"] - 7),
            "grid": slopes(grid).reshape(6, 10),
        }
        return hb.Outcome(bowl(grid) + decades**2 + (p["width"] - 7) ** 2, gradient=gradient)

    result = hb.minimize(fitness, space, max_evals=150, seed=1)
    assert result.fun < 1e-6
    assert result.notes == []


def test_choices_and_integers_need_no_slopes():
    def fitness(p):
        score = bowl(p["x"]) + (p["kind"] != "b") + abs(p["count"] - 3)
        return hb.Outcome(score, gradient={"x": slopes(p["x"])})

    space = {"x": BOX, "kind": hb.Choice(["a", "b", "c"]), "count": hb.Integers(0, 9)}
    result = hb.minimize(fitness, space, max_evals=600, seed=1)
    assert result.fun < 1e-8
    assert result.notes == []


def test_each_label_gets_a_descent_of_its_own():
    shifts = np.random.default_rng(0).uniform(-1.5, 1.5, (8, SIZE))

    def fitness(p):
        x = p["x"] - shifts[p["kind"]]
        return hb.Outcome(bowl(x) + 0.1 * p["kind"], gradient={"x": slopes(x)})

    space = {"x": BOX, "kind": hb.Choice(range(8))}
    for seed in 1, 2, 3:
        assert hb.minimize(fitness, space, max_evals=2000, seed=seed).x["kind"] == 0


@pytest.mark.parametrize("as_dict", [False, True])
def test_a_vectorised_fitness_gives_a_row_for_each_point(as_dict):
    def fitness(batch):
        x = batch["x"] if as_dict else batch
        return hb.Outcome(bowl(x), gradient={"x": slopes(x)} if as_dict else slopes(x))

    space = {"x": BOX} if as_dict else BOX
    options = {"vectorized": True, "target": 1e-8, "max_evals": 10**5}
    assert hb.minimize(fitness, space, seed=1, **options).nfev < 400


def test_arrays_of_other_libraries_in_single_precision():
    class Tensor:
        def __init__(self, values):
            self.tolist = np.float32(values).tolist

    fitness = with_gradient(lambda x: Tensor(slopes(x)), lambda x: Tensor(1 + bowl(x)))
    result = hb.minimize(fitness, BOX, max_evals=300, seed=1)
    assert result.fun < 1 + 1e-5
    assert result.notes == []


def test_ask_and_tell_with_a_reused_array():
    optimizer = hb.Optimizer(BOX, seed=1)
    gradient = np.zeros(SIZE)
    for _ in range(100):
        (x,) = optimizer.ask()
        gradient[:] = slopes(x)
        optimizer.tell([hb.Outcome(bowl(x), gradient=gradient)])
        gradient[:] = 0
    assert optimizer.result.fun < 1e-8


def test_workers_make_the_same_run():
    options = {"max_evals": 120, "seed": 1, "batch_size": 2, "constraints": ball()}
    alone = hb.minimize(with_gradient(), BOX, **options)
    assert hb.minimize(with_gradient(), BOX, workers=2, **options).fun == alone.fun
    assert alone.fun == pytest.approx(least_in_ball(), rel=1e-5)


def test_a_known_start_costs_no_differences():
    start = np.zeros(SIZE)
    result = hb.minimize(with_gradient(), BOX, known=([start], [bowl(start)]), max_evals=70, seed=1)
    assert result.fun < 1e-6


@pytest.mark.parametrize("constraints", [None, ball()])
@pytest.mark.parametrize("gradient", [slopes, lambda x: -slopes(x)])
def test_a_resume_is_exact(tmp_path, constraints, gradient):
    def run(steps, optimizer):
        for _ in range(steps):
            optimizer.run(with_gradient(gradient), constraints=constraints, max_evals=3)
        return optimizer

    def start(checkpoint=None):
        return hb.Optimizer(BOX, seed=1, changing=False, checkpoint=checkpoint)

    for _ in range(12):
        resumed = run(1, start(tmp_path / "run.ckpt")).result
    whole = run(12, start()).result
    assert resumed.evaluations["fun"].tolist() == whole.evaluations["fun"].tolist()
    assert resumed.notes == whole.notes


@pytest.mark.parametrize(
    "constraint",
    [
        ball(),
        ball(lambda x: sparse.csr_array(2 * x[None])),
        {"type": "ineq", "fun": lambda x, r: r - x @ x, "jac": lambda x, r: -2 * x, "args": (25,)},
        [ball(), optimize.Bounds(-4, 4)],
        hb.Guard(ball()),
    ],
)
def test_the_jac_of_a_constraint_saves_its_differences(constraint):
    options = {"constraints": constraint, "initial": np.zeros(SIZE), "max_evals": SIZE}
    result = hb.minimize(with_gradient(), BOX, seed=1, **options)
    assert result.fun == pytest.approx(least_in_ball(), rel=1e-5)
    assert result.notes == []


def test_a_linear_constraint_has_its_matrix():
    total = optimize.LinearConstraint(np.ones(SIZE), 0, 0)
    result = hb.minimize(with_gradient(), BOX, constraints=total, max_evals=SIZE, seed=1)
    assert result.fun == pytest.approx(CENTRE.sum() ** 2 / np.sum(1 / WEIGHTS), rel=1e-4)


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_a_chain_that_starts_far_outside_its_constraints_needs_fewer_calls_than_slsqp(seed):
    links = np.diff(np.eye(22), axis=0) * 14

    def spans(x):
        return links @ np.vstack([[-0.5, 0], x.reshape(-1, 2), [0.5, 0]])

    def jac(x):
        return (2 * links[:, 1:-1, None] * spans(x)[:, None]).reshape(21, -1)

    lengths = optimize.NonlinearConstraint(lambda x: np.sum(spans(x) ** 2, 1), -np.inf, 1, jac=jac)
    weights = np.tile([0.0, 1.0], 20)
    start = np.random.default_rng(seed).uniform(-1, 1, 40)
    peer = optimize.minimize(weights.dot, start, jac=lambda x: weights, constraints=lengths)
    options = {"constraints": lengths, "initial": start, "max_evals": peer.nfev, "seed": seed}
    result = hb.minimize(with_gradient(lambda x: weights, weights.dot), [(-1, 1)] * 40, **options)
    assert result.violation == 0
    assert result.fun == pytest.approx(peer.fun, rel=1e-5)


def test_a_constraint_without_a_jac_is_differenced_and_named():
    constraints = {"ball": lambda x: x @ x - 25}
    result = hb.minimize(with_gradient(), BOX, constraints=constraints, max_evals=2500, seed=1)
    assert result.fun == pytest.approx(least_in_ball(), rel=1e-4)
    assert result.notes == ["the gradient saved no calls, as 'ball' has no jac"]


def test_a_jac_is_not_called_without_a_gradient():
    hb.minimize(bowl, BOX, constraints=ball(lambda x: 1 / 0), max_evals=100, seed=1)


FIRST = np.arange(SIZE) == 0
WRONG = {
    "sign": lambda x: -slopes(x),
    "factor": lambda x: slopes(x) / 2,
    "zeros": lambda x: 0 * x,
    "order": lambda x: slopes(x)[::-1],
    "one is left out": lambda x: np.where(FIRST, 0, slopes(x)),
    "one is shifted": lambda x: slopes(x) + 0.2 * FIRST,
}


@pytest.mark.parametrize("seed", [1, 2, 3])
@pytest.mark.parametrize("mistake", WRONG)
def test_a_wrong_gradient_is_noted_and_spoils_nothing(mistake, seed):
    fitness = with_gradient(WRONG[mistake])
    result = hb.minimize(fitness, BOX, target=1e-8, max_evals=4000, seed=seed)
    assert result.fun <= 1e-8
    assert "gradient does not match the scores" in result.notes[0]
    assert result.notes[0] in str(result).replace("\n", " ")


def test_a_wrong_jac_is_named():
    constraints = {"ball": ball(lambda x: x)}
    result = hb.minimize(with_gradient(), BOX, constraints=constraints, max_evals=2500, seed=1)
    assert result.fun == pytest.approx(least_in_ball(), rel=1e-4)
    assert "the jac of 'ball' does not match" in result.notes[0]


RIGHT = {
    "kinks": (lambda x: abs(x - CENTRE).sum(), lambda x: np.sign(x - CENTRE)),
    "ripples": (
        lambda x: bowl(x) + np.sin(300 * x).sum(),
        lambda x: slopes(x) + 300 * np.cos(300 * x),
    ),
    "rounded scores": (lambda x: float(f"{1 + bowl(x):.5g}"), slopes),
    "single precision": (lambda x: bowl(np.float32(x)), slopes),
    "a large constant": (lambda x: 1e9 + bowl(x), slopes),
    "a solver's error": (lambda x: bowl(x) + 1e-4 * np.sin(1e9 * x.sum()), slopes),
}


@pytest.mark.parametrize("seed", [1, 2, 3])
@pytest.mark.parametrize("kind", RIGHT)
def test_a_right_gradient_is_not_blamed(kind, seed):
    score, gradient = RIGHT[kind]
    assert hb.minimize(with_gradient(gradient, score), BOX, max_evals=1500, seed=seed).notes == []


def test_only_the_slopes_that_are_nan_are_differenced():
    fitness = with_gradient(lambda x: np.where(FIRST, np.nan, slopes(x)))
    assert hb.minimize(fitness, BOX, max_evals=250, seed=1).fun < 1e-8


def test_a_gradient_of_nan_is_missing():
    result = hb.minimize(with_gradient(lambda x: np.nan * x), BOX, max_evals=4000, seed=1)
    assert result.fun < 1e-8
    assert "NaN" in result.notes[0]


def test_a_call_that_fails_may_give_any_gradient():
    def fitness(x):
        return hb.Outcome(np.nan, gradient=[]) if x[0] > 0.5 else with_gradient()(x)

    assert hb.minimize(fitness, BOX, max_evals=300, seed=1).fun < 1e-8


@pytest.mark.parametrize(
    ("space", "gradient", "complaint"),
    [
        (BOX, np.zeros(3), r"shape \(3,\); expected \(60,\)"),
        (BOX, 1.0, r"shape \(\); expected \(60,\)"),
        (BOX, "steep", "must hold real numbers"),
        (hb.Reals(0, 1, size=(2, 3)), np.zeros((3, 2)), r"expected \(2, 3\)"),
        ({"a": BOX}, np.zeros(SIZE), "must be a dict"),
        ({"a": BOX}, {"b": 0}, "'b', which is not a variable"),
        ({"a": BOX}, {"a": [1, 2]}, "for 'a' has shape"),
    ],
)
def test_a_wrong_shape_ends_the_run_with_its_result(space, gradient, complaint):
    scores = iter(range(100))

    def fitness(x):
        score = next(scores)
        return hb.Outcome(score, gradient=gradient if score == 5 else None)

    with pytest.raises(hb.FitnessError, match=complaint) as caught:
        hb.minimize(fitness, space, max_evals=50, expensive=False, changing=False, seed=1)
    assert caught.value.result.fun == 0


@pytest.mark.parametrize(
    ("space", "options", "reason"),
    [
        (BOX, {"algorithm": hb.GA()}, "algorithm="),
        (BOX, {"algorithm": hb.Islands(count=2)}, "algorithm="),
        (BOX, {"changing": True}, "changes"),
        (hb.Integers(0, 5, size=SIZE), {}, "no variable is a continuous real"),
        (hb.Bits(SIZE), {}, "no variable is a continuous real"),
        (hb.Shares(SIZE), {}, "no variable is a continuous real"),
    ],
)
def test_a_gradient_that_cannot_be_used_is_noted(space, options, reason):
    result = hb.minimize(with_gradient(), space, max_evals=300, seed=1, **options)
    assert any("gradient was not used" in note and reason in note for note in result.notes)


def test_a_front_notes_its_gradients():
    fitness = with_gradient(lambda x: [slopes(x), 2 * x], lambda x: (bowl(x), x @ x))
    front = hb.pareto(fitness, BOX, ["min", "min"], max_evals=300, seed=1)
    assert front.notes == ["the gradient was not used, as there are several objectives"]


def test_hops_find_the_best_of_many_basins():
    fitness = with_gradient(
        lambda x: 2 * x**3 - 16 * x + 2.5, lambda x: np.sum(x**4 - 16 * x**2 + 5 * x) / 2
    )
    result = hb.minimize(fitness, hb.Reals(-5, 5, size=15), max_evals=4000, seed=1)
    assert result.x == pytest.approx(np.full(15, -2.903534), abs=1e-5)
