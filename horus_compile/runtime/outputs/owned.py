"""Files that we write among the user's own: root values, and the items of a list."""

from __future__ import annotations

import json
import os
from functools import cached_property

from ..disk import files, looks
from ..disk.names import digest_of
from ..state.locks import Lock

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..state.plan import Plan
    from .attic import Attic


class Owned:
    """A ledger of `path: [digests that we may have left there]` tells our files from theirs."""

    def __init__(self, plan: Plan, name: str, attic: Attic) -> None:
        self.plan, self.attic = plan, attic
        self.name = digest_of(name)
        self.ledger = f"{plan.layout.owned}/{self.name}.json"

    def write(self, wanted: dict[str, bytes], prune: bool = False) -> None:
        """Files that are right already stay untouched, since a body may be reading them."""
        lock = Lock(self.plan, f"owned-{self.name}")
        lock.take(float("inf"))
        try:
            self._write(wanted, prune)
        finally:
            lock.release()

    def withdraw(self) -> None:
        """Take away the files of a folder of items, so that the task which makes the folder around it starts clean."""
        for folder in {os.path.dirname(self.plan.path(name)) for name in read_ledger(self.ledger)}:
            self.write({}, prune=True)
            files.remove_if_empty(folder)

    @cached_property
    def _others(self) -> list[dict[str, list[str]]]:
        return [read_ledger(f"{layout.owned}/{self.name}.json") for layout in self.plan.layout.others()]

    def _by_another(self, name: str, present: bytes) -> bool:
        """Whether another document of this folder wrote it."""
        return any(digest_of(present) in ledger.get(name, ()) for ledger in self._others)

    def _write(self, wanted: dict[str, bytes], prune: bool) -> None:
        before = read_ledger(self.ledger)
        after = {name: [digest_of(data)] for name, data in wanted.items()}
        # Noted first, so that a kill midway leaves no file of ours looking like the user's.
        both = {name: list({*before.get(name, ()), *after.get(name, ())}) for name in {**before, **after}}
        if both != before:
            files.replace(self.ledger, json.dumps(both).encode())
        for name in both if prune else wanted:
            path = self.plan.path(name)
            present = None if looks.isdir(path) else files.read(path)
            if present is not None and present == wanted.get(name):
                continue
            if present is not None and (digest_of(present) in before.get(name, ()) or self._by_another(name, present)):
                os.unlink(path)
            elif looks.lexists(path):
                self.attic.take(path, "not as we wrote it")
            if name in wanted:
                files.replace(path, wanted[name])
        if (kept := after if prune else {**before, **after}) != both:
            files.replace(self.ledger, json.dumps(kept).encode())


def read_ledger(path: str) -> dict[str, list[str]]:
    try:
        return dict(json.loads(files.read(path) or b"{}"))
    except (ValueError, TypeError, PermissionError):
        return {}
