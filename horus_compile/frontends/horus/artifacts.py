"""The kinds of artifact."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, get_args

from pydantic import Field, model_validator

from horus_compile import ir
from horus_compile.frontends.horus.model import Count, FilePath, Id, Model, Number, Scalar
from horus_compile.host import contents

if TYPE_CHECKING:
    from horus_compile.host.item_listing import BaseTarget

BUILT_IN = frozenset(get_args(ir.Kind)) - {"custom", "lines"}


class BaseArtifact(Model):
    kind: str
    id: Id
    path: FilePath
    name: str = ""
    description: str = ""
    labels: dict[str, Any] = Field(default_factory=dict)

    def __class_getitem__(cls, content: Any) -> Any:
        """Allows `BaseArtifact[str]`, which only documents what `read` returns."""
        return cls

    def read(self) -> Any:
        return contents.read(self.kind, self.path)

    def write(self, value: Any) -> None:
        contents.write(self.kind, self.path, value)

    def port_fields(self) -> dict[str, Any]:
        """What this kind adds to its port in the IR."""
        return {}


class FileArtifact(BaseArtifact):
    kind: Literal["file"] = "file"


class FolderArtifact(BaseArtifact):
    kind: Literal["folder"] = "folder"


class JSONArtifact(BaseArtifact):
    kind: Literal["json"] = "json"


class PickleArtifact(BaseArtifact):
    kind: Literal["pickle"] = "pickle"


class TableArtifact(BaseArtifact):
    kind: Literal["table"] = "table"
    columns: dict[str, Literal["str", "int", "float", "bool", "file", "folder"]] = Field(default_factory=dict)

    def port_fields(self) -> dict[str, Any]:
        return {"columns": tuple(ir.Column(*column) for column in self.columns.items()) or None}


class Option(Model):
    value: Scalar
    label: str = ""


def _value(value: ir.Value, **limits: Any) -> dict[str, Any]:
    stated = ir.Limits(**limits)
    return {"value": value, "limits": None if stated == ir.Limits() else stated}


class StringArtifact(BaseArtifact):
    kind: Literal["string"] = "string"
    value: str = ""
    pattern: str | None = None
    min_length: Count | None = None
    max_length: Count | None = None
    exclude: list[str] = Field(default_factory=list)
    multiline: bool = False

    def port_fields(self) -> dict[str, Any]:
        return _value(
            self.value,
            pattern=self.pattern,
            shortest=self.min_length,
            longest=self.max_length,
            exclude=tuple(self.exclude),
        )


class NumberArtifact(BaseArtifact):
    kind: Literal["number"] = "number"
    value: Number = 0
    min: Number | None = None
    max: Number | None = None
    step: Number | None = None
    exclude: list[Number] = Field(default_factory=list)

    def port_fields(self) -> dict[str, Any]:
        value = self.value if "value" in self.model_fields_set or self.min is None else self.min
        return _value(value, min=self.min, max=self.max, step=self.step, exclude=tuple(self.exclude))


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
    options: list[Option] = Field(default_factory=list)

    def port_fields(self) -> dict[str, Any]:
        options = tuple(option.value for option in self.options)
        return _value(self.value if self.value not in (None, "") else (*options, "")[0], options=options)


class MultiChoiceArtifact(BaseArtifact):
    kind: Literal["multichoice"] = "multichoice"
    value: list[Scalar] = Field(default_factory=list)
    options: list[Option] = Field(default_factory=list)
    min_picks: Count | None = None
    max_picks: Count | None = None

    def port_fields(self) -> dict[str, Any]:
        options = tuple(option.value for option in self.options)
        return _value(tuple(self.value), options=options, shortest=self.min_picks, longest=self.max_picks)


class ListArtifact(BaseArtifact):
    kind: Literal["list"] = "list"
    value: list[Scalar] = Field(default_factory=list)
    min_items: Count | None = None
    max_items: Count | None = None
    unique: bool = False
    min: Number | None = None
    max: Number | None = None
    exclude: list[Scalar] = Field(default_factory=list)

    def port_fields(self) -> dict[str, Any]:
        counts = {"shortest": self.min_items, "longest": self.max_items, "unique": self.unique}
        return _value(tuple(self.value), min=self.min, max=self.max, exclude=tuple(self.exclude), **counts)


def is_custom(artifact: BaseArtifact) -> bool:
    return type(artifact).__module__ != __name__ and (artifact.kind not in BUILT_IN or hasattr(artifact, "items"))


class IterableArtifact(ABC):
    """Mixed into a subclass of BaseArtifact, it lets a map go over that kind."""

    @abstractmethod
    async def items(self, target: BaseTarget) -> Sequence[BaseArtifact]:
        """Artifacts that exist, in an order that the same content always gives. Raises ArtifactIterationError."""
