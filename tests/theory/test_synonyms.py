from types import SimpleNamespace

import numpy as np
import pytest

from heritable import theory
from heritable.theory import examples
from heritable.theory.examples import THREE_GENOTYPE_FITNESS as FITNESS
from heritable.theory.landscapes import BIMODAL


def test_three_genotype_worked_values():
    model = examples.three_genotypes(0.1, 0.01)
    history = theory.effective_history(model, None, FITNESS, 10)
    assert history.frequencies[1] == pytest.approx([0.363, 0.220, 0.417])
    assert history.frequencies[10] == pytest.approx([0.231993, 0.035310, 0.732696], abs=1e-6)
    assert history.effective[0] == pytest.approx([1.815, 1.100, 2.085])
    assert history.fitness == pytest.approx(np.tile([2, 1, 2], (10, 1)))
    assert model.steady_state(None, FITNESS) == pytest.approx(
        [0.050778, 0.014490, 0.934732], abs=1e-6
    )
    assert theory.symmetry_breaking(model, history.effective)[0] == pytest.approx([0.27, 0])
    assert model.trajectory(None, FITNESS, 0).mutation_rate == pytest.approx([0.04])


@pytest.mark.parametrize(("first", "others"), [(0.3, 0.05), (0, 0.5), (1, 1)])
def test_three_genotype_closed_forms(first, others):
    model = examples.three_genotypes(first, others)
    after = np.array([4 - 4 * first + 3 * others, 2 + 2 * first, 4 + 2 * first - 3 * others]) / 10
    assert model.step(None, FITNESS) == pytest.approx(after)
    assert model.effective_fitness(None, FITNESS) == pytest.approx(5 * after)


def test_synonyms_stay_equal_without_mutation():
    model = examples.three_genotypes(0, 0)
    assert model.steady_state(None, FITNESS) == pytest.approx([0.5, 0, 0.5], abs=1e-9)
    history = theory.effective_history(model, None, FITNESS, 5)
    assert theory.symmetry_breaking(model, history.average) == pytest.approx([0, 0])


def test_time_average_leaves_out_absent_generations():
    model = theory.MatrixModel([[0.5, 0, 0], [0.5, 1, 0], [0, 0, 1]], trait_of=[0, 0, 1])
    history = theory.effective_history(model, [1, 0, 0], [1, 1], 3)
    # The second genotype holds 0, 1/2, 3/4 and then 7/8.
    assert history.average == pytest.approx([0.5, (3 / 2 + 7 / 6) / 2, np.nan], nan_ok=True)
    gaps = theory.symmetry_breaking(model, history.effective[:2])
    assert gaps == pytest.approx(np.array([[0, np.nan], [1, np.nan]]), nan_ok=True)


def test_leucine_codons_with_more_silent_neighbours_do_better():
    silent = examples.silent_mutations()
    assert silent == {"CTA": 4, "CTG": 4, "CTT": 3, "CTC": 3, "TTA": 2, "TTG": 2}
    model = examples.leucine_codons(0.01)
    effective = dict(zip(examples.CODONS, model.effective_fitness(None, [0, 1]), strict=True))
    steady = dict(zip(examples.CODONS, model.steady_state(None, [0, 1]), strict=True))
    for values in (effective, steady):
        assert values["CTA"] == pytest.approx(values["CTG"])
        assert values["CTA"] > values["CTT"] > values["TTA"]


def test_gray_coding_as_a_map_agrees_with_the_bit_string_model():
    values = np.arange(64)
    value_of = np.argsort(values ^ (values >> 1))
    by_matrix = theory.MatrixModel(theory.point_mutation(6, 0.1), value_of).step(None, BIMODAL)
    assert by_matrix == pytest.approx(theory.Model(6, mutation=0.1).step(None, BIMODAL[value_of]))


def test_rate_genes_differ_in_effective_fitness_but_not_in_fitness():
    model = theory.Model(6, mutation=SimpleNamespace(bits=2, low=0, high=0.3, mutates=False))
    history = theory.effective_history(
        model, np.eye(64)[10], BIMODAL, 2, classes=model.mutation_gene_of
    )
    assert history.fitness[0] == pytest.approx([10] * 4)
    # With the gene frozen and no crossover, a class grows by the fitness of its mutants.
    mutants = [BIMODAL @ theory.point_mutation(6, rate)[:, 10] for rate in (0, 0.1, 0.2, 0.3)]
    assert history.effective[1] == pytest.approx(mutants)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([[1, 0]],), "square"),
        (([[0.9, 0.1], [0.3, 0.7]],), "column . of mutation sums to"),
        ((np.eye(3), [0, 2, 2]), "skips 1"),
        ((np.eye(2), [0.5, 1]), "trait_of must be 2 whole numbers"),
        ((np.eye(2), [0, -1]), "numbered from 0"),
    ],
)
def test_bad_models_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        theory.MatrixModel(*arguments)


def test_a_huge_matrix_is_refused():
    with pytest.raises(ValueError, match="limit of 8192"):
        theory.point_mutation(7, 0.1, letters=4)
