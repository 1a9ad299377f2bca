"""Where a body's Python finds modules, and which packages it has installed."""

from __future__ import annotations

import json
import os
import re
import sys
from functools import cached_property, lru_cache

from ..disk import files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from typing import Any

    from ..state.plan import Plan

LIBRARY_FOLDERS = {"site-packages", "dist-packages"}
# For any Python 3. Some editable installs are on no path: they add a finder, which must be asked name by name.
QUESTION = """
import os, sys
standard = os.path.dirname(os.__file__)
path = [each for each in sys.path if each and ("-packages" in each or not each.startswith(standard))]
finders = [each for each in sys.meta_path if "editable" in repr(each).lower()]
specs = [each.find_spec(name, None) for name in sys.argv[1:] for each in finders]
found = [list(spec.submodule_search_locations or [spec.origin])[0] for spec in specs if spec]
sys.path[:] = filter(None, sys.path)
import json
print("\\n" + json.dumps({"path": path, "finders": len(finders), "found": found}))
"""


def body_python(plan: Plan) -> str:
    """The interpreter of Python bodies. They need the user's packages, which the engine's Python may lack."""
    return os.environ.get("HORUS_BODY_PYTHON") or _compiling_python(plan)


@lru_cache(maxsize=1)
def _compiling_python(plan: Plan) -> str:
    path = os.fsdecode(plan.read("python") or b"")
    return path if os.path.exists(path) else "python3"


def script_python(plan: Plan, named: str) -> str:
    """The interpreter of a script outside any environment. Many machines have no `python` until one is activated."""
    return named if named != "python" or located(named) else body_python(plan)


def located(program: str, environment: Mapping[str, str] | None = None) -> str | None:
    """The path of a program, as a shell would find it. Importing `shutil` for that would slow each job."""
    paths = (os.path.join(folder, program) for folder in ([""] if "/" in program else os.get_exec_path(environment)))
    return next((path for path in paths if os.path.isfile(path) and os.access(path, os.X_OK)), None)


def is_library(path: str) -> bool:
    return not LIBRARY_FOLDERS.isdisjoint(path.split(os.sep))


class Interpreter:
    """A Python that is asked for its search path when first needed. With no `program`, `folders` are that path."""

    def __init__(self, program: str | None, root: str, folders: Sequence[str] = ()) -> None:
        self.program, self.root, self.folders = program, root, list(folders)
        self._elsewhere: dict[str, list[str]] = {}

    def _ask(self, *names: str) -> Any:
        if self.program:
            from subprocess import DEVNULL, run

            try:
                done = run([self.program, "-c", QUESTION, *names], stdin=DEVNULL, capture_output=True, cwd=self.root)
                return json.loads(done.stdout.splitlines()[-1])
            except (OSError, ValueError, IndexError):
                pass  # the body will fail, and say why
        return {"path": self.folders, "finders": 0, "found": []}

    @cached_property
    def _facts(self) -> Any:
        return self._ask()

    @cached_property
    def path(self) -> list[str]:
        """The search path, without the standard library."""
        return [os.path.join(self.root, folder) for folder in self._facts["path"]]

    def editable(self, name: str) -> list[str]:
        """The module's file or the package's folder, if a finder of an editable install knows it."""
        if name not in self._elsewhere:
            self._elsewhere[name] = self._ask(name)["found"] if self._facts["finders"] else []
        return self._elsewhere[name]

    @cached_property
    def _installed(self) -> dict[str, tuple[str, str]]:
        """Each distribution's version, and the folder that describes it."""
        installed: dict[str, tuple[str, str]] = {}
        is_this_one = self.program == sys.executable and not sys.flags.no_site and not sys.flags.isolated
        for folder in filter(is_library, sys.path if is_this_one else self.path):
            for entry in sorted(files.names_in(folder)):
                if found := re.fullmatch(r"([^-]+)-([^-]+)(?:-.*)?\.(?:dist|egg)-info", entry):
                    installed.setdefault(found[1].lower(), (found[2], f"{folder}/{entry}"))
        return installed

    @cached_property
    def _providers(self) -> dict[str, list[str]]:
        providers: dict[str, list[str]] = {}
        for name, (_, folder) in self._installed.items():
            listing = files.read(f"{folder}/top_level.txt") or files.read(f"{folder}/RECORD") or b""
            for module in set(re.findall(rb"(?m)^\w+(?![\w-])", listing)):
                providers.setdefault(module.decode(), []).append(name)
        return providers

    def versions(self, module: str) -> dict[str, str]:
        """The versions of the distributions that provide a top-level module."""
        names = [module.lower()] if module.lower() in self._installed else self._providers.get(module, [])
        return {name: self._installed[name][0] for name in names}


@lru_cache(maxsize=8)
def interpreter_of(plan: Plan, program: str) -> Interpreter:
    return Interpreter(program, plan.root)
