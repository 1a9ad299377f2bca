"""Which line of a bash body failed, and where that stands in the document."""

from __future__ import annotations

import json

from ..disk import files
from .command import quote

TYPE_CHECKING = False
if TYPE_CHECKING:
    from horus_compile.ir import Task

    from ..state.plan import Plan

LONGEST = 120  # characters of the line that are shown


class FailedLine:
    def __init__(self, plan: Plan, task: Task) -> None:
        self.plan, self.task = plan, task
        self.lines = task.body.text.written.split("\n") if task.body.kind == "command" else []
        self.commands = [at for at, line in enumerate(self.lines) if line.strip()[:1] not in ("", "#")]
        # A trap costs a fork, as bash can then no longer become its last command. And `-E` would change a user's own.
        self.traps = len(self.commands) > 1 and not any("trap" in line and "ERR" in line for line in self.lines)
        self.shift = 0

    def watch(self, arguments: list[str], scratch: str) -> list[str]:
        """The command line, with a trap that notes each status and line that would end the shell."""
        if not self.traps:
            return arguments
        note = f'{{ case $- in *e*) echo "$? $LINENO ${{BASH_SOURCE-}}" >|{quote(f"{scratch}/line")};; esac; }} 2>&-'
        trap = f"set -E; trap {quote(note)} ERR; "
        if arguments[-2] == "-c":
            text = trap + arguments[-1]
            arguments = [*arguments[:-1], text]
        else:
            files.replace(
                arguments[-1], data := trap.encode(errors="surrogateescape") + (files.read(arguments[-1]) or b"")
            )
            text = data.decode(errors="replace")
        self.shift = text.count("\n") + 1 - len(self.lines)  # values come first, and may hold line breaks
        return arguments

    def describe(self, status: int, scratch: str) -> str:
        """Such as "wf.horus:12: samtools sort $bam", or "" if no line is to blame, as after `exit 3`."""
        if self.traps:
            noted, _, rest = (files.read(f"{scratch}/line") or b"").decode(errors="replace").partition(" ")
            number, _, source = rest.strip().partition(" ")
            files.remove(f"{scratch}/line")
            in_the_body = source in ("", "main", "environment", "bash", f"{scratch}/body.sh")
            at = int(number) - 1 - self.shift if noted == str(status) and in_the_body else -1
        else:
            at = self.commands[0] if len(self.commands) == 1 else -1
        if not 0 <= at < len(self.lines):
            return ""
        line = self.lines[at].strip()
        return f"{self._place(at, line)}: {line if len(line) <= LONGEST else line[:LONGEST] + '...'}"

    def _place(self, at: int, line: str) -> str:
        name, first = json.loads(self.plan.read("bodies.json") or b"{}").get(self.task.id, ("", 0))
        if not name:
            return f"line {at + 1}"
        text = (files.read(self.plan.path(name)) or b"").decode(errors="replace").split("\n")
        # The body starts on the line of its setting or on the next. Where escapes made its lines, all are that one.
        numbers = (number for number in (first + at + 1, first + at) if line in "".join(text[number - 1 : number]))
        return f"{name}:{min(numbers, default=first) if at == 0 else next(numbers, first)}"
