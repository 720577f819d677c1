"""Changes to a formula that keep as much as they can of its fit.

A *growth* adds a term or a factor with a constant that leaves the formula as it was. The adjoints
tell how much each growth would gain once all constants were refitted, at the cost of a few dot
products, so the best of many is taken. A *rewrite* replaces a subtree by a form of itself, of a
part of it, or of a donor, scaled and shifted to come close to what the subtree should have been.
"""

import math
from collections.abc import Collection

import numpy as np

from heritable.formulas.custom import slots
from heritable.formulas.data import Data
from heritable.formulas.fitting import Fitter
from heritable.formulas.interpreter import (
    BLOCK,
    Interpreter,
    aligned_rows,
    column,
    dot,
    multiply,
)
from heritable.formulas.symbols import ADD, CONSTANT, CORE, MUL, SYMBOLS, VARIABLE
from heritable.native import (
    FloatRows,
    Floats,
    IntRows,
    Ints,
    Struct,
    WordRows,
    Words,
    compiled,
    virtual,
)
from heritable.rng import Rng
from heritable.spaces.tree import Tree

# Forms are in prefix order, with subtrees X and Y. Their constants are drawn to suit X's values:
# `rate` is a few over their range and `frequency` up to hundreds, `centre` lies among them, and
# `below` and `above` lie outside.
_SLOTS = ("X", "Y", "0", "1", "power", "phase", "rate", "frequency", "centre", "below", "above")
_X, _Y, _ZERO, _ONE, _POWER, _PHASE, _RATE, _FREQUENCY, _CENTRE, _BELOW, _ABOVE = range(-1, -12, -1)
_END = -12

# Each table gives the odds of its rows.
_GROWTHS = {
    "add X mul 0 Y": 4,
    "mul X add 1 mul 0 Y": 2,
    "div X add 1 mul 0 Y": 1,
    "mul X exp mul 0 Y": 1,
}
_FORMS = {
    "mul X Y": 10,
    "div X Y": 7,
    "div Y X": 2,
    "add X Y": 1,
    "sub X Y": 2,
    "square sub X Y": 1,
    "mul X pow Y 0": 2,
    "mul Y sub X centre": 1,
    "div Y sub X below": 1,
    "div X add X Y": 1,
    "div 1 X": 2,
    "div 1 sub X below": 2,
    "div 1 sub above X": 1,
    "square X": 4,
    "square sub X centre": 3,
    "sqrt X": 2,
    "sqrt sub X below": 1,
    "sqrt sub above X": 1,
    "pow X power": 1,
    "pow X 1": 1,
    "log X": 2,
    "log sub X below": 1,
    "exp X": 1,
    "exp mul rate X": 2,
    "exp mul rate sub X centre": 1,
    "sin X": 1,
    "cos X": 2,
    "sin mul rate X": 1,
    "cos mul rate X": 1,
    "sin add phase mul rate X": 1,
    "sin mul frequency sub X centre": 2,
    "abs X": 1,
    "abs sub X centre": 3,
    "abs sub X Y": 2,
    "arctan div X Y": 1,
    "arcsin X": 2,
    "arcsin div X above": 2,
    "arcsin mul X Y": 1,
    "arcsin div X Y": 1,
}
_FORMS |= {
    f"{name} {argument}": 2
    for name in ("tanh", "arctan", *slots(1))
    for argument in ("X", "mul rate X", "mul rate sub X centre")
}
_FORMS |= {f"{name} X {other}": 3 for name in ("min", "max") for other in ("Y", "centre")}
_FORMS |= {
    f"{name} {arguments}": 2
    for name in slots(2)
    for arguments in ("X Y", "Y X", "X centre", "centre X", "X 1", "1 X")
}
# A rewrite takes X from one of three places, may put it into a form, and may be the likeliest of
# up to so many rivals. Forms have none, as the one that changes least would win.
_SITE, _PART, _DONOR = range(3)
_REWRITES = {
    (_SITE, False, 0): 1,
    (_SITE, True, 0): 21,
    (_PART, False, 12): 18,
    (_PART, True, 0): 9,
    (_DONOR, False, 16): 10,
}
_SCALING, _SHIFTING = 0.6, 0.35  # the shares of rewrites that bring these constants
# Growths win most broods that they enter, and would bury every formula under small corrections.
_GROWING, _SITES_PER_GROWTH = 0.1, 3

_MOST_VARIABLES, _OTHER_DONORS = 10, 20
_PLAIN_DONORS = 0.6  # the share of draws that are made from the variables alone
_INHERITED_DONORS, _EXCHANGED_DONORS = 0.35, 0.4


