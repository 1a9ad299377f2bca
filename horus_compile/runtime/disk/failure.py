"""The ways in which a job ends early."""

from __future__ import annotations

MOST_PROBLEMS = 20


class Failure(Exception):
    """A task or slot cannot be completed. The text says why, in the user's words."""

    @classmethod
    def listing(cls, problems: list[str]) -> Failure:
        """A line for each of the first problems, and a count of the rest."""
        more = [f"... and {len(problems) - MOST_PROBLEMS:,} more"] if len(problems) > MOST_PROBLEMS else []
        return cls("\n".join(problems[:MOST_PROBLEMS] + more))


class Refusal(Exception):
    """The run cannot start. The text says what to do."""


def describe(error: Failure | Refusal | OSError) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}" if error.filename else error.strerror
    return str(error)


def printable(text: str) -> str:
    """Users' text on one line, unable to steer a terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
