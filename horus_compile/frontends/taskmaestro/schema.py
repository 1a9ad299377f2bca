"""The keys of a typed document."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from difflib import get_close_matches
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, ValidationInfo, field_validator

from horus_compile.diagnostics import Diagnostic, suggest
from horus_compile.frontends.validation import explain
from horus_compile.frontends.yaml_document import Location, YamlDocument


class Section(BaseModel):
    """A part of a typed document. An unknown key is ignored, unless it looks like a typo of a known one."""

    model_config = ConfigDict(extra="allow", defer_build=True)


class WorkflowSection(Section):
    model_config = ConfigDict(extra="forbid")
    name: str
    tasks: list[Any] = Field(min_length=1)
    result_task: str | None = None


class Tracking(Section):
    """What counts for a task, and what is kept of it. The keys of `runner` hold for all tasks."""

    ignores: list[str] = []
    track_packages: bool = False
    keep: bool = False
    fresh_process: bool = False
    reuse_process: bool = True

    @field_validator("ignores", mode="before")
    @classmethod
    def _one_or_several(cls, written: Any) -> Any:
        return [written] if isinstance(written, str) else written

    @field_validator("fresh_process", "reuse_process")
    @classmethod
    def _items_share_a_process(cls, chosen: bool, field: ValidationInfo) -> bool:
        if chosen == (field.field_name == "fresh_process"):
            raise ValueError("a typed workflow calls item after item in one process; a `typed` body need not")
        return chosen

    def within(self, outer: Tracking) -> Tracking:
        """Its own keys over those of `outer`. The patterns of both hold."""
        own = {key: getattr(self, key) for key in self.model_fields_set & {"track_packages", "keep"}}
        inherited = {key: True for key in ("track_packages", "keep") if getattr(outer, key)}
        return Tracking(**inherited | own, ignores=[*outer.ignores, *self.ignores])


class Entry(Tracking):
    task: str | None = None
    workflow: str | None = None
    workflow_input: str | None = None
    name: str | None = None
    depends_on: Any = None
    config_fields: list[str] | None = None
    map: Any = None


class MapSection(Section):
    over: Any
    key_as: Any
    value_as: Any
    error_mode: Any = "fail_fast"
    max_concurrency: Any = 1


class HookSection(Section):
    hook: str
    params: dict[str, Any] | None = None


class RunnerSection(Tracking):
    keep_gb: float | None = Field(None, ge=0, allow_inf_nan=False)
    timeout_seconds: float | None = Field(None, gt=0)
    hooks: list[Any] | None = None
    one_process: bool = False


class ContextSection(Section):
    correlation_id: str | None = None
    scratch_dir: str | None = None
    services: dict[str, Any] | None = None


class Document(Section):
    workflow: Any
    runner: Any = None
    context: Any = None
    keep_gb: float | None = Field(None, ge=0, allow_inf_nan=False)


Read = TypeVar("Read", bound=Section)


def read_section(
    section: type[Read],
    value: object,
    document: YamlDocument,
    at: Location,
    mistakes: list[Diagnostic],
    of: object = None,
) -> Read | None:
    """Validates a section, or returns None if it has mistakes. Unknown keys are reported, but leave it readable.

    `of` is the task that it belongs to.
    """
    known, owner = section.model_fields, f" (in task `{of}`)" if isinstance(of, str) else ""
    if isinstance(value, dict):
        if section.model_config["extra"] == "allow":
            unknown = list(_likely_typos(value, known))
        else:
            unknown = [key for key in value if key not in known]
        for key in unknown:
            mistakes.append(
                Diagnostic(document.span((*at, key), key=True), f"unknown key `{key}`{owner}", suggest(key, known))
            )
        value = {key: each for key, each in value.items() if key in known}
    try:
        return section.model_validate(value)
    except ValidationError as error:
        mistakes += [
            replace(each, message=each.message + owner) for each in explain(error, document, lambda _: known, at)
        ]
        return None


def _likely_typos(written: dict[Any, Any], known: Iterable[str]) -> Iterator[str]:
    absent = [key for key in known if key not in written]
    return (key for key in written if key not in known and get_close_matches(str(key).lower(), absent, 1, 0.8))
