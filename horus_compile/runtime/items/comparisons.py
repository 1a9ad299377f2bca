"""The tests of `when` and `where`."""

from __future__ import annotations

import json

from ..disk.failure import Failure
from . import values

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "truthy": lambda found, _: found,
    "exists": lambda found, _: found is not None,
    "eq": lambda found, value: found == value,
    "ne": lambda found, value: found != value,
    "lt": lambda found, value: found < value,
    "le": lambda found, value: found <= value,
    "gt": lambda found, value: found > value,
    "ge": lambda found, value: found >= value,
    "in": lambda found, value: found in value,
    "not_in": lambda found, value: found not in value,
    "contains": lambda found, value: value in found,
}
ORDERS = ("lt", "le", "gt", "ge")


def text_as_json(text: str, operand: Any) -> Any:
    """A text value as JSON data.

    It stays text if it is not JSON, or is a number or a truth that is compared with text.
    """
    try:
        data = json.loads(text)
    except (ValueError, RecursionError):
        return text
    with_text = isinstance(operand, str) or (isinstance(operand, list) and text in operand)
    return text if with_text and not isinstance(data, str | list | dict) else data


def _like(text: str, other: Any) -> Any:
    """A cell of no declared type, as the number or truth that it is compared with."""
    if isinstance(other, bool) or other is None:
        return {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}.get(text.lower(), text)
    try:
        return int(text) if text.strip().lstrip("+-").isdecimal() else float(text)
    except ValueError:
        return text


def passes(cell: Any, op: str, operand: Any, column: str, label: str) -> bool:
    """Whether a row's cell passes a `where`. An empty one passes none."""
    if cell is None or (operand is None and op not in ("truthy", "exists")):
        return False
    found = cell
    if op == "exists":
        return bool(cell != "")
    if isinstance(cell, str) and op != "contains":
        if isinstance(operand, str):
            numbers = (_like(cell, 0), _like(operand, 0)) if op in ORDERS else (cell, operand)
            found, operand = (cell, operand) if any(isinstance(n, str) for n in numbers) else numbers
        elif not (isinstance(operand, list) and (not operand or cell in operand)):
            found = _like(cell, operand[0] if isinstance(operand, list) else operand)
    elif isinstance(operand, str) and isinstance(cell, int | float):
        operand = _like(operand, cell)
    try:
        return bool(OPERATORS[op](found, operand))
    except TypeError:
        if cell == "":
            return False
        tested = f"`{column}` of {label} is `{values.text_of(cell)[:60]}`"
        raise Failure(f"its `where` cannot be told: {tested}, and is tested by `{op}` {json.dumps(operand)}") from None