def _table(forms: dict[str, int], functions: Collection[str]) -> IntRows:
    """The forms that use only these functions, each in as many rows as its weight."""
    codes = {name: code for code, name in enumerate(SYMBOLS) if name in functions}
    codes |= {slot: -1 - place for place, slot in enumerate(_SLOTS)}
    rows = []
    for form, weight in forms.items():
        if codes.keys() >= set(words := form.split()):
            rows += [[codes[word] for word in words] + [_END] * (8 - len(words))] * weight
    return np.array(rows)


class FormulaMoves(Struct):
    """`study` a parent on one block, and then `propose` any number of children."""

    space: Tree
    data: Data
    rng: Rng
    growths: IntRows
    forms: IntRows
    rewrites: IntRows
    fitter: Fitter  # which holds the parent's values and adjoints
    interpreter: Interpreter
    basis: FloatRows  # orthonormal, for what refitting the parent's constants can do
    rank: int
    missed: Floats  # the part of the residual that it cannot
    donors: WordRows
    donor_values: FloatRows
    variables: int  # the first donors
    sites: Ints  # the parent's nodes that are not constants
    site_count: int
    draft: Words
    scales: bool  # whether the draft begins with these constants
    shifts: bool
    effect: Floats
    change: Floats

    def __init__(self, space: Tree, data: Data, functions: Collection[str], rng: Rng) -> None:
        self.space = space
        self.data = data
        self.rng = rng
        self.growths = _table(_GROWTHS, functions)
        self.forms = _table(_FORMS, functions)
        self.fitter = Fitter(space, data)
        self.interpreter = Interpreter(space, data.customs)
        self.variables = min(data.columns, _MOST_VARIABLES)
        donors = self.variables + _OTHER_DONORS
        self.donors = np.zeros((donors, space.width), np.uint64)
        self.basis = aligned_rows(space.max_size)
        self.donor_values = aligned_rows(donors)
        self.missed, self.effect, self.change = aligned_rows(3)
        self.sites = np.zeros(space.max_size, int)
        self.draft = np.zeros(space.width, np.uint64)
        self.rewrites = np.repeat(list(_REWRITES), list(_REWRITES.values()), axis=0)

    @virtual
    def study(self, parent: Words, mate: Words, block: int) -> float:
        """Returns the loss that the parent would have if it were refitted to the block."""
        fitter = self.fitter
        symbols = self.space.symbols(parent)
        fitter.first = block
        fitter.count = 1
        fitter.loss(parent, False)
        fitter.linearise(parent, True)
        self.rank = self.site_count = 0
        for j in range(fitter.free_count):
            vector = column(self.basis, self.rank, 0)
            whole = fitter.normal[j, j]
            left = self._project(fitter.interpreter.adjoint(fitter.free[j]), vector)
            if left > 1e-20 * whole:
                inverse = 1 / math.sqrt(left)
                self.rank = self.rank + 1
                for i in range(BLOCK):
                    vector[i] *= inverse
        for node in range(CORE, self.space.size(parent)):
            self.sites[self.site_count] = node
            self.site_count += symbols[node] != CONSTANT
        self._find_donors(parent, mate)
        return max(self._project(fitter.residual, self.missed), self.data.exact)

    @compiled
    def _project(self, vector: Floats, rest: Floats) -> float:
        """Take the basis out of a vector, and return the square of what is left."""
        for i in range(BLOCK):
            rest[i] = vector[i]
        for j in range(self.rank):
            axis = column(self.basis, j, 0)
            share = dot(axis, rest)
            for i in range(BLOCK):
                rest[i] -= share * axis[i]
        return dot(rest, rest)

    @compiled
    def _any_subtree(self, genome: Words, first: int, end: int) -> int:
        while True:
            node = first + self.rng.below(end - first)
            if self.space.symbols(genome)[node] != CONSTANT:
                return node

    @compiled
    def _any_donor(self, count: int) -> int:
        return self.rng.below(self.variables if self.rng.uniform() < _PLAIN_DONORS else count)

    @compiled
    def _find_donors(self, parent: Words, mate: Words) -> None:
        """Variables, subtrees of the two parents, and forms of the donors before."""
        rng, space, donors, columns = self.rng, self.space, self.donors, self.data.columns
        count = 0
        while count < len(donors):
            donor = donors[count]
            draw = rng.uniform()
            donor[0] = 0
            if count < self.variables:
                variable = count if columns == self.variables else rng.below(columns)
                self._put(donor, VARIABLE + variable, 0.0)
            elif draw < _INHERITED_DONORS:
                source = parent if rng.below(2) else mate
                self._append(donor, source, self._any_subtree(source, CORE, space.size(source)))
                if rng.uniform() < _EXCHANGED_DONORS:
                    self._exchange_variables(donor)
            else:
                x = self._any_donor(count)
                y = self._any_donor(count)
                form = self.forms[rng.below(len(self.forms))]
                self._write(donor, form, donors[x], 0, self.donor_values[x], donors[y])
            if space.size(donor) > space.max_size:
                continue
            self.interpreter.evaluate(donor, 0, self.data.blocks, self.fitter.first)
            values = self.interpreter.value(0)
            kept = column(self.donor_values, count, 0)
            for i in range(BLOCK):
                kept[i] = values[i]
            # One that has no value is drawn again, but not for ever.
            count += count < self.variables or dot(kept, kept) < math.inf or not rng.below(8)

    @compiled
    def _exchange_variables(self, donor: Words) -> None:
        """Many formulas treat several variables alike."""
        symbols = self.space.symbols(donor)
        size = self.space.size(donor)
        one = symbols[self.rng.below(size)]
        other = VARIABLE + self.rng.below(self.data.columns)
        while one < VARIABLE:
            one = symbols[self.rng.below(size)]
        for node in range(size):
            if symbols[node] == one or symbols[node] == other:
                symbols[node] = one + other - symbols[node]

    @compiled
    def _put(self, draft: Words, symbol: int, number: float) -> None:
        """A draft that overflows goes on counting its size."""
        size = self.space.size(draft)
        draft[0] = size + 1
        if size < self.space.max_size:
            self.space.symbols(draft)[size] = symbol
            self.space.values(draft)[size] = number

    @compiled
    def _append(self, draft: Words, source: Words, root: int) -> None:
        for node in range(root, self.space.end(source, root)):
            self._put(draft, self.space.symbols(source)[node], self.space.values(source)[node])

    @compiled
    def _write(
        self, draft: Words, form: Ints, x: Words, root: int, values: Floats, y: Words
    ) -> None:
        """Append a form of Y and of the subtree at `root` of X, which has these values."""
        for code in form:
            if code == _END:
                break
            if code >= 0:
                self._put(draft, code, 0.0)
            elif code >= _Y:
                self._append(draft, x if code == _X else y, root if code == _X else 0)
            else:
                self._put(draft, CONSTANT, self._constant(code, values))

    @compiled
    def _constant(self, slot: int, values: Floats) -> float:
        draw = self.rng.uniform()
        if slot >= _ONE:
            return 1.0 if slot == _ONE else 0.0
        if slot >= _PHASE:
            return 6 * draw - 3
        if slot == _CENTRE:
            return values[self.rng.below(BLOCK)]
        low = high = values[0]
        for value in values:
            low = min(low, value)
            high = max(high, value)
        if slot >= _FREQUENCY:
            most = 30.0 if slot == _RATE else 500.0
            return (2 * self.rng.below(2) - 1) * most**draw / (high - low)
        margin = (high - low) * 100**draw / 30
        return low - margin if slot == _BELOW else high + margin

    @virtual
    def propose(self, parent: Words, child: Words, parsimony: float) -> bool:
        """Returns False if the move came to nothing."""
        rng, draft = self.rng, self.draft
        draft[0] = 0
        site = 0
        if rng.uniform() < _GROWING:
            site = self._grow(parent, parsimony)
        else:
            kind = self.rewrites[rng.below(len(self.rewrites))]
            self.scales = rng.uniform() < _SCALING
            self.shifts = rng.uniform() < _SHIFTING
            least, chosen = math.inf, rng.state
            for _ in range(kind[2] and rng.below(kind[2]) + 1):
                state, cost = rng.state, self._rewrite(parent, kind, parsimony, False)[1]
                if cost < least:
                    least, chosen = cost, state
            rng.state = chosen  # the same random numbers make the same rewrite again
            site = self._rewrite(parent, kind, parsimony, True)[0]
            rng.state = rng.word()  # or the next would repeat the losers' draws
        if not site or self.space.size(draft) > self.space.max_size:
            return False
        self.space.copy(parent, child)
        return self.space.splice(child, site, draft, 0)

    @compiled
    def _grow(self, parent: Words, parsimony: float) -> int:
        """Draft the growth that promises most, and return its site, or 0 if none does."""
        rng, nodes, effect, change = self.rng, self.fitter.interpreter, self.effect, self.change
        loss = dot(self.missed, self.missed)
        least = math.inf
        chosen = (0, 0, 0)
        for _ in range(_SITES_PER_GROWTH):
            site = self.sites[rng.below(self.site_count)]
            growth = rng.below(len(self.growths))
            adjoint = nodes.adjoint(site)
            if self.growths[growth, 0] != ADD:
                multiply(adjoint, nodes.value(site), effect)
                adjoint = effect
            for donor in range(len(self.donors)):
                multiply(adjoint, column(self.donor_values, donor, 0), change)
                whole = new = dot(change, change)
                for j in range(self.rank):
                    new -= dot(change, column(self.basis, j, 0)) ** 2
                if new > 1e-10 * whole:
                    left = max(loss - dot(change, self.missed) ** 2 / new, 1e-6 * loss)
                    cost = math.log(left) + parsimony * self.space.size(self.donors[donor])
                    if cost < least:
                        least = cost
                        chosen = (site, growth, donor)
        site, growth, donor = chosen
        if site:
            self._write(self.draft, self.growths[growth], parent, site, effect, self.donors[donor])
        return site

    @compiled
    def _any_part(self, parent: Words, site: int) -> int:
        """A subtree within the site's, and most often an argument. A leaf has only itself."""
        ends = self.fitter.interpreter.ends
        if ends[site] == site + 1:
            return site
        part = self._any_subtree(parent, site + 1, ends[site])
        if not self.rng.below(3):
            return part
        return site + 1 if part < ends[site + 1] else ends[site + 1]

    @compiled
    def _rewrite(
        self, parent: Words, kind: Ints, parsimony: float, is_chosen: bool
    ) -> tuple[int, float]:
        """Draw a site and its replacement, and estimate the cost of the outcome."""
        rng, nodes, draft = self.rng, self.fitter.interpreter, self.draft
        place, takes_form = kind[0], kind[1]
        root = site = self.sites[rng.below(self.site_count)]
        if place == _PART:
            root = self._any_part(parent, site)
        source = parent
        values = nodes.value(root)
        size = nodes.ends[root] - root
        if place == _DONOR:
            donor = self._any_donor(len(self.donors))
            source = self.donors[donor]
            root = 0
            values = column(self.donor_values, donor, 0)
            size = self.space.size(source)
        draft[0] = 0
        old_size = nodes.ends[site] - site
        for is_wanted, symbol in ((self.shifts, ADD), (self.scales, MUL)):
            if is_wanted:
                self._put(draft, symbol, 0.0)
                self._put(draft, CONSTANT, 0.0)
        start = self.space.size(draft)
        if takes_form:
            form = self.forms[rng.below(len(self.forms))]
            y = self._any_donor(len(self.donors))
            self._write(draft, form, source, root, values, self.donors[y])
            if self.space.size(draft) > self.space.max_size:
                return 0, math.inf
            self.interpreter.evaluate(draft, start, self.data.blocks, self.fitter.first)
            values = self.interpreter.value(start)
            size = self.space.size(draft) - start
        elif place != _SITE and size == old_size and values[0] == nodes.value(site)[0]:
            return 0, math.inf  # it is the same subtree
        elif is_chosen:
            self._append(draft, source, root)
        return site, math.log(self._align(site, values)) + parsimony * (size - old_size)

    @compiled(reorder=True)
    def _align(self, site: int, values: Floats) -> float:
        """Fit the draft's scale and offset with the parent linearised, and return that loss."""
        nodes = self.fitter.interpreter
        numbers = self.space.values(self.draft)
        adjoint = nodes.adjoint(site)
        old = nodes.value(site)
        residual = self.fitter.residual
        aa = af = ff = at = ft = loss = offset = 0.0
        scale = 1.0
        origin = values[0] * self.shifts
        for i in range(BLOCK):
            a = adjoint[i]
            f = a * (values[i] - origin)
            t = a * old[i] + residual[i]
            aa = aa + a * a
            af = af + a * f
            ff = ff + f * f
            at = at + a * t
            ft = ft + f * t
        if self.scales:
            scale = (ft - self.shifts * af * at / aa) / (ff - self.shifts * af * af / aa)
            numbers[1 + 2 * self.shifts] = scale
        if self.shifts:
            offset = numbers[1] = (at - scale * af) / aa - scale * origin
        for i in range(BLOCK):
            loss += (adjoint[i] * (old[i] - scale * values[i] - offset) + residual[i]) ** 2
        return loss
