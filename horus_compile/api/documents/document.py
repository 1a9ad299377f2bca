"""Which workflow is meant."""

from __future__ import annotations

import os

from horus_compile.runtime.state.layout import layout_of

PathLike = str | os.PathLike[str]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Protocol

    from horus_compile.diagnostics import Diagnostic
    from horus_compile.ir import Workflow

    class Buildable(Protocol):
        """A HorusWorkflow."""

        def as_document(self) -> Document: ...


class Document:
    """A workflow's file, with the options that it is read under.

    For a workflow built in Python, `build` makes its IR, and `path` is a file that need not exist: its folder is
    where paths start, and its name is what the state is kept under.
    """

    def __init__(
        self,
        path: PathLike,
        input: PathLike | None = None,
        settings: Mapping[str, str] | None = None,
        build: Callable[[], tuple[Workflow, list[Diagnostic]]] | None = None,
    ) -> None:
        self.path = os.fspath(path)
        self.input = None if input is None else os.fspath(input)
        self.settings = dict(settings or {})
        self.build = build
        self.state = layout_of(self.path).state
        self.folder = os.path.dirname(os.path.dirname(self.state))
        self.name = os.path.basename(self.state)

    @classmethod
    def of(cls, document: Document | PathLike | Buildable) -> Document:
        if isinstance(document, Document | str | os.PathLike):
            return document if isinstance(document, Document) else cls(document)
        return document.as_document()

    @property
    def is_named(self) -> bool:
        """Whether `path` is no file, but `module:name` or the registered name of a typed workflow."""
        like_a_file = "/" in self.path or self.path.lower().endswith((".yaml", ".yml", ".json", ".horus"))
        return not (self.build or like_a_file or os.path.isfile(self.path))

    def options(self, start: str) -> list[str]:
        """As they would be typed in the folder `start`, but for the paths that `settings` may hold."""
        given = ["--input", os.path.relpath(os.path.realpath(self.input), start)] if self.input else []
        return given + [word for name, value in sorted(self.settings.items()) for word in ("--set", f"{name}={value}")]
