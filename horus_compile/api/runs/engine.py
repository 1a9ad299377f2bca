"""The engine behind `horus run`: which it is, its file, and starting it."""

from __future__ import annotations

import os
import re
import sys
from copy import copy

from horus_compile.api.documents.plans import DraftPlan, compiler_id
from horus_compile.runtime.disk import files
from horus_compile.runtime.disk.failure import Refusal
from horus_compile.runtime.engines.flags import Flags, Names
from horus_compile.runtime.engines.supervision import engine_jobs, start_engine
from horus_compile.runtime.state.run import tell

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from horus_compile.api.documents.compile import Engine
    from horus_compile.api.documents.document import Document
    from horus_compile.runtime.state.choices import Choices
    from horus_compile.runtime.state.plan import Plan
    from horus_compile.runtime.state.run import Run

SUFFIXES = {"make": ".mk", "snakemake": ".smk"}
# The options under which each engine runs no job. A short one may follow others that take no value, as in `-pn`.
QUESTIONS = {
    "make": r"-[BLRSbdeikmprsw]*[hnqtv].*|--(dry.*|just.*|recon|question|touch|version|help)",
    "snakemake": r"-[Ffkp]*[DShlntv].*|(-e|--executor=)?(dryrun|touch)|--(dry.*|touch|version|help|lint.*|list.*"
    r"|(d3)?dag(=.*)?|(rule|file)graph.*|(detailed-)?summary|print-compilation|unlock|report(=.*)?)",
}


class EngineError(Exception):
    """The engine does not take its arguments, and has said so."""


class Launcher:
    """With no `engine`, it is Make where that is installed. `arguments` are the user's own."""

    def __init__(self, engine: Engine | None, arguments: Sequence[str]) -> None:
        self.make = find_make() if engine != "snakemake" else None
        if engine == "make" and not self.make:
            raise Refusal("GNU Make is not installed; install it, or use `--engine snakemake`")
        self.engine: Engine = "make" if self.make else "snakemake"
        self.arguments, self.file = list(arguments), ""
        self.flags = Flags()

    def read_settings(self, document: Document) -> Document:
        """Reads Snakemake's flags, from its profiles too. Returns the document with what `--config` sets."""
        if self.make or not (self.arguments or os.environ.get("SNAKEMAKE_PROFILE")) or self.only_asks:
            return document
        from horus_compile.api.runs.quick_snakemake import QUICKEST
        from horus_compile.runtime.engines.snakemake_internals import parse_options

        try:
            options = parse_options([*QUICKEST, *self.arguments])
        except SystemExit:  # it has said why
            raise EngineError from None
        for objection in options.objections(document.name):
            raise Refusal(objection)
        self.flags, document = options.flags(), copy(document)
        document.settings = document.settings | self.flags.settings
        return document

    def choose(self, plan: Plan, choices: Choices) -> None:
        """Adds the work that the engine's flags choose."""
        if self.make and self.arguments:
            from horus_compile.runtime.engines.make_flags import make_flags, read_arguments

            letters, words, self.arguments = read_arguments(self.arguments)
            self.flags = make_flags(plan, letters, words)
        self.flags.apply(Names(plan, [os.curdir]), choices)

    @property
    def only_asks(self) -> bool:
        """Whether the engine will run no job: a dry run, a listing, its help."""
        return any(re.fullmatch(QUESTIONS[self.engine], word) for word in self.arguments)

    def write_file(self, document: Document, plan: Plan) -> None:
        """Its name says what it was made from and by, so one that exists is up to date."""
        folder, stem = plan.layout.engine_files, f"{plan.outline.id}-{compiler_id()[:8]}"
        self.file = f"{folder}/{stem}{SUFFIXES[self.engine]}"
        if isinstance(plan, DraftPlan) or not os.path.exists(self.file):
            from horus_compile.api.documents.compile import write_plan

            draft = plan if isinstance(plan, DraftPlan) else DraftPlan(document)
            write_plan(document, draft, self.file, self.engine)
            for note in draft.workflow.notes:
                tell(note)
            for name in files.names_in(folder):
                if name.endswith(tuple(SUFFIXES.values())) and not name.startswith(stem):
                    files.remove(f"{folder}/{name}")

    def _program(self, log: str = "") -> list[str]:
        if self.make:
            return [self.make, "-f", self.file]
        quick = [sys.executable, "-P", "-m", "horus_compile.api.runs.quick_snakemake", log]
        return [*quick, "-s", self.file, "-d", os.path.dirname(self.file)]

    def start(self, run: Run, output: int | None = None, log: str = "") -> int:
        """Returns its process id. Jobs write to `output`, and Snakemake itself to `log`."""
        command = [*self._program(log), "-j", str(engine_jobs(run)), *self.arguments]
        if self.make:
            from horus_compile.runtime.engines.make import start_make

            return start_make(run, command, self.flags.keep_going, output)
        return start_engine(run, command, {}, output)

    def ask(self, goals: list[str], jobs: int) -> int:
        """No run begins. The engine's file looks for the stale tasks itself, as it does under a bare engine."""
        from subprocess import run

        environment = {name: value for name, value in os.environ.items() if name != "HORUS_RUN"}
        command = [*self._program(), *goals, "-j", str(jobs), *self.arguments]
        return min(abs(run(command, env=environment | {"HORUS_PYTHON": sys.executable}).returncode), 1)


def find_make() -> str | None:
    """On macOS and the BSDs, GNU's is `gmake`, and `make` is another or a very old one."""
    names = ("make", "gmake") if sys.platform == "linux" else ("gmake",)
    paths = (os.path.join(folder, name) for name in names for folder in os.get_exec_path())
    return next((path for path in paths if os.path.isfile(path) and os.access(path, os.X_OK)), None)
