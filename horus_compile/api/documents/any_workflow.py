"""The document of anything that `compile_workflow` and `run_workflow` take."""

from __future__ import annotations

import os

from horus_compile.api.documents.document import Document

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from horus_compile.api.documents.document import Buildable, PathLike
    from horus_compile.typed import Job, Workflow

    AnyWorkflow = Document | PathLike | Buildable | Job[Any] | Workflow


def document_of(workflow: AnyWorkflow) -> Document:
    if isinstance(workflow, Document | str | os.PathLike) or hasattr(workflow, "as_document"):
        return Document.of(workflow)
    from horus_compile.api.documents.typed import typed_document

    return typed_document(workflow)
