"""Knapsack problems in Pisinger's plain form: `n capacity`, then n lines of `profit weight`."""

from dataclasses import replace

from heritable.formats.limits import MAX_ROWS
from heritable.formats.records import Items
from heritable.formats.text import FilePath, Passage, load

_COLUMNS = ("profit", "weight")


def read(path: FilePath) -> Items:
    """Read a 0/1 knapsack file. A solution on its last line is skipped."""
    return parse(load(path))


def parse(file: Passage) -> Items:
    header, body = file.split_first_line()
    count = header.size(header.text.split()[0], "the number of knapsack items", MAX_ROWS)
    capacity = header.rows(1, ("items", "capacity"))[0, 1]
    if capacity < 0:
        raise header.error("the capacity is negative")
    table = _without_solution(body, count).rows(count, _COLUMNS)
    if (negative := table < 0).any():
        index = int(negative.argmax())
        raise body.error(f"the {_COLUMNS[index % 2]} is negative", body.line_of(index))
    profits, weights = table.T.copy()
    return Items(file.path.stem, profits, weights, float(capacity))


def _without_solution(body: Passage, count: int) -> Passage:
    items, _, last = body.text.rstrip().rpartition("\n")
    choices = last.split()
    solution = len(choices) == count and set(choices) <= {"0", "1"}
    # Of two items, the second can look like a solution.
    if not solution or (count == 2 and len(items.split()) == 2):
        return body
    return replace(body, text=items)
