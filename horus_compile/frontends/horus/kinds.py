"""Unions of models, told apart by `kind`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, get_args

from pydantic import BaseModel, ValidationInfo
from pydantic_core import PydanticKnownError, core_schema

Members = tuple[type[BaseModel], ...]
Picker = Callable[[dict[Any, Any], Mapping[str, Any]], tuple[type[BaseModel], dict[Any, Any]] | None]


@cache
def by_kind(members: Members) -> dict[str, type[BaseModel]]:
    """The members of a union by their kinds. If two share a kind, the first wins."""
    return {kind: member for member in reversed(members) for kind in get_args(member.model_fields["kind"].annotation)}


class ByKind:
    """Stands where pydantic's discriminator would, but builds the schemas of only those members that are used.

    `special` sees a mapping first, with the validation's context, and may return a model and what to give it.
    Instances of `base` pass as they are, which lets in the users' own kinds.
    """

    def __init__(self, special: Picker | None = None, base: type[BaseModel] | None = None) -> None:
        self.special, self.base = special, base
        self.describing = False

    def __get_pydantic_core_schema__(self, union: Any, handler: Any) -> core_schema.CoreSchema:
        self.members: Members = get_args(union)
        self.accepted = self.base or self.members
        return core_schema.with_info_plain_validator_function(self._validate)

    def _validate(self, data: Any, info: ValidationInfo) -> Any:
        if isinstance(data, self.accepted):
            return data
        if not isinstance(data, dict):
            raise PydanticKnownError("dict_type")
        context = info.context or {}
        model, data = (self.special and self.special(data, context)) or (self._of_kind(data.get("kind")), data)
        return model.model_validate(data, context=context, extra=context.get("extra"))

    def _of_kind(self, kind: object) -> type[BaseModel]:
        kinds = by_kind(self.members)
        if isinstance(kind, str) and kind in kinds:
            return kinds[kind]
        if kind is None:
            raise PydanticKnownError("union_tag_not_found", {"discriminator": "kind"})
        expected = ", ".join(map(repr, sorted(kinds)))
        raise PydanticKnownError(
            "union_tag_invalid", {"discriminator": "kind", "tag": str(kind), "expected_tags": expected}
        )

    def __get_pydantic_json_schema__(self, schema: Any, handler: Any) -> dict[str, Any]:
        # A sub-workflow holds tasks, so this is entered again from within; the members are then referred to.
        within, self.describing = self.describing, True
        try:
            schemas = [_schema_of(member, within) for member in self.members]
            return {"anyOf": [handler.generate_json_schema.generate_inner(schema) for schema in schemas]}
        finally:
            self.describing = within


def _schema_of(member: type[BaseModel], as_reference: bool) -> Any:
    member.model_rebuild()
    schema: Any = member.__pydantic_core_schema__
    inner = schema
    while as_reference and "ref" not in inner and "schema_ref" not in inner:
        inner = inner["schema"]
    return core_schema.definition_reference_schema(inner.get("ref") or inner["schema_ref"]) if as_reference else schema
