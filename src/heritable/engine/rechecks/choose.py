"""Which re-evaluations a search begins with."""

from heritable.engine.ledger import Ledger
from heritable.engine.rechecks.checks import Checks
from heritable.engine.rechecks.fronts import FrontRaces
from heritable.engine.rechecks.noise import Races
from heritable.engine.rechecks.watch import Routine, Watch
from heritable.plan import Facts, Plan


def watch_for(facts: Facts, plan: Plan, ledger: Ledger) -> Watch:
    """An algorithm of the user's is watched only for what the user has declared."""
    routine = Routine()
    if facts.varies and facts.objectives > 1:
        routine = FrontRaces.within(facts.budget)
    elif facts.varies:
        routine = Races(may_change=facts.changes or (facts.is_default and facts.changing is None))
    elif plan.checks_repeats and (facts.changes or facts.is_default):
        routine = Checks(may_be_noisy=facts.is_default and facts.noisy is None)
    return Watch(ledger, routine, facts)
