"""How the ports of a file task become a typed body's fields, or a function's values. The compiler follows it too."""

from __future__ import annotations

import json
import os
import pickle
import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path, PurePath
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, Literal

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError

from horus_compile.host.results import SLOT_FILE
from horus_compile.runtime.disk.failure import Failure
from horus_compile.runtime.disk.names import column_name
from horus_compile.runtime.items.cells import typed
from horus_compile.runtime.items.tables import read_table
from horus_compile.runtime.items.values import read_json
from horus_compile.typed.graph.fitting import arms, collection_types, fits, type_name
from horus_compile.typed.graph.node import TaskNode
from horus_compile.typed.task import EmptyConfig, is_model

if TYPE_CHECKING:
    from horus_compile.host.job_code import Site
    from horus_compile.ir import Column, Port

KEY_FIELD = "key"  # in a map, an input field of this name gets the item's key, unless a port has the name

Reading = Literal["path", "content"]
Writing = Literal["by the task", "field", "model"]


def reading(kind: str, annotation: Any) -> Reading:
    """Whether an input field gets its port's path, or the data that lies there."""
    wanted = arms(annotation)
    if any(isinstance(arm, type) and issubclass(arm, PurePath) for arm in wanted):
        return "path"
    if kind == "pickle":
        return "path" if any(arm is str or arm is Any for arm in wanted) else "content"
    if kind in ("file", "folder", "custom"):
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


class PortReader:
    def __init__(self, site: Site) -> None:
        self.site = site
        self.cells: set[str] = set()  # the paths in the declared columns of the tables that it has read

    def content(self, name: str, path: str, kind: str, annotation: Any) -> Any:
        """What lies at a path, or the path itself, as the annotation asks."""
        if reading(kind, annotation) == "path":
            return as_path(path, annotation)
        if kind == "table":
            table = read_table(self._table(name), path)
            self.cells.update(file for row in table for file in row.files.values())
            rows = [{**row.cells, **row.files} for row in table]
            return _without_blanks(rows, (_collection_in(annotation) or (None, Any))[1])
        if kind == "folder":
            return self._folder(name, path, annotation)
        if bytes in arms(annotation):
            return Path(path).read_bytes()
        if kind == "lines":
            lines = map(str.strip, Path(path).read_text(encoding="utf-8-sig").split("\n"))
            return [line for line in lines if line and not line.startswith("#")]
        if kind == "pickle" and not (data := Path(path).read_bytes()).startswith((b"{", b"[", b'"')):
            return pickle.loads(data)
        return read_json(path, f"`{name}` ({path})")

    def _table(self, name: str) -> Port:
        port: Any = self.site.ports.get(name)
        return port if port and port.kind == "table" else SimpleNamespace(columns=None, path=name)  # type: ignore[return-value]

    def _folder(self, name: str, path: str, annotation: Any) -> Any:
        """What a body returned for a folder or, for a list or dict, for each slot of a map."""
        types = _collection_in(annotation)
        if types is None or os.path.exists(f"{path}/{SLOT_FILE}"):
            return read_json(f"{path}/{SLOT_FILE}", f"`{name}` ({path}/{SLOT_FILE})")
        source = getattr(self.site.ports.get(name), "source", None)
        index = Path(self.site.plan.layout.slot_index(source)) if source else None
        slots = (
            json.loads(index.read_bytes()) if index and index.exists() else [(n, n) for n in sorted(os.listdir(path))]
        )
        members = {key: self._member(f"{path}/{slot}", types[1]) for slot, key in slots}
        return list(members.values()) if types[0] is None else members

    def _member(self, path: str, annotation: Any) -> Any:
        if reading("folder", annotation) == "path":
            return as_path(path, annotation)
        return read_json(file := f"{path}/{SLOT_FILE}" if os.path.isdir(path) else path, file)

    def argument(self, name: str, value: Any, kind: str, annotation: Any) -> Any:
        """Converts a value for a function's parameter. With a `kind`, it is a path, or a group's list of paths."""
        frame = getattr(sys.modules.get("pandas"), "DataFrame", None)
        wants_frame = frame in arms(annotation)
        if kind and isinstance(value, list):
            inner = (_collection_in(annotation) or (None, Any))[1]
            value = [path and self._read(name, path, kind, inner) for path in value]
        elif kind == "table" and wants_frame and value and not self._table(name).columns:
            return _read_frame(value)
        elif kind and value is not None:
            value = self._read(name, value, kind, list[dict[str, Any]] if wants_frame else annotation)
        if frame and wants_frame and isinstance(value, list):
            return frame(value)
        try:
            return _adapter(annotation).validate_python((value,), by_name=True)[0]
        except ValidationError as error:
            problem = error.errors()[0]
            reason = ": ".join([*map(str, problem["loc"][1:]), problem["msg"]])
            message = f"`{name}` does not fit its parameter, which takes {type_name(annotation)}: {reason}"
            raise Failure(message) from None

    def _read(self, name: str, path: str, kind: str, annotation: Any) -> Any:
        if reading("json", annotation) == "content" and (artifact := self.site.custom(name, path)):
            return artifact.read()
        if kind == "pickle":
            return self.content(name, path, kind, object if annotation is Any else annotation)
        if kind != "table" or reading(kind, annotation) == "path":
            return self.content(name, path, kind, annotation)
        types = {column_name(column.name): column for column in self._table(name).columns or ()}
        rows = self.content(name, path, kind, annotation)
        return [dict(_typed_cell(types.get(name), name, cell) for name, cell in row.items()) for row in rows]


def _read_frame(path: str) -> Any:
    """A table that declares no columns, with the types that pandas finds."""
    pandas, suffix = sys.modules["pandas"], Path(path).suffix.lower()
    if suffix == ".jsonl":
        return pandas.read_json(path, lines=True)
    return pandas.read_csv(path, sep="\t" if suffix == ".tsv" else ",", encoding="utf-8-sig")


def _typed_cell(column: Column | None, name: str, cell: Any) -> tuple[str, Any]:
    if column is None:
        return name, cell
    if cell is None or (cell == "" and column.optional):
        return column.name, None
    return column.name, Path(cell) if column.type in ("file", "folder") else typed(cell, column.type)


@cache
def _adapter(annotation: Any) -> TypeAdapter[Any]:
    # In a tuple, because a model on its own takes no configuration from outside.
    return TypeAdapter(tuple[annotation], config=ConfigDict(arbitrary_types_allowed=True))


def warm_up() -> None:
    """Has pydantic load what it needs for a first model, so that a host's forks find it there."""

    class First(BaseModel):
        path: Path
        rows: list[dict[str, int]]

    _adapter(First | None).validate_python(({"path": ".", "rows": []},))[0].model_dump(mode="json")
    EmptyConfig()  # whose model is built on first use


def _collection_in(annotation: Any) -> tuple[Any, Any] | None:
    return next(filter(None, map(collection_types, arms(annotation))), None)


def _without_blanks(rows: list[dict[str, Any]], model: Any) -> list[dict[str, Any]]:
    """Turns an empty cell into None, in each field that takes None but not text."""
    types = {name: field.annotation for name, field in model.model_fields.items()} if is_model(model) else {}
    optional = {name for name, kind in types.items() if fits(None, kind) and not fits(str, kind)}
    return [{name: None if name in optional and cell == "" else cell for name, cell in row.items()} for row in rows]
