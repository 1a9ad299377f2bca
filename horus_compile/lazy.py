"""Public names that cost nothing until they are used."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from importlib import import_module


def lazy_names(by_module: Mapping[str, Sequence[str]]) -> tuple[list[str], Callable[[str], object]]:
    """A package's `__all__` and `__getattr__`."""
    homes = {name: module for module, names in by_module.items() for name in names}

    def find(name: str) -> object:
        if name not in homes:
            raise AttributeError(f"horus_compile has no public name {name!r}")
        return getattr(import_module(homes[name]), name)

    return sorted(homes), find
