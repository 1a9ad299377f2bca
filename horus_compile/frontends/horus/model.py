"""What all models of the Horus document share."""

from __future__ import annotations

import os
from typing import Annotated, Any, ClassVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PlainValidator, model_validator

from horus_compile import ir
from horus_compile.frontends.durations import parse_duration


def _scalar(value: object) -> ir.Scalar:
    if not isinstance(value, str | int | float):
        raise ValueError("this must be text, a number, or true or false")
    return value


def _number(value: object) -> int | float:
    if isinstance(value, str) and value.lower().count("e") == 1:
        try:
            return float(value)  # YAML 1.1 takes `1e-3` for text
        except ValueError:
            pass
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise ValueError(f"`{value}` is not a number")
    return value


def _word(value: object) -> object:
    return str(value).lower() if isinstance(value, bool) else str(value) if isinstance(value, int | float) else value


Scalar = Annotated[ir.Scalar, PlainValidator(_scalar, json_schema_input_type=ir.Scalar)]
Number = Annotated[int | float, PlainValidator(_number, json_schema_input_type=float)]
Word = Annotated[str, BeforeValidator(_word, json_schema_input_type=ir.Scalar)]
Id = Annotated[str, Field(min_length=1)]
PathText = Annotated[Id, BeforeValidator(lambda path: os.fspath(path) if isinstance(path, os.PathLike) else path)]
Duration = Annotated[float, PlainValidator(parse_duration, json_schema_input_type=str | float)]
Count = Annotated[int, Field(ge=0, strict=True)]
Positive = Annotated[int, Field(ge=1, strict=True)]


class Model(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True, validate_by_name=True)

    # Keys that a saved document holds about an earlier run.
    ignored: ClassVar[frozenset[str]] = frozenset()

    @model_validator(mode="before")
    @classmethod
    def _drop_what_says_nothing(cls, data: Any) -> Any:
        """Saved documents spell defaults out as null."""
        if not isinstance(data, dict):
            return data
        fields = cls.model_fields
        return {
            key: value
            for key, value in data.items()
            if key not in cls.ignored and not (value is None and key in fields and not fields[key].is_required())
        }
