"""What a Snakefile and a Makefile have in common: their template's facts, and the seal that marks them as ours."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from hashlib import sha256

from horus_compile.diagnostics import one_line
from horus_compile.ir import Task, Workflow, overs_of
from horus_compile.ir.placement import seconds_of
from horus_compile.shipped import shipped

SEAL = b"\n# sha256 of the above: "
SHOWN_LINES = 40


@dataclass(frozen=True, slots=True)
class Header:
    """What an engine's file says of its origin. Paths start at that file's folder."""

    document: str
    state: str
    launcher: str
    plan_id: str
    command: str  # that compiles it again


def render(template: str, workflow: Workflow, header: Header, filters: Mapping[str, Callable[..., object]]) -> bytes:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(shipped("templates")),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"comment": comment, "description": description, **filters}
    tasks = [task for task in workflow.tasks if task.pipeline == task.id]
    rules = {task.id: task.rule for task in tasks}
    waits = {
        task.id: list(dict.fromkeys(rules[link.task] for link in task.links if link.task in rules)) for task in tasks
    }
    # One job lists all the maps that are fused, so it waits for whatever any of them needs from outside.
    list_waits = {}
    for task in tasks:
        if task.fused[:1] == (task.id,):
            inside = {rules[name] for name in task.fused}
            outside = (rule for name in task.fused for rule in waits[name] if rule not in inside)
            list_waits[task.id] = list(dict.fromkeys(outside))
    text = environment.get_template(template).render(
        rules=rules,
        list_waits=list_waits,
        tasks=tasks,
        waits=waits,
        document=header.document,
        state=header.state,
        launcher=header.launcher,
        plan_id=header.plan_id,
        command=header.command,
    )
    return seal(text.encode(errors="surrogateescape"))


def seal(text: bytes) -> bytes:
    return text + SEAL + sha256(text).hexdigest().encode() + b"\n"


def is_sealed(text: bytes) -> bool:
    """Whether a file is exactly as we generated it, but for the line ends that git may have changed."""
    text = text.replace(b"\r\n", b"\n")
    return text == seal(text.rpartition(SEAL)[0])


def comment(text: str) -> str:
    """One line that cannot end early or, in a Makefile, run on into the next."""
    line = one_line(text).rstrip()
    return line + " #" if line.endswith("\\") else line


def description(task: Task) -> list[str]:
    each = "".join(f", for each {over.item} in {over.input or 'its collection'}" for over in overs_of(task))
    reads = [port.path for port in task.inputs if port.value is None]
    paths = {"reads": reads, "writes": [port.path for port in task.outputs]}
    notes = [f"  {verb} {', '.join(dict.fromkeys(listed))}" for verb, listed in paths.items() if listed]
    return [f"{task.id}{each}:", *(f"    {line}" for line in command_lines(task)), *notes]


def command_lines(task: Task) -> list[str]:
    body = task.body
    if body.kind == "script":
        text = f"{body.python} {body.script} {body.args.written}"
    else:
        text = body.ref if body.kind == "call" else body.shown if body.kind == "typed" else body.text.written
    lines = text.expandtabs(4).strip("\n").splitlines()
    return lines[:SHOWN_LINES] + (["..."] if len(lines) > SHOWN_LINES else [])


def walltimes(task: Task) -> list[int]:
    """The seconds that one body may take in each attempt."""
    written = (task.resources.walltime, *task.resources.later_walltime)
    return [seconds for text in written if text and (seconds := seconds_of(text))]
