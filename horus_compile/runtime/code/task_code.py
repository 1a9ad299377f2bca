"""The Python and the variables that one task's body reaches, whatever its kind."""

from __future__ import annotations

import os
import re
from functools import cached_property, lru_cache

from ..disk import files
from .interpreters import Interpreter, body_python, interpreter_of, script_python
from .variables import ignored_variables, in_shell, variable_parts

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from horus_compile.ir import Task, Text

    from ..state.plan import Plan
    from .modules import Reach

PYTHON = r"(?:[\w./-]*/)?python[\d.]*"
BEFORE_A_SCRIPT = rf"""(?:(?<![\w./-]){PYTHON}["']?(?: +-[a-zA-Z]+)* +|(?:^|[;&|(\n])\s*)["']?\Z"""


class TaskCode:
    def __init__(self, plan: Plan, task: Task) -> None:
        self.plan, self.task, body = plan, task, task.body
        written = body.args if body.kind == "script" else getattr(body, "text", None)
        self.text = self._text(written) if written else ""
        self.shell = f"{body.python} {self.text}" if body.kind == "script" else self.text * (body.kind == "command")
        self.in_container = hasattr(task.executor, "image")

    def _text(self, text: Text) -> str:
        """The body's text, with constants and the paths of Python files filled in, and `_` for other placeholders."""
        inputs = {port.id: port for port in self.task.inputs if port.tracked}

        def word(name: str, field: str) -> str:
            port = inputs.get(name)
            if port and isinstance(port.value, str) and port.value.endswith(".py"):
                return port.value
            return self.plan.path(port.path) if port and field in ("", "path") and port.path.endswith(".py") else "_"

        return "".join(p if isinstance(p, str) else p.constant or word(p.name, p.field) for p in text.parts)

    @cached_property
    def item_scripts(self) -> list[tuple[str, str]]:
        """The items, each with a field or "", that stand where the body names a program."""
        body, spec = self.task.body, self.task.map
        items = {over.item for over in ((*spec.over, *spec.cross) if spec else self.task.gathers)}
        if body.kind == "script":
            return [(name, "")] if body.script.startswith("$") and (name := body.script.strip("${}")) in items else []
        found, before = [], ""
        for part in body.text.parts if body.kind == "command" else ():
            if not isinstance(part, str) and part.name in items and re.search(BEFORE_A_SCRIPT, before):
                found.append((part.name, part.field))
            before = before[-200:] + (part if isinstance(part, str) else "_")
        return found

    @cached_property
    def _interpreter(self) -> Interpreter:
        plan, body, spec = self.plan, self.task.body, self.task.executor
        if spec:  # it may not be built yet, and must give the same answer then
            editable = re.findall(
                r"(?m)^(?:-e|--editable)[ =]*([^\[\n]+)", "\n".join(getattr(spec, "requirements", ()))
            )
            folders = [plan.path(os.path.join(folder, inner)) for folder in editable for inner in ("src", "")]
            return Interpreter(None, plan.root, folders)
        if body.kind not in ("script", "command"):
            return interpreter_of(plan, body_python(plan))
        named = re.search(rf"(?<![\w./-]){PYTHON}(?![\w./-])", self.shell)
        return interpreter_of(plan, script_python(plan, named[0] if named else "python"))

    def _scripts(self) -> Iterator[str]:
        task, body = self.task, self.task.body
        names = [*task.scripts, *(word for word in task.words if word.endswith(".py"))]
        if body.kind == "script" and body.script.startswith("$"):
            names += [port.path for port in task.inputs if port.id == body.script.strip("${}")]
        if "python" in self.shell:
            names += re.findall(r"""(?<![^\s"'])/[^\s"']+\.py\b""", self.shell)
        written = {self.plan.path(port.path) for port in task.outputs}
        return (path for path in map(self.plan.path, names) if path not in written and os.path.isfile(path))

    @cached_property
    def reach(self) -> Reach | None:
        """None for a body that runs no Python, as most shell bodies do."""
        plan, body, scripts = self.plan, self.task.body, list(self._scripts())
        if body.kind == "command" and not scripts and "python" not in self.shell:
            return None
        from .sources import Source

        reach, added = self.reach_of_scripts([]), self._python_path
        here = [plan.root] if self.task.dialect.start_in == "document" else []
        here += [plan.path(folder) for folder in re.findall(r"\b(?:cd|pushd) +([\w./-]+)", self.shell) if here]
        if body.kind == "call":
            reach.add_files(map(plan.path, body.code))
        elif body.kind == "typed":
            from .typed_code import noted_code

            reach.add_files(map(plan.path, noted_code(plan, self.task.id)))
        elif body.kind == "code":
            reach.add_source(Source(self.text), here + added)
        elif body.kind == "command" and "python" in self.shell:
            # `-m NAME` is an import, and so are those after `-c` and in a here-document.
            modules = re.findall(r"python[\d.]*(?: +-\w+)*? +-m +([\w.]+)", self.shell)
            inline = re.sub(r"""(?<=\s)-c +["']""", "\n", self.shell)
            reach.add_source(
                Source("\n".join([*(f"import {name}.__main__" for name in modules), inline])), here + added
            )
        for path in scripts:
            reach.add_script(path, added)
        return reach

    def reach_of_scripts(self, scripts: Iterable[str]) -> Reach:
        from .modules import Reach

        reach = Reach(self.plan.root, self._interpreter)
        for path in scripts:
            reach.add_script(path, self._python_path)
        return reach

    @cached_property
    def _python_path(self) -> list[str]:
        """The folders that the body or its executor puts on `PYTHONPATH`."""
        settings = [*re.findall(r"PYTHONPATH=(\S+)", self.shell), self._own_variables.get("PYTHONPATH", "")]
        folders = (folder for setting in settings for folder in re.findall(r"[^:\"']+", setting))
        return [self.plan.path(re.sub(r"^\$\{?PWD\}?", ".", folder)) for folder in folders]

    def packages(self, prefix: str = "") -> dict[str, str]:
        """The versions of the packages that the body imports. `prefix` is its environment's folder, if any."""
        if not self.reach:
            return {}
        sites = [f"{prefix}/lib/{name}/site-packages" for name in files.names_in(f"{prefix}/lib")] if prefix else []
        return self.reach.packages(Interpreter(None, self.plan.root, sites) if prefix else None)

    @property
    def _own_variables(self) -> dict[str, str]:
        return dict(self.task.executor.env) if self.task.executor else {}

    @property
    def settled(self) -> set[str]:
        """The variables that do not count, since the task sets or ignores them, or has them as secrets."""
        task = self.task
        return {*(secret.name for secret in task.secrets), *self._own_variables, *ignored_variables(task.ignores)}

    def variables(self) -> dict[str, str]:
        """The variables' parts of the fingerprint. A container gets none of the caller's variables."""
        if self.in_container:
            return {}
        task, names = self.task, in_shell(self.shell)
        for path in (word for word in task.words if word.endswith((".sh", ".bash"))):
            if os.path.isfile(path := self.plan.path(path)) and os.access(path, os.R_OK):
                names |= in_shell(os.fsdecode(files.read(path) or b""))
        names |= self.reach.variables() if self.reach else set()
        return variable_parts(names, self.settled)


@lru_cache(maxsize=32)
def code_of(plan: Plan, task_id: str) -> TaskCode:
    """A job looks once. If an edit adds an import meanwhile, its records lack that part, and so do not count."""
    return TaskCode(plan, plan.task(task_id))
