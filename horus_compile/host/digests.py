"""Digests of values, equal in every process and after reloading. Pickle's bytes are neither."""

from __future__ import annotations

import copyreg
import marshal
import sys
from functools import cache
from hashlib import blake2b
from types import BuiltinFunctionType, FunctionType, NoneType
from typing import Any

from pydantic import BaseModel, RootModel

from horus_compile.host.code import code_digest
from horus_compile.runtime.typed_steps.records import RESHAPED, WHOLE, Table
from horus_compile.typed.pickling import address, generic_parts

SCALARS = frozenset({NoneType, bool, int, float, complex, str, bytes})
USUAL_STATES: tuple[Any, ...] = BaseModel.__getstate__, RootModel.__getstate__
MARSHAL = 2  # the last version that takes no notice of identity or interning


def _hashed(*parts: Any) -> bytes:
    return blake2b(marshal.dumps(parts, MARSHAL), digest_size=16).digest()


@cache
def _named(found: Any) -> bytes:
    """The digest of a class or function covers its code, because a task that takes a value also gets its methods."""
    if isinstance(found, type) and (parts := generic_parts(found)):
        return _hashed(_named(parts[0]), Digester().of(parts[1]))
    return _hashed(address(found) or repr(found), code_digest(found))


class Digester:
    """Computes digests, and caches that of every object that it meets at any depth, except scalars."""

    def __init__(self) -> None:
        self.known: dict[int, bytes] = {}  # by id
        self.objects: list[object] = []  # kept, so that no id is used twice
        self.depth = 0

    def whole(self, value: Any) -> str:
        try:
            return self.of(value).hex()
        except RecursionError:
            # A level costs several frames here, so what pickle can descend into may be too deep.
            limit, self.known, self.depth = sys.getrecursionlimit(), {}, 0
            sys.setrecursionlimit(8 * limit)
            try:
                return self.of(value).hex()
            finally:
                sys.setrecursionlimit(limit)

    def table(self, output: BaseModel) -> Table:
        """The digests of an output and of each of its fields."""
        digests, model = {WHOLE: self.whole(output)}, type(output)
        digests |= {name: self.of(getattr(output, name, None)).hex() for name in _field_names(model)}
        own = model.__pydantic_decorators__
        if own.computed_fields or own.field_serializers or own.model_serializers or output.__pydantic_extra__:
            digests[RESHAPED] = digests[WHOLE]
        return digests

    def of(self, value: Any) -> bytes:
        kind = type(value)
        if kind in SCALARS:
            return _hashed(value)
        if (known := self.known.get(id(value))) is None:
            self.objects.append(value)
            self.depth += 1
            self.known[id(value)] = _hashed("cycle", self.depth)
            known = self.known[id(value)] = self._compound(value, kind)
            self.depth -= 1
        return known

    def _each(self, values: Any) -> list[Any]:
        # A scalar stands for itself, and a tuple for the digest of anything else.
        return [value if type(value) in SCALARS else (self.of(value),) for value in values]

    def _compound(self, value: Any, kind: type) -> bytes:
        if kind is list or kind is tuple:
            return _hashed(kind.__name__, self._each(value))
        if kind is dict:
            return _hashed("dict", self._each(value), self._each(value.values()))
        if isinstance(value, BaseModel) and kind.__getstate__ in USUAL_STATES:
            fields, state = _field_names(kind), value.__dict__  # which also holds cached properties
            held = self._each([state.get(name) for name in fields])
            hidden = self._each(
                (getattr(value, "__pydantic_extra__", None), getattr(value, "__pydantic_private__", None))
            )
            return _hashed(_named(kind), held, hidden, sorted(value.__pydantic_fields_set__))
        if isinstance(value, set | frozenset):
            return _hashed(_named(kind), sorted(map(self.of, value)), self.of(getattr(value, "__dict__", None)))
        if isinstance(value, type | FunctionType):
            return _named(value)
        if kind is bytearray:
            return _hashed("bytearray", bytes(value))
        if (pandas := sys.modules.get("pandas")) and isinstance(value, pandas.DataFrame):
            # Its pickle holds the layout of its blocks, which merely reading it can change.
            labels = [
                value.index,
                value.columns,
                value.attrs,
                *(getattr(value, name, None) for name in value._metadata),
            ]
            return _hashed(_named(kind), self._each(labels), self._each(column.array for _, column in value.items()))
        reducer = copyreg.dispatch_table.get(kind)
        reduced: Any = reducer(value) if reducer else value.__reduce_ex__(4)
        if isinstance(reduced, str):
            return _hashed(getattr(value, "__module__", None) if kind is BuiltinFunctionType else _named(kind), reduced)
        return _hashed("reduced", self._each([*reduced[:3], *(part and list(part) for part in reduced[3:5])]))


@cache
def _field_names(model: type[BaseModel]) -> tuple[str, ...]:
    return tuple(model.model_fields)


def digest(value: object) -> str:
    """The digest of a value that pickles. Classes and a dict's order count; identity and a set's order do not."""
    return Digester().whole(value)
