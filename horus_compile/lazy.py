"""Public names that cost nothing until they are used."""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from itertools import pairwise


def lazy_names(file: str) -> tuple[list[str], Callable[[str], object]]:
    """Returns `__all__` and `__getattr__` for the package whose `__init__.py` is `file`.

    Its one list of names is the `from MODULE import NAME as NAME` lines under its `if TYPE_CHECKING:`. The caller
    assigns the two under `else:`, because a type checker takes an `__all__` that it cannot read for an empty one.
    """
    with open(file, "rb") as source:  # split rather than parsed, since importing `ast` would slow every start
        words = source.read().decode().partition("if TYPE_CHECKING:")[2].partition("else:")[0].split()
    homes, module = {}, ""
    for keyword, word in pairwise(words):
        if keyword == "from":
            module = word
        elif keyword == "as":
            homes[word.rstrip(",")] = module

    def find(name: str) -> object:
        if name not in homes:
            raise AttributeError(f"horus_compile has no public name {name!r}")
        return getattr(import_module(homes[name]), name)

    return sorted(homes), find
