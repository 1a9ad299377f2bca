"""Whether a file that a body names as a word, and that changed while it ran, was changed by the body or by the user.

Nothing on disk tells. Taking the user's edit for the body's would leave a stale result, so doubt counts as an edit.
"""

from __future__ import annotations

import os
import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from horus_compile.ir import Task

    from ..state.plan import Plan
    from ..state.records import Record
    from .inputs import Observation

SCRIPT_SUFFIXES = (".py", ".sh", ".bash", ".r", ".pl", ".awk", ".jl", ".rb", ".js", ".m", ".tcl", ".sed", ".sql")
# The usual ways of writing to a file without a redirection.
WRITING = (
    r"\b(tee|touch|truncate|mv|rm)\s[^;&|<\n]*NAME",
    r"\b(cp|install|ln|rsync)\s[^;&|\n]*NAME['\"]?[ \t]*($|[;&|)\n])",
    r"\b(sed|perl)\s(.*\s)?(-[A-Za-z]*i|--in-place).*NAME",
    r"(\s-o|--[\w-]*(out|log)[\w-]*|\bof)[ =]\S*NAME",
    r"NAME['\"], *(mode=)?['\"][wa]",
)


class NamedFiles:
    """Of one worker. Files go by their parts of the fingerprint, `file PATH`."""

    def __init__(self, plan: Plan, task: Task) -> None:
        self.plan, self.task = plan, task
        self.written: set[str] = set()  # that the body is known to write
        # Files that have changed in unit after unit, with the records that take that for the body's doing.
        self.streaks: dict[str, list[Record]] = {}

    def by_products(
        self, changed: list[str], before: Observation, after: Observation, record: Record, again: bool
    ) -> list[str]:
        """Those of the `changed` parts that are the body's doing. `again` tells that its last run was disturbed too."""
        found = []
        for part in (part for part in changed if part.startswith("file ")):
            if self._is_by_product(part, before, after, again):
                self.written.add(part)
                found.append(part)
            elif part in self.streaks and self._is_by_product(part, before, after, again=True):
                self.streaks[part].append(record)
                found.append(part)
            else:
                self.streaks.setdefault(part, [])
        return found

    def refuted(self, changed: list[str]) -> Iterator[tuple[str, Record]]:
        """A file that has stopped changing was the user's doing after all: a slow copy can outlast several units."""
        for part in self.streaks.keys() - changed:
            yield from ((part, record) for record in self.streaks.pop(part))

    def _is_by_product(self, part: str, before: Observation, after: Observation, again: bool) -> bool:
        if part in self.written or part not in before:
            return True
        path = part.removeprefix("file ")
        if path.lower().endswith(SCRIPT_SUFFIXES) or os.access(self.plan.path(path), os.X_OK):
            # People edit programs run after run. A build gives the same bytes.
            return again and part in after and before[part][0] == after[part][0]
        return again or self._says_it_writes(os.path.basename(path))

    def _says_it_writes(self, name: str) -> bool:
        body = self.task.body
        text = body.args if body.kind == "script" else body.text if body.kind in ("command", "code") else None
        words = "".join(part if isinstance(part, str) else "$" for part in text.parts) if text else ""
        word = rf"(?<![\w.-]){re.escape(name)}(?![\w.-])"
        return any(re.search(pattern.replace("NAME", word), words) for pattern in WRITING)
