"""Tasks, edges and the workflow that holds them."""

from __future__ import annotations

from dataclasses import field
from typing import Literal

from horus_compile.diagnostics import Span
from horus_compile.ir.bodies import Body
from horus_compile.ir.nodes import Node, place
from horus_compile.ir.placement import Executor, Resources, Secret, Slurm
from horus_compile.ir.ports import Port

Operator = Literal["truthy", "exists", "eq", "ne", "lt", "le", "gt", "ge", "in", "not_in", "contains"]


class Clause(Node):
    """`by` and `group` name columns. `where` tests its one column against `value`, `param` or `other`."""

    kind: Literal["by", "group", "where"]
    columns: tuple[str, ...]
    op: Operator = "truthy"
    value: str = "null"  # JSON
    param: str | None = None  # the id of an untracked input that holds a value
    other: str | None = None  # `item.column` of an earlier item
    span: Span = place()


class Over(Node):
    """One collection of a map or a task, and the name that each of its items goes by.

    Its `source` is what `input` holds (`port`); all the columns of the map whose output feeds `input` (`map`); the
    elements of the list that `input` holds, or else of `elements` (`list`); the numbers below the one that `input`
    holds, or else below `elements` (`range`); collections that have been combined (`parts`); or what lies at a `column`
    of an earlier item.
    """

    input: str
    item: str
    key: str | None = None  # `name`, `stem`, `value`, a column or a field; None numbers the items
    glob: str | None = None
    match: str | None = None
    source: Literal["port", "map", "list", "range", "parts", "column"] = "port"
    elements: str | None = None  # JSON
    parts: Map | None = None
    column: str | None = None  # `item.column`
    clauses: tuple[Clause, ...] = ()  # in order, after `key`, `glob` and `match`
    on: tuple[tuple[str, str], ...] = ()  # of a join: each column of the items before, with one of this collection
    pair_clauses: tuple[Clause, ...] = ()  # those that follow `on`
    numbered_files: bool = False  # each item, even a folder's child, is at `<items_folder>/<slot>`, with no suffix
    span: Span = place()

    # The passes fill in the rest.
    chained: bool = False  # the collection is a map's output, whose slots keep their names
    items_folder: str = ""  # where Horus YAML writes the items that are not files already
    columns: tuple[str, ...] = ()  # the fields of the item that the body or a path names; "" is the item itself


class Map(Node):
    over: tuple[Over, ...]  # the first, and those zipped with it
    cross: tuple[Over, ...] = ()  # crossed or joined, in order
    max_concurrency: int | None = None
    on_item_failure: Literal["fail", "drop", "collect_all"] = "fail"
    batch: int = 1
    count: int | None = None  # with no collection: so many slots
    index: str | None = None  # the name of a file that holds the slot's index
    file: str | None = None  # the body's output is this file in the slot, not the slot itself


class Loop(Node):
    until: str
    max_iterations: int
    index: str | None = None
    span: Span = place()
    folder: str = ""  # of the rounds; filled in by the passes


class Dialect(Node):
    """The defaults in which the languages differ. These are the ones of Horus YAML."""

    shell: Literal["sh", "bash"] = "sh"  # bash runs with `-euo pipefail`
    start_in: Literal["scratch", "document"] = "scratch"
    make_folders: bool = False  # a folder output exists when the body starts
    strict_fields: bool = False  # an unknown field of a known name is an error
    track_words: bool = False  # files that the body names are part of its fingerprint


class Condition(Node):
    source: str | None  # a task, or None for a root
    output: str
    key: str | None = None
    op: Operator = "truthy"
    value: str = "null"  # JSON
    ref: str | None = None  # a function that decides, in place of key, op and value
    span: Span = place()
    port: Port | None = None  # filled in by the passes


class Edge(Node):
    source: str | None  # a task, or None for the root that `output` names
    target: str
    output: str | None = None
    input: str | None = None
    transfer: bool = True
    condition: Condition | None = None
    gates: bool = True  # a task that has such edges runs only if one of them is live
    span: Span = place()
    target_span: Span = place()
    output_span: Span = place()
    input_span: Span = place()


