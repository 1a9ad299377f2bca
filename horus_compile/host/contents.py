"""What `read()` and `write()` do for each kind of artifact. Jobs import this, so it needs no pydantic."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from horus_compile.runtime.items.values import SHAPES, text_of


def read(kind: str, path: Path) -> Any:
    if kind == "folder":
        return path
    if kind == "pickle":
        import pickle

        return pickle.loads(path.read_bytes())
    return json.loads(path.read_bytes()) if kind == "json" or kind in SHAPES else path.read_text(encoding="utf-8")


def write(kind: str, path: Path, content: Any) -> None:
    """Writes an artifact. For a folder, `content` is the path of another folder, which is copied."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if kind == "folder":
        import shutil

        shutil.copytree(content, path, dirs_exist_ok=True)
    elif kind == "pickle":
        import pickle

        path.write_bytes(pickle.dumps(content))
    elif kind == "json" or kind in SHAPES:
        path.write_text(json.dumps(content))
    elif isinstance(content, bytes):
        path.write_bytes(content)
    else:
        path.write_text(text_of(content) if kind == "choice" else content, encoding="utf-8")
