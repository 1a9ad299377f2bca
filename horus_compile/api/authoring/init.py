"""A small workflow to start from."""

from __future__ import annotations

import os
from pathlib import Path

from horus_compile.api.documents.document import PathLike
from horus_compile.diagnostics import Refused, listed
from horus_compile.shipped import shipped


def init_workflow(folder: PathLike = ".") -> Path:
    """Writes a document and its data, and returns the document. Refuses to touch anything that is there."""
    starter, target = shipped("templates") / "starter", Path(folder)
    if taken := [target / path.name for path in sorted(starter.iterdir()) if os.path.lexists(target / path.name)]:
        raise Refused.because(f"there is {listed(taken)} already", "name another folder: horus init FOLDER")
    for path in sorted(starter.rglob("*")):
        if path.is_file():
            copy = target / path.relative_to(starter)
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(path.read_bytes())
    return target / "workflow.horus"
