"""The files, folders and globs that typed calls name, as parts of a fingerprint."""

from __future__ import annotations

import os
from stat import S_ISDIR, S_ISREG

from ..disk.fences import Fence, Ignores, is_litter
from ..disk.names import digest_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterable, Mapping

    from ..disk.stats import Stats
    from ..state.plan import Plan

RESULT = "horus-out/result.json"
ABSENT, IGNORED, RESTLESS = "absent", "ignored", "folder"  # in place of a digest
FILE, GLOB = "file ", "files "  # how the parts' names start


def status_of(path: str) -> os.stat_result | None:
    try:
        return os.stat(path) if os.access(path, os.F_OK) else None  # most texts name no file, and raising is slow
    except (OSError, ValueError):  # some cannot name one
        return None


def regular_file(path: str) -> os.stat_result | None:
    return status if (status := status_of(path)) and S_ISREG(status.st_mode) else None


def is_glob(text: str) -> bool:
    """A bare `*` is far more often an operator."""
    return ("*" in text or "?" in text or "[" in text) and bool(text.strip("*?/ ")) and "\n" not in text


class TypedFiles:
    """Digests the paths of one task. Their names start at the working folder, `work`."""

    def __init__(self, plan: Plan, work: str, ignores: Iterable[str], outputs: Iterable[str] = ()) -> None:
        """`outputs` are the paths that a file task declares."""
        self.changing = [f"{path}/" for path in (plan.root, *map(os.path.realpath, outputs))]
        self.root, self.work, self.digests = plan.root, plan.path(work), plan.digests(work)
        self.fence = Fence([f"{self.work}/{RESULT}"], Ignores(plan.root, ignores))

    def path(self, text: str) -> str:
        text = os.path.expanduser(text) if text.startswith("~/") else text
        return text if text[0] == "/" else f"{self.work}/{text}"

    def name(self, path: str) -> str:
        """A name for a path that also holds in a copy of the project."""
        return os.path.relpath(path, self.work) if f"{path}/".startswith(f"{self.root}/") else path

    def is_restless(self, path: str) -> bool:
        """Whether a folder holds the project or an output. Only the files that a call opens in it can count."""
        folder = os.path.realpath(path).rstrip("/") + "/"
        return any(each.startswith(folder) for each in self.changing)

    def is_ignored(self, path: str) -> bool:
        return self.fence.ignores is not None and self.fence.ignored(os.path.normpath(path))

    def matches(self, pattern: str) -> list[str]:
        from glob import glob

        pattern = os.path.expanduser(pattern) if pattern.startswith("~/") else pattern
        try:
            names = sorted(glob(pattern, root_dir=self.work, recursive=True))
        except (OSError, ValueError):
            return []
        paths = (os.path.normpath(os.path.join(self.work, name)) for name in names)
        return [
            path
            for path in paths
            if not (any(map(is_litter, path.split("/"))) or self.is_ignored(path) or self.is_restless(path))
            if path not in self.fence.paths and path != f"{self.work}/horus-out"
        ]

    def digest(self, part: str, stats: Stats | None = None) -> str:
        kind, _, text = part.partition(" ")
        if kind == "files":
            lines = [f"{self.name(path)} {self._content(path, stats)}" for path in self.matches(text)]
            return digest_of("\0".join(lines)) if lines else ABSENT
        return IGNORED if self.is_ignored(path := self.path(text)) else self._content(path, stats)

    def file_digest(self, path: str) -> str | None:
        """None for anything but a regular file."""
        return self.digests.file(path, status) if (status := regular_file(path)) else None

    def _content(self, path: str, stats: Stats | None) -> str:
        if not (status := status_of(path)):
            return ABSENT
        if S_ISDIR(status.st_mode):
            path = os.path.normpath(path)
            return RESTLESS if self.is_restless(path) else self.digests.load().content(path, self.fence, stats, False)
        if stats is None or not S_ISREG(status.st_mode):
            return self.digests.file(path, status)
        return self.digests.content(path, self.fence, stats, False)

    def named(self, texts: Iterable[str], globs: bool = True) -> list[str]:
        """The parts of those texts that now name a file, or may match some."""
        return [
            FILE + text if is_file else GLOB + text
            for text in texts
            if (is_file := regular_file(self.path(text))) or (globs and is_glob(text))
        ]


class FileScan:
    """One look at the paths of a task's units, which digests each path once. `shared` are the texts that all take."""

    def __init__(self, files: TypedFiles, shared: Iterable[str]) -> None:
        self.files, self.shared = files, files.named(shared)
        self._digests: dict[str, str] = {}

    def parts(self, then: Mapping[str, str], texts: list[str], made: Collection[str], globs: bool) -> dict[str, str]:
        """The paths in a record's parts as they are now, and those of the `texts` that have come to name something.

        Which paths a call takes follows from its other parts, so the record can tell. `made` are those that it wrote.
        """
        named = (part for part in (*self.shared, *self.files.named(texts)) if globs or part.startswith(FILE))
        parts = {}
        for part in (*(part for part in then if part.startswith((FILE, GLOB))), *named):
            if part in parts or (part not in then and part in made):
                continue
            digest = self._digests.get(part) or self._digests.setdefault(part, self.files.digest(part))
            if part in then:
                parts[part] = then[part] if digest == IGNORED else digest
            elif digest not in (ABSENT, IGNORED):
                parts[part] = digest
        return parts
