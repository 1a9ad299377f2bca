"""Runs a `python_function` body, from the file that describes the call."""

from __future__ import annotations

import inspect
import json
import os
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from horus_compile.host import contents
from horus_compile.host.importer import imported
from horus_compile.host.job_code import awaited, custom_artifact
from horus_compile.runtime.state.plan import Plan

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


def arguments_of(call: dict[str, Any]) -> dict[str, Any]:
    """All that a function can ask for, by name."""
    task = Plan(call["state"]).task_in(call["task"]["file"])
    ports = {port.id: port for port in (*task.inputs, *task.outputs)}
    takes = task.body.takes if task.body.kind == "call" else None
    # A collection that the function does not take is no part of a slot's fingerprint, so it is out of reach.
    overs = (*task.map.over, *task.map.cross) if task.map and takes is not None else ()
    hidden = {over.input for over in overs} - set(takes or ())

    def argument(name: str, facts: dict[str, Any]) -> Any:
        port = ports.get(name)
        if port and port.plugin:
            return custom_artifact(port.plugin.ref, port.plugin.fields, call["root"], name, facts["path"])
        return Argument(name, facts, port, name in call["outputs"])

    artifacts = {name: argument(name, facts) for name, facts in call["ports"].items() if name not in hidden}
    itself = SimpleNamespace(
        id=call["task"]["id"],
        name=call["task"]["name"],
        kind="horus_task",
        description=task.description,
        resources=task.resources,
        inputs=[artifact for name, artifact in artifacts.items() if name not in call["outputs"]],
        outputs=[artifacts[name] for name in call["outputs"]],
        working_dir=os.getcwd(),
        side_artifacts_dir=os.environ["HORUS_SIDE_ARTIFACTS_DIR"],
    )
    return artifacts | {"task": itself}


def main(call_file: str) -> None:
    call = json.loads(Path(call_file).read_bytes())
    function, offered = imported(call["ref"], call["root"]), arguments_of(call)
    parameters = inspect.signature(function).parameters
    takes_all = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    awaited(function(**{name: value for name, value in offered.items() if takes_all or name in parameters}))
