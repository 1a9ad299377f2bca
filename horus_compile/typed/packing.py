"""An output and the services that its call registered, as a record's data and back."""

from __future__ import annotations

import os
import pickle
from binascii import a2b_base64, b2a_base64
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from horus_compile.runtime import files
from horus_compile.runtime.names import digest_of
from horus_compile.runtime.typed_units import LIVE, WHOLE
from horus_compile.typed.digests import digest, table
from horus_compile.typed.pickling import dumps, is_storable

if TYPE_CHECKING:
    from horus_compile.runtime.records import Record

LARGEST_INLINE = 2048  # bytes. A larger pickle gets a file, so that a scan need not read it


class Unreadable(Exception):
    """A record's value cannot be loaded, which is as good as having no record."""


def token() -> str:
    return LIVE + os.urandom(16).hex()


def pack(output: Any, services: Mapping[str, Any], path: str, by_field: bool) -> dict[str, Any]:
    """What does not pickle is left out, and has a token for its digest. A large pickle goes to `path`."""
    stored, kept = output, services
    try:
        blob = dumps((stored, kept))
    except Exception:
        stored = output if is_storable(output) else None
        kept = {name: service for name, service in services.items() if is_storable(service)}
        blob = dumps((stored, kept))
    data: dict[str, Any] = {}
    if stored is not None and by_field:
        data["digests"] = table(output)
    else:
        data["digests"] = {WHOLE: token() if stored is None else digest(output)}
    if services:
        data["services"] = {str(name): digest(kept[name]) if name in kept else token() for name in services}
    if len(blob) <= LARGEST_INLINE:
        data["pickle"] = b2a_base64(blob, newline=False).decode()
    else:
        files.replace(path, blob, 0o600)
        data["file"] = digest_of(blob)
    return data


def unpack(record: Record | None, path: str) -> tuple[Any, dict[str, Any]]:
    """The output, or None if it was live, and the services that were not."""
    try:
        assert record
        data = record["data"]
        blob = (files.read(path) or b"") if "file" in data else a2b_base64(data["pickle"])
        if "file" in data and digest_of(blob) != data["file"]:
            raise ValueError(f"{path} is not as it was written")
        output, services = pickle.loads(blob)
    except Exception as error:
        raise Unreadable(f"{type(error).__name__}: {error}") from error
    return output, services
