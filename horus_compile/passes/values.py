"""Values: what `--set` makes of them, and whether they keep to their limits."""

from __future__ import annotations

import json
import math
import os
import re
from collections.abc import Generator, Mapping

from horus_compile.diagnostics import Diagnostic, Refused, Span, suggest
from horus_compile.ir import VALUE_KINDS, Limits, Port, Scalar, Value, Workflow
from horus_compile.ir.nodes import replace
from horus_compile.runtime.items.values import breach, text_of

NUMERAL = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
TRUTHS = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}


def check_values(workflow: Workflow) -> Generator[Diagnostic, None, Workflow]:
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
    for root in workflow.roots:
        if not root.path:
            what = "value" if root.kind in VALUE_KINDS else "path"
            child, _, name = root.id.rpartition("/")
            other = f"pass it to `{child}` as an argument" if child else f"add `--set {name}={what.upper()}`"
            yield Diagnostic(root.span, f"`{name}` has no {what}", f"write one after `=`, or {other}")
    return replace(workflow, roots=tuple(root for root in workflow.roots if root.path))


def apply_settings(workflow: Workflow, settings: Mapping[str, str]) -> Workflow:
    """Give roots the values, or the paths, that were typed."""
    roots = {root.id: root for root in workflow.roots}
    problems = []
    for name, text in settings.items():
        if name in roots:
            try:
                roots[name] = _set(roots[name], text, workflow.folder)
            except ValueError as wanted:
                problems.append(Diagnostic(roots[name].span, f"`--set {name}={text}`: `{name}` must be {wanted}"))
        elif name not in workflow.unread:
            message = f"`--set {name}`: there is no input or value `{name}`"
            problems.append(Diagnostic(Span(workflow.span.source), message, suggest(name, roots)))
    if problems:
        raise Refused(problems)
    return replace(workflow, roots=tuple(roots[root.id] if root.id in settings else root for root in workflow.roots))


def _set(root: Port, text: str, folder: str) -> Port:
    """Raises ValueError, with what was wanted."""
    if root.kind in VALUE_KINDS:
        return replace(root, value=_parsed(root, text))
    if not text:
        raise ValueError("a path")
    # A typed path starts at the working folder. Not every shell expands a `~` that follows a `=`.
    path = os.path.expanduser(text)
    path = path if os.path.isabs(path) else os.path.relpath(path, folder)
    return replace(root, path=path, pattern=(), in_run_directory=False)


def _parsed(root: Port, text: str) -> Value:
    limits = root.limits or Limits()
    options = {text_of(option): option for option in limits.options}
    if root.kind in ("string", "choice"):
        return options.get(text, text)
    if root.kind == "boolean":
        if text.lower() not in TRUTHS:
            raise ValueError("true or false")
        return TRUTHS[text.lower()]
    if root.kind == "number":
        return _number(text, limits.whole)
    if not text.lstrip().startswith("["):
        words = [word.strip() for word in text.split(",")] if text else []
        present = root.value if isinstance(root.value, tuple) else ()
        bounded = limits.min is not None or limits.max is not None
        if not options and (bounded or (present and all(type(one) in (int, float) for one in present))):
            try:
                return tuple(_number(word, whole=False) for word in words)
            except ValueError:
                raise ValueError("a list of numbers such as 1,2") from None
        return tuple(options.get(word, word) for word in words)
    try:
        elements = json.loads(text)
    except (ValueError, RecursionError):
        elements = [None]
    if not all(isinstance(element, Scalar) for element in elements):
        raise ValueError('a list such as a,b or [1, "b"]')
    return tuple(elements)


def _number(text: str, whole: bool) -> float:
    if re.fullmatch(r"[-+]?[0-9]{1,300}", text):
        return int(text)
    if whole or not NUMERAL.fullmatch(text) or math.isinf(float(text)):
        raise ValueError("a whole number" if whole else "a number")
    return float(text)


def standing_value(port: Port) -> Value | None:
    """The value that a body gets: a boolean's stand-in, or a multichoice spelled and ordered as its options are."""
    value, options = port.value, port.limits.options if port.limits else ()
    if port.switch and isinstance(value, bool):
        return port.switch[0 if value else 1]
    if port.kind == "multichoice" and isinstance(value, tuple) and options:
        picked = set(map(text_of, value))
        if picked <= set(map(text_of, options)):
            return tuple(option for option in options if text_of(option) in picked)
    return value
