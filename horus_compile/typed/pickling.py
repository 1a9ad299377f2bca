"""Pickles that can also hold generic models, classes made by a factory, and nested workflows."""

from __future__ import annotations

import io
import pickle
import sys
from functools import cache, reduce
from importlib import import_module
from pathlib import Path
from typing import Any

from horus_compile.typed.task import is_model, is_task

PROTOCOL = 5
Address = tuple[str, str]  # a module, and a dotted name in it
_found_at: dict[type, Address] = {}


def note_address(found: type, module: str, name: str) -> None:
    """Records where a document found a class, for one that a factory made and that does not know its own name."""
    _found_at.setdefault(found, (module, name))


def script_name() -> str | None:
    """The name by which another process can import the running script."""
    main = sys.modules["__main__"]
    if spec := getattr(main, "__spec__", None):
        return str(spec.name)
    return Path(main.__file__).stem if getattr(main, "__file__", None) and main.__file__ else None


def look_up(module: str, name: str) -> Any:
    holder = sys.modules["__main__"] if module not in sys.modules and module == script_name() else import_module(module)
    found: Any = reduce(getattr, name.split("."), holder)
    if isinstance(found, type):
        note_address(found, module, name)
    return found


@cache
def address(found: Any) -> Address | None:
    """Where another process finds a class or function."""
    module, name = getattr(found, "__module__", None) or "builtins", getattr(found, "__qualname__", "")
    place: Address | None = module, name
    if module == "builtins":  # such as NoneType, which has no name there
        return place
    if reduce(lambda holder, part: getattr(holder, part, None), name.split("."), sys.modules.get(module)) is not found:
        place = (_found_at.get(found) or _search(found, module)) if isinstance(found, type) else None
    return (script_name() or "__main__", place[1]) if place and place[0] == "__main__" else place


def _search(found: type, first: str) -> Address | None:
    for module in [first, *sorted(sys.modules)]:
        for name, value in list(getattr(sys.modules.get(module), "__dict__", {}).items()):
            if value is found and name.isidentifier():
                return module, name
    return None


def generic_parts(found: type) -> tuple[Any, tuple[Any, ...]] | None:
    facts = found.__pydantic_generic_metadata__ if is_model(found) and found.__module__ != "pydantic.main" else None
    return (facts["origin"], facts["args"]) if facts and facts["origin"] else None


def _specialise(origin: Any, arguments: tuple[Any, ...]) -> Any:
    return origin[arguments]


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if not isinstance(value, type):
            if type(value) is type(look_up) and value.__module__ == "__main__" and (place := address(value)):
                return look_up, place
            return NotImplemented
        if parts := generic_parts(value):
            return _specialise, parts
        if is_task(value) and hasattr(value, "__reduce_class__") and (reduced := value.__reduce_class__()):
            return reduced
        if value.__module__ != "builtins" and (place := address(value)) not in (
            None,
            (value.__module__, value.__qualname__),
        ):
            return look_up, place
        return NotImplemented


def dumps(value: object) -> bytes:
    file = io.BytesIO()
    _Pickler(file, PROTOCOL).dump(value)
    return file.getvalue()


def is_storable(value: object) -> bool:
    """Whether a value pickles. One that does not is a live value, such as a connection, a lock or a lambda."""
    try:
        dumps(value)
    except Exception:
        return False
    return True
