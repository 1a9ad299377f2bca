"""Reading a document's text."""

from __future__ import annotations

from pathlib import Path

from horus_compile.diagnostics import Refused, Source, Span

LARGEST_DOCUMENT = 32 * 2**20


def read_source(path: Path) -> Source:
    whole = Span(Source(str(path), ""))
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(LARGEST_DOCUMENT + 1)
    except OSError as error:
        raise Refused.because(f"cannot read `{path}`: {error.strerror}", span=whole) from None
    except UnicodeDecodeError as error:
        raise Refused.because(f"`{path}` is not UTF-8 text ({error.reason})", "save it as UTF-8", whole) from None
    if len(text) > LARGEST_DOCUMENT:
        message = f"`{path}` is larger than the limit of {LARGEST_DOCUMENT // 2**20} MiB"
        raise Refused.because(message, "keep data in files of its own, and map over them", whole)
    return Source(str(path), text)
