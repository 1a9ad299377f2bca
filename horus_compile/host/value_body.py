"""Calls a function that takes and returns values."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, get_args, get_origin

from horus_compile.host import results
from horus_compile.host.function_body import Argument, task_argument
from horus_compile.host.importer import imported
from horus_compile.host.job_code import Site, awaited
from horus_compile.host.signatures import annotations_of, is_loose
from horus_compile.runtime.disk.failure import Failure

PLAIN = (str, int, float, bool, dict, list)


class Call:
    def __init__(self, site: Site) -> None:
        self.site, self.function = site, imported(site.body.ref, site.root)
        self.parameters = {parameter.name: parameter for parameter in site.body.parameters or ()}
        self.annotations = {name: Any if is_loose(a) else a for name, a in annotations_of(self.function).items()}
        self.returned = [port for port in site.task.outputs if port.id not in self.parameters]

    def __call__(self, request: dict[str, Any], answer: dict[str, Any]) -> None:
        """The answer gets the outputs' `values` if there are no paths to write them to."""
        given, paths = request["given"], request["paths"]
        arguments = {
            name: self._argument(name, value, kind)
            for name, (value, kind) in given.items()
            if value is not None or self.parameters[name].required
        }
        if "task" in self.parameters and "task" not in given:
            arguments["task"] = self._task(request)
        result = awaited(self.function(**arguments))
        if not self.parameters and all(map(os.path.exists, paths.values())):
            return  # with no parameter to tell by, it is one that writes its outputs itself
        values = self._by_output(result)
        if paths is None:
            answer["values"] = {name: results.checked(self.site.ports[name], value) for name, value in values.items()}
            return
        for port in self.returned:
            if port.id in values and (artifact := self.site.custom(port.id, paths[port.id])):
                artifact.write(values[port.id])
            elif port.id in values:
                results.write(port, Path(paths[port.id]), values[port.id])

    def _argument(self, name: str, value: Any, kind: Any) -> Any:
        annotation = self.annotations.get(name, Any)
        if name in self.site.outputs:
            return value if annotation is str else Path(value)
        # The usual cases need no pydantic, whose import would take longer than thousands of calls.
        if isinstance(kind, dict):
            value, kind = _with_paths(value, kind), ""
        if not kind and _is_exactly(value, annotation):
            return value
        if not kind and annotation is float and type(value) is int:
            return float(value)
        if kind in ("file", "folder") and isinstance(value, str) and annotation in (Path, Any):
            return Path(value)
        from horus_compile.host.file_ports import PortReader

        return PortReader(self.site).argument(name, value, kind, annotation)

    def _task(self, request: dict[str, Any]) -> Any:
        site, paths = self.site, request["paths"]
        facts = {name: {"kind": site.ports[name].kind, "path": path, "value": None} for name, path in paths.items()}
        outputs = {name: Argument(name, each, site.ports[name], True) for name, each in facts.items()}
        return task_argument(site, request["suffix"], outputs)

    def _by_output(self, result: Any) -> Mapping[str, Any]:
        ports = self.returned
        if not ports and result is not None:
            raise Failure(f"it returned a value ({type(result).__name__}), and has no output left to take it")
        values = {} if result is None else {ports[0].id: result} if len(ports) == 1 else _by_name(result)
        if len(ports) > 1 and (extra := values.keys() - {port.id for port in ports}):
            raise Failure(f"it returned `{'`, `'.join(sorted(map(str, extra)))}`, which no output takes")
        for port in ports:
            # None is a value only for a kind that can hold it, and only by name.
            if values.get(port.id) is None and not (port.id in values and port.kind in ("json", "pickle")):
                if not port.optional:
                    raise Failure(f"it returned no value for its output `{port.id}`")
                values.pop(port.id, None)
        return values


def _by_name(result: Any) -> dict[str, Any]:
    if isinstance(result, Mapping) or hasattr(type(result), "model_fields"):
        return dict(result)
    if dataclasses.is_dataclass(result):
        return {field.name: getattr(result, field.name) for field in dataclasses.fields(result)}
    if isinstance(result, tuple) and hasattr(result, "_asdict"):
        return dict(result._asdict())
    raise Failure(f"it returned a {type(result).__name__}, but several outputs need a dict, a dataclass or a model")


def _is_exactly(value: Any, annotation: Any) -> bool:
    if annotation is Any or (annotation in PLAIN and type(value) is annotation):
        return True
    if get_origin(annotation) is list and type(value) is list and (inner := get_args(annotation)):
        return all(_is_exactly(each, inner[0]) for each in value)
    return type(value) is dict and annotation == dict[str, Any]


def _with_paths(rows: Any, kinds: dict[str, str]) -> Any:
    """Makes the `kinds` columns paths, in a row or under a header. Rows become dicts in place: they may be millions."""
    if isinstance(rows, list):
        names = rows.pop(0)
        for at, cells in enumerate(rows):
            rows[at] = dict(zip(names, cells, strict=True))
    for row in rows if isinstance(rows, list) else [rows]:
        for name in kinds:
            if isinstance(cell := row.get(name), str):
                row[name] = Path(cell)
    return rows
