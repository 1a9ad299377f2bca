"""Finding the classes that a document names."""

from __future__ import annotations

import inspect
import traceback
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Any

from horus_compile.diagnostics import Refused, Span, suggest
from horus_compile.typed.errors import PluginLoadError
from horus_compile.typed.nested import is_wrapper
from horus_compile.typed.pickling import address, note_address
from horus_compile.typed.running.events import BaseHook
from horus_compile.typed.running.options import HookSpec
from horus_compile.typed.task import AnyTask, Task

if TYPE_CHECKING:
    from horus_compile.typed.plugins import Published


def find(module_name: str, name: str, span: Span) -> Any:
    """Import a module and take a name from it. Raises Refused."""
    try:
        module = import_module(module_name)
    except (Exception, SystemExit) as error:
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.name == "<module>"]
        hint = f"raised at {frames[-1].filename}:{frames[-1].lineno}" if frames else ""
        if isinstance(error, ModuleNotFoundError) and error.name == "taskmaestro":
            hint = f"change `from taskmaestro` to `from horus_compile`; {hint}"
        message = f"cannot import `{module_name}` for `{module_name}.{name}`: {type(error).__name__}: {error}"
        raise Refused.because(message, hint, span) from error
    if not hasattr(module, name):
        choices = [each for each in dir(module) if each[0].isupper() == name[:1].isupper() and each[0] != "_"]
        raise Refused.because(f"there is no `{module_name}.{name}`", suggest(name, choices), span)
    return getattr(module, name)


def _split(text: str) -> tuple[str, str]:
    module, _, name = text.rpartition(":" if ":" in text else ".")
    return module, name


def find_class(text: str, base: type, span: Span, meant: str | None = None) -> Any:
    """Imports a subclass of `base`. `meant` is the path to import, if that is not the written `text`."""
    module, name = _split(meant or text)
    if not module or not name or module.startswith("."):
        raise Refused.because(f"`{text}` names no class", "write it as `module.Class`", span)
    found = find(module, name, span)
    if not (isinstance(found, type) and issubclass(found, base)):
        hint = ""
        if any(each.__module__.startswith("taskmaestro.") for each in getattr(found, "__mro__", ())):
            hint = f"in `{module}`, change `from taskmaestro` to `from horus_compile`"
        raise Refused.because(f"`{text}` is not a subclass of {base.__name__}", hint, span)
    note_address(found, module, name)
    return found


class TaskFinder:
    def __init__(self) -> None:
        # Modules that give a task without defining its class: they choose it, or build it from a workflow.
        self.go_betweens: set[str] = set()

    @cached_property
    def registered(self) -> Published:
        from horus_compile.typed.plugins import TASK_ENTRY_POINT_GROUP, published

        return published(TASK_ENTRY_POINT_GROUP)

    def task(self, text: str, span: Span) -> type[AnyTask]:
        """Finds a task's class by its entry point, or else as `module.Class`."""
        task: type[AnyTask]
        if text in self.registered:
            from horus_compile.typed.plugins import load_task

            try:
                task = load_task(self.registered, text)
            except PluginLoadError as error:
                raise Refused.because(str(error), span=span) from error
            place = self.registered[text][0].module, self.registered[text][0].attr
            note_address(task, *place)
        else:
            task, place = find_class(text, Task, span), _split(text)
        if address(task) != place or is_wrapper(task):
            self.go_betweens.add(place[0])
        return task


def find_hook(text: str, params: dict[str, Any], span: Span, params_span: Span) -> HookSpec:
    ours = f"horus_compile.{text.removeprefix('taskmaestro.')}" if text.startswith("taskmaestro.") else None
    hook = find_class(text, BaseHook, span, ours)
    try:
        inspect.signature(hook).bind(**params)
    except TypeError as error:
        raise Refused.because(f"the `params` of hook `{text}` do not fit it: {error}", span=params_span) from None
    return HookSpec(hook, params)
