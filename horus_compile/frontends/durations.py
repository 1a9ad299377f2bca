"""Lengths of time, as documents write them."""

from __future__ import annotations

import re

SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
PIECE = r"([0-9]+(?:\.[0-9]+)?) ?(ms|s|m|h|d)"
LONGEST = 3650 * 86400


def parse_duration(written: object) -> float:
    """Seconds, from a number of them or from text such as `90s`, `1h30m` or `01:30:00`."""
    text = str(written).strip().lower()
    seconds = 0.0
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", text):
        seconds = float(text)
    elif clock := re.fullmatch(r"([0-9]+):([0-5][0-9]):([0-5][0-9])", text):
        seconds = float(clock[1]) * 3600 + int(clock[2]) * 60 + int(clock[3])
    elif re.fullmatch(f"({PIECE} ?)+", text):
        seconds = sum(float(amount) * SECONDS[unit] for amount, unit in re.findall(PIECE, text))
    if not 0 < seconds <= LONGEST:
        raise ValueError(f"`{written}` is not a length of time such as 30s, 10m or 2h")
    return seconds
