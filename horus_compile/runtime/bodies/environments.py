"""Conda, uv and virtualenv environments: one for each definition, built once, and entered by setting variables."""

from __future__ import annotations

import json
import os
import re
from itertools import chain

from ..disk import files
from ..disk.failure import Failure
from ..disk.names import digest_of
from .command import body_python, quote
from .programs import Builder, MissingProgram, find_program, locate

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping

    from horus_compile.ir import Environment

    from ..disk.stats import Stats
    from ..items.bindings import Binding
    from ..state.plan import Plan
    from ..state.run import Run

    Changes = dict[str, str | None]

INCLUDE = re.compile(r"""(?m)^[ \t]*(?:-[ \t]+)?["']?(?:-[rc][ \t]*|--(?:requirement|constraint)[ =]+)([^\s"'#]+)""")
PACKAGE_FILES = (".whl", ".tar.gz", ".zip")
SHELL_STATE = ("_", "PWD", "OLDPWD", "SHLVL")


def defining_files(plan: Plan, spec: Environment) -> list[str]:
    """The environment's file, local packages, and the requirements files that any of these includes."""
    names = [*filter(None, [spec.file]), *INCLUDE.findall("\n".join(spec.requirements))]
    for name in names:  # it grows on the way
        if os.path.isfile(path := plan.path(name)):
            included = INCLUDE.findall((files.read(path) or b"").decode("utf-8-sig", "replace"))
            paths = (os.path.normpath(os.path.join(os.path.dirname(name), other)) for other in included)
            names += [other for other in paths if other not in names]
    names += [name for name in spec.requirements if name.endswith(PACKAGE_FILES)]
    return [name for name in names if name == spec.file or os.path.isfile(plan.path(name))]


def defining_digest(plan: Plan, name: str, seen: Stats | None = None) -> str:
    if not os.path.isfile(plan.path(name)):
        raise Failure(f"its environment file {name} does not exist")
    return plan.digests(name).load().content(plan.path(name), stats=seen)


def prefix_of(plan: Plan, spec: Environment) -> str:
    """The environment's folder, whether or not it has been built."""
    contents = [defining_digest(plan, name) for name in defining_files(plan, spec)]
    definition = [spec.python, spec.requirements, spec.channels, spec.conda_requirements, spec.recreate, contents]
    home = plan.layout.environments
    if spec.directory:  # other workflows may use that folder too, and do not take our lock
        home = f"{os.path.expanduser(spec.directory)}/horus-{digest_of(plan.state)[:8]}"
    return f"{home}/{spec.kind}-{digest_of(json.dumps(definition))[:12]}"


def _channel_options(environment_file: str) -> list[str]:
    listed = re.search(r"(?m)^channels:(.*(?:\n[ \t#-].*)*)", environment_file)
    names = re.findall(r"\w[^\s,\]\"']*", re.sub(r"#.*", "", listed[1])) if listed else []
    return [word for name in names if name != "nodefaults" for word in ("-c", name)]


