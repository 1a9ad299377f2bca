"""Unions of models, told apart by `kind`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cache
from importlib import import_module
from typing import Any, get_args

from pydantic import ValidationInfo
from pydantic_core import PydanticKnownError, core_schema

from horus_compile.frontends.horus.model import Model

Members = tuple[type[Model], ...]
Choice = tuple[type[Model], dict[Any, Any]]  # a model, and what to give it


@cache
def _by_kind(members: Members) -> dict[str, type[Model]]:
    """If two members share a kind, the first wins."""
    return {kind: member for member in reversed(members) for kind in get_args(member.model_fields["kind"].annotation)}


class ByKind:
    """Stands where pydantic's discriminator would, but a document pays only for the kinds that it uses.

    It annotates either a union, or a base class with its `common` members listed here. The rarer members are then the
    `KINDS` of the module `more_in`, beside this one. `special` sees a mapping first, with the validation's context.
    """

    def __init__(
        self,
        *common: type[Model],
        more_in: str = "",
        special: Callable[[dict[Any, Any], Mapping[str, Any]], Choice | None] | None = None,
    ) -> None:
        self.common, self.more_in, self.special = common, more_in, special
        self.describing = False

    def members(self) -> Members:
        return self.common + (import_module(f".{self.more_in}", __package__).KINDS if self.more_in else ())

    def choose(self, data: dict[Any, Any], context: Mapping[str, Any]) -> Choice:
        if self.special and (choice := self.special(data, context)):
            return choice
        if (kind := data.get("kind")) is None:
            raise PydanticKnownError("union_tag_not_found", {"discriminator": "kind"})
        if model := _by_kind(self.common).get(str(kind)) or _by_kind(self.members()).get(str(kind)):
            return model, data
        expected = ", ".join(map(repr, sorted(_by_kind(self.members()))))
        facts = {"discriminator": "kind", "tag": str(kind), "expected_tags": expected}
        raise PydanticKnownError("union_tag_invalid", facts)

    def __get_pydantic_core_schema__(self, annotated: Any, handler: Any) -> core_schema.CoreSchema:
        self.common = self.common or get_args(annotated)

        def validate(data: Any, info: ValidationInfo) -> Any:
            if isinstance(data, annotated):
                return data
            if not isinstance(data, dict):
                raise PydanticKnownError("dict_type")
            context = info.context or {}
            model, data = self.choose(data, context)
            return model.model_validate(data, context=context, extra=context.get("extra"))

        return core_schema.with_info_plain_validator_function(validate)

    def __get_pydantic_json_schema__(self, schema: Any, handler: Any) -> dict[str, Any]:
        # A sub-workflow holds tasks, so this is entered again from within; the members are then referred to.
        within, self.describing = self.describing, True
        try:
            schemas = [_schema_of(member, within) for member in self.members()]
            return {"anyOf": [handler.generate_json_schema.generate_inner(schema) for schema in schemas]}
        finally:
            self.describing = within


def _schema_of(member: type[Model], as_reference: bool) -> Any:
    member.model_rebuild()
    schema: Any = member.__pydantic_core_schema__
    inner = schema
    while as_reference and "ref" not in inner and "schema_ref" not in inner:
        inner = inner["schema"]
    return core_schema.definition_reference_schema(inner.get("ref") or inner["schema_ref"]) if as_reference else schema
