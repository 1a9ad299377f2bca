"""Runs a typed task as the body of a file task, from the file that describes the call."""

from __future__ import annotations

import csv
import glob
import json
import logging
import os
import sys
from pathlib import Path
from typing import Any

from pydantic import BaseModel, RootModel, ValidationError
from pydantic_core import to_json

from horus_compile.host.code import source_files
from horus_compile.host.file_ports import KEY_FIELD, SLOT_FILE, as_path, reading, writing
from horus_compile.host.importer import importing_for_job, is_own
from horus_compile.host.memo.reporting import in_words, users_traceback
from horus_compile.host.recipe import modules_behind
from horus_compile.runtime.disk.failure import Failure
from horus_compile.runtime.items.values import read_json
from horus_compile.runtime.state.plan import Plan
from horus_compile.typed.context import ExecutionContext
from horus_compile.typed.errors import as_failure
from horus_compile.typed.graph import inputs
from horus_compile.typed.graph.fitting import arms, collection_types, field_type, fits
from horus_compile.typed.graph.graph import Graph
from horus_compile.typed.graph.node import TaskNode
from horus_compile.typed.graph.secrecy import HIDDEN, secret_values
from horus_compile.typed.pickling import look_up
from horus_compile.typed.running.job import Job
from horus_compile.typed.running.runner import Runner
from horus_compile.typed.task import is_model


class FileCall:
    def __init__(self, path: str) -> None:
        self.call = call = json.loads(Path(path).read_bytes())
        self.scratch = Path(path).with_name("typed")
        with importing_for_job(call["ref"], [call["root"]]):
            self.node = TaskNode(call["task"]["id"], look_up(*call["ref"].split(":", 1)))
        self.plan = Plan(call["state"])
        self.task = self.plan.task_in(call["task"]["file"])
        self.inputs = {port.id: port for port in self.task.inputs}

    def _check_code(self) -> None:
        """Refuses code that now imports a file which the compiler did not find, and so is not in the fingerprint."""
        for path in filter(is_own, source_files(modules_behind(self.node))):
            name = os.path.relpath(path, self.plan.root)
            if not name.startswith("..") and glob.escape(name) not in self.task.uses:
                raise Failure(f"its code now imports {name}; compile again")

    def _value(self, name: str, port: dict[str, Any]) -> Any:
        annotation, path, kind = field_type(self.node.input_type, name), port["path"], port["kind"]
        if name in self.call["outputs"] or (port["value"] is None and reading(kind, annotation) == "path"):
            return as_path(path, annotation)
        if port["value"] is not None or (kind == "json" and "key" in port):
            return port["value"]
        if kind == "table":
            from horus_compile.runtime.items.tables import read_table

            rows = [row.cells | row.files for row in read_table(self.inputs[name], path)]
            return _without_blanks(rows, (_collection_in(annotation) or (None, Any))[1])
        if kind == "folder":
            return self._folder(name, path, annotation)
        return Path(path).read_bytes() if bytes in arms(annotation) else read_json(path, f"`{name}` ({path})")

    def _folder(self, name: str, path: str, annotation: Any) -> Any:
        """What a typed task left in a folder or, for a list or dict field, in each slot of a map."""
        types = _collection_in(annotation)
        if types is None or os.path.exists(f"{path}/{SLOT_FILE}"):
            return read_json(f"{path}/{SLOT_FILE}", f"`{name}` ({path}/{SLOT_FILE})")
        source = getattr(self.inputs.get(name), "source", None)
        index = Path(self.plan.layout.slot_index(source)) if source else None
        slots = (
            json.loads(index.read_bytes()) if index and index.exists() else [(n, n) for n in sorted(os.listdir(path))]
        )
        members = {key: self._member(f"{path}/{slot}", types[1]) for slot, key in slots}
        return list(members.values()) if types[0] is None else members

    def _member(self, path: str, annotation: Any) -> Any:
        if reading("folder", annotation) == "path":
            return as_path(path, annotation)
        return read_json(file := f"{path}/{SLOT_FILE}" if os.path.isdir(path) else path, file)

    def run(self) -> None:
        self._check_code()
        node, ports = self.node, self.call["ports"]
        fields = node.input_type.model_fields
        values = {name: self._value(name, port) for name, port in ports.items() if name in fields}
        keys = [port["key"] for port in ports.values() if "key" in port]
        if keys and KEY_FIELD in fields:
            values.setdefault(KEY_FIELD, keys[0])
        if HIDDEN in secret_values(node, values):
            raise Failure("a secret field got only its mask, which is all that a typed task writes of a secret")
        job = Job(Graph.of(node.name, [node], None), inputs.validated(node, values))
        Runner().run(job, ExecutionContext(scratch_dir=self.scratch))
        if job.exception is not None:
            raise job.exception
        for name, how in writing(node, self.call["outputs"]).items():
            if how != "by the task":
                _write(ports[name], job.result, name if how == "field" else None)


def _collection_in(annotation: Any) -> tuple[Any, Any] | None:
    return next(filter(None, map(collection_types, arms(annotation))), None)


def _without_blanks(rows: list[dict[str, Any]], model: Any) -> list[dict[str, Any]]:
    """Turns an empty cell into None, in each field that takes None but not text."""
    types = {name: field.annotation for name, field in model.model_fields.items()} if is_model(model) else {}
    optional = {name for name, kind in types.items() if fits(None, kind) and not fits(str, kind)}
    return [{name: None if name in optional and cell == "" else cell for name, cell in row.items()} for row in rows]


def _write(port: dict[str, Any], output: BaseModel, field: str | None) -> None:
    path, kind = Path(port["path"]), port["kind"]
    if kind == "folder":
        path.mkdir(parents=True, exist_ok=True)
        path /= SLOT_FILE
    value = getattr(output, field) if field else output.root if isinstance(output, RootModel) else output
    if kind == "file" and isinstance(value, str | bytes):
        path.write_bytes(value.encode() if isinstance(value, str) else value)
        return
    data: Any = output.model_dump(mode="json", include={field})[field] if field else output.model_dump(mode="json")
    if kind == "table":
        with path.open("w", encoding="utf-8", newline="") as file:
            columns = list(dict.fromkeys(column for row in data for column in row))
            element = (collection_types(field_type(type(output), field or "root")) or (None, None))[1]
            dialect = "excel-tab" if path.suffix.lower() == ".tsv" else "excel"
            sheet = csv.DictWriter(file, columns or list(getattr(element, "model_fields", ())), dialect=dialect)
            sheet.writeheader()
            sheet.writerows(data)
    else:
        # A folder's file is for other typed tasks, which read `Infinity` and `NaN`. Strict JSON has neither.
        path.write_bytes(to_json(data, indent=2, inf_nan_mode="constants" if kind == "folder" else "null") + b"\n")


def main(path: str) -> int:
    logging.basicConfig(level="INFO", format="%(levelname)s %(name)s: %(message)s")
    try:
        FileCall(path).run()
    except (Failure, ValidationError) as error:
        print(error if isinstance(error, Failure) else in_words(error), file=sys.stderr)
    except SystemExit as error:  # even with status 0, since the outputs are not written
        print(as_failure(error), file=sys.stderr)
    except Exception as error:
        print(users_traceback(error), end="", file=sys.stderr)
    else:
        return 0
    return 1
