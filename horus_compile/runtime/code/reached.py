"""The parts of a fingerprint that are found only as a unit runs, and that its record therefore lists as `reached`.

They are the paths inside the values that a typed body gets, and the modules and variables of a script that is an item.
Which these are follows from the unit's other parts, so the list holds as long as those do.
"""

from __future__ import annotations

import os

from ..disk.looks import spoil_trail
from ..disk.stats import disturbed
from .modules import remove_stale_bytecode
from .paths import ABSENT, IGNORED, TypedFiles
from .task_code import code_of
from .variables import counts, variable_parts

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping

    from horus_compile.ir import Task

    from ..disk.stats import Stats
    from ..state.plan import Plan

OUTPUT, PRESENT = "output ", "present"  # the part of a path that the body wrote, which need only be there
DISTURBED = "changed while the body ran"  # equals no digest


class Reached:
    """Gives the present digests of the parts that the units of one task have reached. Each is computed once."""

    def __init__(self, plan: Plan, task: Task) -> None:
        self.files = TypedFiles(plan, ".", task.ignores)
        self._known: dict[str, str] = {}

    def now(self, then: Mapping[str, str]) -> dict[str, str]:
        spoil_trail()  # variables are no looks at the disk, and known digests need none
        self._known |= {part: self.digest(part) for part in then if part not in self._known}
        return {part: then[part] if self._known[part] == IGNORED else self._known[part] for part in then}

    def digest(self, part: str, stats: Stats | None = None) -> str:
        kind, _, name = part.partition(" ")
        if kind == "variable":
            return variable_parts([name], ()).get(part, ABSENT)
        if part.startswith(OUTPUT):
            return PRESENT if os.path.exists(self.files.path(name)) else ABSENT
        return self.files.digest(part, stats)


class ScriptWatch(Reached):
    """What the scripts that are one unit's items reach. Make it before the body starts."""

    def __init__(self, plan: Plan, task: Task, scripts: Iterable[str]) -> None:
        super().__init__(plan, task)
        code = code_of(plan, task.id)
        scripts = [path for path in scripts if os.path.isfile(path)]
        reach = code.reach_of_scripts(scripts)
        remove_stale_bytecode(reach.modules)
        parts = [f"module {self.files.name(path)}" for path in sorted(reach.modules) if path not in scripts]
        if not code.in_container:
            parts += [f"variable {name}" for name in sorted(reach.variables() - code.settled) if counts(name)]
        self.before = {part: self._look(part) for part in parts}

    def _look(self, part: str) -> tuple[str, Stats]:
        stats: Stats = []
        return self.digest(part, stats), stats

    def parts(self) -> dict[str, str]:
        """After the body."""
        return {
            part: DISTURBED if disturbed(stats, self._look(part)[1]) else digest
            for part, (digest, stats) in self.before.items()
            if digest != IGNORED
        }
