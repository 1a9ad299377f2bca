"""What a function's annotations ask for: artifacts, or values."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from pathlib import PurePath
from types import SimpleNamespace
from typing import Any, get_args, get_type_hints


def annotations_of(function: Callable[..., Any]) -> dict[str, Any]:
    """The annotation of each parameter. One that is missing or cannot be resolved is Any."""
    inner = inspect.unwrap(getattr(function, "func", function))
    names = getattr(inner, "__globals__", None) or vars(inspect.getmodule(inner) or inspect)

    def resolved(annotation: Any) -> Any:
        if isinstance(annotation, type):
            return Any if annotation is inspect.Parameter.empty else annotation
        try:
            holder = SimpleNamespace(__annotations__={"it": annotation})
            return get_type_hints(holder, names, include_extras=True)["it"]
        except Exception:
            return Any

    return {name: resolved(parameter.annotation) for name, parameter in signature_of(function).items()}


def signature_of(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    try:
        return dict(inspect.signature(function).parameters)
    except NameError:  # since Python 3.14, which evaluates annotations when they are asked for
        from importlib import import_module

        as_text: dict[str, Any] = {"annotation_format": import_module("annotationlib").Format.STRING}
        return dict(inspect.signature(function, **as_text).parameters)


def is_artifact(annotation: Any) -> bool:
    """Whether an annotation names an artifact class, at any depth."""
    if isinstance(annotation, type):
        return any(base.__module__.startswith("horus_compile.frontends.horus.artifacts") for base in annotation.__mro__)
    return any(map(is_artifact, get_args(annotation)))


def _unless_none(annotation: Any) -> tuple[Any, ...]:
    """The arms of an optional type, or else the type alone."""
    return get_args(annotation) if type(None) in get_args(annotation) else (annotation,)


def is_loose(annotation: Any) -> bool:
    """Whether an annotation allows any value."""
    return any(arm is Any or arm is object for arm in _unless_none(annotation))


def is_path(annotation: Any) -> bool:
    return any(isinstance(arm, type) and issubclass(arm, PurePath) for arm in _unless_none(annotation))
