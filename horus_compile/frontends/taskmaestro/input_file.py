"""The input file, which holds the configured values of each task."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from horus_compile.diagnostics import Diagnostic, Span, suggest
from horus_compile.frontends.source import read_source
from horus_compile.frontends.yaml_document import YamlDocument, parse_yaml
from horus_compile.typed.graph.checks import Problem
from horus_compile.typed.graph.node import TaskNode
from horus_compile.typed.graph.secrecy import secret_values


@dataclass
class InputFile:
    document: YamlDocument | None = None
    values: dict[str, dict[str, Any]] = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path, mistakes: list[Diagnostic]) -> InputFile:
        """Reads the file and adds its mistakes. Raises Refused if it cannot be parsed."""
        document = parse_yaml(read_source(path))
        mistakes += document.repeated_keys
        file = cls(document)
        if document.data is not None and not isinstance(document.data, dict):
            mistakes.append(Diagnostic(document.span(), "the input file must map task names to their values"))
            return file
        for name, values in (document.data or {}).items():
            if values is None or isinstance(values, dict):
                file.values[name] = values or {}
            else:
                message = f"the input of task `{name}` must be a mapping of fields to values, or null"
                mistakes.append(Diagnostic(document.span((name,)), message))
        return file

    def check_names(self, names: Collection[str]) -> Iterator[Diagnostic]:
        for name in self.values:
            if name not in names and self.document:
                hint = "put it in quotes" if str(name) in names else suggest(name, names)
                yield Diagnostic(self.document.span((name,), key=True), f"there is no task `{name}` to configure", hint)

    def hide_secrets(self, nodes: Iterable[TaskNode]) -> None:
        """Masks the secret values, since a diagnostic shows the line of its mistake and one may stand there."""
        if self.document:
            for node in nodes:
                self.document.source.secrets += secret_values(node, self.values.get(node.name, {}))

    def span(self, problem: Problem) -> Span | None:
        """Where the problem lies, if that is in this file."""
        if self.document is None or problem.task is None or not problem.in_configuration:
            return None
        return self.document.span((problem.task, *problem.place), key=True)
