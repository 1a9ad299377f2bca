"""The code of a typed task, from the list of source files that its last job noted."""

from __future__ import annotations

import json
from functools import cached_property, lru_cache

from ..disk import files
from ..disk.json_lines import encode
from ..disk.names import digest_of
from .interpreters import body_python, interpreter_of
from .modules import Reach
from .packages import note_versions, package_parts
from .variables import ignored_variables, variable_parts

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping

    from ..state.plan import Plan
    from .paths import TypedFiles


def noted_code(plan: Plan, task_id: str) -> list[str]:
    """Only the user's Python can list the source files. The list holds until one of them changes."""
    try:
        listed = json.loads(files.read(f"{plan.layout.units(task_id)}/code.json") or b"")
        return [name for name in listed if isinstance(name, str)]
    except (ValueError, TypeError):
        return []


def note_code(plan: Plan, task_id: str, names: Iterable[str]) -> None:
    _save(f"{plan.layout.units(task_id)}/code.json", sorted(names))


def _save(path: str, data: object) -> None:
    if files.read(path) != (text := encode(data).encode()):
        files.replace(path, text)


@lru_cache(maxsize=64)
def _reach(plan: Plan, names: tuple[str, ...]) -> tuple[Reach, set[str]]:
    """What some source files reach, and the variables that they name. Many tasks have the same files."""
    reach = Reach(plan.root, interpreter_of(plan, body_python(plan)))
    reach.add_files(map(plan.path, names))
    return reach, reach.variables()


class TypedCode:
    """The noted source files of one task, as they are now."""

    def __init__(self, plan: Plan, task_id: str, paths: TypedFiles) -> None:
        self.folder = plan.layout.units(task_id)
        self.digests = {name: paths.file_digest(plan.path(name)) for name in noted_code(plan, task_id)}
        self.reach, self.variables = _reach(plan, tuple(self.digests))

    def parts(self, track_packages: bool, ignores: Iterable[str], values: Mapping[str, str]) -> dict[str, str]:
        parts = {"code": digest_of(encode(list(self.digests.items())))}
        if track_packages:
            parts |= package_parts(self.reach.packages())
        return parts | variable_parts(self.variables, ignored_variables(ignores), values)

    def note_start(self) -> None:
        """Before the task's first call: saves what a later reason needs in order to name a file or a package."""
        note_versions(self.folder, self.reach.packages())
        _save(f"{self.folder}/sources.json", self.digests)

    @cached_property
    def change(self) -> str:
        """The reason for a rerun, with the first file that differs from the last start."""
        noted = files.read(f"{self.folder}/sources.json") or b""
        edited = (name for name, digest in self.digests.items() if encode({name: digest})[1:-1].encode() not in noted)
        return f"module `{name}` changed" if noted and (name := next(edited, "")) else "code changed"
