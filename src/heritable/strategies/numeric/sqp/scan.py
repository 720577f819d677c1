"""A few calls that choose where the next descent on residuals begins, as a descent costs many."""

from dataclasses import dataclass, field

import numpy as np

from heritable.native import FloatRows, Floats, Ints
from heritable.strategies.numeric.sqp import starts
from heritable.strategies.numeric.sqp.region import Region
from heritable.strategies.numeric.sqp.trials import Trial

_CONVINCING = 0.7  # a correlation that ends a scan at once; less will do as it goes on
_LONGEST = 4  # calls per variable
_RELEASES = 0.7  # the share of probes that also take variables off their bounds
_LINEAR = 1e-6  # a probe whose novelty is below this has shown only rounding
_GOLDEN = (5**0.5 - 1) / 2  # steps of this share spread evenly over a range


@dataclass
class Scan:
    """Moves one variable of the best fit at a time, anywhere in its range.

    A peak that lands on the right place may fit no better until its height has followed. So a probe
    is judged by how its change correlates with the residuals, after taking out of both what small
    steps could do: this is matching pursuit (Mallat and Zhang, 1993). The share of a change that is
    left is its *novelty*. Linear parameters have none, and are soon left alone.
    """

    region: Region
    fit: Trial
    basis: FloatRows  # orthonormal, of the residuals' Jacobian there
    rng: np.random.Generator
    phases: Floats  # how far along its range each variable was last put
    probes: Floats  # how many each variable has had
    novelties: Floats  # their sums
    moved: Ints = field(default_factory=lambda: np.zeros(0, np.int64))  # by the present probes
    best: Trial | None = None
    correlation: float = -np.inf  # of that probe
    count: int = 0

    @classmethod
    def around(
        cls, fit: Trial, jacobian: FloatRows, region: Region, key: int, earlier: "Scan | None"
    ) -> "Scan":
        basis, _ = np.linalg.qr(jacobian[:, ~region.are_at_bounds(fit.point)])
        if earlier:
            learnt = earlier.phases, earlier.probes, earlier.novelties
            return cls(region, fit, basis, earlier.rng, *learnt)
        rng = np.random.default_rng(key)
        size = len(fit.point)
        return cls(region, fit, basis, rng, rng.random(size), np.ones(size), np.ones(size))

    def begin(self, batch_size: int) -> FloatRows:
        self.best = None
        self.count = 0
        return self._next_probes(batch_size)

    def review(self, points: FloatRows, outputs: FloatRows) -> FloatRows | None:
        """Returns more points to evaluate, or None once `best` will do as a start."""
        residuals = self.fit.outputs[-len(self.basis) :]
        misfit = self._beyond_basis(residuals)
        for point, own, variable in zip(points, outputs, self.moved, strict=True):
            change = own[-len(residuals) :] - residuals
            novel = self._beyond_basis(change)
            novelty = np.nan_to_num((novel @ novel) / (change @ change), posinf=0)
            self.probes[variable] += 1
            self.novelties[variable] += novelty
            correlation = -1.0
            if own[0] < self.fit.merit:
                correlation = 1.0
            elif novelty > _LINEAR:
                correlation = -(novel @ misfit) / np.linalg.norm(novel) / np.linalg.norm(misfit)
            if self.best is None or correlation > self.correlation:
                self.correlation = correlation
                self.best = Trial(point, own.copy(), own[0])
        self.count += len(points)
        progress = self.count / (_LONGEST * len(self.phases))
        if progress >= 1 or self.correlation > _CONVINCING * (1 - progress):
            return None
        return self._next_probes(len(points))

    def _beyond_basis(self, vector: Floats) -> Floats:
        return vector - self.basis @ (vector @ self.basis)

    def _next_probes(self, count: int) -> FloatRows:
        region, rng = self.region, self.rng
        odds = (self.novelties / self.probes) ** 2
        self.moved = rng.choice(len(odds), count, p=odds / odds.sum())
        are_at_bounds = region.are_at_bounds(self.fit.point)
        points = np.tile(self.fit.point, (count, 1))
        for point, variable in zip(points, self.moved, strict=True):
            if rng.random() < _RELEASES:
                point[are_at_bounds] = starts.centre(region, rng)[are_at_bounds]
            self.phases[variable] = (self.phases[variable] + _GOLDEN) % 1
            point[variable] = starts.inside(region, self.phases, rng)[variable]
        return region.rounded(points)
