from types import SimpleNamespace

import numpy as np
import pytest

from heritable import theory
from heritable.theory.landscapes import BIMODAL, DECEPTIVE, JUMPED, Jumper

GENE = SimpleNamespace(bits=3, low=0.0, high=1.0, mutates=True)


def test_coded_rates_on_the_bimodal_landscape():
    run = theory.Model(6, mutation=GENE, crossover=GENE).trajectory(None, BIMODAL, 200)
    assert run.traits.shape == (201, 64)
    assert run.mutation_rate[[0, 50]] == pytest.approx([0.5, 0], abs=1e-3)
    assert run.crossover_rate[[0, 200]] == pytest.approx([0.5, 0.4715], abs=5e-5)
    assert run.traits[-1, 10:12].sum() == pytest.approx(1)
    assert run.mean_fitness[[0, -1]] == pytest.approx([BIMODAL.mean(), 10])


def test_fixed_rates_on_the_bimodal_landscape():
    run = theory.Model(6, mutation=0.01, crossover=0.8).trajectory(None, BIMODAL, 200)
    assert run.traits[-1, 10:12].sum() == pytest.approx(0.85, abs=0.01)
    assert run.mutation_rate == pytest.approx(0.01)
    assert run.crossover_rate == pytest.approx(0.8)


def test_trait_frequencies_start_with_uniform_rate_genes():
    start = theory.Model(6, mutation=GENE).population(np.eye(64)[49]).reshape(64, 8)
    assert start[49] == pytest.approx(1 / 8)
    assert start.sum() == pytest.approx(1)


def test_a_run_continues_from_its_final_frequencies():
    model = theory.Model(6, mutation=GENE, crossover=0.5)
    rest = model.trajectory(model.trajectory(None, DECEPTIVE, 3).final, DECEPTIVE, 4)
    assert rest.traits == pytest.approx(model.trajectory(None, DECEPTIVE, 7).traits[3:])


def test_each_generation_faces_its_own_landscape():
    run = theory.Model(1).trajectory(None, lambda generation, traits: [1, generation + 2], 3)
    assert run.traits[:, 1] == pytest.approx([1 / 2, 2 / 3, 6 / 7, 24 / 25])
    assert run.mean_fitness[:2] == pytest.approx([1.5, 7 / 3])


def test_the_jumper_jumps_once_and_can_be_used_again():
    gene = SimpleNamespace(bits=3, low=0.005, high=1.0, mutates=True)
    model = theory.Model(6, mutation=gene, crossover=gene, tournament=5)
    jumper = Jumper()
    run = model.trajectory(None, jumper, 60)
    assert 3 <= jumper.jumped_at <= 5
    assert jumper.jumped_at == np.argmax(run.traits[:, 10:12].sum(axis=1) >= 0.6)
    assert run.traits[-1, 63] > 0.9
    assert model.trajectory(None, jumper, 60).traits == pytest.approx(run.traits)

    delayed = Jumper(not_before=50)
    run = model.trajectory(None, delayed, 60)
    assert delayed.jumped_at == 50
    assert run.mutation_rate[51:].max() > 1.2 * run.mutation_rate[50]


def test_steady_state_without_crossover_is_the_leading_eigenvector():
    values, vectors = np.linalg.eig(theory.point_mutation(6, 0.05) * JUMPED)
    leading = vectors[:, values.real.argmax()].real
    steady = theory.Model(6, mutation=0.05).steady_state(None, JUMPED)
    assert steady == pytest.approx(leading / leading.sum(), abs=1e-9)


def test_crossover_gives_the_deceptive_landscape_two_steady_states():
    model = theory.Model(6, mutation=0.01, crossover=0.8)
    for peak in (0, 63):
        steady = model.steady_state(np.eye(64)[peak], DECEPTIVE)
        assert steady.argmax() == peak
        assert model.step(steady, DECEPTIVE) == pytest.approx(steady, abs=1e-11)


def test_a_rare_invader_is_not_mistaken_for_rest():
    assert theory.Model(1).steady_state([1, 1e-30], [1, 2]) == pytest.approx([0, 1], abs=1e-9)


def test_a_cycle_has_no_steady_state():
    with pytest.raises(RuntimeError, match="no steady state within 50"):
        theory.Model(1, mutation=1).steady_state([1, 0], [1, 1], max_generations=50)


def test_bad_runs_are_refused():
    with pytest.raises(ValueError, match="evolve"):
        theory.Model(22).trajectory(None, np.ones(2**22), 1000)
    with pytest.raises(ValueError, match="generations must be"):
        theory.Model(6).trajectory(None, BIMODAL, -1)
    with pytest.raises(ValueError, match="fitness must be 64 numbers"):
        theory.Model(6).trajectory(None, lambda generation, traits: [1, 2], 1)
    with pytest.raises(ValueError, match="fixed table"):
        theory.Model(6).steady_state(None, Jumper())
