"""What runs when no `algorithm` is given."""

from heritable.strategies.base import Algorithm, Strategy, Task
from heritable.strategies.ga import GA


class Default(Algorithm):
    """Chooses a search for the space."""

    def start(self, task: Task) -> Strategy:
        return GA(population=max(task.batch_size or 50, len(task.initial))).start(task)
