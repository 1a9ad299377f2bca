"""Writing a Snakefile or a Makefile."""

from __future__ import annotations

import os
import shlex
from typing import TYPE_CHECKING, Literal

from horus_compile.api.documents.any_workflow import document_of
from horus_compile.api.documents.document import Document
from horus_compile.api.documents.plans import DraftPlan
from horus_compile.backends.engine_file import Header, is_sealed
from horus_compile.backends.makefile import makefile
from horus_compile.backends.snakefile import snakefile
from horus_compile.diagnostics import Refused
from horus_compile.ir import Workflow
from horus_compile.runtime.disk import files

if TYPE_CHECKING:
    from horus_compile.api.documents.any_workflow import AnyWorkflow
    from horus_compile.api.documents.document import PathLike

Engine = Literal["snakemake", "make"]
BACKENDS = {"snakemake": snakefile, "make": makefile}


def engine_for(output: str) -> Engine | None:
    name = os.path.basename(output).lower()
    if name == "snakefile" or name.endswith(".smk"):
        return "snakemake"
    return "make" if name in ("makefile", "gnumakefile") or name.endswith(".mk") else None


def compile_workflow(
    document: AnyWorkflow,
    output: PathLike = "Snakefile",
    to: Engine | None = None,
    force: bool = False,
) -> Workflow:
    """Write the plan, and return the checked workflow. `force` overwrites a file that is not as we generated it."""
    document, output = document_of(document), os.fspath(output)
    engine = to or engine_for(output)
    if engine is None:
        hint = "call it Snakefile, Makefile, *.smk or *.mk, or add `--to snakemake` or `--to make`"
        raise Refused.because(f"the name `{output}` does not say which engine it is for", hint)
    draft = DraftPlan(document)
    if os.path.isdir(output):
        raise Refused.because(f"`{output}` is a folder", "name the file to write")
    if os.path.realpath(output) in {os.path.realpath(draft.path(name)) for name, _ in draft.outline.sources}:
        raise Refused.because(f"`{output}` is one of the workflow's own documents", "name another file to write")
    present = files.read(output)
    if present and not force and not is_sealed(present):
        message = f"`{output}` exists, and is not as horus-compile generated it"
        raise Refused.because(message, "write the plan to another file with -o, or overwrite this one with --force")
    write_plan(document, draft, output, engine)
    return draft.workflow


def write_plan(document: Document, draft: DraftPlan, output: str, engine: Engine) -> None:
    folder, name = os.path.realpath(os.path.dirname(output)), os.path.basename(output)
    source = os.path.relpath(os.path.join(document.folder, document.name), folder)
    words = ["horus", "compile", source, *document.options(folder), "-o", name]
    command = shlex.join(words + ([] if engine_for(name) == engine else ["--to", engine]))
    if document.build:
        command = "(run the Python program that compiled it)"
    state, launcher = (os.path.relpath(path, folder) for path in (draft.state, draft.layout.launcher))
    header = Header(source, state, launcher, draft.outline.id, command)
    text = BACKENDS[engine](draft.workflow, header)
    draft.write()
    if files.read(output) != text:
        files.replace(os.path.join(folder, name), text)
