"""Ports: the typed ends of edges."""

from __future__ import annotations

from typing import Literal

from horus_compile.diagnostics import Span
from horus_compile.ir.bodies import Hole
from horus_compile.ir.nodes import Node, place

Kind = Literal[
    "file", "folder", "json", "pickle", "table", "lines", "custom",
    "string", "number", "boolean", "choice", "multichoice", "list",
]  # fmt: skip
CellType = Literal["str", "int", "float", "bool", "file", "folder"]
Scalar = str | int | float | bool
Value = Scalar | tuple[Scalar, ...]

VALUE_KINDS: frozenset[Kind] = frozenset({"string", "number", "boolean", "choice", "multichoice", "list"})

ALSO_FITS: dict[Kind, set[Kind]] = {
    "file": {"json", "pickle", "table", "lines"},
    "number": {"json"},
    "boolean": {"json"},
    "list": {"json"},
    "multichoice": {"json", "list"},
    "choice": {"string"},
}


class Column(Node):
    name: str
    type: CellType
    optional: bool = False


class Limits(Node):
    """What a value may be. `shortest` and `longest` count letters or elements; the rest holds for each element."""

    min: float | None = None
    max: float | None = None
    step: float | None = None
    whole: bool = False
    pattern: str | None = None
    shortest: int | None = None
    longest: int | None = None
    unique: bool = False
    exclude: tuple[Scalar, ...] = ()
    options: tuple[Scalar, ...] = ()


class Plugin(Node):
    """A user's own kind of artifact: its class as `module:Class`, and its fields as a JSON object."""

    ref: str
    fields: str = "{}"
    iterable: bool = False


class Port(Node):
    id: str
    kind: Kind
    path: str  # as written; once resolved, from the document's folder. A root value may have none
    name: str = ""  # the id, if empty
    description: str = ""
    value: Value | None = None  # None: read from the file when the task runs
    limits: Limits | None = None
    switch: tuple[Scalar, Scalar] | None = None  # what stands in for a boolean's true and false
    columns: tuple[Column, ...] | None = None
    plugin: Plugin | None = None
    tracked: bool = True  # whether a change to this input reruns the task
    in_run_directory: bool = False  # an input's or root's path starts there, as an output's always does
    default: bool = False  # the document gives this output no path, so nothing of the user's belongs there
    optional: bool = False  # an output that need not be written, or an input that such an output feeds
    temp: bool = False  # an output that goes once its readers are complete, or an input that such an output feeds
    companions: tuple[str, ...] = ()  # endings: the path plus each of them belongs to the port too
    file: str | None = None  # a map's output is this file in each slot's folder, and `path` is the folder of slots
    span: Span = place()

    # The passes fill in the rest.
    pattern: tuple[str | Hole, ...] = ()  # a map's output whose path names its items; `path` spells the same
    inline: bool = False  # a map's output whose value a function returns, and which needs no file
    readers: tuple[str, ...] = ()  # of a temporary output: the tasks that name it
    fed: bool = False  # by an edge
    source: str | None = None  # the task that writes this input
    writers: tuple[str, ...] = ()  # earlier tasks that write inside it, or around it
    overwritten: bool = False  # a later task changes it in place, so only the source's record can speak for it
    skip: tuple[str, ...] = ()  # paths inside it that are somebody else's
    skip_maps: tuple[str, ...] = ()  # likewise, the maps that write there at paths which name their items
    guarded: tuple[str, ...] = ()  # declared inputs inside this output, which are never taken for strays
    follows: str | None = None  # the task that wrote this output before
    followers: tuple[str, ...] = ()  # the tasks that change this output afterwards, in order
    edited: bool = False  # the user's own file, which the task both reads and writes


def fits(output: Port, into: Port) -> bool:
    if output.plugin and into.plugin:
        return output.plugin.ref == into.plugin.ref
    return into.kind in (output.kind, "file") or into.kind in ALSO_FITS.get(output.kind, ())
