"""Snakemake's `--config`, for which a bare Snakefile has the compiler write the plan's data anew."""

from __future__ import annotations

import os
import sys

from ..disk import files
from ..disk.failure import Refusal
from ..disk.names import digest_of
from ..state.plan import Plan

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping


def require_fresh(plan: Plan, plan_id: str, command: str, folder: str, settings: Mapping[str, str]) -> Plan:
    """The plan that an engine's file in `folder` stands for, with these settings on top of its own."""
    if changed := plan.changed_source():
        raise _outdated(f"{changed} has changed", command)
    note = f"{plan.layout.engine_files}/configured"
    wanted = digest_of(repr([plan_id, sorted(settings.items())]))
    noted, _, asked = (files.read(note) or b"").decode(errors="replace").partition(" ")
    configured = noted == plan.outline.id
    if (settings and not (configured and asked == wanted)) or (configured and not settings and noted != plan_id):
        tasks = plan.outline.tasks
        _compile(command, folder, settings, f"{note}.mk")
        plan = Plan(plan.state)
        files.replace(note, f"{plan.outline.id} {wanted}".encode())
        if plan.outline.tasks != tasks:
            raise _outdated(
                "`--config` has changed the tasks", command + "".join(f" --set {name}=..." for name in settings)
            )
    if not settings and plan.outline.id != plan_id:
        raise _outdated(f"{plan.document} has been compiled differently", command)
    return plan


def _outdated(cause: str, command: str) -> Refusal:
    return Refusal(f"{cause} since this plan was written. In the plan's folder, type:\n    {command}")


def _compile(command: str, folder: str, settings: Mapping[str, str], output: str) -> None:
    import shlex
    from shutil import which
    from subprocess import run

    more = [word for name, value in settings.items() for word in ("--set", f"{name}={value}")]
    horus = which("horus", path=os.pathsep.join([*os.get_exec_path(), os.path.dirname(sys.executable)]))
    if not horus or not command.startswith("horus "):
        raise Refusal(
            f"these settings need the plan compiled again, and `horus` cannot; type:\n    {command} {shlex.join(more)}"
        )
    words = shlex.split(command)
    words = words[1 : len(words) - (4 if words[-2] == "--to" else 2)]
    done = run([horus, *words, *more, "-o", output, "--force"], cwd=folder, capture_output=True, text=True)
    files.remove(output)
    if done.returncode:
        raise Refusal(f"`--config` acts as `--set`:\n{(done.stderr or done.stdout).rstrip()}")
