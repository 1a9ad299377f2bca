"""Putting what a function or a typed body returns into an output of each kind."""

from __future__ import annotations

import csv
import json
import pickle
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from horus_compile.runtime.disk.failure import Failure
from horus_compile.runtime.items.values import SHAPES, TEXT_KINDS, breach, holds_value, text_of

if TYPE_CHECKING:
    from horus_compile.ir import Port

SLOT_FILE = "output.json"  # what a folder output holds, if the body does not write it itself
SCALARS = (str, int, float, bool, type(None))
WANTED = SHAPES | {"string": ((str,), "text"), "choice": (SCALARS[:4], "one of its options")}


def is_frame(value: Any) -> bool:
    return isinstance(value, getattr(sys.modules.get("pandas"), "DataFrame", ()))


def plain(value: Any) -> Any:
    """Converts a returned value to JSON data. Raises Failure if it cannot."""
    if type(value) in SCALARS:
        return value
    if type(value) in (list, tuple):
        return list(map(plain, value))
    if type(value) is dict:
        return {text_of(plain(key)): plain(each) for key, each in value.items()}
    if is_frame(value):
        frame = _with_index(value).astype(object)
        return plain(frame.where(frame.notna(), None).to_dict("records"))
    if hasattr(value, "tolist"):  # NumPy's scalars and arrays
        return plain(value.tolist())
    from pydantic_core import PydanticSerializationError, to_jsonable_python

    try:
        return to_jsonable_python(value, fallback=lambda inner: plain(inner.tolist()), by_alias=False)
    except (PydanticSerializationError, AttributeError):
        raise Failure(f"it returned a {type(value).__name__}, which only an output of type `pickle` can hold") from None


def checked(port: Port, value: Any) -> Any:
    """Converts a returned value for an output that holds a value, and checks it against the output's limits."""
    types, wanted = WANTED[port.kind]
    if type(data := plain(value)) not in types or (port.kind == "boolean" and data not in (0, 1, *(port.switch or ()))):
        raise Failure(f"its output `{port.id}` must be {wanted}, but it returned a {type(value).__name__}")
    if port.limits and (problem := breach(data, port.limits)):
        raise Failure(f"its output `{port.id}` {problem}")
    if port.kind == "number":
        return int(data) if port.limits and port.limits.whole else float(data) if abs(data) < 2**53 else data
    if port.kind == "boolean" and not port.switch:
        return bool(data)
    return text_of(data) if port.kind == "choice" else data


def write(port: Port, path: Path, value: Any, columns: Iterable[str] = ()) -> None:
    """Writes a returned value as its output's kind asks. `columns` are the header of a table with no rows."""
    kind = port.kind
    if kind == "folder":
        path /= SLOT_FILE
    path.parent.mkdir(parents=True, exist_ok=True)
    if kind == "pickle":
        path.write_bytes(pickle.dumps(value))
    elif kind == "table":
        _write_table(port, path, value, [*columns] or [column.name for column in port.columns or ()])
    elif kind in ("file", "lines") and isinstance(value, str | bytes):
        path.write_bytes(value.encode() if isinstance(value, str) else value)
    elif kind in ("file", "folder") and (isinstance(value, Path) or is_frame(value)):
        cure = "make it a `table`" if is_frame(value) else "take it as a parameter, and write to that path"
        raise Failure(f"it returned a {type(value).__name__} for the {kind} `{port.id}`; {cure}")
    elif kind == "lines":
        path.write_text("".join(f"{text_of(line)}\n" for line in plain(value)), encoding="utf-8")
    elif holds_value(port):
        data = checked(port, value)
        path.write_text(data if kind in TEXT_KINDS else json.dumps(data), encoding="utf-8", newline="")
    else:
        # A folder's file is for other bodies, which read `Infinity` and `NaN`. Strict JSON has neither.
        data = plain(value) if kind == "folder" else json.loads(json.dumps(plain(value)), parse_constant=lambda _: None)
        path.write_text(json.dumps(data, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")


def _with_index(frame: Any) -> Any:
    """An index with a name, as `groupby` leaves it, is data."""
    return frame.reset_index() if any(name not in (None, *frame.columns) for name in frame.index.names) else frame


def _write_table(port: Port, path: Path, value: Any, columns: list[str]) -> None:
    if is_frame(value):
        columns = [text_of(plain(name)) for name in _with_index(value).columns]
    rows = plain(list(value) if hasattr(value, "__next__") else value)
    if not isinstance(rows, list) or not all(isinstance(row, Mapping) for row in rows):
        raise Failure(f"its output `{port.id}` is a table, and needs a list of rows or a DataFrame")
    with path.open("w", encoding="utf-8", newline="") as file:
        if path.suffix.lower() == ".jsonl":
            file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
            return
        header = list(dict.fromkeys(column for row in rows for column in row)) or columns
        delimiter = "\t" if path.suffix.lower() == ".tsv" else ","
        sheet = csv.DictWriter(file, header, delimiter=delimiter, lineterminator="\n")
        sheet.writeheader()
        sheet.writerows(rows)
