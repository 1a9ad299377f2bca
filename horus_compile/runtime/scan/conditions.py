"""Whether a task takes part in a run, by the edges into it."""

from __future__ import annotations

import json
import os

from ..disk.failure import Failure
from ..items import values
from ..items.comparisons import OPERATORS, text_as_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from horus_compile.ir import Condition, Link, Port, Task

    from ..state.plan import Plan

    # Says of a task id whether it takes part; None if that cannot be told yet.
    Presence = Callable[[str], bool | None]


def takes_part(plan: Plan, task: Task, present: Presence, pending: Callable[[str], bool]) -> bool | None:
    """Whether a task runs by its conditions; None while that depends on tasks that are yet to run."""
    lives = {_is_live(plan, task, link, present, pending) for link in task.links if link.gates}
    if lives and True not in lives:
        return None if None in lives else False
    for port in task.inputs:
        if port.source and present(port.source) is False:
            raise Failure(f"its input `{port.id}` comes from `{port.source}`, which a condition left out")
    return True


def _is_live(plan: Plan, task: Task, link: Link, present: Presence, pending: Callable[[str], bool]) -> bool | None:
    condition = link.condition
    sources = {present(name) for name in (link.task, condition and condition.source) if name}
    if False in sources:
        return False
    if None in sources or (condition and condition.source and pending(condition.source)):
        return None
    return condition is None or _holds(plan, task, condition)


def _subject(plan: Plan, condition: Condition, port: Port) -> Any:
    """The JSON that a condition tests."""
    operand = json.loads(condition.value)
    if port.value is not None:
        if port.switch and not condition.ref and (condition.op == "truthy" or isinstance(operand, bool)):
            return port.value == port.switch[0]  # the param itself, not a stand-in such as `--slow`
        return port.value
    what, path = f"`{port.id}` ({port.path}), which its condition reads,", plan.path(port.path)
    if not os.path.exists(path):
        if port.optional:
            return None
        raise Failure(f"{what} does not exist")
    if not values.holds_value(port):
        return values.read_json(path, what)
    found = values.read_value(port, path)
    return text_as_json(found.rstrip("\r\n"), operand) if port.kind in values.TEXT_KINDS else found


def _holds(plan: Plan, task: Task, condition: Condition) -> bool:
    port = condition.port
    assert port
    found = _subject(plan, condition, port)
    if condition.ref:
        return _ask(plan, task, condition.ref, found)
    for step in filter(None, (condition.key or "").split(".")):
        found = found.get(step) if isinstance(found, dict) else None
    try:
        return bool(OPERATORS[condition.op](found, json.loads(condition.value)))
    except TypeError:
        subject = f"`{condition.key or port.id}` is {json.dumps(found)[:60]}"
        raise Failure(
            f"its condition cannot be told: {subject}, and is tested by `{condition.op}` {condition.value}"
        ) from None


def _ask(plan: Plan, task: Task, ref: str, document: Any) -> bool:
    from subprocess import run

    from ..bodies.command import HOST, body_python
    from ..state.secrets import secrets_of

    arguments = [body_python(plan), *HOST, "condition", ref]
    environment = secrets_of(plan).environment(task.id)
    done = run(arguments, input=json.dumps(document).encode(), cwd=plan.root, env=environment, capture_output=True)
    if done.returncode:
        why = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise Failure(f"its condition `{ref}` failed: {why}")
    return done.stdout.strip() == b"true"
