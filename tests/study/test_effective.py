import io

import numpy as np
import pytest

import heritable as hb
from heritable import operators as op
from heritable import theory
from heritable.theory.landscapes import BIMODAL

SPACE = hb.BinaryCoded(0, 63, bits=6)


def run(meter, size, mutation=0.05, crossover=0.8, table=BIMODAL, search=hb.maximize, **options):
    ga = hb.GA(size, op.Roulette(), op.OnePoint(crossover), op.BitFlip(mutation), op.Generational())
    options = {"seed": 1, "max_generations": 4} | options
    return search(
        lambda x: table[np.rint(x).astype(int)],
        SPACE,
        algorithm=ga,
        vectorized=True,
        callback=meter,
        **options,
    )


def test_classes_of_a_rate_gene_match_the_exact_model():
    gene, meter = (
        hb.Coded(2, high=0.3),
        hb.EffectiveFitness.by_rate(edges=[0, 0.05, 0.15, 0.25, 0.3]),
    )
    run(meter, 200_000, gene)
    model = theory.Model(6, mutation=gene, crossover=0.8)
    exact = theory.effective_history(model, None, BIMODAL, 4, classes=model.mutation_gene_of)
    assert meter.fitness == pytest.approx(exact.fitness, rel=0.03)
    assert meter.effective.value == pytest.approx(exact.effective, rel=0.03)
    assert meter.shares.sum(axis=1) == pytest.approx(1)
    calm, *_, wild = meter.table()
    assert calm["effective fitness"].low > calm["fitness"]
    assert wild["effective fitness"].high < wild["fitness"]


def test_error_bars_of_a_schema_cover_the_exact_expectation_19_times_in_20():
    schema = theory.Schema("0#1###")
    meter, expected = hb.EffectiveFitness.by_schema(schema), []

    def both(result):
        meter(result)
        if result.nit < 4:
            people = [f"{round(x):06b}" for x in result.population]
            growth = schema.expected(people, result.scores, 0.05, 0.8) / schema.count(people)
            expected.append(result.scores.mean() * growth)

    for seed in range(100):
        run(both, 200, seed=seed)
    found = meter.effective[:, 0]
    assert np.mean((found.low < expected) & (expected < found.high)) == pytest.approx(
        0.95, abs=0.035
    )


@pytest.mark.parametrize(
    ("search", "table"),
    [(hb.maximize, BIMODAL), (hb.maximize, BIMODAL - 5), (hb.minimize, BIMODAL)],
)
def test_under_roulette_alone_effective_fitness_is_plain_fitness(search, table):
    meter = hb.EffectiveFitness.by_schema("00####", "1#####")
    run(meter, 20_000, 0, 0, table, search)
    for row in meter.table():
        found = row["effective fitness"]
        assert abs(found.value - row["fitness"]) < found.high - found.low < 0.2


def test_scoring_again_after_a_change_is_not_a_generation():
    meter = hb.EffectiveFitness({"all": lambda r: np.ones(len(r.scores), bool)})
    optimizer = hb.Optimizer(hb.Bits(5), "max", algorithm=hb.GA(10), seed=1)
    optimizer.run(lambda x: 1, max_generations=2, callback=meter)
    optimizer.changed()
    optimizer.run(lambda x: 7, max_generations=2, callback=meter)
    assert meter.generations.tolist() == [0, 1, 2, 3]
    assert meter.effective.value[:, 0].tolist() == [1, 1, 7, 7]


def test_absent_classes_and_unscored_members_are_left_out():
    meter = hb.EffectiveFitness.by_schema("0#####", "1#####")
    run(meter, 100, table=np.r_[BIMODAL[:32], np.full(32, np.nan)])
    assert [(row["class"], row["share"]) for row in meter.table()] == [("0#####", 1)]
    assert np.isnan(meter.effective.value[:, 1]).all()
    figure = meter.plot()
    figure.savefig(io.BytesIO())
    assert [label.get_text() for label in figure.axes[0].get_yticklabels()] == ["0#####"]


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: hb.EffectiveFitness.by_rate(edges=[0.5, 0.1]), "rising"),
        (lambda: hb.EffectiveFitness.by_schema(), "number of classes"),
        (lambda: hb.EffectiveFitness.by_rate().table(), "nothing is measured"),
        (lambda: run(hb.EffectiveFitness.by_rate("sigma"), 10), "'mutation_rate'"),
        (lambda: run(hb.EffectiveFitness.by_schema("1#"), 10), "2 symbols"),
        (lambda: run(hb.EffectiveFitness({"odd": lambda r: r.scores}), 10), "one bool per member"),
    ],
)
def test_mistakes_are_named(attempt, message):
    with pytest.raises(ValueError, match=message):
        attempt()
