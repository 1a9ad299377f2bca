"""Bodies: what a task runs."""

from __future__ import annotations

from dataclasses import field
from typing import Literal

from horus_compile.diagnostics import Span
from horus_compile.ir.nodes import Node, place

Quoting = Literal["word", "double", "single", "arithmetic", "bare"]


class Hole(Node):
    """A placeholder, with the quoting that surrounds it."""

    name: str
    field: str = ""
    constant: str | None = None  # its text, where the document alone decides it
    quoting: Quoting = "bare"
    alone: bool = False  # it is a shell word by itself, unquoted, so it may stand for several words
    opener: str = ""  # how the Python string around it starts, such as `r"`


class Text(Node):
    """Text with placeholders. A pass splits it into parts."""

    written: str
    span: Span = place()
    parts: tuple[str | Hole, ...] = ()


class Command(Node):
    text: Text
    kind: Literal["command"] = "command"


class Script(Node):
    script: str  # a path, or a placeholder for an input
    args: Text
    python: str = "python"
    kind: Literal["script"] = "script"


class Code(Node):
    text: Text
    kind: Literal["code"] = "code"


class Parameter(Node):
    """A parameter of a function that takes values: a port, an item, a column, `key`, or `**` for all the rest."""

    name: str
    required: bool = True
    is_path: bool = False  # by its annotation
    item: str = ""  # whose column it is; filled in by the passes
    from_row: bool = False  # there may be no such column, so it is looked up in the whole row


class Call(Node):
    """Python that gets the task's ports as arguments: a plain function, or a typed task class."""

    ref: str  # module:name
    of: Literal["function", "typed"] = "function"
    takes: tuple[str, ...] | None = None  # the ports that it reads, if that is known
    code: tuple[str, ...] = ()  # the project's files behind it, whose change calls for checking it again
    paths: tuple[str, ...] = ()  # that a typed body's fields get from their defaults, or from params
    parameters: tuple[Parameter, ...] | None = None  # if it is a function that takes and returns values
    span: Span = place()
    kind: Literal["call"] = "call"


class TypedNode(Node):
    """A task of a typed workflow, whose values pass through records instead of files."""

    shown: str  # for people who read the plan, so never a configured value
    data: str = field(repr=False)  # JSON for the job that runs it. It holds configured values, so it is kept private
    code: tuple[str, ...] = field(default=(), repr=False)  # files whose change calls for checking the types again
    kind: Literal["typed"] = "typed"


Body = Command | Script | Code | Call | TypedNode
