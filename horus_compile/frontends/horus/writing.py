"""From the models back to a document."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Any

import yaml
from pydantic_core import to_jsonable_python

from horus_compile.frontends.horus.artifacts import BaseArtifact, is_custom
from horus_compile.frontends.horus.blocks import LoopTask, OlderMapTask, SubTask
from horus_compile.frontends.horus.execution import PythonFunctionRuntime, TargetRef
from horus_compile.frontends.horus.model import Model, reference_to
from horus_compile.frontends.horus.tasks import Secret
from horus_compile.frontends.horus.workflow import PythonCondition

FIRST = {"kind": 0, "id": 1, "name": 2}
WITHOUT_KIND = (TargetRef, SubTask, LoopTask, OlderMapTask)
SECRET_REFERENCE = re.compile(r"\$\{secret:[^}]+\}")


def as_data(value: Any, folder: Path | None = None, at: tuple[object, ...] = ()) -> Any:
    """Turns models into a document's data. For saving in `folder`, code is named from there and secrets stay out."""
    if isinstance(value, Model):
        fields = type(value).model_fields
        stated = value.stated() | _spelled(value, folder, at)
        if "kind" in fields and not isinstance(value, WITHOUT_KIND):
            stated = {"kind": value.kind} | stated  # type: ignore[attr-defined]
        return {
            (name in fields and fields[name].serialization_alias) or name: as_data(stated[name], folder, (*at, name))
            for name in sorted(stated, key=lambda name: FIRST.get(name, len(FIRST)))
        }
    if isinstance(value, dict):
        return {key: as_data(inner, folder, (*at, key)) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [as_data(inner, folder, (*at, index)) for index, inner in enumerate(value)]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value if value is None or type(value) in (str, int, float, bool) else to_jsonable_python(value)


def _spelled(model: Model, folder: Path | None, at: tuple[object, ...]) -> dict[str, str]:
    """The fields that a document spells in another way."""

    def named(code: Any) -> str:
        from horus_compile.frontends.user_code import located

        ref = code if isinstance(code, str) else reference_to(code)
        return located(ref, folder) if folder else ref

    if isinstance(model, BaseArtifact) and is_custom(model):
        return {"kind": named(type(model))}
    if isinstance(model, PythonFunctionRuntime):
        return {"func": named(model.func)}
    if isinstance(model, PythonCondition):
        return {"ref": named(model.ref)}
    if folder and isinstance(model, Secret) and model.value and not SECRET_REFERENCE.fullmatch(model.value):
        return {"value": "${secret:" + re.sub(r"\W", "_", "_".join(map(str, (*at, "value")))).lower() + "}"}
    return {}


class _Dumper(yaml.SafeDumper):
    def represent_str(self, data: str) -> yaml.ScalarNode:
        # YAML's other line breaks survive only as escapes.
        style = '"' if re.search("[\x85\u2028\u2029]", data) else "|" if "\n" in data else None
        return self.represent_scalar("tag:yaml.org,2002:str", data, style)


_Dumper.add_representer(str, _Dumper.represent_str)


def as_yaml(model: Model, folder: Path) -> str:
    return yaml.dump(as_data(model, folder), Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=120)
