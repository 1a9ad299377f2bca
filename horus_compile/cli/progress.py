"""The live display of a run on a terminal. Rich is imported once the engine is under way, so nothing waits for it."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from horus_compile.api.figures import counted, duration
from horus_compile.api.runs.display import Display, summary
from horus_compile.cli.styles import COLOUR_OF, bold, dim, logs_hint, shortened, show, width_of
from horus_compile.runtime.disk.failure import printable

if TYPE_CHECKING:
    from rich.console import OverflowMethod, RenderableType
    from rich.live import Live
    from rich.text import Text

    from horus_compile.api.history.progress import Progress, TaskProgress
    from horus_compile.runtime.state.events import Event

MARKS = {"ran": "✓", "failed": "✗", "dropped": "!", "held back": "!", "left waiting": "-"}
PLAIN_MARKS = MARKS | {"ran": "+", "failed": "x"}
ENDINGS = {"skipped": "skipped: its inputs came out the same", "blocked": "held back by a task before it"}
WIDEST_BAR, NARROWEST_BAR = 30, 8


def _why(task: TaskProgress) -> str:
    """Why it runs again. A first run needs no reason."""
    return "" if task.first else printable(task.reason)


def _item(slot: str, start: Event) -> str:
    """A sheet's key says more than the number of its row."""
    item: str = start.get("item") or slot
    return slot if item.startswith("row ") and not slot.isdecimal() else item


class LiveDisplay(Display):
    live = True
    interval = 0.2

    def __init__(self, document: str) -> None:
        super().__init__()
        self.document = document
        self.screen: Live | None = None

    def open(self, progress: Progress) -> None:
        from rich.console import Console
        from rich.live import Live

        self.console = Console(stderr=True, highlight=False)
        self.plain = self.console.options.ascii_only
        self.widest = max(self.console.width // 3, 8)
        names = shortened(list(map(printable, progress.tasks)), self.widest, "~" if self.plain else "…")
        self.names, self.name_width = dict(zip(progress.tasks, names, strict=True)), width_of(names)
        self.screen = Live(
            console=self.console, auto_refresh=False, transient=True, redirect_stdout=False, redirect_stderr=False
        )
        self.screen.start()

    def write(self, text: str) -> None:
        with self._while_there():
            self.console.out(text, end="")

    @contextmanager
    def _while_there(self) -> Iterator[None]:
        """A run outlives its terminal, if the user has arranged for that."""
        try:
            yield
        except OSError:
            self.console.quiet = True

    def update(self, progress: Progress, ended: list[TaskProgress]) -> None:
        from rich.console import Group
        from rich.text import Text

        assert self.screen
        now = time.time()
        active = [task for task in progress.tasks.values() if task.state == "running"]
        room = max(self.console.height - 3, 1)
        lines = [self._active(task, now) for task in active[:room]]
        finished = sum(bool(task.ended) for task in progress.tasks.values())
        footer = f"{finished:,} of {counted(len(progress.tasks), 'task')}, {duration(max(now - progress.began, 1))}"
        footer += f"; {len(active) - room:,} more running" if len(active) > room else ""
        with self._while_there():
            self.screen.update(Group(*lines, Text(footer, "dim", no_wrap=True)), refresh=not ended)
            if ended:
                self.console.print(Text("\n").join(map(self._ended, ended)), soft_wrap=True)

    def _head(self, mark: str, colour: str, task: TaskProgress) -> Text:
        from rich.text import Text

        name = Text(self.names.get(task.task) or printable(task.task))
        name.truncate(min(max(self.name_width, name.cell_len), self.widest), overflow=self._overflow, pad=True)
        return Text.assemble((mark, colour), " ", name, "  ", no_wrap=True, overflow=self._overflow)

    @property
    def _overflow(self) -> OverflowMethod:
        return "crop" if self.plain else "ellipsis"

    def _ended(self, task: TaskProgress) -> Text:
        state = "dropped" if task.state == "ran" and task.tally["dropped"] else task.state
        line = self._head((PLAIN_MARKS if self.plain else MARKS).get(state, "-"), COLOUR_OF.get(state, "dim"), task)
        if task.state not in MARKS:
            return line.append(ENDINGS.get(task.state, task.state), "dim")
        what = task.counts() or "no slots" if task.has_slots else _why(task)
        return line.append(f"{duration(task.ended - task.started):>6}  ").append(what, "" if task.has_slots else "dim")

    def _active(self, task: TaskProgress, now: float) -> RenderableType:
        from rich.progress_bar import ProgressBar
        from rich.spinner import Spinner
        from rich.text import Text

        frames = Spinner("line" if self.plain else "dots").frames
        line = self._head(frames[int(now / self.interval) % len(frames)], "cyan", task)
        if not task.slots:
            what = ", ".join(f"round {slot}" for slot in task.active) if task.has_slots else _why(task)
            return line.append(f"{duration(max(now - task.started, 0)):>6}  ").append(printable(what), "dim")
        finished = task.slots - task.slots_left
        fraction, progress = f"{finished:,}/{task.slots:,}".rjust(2 * len(f"{task.slots:,}") + 1), task.progress(now)
        # Sized for the longest that the words will get, so that the bar does not jitter.
        width = min(WIDEST_BAR, self.console.width - line.cell_len - len(fraction) - max(len(progress), 34) - 3)
        if width >= NARROWEST_BAR:
            bar = ProgressBar(task.slots, finished, width, complete_style="red" if task.failed else "cyan")
            drawn = Text.assemble(*((piece.text, piece.style or "") for piece in self.console.render(bar)))
            drawn.truncate(width, pad=True)
            line.append_text(drawn).append(" ")
        line.append(f"{fraction}  {progress}")
        items = printable("  " + ", ".join(_item(slot, start) for slot, start in list(task.active.items())[:4]))
        return line.append(items, "dim") if line.cell_len + 12 < self.console.width else line

    def close(self) -> None:
        if self.screen:
            with self._while_there():
                self.screen.stop()

    def sum_up(self, progress: Progress) -> None:
        line = summary(progress)
        hint = [dim(logs_hint(self.document))] if any(task.failed for task in progress.tasks.values()) else []
        with self._while_there():
            show([bold(line[0].upper() + line[1:]), *hint], err=True)
