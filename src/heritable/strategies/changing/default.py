"""What runs on a changing fitness when no `algorithm` is given."""

from heritable.spaces import Bits
from heritable.strategies.base import Algorithm, Strategy, Task
from heritable.strategies.changing.tracker import Tracker
from heritable.strategies.default import Default
from heritable.strategies.discrete.flips import ALL_FLIPS
from heritable.strategies.discrete.searches import BitSearch
from heritable.strategies.numeric.genes import boxes_of


class ChangingDefault(Algorithm):
    def start(self, task: Task) -> Strategy:
        boxes = boxes_of(task.space)
        if all(not box.whole for box in boxes) and any((b.low < b.high).any() for b in boxes):
            return Tracker(task)
        if isinstance(task.space, Bits):
            return BitSearch(moves=ALL_FLIPS).start(task)
        return Default().start(task)
