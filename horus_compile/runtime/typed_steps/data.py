"""What a plan holds of a typed workflow. Only type checkers import this."""

from __future__ import annotations

from typing import Any, TypedDict

Key = str | int
TypedItem = tuple[Key, str, list[str]]  # its key, its value's digest, and the texts in it that may name files
Ref = tuple[str, str | None]
Taker = tuple[str, str | None, int]  # a task, the field that it takes, and 2 if several of its calls do, else 1


class Node(TypedDict):
    """What compiling knows of a task."""

    name: str
    parts: dict[str, str]  # those of the fingerprint that no other task affects
    takes: dict[str, tuple[Any, list[Ref]]]  # the others: how each is put together, and from which outputs
    merges: tuple[str, list[str]] | None  # the output whose dumped fields it takes
    upstream: dict[str, bool]  # whether each is a map
    takers: list[Taker]  # of its own output
    named: list[str]  # configured texts that may name files
    mapped: bool
    numbered: bool  # its keys are integers
    fail_fast: bool
    over: Ref | None
    items: list[TypedItem] | None  # of a configured collection
    ignores: list[str]
    track_packages: bool
    keep: bool
    follows: bool  # its collection comes from another map, whose rows `--limit` has picked already
    code: list[str]  # the project's source files, as they were when it was compiled


class PipelineData(TypedDict):
    """The body of a typed pipeline."""

    format: int
    work: str  # the working folder, from the document's
    paths: list[str]  # likewise, what leads `sys.path`
    services: dict[str, str]  # digests of the document's own
    nodes: list[Node]  # one task; or all, in one process; or none, if it only writes the result
    result: tuple[str, bool]  # the result task, and whether it is a map
    one_process: bool
    shares_input: bool  # several tasks take the job's input
    always: str  # why the job runs even if no task is stale
    recipe: str  # a pickle of what the job needs, in base64
