"""The JSON Lines of what happens in a run."""

from __future__ import annotations

import os
import time

from ..disk import files
from ..disk.json_lines import line_of, parsed, whole_lines
from .layout import RunLayout

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    Event = dict[str, Any]

CHUNK = 1 << 22  # bytes read at once


class Events:
    def __init__(self, run_folder: str) -> None:
        self.folder = RunLayout(run_folder).events
        self.run = os.path.basename(run_folder)
        self._descriptor: int | None = None
        self._read_to: dict[str, int] = {}

    def emit(self, event: str, task: str = "", slot: str = "", **facts: object) -> None:
        """A slot's correlation id extends its task's, which extends the run's."""
        parent = f"{self.run}:{task}" if slot else self.run if task else None
        correlation = f"{parent}:{slot or task}" if task else self.run
        line = {"event": event, "time": round(time.time(), 4), "id": correlation, "parent": parent}
        if self._descriptor is None:
            # A file for each machine: appends from several are not atomic on a shared disk.
            self._descriptor = files.append_to(f"{self.folder}/{files.HOST}.jsonl")
        files.write_all(self._descriptor, line_of({**line, "task": task, "slot": slot, **facts}))

    def read(self, *kinds: str) -> Iterator[Event]:
        starts = tuple(b'{"event":"%b"' % kind.encode() for kind in kinds) or b"{"
        for name in files.names_in(self.folder):
            with open(f"{self.folder}/{name}", "rb") as file:
                for lines in whole_lines(file):
                    yield from filter(None, parsed([line for line in lines if line.startswith(starts)]))

    def news(self) -> Iterator[list[Event]]:
        """What has been added since the last call, some at a time. A line still being written waits for the next."""
        while True:
            events: list[Event] = []
            for name in (hosts := files.names_in(self.folder)):
                with open(f"{self.folder}/{name}", "rb") as file:
                    start = file.seek(self._read_to.get(name, 0))
                    lines = next(whole_lines(file, CHUNK // len(hosts) + 1), [])
                self._read_to[name] = start + sum(map(len, lines))
                events += filter(None, parsed(lines))
            if not events:
                return
            yield sorted(events, key=lambda event: event["time"]) if len(hosts) > 1 else events
