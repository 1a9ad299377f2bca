"""Finds the class of an artifact by its kind, which may be one of the user's own."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import ValidationError

from horus_compile import ir
from horus_compile.diagnostics import Refused
from horus_compile.frontends.horus import artifacts
from horus_compile.frontends.horus.artifacts import BUILT_IN, BaseArtifact, IterableArtifact
from horus_compile.frontends.horus.kinds import ByKind, Choice
from horus_compile.frontends.horus.model import reference_to

ENTRY_POINT_GROUP = "horus.artifact"


def class_of_kind(kind: str, folder: Path | None) -> type[BaseArtifact] | None:
    """Finds a kind's class: by `module:Class`, among the classes defined so far, or by entry point."""
    if ":" in kind:
        from horus_compile.frontends.user_code import find_code

        try:
            return _checked(find_code(kind, folder or Path.cwd()), kind)
        except Refused as refused:
            first = refused.diagnostics[0]
            raise _bad_kind(kind, "; ".join(filter(None, (first.message, first.hint)))) from None
    if found := _defined(kind):
        return found
    from importlib.metadata import entry_points

    # An entry point may name a module, and need not be called what its kind is.
    for point in sorted(entry_points(group=ENTRY_POINT_GROUP), key=lambda point: point.name != kind):
        if point.module.startswith("horus_builtin."):
            continue
        try:
            loaded = point.load()
        except Exception as error:
            if point.name == kind:
                raise _bad_kind(kind, f"cannot load the kind `{kind}` from `{point.value}`: {error}") from None
            continue
        if found := _checked(loaded, kind) if point.name == kind and point.attr else _defined(kind):
            return found
    return None


def _descendants(base: type[BaseArtifact]) -> Iterator[type[BaseArtifact]]:
    for child in reversed(base.__subclasses__()):
        yield child
        yield from _descendants(child)


def _defined(kind: str) -> type[BaseArtifact] | None:
    ARTIFACTS.members()  # defines the rarer of our own
    return next((found for found in _descendants(BaseArtifact) if found.model_fields["kind"].default == kind), None)


def _checked(found: object, kind: str) -> type[BaseArtifact]:
    if not (isinstance(found, type) and issubclass(found, BaseArtifact)):
        raise _bad_kind(kind, f"`{kind}` is no subclass of `horus_compile.BaseArtifact`")
    if found.model_fields["kind"].is_required():
        raise _bad_kind(kind, f'`{kind}` has no kind of its own; give it a line such as `kind: str = "shards"`')
    if missing := sorted(found.__abstractmethods__):
        raise _bad_kind(kind, f"`{kind}` lacks the method `{missing[0]}`")
    return found


def _bad_kind(kind: str, message: str) -> ValidationError:
    details = {"type": "value_error", "loc": ("kind",), "input": kind, "ctx": {"error": message}}
    return ValidationError.from_exception_data("artifact", [details])  # type: ignore[list-item]


def plugin_of(artifact: BaseArtifact) -> ir.Plugin:
    """Describes a custom artifact for the IR. Raises ValueError for a class that a job could not import."""
    fields = artifact.model_dump_json(exclude={"id", "path", "name", "description", "labels"}, by_alias=True)
    return ir.Plugin(reference_to(type(artifact)), fields, isinstance(artifact, IterableArtifact))


def _custom_kind(artifact: dict[Any, Any], context: Mapping[str, Any]) -> Choice | None:
    kind = artifact.get("kind")
    if not isinstance(kind, str) or kind in BUILT_IN:
        return None
    found = class_of_kind(kind, context.get("folder"))
    # Named by its class, it still has the kind that the class gives it.
    return (found, artifact | {"kind": found.model_fields["kind"].default}) if found else None


FILES = artifacts.FileArtifact, artifacts.FolderArtifact, artifacts.JSONArtifact, artifacts.PickleArtifact
ARTIFACTS = ByKind(*FILES, artifacts.TableArtifact, more_in="values", special=_custom_kind)
Artifact = Annotated[BaseArtifact, ARTIFACTS]
