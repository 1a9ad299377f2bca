"""Calls a function that takes artifacts."""

from __future__ import annotations

import os
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from horus_compile.host import contents
from horus_compile.host.importer import imported
from horus_compile.host.job_code import Site, awaited
from horus_compile.host.signatures import signature_of

if TYPE_CHECKING:
    from horus_compile.ir import Port


class Argument:
    """An artifact as a function gets it. It is no pydantic model, since that import would slow every slot."""

    def __init__(self, name: str, facts: dict[str, Any], port: Port | None, is_output: bool) -> None:
        self.id, self.kind, self.path = name, facts["kind"], Path(facts["path"])
        self.name, self.description = (port.name or name, port.description) if port else (name, "")
        self.value, self.key = facts["value"], facts.get("key")
        self._known = self.value is not None and not is_output

    def read(self) -> Any:
        return self.value if self._known else contents.read(self.kind, self.path)

    def write(self, content: Any) -> None:
        contents.write(self.kind, self.path, content)

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        return f"<{self.kind} {self.id} at {self.path}>"


def task_argument(site: Site, suffix: str, artifacts: dict[str, Any]) -> SimpleNamespace:
    task = site.task
    return SimpleNamespace(
        id=task.id + suffix,
        name=(task.name or task.id) + suffix,
        kind="horus_task",
        description=task.description,
        resources=task.resources,
        inputs=[artifact for name, artifact in artifacts.items() if name not in site.outputs],
        outputs=[artifacts[name] for name in site.outputs if name in artifacts],
        working_dir=os.getcwd(),
        side_artifacts_dir=os.environ["HORUS_SIDE_ARTIFACTS_DIR"],
    )


class Call:
    def __init__(self, site: Site) -> None:
        self.site, self.function = site, imported(site.body.ref, site.root)
        self.parameters = signature_of(self.function)
        self.takes_all = any(parameter.kind is parameter.VAR_KEYWORD for parameter in self.parameters.values())
        # A collection that the function does not take is no part of a slot's fingerprint, so it is out of reach.
        spec, takes = site.task.map, site.body.takes
        overs = (*spec.over, *spec.cross) if spec and takes is not None else ()
        self.hidden = {over.input for over in overs} - set(takes or ())

    def __call__(self, request: dict[str, Any], answer: dict[str, Any]) -> None:
        site = self.site
        offered = {
            name: site.custom(name, facts["path"]) or Argument(name, facts, site.ports.get(name), name in site.outputs)
            for name, facts in request["ports"].items()
            if name not in self.hidden
        }
        offered["task"] = task_argument(site, request["suffix"], offered)
        arguments = {name: each for name, each in offered.items() if self.takes_all or name in self.parameters}
        awaited(self.function(**arguments))
