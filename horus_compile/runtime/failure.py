"""The ways in which a job ends early."""

from __future__ import annotations


class Failure(Exception):
    """A task or slot cannot be completed. The text says why, in the user's words."""


class Refusal(Exception):
    """The run cannot start. The text says what to do."""


def describe(error: Failure | OSError) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}" if error.filename else error.strerror
    return str(error)


def printable(text: str) -> str:
    """Users' text on one line, unable to steer a terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
