"""The files that `sub NAME() { from "other.horus" }` brings in."""

from __future__ import annotations

import os
from pathlib import Path

from horus_compile.diagnostics import Refused, Source
from horus_compile.frontends.dsl import settings
from horus_compile.frontends.dsl.parsing import Parsed, parse
from horus_compile.frontends.dsl.statements import Reader
from horus_compile.frontends.dsl.syntax import Mistake, Setting, Statement
from horus_compile.frontends.source import read_source

MOST_REPEATED = 100_000  # tokens; files that each include the next twice would grow without bound


class Includes:
    """The files that one document includes. Their paths start at the document's folder, like all others."""

    def __init__(self, document: Source) -> None:
        self.folder = os.path.dirname(document.name)
        self.files: dict[str, tuple[Source, Parsed]] = {}
        self.repeated = 0

    def read(self, setting: Setting, readers: tuple[Reader, ...]) -> tuple[Reader, list[Statement]]:
        """Reads the file that `from` names. `readers` are those of the files that lead to it, innermost last."""
        written, reader = os.path.normpath(settings.filled(setting)), readers[-1]
        path = os.path.join(self.folder, written)
        if os.path.realpath(path) in (os.path.realpath(one.source.name) for one in readers):
            raise Mistake(setting.values[0], f"`{written}` includes itself")
        if not written.lower().endswith(".horus") or not os.path.isfile(path):
            hint = "in an included file too, a path starts at the document's folder" if len(readers) > 1 else ""
            raise Mistake(setting.values[0], f"there is no `.horus` file `{written}`", hint)
        if written in self.files:
            self.repeated += len(self.files[written][1].tokens)
        else:
            source = read_source(Path(path))
            self.files[written] = source, parse(source)
        if self.repeated > MOST_REPEATED:
            message = f"`from` repeats more than the limit of {MOST_REPEATED:,} words and marks"
            raise Refused.because(message, "to repeat work, use a `map`", reader.span(setting.name))
        source, parsed = self.files[written]
        return Reader(source, reader.problems, reader.folder), parsed.statements
