"""Counts, durations and sizes, as people read them."""

from __future__ import annotations

from horus_compile.runtime.disk.names import size_text


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def count_list(*counts: tuple[int, str]) -> str:
    """`3 done, 1 failed`, without the counts that are nought."""
    return ", ".join(f"{count:,} {what}" for count, what in counts if count)


def some_of(names: list[str], most: int = 3) -> str:
    """`a, b, c and 97 more`."""
    return ", ".join(names[:most]) + f" and {len(names) - most:,} more" if len(names) > most + 1 else ", ".join(names)


def duration(seconds: float) -> str:
    if seconds < 0.9995:
        return f"{max(seconds, 0) * 1000:.0f} ms"
    if seconds < 9.95:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    if hours >= 48:
        return f"{hours // 24} days"
    return f"{hours} h {minutes:02} min" if hours else f"{minutes} min {rest:02} s" if minutes else f"{rest} s"


def memory(megabytes: float) -> str:
    """In the units of `memory_gb`, of which one is 1,024 of these."""
    return f"{megabytes:.0f} MB" if megabytes < 1000 else f"{megabytes / 1024:.1f} GB"


size = size_text
