"""Placeholders: which `$names` in a body are ours, and what each stands for."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Generator, Iterator
from dataclasses import fields
from itertools import islice, pairwise

from horus_compile.diagnostics import Diagnostic, Span, suggest
from horus_compile.ir import VALUE_KINDS, Hole, Over, Port, Resources, Task, Text, Workflow
from horus_compile.ir.nodes import replace
from horus_compile.passes.quoting import HOLE, ShellScanner, python_openers
from horus_compile.runtime.bindings import is_path_field
from horus_compile.runtime.items import ATTRIBUTES
from horus_compile.runtime.names import column_name

PLACEHOLDER = re.compile(r"\$(?:\$|(\w+)|\{(\w+)(?:\.([^{}$\n]+))?\})")
PATH_FIELDS = ["path", "path.name", "path.stem", "path.suffix", "path.parent"]
SHELL_WORD = re.compile(r"""(>[>|&]?[ \t]*)?((?:'[^']*'|"[^"]*"|\\.|[^\s;&|<>()`'"\\])+)""")
QUOTES, SEPARATORS = re.compile(r"""\\(.)|['"]"""), re.compile(r"(?::-|[\s=,:;&|<>(){}`@])+")
HERE, ELSEWHERE = re.compile(r"^\$\{?PWD\}?/"), re.compile(r"^(/|\.\.(/|$)|\.$)|[\0\n$]")
MOST_FOLDERS = 20  # that one body enters; each multiplies the words that a job looks up


def parse_bodies(workflow: Workflow) -> Generator[Diagnostic, None, Workflow]:
    tasks = []
    for task in workflow.tasks:
        body = task.body
        if body.kind == "command" or body.kind == "code":
            task = replace(task, body=replace(body, text=(yield from _parse(task, body.text, body.kind == "code"))))
        elif body.kind == "script":
            named = PLACEHOLDER.fullmatch(body.script)
            inputs = [*(port.id for port in task.inputs), *Names(task).items]
            if named and (named[1] or named[2]) not in inputs:
                message = f"the script of `{task.id}` is `{body.script}`, which names none of its inputs"
                yield Diagnostic(task.span, message, suggest(named[1] or named[2], inputs))
            body = replace(body, args=(yield from _parse(task, body.args, python=False)))
            task = replace(task, body=body, scripts=() if named else (posixpath.normpath(body.script),))
        tasks.append(_with_needs(task, workflow.folder))
    return replace(workflow, tasks=tuple(tasks))


def text_of(task: Task) -> Text:
    body = task.body
    return body.args if body.kind == "script" else body.text if body.kind in ("command", "code") else Text("")


def reads(task: Task, name: str, bare: bool = True) -> bool:
    """Whether a body can get at the file behind a name. `bare` tells whether the name alone stands for the file."""
    body = task.body
    if body.kind == "call":
        return body.takes is None or name in body.takes
    if body.kind == "script" and body.script in (f"${name}", f"${{{name}}}"):
        return True
    holes = (part for part in text_of(task).parts if isinstance(part, Hole) and part.name == name)
    names = Names(task)
    fields = [hole.field for hole in holes if hole.field not in map(column_name, names.columns(name))]
    return any(
        (bare and not field) or field == "path" or field.endswith("path.parent") or ".parent.parent" in field
        for field in fields
    )


def _parse(task: Task, text: Text, python: bool) -> Generator[Diagnostic, None, Text]:
    if HOLE in text.written:
        yield Diagnostic(text.span, f"the body of `{task.id}` holds a NUL character")
        return text
    names = Names(task)
    found: list[tuple[re.Match[str], Hole, list[str] | None]] = []

    def mark(match: re.Match[str]) -> str:
        name, field = match[1] or match[2], match[3] or ""
        if name is None:
            return "$"
        if not names.knows(name, field):
            return match[0]
        choices = names.choices_if_unknown(name, field)
        if choices is not None and not names.is_strict(name):
            return match[0]
        found.append((match, Hole(name, names.meant(name, field), names.constant(name, field)), choices))
        return HOLE

    marked = PLACEHOLDER.sub(mark, text.written)
    if python:
        holes = [
            None if o is None else replace(f[1], opener=o) for f, o in zip(found, python_openers(marked), strict=True)
        ]
    else:
        marked, quotings = ShellScanner(marked, task.habits.shell == "bash").scan()
        holes = [None if q is None else replace(f[1], quoting=q) for f, q in zip(found, quotings, strict=True)]
    first, *rest = marked.split(HOLE)
    parts: list[str | Hole] = [first]
    for (match, _, choices), hole, after in zip(found, holes, rest, strict=True):
        parts += [hole or match[0], after]
        if hole and choices is not None:
            what = "column" if names.columns(hole.name) else "field"
            message = f"`{hole.name}` has no {what} `{hole.field}`, which the body of `{task.id}` names"
            yield Diagnostic(_locate(text.span, match), message, suggest(hole.field, choices))
    return replace(text, parts=tuple(part for part in parts if part != ""))


def _locate(body: Span, match: re.Match[str]) -> Span:
    """The same text may stand earlier in the body, as in a comment."""
    lines, written = body.source.lines, re.compile(re.escape(match[0]))
    places = (
        Span(body.source, number, found.start() + 1, len(match[0]))
        for number in range(body.line, len(lines) + 1 if body.line else 0)
        for found in written.finditer(lines[number - 1], body.column - 1 if number == body.line else 0)
    )
    return next(islice(places, match.string.count(match[0], 0, match.start()), None), body)