class InEnvironment:
    """`variables` are the body's."""

    def __init__(
        self, run: Run, spec: Environment, caller: Mapping[str, str], secrets: Mapping[str, str], given: dict[str, str]
    ) -> None:
        self.given = given  # the threads and GPUs that the body may use
        self.run, self.plan, self.spec = run, run.plan, spec
        self.caller, self.own = {**caller, **dict(spec.env)}, {**dict(spec.env), **secrets}
        self.variables: dict[str, str] = {}
        self.name = self.prefix = ""
        self._enter()

    def wrap(self, arguments: list[str], bindings: Mapping[str, Binding], scratch: str, terminal: bool) -> list[str]:
        self._enter()  # its file may have changed since the last body, whose fingerprint then differs from this one's
        return [locate(self.plan, arguments[0], self.variables.get("PATH")) or arguments[0], *arguments[1:]]

    def after(self, failed: bool) -> None:
        pass

    def _enter(self) -> None:
        spec = self.spec
        prefix = prefix_of(self.plan, spec)
        if (name := os.path.basename(prefix)) == self.name:
            return
        self.prefix = prefix
        builder = Builder(self.run, f"the {spec.kind} environment {name}", name, self.caller)
        if not self._is_ready():
            commands = self._commands()
            commands = chain([next(commands)], commands)  # a missing program is reported before anything is built
            # Conda's package cache is not safe under two of its own.
            with builder.turn("conda" if spec.kind == "conda" else name):
                if not self._is_ready():
                    self._build(builder, commands)
        changes = self._conda_changes(builder, name) if spec.kind == "conda" else self._venv_changes()
        own = {key: value for key, value in self.own.items() if key != "PATH"}
        merged = {**self.caller, **self.given, **changes, **own}
        for key, value in merged.items():
            if value is None:
                self.variables.pop(key, None)
            else:
                self.variables[key] = value
        self.name = name

    def _stamp(self) -> bytes:
        """An environment holds its own path in many files, so one that has moved is not ready."""
        return os.fsencode(f"{self.prefix}\n{self.run.id if self.spec.recreate else ''}")

    def _is_ready(self) -> bool:
        python = f"{self.prefix}/bin/python"
        uprooted = os.path.islink(python) and not os.path.exists(python)
        return files.read(f"{self.prefix}/.horus-ready") == self._stamp() and not uprooted

    def _build(self, builder: Builder, commands: Iterator[list[str]]) -> None:
        files.remove(f"{self.prefix}/.horus-ready")
        files.remove(self.prefix)
        os.makedirs(os.path.dirname(self.prefix), exist_ok=True)
        builder.build(commands)
        files.replace(f"{self.prefix}/.horus-ready", self._stamp())

    def _commands(self) -> Iterator[list[str]]:
        spec, prefix = self.spec, self.prefix
        wanted = [word for line in spec.requirements for word in (line.split(None, 1) if line[:1] == "-" else [line])]
        if spec.kind == "conda":
            conda = find_program(self.plan, "conda", spec.program)
            if spec.file:
                yield [conda, "env", "create", "-y", "-p", prefix, "-f", self.plan.path(spec.file)]
            else:
                channels = [word for channel in spec.channels for word in ("-c", channel)]
                yield [conda, "create", "-y", "-p", prefix, *channels, *self._conda_packages()]
            if spec.file and wanted and not os.path.exists(f"{prefix}/bin/pip"):  # looked at once it has been made
                listed = (files.read(self.plan.path(spec.file)) or b"").decode("utf-8-sig", "replace")
                yield [conda, "install", "-y", "-p", prefix, *_channel_options(listed), "pip"]
            install = [conda, "run", "-p", prefix, f"{prefix}/bin/python", "-m", "pip", "install"]
        elif spec.kind == "uv":
            uv = find_program(self.plan, "uv", spec.program)
            yield [uv, "venv", *(["--python", spec.python] if spec.python else []), prefix]
            install = [uv, "pip", "install", "--python", f"{prefix}/bin/python"]
        else:
            yield [self._base_python(), "-m", "venv", prefix]
            install = [f"{prefix}/bin/python", "-m", "pip", "install"]
        if wanted:
            yield [*install, *wanted]

    def _conda_packages(self) -> list[str]:
        spec = self.spec
        named = {re.split(r"[^\w.-]", line.rpartition("::")[2])[0] for line in spec.conda_requirements}
        version = spec.python and ("=" if spec.python[0].isdigit() else "") + spec.python
        python = [f"python{version}"] if version else [] if "python" in named else ["python"]
        return [*python, *(["pip"] if spec.requirements and "pip" not in named else []), *spec.conda_requirements]

    def _base_python(self) -> str:
        name = self.spec.python or body_python(self.plan)
        name = f"python{name}" if re.fullmatch(r"[\d.]+", name) else name
        if found := locate(self.plan, name):
            return found
        raise MissingProgram(f"its environment needs `{name}`, which is not on PATH; install it, or change `python`")

    def _venv_changes(self) -> Changes:
        path = f"{self.prefix}/bin:{self.caller.get('PATH', os.defpath)}"
        return {"VIRTUAL_ENV": self.prefix, "PATH": path, "PYTHONHOME": None}

    def _conda_changes(self, builder: Builder, name: str) -> Changes:
        """What `conda run` does to the variables, asked once a run: it takes a second, and parallel ones clash."""
        known = f"{self.run.layout.builds}/{name}-{digest_of(json.dumps([self.caller.get('PATH'), self.spec.env]))}"
        if not os.path.exists(known):
            dump = f"{known}.{files.WRITER}"
            files.replace(dump, b"", 0o600)
            conda = find_program(self.plan, "conda", self.spec.program)
            try:
                line = f"/usr/bin/env -0 > {quote(dump)}"
                builder.call([conda, "run", "-p", self.prefix, "/bin/sh", "-c", line], "entered")
                inside = dict(entry.split("=", 1) for entry in os.fsdecode(files.read(dump) or b"").split("\0")[:-1])
            finally:
                files.remove(dump)
            if not inside:
                raise Failure(f"`{conda} run` did not run its command in {self.plan.shown(self.prefix)}")
            names = [key for key in {**builder.variables, **inside} if key.isidentifier() and key not in SHELL_STATE]
            changes = {key: inside.get(key) for key in names if inside.get(key) != builder.variables.get(key)}
            files.replace(known, json.dumps(changes).encode(), 0o600)
        return json.loads(files.read(known) or b"")  # type: ignore[no-any-return]
