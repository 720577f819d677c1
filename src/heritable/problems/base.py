"""What a built-in problem is."""

from typing import Any, ClassVar

import numpy as np

from heritable.native import Floats, Struct, WordRows, Words, compiled, virtual
from heritable.spaces.base import Space
from heritable.spaces.bits import Bits


class Problem(Struct):
    """A compiled fitness that knows its space and direction, for `solve`.

    It is also a function of one point, or of an array of points. `optimum` is the best score
    there is, where that is known.
    """

    space: Space
    structure: Any = None  # what a strategy may use besides scores, such as `Distances`
    optimum: float | None = None
    direction: ClassVar[str] = "max"
    changing: ClassVar[bool] = False  # if so, it counts its evaluations, on one thread

    @virtual
    def score(self, genome: Words) -> float:
        raise NotImplementedError

    def first_guess(self) -> Any:
        """A good point for the default search to start from, if one is cheap to make."""
        return None

    def reads(self, space: Space) -> bool:
        """Whether `score` can stand in for calling the problem, on the genomes of a space."""
        if type(self).__call__ is not Problem.__call__:  # a subclass that scores in its own way
            return False
        same_kind = type(space) is type(self.space) and space.dtype == self.space.dtype
        return same_kind and space.length == self.space.length and not space.is_coded

    def _genomes(self, points: Any) -> Any:
        return self.space.encode(points, "x")

    def __call__(self, x: Any) -> Any:
        points = np.asarray(x)
        if points.ndim != 2:
            return self.score(self._genomes(points[None])[0])
        scores = np.empty(len(points))
        _score_rows(self, self._genomes(points), scores)
        return scores

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.space.length})"


@compiled
def _score_rows(problem: Problem, genomes: WordRows, scores: Floats) -> None:
    for row in range(len(genomes)):
        scores[row] = problem.score(genomes[row])


class BitProblem(Problem):
    space: Bits

    def __init__(self, n: int) -> None:
        self.space = Bits(n)
        self.optimum = float(self.space.length)
