"""Putting `.horus` files into the one layout."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path

from horus_compile.api.documents.document import PathLike
from horus_compile.diagnostics import Diagnostic, Refused, Source, Span
from horus_compile.frontends.dsl.formatter import format_source
from horus_compile.frontends.source import read_source
from horus_compile.runtime.disk import files


def format_text(text: str, name: str = "<text>") -> str:
    """Raises Refused for a mistake of syntax."""
    return format_source(Source(name, text.removeprefix("\ufeff").replace("\r\n", "\n")))


def format_files(paths: Iterable[PathLike], check: bool = False) -> list[str]:
    """Returns the files that changed or, with `check`, would. A folder stands for the `.horus` files under it.

    Raises Refused, with nothing written, if any of them cannot be parsed.
    """
    changes: dict[str, bytes] = {}
    problems: list[Diagnostic] = []
    for path in dict.fromkeys(found for given in paths for found in _documents(os.fspath(given))):
        try:
            if not _is_document(path):
                raise Refused.because(f"`{path}` is not a `.horus` file or a folder", span=Span(Source(path, "")))
            if (text := format_source(read_source(Path(path))).encode()) != files.read(path):
                changes[path] = text
        except Refused as refused:
            problems += refused.diagnostics
    if problems:
        raise Refused(problems)
    if check:
        return list(changes)
    for path, text in changes.items():
        real = os.path.realpath(path)
        mode = os.stat(real).st_mode & 0o777
        files.replace(real, text, mode)
        os.chmod(real, mode)
    return list(changes)


def _is_document(path: str) -> bool:
    return path.lower().endswith(".horus")


def _documents(path: str) -> list[str]:
    if not os.path.isdir(path):
        return [path]
    found = []
    for folder, folders, names in os.walk(path):
        folders[:] = [name for name in folders if name[0] != "." and name != "horus-out"]
        found += [os.path.normpath(f"{folder}/{name}") for name in names if name[0] != "." and _is_document(name)]
    return sorted(found)
