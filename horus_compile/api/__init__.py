"""The pipeline as functions: load, compile, plan, run. Each name is imported when it is first used."""

from __future__ import annotations

from typing import TYPE_CHECKING

from horus_compile.lazy import lazy_names

if TYPE_CHECKING:
    from horus_compile.api.compiling import compile_workflow as compile_workflow
    from horus_compile.api.document import Document as Document
    from horus_compile.api.loading import check_workflow as check_workflow
    from horus_compile.api.running import run_workflow as run_workflow
    from horus_compile.api.typed import typed_document as typed_document
    from horus_compile.diagnostics import Refused as Refused

__all__, __getattr__ = lazy_names(
    {
        "horus_compile.api.compiling": ["compile_workflow"],
        "horus_compile.api.document": ["Document"],
        "horus_compile.api.loading": ["check_workflow"],
        "horus_compile.api.running": ["run_workflow"],
        "horus_compile.api.typed": ["typed_document"],
        "horus_compile.diagnostics": ["Refused"],
    }
)
