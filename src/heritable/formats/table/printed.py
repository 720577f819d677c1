"""Lists, tuples and dicts from the text that pandas writes for them."""

import ast
import contextlib
import json
import re
from typing import Any

# Quoted text, or else an object that prints like <function <lambda> at 0x7f>.
_TEXT_OR_OBJECT = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|<(?:[^<>]|<[^<>]*>)*>""")


def read_printed(cell: Any) -> Any:
    """The container that a cell spells in JSON or Python, or else the cell. Nothing is executed.

    An item that is no literal, such as a function, stays text.
    """
    if not (isinstance(cell, str) and cell.startswith(("[", "(", "{"))):
        return cell
    with contextlib.suppress(ValueError, RecursionError):
        return json.loads(cell)
    with contextlib.suppress(SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        return _value(ast.parse(_TEXT_OR_OBJECT.sub(_quoted, cell), mode="eval").body)
    return cell


def _quoted(match: re.Match[str]) -> str:
    return repr(match[0]) if match[0].startswith("<") else match[0]


def _value(node: Any) -> Any:
    if isinstance(node, ast.List):
        return [_value(item) for item in node.elts]
    if isinstance(node, ast.Tuple):
        return tuple(_value(item) for item in node.elts)
    if isinstance(node, ast.Dict):
        return dict(zip(map(_value, node.keys), map(_value, node.values), strict=True))
    try:
        return ast.literal_eval(node)
    except ValueError:
        return ast.unparse(node)
