"""Safe, distinct file names for users' text."""

from __future__ import annotations

import re
from functools import cache
from hashlib import sha256

LONGEST = 120  # bytes, leaving room for a suffix within the 255 of most file systems
UNSAFE = re.compile(r"^[. ]|^-(?![0-9])|[. ]$|[^\w.\-+=@,%()\[\] ]")


def digest_of(text: str | bytes) -> str:
    return sha256(text.encode(errors="surrogatepass") if isinstance(text, str) else text).hexdigest()[:32]


def is_safe(key: str) -> bool:
    return bool(key) and not UNSAFE.search(key) and len(key.encode()) <= LONGEST


def hashed_name(key: str) -> str:
    readable = re.sub(r"[^A-Za-z0-9_.]+", "_", key)[:40].strip("._") or "item"
    return f"{readable}-{digest_of(key)[:12]}"


def slot_names(keys: list[str]) -> list[str]:
    """A folder name for each of some distinct keys, distinct even where the disk ignores case or accents' form."""
    names = [key if is_safe(key) else hashed_name(key) for key in keys]
    while True:
        folded = [name.lower() if name.isascii() else _fold(name) for name in names]
        if len(set(folded)) == len(names):
            return names
        seen: set[str] = set()
        clashes = {name for name in folded if name in seen or seen.add(name)}  # type: ignore[func-returns-value]
        names = [
            hashed_name(key) if fold in clashes else name for key, name, fold in zip(keys, names, folded, strict=True)
        ]


def _fold(name: str) -> str:
    from unicodedata import normalize

    return normalize("NFD", name).casefold()


@cache
def task_file(task_id: str) -> str:
    """Depends on the id alone, so that adding a task never moves another's records."""
    plain = len(task_id) <= LONGEST and task_id.isascii() and task_id.replace("_", "a").replace("-", "a").isalnum()
    return task_id if plain and task_id == task_id.lower() and task_id[0] != "-" else hashed_name(task_id)


def column_name(name: str) -> str:
    """What is left of a sheet's column name once case and spacing are ignored."""
    return " ".join(name.split()).casefold()


def size_text(count: float) -> str:
    """A number of bytes, in the unit that suits it."""
    for unit in ("B", "kB", "MB", "GB", "TB"):
        if count < 999.95 or unit == "TB":
            break
        count /= 1000
    return f"{count:.0f} B" if unit == "B" else f"{count:.1f} {unit}"
