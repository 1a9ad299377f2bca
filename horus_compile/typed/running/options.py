"""How a typed workflow is to be run: its hooks, its deadline and its context."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, get_type_hints

from horus_compile.typed.context import ExecutionContext
from horus_compile.typed.graph.fitting import arms
from horus_compile.typed.running.events import Hook


@dataclass(frozen=True)
class HookSpec:
    """A hook that is not built yet. Compiling builds none."""

    hook: type
    params: dict[str, Any]

    def build(self) -> Hook:
        params = dict(self.params)
        with suppress(NameError, TypeError):  # annotations that only a type checker can resolve
            for name, annotation in get_type_hints(self.hook.__init__).items():  # type: ignore[misc]
                if Path in arms(annotation) and isinstance(params.get(name), str):
                    params[name] = Path(params[name])
        hook: Hook = self.hook(**params)
        return hook


@dataclass(frozen=True)
class RunOptions:
    """The `runner` and `context` of a document."""

    hooks: tuple[HookSpec | Hook, ...] = ()
    timeout_seconds: float | None = None
    one_process: bool = False
    correlation_id: str | None = None
    scratch_dir: str | None = None
    services: dict[str, Any] = field(default_factory=dict)

    def build_hooks(self) -> list[Hook]:
        return [hook.build() if isinstance(hook, HookSpec) else hook for hook in self.hooks]

    def context(self, correlation_id: str | None = None, scratch_dir: str | None = None) -> ExecutionContext:
        """Builds the context. The arguments are the defaults for what the document does not set."""
        context = ExecutionContext(self.correlation_id or correlation_id, None, self.scratch_dir or scratch_dir)
        context.services.update(self.services)
        return context
