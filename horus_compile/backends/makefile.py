"""The Makefile."""

from __future__ import annotations

import shlex

from horus_compile.backends.engine_file import Header, render
from horus_compile.diagnostics import Refused
from horus_compile.ir import Workflow


def makefile(workflow: Workflow, header: Header) -> bytes:
    if "\n" in header.state:
        raise Refused.because("a Makefile cannot name a path with a line break in it", "write it beside the document")
    return render("Makefile.jinja", workflow, header, {"recipe": recipe})


def recipe(text: str) -> str:
    """One word of a shell command inside a recipe."""
    return shlex.quote(text.replace("\n", "\\n")).replace("$", "$$")
