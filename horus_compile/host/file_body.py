"""Runs a typed task as the body of a file task."""

from __future__ import annotations

import glob
import logging
import os
from pathlib import Path
from typing import Any

from pydantic import BaseModel, RootModel

from horus_compile.host import results
from horus_compile.host.code import source_files
from horus_compile.host.file_ports import KEY_FIELD, PortReader, as_path, writing
from horus_compile.host.importer import importing_for_job, is_own
from horus_compile.host.job_code import Site
from horus_compile.host.memo.file_watch import CallFiles, TaskFiles
from horus_compile.host.paths import may_hold_paths, paths_in
from horus_compile.host.recipe import modules_behind
from horus_compile.host.tracebacks import LOG_FORMAT
from horus_compile.runtime.bodies.processes import SIDE_VARIABLE
from horus_compile.runtime.code.paths import FILE, IGNORED, RESTLESS, TypedFiles
from horus_compile.runtime.code.reached import DISTURBED, OUTPUT, PRESENT
from horus_compile.runtime.disk.failure import Failure
from horus_compile.typed.context import ExecutionContext
from horus_compile.typed.graph import inputs
from horus_compile.typed.graph.fitting import collection_types, field_type, fits
from horus_compile.typed.graph.graph import Graph
from horus_compile.typed.graph.node import TaskNode
from horus_compile.typed.graph.secrecy import HIDDEN, has_secrets, secret_values
from horus_compile.typed.pickling import look_up
from horus_compile.typed.running.job import Job
from horus_compile.typed.running.runner import Runner


class Call:
    def __init__(self, site: Site) -> None:
        self.site = site
        logging.basicConfig(level="INFO", format=LOG_FORMAT)
        with importing_for_job(site.body.ref, [site.root]):
            self.task = look_up(*site.body.ref.split(":", 1))
        self.node = TaskNode(site.task.id, self.task)
        self.has_secrets, self.ways = has_secrets(self.node.input_type), writing(self.node, site.outputs)
        # These are cached, so a host's forks need not work them out.
        site.plan.digests(".")
        for model in (self.node.input_type, self.node.item_type):
            may_hold_paths(model)
        if not site.is_checked:
            self._check_code()

    def _check_code(self) -> None:
        """Refuses code that now imports a file which the compiler did not find, and so is not in the fingerprint."""
        for path in filter(is_own, source_files(modules_behind(self.node))):
            name = os.path.relpath(path, self.site.plan.root)
            if not name.startswith("..") and glob.escape(name) not in self.site.task.uses:
                raise Failure(f"its code now imports {name}; compile again")

    def _value(self, reader: PortReader, name: str, port: dict[str, Any], annotation: Any) -> Any:
        if name in self.site.outputs:
            return as_path(port["path"], annotation)
        if "unwritten" in port and fits(None, annotation):  # an optional output of another task
            return None
        if port["value"] is not None or (port["kind"] == "json" and "key" in port and annotation is not Path):
            return port["value"]
        return reader.content(name, port["path"], port["kind"], annotation)

    def __call__(self, request: dict[str, Any], answer: dict[str, Any]) -> None:
        site, ports, reader = self.site, request["ports"], PortReader(self.site)
        node, fields = self.node, self.node.input_type.model_fields
        values = {
            name: self._value(reader, name, ports[name], field.annotation)
            for name, field in fields.items()
            if name in ports and (field.is_required() or "unwritten" not in ports[name])
        }
        keys = [port["key"] for port in ports.values() if "key" in port]
        if keys and KEY_FIELD in fields:
            values.setdefault(KEY_FIELD, keys[0])
        if self.has_secrets and HIDDEN in secret_values(node, values):
            raise Failure("a secret field got only its mask, which is all that a typed task writes of a secret")
        unit = TaskNode(site.task.id + request["suffix"], self.task)
        job = Job.checked_already(Graph.of(unit.name, [unit], None), inputs.validated(node, values), None)
        scratch = Path(os.environ[SIDE_VARIABLE]).with_name("typed")
        with self._watch(request, job.config, {str(scratch.parent), *reader.cells}) as watch:
            Runner().run(job, ExecutionContext(scratch_dir=scratch))
        if job.exception is not None:
            raise job.exception
        if reached := _as_parts(watch, job.result):
            answer["reached"] = reached
            site.plan.save_digests()
        for name, how in self.ways.items():
            if how != "by the task":
                self._write(name, Path(ports[name]["path"]), job.result, name if how == "field" else None)

    def _watch(self, request: dict[str, Any], given: BaseModel, covered: set[str]) -> CallFiles:
        """Watches the paths that the fingerprint does not cover, such as those in an upstream task's JSON."""
        site, paths = self.site, {name: port["path"] for name, port in request["ports"].items()}
        covered.update(paths.values(), map(site.plan.path, site.body.paths))
        covered.update(request.get("cells", ()))  # which the plan of an earlier release does not send
        for name, port in site.ports.items():
            covered.update(paths[name] + end for end in port.companions if name in paths)
            if not port.tracked:
                covered.update(paths_in(getattr(given, name, None)))
        files = TypedFiles(site.plan, ".", site.task.ignores, [paths[name] for name in site.outputs])
        return CallFiles(TaskFiles(files, [], set(map(os.path.abspath, covered))), None, ())

    def _write(self, name: str, path: Path, output: BaseModel, field: str | None) -> None:
        port = self.site.ports[name]
        value = getattr(output, field) if field else output.root if isinstance(output, RootModel) else output
        if value is None and port.optional:
            return
        if not (port.kind == "pickle" or (port.kind == "file" and isinstance(value, str | bytes))):
            value = output.model_dump(mode="json", include={field})[field] if field else output.model_dump(mode="json")
        element = None
        if port.kind == "table":
            element = (collection_types(field_type(type(output), field or "root")) or (None, None))[1]
        results.write(port, path, value, getattr(element, "model_fields", ()))


def _as_parts(watch: CallFiles, output: BaseModel) -> dict[str, str]:
    """What the unit's record lists as `reached`."""
    found = watch.finish(output)
    parts = {part: digest for part, digest in found.parts.items() if digest not in (IGNORED, RESTLESS)}
    parts |= {OUTPUT + part.removeprefix(FILE): PRESENT for part in found.made}
    changed = [found.disturbed, *(part for part, _ in watch.task.outdated(found.on_trust))]
    return parts | {part: DISTURBED for part in changed if part}