class Names:
    """The names that one body may use."""

    def __init__(self, task: Task) -> None:
        self.task = task
        inputs = {port.id: port for port in task.inputs}
        self.ports = inputs | {port.id: port for port in task.outputs}
        overs = (*task.map.over, *task.map.cross) if task.map else ()
        self.items: dict[str, Port | None] = {over.item: inputs.get(over.input) for over in overs}
        self.index = task.map.index if task.map else task.loop.index if task.loop else None

    def knows(self, name: str, field: str) -> bool:
        return self._is_bound(name) or (name == "task" and bool(field))

    def _is_bound(self, name: str) -> bool:
        return name in self.ports or name in self.items or name == self.index

    def columns(self, name: str) -> list[str]:
        port = self.items.get(name)
        return [column.name for column in port.columns or ()] if port else []

    def is_strict(self, name: str) -> bool:
        return self.task.habits.strict_fields or bool(self.columns(name))

    def _constants(self, name: str) -> dict[str, object]:
        task = self.task
        if name in self.items:
            return {}
        if name == self.index and name not in self.ports:
            return {"id": name, "name": name, "kind": "file", "description": ""}
        if name in self.ports:
            port = self.ports[name]
            kind = "file" if task.map and task.map.file and port in task.outputs else port.kind
            return {"id": port.id, "name": port.name or port.id, "kind": kind, "description": port.description}
        declared = {f"resources.{entry.name}": getattr(task.resources, entry.name) for entry in fields(Resources)}
        own = {"id": task.id, "name": task.name or task.id, "kind": "horus_task", "description": task.description}
        defaults = {"resources.cpus": 1, "resources.gpus": 0}
        unset = declared if any(declared.values()) and not task.habits.strict_fields else {}  # `None`, as in Horus
        return own | unset | defaults | {key: value for key, value in declared.items() if value is not None}

    def meant(self, name: str, field: str) -> str:
        """Horus YAML calls a folder's child `<collection>:<name>`, which no writer of the DSL expects."""
        port = self.items.get(name) if field == "name" and self.task.habits.strict_fields else None
        return "path.name" if port and port.kind == "folder" else field

    def constant(self, name: str, field: str) -> str | None:
        constants = self._constants(name) if field else {}
        return str(constants[field]) if field in constants else None

    def choices_if_unknown(self, name: str, field: str) -> list[str] | None:
        """None for a field that exists, or of which only the data can tell."""
        if not field or (self._is_bound(name) and is_path_field(field)):
            return None
        if name in self.items:
            port, columns = self.items[name], self.columns(name)
            if port is None or port.kind == "json" or (port.kind == "table" and not columns):
                return None
            if column_name(field) in map(column_name, columns):
                return None
            choices = [*columns, *(one for one in ATTRIBUTES if one != "value")] if not columns else [*columns, "key"]
        else:
            holds_value = name in self.ports and self.ports[name].kind in VALUE_KINDS
            choices = [*self._constants(name), *(["value"] if holds_value else [])]
        return None if field in choices else choices + (PATH_FIELDS if self._is_bound(name) else [])


def _with_needs(task: Task, root: str) -> Task:
    """What the parsed body tells of the task: which collections and columns it reads, and the files it may name."""
    if task.habits.track_words:
        task = replace(task, words=tuple(dict.fromkeys(_words(task, root))))
    if not task.map:
        return task
    holes = [part for part in text_of(task).parts if isinstance(part, Hole)]

    def with_columns(over: Over) -> Over:
        named = [hole.field for hole in holes if hole.name == over.item and hole.field]
        return replace(
            over, columns=tuple(f for f in dict.fromkeys(named) if f not in ATTRIBUTES and not is_path_field(f))
        )

    spec = replace(
        task.map, over=tuple(map(with_columns, task.map.over)), cross=tuple(map(with_columns, task.map.cross))
    )
    unread = {over.input for over in (*spec.over, *spec.cross) if not reads(task, over.input)}
    return replace(
        task, map=spec, inputs=tuple(replace(p, tracked=False) if p.id in unread else p for p in task.inputs)
    )


def _words(task: Task, root: str) -> Iterator[str]:
    """Anything in the body that could be the path of a file under the document's folder."""
    texts = {port.id: port.value for port in task.inputs if isinstance(port.value, str)}
    text = "".join(
        part if isinstance(part, str) else texts.get(part.name, HOLE) if not part.field else HOLE
        for part in text_of(task).parts
    )
    text = re.sub(r"(?m)^[ \t]*#.*", "", text) if "#" in text else text
    words: list[str] = []
    targets = set()
    for redirection, word in (found := SHELL_WORD.findall(text)):
        if word == HOLE:
            continue
        whole = _unquoted(word)
        if redirection:
            targets.add(posixpath.normpath(whole))
        else:
            words += [whole, *SEPARATORS.split(whole)]
    # After a `cd`, a word may start in that folder.
    folders = [_unquoted(word) for (_, before), (_, word) in pairwise(found) if before in ("cd", "pushd")]
    folders = list(dict.fromkeys(folders))[:MOST_FOLDERS]
    words += [posixpath.join(folder, word) for folder in folders for word in words]
    targets |= {posixpath.normpath(posixpath.join(folder, path)) for folder in folders for path in targets}
    for word in dict.fromkeys(words):
        path = posixpath.normpath(HERE.sub("", word))
        if path.startswith(("/", "../")):
            path = posixpath.normpath(posixpath.join(root, path)).removeprefix(root + "/")
        if path not in targets and len(path) < 1024 and not ELSEWHERE.search(path):
            yield path


def _unquoted(word: str) -> str:
    return QUOTES.sub(lambda found: found[1] or "", word)
