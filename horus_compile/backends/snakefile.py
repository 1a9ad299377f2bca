"""The Snakefile."""

from __future__ import annotations

import json

from horus_compile.backends.engine_file import Header, render
from horus_compile.ir import Workflow


def snakefile(workflow: Workflow, header: Header) -> bytes:
    return render("Snakefile.jinja", workflow, header, {"python": python})


def python(text: str) -> str:
    return json.dumps(text, ensure_ascii=False) if text.isprintable() else ascii(text)
