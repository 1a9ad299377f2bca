"""Values: what `--set` makes of them, and whether they keep to their limits."""

from __future__ import annotations

import json
import math
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from horus_compile.diagnostics import Diagnostic, Refused, suggest
from horus_compile.ir import VALUE_KINDS, Port, Value, Workflow
from horus_compile.runtime.values import breach, text_of

TRUTHS = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}


def check_values(workflow: Workflow) -> Iterator[Diagnostic]:
    ports = [*workflow.roots, *(port for task in workflow.tasks for port in task.inputs)]
    broken = set()
    for port in ports:
        if port.limits and port.limits.pattern is not None:
            try:
                re.compile(port.limits.pattern)
            except re.error as error:
                yield Diagnostic(port.span, f"the pattern of `{port.id}` is no regular expression: {error}")
                continue
        problem = breach(port.value, port.limits) if port.limits and port.value is not None else ""
        if problem and port.path not in broken:
            broken.add(port.path)
            yield Diagnostic(port.span, f"the value `{port.id}` {problem}")


def apply_settings(workflow: Workflow, settings: Mapping[str, str]) -> Workflow:
    """Give roots the values, or the paths, that were typed. A path starts at the working folder, as typed paths do."""
    roots = {root.id: root for root in workflow.roots}
    problems = []
    for name, text in settings.items():
        if name not in roots:
            if name not in workflow.unread:
                message = f"`--set {name}`: there is no input or value `{name}`"
                problems.append(Diagnostic(replace(workflow.span, line=0), message, suggest(name, roots)))
        elif (root := roots[name]).kind not in VALUE_KINDS:
            path = text if os.path.isabs(text) or not text else os.path.relpath(text, workflow.folder)
            roots[name] = replace(root, path=path)
        else:
            try:
                roots[name] = replace(root, value=_parsed(root, text))
            except ValueError as wanted:
                problems.append(Diagnostic(root.span, f"`--set {name}={text}`: `{name}` must be {wanted}"))
    if problems:
        raise Refused(problems)
    return replace(workflow, roots=tuple(roots[root.id] if root.id in settings else root for root in workflow.roots))


def _parsed(root: Port, text: str) -> Value:
    if root.kind in ("string", "choice"):
        return text
    if root.kind == "boolean":
        if text.lower() not in TRUTHS:
            raise ValueError("true or false")
        return TRUTHS[text.lower()]
    if root.kind == "number":
        whole = bool(root.limits and root.limits.whole)
        if re.fullmatch(r"[-+]?[0-9]{1,300}", text):
            return int(text)
        if (
            whole
            or not re.fullmatch(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?", text)
            or math.isinf(float(text))
        ):
            raise ValueError("a whole number" if whole else "a number")
        return float(text)
    try:
        elements = json.loads(text) if text.lstrip().startswith("[") else text.split(",") if text else []
    except (ValueError, RecursionError):
        elements = [None]
    if not all(isinstance(element, str | int | float) for element in elements):
        raise ValueError('a list such as a,b or [1, "b"]')
    return tuple(elements)


def standing_value(port: Port) -> Value | None:
    """What a body gets: a boolean's stand-in, or choices as their options spell and order them."""
    value, options = port.value, port.limits.options if port.limits else ()
    if port.switch and isinstance(value, bool):
        return port.switch[0 if value else 1]
    if port.kind == "multichoice" and isinstance(value, tuple) and options:
        picked = set(map(text_of, value))
        if picked <= set(map(text_of, options)):
            return tuple(option for option in options if text_of(option) in picked)
    return value
