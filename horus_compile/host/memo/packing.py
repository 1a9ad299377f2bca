"""An output and the services that its call registered, as a record's data and back."""

from __future__ import annotations

import os
import pickle
from binascii import a2b_base64, b2a_base64
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

from horus_compile.host.digests import Digester
from horus_compile.runtime.disk import files
from horus_compile.runtime.disk.names import digest_of
from horus_compile.runtime.typed_steps.records import LIVE, WHOLE, TypedRecords, data_of, slot_of
from horus_compile.typed.pickling import dumps, is_storable

if TYPE_CHECKING:
    from horus_compile.runtime.state.records import CallData, Record

LARGEST_INLINE = 2048  # bytes. A larger pickle gets a file, so that a scan need not read it


class Unreadable(Exception):
    """A record's value cannot be loaded, which is as good as having no record."""


@dataclass
class Stored:
    output: Any  # None if it was live. Of a whole map, a dict of its items' outputs
    services: dict[str, Any]  # those that were not live
    # The objects in both that the call was given and handed on, each with its digest as it was given.
    borrowed: list[tuple[Any, bytes]] = field(default_factory=list)


def token() -> str:
    return LIVE + os.urandom(16).hex()


def pack(
    output: Any, services: Mapping[str, Any], given: Mapping[int, bytes], path: str, root: str, by_field: bool
) -> CallData:
    """Returns a record's data. What does not pickle is left out, with a token for its digest.

    `given` has the digests of the objects that the call was given, by id. A large pickle goes to `path`, and `root` is
    the project's folder.
    """
    stored, kept = output, services
    try:
        blob = dumps((stored, kept), faithful=True)
    except Exception:
        stored = output if is_storable(output, faithful=True) else None
        kept = {name: service for name, service in services.items() if is_storable(service, faithful=True)}
        blob = dumps((stored, kept))
    digester = Digester()
    data: CallData = {}
    if stored is not None and by_field:
        data["digests"] = digester.table(output)
    else:
        data["digests"] = {WHOLE: token() if stored is None else digester.whole(output)}
    if services:
        data["services"] = {str(name): Digester().whole(kept[name]) if name in kept else token() for name in services}
    if (kept or not given.keys().isdisjoint(digester.known)) and (borrowed := _Borrowed(given).within((stored, kept))):
        blob, data["borrows"] = dumps((stored, kept, borrowed)), True
    paths = (each for each in digester.objects if isinstance(each, PurePath))  # a pickle may hold one in pieces
    if os.fsencode(root) in blob or any(str(each).startswith(root) for each in paths):
        data["root"] = root
    if len(blob) <= LARGEST_INLINE:
        data["pickle"] = b2a_base64(blob, newline=False).decode()
    else:
        files.replace(path, blob, 0o600)
        data["file"] = digest_of(blob)
    return data


class _Borrowed(Digester):
    """Finds the outermost of the given objects in a value."""

    def __init__(self, given: Mapping[int, bytes]) -> None:
        super().__init__()
        self.given = given
        self.found: dict[int, tuple[Any, bytes]] = {}

    def within(self, value: Any) -> list[tuple[Any, bytes]]:
        self.whole(value)
        return list(self.found.values())

    def of(self, value: Any) -> bytes:
        if (digest := self.given.get(id(value))) is None:
            return super().of(value)
        self.found[id(value)] = value, digest
        return digest


def unpack(records: TypedRecords, record: Record | None) -> Stored:
    try:
        assert record
        data, path = data_of(record), records.value_file(record["slot"])
        blob = (files.read(path) or b"") if "file" in data else a2b_base64(data["pickle"])
        if "file" in data and digest_of(blob) != data["file"]:
            raise ValueError(f"{path} is not as it was written")
        return Stored(*pickle.loads(blob))
    except Exception as error:
        raise Unreadable(f"{type(error).__name__}: {error}") from error


def unpack_task(records: TypedRecords) -> Stored:
    """Loads the output of a whole task or map."""
    if not records.mapped:
        return unpack(records, records.own)
    whole = Stored({}, {})
    for key in data_of(records.own)["keys"]:
        item = unpack(records, records.items.get(slot_of(key)))
        whole.output[key] = item.output
        whole.services |= item.services
        whole.borrowed += item.borrowed
    return whole
