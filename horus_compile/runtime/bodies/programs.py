"""The outside programs that place a body: finding them, asking them, and having them build."""

from __future__ import annotations

import os
from contextlib import contextmanager

from ..disk import files
from ..disk.failure import Failure, printable
from ..state.locks import Lock
from .processes import SIDE_VARIABLE, run_body

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Mapping, Sequence
    from subprocess import CompletedProcess

    from ..state.plan import Plan
    from ..state.run import Run

# Each family with the programs that can stand in for one another, and the key that names another.
FAMILIES = {
    "conda": (("conda", "mamba", "micromamba"), "conda"),
    "uv": (("uv",), "uv"),
    "docker": (("docker", "podman"), "exe"),
    "apptainer": (("singularity", "apptainer"), "exe"),
}
# In an interactive shell these programs are functions, and only the variables lead to the files.
SHELL_FUNCTIONS = {"conda": ("CONDA_EXE", "MAMBA_EXE")}


class MissingProgram(Failure):
    pass


def locate(plan: Plan, name: str, path: str | None = None) -> str | None:
    """A name with a slash starts at the document's folder."""
    from shutil import which

    found = which(plan.path(os.path.expanduser(name)) if "/" in name else name, path=path)
    return found and os.path.abspath(found)


def find_program(plan: Plan, family: str, named: str | None) -> str:
    names, key = FAMILIES[family]
    if named and named not in names:
        if found := locate(plan, named):
            return found
        raise MissingProgram(f"its `{key}` names the program `{named}`, which is not installed, or not on PATH")
    for name in filter(None, [named, *names, *map(os.environ.get, SHELL_FUNCTIONS.get(family, ()))]):
        if found := locate(plan, name):
            return found
    wanted = " or ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
    raise MissingProgram(f"it needs {wanted}, which is not on PATH; install it, or give its path as `{key}`")


def ask(arguments: Sequence[str], variables: Mapping[str, str] | None = None, text: str = "") -> CompletedProcess[str]:
    from subprocess import run

    return run(arguments, input=text, capture_output=True, errors="surrogateescape", env=variables)


class Builder:
    """Runs the commands that make one environment or image, into one log."""

    def __init__(self, run: Run, what: str, name: str, variables: Mapping[str, str]) -> None:
        self.run, self.what = run, what
        self.log = f"{run.plan.layout.environments}/{name}.log"
        self.failed = f"{run.layout.builds}/{name}.failed"
        # Marked as this run's, so that a builder ends with its run as a body does.
        self.variables = {**variables, SIDE_VARIABLE: f"/{run.id}-{files.WRITER}-build"}

    @contextmanager
    def turn(self, lock: str) -> Iterator[None]:
        """The commands inherit the lock, so one that outlives a killed job still keeps the next builder out."""
        held = Lock(self.run.plan, f"build-{lock}")
        try:
            os.set_inheritable(held.descriptor, True)
            held.take(float("inf"))
            if earlier := files.read(self.failed):
                raise Failure(os.fsdecode(earlier))
            yield
        finally:
            held.release()

    def build(self, commands: Iterable[list[str]]) -> None:
        """A failure stands for the rest of the run: eighty tasks must not each try the same solve."""
        self.run.say(printable(f"building {self.what} (log: {self.run.plan.shown(self.log)})"))
        files.remove(self.log)
        try:
            for command in commands:
                self.call(command, "built")
        except Failure as failure:
            files.replace(self.failed, os.fsencode(str(failure)))
            raise

    def call(self, command: list[str], done: str) -> None:
        log = files.append_to(self.log)
        try:
            ending = run_body(command, self.variables, self.run.plan.root, log, None)
        finally:
            os.close(log)
        if ending.failed:
            from ..state.reporting import tail

            lines = [f"  | {line}" for line in tail(self.log)]
            head = f"{self.what} could not be {done}: `{os.path.basename(command[0])}` gave {ending}"
            raise Failure("\n".join([head, *lines, f"  full log: {self.run.plan.shown(self.log)}"]))
