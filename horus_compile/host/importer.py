"""Imports the user's code as it is on disk now, both in a job and while compiling."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import reduce
from importlib import import_module, invalidate_caches, machinery
from importlib.util import cache_from_source

from horus_compile.runtime.code.interpreters import is_library

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path
    from typing import Any

STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep
THIS_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
IMPORTING = "HORUS_IMPORTING"  # a variable, so that a process which the user's module starts knows it too
_document_folders: list[str] = []
_compiled: dict[tuple[str, bytes], Any] = {}


def is_own(path: str) -> bool:
    """Whether a file is the user's own, rather than part of Python or of an installed library."""
    return not path.startswith(STANDARD_LIBRARY) and not is_library(path)


class _OwnLoader(machinery.SourceFileLoader):
    """Writes no `.pyc`, and reads only a newer one: Python trusts it to the second, which hides a quick edit."""

    def path_stats(self, path: str) -> Mapping[str, Any]:
        if os.stat(cache_from_source(path)).st_mtime_ns <= os.stat(path).st_ctime_ns:
            raise OSError("the bytecode may be stale")  # so the source is compiled
        return super().path_stats(path)

    def source_to_code(self, data: Any, path: Any, *arguments: Any, **options: Any) -> Any:  # type: ignore[override]
        return _compiled.get((path, data)) or super().source_to_code(data, path, *arguments, **options)

    def set_data(self, *arguments: Any, **options: Any) -> None:
        pass


def _holds_own_code(folder: str) -> bool:
    return is_own(folder + os.sep) and not (folder + os.sep).startswith(THIS_PACKAGE)


def _find_own(folder: str) -> Any:
    if not _holds_own_code(folder):
        raise ImportError  # the usual finder's turn
    return machinery.FileFinder.path_hook(
        (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
        (_OwnLoader, [".py"]),
        (machinery.SourcelessFileLoader, [".pyc"]),
    )(folder)


def _forget_finders() -> None:
    for folder in list(filter(_holds_own_code, sys.path_importer_cache)):
        del sys.path_importer_cache[folder]


def search_first(folders: Iterable[str], again: bool = False) -> None:
    """Puts folders first on `sys.path`, and installs our loader: `again` for a caller that removes it afterwards."""
    sys.path[:] = dict.fromkeys([*folders, *sys.path])
    if again or _find_own not in sys.path_hooks:
        sys.path_hooks.insert(0, _find_own)
        _forget_finders()


def compile_ahead(paths: Iterable[str]) -> None:
    """Compiles modules once in a host, whose forks each import them anew."""
    for path in paths:
        loader = _OwnLoader("", path)
        source = loader.get_data(path)
        _compiled[path, source] = loader.source_to_code(source, path)


@contextmanager
def importing_for_job(what: str, folders: Iterable[str]) -> Iterator[None]:
    """Wraps a job's import of `what`. The folders and the rule on bytecode then last as long as the process."""
    search_first(folders)
    os.environ[IMPORTING] = what
    try:
        yield
    finally:
        os.environ.pop(IMPORTING, None)


def being_imported() -> str | None:
    """What a job is importing just now. That code must not start its workflow again."""
    return os.environ.get(IMPORTING)


def folders_of(ref: str, root: str) -> list[str]:
    return [os.path.normpath(os.path.join(root, ref.rpartition("/")[0])), root]


def imported(ref: str, root: str) -> Any:
    """`ref` is `module:name`, after a folder and a slash if the module lies in neither `root` nor a library."""
    module, _, name = ref.rpartition("/")[2].partition(":")
    with importing_for_job(ref, folders_of(ref, root)):
        return reduce(getattr, name.split("."), import_module(module))


@contextmanager
def importing_from(folder: Path) -> Iterator[None]:
    """Wraps the compiler's imports for a document. `folder` goes on leading `sys.path` afterwards."""
    top = str(folder.resolve())
    # Two documents may each have a `tasks.py`.
    if earlier := [other + os.sep for other in _document_folders if other != top]:
        for name, module in list(sys.modules.items()):
            path, package = getattr(module, "__dict__", {}).get("__file__") or "", name.partition(".")[0]
            theirs = any(path.startswith((f"{other}{package}.py", f"{other}{package}/")) for other in earlier)
            ours = theirs and any(os.path.exists(f"{top}/{package}{end}") for end in (".py", ""))
            if ours and package != "horus_compile":
                del sys.modules[name]
    if top not in _document_folders:
        _document_folders.append(top)
    search_first([top], again=True)
    invalidate_caches()
    try:
        yield
    finally:  # the process may be the user's own, which imports as usual again
        sys.path_hooks.remove(_find_own)
        _forget_finders()
