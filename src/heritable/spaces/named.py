"""A dict of spaces, and the choice among dicts that gives a dict conditional variables."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from heritable.checks import instance
from heritable.spaces.base import Space, product
from heritable.spaces.box import Reals
from heritable.spaces.choice import Choice
from heritable.spaces.composite import Composite, fields_of

_EXAMPLE = "a space such as Reals(0, 1, size=3), Bits(20) or Permutation(10)"


class Named(Composite):
    """What a dict of spaces becomes."""

    def __init__(self, spaces: Mapping[str, Space]) -> None:
        if not spaces:
            raise ValueError("space is an empty dict")
        self.names = [instance("a name in space", name, str, "text") for name in spaces]
        self._join([instance(f"space[{n!r}]", spaces[n], Space, _EXAMPLE) for n in self.names])
        named = list(zip(self.names, self.spaces, strict=True))
        self._branching = {name: space for name, space in named if isinstance(space, OneOf)}
        self._indirect = [(name, space) for name, space in named if not space.is_numeric]
        keys = [(name, s.choice if isinstance(s, OneOf) else s) for name, s in named]
        keys += [pair for space in self._branching.values() for pair in space.keys.items()]
        self.keys: dict[str, Space] = dict(keys)  # all that a point may have, with a space for each
        if twice := [key for key, count in Counter(key for key, _ in keys).items() if count > 1]:
            raise ValueError(
                f"two variables that can be active together are both named {twice[0]!r}"
            )

    def __repr__(self) -> str:
        return repr(dict(zip(self.names, self.spaces, strict=True)))

    def _rename(self, i: int, name: str | None) -> str | None:
        if name is None:
            return self.names[i]
        return name if self.names[i] in self._branching else f"{self.names[i]}.{name}"

    @property
    def point_count(self) -> float:
        return product([space.point_count for space in self.spaces])

    def _columns(self, flats: Any) -> list[tuple[str, Space, Any]]:
        return [(self.names[i], space, flats[f"f{i}"]) for i, space in enumerate(self.spaces)]

    def present(self, flat: Any) -> Any:
        point = dict(zip(self.names, fields_of(flat), strict=True))
        for name, space in self._indirect:
            point[name] = space.present(point[name])
        for name in self._branching:
            point[name], variables = point[name]
            point |= variables
        return point

    def present_batch(self, flats: NDArray[Any]) -> Any:
        if self._branching:  # the points have different keys, so they make no columns
            return super().present_batch(flats)
        return {name: space.present_batch(field) for name, space, field in self._columns(flats)}

    def flatten(self, points: Sequence[Any]) -> NDArray[Any]:
        """Values for idle variables are ignored, so a point may be the row of a table."""
        needed = set(self.names)
        allowed = set(self.keys)
        if not all(isinstance(p, Mapping) and needed <= set(p) <= allowed for p in points):
            raise ValueError(f"it is not a dict with the keys {self.names}")
        flats = np.zeros(len(points), self.dtype)
        for name, space, field in self._columns(flats):
            values = [point[name] for point in points]
            if isinstance(space, OneOf):
                values = [
                    (p[name], {key: p[key] for key in space.keys if key in p}) for p in points
                ]
            field[...] = space.flatten(values)
        return flats

    def adopt(self, flats: NDArray[Any], old: Space, rng: np.random.Generator) -> NDArray[Any]:
        adopted = self.random_points(len(flats), rng)
        before = instance("the old space", old, Named, "a dict")._columns(flats)
        sources = {name: (space, field) for name, space, field in before}
        for name, space, field in self._columns(adopted):
            if name in sources and type(sources[name][0]) is type(space):
                field[...] = space.adopt(sources[name][1].copy(), sources[name][0], rng)
        return adopted


class OneOf(Composite):
    """A choice of branches, each a name with a dict of its own variables, which may be empty.

    In a dict, `{"kernel": OneOf({"linear": {}, "rbf": {"gamma": Reals(0, 1)}})}` gives the fitness
    `{"kernel": "linear"}` or `{"kernel": "rbf", "gamma": 0.1}`. Alone, it gives a pair such as
    `("rbf", {"gamma": 0.1})`. Branches may nest, and may use the same names as one another.
    """

    def __init__(self, branches: Mapping[Any, Mapping[str, Space]]) -> None:
        if not instance("branches", branches, Mapping, "a dict from names to dicts of spaces"):
            raise ValueError("branches is an empty dict")
        for name, branch in branches.items():
            instance(f"branch {name!r}", branch, Mapping, "a dict of spaces, or {}")
        self.names = list(branches)
        self.choice: Space = Choice(branches)
        own = {place: Named(branch) for place, branch in enumerate(branches.values()) if branch}
        self._join([self.choice, *own.values()], [(place, place) for place in own])
        # For each branch that has variables, their field in the flat form and their space.
        self._own = {place: (i, own[place]) for i, place in enumerate(own, 1)}
        # Where branches share a name, a space that takes more than numbers stands for them all.
        keys = [pair for branch in own.values() for pair in branch.keys.items()]
        self.keys: dict[str, Space] = dict(sorted(keys, key=lambda pair: not pair[1].is_numeric))
        self._uses = Counter(
            name for b in own.values() for name in {leaf[0] for leaf in [*b.parts, *b.variables]}
        )

    def __repr__(self) -> str:
        branches: list[Any] = [self._own.get(i, (0, {}))[1] for i in range(len(self.names))]
        return f"OneOf({dict(zip(self.names, branches, strict=True))!r})"

    def _rename(self, i: int, name: str | None) -> str | None:
        """A name that several branches use gets its branch's before it."""
        return f"{self.names[self.ranges[i - 1, 0]]}.{name}" if self._uses[name] > 1 else name

    @property
    def point_count(self) -> float:
        bare = len(self.names) - len(self._own)
        return bare + sum(branch.point_count for _, branch in self._own.values())

    def present(self, flat: Any) -> Any:
        fields = fields_of(flat)
        if fields[0] not in self._own:
            return self.names[fields[0]], {}
        i, branch = self._own[fields[0]]
        return self.names[fields[0]], branch.present(fields[i])

    def flatten(self, points: Sequence[Any]) -> NDArray[Any]:
        for point in points:
            is_pair = isinstance(point, tuple | list) and len(point) == 2
            if not (is_pair and isinstance(point[1], Mapping) and set(point[1]) <= set(self.keys)):
                raise ValueError("it is not a pair of a branch's name and a dict of its variables")
        flats = self._blank.repeat(len(points))
        flats["f0"] = self.choice.flatten([name for name, _ in points])
        for place, (i, branch) in self._own.items():
            rows = np.flatnonzero(flats["f0"] == place)
            given = [points[row][1] for row in rows.tolist()]
            if given:
                own = [{key: p[key] for key in branch.keys if key in p} for p in given]
                flats[f"f{i}"][rows] = branch.flatten(own)
        return flats

    def adopt(self, flats: NDArray[Any], old: Space, rng: np.random.Generator) -> NDArray[Any]:
        before: OneOf = instance("the old space", old, OneOf, "a OneOf")
        adopted = self.random_points(len(flats), rng)
        adopted["f0"] = self.choice.adopt(flats["f0"], before.choice, rng)
        sources = {before.names[place]: source for place, source in before._own.items()}
        for place, (i, branch) in self._own.items():
            if self.names[place] in sources:
                field, source = sources[self.names[place]]
                adopted[f"f{i}"] = branch.adopt(flats[f"f{field}"], source, rng)
        return adopted


def as_space(space: Any) -> Space:
    """Also from a dict of spaces, SciPy's `Bounds`, or a list of (low, high) pairs."""
    if isinstance(space, Mapping):
        return Named(space)
    if hasattr(space, "lb") and hasattr(space, "ub"):
        low, high = np.broadcast_arrays(np.atleast_1d(space.lb), space.ub)
        return Reals(low, high)
    if isinstance(space, list | tuple | np.ndarray):
        pairs = np.array(space, object)
        if pairs.ndim == 2 and pairs.shape[1] == 2:
            pairs = np.where(np.equal(pairs, np.array(None)), [-np.inf, np.inf], pairs)
            if pairs.shape == (2, 2) and (pairs[:, 0] == pairs[:, 1]).all():
                raise ValueError(
                    f"space lists (low, high) pairs, so {space!r} would fix both variables; "
                    "give all lows and all highs as Reals(lows, highs)"
                )
            return Reals(*pairs.T.tolist())
    return instance("space", space, Space, f"{_EXAMPLE}, a dict of them, or (low, high) pairs")
