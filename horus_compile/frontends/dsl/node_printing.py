"""Single nodes of the IR, as the DSL writes them: the inverse of `settings` and `ports`."""

from __future__ import annotations

import json
import shlex
from typing import Any

from horus_compile import ir
from horus_compile.frontends.dsl import settings
from horus_compile.frontends.dsl.conditions import OPERATORS
from horus_compile.frontends.dsl.literals import PLAIN_NAME, as_body, as_literal, as_name
from horus_compile.frontends.dsl.ports import type_name
from horus_compile.passes.patterns import escaped

SIGNS = {operator: sign for sign, operator in OPERATORS.items()}


def block(head: str, lines: list[str]) -> str:
    return "\n".join([f"{head} {{", *lines, "}"])


def settings_of(node: Any, entries: settings.Table, usual: Any = None) -> list[str]:
    """Writes the settings for a node's fields that differ from `usual`, or else from their defaults."""
    lines = []
    for name, entry in entries.items():
        value = getattr(node, entry.field)
        if isinstance(entry.read, settings.ForEachAttempt) and value is not None:
            lines.append(f"{name} {', '.join(map(as_literal, (value, *getattr(node, f'later_{name}'))))}")
        elif value != getattr(usual or type(node), entry.field, None):
            lines.append(f"{name} {_spelled(value, entry.read)}")
    return lines


def _spelled(value: Any, read: settings.Read) -> str:
    if isinstance(read, settings.OneOf):
        return next(choice for choice, meaning in read.meanings.items() if meaning == value)
    if read is settings.duration:
        unit, size = next((pair for pair in (("h", 3600), ("m", 60)) if not value % pair[1]), ("s", 1))
        return f"{value / size:.12f}".rstrip("0").rstrip(".") + unit
    if read is settings.pairs:
        return ", ".join(
            f"{key if PLAIN_NAME.fullmatch(key) else as_literal(key)} = {as_literal(v)}" for key, v in value
        )
    if read is settings.shell_words:
        value = tuple(map(shlex.quote, value))
    bare = value and read in (settings.words, settings.shell_words)
    return ", ".join(map(as_literal, value)) if bare else as_literal(value)


def place_of(node: ir.Executor | ir.Slurm) -> str:
    kind = "slurm" if isinstance(node, ir.Slurm) else node.kind
    entries, subject = settings.EXECUTORS.get(kind, settings.SLURM), settings.SUBJECTS.get(kind)
    lines = settings_of(node, {name: entry for name, entry in entries.items() if entry.field != subject})
    head = f"{kind} {as_literal(getattr(node, subject))}" if subject and getattr(node, subject) else kind
    return block(head, lines) if lines else head


def body_of(body: ir.Body, indent: str) -> list[str]:
    if body.kind == "command" or body.kind == "code":
        return [f"{'run' if body.kind == 'command' else 'code'} {as_body(body.text.written, indent)}"]
    if body.kind == "call":
        return [f"{body.of} {as_literal(body.ref)}"]
    assert body.kind == "script"
    lines = [
        f"python {as_literal(body.python)}" if body.python != "python" else "",
        f"script {as_literal(body.script)}",
        f"args {as_body(body.args.written, indent)}" if body.args.written else "",
    ]
    return [line for line in lines if line]


def type_of(port: ir.Port) -> str:
    details = [f"{as_name(column.name)}: {column.type}" for column in port.columns or ()]
    details += map(as_literal, port.limits.options if port.limits else ())
    details += [as_literal(port.plugin.ref)] if port.plugin else []
    return type_name(port) + (f"({', '.join(details)})" if details else "")


def attributes_of(port: ir.Port, *more: str) -> str:
    found = [*more, *settings_of(port.limits or ir.Limits(), settings.LIMITS.get(port.kind, {}))]
    found += [line for line in settings_of(port, settings.PORT) if line != f"name {as_literal(port.id)}"]
    if port.switch:
        found += [f"on {as_literal(port.switch[0])}", f"off {as_literal(port.switch[1])}"]
    if port.plugin:
        found += [f"fields {as_body(port.plugin.fields, '')}"]
    return f" [{', '.join(found)}]" if found else ""


def declared(port: ir.Port, is_output: bool = False) -> str:
    """Writes the declaration of a root, an output, or an input that no edge feeds."""
    path, value = as_literal(port.path) if port.path else "", "" if port.value is None else as_literal(port.value)
    if is_output or port.kind not in ir.VALUE_KINDS:
        main, other = escaped(path), value and f"value {value}"
    else:
        main, other = value, path and f"path {path}"
    return f"{as_name(port.id)}: {type_of(port)}{main and f' = {main}'}{attributes_of(port, *filter(None, [other]))}"


def dotted(*steps: str | None) -> str:
    return ".".join(as_name(step) for step in steps if step is not None)


def gate_of(edge: ir.Edge) -> str:
    condition = edge.condition
    if condition is None:
        return f"when {dotted(edge.source)} ran"
    words = ["when", dotted(condition.source, condition.output, *(condition.key.split(".") if condition.key else ()))]
    if condition.ref:
        words += ["passes", as_literal(condition.ref)]
    elif condition.op != "truthy":
        words.append(SIGNS[condition.op])
        if condition.op != "exists":
            value = json.loads(condition.value)
            words.append(as_literal(value) if _is_plain(value) else f"json {as_body(condition.value, '')}")
    return " ".join(words + (["via", dotted(edge.source)] if edge.source != condition.source else []))


def _is_plain(value: object) -> bool:
    return all(map(_is_plain, value)) if isinstance(value, list) else not isinstance(value, dict) and value == value
