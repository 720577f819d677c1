"""Claims, and the verdicts that the data give them."""

import math
from dataclasses import dataclass

from heritable.study import Estimate

HOLDS, FAILS, NOT_SHOWN = "holds", "fails", "not shown"
CONDITIONAL, PARTLY_SHOWN = "conditional", "partly shown"

VERDICTS = {
    HOLDS: "in every case, the whole interval meets the requirement",
    FAILS: "in some case the whole interval misses it, and no case holds",
    CONDITIONAL: "it holds in some cases and fails in others",
    PARTLY_SHOWN: "it holds in some cases, and the runs cannot decide the others",
    NOT_SHOWN: "every interval straddles the requirement",
}


@dataclass(frozen=True, eq=False)
class Claim:
    """It says that `measure` lies above `above` and below `below`, in each of the cases."""

    statement: str
    measure: str
    cases: dict[str, Estimate]
    above: float = -math.inf
    below: float = math.inf

    @property
    def requirement(self) -> str:
        bounds = {"above": self.above, "below": self.below}
        return " and ".join(f"{word} {x:g}" for word, x in bounds.items() if math.isfinite(x))

    def judge(self, estimate: Estimate) -> str:
        is_above = self.above == -math.inf or estimate.low > self.above
        is_below = self.below == math.inf or estimate.high < self.below
        if is_above and is_below:
            return HOLDS
        return FAILS if estimate.high <= self.above or estimate.low >= self.below else NOT_SHOWN

    @property
    def verdict(self) -> str:
        found = {self.judge(estimate) for estimate in self.cases.values()}
        if HOLDS not in found:
            return FAILS if FAILS in found else NOT_SHOWN
        if FAILS in found:
            return CONDITIONAL
        return PARTLY_SHOWN if NOT_SHOWN in found else HOLDS
