"""Trying one unit's body in the foreground. Nothing is recorded, and results stay as they are."""

from __future__ import annotations

import json
import os
import re
import shlex
import shutil
from contextlib import ExitStack
from typing import TYPE_CHECKING

from horus_compile.api.documents.document import Document
from horus_compile.api.documents.plans import DraftPlan, current_plan
from horus_compile.api.history.command_text import folders_for
from horus_compile.api.history.last_plan import present_plan
from horus_compile.api.history.task_rows import UNTOLD
from horus_compile.api.history.units import find_unit, typed_paths, untold
from horus_compile.api.runs.foreground import run_in_foreground
from horus_compile.api.runs.safeguard import safeguarding
from horus_compile.runtime.bodies.calls import ANSWER
from horus_compile.runtime.bodies.command import HOST, body_python
from horus_compile.runtime.bodies.launch import Attempt, Launch
from horus_compile.runtime.bodies.task_fields import TaskBinding
from horus_compile.runtime.disk import files
from horus_compile.runtime.disk.failure import Failure, Refusal, printable
from horus_compile.runtime.disk.names import digest_of, task_file
from horus_compile.runtime.engines.supervision import usable_cores
from horus_compile.runtime.items import values
from horus_compile.runtime.items.bindings import Binding, holes_of
from horus_compile.runtime.state.choices import Choices
from horus_compile.runtime.state.locks import Lock
from horus_compile.runtime.state.run import Run, tell
from horus_compile.runtime.state.secrets import masked
from horus_compile.runtime.units.item_bindings import ItemBinding
from horus_compile.shipped import shipped

if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping

    from horus_compile.api.documents.document import PathLike
    from horus_compile.api.history.units import Unit
    from horus_compile.ir import Port


def debug_unit(document: Document | PathLike, name: str, shell: bool = False) -> int:
    """Run the body, or with `shell` a shell in its place, on this terminal. Returns its exit status."""
    plan = present_plan(document := Document.of(document))
    if (edited := plan.changed_source()) and plan.outline.options:
        raise Refusal(printable(f"{edited} has changed since it was compiled; give its --input and --set again"))
    unit = find_unit(plan := current_plan(document) if edited else plan, name)
    task = unit.task
    if isinstance(plan, DraftPlan) and (task.body.kind in ("call", "typed") or task.secrets):
        plan.write()  # the body's Python reads it, and secrets are read from beside it
    if not os.path.exists(plan.layout.gitignore):
        files.replace(plan.layout.gitignore, b"*\n")
    own = f"{task_file(task.id)}-{digest_of(unit.slot)[:8]}"
    folder = f"{plan.layout.trials}/{own}"
    with ExitStack() as stack:
        if not (lock := Lock(plan, f"debug-{own}")).take():
            raise Refusal(f"{unit.title} is being debugged already")
        stack.callback(lock.release)
        files.remove(folder)
        try:
            trial = Trial(unit, folder)
            arguments, environment, start_in = trial.command(shell)
        except UNTOLD as problem:
            raise Refusal(f"{unit.title} cannot start: {printable(masked(plan, untold(problem)))}") from None
        stack.enter_context(safeguarding(plan, trial.in_place, trial.outputs))
        for needed in folders_for(task, trial.bindings):
            os.makedirs(needed, exist_ok=True)
        tell(printable(f"debugging {unit.id}; what it writes is left in {plan.shown(trial.outputs)}"))
        if task.slurm:
            tell("it runs on this machine, and not under SLURM")
        if shell:
            tell(f"its command is in $HORUS_BODY, and its values are in ${', $'.join(trial.variables)}")
        status = run_in_foreground(arguments, environment, start_in, trial.launch.placement.spellings)
        if inside := trial.launch.placement.inside:
            inside.after(failed=bool(status))
        if returned := json.loads(files.read(f"{trial.scratch}/{ANSWER}") or b"{}").get("values"):
            tell(printable(masked(plan, f"it returned {json.dumps(returned)}")))
    return status if status >= 0 else 128 - status


