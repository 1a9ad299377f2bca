"""Pickles that can also hold generic models, classes made by a factory, and nested workflows."""

from __future__ import annotations

import copyreg
import io
import pickle
import sys
from functools import cache, reduce
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

from horus_compile.typed.task import is_model, is_task

PROTOCOL = 5
Address = tuple[str, str]  # a module, and a dotted name in it
Class = TypeVar("Class", bound=type)
PICKLING_CODE = "__reduce_ex__", "__reduce__", "__getstate__", "__setstate__", "__getnewargs__", "__getnewargs_ex__"
# The libraries whose pickling code keeps all of a value, with those that pandas builds on.
FAITHFUL = {
    *sys.stdlib_module_names, "horus_compile", "pydantic", "pydantic_core", "attr", "numpy", "pandas", "pyarrow",
    "dateutil", "pytz",
}  # fmt: skip

_found_at: dict[type, Address] = {}
_opted_in: set[type] = set()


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


def survives_pickling(cls: Class) -> Class:
    """Declares that the pickling code of a class, and of its subclasses, loses nothing. It can be a decorator."""
    _opted_in.add(cls)
    may_lose_state.cache_clear()
    return cls


@cache
def may_lose_state(kind: type) -> bool:
    """Whether a class has pickling code that nobody vouches for. RDKit's molecules, for one, lose their properties."""
    if not _opted_in.isdisjoint(kind.__mro__) or kind.__name__ == "cython_function_or_method":  # which goes by its name
        return False
    code = [(vars(base)[name], base) for base in kind.__mro__ for name in PICKLING_CODE if name in vars(base)]
    code += [(copyreg.dispatch_table[kind], kind)] if kind in copyreg.dispatch_table else []
    homes = ({getattr(function, "__module__", None) or "", base.__module__} for function, base in code)
    return any(FAITHFUL.isdisjoint(module.partition(".")[0] for module in modules) for modules in homes)


class _FaithfulPickler(_Pickler):
    def reducer_override(self, value: Any) -> Any:
        if not isinstance(value, type) and may_lose_state(kind := type(value)):  # type: ignore[arg-type]
            raise pickle.PicklingError(f"{kind.__name__} has pickling code of its own, and no `survives_pickling`")
        return super().reducer_override(value)


def dumps(value: object, faithful: bool = False) -> bytes:
    """With `faithful`, it refuses a value that might come back with less than it has."""
    file = io.BytesIO()
    (_FaithfulPickler if faithful else _Pickler)(file, PROTOCOL).dump(value)
    return file.getvalue()


def is_storable(value: object, faithful: bool = False) -> bool:
    """Whether a value pickles. One that does not is a live value, such as a connection, a lock or a lambda."""
    try:
        dumps(value, faithful)
    except Exception:
        return False
    return True
