"""A typed task, and the models that the library provides for its input and output."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeGuard, TypeVar, get_args, get_origin

from pydantic import BaseModel, ConfigDict, RootModel

if TYPE_CHECKING:
    from horus_compile.typed.context import ExecutionContext

Input = TypeVar("Input", bound=BaseModel)
Output = TypeVar("Output", bound=BaseModel)
Value = TypeVar("Value")


class Task(ABC, Generic[Input, Output]):
    """One step. Give its two models as `Task[In, Out]`, or as inner classes named `Inputs` and `Outputs`."""

    name: str = "Task"
    timeout_seconds: ClassVar[float | None] = None

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "name" not in vars(cls):
            cls.name = cls.__name__

    @abstractmethod
    def run(self, input: Input, ctx: ExecutionContext) -> Output: ...


AnyTask = Task[Any, Any]


class EmptyConfig(BaseModel):
    """The input of a task that needs none."""

    model_config = ConfigDict(defer_build=True)


class ObjectModel(BaseModel, Generic[Value]):
    """Carries any Python object, such as a connection, from task to task."""

    model_config = ConfigDict(arbitrary_types_allowed=True, defer_build=True)
    value: Value


class MappedOutput(RootModel[dict[str, Output]], Generic[Output]):
    """The outputs of a map's items, by key and in item order."""


class NumberedOutput(MappedOutput[Output], Generic[Output]):
    """The output of a map whose keys are integers."""

    model_config = ConfigDict(defer_build=True)
    root: dict[int, Output]  # type: ignore[assignment]


def is_task(candidate: object) -> TypeGuard[type[AnyTask]]:
    return isinstance(candidate, type) and issubclass(candidate, Task)


def is_model(candidate: object, base: type[BaseModel] = BaseModel) -> TypeGuard[type[BaseModel]]:
    return isinstance(candidate, type) and issubclass(candidate, base)


def declared_types(task: type) -> tuple[Any, Any]:
    """A task's input and output types, each from the nearest class that declares it, or else a TypeVar."""
    found: list[Any] = [Input, Output]
    for base in reversed(vars(task).get("__orig_bases__", task.__bases__)):
        origin = get_origin(base) or base
        if is_task(origin):
            given = dict(zip(getattr(origin, "__parameters__", ()), get_args(base), strict=False))
            for side, inherited in enumerate(declared_types(origin)):
                chosen = _substitute(inherited, given)
                if not is_model(found[side]) or is_model(chosen):
                    found[side] = chosen
    for side, inner in enumerate(("Inputs", "Outputs")):
        if is_model(vars(task).get(inner)):
            found[side] = vars(task)[inner]
    return found[0], found[1]


def _substitute(declared: Any, given: dict[Any, Any]) -> Any:
    if isinstance(declared, TypeVar):
        return given.get(declared, declared)
    if is_model(declared) and (open_ones := declared.__pydantic_generic_metadata__["parameters"]):
        return declared.__class_getitem__(tuple(given.get(variable, variable) for variable in open_ones))
    return declared
