"""The JSON Schema of Horus YAML: that of its models, plus what their readers forgive or insist on."""

from __future__ import annotations

from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from horus_compile.frontends.horus.artifacts import FileArtifact
from horus_compile.frontends.horus.blocks import LoopTask, OlderMapTask, SubTask, Template
from horus_compile.frontends.horus.environments import SingularityExecutor
from horus_compile.frontends.horus.execution import SlurmTarget, SshTarget, TargetRef
from horus_compile.frontends.horus.tasks import MapOver
from horus_compile.frontends.horus.values import BooleanArtifact
from horus_compile.frontends.horus.workflow import HorusWorkflow, PythonCondition

Schema = dict[str, Any]

KIND_IS_OPTIONAL = {HorusWorkflow, Template, TargetRef, SubTask, LoopTask, OlderMapTask}
OTHER_NAMES = {MapOver: ("as", "item_id"), PythonCondition: ("ref", "func")}
FREE_KEYS = {HorusWorkflow: "^_", SlurmTarget: "poll", BooleanArtifact: "^(true|false)$"}  # YAML 1.1's `on`, `off`
OTHER_FORMS: dict[type, Schema] = {
    SingularityExecutor: {"binds": {"type": "array", "items": {"type": "string"}}},
    BooleanArtifact: {"value": {"type": ["string", "number"]}},  # saved as its stand-in
}
CUSTOM_KIND = {
    "description": "A kind of your own, as `module:Class`.",
    "type": "object",
    "properties": {"kind": {"type": "string", "pattern": ":"}},
    "required": ["kind", "id", "path"],
}


def yaml_schema() -> Schema:
    schema = HorusWorkflow.model_json_schema(schema_generator=_AsDocumentsAreRead)
    whole = {"allOf": [{"$ref": schema.pop("$ref")}], "type": "object", "required": ["kind"]}
    return {"$schema": GenerateJsonSchema.schema_dialect, "title": "Horus workflow", **whole, **schema}


class _AsDocumentsAreRead(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def model_schema(self, schema: Any) -> Schema:
        described, model = super().model_schema(schema), schema["cls"]
        if model is FileArtifact:
            return {"anyOf": [self._as_read(described, model), CUSTOM_KIND]}
        return self._as_read(described, model)

    def _as_read(self, described: Schema, model: Any) -> Schema:
        if model is SshTarget:
            return {"not": {}, "description": "Plans do not support `ssh` targets."}
        keys, required = described["properties"], described.setdefault("required", [])
        if "kind" in keys and model not in KIND_IS_OPTIONAL:
            required.insert(0, "kind")
        for key, other in OTHER_FORMS.get(model, {}).items():
            keys[key] = {"anyOf": [keys[key], other]}
        for key in keys.keys() - required:
            if (null := {"type": "null"}) not in keys[key].get("anyOf", ()):
                keys[key] = {"anyOf": [keys[key], null]}
        if names := OTHER_NAMES.get(model):
            keys[names[1]] = keys[names[0]]
            required.remove(names[0])
            described["anyOf"] = [{"required": [name]} for name in names]
        # As patterns, so that an editor accepts these keys without proposing them.
        free = [f"^{key}$" for key in sorted(model.ignored)] + ([FREE_KEYS[model]] if model in FREE_KEYS else [])
        for key in model.ignored:
            keys.pop(key, None)
        return described | ({"patternProperties": {"|".join(free): {}}} if free else {})
