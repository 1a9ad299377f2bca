"""Finding the paths that could be the same as another, hold it, or lie inside it."""

from __future__ import annotations

ANY = "\0"  # in a path, any text without a slash


class PathSet:
    """Absolute paths, each with a number that says whose it is."""

    def __init__(self) -> None:
        self.plain: dict[str, PathSet] = {}
        self.wild: dict[str, PathSet] = {}
        self.here: set[int] = set()
        self.below: set[int] = set()

    def add(self, path: str, owner: int = 0) -> None:
        node = self
        for name in path.split("/"):
            node.below.add(owner)
            children = node.wild if ANY in name else node.plain
            node = children.get(name) or children.setdefault(name, PathSet())
        node.here.add(owner)

    def overlapping(self, path: str) -> set[int]:
        owners: set[int] = set()
        nodes = [self]
        for name in path.split("/"):
            nodes = [child for node in nodes for child in node._fitting(name)]
            owners = owners.union(*(node.here for node in nodes))
        return owners.union(*(node.below for node in nodes))

    def _fitting(self, name: str) -> list[PathSet]:
        others = self.plain | self.wild if ANY in name else self.wild
        same = [self.plain[name]] if name in self.plain else []
        return same + [child for other, child in others.items() if _may_equal(name, other)]


def _may_equal(one: str, other: str) -> bool:
    if ANY not in one:
        one, other = other, one
    start, end = one.partition(ANY)[0], one.rpartition(ANY)[2]
    if ANY not in other:
        return other.startswith(start) and other.endswith(end)
    other_start, other_end = other.partition(ANY)[0], other.rpartition(ANY)[2]
    same_start = start.startswith(other_start) or other_start.startswith(start)
    return same_start and (end.endswith(other_end) or other_end.endswith(end))
