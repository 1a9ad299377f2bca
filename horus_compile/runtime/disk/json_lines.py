"""Reading and writing JSON Lines, in files that another process may be adding to, or that a kill has torn."""

from __future__ import annotations

import json
from itertools import takewhile
from operator import methodcaller

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import IO, Any

CHUNK = 1 << 18  # bytes

encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
_is_whole = methodcaller("endswith", b"\n")


def line_of(entry: object) -> bytes:
    return encode(entry).encode() + b"\n"


def whole_lines(file: IO[bytes], size: int = CHUNK) -> Iterator[list[bytes]]:
    """Yields some at a time. It stops at a line with no end, whose rest could follow as if it were a line."""
    while lines := file.readlines(size):
        yield (whole := list(takewhile(_is_whole, lines)))
        if len(whole) < len(lines):
            return


def parsed(lines: list[bytes]) -> list[Any]:
    """What each line holds, or None if that is no JSON."""
    try:
        if len(entries := json.loads(b"[%b]" % b",".join(lines))) == len(lines):
            return entries  # type: ignore[no-any-return]
    except (ValueError, RecursionError):
        pass
    return [parsed([line])[0] for line in lines] if len(lines) > 1 else [None] * len(lines)
