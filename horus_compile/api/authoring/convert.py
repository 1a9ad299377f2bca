"""Horus YAML as a `.horus` file that does the same."""

from __future__ import annotations

import os
from dataclasses import fields
from typing import NamedTuple

from horus_compile import ir
from horus_compile.api.documents.check import check_workflow, read_workflow
from horus_compile.api.documents.document import Document, PathLike
from horus_compile.diagnostics import Refused, Source, listed
from horus_compile.frontends.dsl.printing import all_tasks, print_workflow
from horus_compile.frontends.dsl.reading import read
from horus_compile.ir.nodes import replace
from horus_compile.runtime.disk import files


class Conversion(NamedTuple):
    text: str
    notes: list[str]  # what its user must know


def convert_workflow(document: Document | PathLike, output: PathLike | None = None, force: bool = False) -> Conversion:
    """Returns the DSL text, and writes it to `output` if given. `force` overwrites a file that holds something else.

    Raises Refused if the workflow has mistakes, or if the text, read back, would not mean exactly the same.
    """
    document = Document.of(document)
    if document.name.lower().endswith(".horus"):
        raise Refused.because(f"`{document.path}` is a `.horus` file already", "`horus fmt` lays it out")
    written, problems = read_workflow(document)
    checked = check_workflow(Document(document.path, build=lambda: (written, problems)))
    if any(task.body.kind == "typed" for task in checked.tasks):
        hint = 'a typed task that works on files can be a body there: typed "module:Class"'
        raise Refused.because(f"`{document.path}` is a typed workflow, which has no form as a `.horus` file", hint)
    conversion = Conversion(print_workflow(written), [])
    _verify(document, checked, conversion.text)
    secrets = {secret.name: None for task in all_tasks(written) for secret in task.secrets if secret.value is not None}
    if secrets:
        conversion.notes.append(f"the values of secrets are not copied: set {listed(secrets)} in the environment")
    if output is not None:
        _write(os.fspath(output), conversion.text.encode(), force)
        if os.path.realpath(os.path.dirname(output)) != document.folder:
            conversion.notes.append(f"its paths start at the folder of `{document.path}`, so move it there to run it")
    return conversion


def _write(path: str, text: bytes, force: bool) -> None:
    if not path.lower().endswith(".horus") or os.path.isdir(path):
        raise Refused.because(f"`{path}` cannot be the converted file", "name a file that ends in `.horus`")
    if not force and files.read(path) not in (None, text):
        raise Refused.because(f"`{path}` exists", "name another file with -o, or overwrite this one with --force")
    files.replace(os.path.realpath(path), text)


def _verify(document: Document, checked: ir.Workflow, text: str) -> None:
    source = Source(f"{document.path} (converted)", text)
    before, after = meaning(checked), meaning(check_workflow(Document(document.path, build=lambda: read(source))))
    if differing := [part for part in before | after if before.get(part) != after.get(part)]:
        raise Refused.because(f"`{document.path}` cannot be converted exactly: {differing[0]} would change")


def meaning(workflow: ir.Workflow) -> dict[str, object]:
    """What a checked workflow does, part by part, without the accidents of its spelling."""
    parts: dict[str, object] = {
        "the roots": sorted(map(_port, workflow.roots), key=repr),
        "its settings": replace(workflow, tasks=(), edges=(), roots=()),
    }
    for task in workflow.tasks:
        own = {entry.name: getattr(task, entry.name) for entry in fields(task) if entry.compare} | {
            "name": task.name or task.id,
            "inputs": {port.id: _port(port) for port in task.inputs},
            "outputs": [*map(_port, task.outputs)],
            "secrets": [secret.name for secret in task.secrets],
            "links": ({link.task for link in task.links}, {_link(link) for link in task.links if link.gates}),
            "fingerprint": dict(task.fingerprint),
            "rule": None,
        }
        own |= {name: set(getattr(task, name)) for name in ("watch", "chain", "uses")}
        parts |= {f"the `{name}` of `{task.id}`": value for name, value in own.items()}
    return parts


def _port(port: ir.Port) -> ir.Port:
    lists = {"skip": tuple(sorted(port.skip)), "writers": tuple(sorted(port.writers))}
    return replace(port, name=port.name or port.id, in_run_directory=False, **lists)  # type: ignore[arg-type]


def _link(link: ir.Link) -> object:
    condition = link.condition
    if not condition or not condition.port:
        return link
    value = "null" if condition.op in ("truthy", "exists") else condition.value
    return link.task, replace(condition, key=condition.key or None, value=value, port=_port(condition.port))
