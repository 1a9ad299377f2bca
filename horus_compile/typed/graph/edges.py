"""How a task says where its input comes from: references, collections and maps."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, TypeAlias, TypeVar

from horus_compile.diagnostics import suggest
from horus_compile.typed.errors import WorkflowDefinitionError
from horus_compile.typed.graph.fitting import field_type, type_name
from horus_compile.typed.task import AnyTask

Produced = TypeVar("Produced")
Member = TypeVar("Member")
ERROR_MODES = ("fail_fast", "collect_all")


@dataclass(frozen=True, slots=True)
class Ref:
    """A task's whole output, or one field of it."""

    task: str
    field: str | None = None

    def __str__(self) -> str:
        return f"`{self.task}`" if self.field is None else f"field `{self.field}` of `{self.task}`"


@dataclass(frozen=True)
class OutputHandle(Generic[Produced]):
    task_name: str
    field_name: str
    annotation: Any
    builder: object = field(repr=False, compare=False)


@dataclass(frozen=True)
class TaskHandle(Generic[Produced]):
    name: str
    output_type: Any
    builder: object = field(repr=False, compare=False)

    def field(self, name: str) -> OutputHandle[Any]:
        if name not in (fields := self.output_type.model_fields):
            message = f"the output of `{self.name}`, {type_name(self.output_type)}, has no field `{name}`"
            raise WorkflowDefinitionError(f"{message}; {suggest(name, fields)}")
        return OutputHandle(self.name, name, field_type(self.output_type, name), self.builder)


TaskReference: TypeAlias = type[AnyTask] | str | TaskHandle[Any]
Reference: TypeAlias = TaskReference | tuple[TaskReference, str] | OutputHandle[Any]


@dataclass(frozen=True)
class Collect(Generic[Member]):
    """Several outputs gathered into one field: a list, or a dict if they have keys."""

    members: tuple[Member, ...]
    keys: tuple[str, ...] | None = None

    def labelled(self) -> Iterator[tuple[str | int, Member]]:
        return zip(self.keys or range(len(self.members)), self.members, strict=True)


def collect(*members: Reference | Mapping[str, Reference], **keyed: Reference) -> Collect[Any]:
    """Gather outputs into a `list[T]` field, or, from one mapping or keywords, into a `dict[str, T]` field."""
    if members and keyed:
        raise TypeError("collect() takes positional members or keyword members, not both")
    mappings = [member for member in members if isinstance(member, Mapping)]
    if not mappings and not keyed:
        return Collect(members)
    if len(members) > 1:
        raise TypeError("collect() takes a mapping only as its single argument")
    named = keyed or mappings[0]
    if not all(isinstance(key, str) for key in named):
        raise TypeError("the keys given to collect() must be strings")
    return Collect(tuple(named.values()), tuple(named))


@dataclass(frozen=True)
class TaskMap:
    """Call a task once per item of `over`, with the key in the field `key_as` and the value in `value_as`.

    Several fields in `value_as` unpack the value: a mapping or model by name, a list by position.
    """

    over: Reference
    key_as: str
    value_as: str | Sequence[str]
    error_mode: Literal["fail_fast", "collect_all"] = "fail_fast"
    max_concurrency: int = 1

    def __post_init__(self) -> None:
        if isinstance(self.value_as, list):
            object.__setattr__(self, "value_as", tuple(self.value_as))
        if isinstance(self.over, list):
            object.__setattr__(self, "over", tuple(self.over))
        if mistakes := [message for _, message in map_mistakes(vars(self))]:
            raise ValueError("; ".join(mistakes))

    @property
    def value_fields(self) -> tuple[str, ...]:
        return (self.value_as,) if isinstance(self.value_as, str) else tuple(self.value_as)

    @property
    def item_fields(self) -> tuple[str, ...]:
        """The input fields that each item fills."""
        return self.key_as, *self.value_fields


def map_mistakes(options: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Each option of a map that is wrong in itself, and why."""

    def named(value: object) -> bool:
        return isinstance(value, str) and bool(value)

    over, key_as, value_as = options["over"], options["key_as"], options["value_as"]
    routed = isinstance(over, list | tuple) and len(over) == 2 and named(over[1])
    if not (named(over) or routed or isinstance(over, type | TaskHandle | OutputHandle)):
        yield "over", "`over` must be a non-empty configured key, a task, or `[task, field]`"
    if not named(key_as):
        yield "key_as", "`key_as` must be the non-empty name of an input field"
    fields = value_as if isinstance(value_as, list | tuple) else [value_as]
    if not fields or not all(map(named, fields)) or len(set(fields)) < len(fields):
        yield "value_as", "`value_as` must be the non-empty name of an input field, or a list of different ones"
    elif key_as in fields:
        yield "value_as", f"`key_as` and `value_as` must be different fields, but both name `{key_as}`"
    if options["error_mode"] not in ERROR_MODES:
        yield "error_mode", f"`error_mode` must be `fail_fast` or `collect_all`, not `{options['error_mode']}`"
    most = options["max_concurrency"]
    if type(most) is not int or most < 1:
        yield "max_concurrency", f"`max_concurrency` must be a positive integer, not `{most}`"
