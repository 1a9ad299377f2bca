"""Waiting until this machine sees what a job wrote on another. A network disk caches sizes, dates and missing names."""

from __future__ import annotations

import json
import os
import time

from ..disk import files
from ..disk.failure import printable
from .fates import Fates

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from horus_compile.ir import Task

    from .run import Run

LONGEST_CACHE = 90.0  # seconds; NFS keeps attributes for up to 60
SHORT = 2.0  # seconds of waiting that are not worth a word


def _folder(run: Run, task: Task) -> str:
    return f"{run.layout.queues}/{task.file}.written"


def note_written(run: Run, task: Task, batch: int | None) -> None:
    """At the end of a job on a cluster: the sizes and dates of its outputs and records."""
    own = run.plan.layout.units(task.id)
    prefix = "" if batch is None else f"{files.WRITER}-"
    records = [
        path for name in files.names_in(own) if name.startswith(prefix) and os.path.isfile(path := f"{own}/{name}")
    ]
    fates = [] if batch is None else [f"{Fates(run, task).folder}/{batch}"]
    groups = [*fates, *(path for top in run.written for path in _tree(top))], records
    note = [{run.plan.shown(path): looks for path in paths if (looks := _looks(path))} for paths in groups]
    name = "task" if batch is None else f"{batch}.{files.WRITER}"  # a batch may take several jobs
    files.replace(f"{_folder(run, task)}/{name}", json.dumps(note).encode())


def await_written(run: Run, task: Task, batch: int | None = None, strict: bool = False) -> None:
    """For the whole task, or one batch. A `strict` caller comes before any record is tidied or file deleted."""
    folder, started, told = _folder(run, task), time.monotonic(), False
    names, seen = files.names_in(folder), f".seen-on-{files.HOST}"
    if seen in names:
        return
    may_be_gone = not strict and any(port.temp or port.followers for port in task.outputs)
    for name in names:
        if name[0] == "." or (batch is not None and not name.startswith(f"{batch}.")):
            continue
        # No cache is older than a minute, so what we see long after the note is true, whoever has changed it since.
        if time.time() - os.path.getmtime(f"{folder}/{name}") > LONGEST_CACHE:
            continue
        outputs, records = json.loads(files.read(f"{folder}/{name}") or b"")
        for path, wanted in (outputs | records if strict or not task.map else outputs).items():
            while not _shows(_looks(run.plan.path(path)), wanted, may_be_gone):
                if (waited := time.monotonic() - started) > LONGEST_CACHE:
                    return
                if not told and waited > SHORT:
                    run.say(printable(f"waiting for the shared disk to show {path}, which {task.id} wrote"))
                    told = True
                time.sleep(0.1)
    if names and batch is None:
        files.replace(f"{folder}/{seen}", b"")


def _shows(looks: tuple[int, int] | None, wanted: list[int], may_be_gone: bool) -> bool:
    return may_be_gone if looks is None else looks[0] > wanted[0] or list(looks) == wanted


def _looks(path: str) -> tuple[int, int] | None:
    try:
        status = os.lstat(path)
    except OSError:
        return None
    return status.st_mtime_ns, 0 if os.path.isdir(path) else status.st_size


def _tree(top: str) -> Iterator[str]:
    yield top
    for folder, folders, names in os.walk(top):
        yield from (f"{folder}/{name}" for name in (*folders, *names))
