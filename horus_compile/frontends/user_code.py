"""Finding the functions and classes that a document names, and the files that hold their code."""

from __future__ import annotations

import os
import re
import sys
from pathlib import Path
from typing import Any

from horus_compile.diagnostics import NOWHERE, Refused, Span
from horus_compile.frontends.taskmaestro.classes import find
from horus_compile.host.code import modules_of, source_files
from horus_compile.host.importer import importing_from, is_own
from horus_compile.typed.pickling import look_up, script_name

REFERENCE = re.compile(r"(?:(?P<folder>.*)/)?(?P<module>\w+(?:\.\w+)*):(?P<name>\w+(?:\.\w+)*)")


def find_code(ref: str, folder: Path, span: Span = NOWHERE) -> Any:
    """Imports the function or class that `ref` names. Raises Refused."""
    parts = REFERENCE.fullmatch(ref)
    if not parts:
        raise Refused.because(f"`{ref}` names no Python function or class", "write it as `module:name`", span)
    module, (first, *rest) = parts["module"], parts["name"].split(".")
    with importing_from(folder), importing_from(folder / (parts["folder"] or "")):
        running = module == script_name() and module not in sys.modules and hasattr(sys.modules["__main__"], first)
        found = look_up(module, first) if running else find(module, first, span)
    for step in rest:
        if (found := getattr(found, step, None)) is None:
            raise Refused.because(f"there is no `{ref}`", span=span)
    return found


def located(ref: str, folder: Path) -> str:
    """Prefixes `ref` with the folder of its module, unless a job that starts in `folder` finds it anyway."""
    parts = REFERENCE.fullmatch(ref)
    if not parts:
        return ref
    name = parts["module"]
    module = sys.modules.get(name) or (sys.modules["__main__"] if name == script_name() else None)
    file = getattr(module, "__file__", None)
    if not file or not is_own(file):
        return ref
    depth = name.count(".") + (Path(file).stem == "__init__")
    home = os.path.relpath(Path(os.path.realpath(os.path.dirname(file)), "_").parents[depth], folder)
    return ("" if home == "." else f"{home}/") + ref.rpartition("/")[2]


def code_files(ref: str, found: Any, folder: Path) -> list[str]:
    """The source files behind `ref`, relative to the document's folder, except those of a library elsewhere."""
    paths = source_files({ref.rpartition("/")[2].partition(":")[0], *modules_of(found)})
    return [os.path.relpath(path, folder) if is_own(path) or folder in Path(path).parents else path for path in paths]
