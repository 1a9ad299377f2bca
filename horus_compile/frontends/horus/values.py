"""The kinds of artifact that hold a value. Loaded only for a document that has one."""

from typing import Any, Literal

from pydantic import model_validator

from horus_compile import ir
from horus_compile.frontends.horus.artifacts import BaseArtifact
from horus_compile.frontends.horus.model import Count, Model, Number, Scalar, lower_as


class Option(Model):
    value: Scalar
    label: str = ""


def _limited(artifact: BaseArtifact, value: ir.Value) -> dict[str, Any]:
    options = tuple(option.value for option in getattr(artifact, "options", ()))
    limits = lower_as(ir.Limits, artifact, options=options)
    return {"value": value, "limits": None if limits == ir.Limits() else limits}


class StringArtifact(BaseArtifact):
    kind: Literal["string"] = "string"
    value: str = ""
    pattern: str | None = None
    min_length: Count | None = None
    max_length: Count | None = None
    exclude: list[str] = []
    multiline: bool = False

    def port_fields(self) -> dict[str, Any]:
        return _limited(self, self.value)


class NumberArtifact(BaseArtifact):
    kind: Literal["number"] = "number"
    value: Number = 0
    min: Number | None = None
    max: Number | None = None
    step: Number | None = None
    exclude: list[Number] = []

    def port_fields(self) -> dict[str, Any]:
        return _limited(self, self.value if "value" in self.model_fields_set or self.min is None else self.min)


class BooleanArtifact(BaseArtifact):
    kind: Literal["boolean"] = "boolean"
    value: bool = False
    on: Option | None = None
    off: Option | None = None

    @model_validator(mode="before")
    @classmethod
    def _unquoted_keys(cls, data: Any) -> Any:
        """YAML reads a bare `on` or `off` as true or false. A saved document has the stand-in as the `value`."""
        if not isinstance(data, dict):
            return data
        data = {"on" if key is True else "off" if key is False else key: value for key, value in data.items()}
        for key, truth in (("on", True), ("off", False)):
            option = dict(data[key]) if isinstance(data.get(key), dict | Option) else {}
            if "value" in option and not isinstance(data.get("value", True), bool) and data["value"] == option["value"]:
                return data | {"value": truth}
        return data

    def port_fields(self) -> dict[str, Any]:
        switch = (self.on.value if self.on else True, self.off.value if self.off else False)
        return {"value": self.value, "switch": switch if self.on or self.off else None}


class ChoiceArtifact(BaseArtifact):
    kind: Literal["choice"] = "choice"
    value: Scalar | None = None
    options: list[Option] = []

    def port_fields(self) -> dict[str, Any]:
        first = self.options[0].value if self.options else ""
        return _limited(self, first if self.value is None or self.value == "" else self.value)


class MultiChoiceArtifact(BaseArtifact):
    kind: Literal["multichoice"] = "multichoice"
    value: list[Scalar] = []
    options: list[Option] = []
    min_picks: Count | None = None
    max_picks: Count | None = None

    def port_fields(self) -> dict[str, Any]:
        return _limited(self, tuple(self.value))


class ListArtifact(BaseArtifact):
    kind: Literal["list"] = "list"
    value: list[Scalar] = []
    min_items: Count | None = None
    max_items: Count | None = None
    unique: bool = False
    min: Number | None = None
    max: Number | None = None
    exclude: list[Scalar] = []

    def port_fields(self) -> dict[str, Any]:
        return _limited(self, tuple(self.value))


KINDS = (StringArtifact, NumberArtifact, BooleanArtifact, ChoiceArtifact, MultiChoiceArtifact, ListArtifact)
