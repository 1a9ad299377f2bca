"""Following imports on disk, from a body to the project's modules. Nothing is imported."""

from __future__ import annotations

import os
import sys

from ..disk import files
from .interpreters import is_library
from .sources import source_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from .interpreters import Interpreter
    from .sources import Source


class Reach:
    """The project's code that a body reaches."""

    def __init__(self, root: str, interpreter: Interpreter) -> None:
        self.root, self.interpreter = root, interpreter
        self.modules: dict[str, str] = {}  # each file, and a name for it that holds in a copy of the project
        self.sources: list[Source] = []
        self._seen: set[tuple[str, tuple[str, ...]]] = set()

    def add_files(self, paths: Iterable[str]) -> None:
        """Adds files whose imports have been followed already."""
        for path in paths:
            self.modules[path] = os.path.relpath(path, self.root)
            self.sources.append(_source(path))

    def add_script(self, path: str, folders: list[str]) -> None:
        self.modules.setdefault(path, os.path.relpath(path, self.root))
        self.add_source(_source(path), [os.path.dirname(os.path.realpath(path)), *folders], path)

    def add_source(self, source: Source, folders: list[str], path: str = "") -> None:
        """Adds a source and the project's modules that it imports, at any depth. `folders` lead the search path."""
        waiting = [(source, "", path or f"{self.root}/")]
        while waiting:
            source, package, path = waiting.pop()
            self.sources.append(source)
            folders = list(dict.fromkeys([*folders, *self._added_by(source, path)]))
            for name in source.imports(package):
                if (key := (name, tuple(folders))) in self._seen:
                    continue
                self._seen.add(key)
                for file, package, shown in self._files(name, folders):
                    if file not in self.modules:
                        self.modules[file] = shown
                        waiting.append((_source(file), package, file))

    def _added_by(self, source: Source, path: str) -> Iterator[str]:
        if words := source.added_folders():
            starts = [self.root, folder := os.path.dirname(path)]
            while folder.startswith(self.root + "/"):
                starts.append(folder := os.path.dirname(folder))
            for folder in {os.path.normpath(os.path.join(start, word)) for start in starts for word in words}:
                if os.path.isdir(folder) and not is_library(folder):
                    yield folder

    def _files(self, name: str, folders: list[str]) -> Iterator[tuple[str, str, str]]:
        """The files that importing a name runs, each with its package and its shown name."""
        first, *rest = name.split(".")
        if first == "horus_compile" or first in sys.builtin_module_names:
            return
        # Which of the leading folders comes first is a guess, so a module in any of them counts.
        places = [(self.root, place) for folder in folders for place in _places(folder, first)]
        if not any(map(_file_of, (place for _, place in places))) and first not in sys.stdlib_module_names:
            places += [(os.path.dirname(place), place) for place in self._installed(first)]
        for start, place in places:
            waiting = [(place, first, rest)]
            for place, name, steps in waiting:  # it grows on the way
                is_package = os.path.isdir(place)
                if file := _file_of(place):
                    yield file, name if is_package else name.rpartition(".")[0], os.path.relpath(file, start)
                if is_package and steps:
                    stems = (
                        {entry.partition(".")[0] for entry in files.names_in(place)} if steps == ["*"] else steps[:1]
                    )
                    waiting += [(each, f"{name}.{stem}", steps[1:]) for stem in stems for each in _places(place, stem)]

    def _installed(self, name: str) -> list[str]:
        """Where the interpreter's own search finds a top-level name, unless that is in a library."""
        found = []
        for place in (place for folder in self.interpreter.path for place in _places(folder, name)):
            found.append(place)
            if _file_of(place):  # else it is a namespace package, which may have more parts
                break
        return [place for place in found or self.interpreter.editable(name) if not is_library(place)]

    def variables(self) -> set[str]:
        if not any(source.reads_variables for source in self.sources):
            return set()
        return set().union(*(source.variables() for source in self.sources))

    def packages(self, interpreter: Interpreter | None = None) -> dict[str, str]:
        """The versions of the installed packages that the code imports."""
        names = {name.partition(".")[0] for source in self.sources for name in source.imports("")}
        own = {step.removesuffix(".py") for shown in self.modules.values() for step in shown.split("/")}
        versions: dict[str, str] = {}
        for name in sorted(names - own - sys.stdlib_module_names - {"horus_compile"}):
            versions |= (interpreter or self.interpreter).versions(name)
        return versions


def _source(path: str) -> Source:
    try:
        return source_of((files.read(path) if path.endswith(".py") or "." not in path[-8:] else b"") or b"")
    except OSError:  # the body will fail, and say why
        return source_of(b"")


def _places(folder: str, name: str) -> list[str]:
    """What an import finds in a folder: a package's folder, or a module's file."""
    place = f"{folder}/{name}"
    if not name.isidentifier() or name == "__pycache__":
        return []
    if os.path.isfile(f"{place}.py") and not os.path.isfile(f"{place}/__init__.py"):
        return [f"{place}.py"]
    if os.path.isdir(place):
        return [place]
    built = [] if is_library(folder) else [entry for entry in files.names_in(folder) if entry.endswith(".so")]
    return [f"{folder}/{entry}" for entry in sorted(built) if entry.startswith(f"{name}.")]


def _file_of(place: str) -> str | None:
    return next(filter(os.path.isfile, (place, f"{place}/__init__.py")), None)


def remove_stale_bytecode(paths: Iterable[str]) -> None:
    """Python trusts a `.pyc` whose source has the same size and second, which hides a quick edit."""
    for path in paths:
        folder, name = os.path.split(path)
        for entry in files.names_in(cache := f"{folder}/__pycache__"):
            if entry.startswith(name.removesuffix("py")) and entry.endswith(".pyc"):
                try:
                    if os.stat(f"{cache}/{entry}").st_mtime < os.stat(path).st_ctime + 1:
                        os.unlink(f"{cache}/{entry}")
                except OSError:
                    continue
