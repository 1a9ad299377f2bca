"""The source files behind a class: its module's, its bases', and all that their imports reach."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path

from horus_compile.host.importer import is_own
from horus_compile.runtime.code.interpreters import is_library
from horus_compile.runtime.code.sources import source_of
from horus_compile.runtime.disk import files
from horus_compile.runtime.disk.names import digest_of
from horus_compile.typed.pickling import address, generic_parts, script_name


def seen_from(folder: str, path: str | os.PathLike[str]) -> str:
    """A file's path relative to `folder`, so that a copy of the project reads its own. `folder` holds no links."""
    above, name = os.path.split(path)
    return os.path.relpath(os.path.join(os.path.realpath(above), name), folder)


def modules_of(found: object) -> set[str]:
    """The modules that define a function, or a class and its bases."""
    if not isinstance(found, type):
        return {getattr(found, "__module__", None) or "builtins"}
    modules: set[str] = set()
    for base in found.__mro__:
        if parts := generic_parts(base):
            modules.update(*(modules_of(argument) for argument in parts[1] if isinstance(argument, type)))
        elif base.__module__.partition(".")[0] != "horus_compile":
            modules |= {base.__module__, *(address(base) or ())[:1]}
    return modules


def _spec(name: str) -> ModuleSpec | None:
    """Finds a module as `import` would, but without running its parent packages."""
    if name == "__main__" or (name == script_name() and name not in sys.modules):
        path = getattr(sys.modules["__main__"], "__file__", None)
        return path and ModuleSpec(script_name() or name, None, origin=os.path.abspath(path))
    if spec := getattr(sys.modules.get(name), "__spec__", None):
        return spec  # type: ignore[no-any-return]
    parent, _, last = name.rpartition(".")
    if not parent:
        for finder in sys.meta_path:
            with suppress(Exception):
                if spec := finder.find_spec(name, None):
                    return spec
        return None
    folders = getattr(_spec(parent), "submodule_search_locations", None)
    # By its last name alone: a namespace package would otherwise look for its parent among the imported.
    if spec := folders and PathFinder.find_spec(last, list(folders)):
        spec.name = name
    return spec or None


def source_files(modules: Iterable[str], missing_in: str | None = None) -> list[str]:
    """Sorted source paths of `modules` and of the user's code that they import. A library's imports are not followed.

    With `missing_in`, an import that finds nothing adds the path in that folder which would satisfy it.
    """
    roots = set(modules)
    paths, seen, waiting = set(), set(), list(roots)
    while waiting:
        name = waiting.pop()
        parent, _, last = name.rpartition(".")
        if name in seen or name.partition(".")[0] == "horus_compile":
            continue
        seen.add(name)
        top = _spec(name.partition(".")[0])
        own = top is not None and any(map(is_own, top.submodule_search_locations or [top.origin or ""]))
        if top is None and missing_in and not parent:
            paths.add(f"{missing_in}/{name}.py")
        if not (own or name in roots):
            waiting += [name.partition(".")[0]]
            continue
        waiting += [parent] if parent else []
        if last == "*":  # `__all__` may name any module of a package
            folders = getattr(_spec(parent), "submodule_search_locations", None) or ()
            waiting += [f"{parent}.{Path(file).stem}" for folder in folders for file in files.names_in(folder)]
            continue
        spec = _spec(name)
        path = spec.origin if spec else None
        if not spec or not path or not os.path.isfile(path):
            continue
        if is_own(path):
            paths.add(path)
            if path.endswith(".py"):
                waiting += source_of(files.read(path) or b"").imports(spec.parent or "")
        elif name in roots and is_library(path) and not name.startswith("pydantic"):
            paths.add(path)
    return sorted(paths)


@cache
def code_digest(found: object) -> str:
    """The digest of the user's own source behind a class or function, as this process first saw it."""
    paths = filter(is_own, source_files(modules_of(found)))
    return digest_of(" ".join(sorted(digest_of(files.read(path) or b"") for path in paths)))
