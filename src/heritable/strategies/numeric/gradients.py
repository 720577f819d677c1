"""The slopes that evaluations give, and their check against the scores."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from heritable.native import FloatRows, Floats, Ints, compiled, python
from heritable.pool import COST
from heritable.rng import Rng
from heritable.spaces.base import keys_of
from heritable.strategies.numeric.genes import Genes
from heritable.strategies.numeric.local import record_probe
from heritable.strategies.numeric.model_based import ModelSearcher
from heritable.strategies.numeric.searcher import ROUNDING

_FIRST_STEP, _GROWTH, _MOST_PROBES = 1e-6, 5, 7
_WITNESSES = 4  # probes in a row that must show the same error of slope
_SAME_ERROR = 0.2
# Errors that are let pass. A rough gradient will do on the way down, but moves the optimum.
_ON_THE_WAY, _AT_AN_OPTIMUM = 0.05, 3e-4


def given_jacobian(genes: Genes, row: int) -> FloatRows | None:
    """The slopes of the cost and of each constraint by a row's position; NaN for any not given."""
    pool = genes.pool
    if pool.details.gradient_fault:
        return None
    genomes = pool.form.to_given(pool.words[row : row + 1, : pool.space.width])
    detail = pool.details.by_key.get(keys_of(pool.given, genomes).item())
    if detail is None or detail.gradient is None:
        return None
    jacobian = np.full((1 + pool.constraints.count, genes.count), np.nan)
    jacobian[0] = detail.gradient[genes.free]
    for requirement, _, first, stop in pool.constraints.layout:
        slopes = (detail.jacobians or {}).get(requirement.name)
        if slopes is not None and len(slopes) == stop - first:
            jacobian[1 + first : 1 + stop] = slopes[:, genes.free]
    return jacobian * genes.span


class Sample(NamedTuple):
    position: Floats
    outputs: Floats
    jacobian: FloatRows


class GradientCheck(ModelSearcher):
    """Compares the rise over a short step from the champion with what the slopes at its ends give.

    One probe settles it as a rule. After a mismatch the step grows, as only a wrong slope errs in
    proportion to the step: noise and rounding err alike at any step, and curvature ever more.
    """

    plain = ("origin", "sample", "stride", "errors", "mismatches", "tolerance")

    def __init__(self, genes: Genes, champion: int, rng: Rng) -> None:
        super().__init__(genes, champion, rng, probes=1)
        self.origin: Sample | None = None
        self.sample: Sample | None = None  # of the latest probe
        self.stride = np.zeros(genes.count)  # the first step
        self.errors: list[Floats] = []  # of each output, per stride; NaN where a probe showed none
        self.mismatches: list[NDArray[np.bool_]] = []
        self.tolerance = _ON_THE_WAY

    def begin(self) -> None:
        self.tolerance = _AT_AN_OPTIMUM if self.stamp else _ON_THE_WAY
        super().begin()
        self._start_from(self._sample_at(self.base))

    def _start_from(self, origin: Sample | None) -> None:
        genes = self.genes
        position = origin.position if origin else genes.positions()[self.base]
        rng = np.random.default_rng([self.rng.key, self.stamp])
        sizes = _FIRST_STEP * self.scales * rng.uniform(0.5, 1, genes.count)
        signs = rng.choice([-1.0, 1.0], genes.count)
        is_moved = np.isin(np.arange(genes.count), genes.reals)
        if origin:  # downhill, so that the terms of the slope cannot cancel
            slopes = origin.jacobian[0]
            signs = np.where(slopes, -np.sign(slopes), signs)
            is_moved &= np.isfinite(slopes)
        stride = np.where(is_moved, signs * np.where(genes.grain, genes.grain, sizes), 0)
        farthest = position + stride * _GROWTH**_WITNESSES
        fits = (genes.floor < farthest) & (farthest < genes.ceiling)
        self.stride = np.where(fits, stride, -stride)
        self.origin = origin
        self.errors = []
        self.mismatches = []
        self._probe(position)

    def _probe(self, start: Floats) -> None:
        position = start + self.stride * _GROWTH ** len(self.errors)
        self.plan_round(position.clip(self.genes.floor, self.genes.ceiling)[None])

    def _sample_at(self, row: int) -> Sample | None:
        genes, pool = self.genes, self.pool
        jacobian = given_jacobian(genes, row)
        if jacobian is None:
            return None
        # From the genome, as a position may lie between two steps or beyond a bound.
        position = (pool.words[row].view(np.float64)[genes.free] - genes.origin) / genes.span
        outputs = np.append(pool.scores[row, COST], pool.constraints.values[row])
        return Sample(position, outputs, jacobian)

    @compiled
    def receive(self, row: int, slot: int) -> None:
        record_probe(self, row, slot)
        self._take_sample(row)

    @python
    def _take_sample(self, row: int) -> None:
        self.sample = self._sample_at(row)

    def review(self) -> None:
        origin, sample = self.origin, self.sample
        if sample and not origin:  # the champion's score came without a call
            self._start_from(sample)
            return
        if not (origin and sample) or len(sample.outputs) != len(origin.outputs):
            self.running = False
            return
        errors, differ = self._compare(origin, sample)
        self.errors.append(errors / _GROWTH ** len(self.errors))
        self.mismatches.append(differ)
        witnesses = self._witnesses()
        if witnesses.max() == _WITNESSES:
            self.pool.details.gradient_fault = self._describe(int(witnesses.argmax()))
            self.running = False
        elif (differ.any() or witnesses.any()) and len(self.errors) < _MOST_PROBES:
            self._probe(origin.position)
        else:
            self.running = False

    def _witnesses(self) -> Ints:
        """For each output, how many probes since a mismatch have all shown the same error."""
        counts = np.zeros(len(self.errors[0]), np.int64)
        for first, differ in enumerate(self.mismatches):
            errors = np.array(self.errors[first:])
            are_same = (abs(errors - errors[0]) < _SAME_ERROR * abs(errors[0])).all(axis=0)
            counts = np.maximum(counts, np.where(differ & are_same, len(errors), 0))
        return counts

    def _compare(self, origin: Sample, sample: Sample) -> tuple[Floats, NDArray[np.bool_]]:
        """The error of each rise by the trapezoid rule, and whether that is a mismatch."""
        step = sample.position - origin.position
        moved = np.flatnonzero(self.stride)
        terms = origin.jacobian[:, moved] * step[moved]
        first = terms.sum(axis=1)
        last = sample.jacobian[:, moved] @ step[moved]
        rises = sample.outputs - origin.outputs
        errors = rises - (first + last) / 2
        allowed = abs(last - first)  # which covers a kink between the two
        allowed += self.tolerance * abs(terms).sum(axis=1) + ROUNDING * abs(origin.outputs)
        # A rounded output may show no rise at all, which is no evidence.
        return np.where(rises != 0, errors, np.nan), abs(errors) > allowed

    def _describe(self, output: int) -> str:
        subject = "the gradient does not match the scores"
        for requirement, _, first, stop in self.pool.constraints.layout:
            if first < output <= stop:
                subject = f"the jac of {requirement.name!r} does not match its values"
        return f"{subject}, so differences were used instead"
