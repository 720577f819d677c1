"""The six-bit landscapes of Stephens et al. (1997), indexed by genotype.

They are reconstructions from the paper's prose, not its data. `DECEPTIVE` was also tuned, as the
best of eight tried, to make the algorithm with fixed rates fail.
"""

import numpy as np

from heritable.theory import checks
from heritable.theory.checks import Floats


def _table(text: str) -> Floats:
    table = np.array(text.split(), dtype=np.float64)
    table.flags.writeable = False
    return table


# Figure 2: the global optima are 10 and 11, the local ones 40 and 41.
BIMODAL = _table("""
      1   1   2   3   4   5   6   7   8   9  10  10   9   8   7   6
      5   4   3   2   1   1   1   1   1   1   1   1   1   1   1   1
      1   1   2   3   4   5   6   7   8   8   7   6   5   4   3   2
      1   1   1   1   1   1   1   1   1   1   1   1   1   1   1   1
""")

# Figure 3: the global optimum is 0 and the local one 63. Crossing the two gives fitness 1.
DECEPTIVE = _table("""
     10   1   4   1   4   5   5   1   4   5   5   6   5   6   6   1
      4   5   5   6   5   6   6   7   5   6   6   7   6   7   7   1
      1   5   5   6   5   6   6   7   5   6   6   7   6   7   7   8
      1   6   6   7   6   7   7   8   1   7   7   8   1   8   1 9.5
""")

# Figure 4: 63 stands alone at the top, above 40 and 41, which are now above 10 and 11.
JUMPED = _table("""
      1   1   1   1   1   2   3   4   5   6   7   7   6   5   4   3
      2   1   1   1   1   1   1   1   1   1   1   1   1   1   1   1
      1   2   3   4   5   6   7   8   9   9   8   7   6   5   4   3
      2   1   1   1   1   1   1   1   1   1   1   1   1   1   1  12
""")


class Jumper:
    """The changing landscape of Figure 9: `BIMODAL`, and then `JUMPED` for good.

    It jumps in the first generation, from `not_before` on, in which genotypes 10 and 11 together
    hold a share of `trigger`. `jumped_at` is that generation in the latest run, or None.
    """

    def __init__(self, trigger: float = 0.6, not_before: int = 0) -> None:
        self.trigger = checks.probability(trigger, "trigger")
        self.not_before = checks.whole_number(not_before, "not_before", 0)
        self.jumped_at: int | None = None

    def __call__(self, generation: int, traits: Floats) -> Floats:
        if generation == 0:
            self.jumped_at = None
        due = generation >= self.not_before and traits[10:12].sum() >= self.trigger
        if self.jumped_at is None and due:
            self.jumped_at = generation
        return BIMODAL if self.jumped_at is None else JUMPED