class Link(Node):
    """Something that a task waits for: an edge, or an order that its paths imply."""

    task: str | None
    gates: bool = False
    condition: Condition | None = None


class Task(Node):
    id: str
    body: Body
    inputs: tuple[Port, ...] = ()
    outputs: tuple[Port, ...] = ()
    name: str = ""  # the id, if empty
    description: str = ""
    map: Map | None = None
    gathers: tuple[Over, ...] = ()  # the collections of a task that is no map; each is one group of all its rows
    loop: Loop | None = None
    executor: Executor | None = None
    slurm: Slurm | None = None
    scratch: str | None = None  # where its scratch folders go, if not in the run directory
    resources: Resources = Resources()
    secrets: tuple[Secret, ...] = ()
    always: bool = False
    retries: int = 0
    timeout: float | None = None  # seconds
    uses: tuple[str, ...] = ()  # globs of further files that the fingerprint covers
    ignores: tuple[str, ...] = ()  # gitignore's patterns, and `$NAME` for a variable
    keep: bool = False  # a result that a rerun replaces is kept
    track_packages: bool = False
    process: Literal["forked", "fresh", "reused"] = "forked"  # in which a Python body runs
    dialect: Dialect = Dialect()
    span: Span = place()

    # The passes fill in the rest.
    links: tuple[Link, ...] = ()
    watch: tuple[str, ...] = ()  # to judge the chains that it starts: these tasks, in order...
    chain: tuple[str, ...] = ()  # ...of which these restart it if they are stale
    scripts: tuple[str, ...] = ()  # files that must exist, and count
    words: tuple[str, ...] = ()  # words that count if they name files
    fingerprint: tuple[tuple[str, str], ...] = ()  # the parts that the document alone decides
    pipeline: str = ""  # the last of the tasks with which it shares engine jobs; mostly itself
    fused: tuple[str, ...] = ()  # the maps, itself too, that take each row in turn; the first names their lanes
    branches: bool = False  # some of those need not wait for each other, so a lane may run them side by side
    rows_from: tuple[str, ...] = ()  # the maps of which it needs only some rows
    takers: tuple[str, ...] = ()  # the tasks that have this map as a collection
    reads_temps: tuple[str, ...] = ()  # the tasks whose temporary outputs it names
    neighbours: tuple[str, ...] = ()  # the tasks that may write where this map's paths that name its items lead
    seen: bool = False  # a task reads a folder that holds one of its outputs
    inner: tuple[str, ...] = ()  # the later tasks whose outputs lie in a folder that it reads or changes
    former: tuple[tuple[str, str], ...] = ()  # its `fingerprint` as records of format 1 have it
    rule: str = ""  # its name in an engine
    file: str = ""  # its name on disk


def overs_of(task: Task) -> tuple[Over, ...]:
    """The collections whose items a task's body can name."""
    return (*task.map.over, *task.map.cross) if task.map else task.gathers


class SubWorkflow(Node):
    id: str
    workflow: Workflow
    port_overrides: tuple[tuple[str, str], ...] = ()  # old name, new name
    span: Span = place()


class Workflow(Node):
    name: str
    tasks: tuple[Task, ...] = ()
    edges: tuple[Edge, ...] = ()
    roots: tuple[Port, ...] = ()
    children: tuple[SubWorkflow, ...] = ()
    run_directory: str = "."
    keep_going: bool = False
    keep_gb: float = 10
    result: str | None = None  # the task that writes a typed workflow's result, which is not the user's own
    max_concurrency: int | None = None
    capacity: tuple[tuple[str, Resources], ...] = ()  # by host name
    span: Span = place()

    # What follows is about the documents, not the work.
    document: str = field(default="", compare=False)  # the file's name, which names the state folder
    folder: str = field(default="/", compare=False)  # the document's; absolute, so it never reaches a plan
    sources: tuple[str, ...] = field(default=(), compare=False)  # further files whose change outdates a plan
    unread: frozenset[str] = field(default=frozenset(), compare=False)  # ids whose mistakes are reported already
    notes: tuple[str, ...] = field(default=(), compare=False)  # what compiling tells the user
