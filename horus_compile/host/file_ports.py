"""How a typed body reads and writes the ports of its file task. The compiler and the host both follow these rules."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path, PurePath
from typing import Any, Literal

from horus_compile.typed.graph.fitting import arms, collection_types
from horus_compile.typed.graph.node import TaskNode
from horus_compile.typed.task import is_model

KEY_FIELD = "key"  # in a map, an input field of this name gets the item's key, unless a port has the name
SLOT_FILE = "output.json"  # what a folder output holds, if the task does not write it itself

Reading = Literal["path", "content"]
Writing = Literal["by the task", "field", "model"]


def reading(kind: str, annotation: Any) -> Reading:
    """Whether an input field gets its port's path, or the data that lies there."""
    wanted = arms(annotation)
    if any(isinstance(arm, type) and issubclass(arm, PurePath) for arm in wanted):
        return "path"
    if kind in ("file", "folder", "pickle", "custom"):
        return "content" if any(arm is bytes or is_model(arm) or _is_collection(arm) for arm in wanted) else "path"
    return "content"


def _is_collection(annotation: Any) -> bool:
    return annotation is not Any and collection_types(annotation) is not None


def writing(node: TaskNode, outputs: Iterable[str]) -> dict[str, Writing]:
    """Each output goes to the task as a path, or is written from the field of its name, or from the whole model."""
    given, returned = node.input_type.model_fields, node.item_type.model_fields
    return {name: "by the task" if name in given else "field" if name in returned else "model" for name in outputs}


def as_path(path: str, annotation: Any) -> str | Path:
    return path if str in arms(annotation) else Path(path)