class Trial:
    """`in_place` has the outputs that the body finds by their real paths. The others go to the folder `outputs`."""

    def __init__(self, unit: Unit, folder: str) -> None:
        self.unit, self.plan, self.task = unit, unit.plan, unit.task
        self.scratch, self.outputs = f"{folder}/scratch", f"{folder}/outputs"
        for name in ("work", "side", "checkpoints", "python"):
            os.makedirs(f"{self.scratch}/{name}")
        os.mkdir(self.outputs)
        run = Run.aside(self.plan, Choices(jobs=usable_cores()), f"{folder}/run")
        self.launch = Launch(run, self.task)
        if missing := unit.missing_input():
            hint = "run what makes it first, with --keep-temp if it is a temporary"
            raise Failure(f"its input {missing} is not there; {hint}")
        self.bindings = unit.bindings()
        self._write_given_files()
        if isinstance(self.bindings.get("task"), TaskBinding):
            self.bindings["task"] = TaskBinding(run, self.task, 1, f"{self.scratch}/checkpoints")
        self.in_place = list(map(self.plan.path, typed_paths(unit.record)))
        for port in self.task.outputs:
            real = self.bindings[port.id]
            if self._can_move(port):
                path = f"{self.outputs}/{port.id}/{os.path.basename(real.path)}"
                self.bindings[port.id] = Binding(path, real.kind, real.value)
            else:
                self.in_place += [real.path + ending for ending in ("", *port.companions)]
        self.variables: dict[str, str] = {}

    def _write_given_files(self) -> None:
        """Files for values and items that a run writes first. The real ones may be missing, or out of date."""
        given = {port.id: values.file_bytes(port) for port in self.task.inputs if port.value is not None}
        for name, binding in self.bindings.items():
            binding.write_files()
            item = binding.item if isinstance(binding, ItemBinding) and binding.over.items_folder else None
            data = item.text().encode() if item and item.kind != "child" else given.get(name)
            if data is not None and files.read(binding.path) != data:
                binding.path = f"{self.scratch}/given/{name}/{os.path.basename(binding.path)}"
                files.replace(binding.path, data)
                if item:
                    item.path = binding.path

    def _can_move(self, port: Port) -> bool:
        """Whether the body takes the output's path from us, and expects nothing at it or beside it."""
        has_text = self.task.body.kind not in ("call", "typed")
        fields = [hole.field for hole in holes_of(self.task) if hole.name == port.id] if has_text else [""]
        alone = not (self.task.loop or port.follows or port.edited or port.skip)
        return alone and bool({"", "path"} & {*fields}) and not any("parent" in field for field in fields)

    def command(self, shell: bool) -> tuple[list[str], dict[str, str], str]:
        unit, plan, scratch = self.unit, self.plan, self.scratch
        if self.task.body.kind == "typed":
            arguments = [body_python(plan), *HOST, "trial", plan.state, self.task.id, unit.slot, f"{scratch}/work"]
        else:
            attempt = Attempt(unit.slot, unit.suffix, 1, self.bindings, {}, [], scratch)
            arguments = self.launch.command_line(attempt)[0]
        inside = self.launch.placement.inside
        in_a_container = hasattr(self.task.executor, "image")
        shutil.copy(shipped("templates") / "debugger.py", f"{scratch}/python/sitecustomize.py")
        added = {"HORUS_DEBUG": "terminal" if os.isatty(0) else "piped"}
        if shell:
            self.variables = dict(_variables(self.bindings))
            files.replace(f"{scratch}/body", os.fsencode(f"#!/bin/sh\nexec {shlex.join(arguments)}\n"), 0o700)
            added |= self.variables | {"HORUS_BODY": f"{scratch}/body"}
            # An interactive shell's start-up files could undo the environment.
            arguments = ["sh", "-c", "command -v bash > /dev/null && exec bash --norc; exec sh"]
        if inside and in_a_container:
            inside.given |= added
        # By a shell in the body's place, since only that knows the PYTHONPATH of a container.
        with_debugger = 'PYTHONPATH="$0${PYTHONPATH:+:$PYTHONPATH}" exec "$@"'
        arguments = ["/bin/sh", "-c", with_debugger, f"{scratch}/python", *arguments]
        arguments, environment, start_in = self.launch.placed(arguments, self.bindings, scratch, terminal=True)
        if plan.outline.work is not None:
            start_in = plan.path(plan.outline.work)
        return arguments, environment | added | {"PWD": start_in}, start_in


def _variables(bindings: Mapping[str, Binding]) -> Iterator[tuple[str, str]]:
    """The body's names, but for those that would hide a variable of the user's."""
    for name, binding in bindings.items():
        if re.fullmatch(r"[a-z]\w*", name, re.ASCII) and name not in os.environ and (words := binding.words("")):
            yield name, words if isinstance(words, str) else " ".join(words)
