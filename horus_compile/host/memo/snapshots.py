"""The digests of a value, and of each object in it, at one moment."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from pydantic import BaseModel

from horus_compile.host.digests import Digester
from horus_compile.host.memo.packing import token
from horus_compile.runtime.typed_steps.records import WHOLE
from horus_compile.typed.task import MappedOutput


class Snapshot:
    def __init__(self, value: Any) -> None:
        self.digester = digester = Digester()
        try:
            self.table = digester.table(value) if isinstance(value, BaseModel) else {WHOLE: digester.whole(value)}
        except Exception:  # something live was put into it
            self.table = {WHOLE: token()}

    def mutable(self) -> dict[int, bytes]:
        """The digests of the objects that can change, by id. Those with a hash of their own are taken not to."""
        return {
            id(each): self.digester.known[id(each)]
            for each in self.digester.objects
            if type(each).__hash__ in (None, object.__hash__) and not callable(each)
            if not isinstance(each, MappedOutput)  # no record holds one, only its items
        }

    def changed(self) -> set[bytes]:
        """The digests, as they were, of the objects that have changed since."""
        return self._differing(Digester())

    def around(self, digests: Collection[bytes]) -> set[bytes]:
        """The digests of the objects that have one of these, and of all that contain them."""
        marked = Digester()
        marked.known = {key: b"" for key, digest in self.digester.known.items() if digest in digests}
        return self._differing(marked) if marked.known else set()

    def _differing(self, other: Digester) -> set[bytes]:
        differing = set()
        for each in self.digester.objects:
            then = self.digester.known[id(each)]
            try:
                if other.of(each) == then:
                    continue
            except Exception:
                pass  # it holds something live now
            differing.add(then)
        return differing
