"""The facts of a job in a checkpoint's header, from which its plan is made again."""

from dataclasses import replace
from typing import Any

from heritable.plan import Facts, NoiseLevel

# Besides those that the user states, and those that follow from the space and the algorithm.
FLAGS = ("has_constraints", "has_residuals", "has_gradient", "vectorized", "asynchronous")
FLAGS_FOUND = ("are_models_done", "are_ordered", "has_changed")
COUNTS = ("workers", "spent")
_STATED = ("expensive", "noisy", "changing")


def describe_facts(facts: Facts, seed: int) -> dict[str, Any]:
    others = {name: getattr(facts, name) for name in (*FLAGS, *FLAGS_FOUND, *COUNTS)}
    return {
        "task": {"seed": seed, "batch_size": facts.batch_size, "budget": facts.budget},
        "expensive": facts.expensive,
        "told": {"noisy": facts.noisy, "changing": facts.changing},
        "facts": others | {"noise": facts.noise and facts.noise.value},
    }


def stored_facts(header: dict[str, Any], asked: Facts) -> Facts:
    """`asked` has the space and the algorithm, which are known to be the checkpoint's."""
    told = header.get("told", {})
    others = header["facts"] if "facts" in header else _from_expectations(header)
    return replace(
        asked,
        batch_size=header["task"]["batch_size"],
        budget=header["task"]["budget"],
        expensive=header.get("expensive"),
        noisy=told.get("noisy"),
        changing=told.get("changing"),
        **others | {"noise": others["noise"] and NoiseLevel(others["noise"])},
    )


def _from_expectations(header: dict[str, Any]) -> dict[str, Any]:
    """Up to ade37a5, the header said what was `expected` of the fitness."""
    expected = header.get("expected", {})
    noise = {None: None, True: "faint", False: "loud"}[expected.get("faint")]
    if noise is None and expected.get("noisy") and not header.get("told", {}).get("noisy"):
        noise = "loud"
    has_changed = bool(expected.get("changing"))
    return {"has_changed": has_changed, "noise": noise, "vectorized": False, "workers": 0}


def with_news(stored: Facts, asked: Facts) -> Facts:
    """What the user now says of the fitness, such as `noisy=True`, may call for another search."""
    news = {
        name: value
        for name in _STATED
        if (value := getattr(asked, name)) not in (None, getattr(stored, name))
    }
    if news.get("changing") is False:
        news["has_changed"] = False
    if news.get("noisy") is False:
        news["noise"] = None
    is_known = {"changing": stored.changes, "noisy": stored.varies, "expensive": False}
    if all(value and is_known[name] for name, value in news.items()):
        return stored
    return replace(stored, budget=asked.budget, **news)
