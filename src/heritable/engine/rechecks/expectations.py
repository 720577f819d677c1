"""What the user said of the fitness, and the strategy and watch that follow from it."""

from dataclasses import dataclass, replace

from heritable.checks import instance
from heritable.engine.ledger import Ledger
from heritable.engine.rechecks.base import CHANGE, FAINT_NOISE, LUCK, Watch
from heritable.engine.rechecks.changes import ChangeWatch
from heritable.engine.rechecks.noise import NoiseWatch
from heritable.strategies.base import Algorithm, Strategy, Task
from heritable.strategies.default import Default


@dataclass(frozen=True)
class Expectations:
    """None means that it is not known."""

    noisy: bool | None = None
    changing: bool | None = None
    faint: bool | None = None  # of noise or drift: whether the usual search runs in spite of it

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            instance(name, value, bool | None, "True, False or None")

    def updated(self, news: "Expectations") -> "Expectations":
        return replace(
            self, **{name: said for name, said in vars(news).items() if said is not None}
        )

    def after(self, noticed: int) -> "Expectations":
        """With what a watch has found out."""
        if noticed in (CHANGE, LUCK):
            return replace(self, changing=True) if noticed == CHANGE else self
        return replace(self, noisy=self.noisy is not False, faint=noticed == FAINT_NOISE)

    @property
    def varies(self) -> bool:
        """Whether no score repeats, because of noise or of drift."""
        return self.noisy or self.faint is not None

    def check(self, algorithm: Algorithm, task: Task) -> None:
        for name, value in vars(self).items():
            if value and task.pool.objectives > 1:
                raise ValueError(f"{name}=True takes one objective, not {task.pool.objectives}")
            if value and algorithm.calls_the_fitness:
                raise ValueError(f"{name}=True does not work with algorithm {algorithm!r}")

    def wants_checks(self, task: Task) -> bool:
        """Whether single scores are to be compared; under noise they would always differ."""
        return self.changing is not False and not self.varies and task.pool.objectives == 1

    def algorithm(self, given: Algorithm) -> Algorithm:
        if not isinstance(given, Default):
            return given
        if self.faint is False:
            return Default(noisy=True, changing=self.changing)
        # The searches for a changing fitness climb by differences that noise and drift would spoil.
        return given if self.varies else Default(changing=self.changing)

    def watch(self, given: Algorithm, task: Task, strategy: Strategy, ledger: Ledger) -> Watch:
        adapts = isinstance(given, Default)
        if self.varies:
            return NoiseWatch(task, strategy, ledger, adapts, self.changing, self.faint is False)
        if self.wants_checks(task) and (self.changing or adapts):
            may_be_noisy = adapts and self.noisy is None
            return ChangeWatch(task, strategy, ledger, adapts, bool(self.changing), may_be_noisy)
        return Watch(task, strategy, ledger)
