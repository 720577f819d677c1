"""Least squares for a formula's constants, by the Levenberg-Marquardt method."""

import math

import numpy as np

from heritable.formulas.data import Data
from heritable.formulas.interpreter import BLOCK, Interpreter, aligned_rows, column, dot
from heritable.formulas.symbols import CONSTANT, CORE, COS, MUL, OFFSET, SCALE, SIN, VARIABLE
from heritable.native import FloatRows, Floats, Ints, Struct, Words, compiled, virtual
from heritable.native.machine import address_of
from heritable.spaces.tree import Tree

_FIRST_DAMPING, _LEAST_DAMPING = 1e-3, 1e-9
_REDUNDANT = 1e-13  # a constant is, if the ones before it explain all but this share of its effect
_HOPE = 1.5  # times the bar, below which a fit must at first be heading
_OUTLYING_PAIRS = BLOCK // 16  # of rows, as near the pole of an angle such as 1/x


class Fitter(Struct):
    """Works on `count` blocks from block `first`, in the genome that it is given."""

    space: Tree
    data: Data
    interpreter: Interpreter
    first: int
    count: int
    is_fixed: Ints  # for each node
    free: Ints  # the nodes of the constants that are fitted
    free_count: int
    is_blurred: bool  # whether the last scale was so far out that correcting it lost most digits
    residual: Floats
    normal: FloatRows  # the lower half of J'J, and below it J'r
    factor: FloatRows
    before: Floats
    step: Floats

    def __init__(self, space: Tree, data: Data) -> None:
        self.space = space
        self.data = data
        self.interpreter = Interpreter(space, data.customs)
        self.count = len(data.blocks)
        most = space.max_size
        self.is_fixed, self.free = np.zeros((2, most), int)
        self.normal, self.factor = np.zeros((2, most // 2 + 2, most // 2 + 2))
        self.before, self.step = np.zeros((2, most))
        self.residual = aligned_rows(1)[0]

    @compiled
    def surcharge(self, genome: Words) -> float:
        """What its functions add to the logarithm of its loss."""
        symbols = self.space.symbols(genome)
        functions = 0
        for node in range(self.space.size(genome)):
            functions += (symbols[node] > MUL) & (symbols[node] < CONSTANT)
        return functions * self.data.function_cost

    @virtual
    def is_aliased(self, genome: Words) -> bool:
        """Follows `loss`. Whether a sine or a cosine is too fast for the rows to resolve.

        By Nyquist's limit, its angle may move by half a turn for each step of the columns in it.
        """
        symbols = self.space.symbols(genome)
        ends = self.interpreter.ends
        for node in range(CORE, ends[CORE]):
            if SIN <= symbols[node] <= COS:
                angle = self.interpreter.value(node + 1)
                limit = 0.0
                beyond = 0
                for part in range(node + 1, ends[node]):
                    if symbols[part] >= VARIABLE:
                        limit += math.pi * self.data.steps[symbols[part] - VARIABLE]
                for i in range(BLOCK):
                    beyond += abs(angle[i] - angle[i // 2]) > limit
                if beyond > _OUTLYING_PAIRS:
                    return True
        return False

    @compiled(reorder=True)
    def _loss(self, genome: Words, rescales: bool) -> float:
        numbers = self.space.values(genome)
        data = self.data
        offset, scale = numbers[OFFSET], numbers[SCALE]
        self.is_blurred = False
        ww = wf = ff = wr = fr = rr = origin = 0.0
        for block in range(self.first, self.first + self.count):
            self.interpreter.evaluate(genome, CORE, data.blocks, block)
            core = self.interpreter.value(CORE)
            y = data.target(block)
            w = data.weight(block)
            if block == self.first:
                origin = core[0]  # sums of distances from it keep their precision
            for i in range(BLOCK):
                f = w[i] * (core[i] - origin)
                r = w[i] * (y[i] - offset - scale * core[i])
                ww = ww + w[i] * w[i]
                wf = wf + w[i] * f
                ff = ff + f * f
                wr = wr + w[i] * r
                fr = fr + f * r
                rr = rr + r * r
        if rescales:
            variance = ff - wf * wf / ww
            covariance = fr - wf * wr / ww
            if not variance > 1e-24 * origin * origin * ww:  # it would be fitting rounding errors
                return math.inf
            self.is_blurred = rr > 1e8
            slope = covariance / variance
            numbers[SCALE] += slope
            numbers[OFFSET] += (wr - slope * wf) / ww - slope * origin
            rr = max(rr - wr * wr / ww - slope * covariance, 1e-12 * rr)
        return max(rr / self.count, data.exact) if rr < math.inf else math.inf

    @virtual
    def loss(self, genome: Words, rescales: bool) -> float:
        """If it `rescales`, the scale and the offset are set to their best values."""
        loss = self._loss(genome, rescales)
        if rescales and self.is_blurred:
            numbers = self.space.values(genome)
            numbers[OFFSET] = self.data.target(0)[0]
            numbers[SCALE] = 0.0
            loss = self._loss(genome, True)
        return loss

    @virtual
    def linearise(self, genome: Words, everywhere: bool) -> None:
        """Follows `loss`. The adjoint of each free constant is its column of the Jacobian."""
        symbols = self.space.symbols(genome)
        numbers = self.space.values(genome)
        interpreter, data, free, normal = self.interpreter, self.data, self.free, self.normal
        count = 0
        residual = self.residual
        offset = numbers[OFFSET]
        scale = numbers[SCALE]
        for node in range(self.space.size(genome)):
            free[count] = node
            count += (symbols[node] == CONSTANT) & (self.is_fixed[node] == 0)
        self.free_count = count
        for j in range(count + 1):
            for k in range(j + 1):
                normal[j, k] = 0.0
        by_scale = column(interpreter.own_adjoints, SCALE, 0)
        by_core = column(interpreter.own_adjoints, CORE, 0)
        for block in range(self.first, self.first + self.count):
            if self.count > 1:
                interpreter.evaluate(genome, CORE, data.blocks, block)
            core = interpreter.value(CORE)
            y = data.target(block)
            w = data.weight(block)
            for i in range(BLOCK):
                residual[i] = w[i] * (y[i] - offset - scale * core[i])
            for i in range(BLOCK):
                by_scale[i] = w[i] * core[i]
                by_core[i] = w[i] * scale
            interpreter.adjoint_at[OFFSET] = address_of(w)
            interpreter.adjoint_at[SCALE] = address_of(by_scale)
            interpreter.differentiate(genome, CORE, everywhere)
            for j in range(count + 1):
                one = interpreter.adjoint(free[j]) if j < count else residual
                for k in range(min(j + 1, count)):
                    normal[j, k] += dot(one, interpreter.adjoint(free[k]))

    @compiled
    def _solve(self, damping: float) -> float:
        """Find the step by Cholesky's method, and return the fall in the loss that it promises.

        The scale and the offset are eliminated undamped, as in variable projection.
        """
        normal, factor, step, count = self.normal, self.factor, self.step, self.free_count
        promised, solved = 0.0, 0
        for j in range(count):
            solved += self.free[j] < CORE
            pivot = normal[j, j]
            for k in range(j):
                if k == solved:
                    pivot *= 1 + damping
                pivot -= factor[j, k] * factor[j, k]
            if j == solved:
                pivot *= 1 + damping
            inverse = 1 / math.sqrt(pivot) if pivot > _REDUNDANT * normal[j, j] else 0.0
            factor[j, j] = inverse
            for i in range(j + 1, count + 1):
                total = normal[i, j]
                for k in range(j):
                    total -= factor[i, k] * factor[j, k]
                factor[i, j] = total * inverse if inverse else 0.0
            promised += factor[count, j] * factor[count, j]
        for j in range(count - 1, -1, -1):
            total = factor[count, j]
            for i in range(j + 1, count):
                total -= factor[i, j] * step[i]
            step[j] = total * factor[j, j]
        return promised / self.count

    @virtual
    def fit(self, genome: Words, steps: int, tolerance: float, bar: float) -> float:
        """Returns the loss. It gives up once there is little hope of getting below `bar`."""
        numbers = self.space.values(genome)
        free = self.free
        before = self.before
        rescales = not (self.is_fixed[OFFSET] or self.is_fixed[SCALE])
        loss = self.loss(genome, rescales)
        damping = _FIRST_DAMPING
        hope = _HOPE
        has_moved = True
        for _ in range(steps):
            if not self.data.exact < loss < math.inf:
                break
            if has_moved:
                self.linearise(genome, False)
            promised = self._solve(damping)
            if has_moved and promised <= tolerance * loss and damping > _LEAST_DAMPING:
                # Damping hides a narrow valley, such as a column with a large offset makes.
                damping = _LEAST_DAMPING
                promised = self._solve(damping)
            after_two_steps = max(loss - promised, 0.0) ** 2 / loss
            if not (promised > tolerance * loss and after_two_steps < hope * bar):
                break
            for j in range(self.free_count):
                before[j] = numbers[free[j]]
                numbers[free[j]] += self.step[j]
            trial = self.loss(genome, rescales)
            has_moved = trial < loss
            if has_moved:
                loss = trial
                damping = damping / 10
                hope = math.sqrt(hope)
            else:
                damping = max(30 * damping, 1e-3)
                for j in range(self.free_count):
                    numbers[free[j]] = before[j]
        return loss
