"""What `horus run` shows on a terminal, and in a pipe."""

import io
import os
import pty
import re
import subprocess
from contextlib import suppress
from types import SimpleNamespace

import pytest
from commands.screening import HORUS, release, screening, status

from horus_compile.api.figures import duration, size
from horus_compile.api.history.progress import TaskProgress
from horus_compile.api.runs.display import Display
from horus_compile.cli.styles import shortened
from horus_compile.runtime.state import events

ESCAPE = re.compile(r"\x1b\[[?\d;]*[A-Za-z]")
COLOUR = re.compile(r"\x1b\[(?:\d+;)*[349][0-8][;m]")


def on_a_terminal(project, *arguments, wait_for="", **variables):
    """All that was written. A slow item is let go once the pattern `wait_for` has been."""
    ours, theirs = pty.openpty()
    env = {name: value for name, value in project.env.items() if name != "NO_COLOR"}
    env |= {"TERM": "xterm-256color", "COLUMNS": "100", "PYTHONIOENCODING": "utf-8"} | variables
    command = [*HORUS, "run", "wf.yaml", "-j2", "--engine", project.engine, *arguments]
    process = subprocess.Popen(command, cwd=project.folder, env=env, stdout=theirs, stderr=theirs, process_group=0)
    project.started.append(process)
    os.close(theirs)
    written = b""
    with suppress(OSError):
        while data := os.read(ours, 1 << 16):
            written += data
            if re.search(wait_for, ESCAPE.sub("", written.decode(errors="replace"))) or len(written) > 100_000:
                release(project)
    os.close(ours)
    return written.decode()


def test_a_bar_while_it_runs_then_a_summary(on_both):
    screening(on_both)
    on_both.write({"ligands/caffeine.sdf": "slow\n"})
    written = on_a_terminal(on_both, wait_for="2/3.*caffeine.sdf")
    text = ESCAPE.sub("", written)
    assert re.search(r"dock +━+\S+ 2/3  2 done, \S+ s left  caffeine.sdf", text), text
    assert re.search(r"✓ dock .* 3 done\r\n", text) and re.search(r"Done in .*: 5 ran\r\n$", text)
    assert "horus: " not in text and "rule" not in text
    assert COLOUR.search(written) and written.rindex("\x1b[?25h") > written.rindex("\x1b[?25l")  # the cursor is back


def test_narrow_plain_and_without_colour(project):
    screening(project, on_item_failure="collect_all")
    project.write({"ligands/caffeine.sdf": "slow\n", "ligands/aspirin.sdf": "bad [red]\n"})
    written = on_a_terminal(project, wait_for="2/3", COLUMNS="30", NO_COLOR="1", PYTHONIOENCODING="ascii")
    assert not COLOUR.search(written) and "\\u" not in written
    lines = [line for line in re.split("[\r\n]", ESCAPE.sub("", written)) if "2/3" in line]
    assert lines and all(len(line) <= 30 for line in lines)
    assert "| docking bad [red]" in written and "`horus logs wf.yaml --failed`" in written


def test_a_run_outlives_its_terminal(project):
    screening(project)
    project.write({"ligands/caffeine.sdf": "slow\n"})
    ours, theirs = pty.openpty()
    env = project.env | {"TERM": "xterm"}
    process = subprocess.Popen([*HORUS, "run", "wf.yaml"], cwd=project.folder, env=env, stderr=theirs, process_group=0)
    project.started.append(process)
    os.close(theirs)
    while b"tasks" not in os.read(ours, 1 << 16):
        continue
    os.close(ours)
    release(project)
    assert process.wait(60) == 0 and status(project)["state"] == "succeeded"


@pytest.mark.parametrize(("arguments", "variables"), [(["--no-tui"], {}), ([], {"TERM": "dumb"})])
def test_plain_lines_on_request(project, arguments, variables):
    screening(project)
    written = on_a_terminal(project, *arguments, **variables)
    assert "\x1b" not in written and "horus: running dock (3 of 3 slots)" in written


def test_a_pipe_hears_of_a_long_map_ever_more_rarely(monkeypatch, capsys):
    clock = SimpleNamespace(now=1000)
    fake = SimpleNamespace(time=lambda: clock.now, monotonic=lambda: clock.now)
    monkeypatch.setattr("horus_compile.api.runs.display.time", fake)
    display, dock = Display(), TaskProgress("dock")
    dock.add({"event": "start", "slot": "", "time": 1000, "slots": 110, "stale": 100})
    for clock.now in range(1001, 1041):
        dock.add({"event": "complete", "slot": str(clock.now), "time": clock.now})
        display.update(SimpleNamespace(tasks={"dock": dock}), [])
    assert capsys.readouterr().err.splitlines() == [
        "horus: dock: 5 done, 10 skipped, 1 min 35 s left",
        "horus: dock: 15 done, 10 skipped, 1 min 25 s left",
        "horus: dock: 35 done, 10 skipped, 1 min 05 s left",
    ]


def test_figures_round_into_the_next_unit():
    assert list(map(duration, [0.9996, 9.96, 59.6, 3599.6, 200_000])) == [
        "1.0 s",
        "10 s",
        "1 min 00 s",
        "1 h 00 min",
        "2 days",
    ]
    assert list(map(size, [0, 999, 999_960])) == ["0 B", "999 B", "1.0 MB"]


@pytest.mark.parametrize(
    "pattern", ["{}_" + "x" * 40, "x" * 40 + "_{}", "x" * 30 + "_{}_" + "x" * 30, "x" * 12 + "{}" + "x" * 30]
)
def test_long_names_keep_what_tells_them_apart(pattern):
    short, left, right = shortened(["short", pattern.format("left"), pattern.format("right")], 20, "…")
    assert short == "short" and "left" in left and "right" in right and len(left) <= 20


def test_an_event_that_is_read_while_it_is_written_is_not_lost(tmp_path, monkeypatch):
    class Growing(io.FileIO):
        def readlines(self, _):
            monkeypatch.undo()
            line = self.readline()
            return [line[:9], line[9:]]

    log = events.Events(str(tmp_path))
    log.emit("begin")
    monkeypatch.setattr(events, "open", Growing, raising=False)
    assert [event["event"] for _ in range(2) for some in log.news() for event in some] == ["begin"]
