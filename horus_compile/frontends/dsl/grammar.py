"""The parser's tables, and where they are kept between starts."""

from __future__ import annotations

import os
import stat
import sys
from functools import cache
from pathlib import Path

import lark

from horus_compile.frontends.dsl.syntax import Builder
from horus_compile.shipped import shipped


@cache
def load_grammar() -> lark.Lark:
    text = (shipped("grammars") / "horus.lark").read_text(encoding="utf-8")
    return lark.Lark(text, parser="lalr", lexer="basic", transformer=Builder(), cache=cache_file() or False)


def cache_file() -> str | None:
    """A private file for Lark's cache, or none. The cache is a pickle, so the shared temporary folder is unsafe.

    Lark rebuilds a cache that is damaged, or was made from another grammar.
    """
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    if not os.path.isabs(home):
        return None
    folder = Path(os.path.realpath(home), "horus-compile")
    file = folder / f"grammar-{sys.implementation.cache_tag}-lark{lark.__version__}"
    try:
        folder.parent.mkdir(0o700, exist_ok=True)
        folder.mkdir(0o700, exist_ok=True)
        own = folder.lstat()
        private = stat.S_ISDIR(own.st_mode) and own.st_uid == os.geteuid() and not own.st_mode & 0o077
        return str(file) if private and all(map(_keeps_its_entries, folder.parents)) else None
    except OSError:
        return None


def _keeps_its_entries(folder: Path) -> bool:
    """Whether a folder is safe from other users replacing its entries."""
    facts = folder.stat()
    return facts.st_uid in (0, os.geteuid()) and bool(not facts.st_mode & 0o022 or facts.st_mode & stat.S_ISVTX)
