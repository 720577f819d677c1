"""The Jacobian that a fit's errors need, if the search has left none at the answer."""

import numpy as np

from heritable.engine.rechecks.final import Evaluate
from heritable.engine.search import Search
from heritable.engine.slots import FINAL_CHECK
from heritable.engine.stopping import CALLBACK, MAX_EVALS, MAX_TIME, Limits
from heritable.native import FloatRows, WordRows
from heritable.pool import COST, VIOLATION, Pool
from heritable.results.uncertainty import Uncertainty
from heritable.spaces.box import Reals
from heritable.strategies.migration import order_of
from heritable.strategies.numeric.genes import Genes
from heritable.strategies.numeric.sqp.descent import Round
from heritable.strategies.numeric.sqp.fitting import Fitting
from heritable.strategies.numeric.sqp.region import OutputLimits, Region
from heritable.strategies.numeric.sqp.resolution import LADDER
from heritable.strategies.numeric.sqp.searcher import MOST_VARIABLES

# Shares of a run's evaluations: that is too small to matter, and that errors are worth at most.
_SLIGHT_SHARE, _GREATEST_SHARE = 0.04, 0.25
_STRICTNESS = 300  # where calls are plentiful, so that the errors get four digits right


def calls_for_jacobian(search: Search, limits: Limits) -> int:
    """How many to keep back for it; 0 if the run is to do without."""
    if not search.facts.has_residuals or search.facts.varies or not (genes := _genes(search)):
        return 0
    calls = len(genes.reals) + len(LADDER)
    return calls if limits.budget is None or calls <= _GREATEST_SHARE * limits.budget else 0


def linearise_answer(search: Search, limits: Limits, reason: int, evaluate: Evaluate) -> None:
    """`reason` is why the search has stopped."""
    pool, ledger = search.pool, search.ledger
    violation, cost = pool.scores[pool.best, [VIOLATION, COST]].tolist()
    calls = calls_for_jacobian(search, limits)
    if not 0 < calls <= limits.nfev - ledger.nfev or violation or not np.isfinite(cost):
        return
    if _is_wanted(search, reason, is_cheap=calls <= _SLIGHT_SHARE * ledger.nfev):
        _measure(search, limits, evaluate)


def _is_wanted(search: Search, reason: int, is_cheap: bool) -> bool:
    pool = search.pool
    if reason == CALLBACK or (reason == MAX_TIME and not is_cheap):
        return False
    if not (linearisation := pool.details.linearisation):
        return True
    # While the fit can still gain, Gauss-Newton steps make better use of scarce calls.
    is_scarce = reason == MAX_EVALS and not is_cheap
    if not (detail := pool.details.by_key.get(search.ledger.best_key())):
        return not is_scarce
    genome = pool.form.to_given(pool.words[[pool.best]])[0, : pool.given.width]
    uncertainty = Uncertainty.of(pool.form, genome, detail, linearisation)
    if is_scarce and pool.scores[pool.best, COST] > uncertainty.negligible_cost:
        return False
    return not uncertainty.is_near(_STRICTNESS if is_cheap else 1)


def _genes(search: Search) -> Genes | None:
    """They claim columns, so they get a pool of their own."""
    space = search.pool.space
    if not any(isinstance(variable.space, Reals) for variable in space.variables):
        return None
    genes = Genes(Pool(space))
    return genes if 0 < len(genes.reals) <= MOST_VARIABLES else None


def _measure(search: Search, limits: Limits, evaluate: Evaluate) -> None:
    """By the start of a descent, which knows how to deal with bounds, rounding and failures."""
    pool, ledger, genes = search.pool, search.ledger, _genes(search)
    assert genes
    answer = pool.words[[pool.best], : pool.space.width]
    violation, cost = pool.scores[pool.best, [VIOLATION, COST]].tolist()
    position = (answer[0].view(np.float64)[genes.free] - genes.origin) / genes.span
    words = genes.free[genes.reals]
    origin = genes.origin[genes.reals]
    spans = genes.span[genes.reals]
    region = Region.of(genes, genes.reals, genes.scales_at(position))
    no_limits = OutputLimits.of(genes.pool.constraints)
    direction = np.where(region.grain > 0, 0, np.linspace(0.5, 1, len(words)))
    descent = Fitting(region, no_limits, position[genes.reals], direction, tolerance=0)

    if ledger.best_key() not in pool.details.by_key:  # its score was known, or is from an island
        evaluate(answer, FINAL_CHECK)
    if not (detail := pool.details.by_key.get(ledger.best_key())) or detail.residuals is None:
        return
    count = detail.residuals.size
    points = _review(descent, descent.point[None], _outputs(search, answer, count))
    while points is not None and descent.round is not Round.TRIAL:
        if len(points) > limits.nfev - ledger.nfev:
            return
        values = origin + points * spans
        values = np.where(region.grain > 0, np.rint(values), values)
        genomes = answer.repeat(len(points), axis=0)
        genomes.view(np.float64)[:, words] = values.clip(
            genes.lowest[words], genes.highest[genes.reals]
        )
        scores = evaluate(genomes, FINAL_CHECK)
        order = order_of(scores)
        ledger.offer_answers(genomes[order], scores[order])
        points = _review(descent, points, _outputs(search, genomes, count))
    if measured := descent.measured:
        pool.details.linearisation = measured.linearisation(
            answer[0], words, spans, cost, violation
        )


@np.errstate(all="ignore")
def _review(descent: Fitting, points: FloatRows, outputs: FloatRows) -> FloatRows | None:
    return descent.review(points, outputs)


def _outputs(search: Search, genomes: WordRows, count: int) -> FloatRows:
    """Each point's cost and weighted residuals, or NaN."""
    outputs = np.full((len(genomes), 1 + count), np.nan)
    for row, key in zip(outputs, search.ledger.keys_of(genomes).tolist(), strict=True):
        detail = search.pool.details.by_key.get(key)
        if not detail or detail.residuals is None or detail.residuals.size != count:
            continue
        if np.isfinite(cost := detail.loss.total(detail.residuals)):
            row[0] = cost
            row[1:] = detail.loss.weigh(detail.residuals.ravel())
    return outputs
