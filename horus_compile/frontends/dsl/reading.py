"""From the text of a `.horus` file to the IR."""

from __future__ import annotations

from horus_compile.diagnostics import Diagnostic, Refused, Source, Span
from horus_compile.ir import Workflow


def read(source: Source) -> tuple[Workflow, list[Diagnostic]]:
    raise Refused.because("the DSL is not supported yet", span=Span(source))
