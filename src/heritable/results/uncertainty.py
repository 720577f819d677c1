"""How well the data determine a fit's parameters, from the residuals' Jacobian near the answer."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from heritable.details import Detail, Linearisation, telling_changes
from heritable.native import FloatRows, Floats, Ints, WordRows, Words
from heritable.results.parameters import Parameter, parameters_at
from heritable.spaces.base import Space, keys_of
from heritable.spaces.normal_form import NormalForm

# Of a column's length: what forward differences leave uncertain at best, and within wide bounds.
LEAST_BLUR, _WIDE_BLUR = 2e-7, 2e-5
_CLEAR = 2  # times its blur, that a singular value must be
_INVOLVED = 0.1  # a parameter's share in a direction that the data do not determine
# A Jacobian serves points that are so near: in standard errors, and in shares of a gene's size.
_NEAR_IN_ERRORS, _ALWAYS_NEAR, _NEVER_NEAR = 0.3, 1e-4, 1e-2
_FAR_IN_ERRORS = 10
_AS_GOOD = 4  # variances of a residual: a rise of two standard errors
_EXACT = 1e-6  # of the model's size; residuals below it are none
_LOSS_NUDGE = 1e-3  # of the loss's scale


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """Its arrays have an item for each of the `parameters`, and are in units of their genes."""

    space: Space
    genome: Words  # of the answer
    detail: Detail
    parameters: list[Parameter]  # those that the Jacobian has a column for
    measured_at: Words
    cost_there: float
    inverse: FloatRows  # of J'J, in the directions that the data determine
    rank: int
    are_lost: NDArray[np.bool_]  # whether each takes part in one of the other directions
    lengths: Floats  # of the columns
    is_blurred: bool  # whether rounding in the function, and not the model, may have lost them
    has_other_genes: bool  # among the columns, such as shares
    least_cost: float  # that a Gauss-Newton step would reach if the model were linear

    @classmethod
    def of(
        cls, form: NormalForm, genome: Words, detail: Detail, linearisation: Linearisation
    ) -> "Uncertainty":
        """`genome` is of the user's space.

        A faint direction that spans a whole range may be only the error of the differences. If it
        were kept, it would add to the errors of parameters that have no part in it.
        """
        sharp = cls._at_blur(form, genome, detail, linearisation, LEAST_BLUR)
        if not (sharp.are_undetermined & ~sharp.are_lost).any():
            return sharp
        return cls._at_blur(form, genome, detail, linearisation, _WIDE_BLUR)

    @classmethod
    def _at_blur(
        cls,
        form: NormalForm,
        genome: Words,
        detail: Detail,
        linearisation: Linearisation,
        least: float,
    ) -> "Uncertainty":
        given_words = form.from_given(np.arange(form.given.width, dtype=np.uint64)[None])[0]
        words = given_words[linearisation.genes].tolist()
        by_word = {one.word: one for one in parameters_at(form.given, genome)}
        # Other genes, such as shares, have no errors of their own, but add to those of the rest.
        lengths = np.linalg.norm(linearisation.triangle, axis=0)
        used = [
            column
            for column, word in enumerate(words)
            if (by_word[word].is_smooth if word in by_word else lengths[column] > 0)
        ]
        triangle = linearisation.triangle[:, used]
        lengths = lengths[used]
        blurs = linearisation.blurs[used]
        inverse, rank, are_lost = invert(triangle, np.maximum(blurs, least * lengths))
        pulls = linearisation.pulls[used]
        # Differences cannot place a minimum more finely than their own steps.
        gain = max(float(pulls @ inverse @ pulls) - linearisation.coarseness, 0)
        own = [place for place, column in enumerate(used) if words[column] in by_word]
        return cls(
            space=form.given,
            genome=genome,
            detail=detail,
            parameters=[by_word[words[used[place]]] for place in own],
            measured_at=form.to_given(linearisation.genome[None])[0, : form.given.width],
            cost_there=linearisation.cost,
            inverse=inverse[np.ix_(own, own)],
            rank=rank,
            are_lost=are_lost[own],
            lengths=lengths[own],
            is_blurred=bool((blurs > _WIDE_BLUR * lengths).all()),
            has_other_genes=len(own) < len(used),
            least_cost=linearisation.cost - gain,
        )

    @cached_property
    def _words(self) -> Ints:
        return np.array([one.word for one in self.parameters], np.int64)

    @cached_property
    def _sizes(self) -> Floats:
        return np.fmin([one.size for one in self.parameters], self._telling)

    @cached_property
    def _telling(self) -> Floats:
        sizes = np.array([abs(one.value / one.slope) for one in self.parameters])
        return telling_changes(sizes, self.lengths, self._cost**0.5)

    @cached_property
    def _cost(self) -> float:
        return self.detail.loss.total(self._observed)

    @cached_property
    def _observed(self) -> Floats:
        residuals, mask = self.detail.residuals, self.detail.mask
        assert residuals is not None
        return residuals.ravel() if mask is None else residuals[~mask]

    @property
    def degrees_of_freedom(self) -> int:
        return len(self._observed) - self.rank

    @cached_property
    def variance(self) -> float:
        """What turns `inverse` into the covariance: for plain squares, that of a residual.

        Under a robust loss it is Huber's (Robust Statistics, 1981, section 7.6), in which an
        outlier counts only by its pull on the fit.
        """
        loss, residuals = self.detail.loss, self._observed
        if self.degrees_of_freedom <= 0:
            return np.nan
        if loss.name == "linear":
            return loss.total(residuals) / self.degrees_of_freedom
        nudge = _LOSS_NUDGE * loss.scale
        below, at, above = (loss.weigh(residuals + side * nudge) for side in (-1, 0, 1))
        slopes = (above - below) / (2 * nudge)  # which the Jacobian's rows were multiplied by
        pulls = at * slopes
        stiffness = np.mean(slopes**2 + at * (above - 2 * at + below) / nudge**2)
        if not stiffness > _LOSS_NUDGE:
            return np.nan
        return float(pulls @ pulls / self.degrees_of_freedom * np.mean(slopes**2) / stiffness**2)

    @cached_property
    def covariance(self) -> FloatRows:
        covariance = self.variance * self.inverse
        lost = np.flatnonzero(self.are_lost)
        covariance[lost] = covariance[:, lost] = np.nan
        covariance[lost, lost] = np.inf
        return covariance

    @cached_property
    def errors(self) -> Floats:
        return np.sqrt(np.diag(self.covariance))

    @property
    def are_undetermined(self) -> NDArray[np.bool_]:
        """Also those whose error bar covers their whole range, or far more than the model."""
        ranges = np.array([one.gene_range for one in self.parameters])
        return self.errors > np.fmin(ranges / 2, _FAR_IN_ERRORS * self._telling)

    @property
    def is_short_of_minimum(self) -> bool:
        """Whether the slopes promise a fit that is clearly better. Limits may forbid it."""
        return self._cost - self.least_cost > self._margin

    @property
    def _margin(self) -> float:
        """Fits whose costs differ by no more are as good as each other."""
        return _AS_GOOD * float(np.nan_to_num(self.variance)) + self.negligible_cost

    @property
    def negligible_cost(self) -> float:
        """A fit that scores no more is exact."""
        return float(_EXACT * np.max(self.lengths * self._sizes, initial=0)) ** 2

    def is_near(self, strictness: float = 1) -> bool:
        """Whether the Jacobian was measured so near to the answer that it holds there."""
        if self._differ_elsewhere(self.measured_at[None])[0]:
            return False
        was_far_worse = self.cost_there > 2 * self._cost + self.negligible_cost
        if was_far_worse and self.are_undetermined.any():  # as a plateau's errors allow any move
            return False
        errors = np.nan_to_num(self.errors, nan=0, posinf=np.inf)
        allowed = errors.clip(_ALWAYS_NEAR * self._sizes, _NEVER_NEAR * self._sizes)
        allowed = np.maximum(allowed, _NEAR_IN_ERRORS * errors)
        return bool((self._moves(self.measured_at[None]) <= allowed / strictness).all())

    def rival(self, genomes: WordRows, costs: Floats) -> int | None:
        """The best of these points that fits as well as the answer, far outside its errors."""
        places = np.flatnonzero(costs <= self._cost + self._margin)
        errors = np.where(self.are_undetermined, np.inf, np.nan_to_num(self.errors))
        reach = np.maximum(_FAR_IN_ERRORS * errors, _NEVER_NEAR * self._sizes)
        places = places[(self._moves(genomes[places]) > reach).any(axis=1)]
        return int(places[np.argmin(costs[places])]) if len(places) else None

    def _moves(self, genomes: WordRows) -> FloatRows:
        genes = genomes.view(np.float64)[:, self._words]
        return abs(genes - self.genome.view(np.float64)[self._words])

    def _differ_elsewhere(self, genomes: WordRows) -> NDArray[np.bool_]:
        """As in a label, which makes it another model."""
        others = genomes.copy()
        others[:, self._words] = self.genome[self._words]
        return keys_of(self.space, others) != keys_of(self.space, self.genome[None])


def invert(triangle: FloatRows, blurs: Floats) -> tuple[FloatRows, int, NDArray[np.bool_]]:
    """The pseudo-inverse of J'J, its rank, and which columns take part in what that leaves out.

    The columns are scaled to one length first, so that units decide nothing.
    """
    lengths = np.linalg.norm(triangle, axis=0)
    are_lost = ~(lengths > _CLEAR * blurs)
    clear = np.flatnonzero(~are_lost)
    inverse = np.zeros((len(lengths), len(lengths)))
    if not len(clear):
        return inverse, 0, are_lost
    lengths = lengths[clear]
    _, singular, axes = np.linalg.svd(triangle[:, clear] / lengths)
    singular = np.append(singular, np.zeros(len(axes) - len(singular)))
    noise = np.linalg.norm(axes * blurs[clear] / lengths, axis=1)
    is_kept = singular > _CLEAR * noise
    spreads = axes[is_kept] / singular[is_kept, None]
    inverse[np.ix_(clear, clear)] = spreads.T @ spreads / np.outer(lengths, lengths)
    # Blur tilts a lost direction towards each column by about its blur times that column's spread.
    tilts = _CLEAR * np.outer(noise[~is_kept], np.linalg.norm(spreads, axis=0))
    are_lost[clear] = (abs(axes[~is_kept]) > np.minimum(tilts, _INVOLVED)).any(axis=0)
    return inverse, int(is_kept.sum()), are_lost
