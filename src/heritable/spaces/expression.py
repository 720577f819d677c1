"""A tree as the fitness receives it."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from heritable.checks import instance, whole
from heritable.spaces.grammar import Grammar
from heritable.spaces.notation import Token, write
from heritable.spaces.symbols import EVOLVING, FIXED, VARIABLE
from heritable.spaces.trace import Trace

_INTERPRETED_CALLS = 40  # They take about as long as compiling does.


class Expression:
    """A point of a `Tree`. Call it with the variables' values, by position or by name.

    It never changes. Two expressions are equal if they print alike.
    """

    __slots__ = ("_calls", "_compiled", "_grammar", "_symbols", "_values")

    def __init__(self, grammar: Grammar, symbols: Sequence[int], values: Sequence[float]) -> None:
        """The nodes come in prefix order. Only those of evolving constants use their values."""
        self._grammar = grammar
        self._symbols = symbols
        self._values = values
        self._calls = 0
        self._compiled: Callable[..., Any] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Expression, (self._grammar, self._symbols, self._values)

    def __call__(self, /, *inputs: Any, **named: Any) -> Any:
        if named or len(inputs) != len(self._grammar.variables):
            inputs = self._in_order(inputs, named)
        if self._compiled is None:
            self._calls += 1
            if self._calls <= _INTERPRETED_CALLS:
                return self._interpret(self._grammar.items, inputs)
            self._compiled = self._compile()
        return self._compiled(*inputs)

    def _interpret(self, items: Any, inputs: Sequence[Any]) -> Any:
        """`items` are those of the grammar, by symbol, or stand-ins for them."""
        kinds, symbols = self._grammar.kinds, self._symbols
        stack: list[Any] = []
        for node in range(len(symbols) - 1, -1, -1):
            symbol = symbols[node]
            kind, item = kinds[symbol], items[symbol]
            if kind == VARIABLE:
                stack.append(inputs[item])
            elif kind == 2:
                stack.append(item(stack.pop(), stack.pop()))
            elif kind == 1:
                stack.append(item(stack.pop()))
            elif kind == 3:
                stack.append(item(stack.pop(), stack.pop(), stack.pop()))
            elif kind < 0:
                stack.append(item if kind == FIXED else item(self._values[node]))
            else:
                stack.append(item(*map(list.pop, [stack] * kind)))
        return stack[0]

    def _compile(self) -> Callable[..., Any]:
        """A Python function that does what the interpreter does, for a fitness that loops."""
        grammar = self._grammar
        trace = Trace(len(self._grammar.variables))

        def stand_in(kind: int, item: Any) -> Any:
            if kind == EVOLVING:
                return lambda value: trace.constant(item(value))
            if kind == FIXED:
                return trace.constant(item)
            return item if kind == VARIABLE else trace.function(item)

        items = {i: stand_in(grammar.kinds[i], grammar.items[i]) for i in set(self._symbols)}
        return trace.compile(self._interpret(items, trace.inputs))

    def _in_order(self, inputs: tuple[Any, ...], named: dict[str, Any]) -> tuple[Any, ...]:
        names = self._grammar.variables
        rest = names[len(inputs) :]
        if len(inputs) > len(names) or named.keys() != set(rest):
            raise TypeError(
                f"the expression takes the variables {list(names)}, but was given "
                f"{len(inputs)} by position and {list(named) or 'none'} by name"
            )
        return *inputs, *(named[name] for name in rest)

    @property
    def size(self) -> int:
        """The number of nodes, which `len` gives too."""
        return len(self._symbols)

    def __len__(self) -> int:
        return len(self._symbols)

    @property
    def depth(self) -> int:
        """The most steps from the root to a leaf: 0 for a lone terminal."""
        kinds = self._grammar.kinds
        depths = list[int]()
        for symbol in reversed(self._symbols):
            depths.append(1 + max([depths.pop() for _ in range(kinds[symbol])], default=-1))
        return depths[0]

    @property
    def name(self) -> str | None:
        """That of the root's function, variable or constant. A plain number has none."""
        return self._grammar.symbols[self._symbols[0]].name

    @property
    def value(self) -> Any:
        """The root's function or constant. A variable has none."""
        symbol = self._grammar.symbols[self._symbols[0]]
        if symbol.kind == EVOLVING:
            return self._grammar.items[self._symbols[0]](self._values[0])
        return symbol.value

    @property
    def children(self) -> tuple["Expression", ...]:
        """The root's arguments."""
        children = []
        node = 1
        while node < self.size:
            children.append(self.subtree(node))
            node += children[-1].size
        return tuple(children)

    def walk(self) -> Iterator["Expression"]:
        """The subtree at each node, in prefix order: first the whole, and then its children's."""
        return map(self.subtree, range(self.size))

    def replace(self, node: int, subtree: "Expression") -> "Expression":
        """A copy with `subtree` in the place of the one that `walk` gives at this count."""
        node = whole("node", node, 0, self.size - 1)
        end = node + self.subtree(node).size
        grammar = self._grammar
        tokens = self.tokens()
        tokens[node:end] = instance("subtree", subtree, Expression, "an Expression").tokens()
        return Expression(
            grammar, *grammar.resolve(tokens, grammar.symbols[self._symbols[0]].result)
        )

    def subtree(self, node: int) -> "Expression":
        """The one that `walk` gives at this count."""
        kinds, end, missing = self._grammar.kinds, node, 1
        while missing:
            missing += max(kinds[self._symbols[end]], 0) - 1
            end += 1
        return Expression(self._grammar, self._symbols[node:end], self._values[node:end])

    def tokens(self) -> list[Token]:
        """Each node's text and arity, in prefix order."""
        grammar = self._grammar
        return [
            Token(repr(grammar.items[symbol](self._values[node])), None)
            if grammar.kinds[symbol] == EVOLVING
            else grammar.tokens[symbol]
            for node, symbol in enumerate(self._symbols)
        ]

    def __repr__(self) -> str:
        return write(self.tokens())

    def __eq__(self, other: object) -> bool:
        return self.tokens() == other.tokens() if isinstance(other, Expression) else NotImplemented

    def __hash__(self) -> int:
        return hash(tuple(self.tokens()))
