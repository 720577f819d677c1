"""The searches for loud noise. None keeps an individual for long, so none keeps a lucky one."""

from dataclasses import replace

from heritable.operators.survival import Generational
from heritable.strategies.base import Algorithm, CompiledStrategy, Task
from heritable.strategies.ga import GA
from heritable.strategies.noisy.cmaes import NoisyCmaes
from heritable.strategies.noisy.compact_ga import CompactGA

_SMALLEST, _LARGEST, _UNBUDGETED = 20, 1000, 100  # populations of the GA


class AveragingCmaes(Algorithm):
    """For numbers. If the fitness is `changing`, the average forgets."""

    def __init__(self, changing: bool) -> None:
        self.changing = changing

    def start(self, task: Task) -> CompiledStrategy:
        return NoisyCmaes(task, self.changing)


class AveragingCompactGA(Algorithm):
    """The same for bits."""

    def __init__(self, changing: bool) -> None:
        self.changing = changing

    def start(self, task: Task) -> CompiledStrategy:
        return CompactGA(task, self.changing)


class AveragingGA(Algorithm):
    """For any space: a generational GA whose population grows with the budget."""

    def start(self, task: Task) -> CompiledStrategy:
        size = min(max(int(task.budget**0.5), _SMALLEST), _LARGEST) if task.budget else _UNBUDGETED
        size = max(task.batch_size or size, len(task.initial))
        genomes = task.initial[:, : task.space.width].copy()
        return GA(size, survival=Generational()).start(replace(task, initial=genomes))
