"""Whether a value of one type may travel along an edge that expects another."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, ForwardRef, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

from pydantic import RootModel

from horus_compile.typed.task import is_model

UNKNOWN = TypeVar, ForwardRef, str  # an open type variable, or the name by which an alias refers to itself


def bare(annotation: Any) -> Any:
    """The type behind `Annotated`, aliases and `NewType`."""
    while True:
        if get_origin(annotation) is Annotated:
            annotation = get_args(annotation)[0]
        elif type(annotation).__name__ == "TypeAliasType":
            annotation = annotation.__value__
        elif hasattr(annotation, "__supertype__"):
            annotation = annotation.__supertype__
        else:
            return NoneType if annotation is None else Any if isinstance(annotation, UNKNOWN) else annotation


def arms(annotation: Any) -> list[Any]:
    annotation = bare(annotation)
    if get_origin(annotation) in (Union, UnionType):
        return [arm for argument in get_args(annotation) for arm in arms(argument)]
    return [annotation]


def fits(produced: Any, expected: Any) -> bool:
    if produced == expected:
        return True
    return all(any(_arm_fits(arm, wanted) for wanted in arms(expected)) for arm in arms(produced))


def _arm_fits(produced: Any, expected: Any) -> bool:
    if produced is Any or expected is Any or produced == expected:
        return True
    if get_origin(produced) is Literal:
        if get_origin(expected) is Literal:
            return set(get_args(produced)) <= set(get_args(expected))
        return all(fits(type(value), expected) for value in get_args(produced))
    if is_model(produced) and is_model(expected):
        return _model_fits(produced, expected)
    made, wanted = get_origin(produced) or produced, get_origin(expected) or expected
    if not _is_subclass(made, wanted):
        return False
    given, needed = get_args(produced), get_args(expected)
    if not given or not needed:
        return True
    if made is tuple and (wanted is not tuple or needed[-1] is ...):
        return all(fits(element, needed[0]) for element in given if element is not ...)
    if made is tuple and len(given) != len(needed):
        return False
    return all(fits(mine, theirs) for mine, theirs in zip(given, needed, strict=False))


def _model_fits(produced: Any, expected: Any) -> bool:
    if issubclass(produced, expected):
        return True
    wanted = expected.__pydantic_generic_metadata__
    if wanted["origin"] is None or not issubclass(produced, wanted["origin"]):
        return False
    if issubclass(expected, RootModel):
        return fits(field_type(produced, "root"), field_type(expected, "root"))
    for base in filter(is_model, produced.__mro__):
        given = base.__pydantic_generic_metadata__
        if given["origin"] is not None and issubclass(given["origin"], wanted["origin"]):
            return all(fits(mine, theirs) for mine, theirs in zip(given["args"], wanted["args"], strict=False))
    return True


def _is_subclass(made: Any, wanted: Any) -> bool:
    try:
        return issubclass(made, wanted)
    except TypeError:  # no class, or a TypedDict or protocol, which cannot be asked
        return False


def field_type(model: Any, name: str) -> Any:
    return model.model_fields[name].annotation


def collection_types(annotation: Any) -> tuple[Any, Any] | None:
    """The key and element types of a dict or list. A list's key type is None. Anything else gives None."""
    annotation = bare(annotation)
    if is_model(annotation, RootModel):
        return collection_types(field_type(annotation, "root"))
    origin, given = get_origin(annotation) or annotation, get_args(annotation)
    if annotation is Any or _is_subclass(origin, Mapping):
        return (given[0], given[1]) if len(given) == 2 else (Any, Any)
    if _is_subclass(origin, Sequence) and not _is_subclass(origin, str | bytes | bytearray):
        elements = tuple(element for element in given if element is not ...)
        return None, Union[elements] if elements else Any  # noqa: UP007
    return None


def member_types(kind: Any) -> dict[str, Any]:
    """The type of each field of a model, a dataclass, a TypedDict or a named tuple. Other classes have none."""
    if is_model(kind):
        return {name: field.annotation for name, field in kind.model_fields.items()}
    if not (dataclasses.is_dataclass(kind) or _is_subclass(kind, tuple | dict)):
        return {}
    try:
        return get_type_hints(kind)
    except Exception:  # an annotation that only a type checker can resolve
        return {name: Any for base in kind.__mro__ for name in getattr(base, "__annotations__", ())}


def types_within(annotation: Any, seen: set[str] | None = None) -> Iterator[Any]:
    """Each arm of a type, followed by the types in its arguments and fields, at any depth."""
    seen = set() if seen is None else seen
    for arm in arms(annotation):
        kind = get_origin(arm) or arm
        if kind is Literal or arm is ... or (name := f"{id(kind)} {arm!r}") in seen:
            continue
        seen.add(name)
        yield arm
        for inner in (*get_args(arm), *member_types(kind).values()):
            yield from types_within(Any if isinstance(inner, list) else inner, seen)  # a Callable's parameters


@cache
def classes_within(model: type) -> frozenset[Any]:
    """The classes that a model's fields name at any depth, with Any for whatever they leave open."""
    found: set[Any] = set()
    for arm in types_within(model):
        kind = get_origin(arm) or arm
        found.add(kind if isinstance(kind, type) else Any)
        if is_model(kind):
            is_open = kind.model_config.get("extra") == "allow" or not kind.model_fields
        else:
            is_collection = _is_subclass(kind, Collection) and not _is_subclass(kind, str | bytes)
            is_open = kind is object or (is_collection and not get_args(arm))
        if is_open:
            found.add(Any)
    return frozenset(found)


def type_name(annotation: Any) -> str:
    annotation = bare(annotation)
    origin, given = get_origin(annotation), get_args(annotation)
    if origin in (Union, UnionType):
        return " | ".join(map(type_name, given))
    if origin is Literal:
        return f"Literal[{', '.join(map(repr, given))}]"
    if origin is not None and given:
        return f"{type_name(origin)}[{', '.join(map(type_name, given))}]"
    if annotation is NoneType or annotation is ...:
        return "None" if annotation is NoneType else "..."
    return str(getattr(annotation, "__name__", None) or re.sub(r"\w+\.", "", repr(annotation)))
