"""Large folders that many rows name, such as a reference, which would cost too much to walk around each body."""

from __future__ import annotations

from ..disk.failure import Failure
from ..disk.folders import MANY_FILES
from ..disk.stats import disturbed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from ..disk.digests import Digests
    from ..disk.fences import Fence
    from ..disk.stats import Stats

    Walk = Callable[[Stats | None], str]

TRUSTED_AFTER = 4  # walks that found the same: before and after two bodies


class _Folder:
    def __init__(self, path: str, digest: str, walk: Walk) -> None:
        self.path, self.digest, self.walk = path, digest, walk
        self.quiet_walks, self.has_changed = 0, False
        self.stats: Stats = []  # once it is trusted


class LargeFolders:
    """Gives their digests on trust, and later tells which did not deserve it."""

    def __init__(self) -> None:
        self._known: dict[tuple[str, Fence], _Folder] = {}
        self.unchecked: set[_Folder] = set()  # those that bodies have taken on trust since the last `changed`

    def digest(self, path: str, fence: Fence, digests: Digests, walk: Walk, stats: Stats | None) -> str:
        """Of any file or folder. With no `stats` to collect, no body is at work, and one walk is enough."""
        if self._known and (folder := self._known.get((path, fence))) and (stats is None or folder.stats):
            if stats is not None:
                self.unchecked.add(folder)
            return folder.digest
        start, digest = len(stats) if stats else 0, walk(stats)
        if digests.walked > MANY_FILES:
            folder = self._known.setdefault((path, fence), _Folder(path, digest, walk))
            folder.has_changed |= digest != folder.digest
            folder.digest, folder.quiet_walks = digest, folder.quiet_walks + (stats is not None)
            if stats is not None and folder.quiet_walks >= TRUSTED_AFTER and not folder.has_changed:
                folder.stats = stats[start:]
        return digest

    def changed(self) -> Iterator[str]:
        """The paths of those that were written to while they were trusted. They are not trusted again."""
        while self.unchecked:
            folder = self.unchecked.pop()
            stats: Stats = []
            try:
                digest = folder.walk(stats)
            except (Failure, OSError):
                digest = ""
            if digest != folder.digest or disturbed(folder.stats, stats):
                folder.digest, folder.has_changed, folder.stats = digest, True, []
                yield folder.path
