"""What runs on a noisy fitness when no `algorithm` is given."""

from dataclasses import replace

from heritable.operators.survival import Generational
from heritable.spaces import Bits
from heritable.strategies.base import Algorithm, Strategy, Task
from heritable.strategies.ga import GA
from heritable.strategies.noisy.bits import Frequencies
from heritable.strategies.noisy.numbers import Averaging
from heritable.strategies.numeric.genes import boxes_of

_SMALLEST, _LARGEST, _UNBUDGETED = 20, 1000, 100  # populations


class NoisyDefault(Algorithm):
    """None of these keeps an individual for long, so none can keep a lucky one."""

    def __init__(self, changing: bool = False) -> None:
        self.changing = changing

    def start(self, task: Task) -> Strategy:
        if boxes_of(task.space):
            return Averaging(task, self.changing)
        if isinstance(task.space, Bits):
            return Frequencies(task, self.changing)
        size = min(max(int(task.budget**0.5), _SMALLEST), _LARGEST) if task.budget else _UNBUDGETED
        size = max(task.batch_size or size, len(task.initial))
        genomes = task.initial[:, : task.space.width].copy()
        return GA(size, survival=Generational()).start(replace(task, initial=genomes))
