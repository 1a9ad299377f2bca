"""What all models of the Horus document share."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PlainValidator, ValidationInfo, model_validator
from pydantic_core import PydanticCustomError, PydanticKnownError

from horus_compile import ir
from horus_compile.frontends.durations import parse_duration
from horus_compile.frontends.task_settings import IR_NAMES
from horus_compile.ir.nodes import Node
from horus_compile.passes.values import NUMERAL

Lowered = TypeVar("Lowered", bound=Node)


def _scalar(value: object) -> ir.Scalar:
    if not isinstance(value, str | int | float):
        raise ValueError("this must be text, a number, or true or false")
    return value


def _number(value: object) -> int | float:
    if isinstance(value, str) and NUMERAL.fullmatch(value):  # in quotes, or `1e-3`, which YAML 1.1 takes for text
        return int(value) if value.lstrip("+-").isdecimal() else float(value)
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise ValueError(f"`{value}` is not a number")
    return value


def _gigabytes(value: object) -> int | float:
    if not 0 < (size := _number(value)) <= 10**9:
        raise ValueError(f"`{value}` cannot be a size in gigabytes, which is above 0")
    return size if size % 1 else int(size)


def _for_each_attempt(read: Callable[[object], object]) -> Callable[[object], object]:
    """Accepts one value, or a list of them. A union would complain of both forms for one mistake."""

    def validate(value: object) -> object:
        if not isinstance(value, list | tuple):
            return read(value)
        if not value:
            raise ValueError("this list needs a value for the first attempt")
        return [*map(read, value)]

    return validate


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise PydanticKnownError("string_type")
    return value


def _no_truth(value: object) -> object:
    if isinstance(value, bool):
        raise PydanticKnownError("int_type")
    return value


def _word(value: object, info: ValidationInfo) -> object:
    """Accepts text written without quotes. If YAML changed it, as `3.10` to `3.1`, `reading` restores the original."""
    if not isinstance(value, int | float):
        return value
    if value in (info.context or {}).get("respelled", ()):
        raise PydanticCustomError("respelled", "put it in quotes")
    return str(value).lower()


def reference_to(code: Any) -> str:
    """`module:name` of a function or class, as another process would import it."""
    from horus_compile.typed.pickling import address

    place = address(code) if isinstance(code, Hashable) else None
    if not place or place[0] == "__main__":
        name = getattr(code, "__qualname__", type(code).__name__)
        raise ValueError(f"a job cannot import `{name}`; define it at the top level of a Python file")
    return ":".join(place)


def _path(value: object) -> Path:
    if not isinstance(value, str | os.PathLike):
        raise PydanticKnownError("string_type")
    if value == "":
        raise ValueError("`path` is empty")
    return Path(value)


Scalar = Annotated[ir.Scalar, PlainValidator(_scalar, json_schema_input_type=ir.Scalar)]
Number = Annotated[int | float, PlainValidator(_number, json_schema_input_type=float)]
Word = Annotated[str, BeforeValidator(_word, json_schema_input_type=ir.Scalar)]
Id = Annotated[str, Field(min_length=1)]
PathText = Annotated[Id, BeforeValidator(lambda path: os.fspath(path) if isinstance(path, os.PathLike) else path)]
FilePath = Annotated[Path, PlainValidator(_path, json_schema_input_type=str)]
Reference = Annotated[Id, BeforeValidator(lambda code: reference_to(code) if callable(code) else code)]
Duration = Annotated[float, PlainValidator(parse_duration, json_schema_input_type=str | float)]
_Size = Annotated[float, Field(gt=0)]
Memories = Annotated[
    float | list[float], PlainValidator(_for_each_attempt(_gigabytes), json_schema_input_type=_Size | list[_Size])
]
Walltimes = Annotated[str | list[str], PlainValidator(_for_each_attempt(_text), json_schema_input_type=str | list[str])]
Room = Annotated[
    float,
    PlainValidator(
        lambda size: _number(size) and _gigabytes(size), json_schema_input_type=Annotated[float, Field(ge=0)]
    ),
]
Count = Annotated[int, Field(ge=0), BeforeValidator(_no_truth)]
Positive = Annotated[int, Field(ge=1), BeforeValidator(_no_truth)]


@contextmanager
def without_plugins() -> Iterator[None]:
    """Keeps pydantic from looking for its plugins while it builds our models. That search takes a sixth of a check.

    Its own switch, PYDANTIC_DISABLE_PLUGINS, is read only after the slow imports. Users' models keep their plugins.
    """
    loader, stand_in = "pydantic.plugin._loader", SimpleNamespace(get_plugins=tuple)
    sys.modules.setdefault(loader, stand_in)  # type: ignore[arg-type]
    try:
        yield
    finally:
        if sys.modules.get(loader) is stand_in:  # type: ignore[comparison-overlap]
            del sys.modules[loader]


class Model(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True, validate_by_name=True)

    # Keys that a saved document holds about an earlier run.
    ignored: ClassVar[frozenset[str]] = frozenset()

    @classmethod
    def model_rebuild(cls, *, _parent_namespace_depth: int = 2, **options: Any) -> bool | None:
        """Pydantic calls this when a model is first used."""
        options["_parent_namespace_depth"] = _parent_namespace_depth + 1
        with suppress(ImportError), without_plugins():  # a later pydantic may want more of the stand-in
            return super().model_rebuild(**options)
        return super().model_rebuild(**options)

    @model_validator(mode="before")
    @classmethod
    def _drop_what_says_nothing(cls, data: Any) -> Any:
        """Drops the ignored keys, and the nulls that a saved document writes for defaults."""
        if not isinstance(data, dict) or (None not in data.values() and cls.ignored.isdisjoint(data)):
            return data
        fields = cls.model_fields
        return {
            key: value
            for key, value in data.items()
            if key not in cls.ignored and not (value is None and key in fields and not fields[key].is_required())
        }

    def stated(self) -> dict[str, Any]:
        """The fields that were given, or have been changed since."""
        fields = type(self).model_fields
        return {
            name: value
            for name, value in self
            if name in self.model_fields_set or value != fields[name].get_default(call_default_factory=True)
        }


def lower_as(node: type[Lowered], model: Model, **special: Any) -> Lowered:
    """Builds an IR node from the model's fields that the node has too. `special` adds fields, or replaces them."""

    def frozen(value: object) -> object:
        return tuple(value.items()) if isinstance(value, dict) else tuple(value) if isinstance(value, list) else value

    given = {IR_NAMES.get(name, name): frozen(value) for name, value in model}
    return node(**{name: value for name, value in given.items() if name in node.__annotations__} | special)
