"""Values: their limits, their files, and their words in a body."""

from __future__ import annotations

import json
import re

from ..disk import looks
from ..disk.failure import Failure
from ..disk.names import digest_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from horus_compile.ir import Limits, Port

TEXT_KINDS = ("string", "choice")
SHAPES: dict[str, tuple[tuple[type, ...], str]] = {
    "number": ((int, float), "a number"),
    "boolean": ((bool, str, int, float), "true or false"),
    "list": ((list,), "a JSON list"),
    "multichoice": ((list,), "a JSON list"),
}


def holds_value(port: Port) -> bool:
    return port.kind in TEXT_KINDS or port.kind in SHAPES


def text_of(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def words_of(value: Any) -> str | list[str]:
    return [text_of(element) for element in value] if isinstance(value, list | tuple) else text_of(value)


def short(value: Any) -> str:
    """A value as a part of a fingerprint: itself, unless its digest is shorter."""
    text = value if isinstance(value, str) else "" if value is None else "=" + json.dumps(value)
    return text if len(text) < 32 else digest_of(text)


def file_bytes(port: Port) -> bytes:
    text = text_of(port.value) if port.kind in TEXT_KINDS else json.dumps(port.value)
    return text.encode(errors="surrogateescape")


def read_json(path: str, what: str) -> Any:
    try:
        with open(looks.before_reading(path), "rb") as file:
            return json.loads(file.read(), object_pairs_hook=_distinct_keys)
    except json.JSONDecodeError as error:
        raise Failure(f"{what} is not JSON: {error.msg} at line {error.lineno}, column {error.colno}") from None
    except ValueError as error:
        raise Failure(f"{what} cannot be read as JSON: {error}") from None
    except RecursionError:
        raise Failure(f"{what} is nested too deeply to be read") from None


def _distinct_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping: dict[str, Any] = {}
    for key, value in pairs:
        if key in mapping:
            raise ValueError(f"the key `{key}` is written twice in one object")
        mapping[key] = value
    return mapping


def read_value(port: Port, path: str, shown: str = "") -> Any:
    """The value that a task, or the user, left in a file."""
    what = f"the value `{port.id}` ({shown or port.path})"
    if port.kind in TEXT_KINDS:
        with open(looks.before_reading(path), encoding="utf-8-sig", errors="surrogateescape", newline="") as file:
            value: Any = file.read()
        if port.kind == "choice":
            value = value.rstrip("\r\n")
    else:
        value = read_json(path, what)
        types, wanted = SHAPES[port.kind]
        if type(value) not in types:
            raise Failure(f"{what} must be {wanted}, not {text_of(value)[:80]}")
    if port.limits and (problem := breach(value, port.limits)):
        raise Failure(f"{what} {problem}")
    return value


def breach(value: Any, limits: Limits) -> str:
    """How a value breaks its limits, or ""."""
    several = isinstance(value, list | tuple)
    if several or isinstance(value, str):
        counted = f"has {len(value)} {'elements' if several else 'characters'}"
        if limits.shortest is not None and len(value) < limits.shortest:
            return f"{counted}, and needs at least {limits.shortest}"
        if limits.longest is not None and len(value) > limits.longest:
            return f"{counted}, and may have at most {limits.longest}"
    if (
        several
        and limits.unique
        and len({text_of(one) if isinstance(one, list | dict) else one for one in value}) < len(value)
    ):
        return "has an element twice, and must not"
    for element in value if several else [value]:
        if problem := _element_breach(element, limits):
            return f"{'has' if several else 'is'} `{text_of(element)}`, {problem}"
    return ""


def _element_breach(value: Any, limits: Limits) -> str:
    if limits.options and text_of(value) not in map(text_of, limits.options):
        return f"which is not among its options ({', '.join(map(text_of, limits.options))})"
    if value in limits.exclude:
        return "which is excluded"
    if not isinstance(value, int | float) and (limits.min is not None or limits.max is not None):
        return "which is not a number"
    if isinstance(value, str):
        matches = limits.pattern is None or re.fullmatch(limits.pattern, value)
        return "" if matches else f"which does not match `{limits.pattern}`"
    if not isinstance(value, int | float):
        return ""
    if limits.min is not None and not value >= limits.min:
        return f"below its minimum of {limits.min:.15g}"
    if limits.max is not None and not value <= limits.max:
        return f"above its maximum of {limits.max:.15g}"
    if limits.whole and value % 1:
        return "which is not a whole number"
    steps = (value - (limits.min or 0)) / limits.step if limits.step else 0
    if not 0.5 - abs(steps % 1 - 0.5) < 1e-9 + abs(steps) * 1e-15:
        return f"which is not a step of {limits.step:.15g} from {limits.min or 0:.15g}"
    return ""
