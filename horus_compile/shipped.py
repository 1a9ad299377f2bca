"""The files that come with the package: its source, the grammar and the templates."""

from __future__ import annotations

import os
from functools import cache

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path

PACKAGE = os.path.dirname(__file__)


def shipped(folder: str) -> Path:
    """A wheel has them inside the package, and a checkout beside it."""
    from pathlib import Path

    return Path(PACKAGE, folder) if os.path.isdir(f"{PACKAGE}/{folder}") else Path(PACKAGE).with_name(folder)


@cache
def own_sources() -> dict[str, bytes]:
    """Each Python file, by its path in the package, in order."""
    sources = {}
    for folder, folders, names in os.walk(PACKAGE):
        folders[:] = sorted(set(folders) - {"__pycache__"})
        for name in sorted(names):
            if name.endswith(".py"):
                with open(f"{folder}/{name}", "rb", buffering=0) as file:
                    sources[f"{folder}/{name}"[len(PACKAGE) + 1 :]] = file.readall()
    return sources
