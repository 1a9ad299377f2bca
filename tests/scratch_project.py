"""Building and running small workflows in a scratch folder."""

import os
import signal
import subprocess
import sys
import time
from contextlib import chdir, suppress
from dataclasses import dataclass
from pathlib import Path

import pytest
import yaml

from horus_compile.api import Refused, check_workflow, compile_workflow

ROOT = Path(__file__).parent.parent
PLANS = {"make": "Makefile", "snakemake": "Snakefile"}
PATIENCE = 180


def ports(specs):
    """`{"raw": "in.txt", "parts": "out/parts/", "n": {...}}`: a final slash makes a folder, and `.json` a JSON file."""

    def port(name, spec):
        if isinstance(spec, dict):
            return {"id": name, "path": name, **spec}
        kind = "folder" if spec.endswith("/") else "json" if spec.endswith(".json") else "file"
        return {"kind": kind, "id": name, "path": spec}

    return [port(name, spec) for name, spec in (specs or {}).items()]


def task(id, command, inputs=None, outputs=None, **more):
    """A shell task that notes its id in $TRACE. With `over`, a map."""
    return {
        "kind": "horus_map" if "over" in more else "horus_task",
        "id": id,
        "name": id,
        "inputs": ports(inputs),
        "outputs": ports(outputs),
        "runtime": {"kind": "command", "command": f'printf "%s\\n" ${{task.id}} >> "$TRACE"\n{command}'},
        "executor": {"kind": "shell"},
        **more,
    }


def over(input_id, item="item", **more):
    return {"input_id": input_id, "as": item, **more}


def edge(source, target, **more):
    """`edge("a.out", "b.in")`, or `edge("a", "b")` to only order."""
    (source, _, output), (target, _, input) = source.partition("."), target.partition(".")
    ends = {"source_output": output, "target_input": input} if output else {}
    return {"source": source, "target": target, **ends, **more}


def workflow(*tasks, **more):
    return {"kind": "horus_workflow", "name": "test", "tasks": list(tasks), **more}


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.01)


def as_on_a_terminal():
    """A test run that was started with `&` or `nohup` ignores these signals, and so would all that it starts."""
    for number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)


@dataclass
class Result:
    status: int
    output: str
    trace: list  # the lines that bodies added to $TRACE, in order

    @property
    def ran(self):
        return sorted(self.trace)


class Project:
    def __init__(self, tmp_path, engine="make", folder="work"):
        self.folder, self.trace, self.engine = tmp_path / folder, tmp_path / "trace", engine
        self.folder.mkdir(parents=True, exist_ok=True)
        self.trace.touch()
        self.document = "wf.yaml"
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        self.env = {**os.environ, "TRACE": str(self.trace), "PATH": path}
        self.env.pop("MAKEFLAGS", None)
        self.started = []

    def __enter__(self):
        # Bodies name it, so it is in their fingerprints, also for the commands that a test calls in its own process.
        os.environ["TRACE"] = self.env["TRACE"]
        return self

    def __exit__(self, *_):
        for process in self.started:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def __truediv__(self, name):
        return self.folder / name

    def write(self, files):
        for name, content in files.items():
            (self / name).parent.mkdir(parents=True, exist_ok=True)
            (self / name).write_bytes(content if isinstance(content, bytes) else content.encode())

    def define(self, *tasks, **more):
        self.write({self.document: yaml.safe_dump(workflow(*tasks, **more), sort_keys=False, width=1000)})

    def read(self, name):
        return (self / name).read_text()

    def names(self, folder):
        return sorted(os.listdir(self / folder))

    def snapshot(self):
        """Every file but the engine's own, with its time and bytes."""
        paths = [path for path in self.folder.rglob("*") if path.is_file() and ".snakemake" not in path.parts]
        return {str(path.relative_to(self.folder)): (path.stat().st_mtime_ns, path.read_bytes()) for path in paths}

    def attic(self):
        """The text of each file in the attic."""
        return sorted(path.read_text() for path in self.folder.glob(".horus/*/attic/**/*") if path.is_file())

    def traced(self):
        return self.trace.read_text().splitlines()

    def call(self, *command, fails=False, keep_trace=False):
        """`fails=None` accepts any exit status."""
        if not keep_trace:
            self.trace.write_text("")
        done = subprocess.run(
            command,
            cwd=self.folder,
            env=self.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=PATIENCE,
        )
        output = done.stdout.decode(errors="replace")
        assert fails is None or bool(done.returncode) == fails, output
        assert "horus_jobs/" not in output, output  # a traceback of the runtime
        return Result(done.returncode, output, self.traced())

    def horus(self, *arguments, fails=False):
        return self.call(sys.executable, "-m", "horus_compile", *arguments, fails=fails)

    def compile(self):
        compile_workflow(self / self.document, self / PLANS[self.engine])

    def run(self, *arguments, fails=False, jobs=2):
        """Compile, then run the plan with the bare engine."""
        self.compile()
        return self.call(self.engine, "-j", str(jobs), *arguments, fails=fails)

    def start(self, *command):
        """Start the engine, or a command, in a process group of its own. Its output goes to `self.log`."""
        if not command:
            self.compile()
        self.trace.write_text("")
        self.log = self.trace.with_name(f"log{len(self.started)}")
        with self.log.open("w") as log:
            process = subprocess.Popen(
                command or [self.engine, "-j", "2"],
                cwd=self.folder,
                env=self.env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                preexec_fn=as_on_a_terminal,
            )
        self.started.append(process)
        return process

    def refusal(self):
        """What `horus check` would print."""
        with chdir(self.folder), pytest.raises(Refused) as refused:
            check_workflow(self.document)
        return str(refused.value)
