"""Which watch a stage has."""

from dataclasses import replace

from heritable.engine.ledger import Ledger
from heritable.engine.rechecks.base import Watch
from heritable.engine.rechecks.changes import ChangeWatch
from heritable.engine.rechecks.noise import NoiseWatch
from heritable.plan import Facts, Noise, Plan
from heritable.strategies.base import Strategy, Task


def watch_for(facts: Facts, plan: Plan, task: Task, strategy: Strategy, ledger: Ledger) -> Watch:
    task = replace(task, budget=facts.budget)  # a watch's clock runs through all stages
    adapts = facts.is_default
    if facts.varies:
        changing = facts.has_changed or facts.changing
        return NoiseWatch(task, strategy, ledger, adapts, changing, facts.noise is Noise.LOUD)
    if plan.checks_repeats and (facts.changes or adapts):
        may_be_noisy = adapts and facts.noisy is None
        return ChangeWatch(task, strategy, ledger, adapts, facts.changes, may_be_noisy)
    return Watch(task, strategy, ledger)
