"""Docker, Podman and Apptainer: a body's command line inside an image."""

from __future__ import annotations

import os
import re
from functools import cached_property

from ..disk import files
from .images import docker_image
from .processes import SIDE_VARIABLE
from .programs import ask, find_program

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping

    from horus_compile.ir import Container, Task

    from ..items.bindings import Binding
    from ..state.plan import Plan
    from ..state.run import Run

# Mounted whole, one of these would hide the image's own programs.
SYSTEM_FOLDER = re.compile(r"/|/(usr/(local/)?)?(bin|sbin|lib|lib64|share|etc|dev|opt|var|usr|local)")


def end_containers(run: Run) -> None:
    """A container belongs to its daemon, and outlives a client that is killed."""
    for name in files.names_in(run.layout.containers):
        if name.endswith(".note"):
            _end_container(run.plan, f"{run.layout.containers}/{name.removesuffix('.note')}", remove=True)


def _end_container(plan: Plan, id_file: str, remove: bool = False) -> None:
    state, _, program = os.fsdecode(files.read(f"{id_file}.note") or b"").partition("\0")
    container = os.fsdecode(files.read(id_file) or b"").strip()
    if container and state == plan.state and os.path.exists(program):  # not in a copy of a folder that is in use
        ask([program, "kill", container])
        if remove:  # Podman does not kill one whose client died before noting its start
            ask([program, "rm", "--force", container])
    files.remove(id_file)


class InContainer:
    """`variables` are the client's. Secrets pass through them, since anyone can read a command line."""

    def __init__(
        self, run: Run, task: Task, spec: Container, caller: Mapping[str, str], secrets: Mapping[str, str]
    ) -> None:
        self.run, self.plan, self.task, self.spec, self.secrets = run, run.plan, task, spec, secrets
        self.program = find_program(self.plan, spec.kind, spec.program)
        self.variables = dict(caller)
        self.given: dict[str, str] = {}  # the threads and GPUs that the body may use
        self.id_file = ""
        self.image = docker_image(run, spec, self.program, caller) if spec.kind == "docker" else spec.image

    def wrap(self, arguments: list[str], bindings: Mapping[str, Binding], scratch: str, terminal: bool) -> list[str]:
        settings = self.given | {name: value for name, value in self.spec.env if name not in self.secrets}
        settings[SIDE_VARIABLE] = f"{scratch}/side"
        mounts = {folder: folder for folder in self._folders(bindings, scratch)}
        for host, inside in self.spec.mounts:
            mounts.pop(inside.partition(":")[0], None)
            is_volume = self.spec.kind == "docker" and re.fullmatch(r"\w[\w.-]*", host)
            mounts[inside] = host if is_volume else self.plan.path(os.path.expanduser(host))
        at_home = self.task.dialect.start_in == "document"
        folder = self.spec.working_dir or (self.plan.root if at_home else None)
        if self.spec.kind == "docker":
            return [*self._docker(settings, mounts, folder, terminal), *arguments]
        return [*self._apptainer(settings, mounts, folder or f"{scratch}/work"), *arguments]

    def after(self, failed: bool) -> None:
        if self.id_file and failed:
            _end_container(self.plan, self.id_file)
        elif self.id_file:
            files.remove(self.id_file)

    def _folders(self, bindings: Mapping[str, Binding], scratch: str) -> Iterator[str]:
        paths = [*map(self.plan.path, self.task.scripts)]
        for binding in bindings.values():
            paths += [binding.path, *getattr(binding, "files", {}).values()]
        for path in paths:
            # What a link leads to must be there too.
            for place in (path, os.path.realpath(path)) if os.path.islink(path) else (path,):
                folder = os.path.dirname(place)
                if os.path.exists(wanted := place if SYSTEM_FOLDER.fullmatch(folder) else folder):
                    yield wanted
        if self.task.dialect.start_in == "document":
            yield self.plan.root
        yield from (scratch, f"{scratch}/side")

    def _mounts(self, flag: str, mounts: Mapping[str, str]) -> Iterator[str]:
        for inside, host in mounts.items():
            if ":" in host or "," in host:  # the short form has no escapes
                target, _, options = (inside, "", "") if inside == host else inside.partition(":")
                fields = ["type=bind", f"source={host}", f"destination={target}", *filter(None, options.split(","))]
                yield from ("--mount", ",".join('"' + field.replace('"', '""') + '"' for field in fields))
            else:
                yield from (flag, f"{host}:{inside}")

    def _docker(
        self, settings: Mapping[str, str], mounts: Mapping[str, str], folder: str | None, terminal: bool
    ) -> Iterator[str]:
        spec = self.spec
        if not self.id_file:
            self.id_file = f"{self.run.layout.containers}/{files.WRITER}"
            files.replace(f"{self.id_file}.note", os.fsencode(f"{self.plan.state}\0{self.program}"))
        self.variables |= self.secrets
        yield from (self.program, "run", *(["--rm"] if spec.auto_remove else []), f"--cidfile={self.id_file}")
        yield from self._mounts("-v", mounts)
        user = spec.user or self._user
        options = [
            *(("-e", f"{name}={value}") for name, value in settings.items()),
            *(("-e", name) for name in self.secrets),
            *(("-p", f"{host}:{inside}") for host, inside in spec.ports),
            *zip(("-w", "--network", "--user", "--gpus"), (folder, spec.network, user, spec.gpus), strict=True),
        ]
        yield from (word for flag, value in options if value for word in (flag, value))
        if spec.entrypoint is not None:
            yield from ("--entrypoint", spec.entrypoint[0] if spec.entrypoint else "")
        yield from (["-i"] if terminal else []) + (["-t"] if spec.tty or (terminal and os.isatty(0)) else [])
        yield from (*spec.extra_args, self.image, *(spec.entrypoint or ())[1:])

    @cached_property
    def _user(self) -> str | None:
        """Who the body must be for its files to be the user's. Without a root daemon, that is the container's root."""
        if any(re.match(r"--user|-u", word) for word in self.spec.extra_args):
            return None
        if os.getuid() == 0:
            return f"0:{os.getgid()}"
        rootless = re.search(r"name=rootless|rootless: true|(?m:^ +rootless$)", ask([self.program, "info"]).stdout)
        return "0:0" if rootless else f"{os.getuid()}:{os.getgid()}"

    def _apptainer(self, settings: dict[str, str], mounts: Mapping[str, str], folder: str) -> Iterator[str]:
        spec = self.spec
        if spec.gpus and "CUDA_VISIBLE_DEVICES" in self.variables:  # the ones that SLURM gave this job
            settings.setdefault("CUDA_VISIBLE_DEVICES", self.variables["CUDA_VISIBLE_DEVICES"])
        # `--env` splits at commas, and without NO_EVAL any value is read as shell code.
        plain = {name: value for name, value in settings.items() if not re.search(r'[,"\r\n]', value)}
        for tool in ("APPTAINER", "SINGULARITY"):
            self.variables[f"{tool}_NO_EVAL"] = "1"
            for name, value in {**settings, **self.secrets}.items():
                if name not in plain:
                    self.variables[f"{tool}ENV_{name}"] = value
        yield from (self.program, "exec", "--cleanenv", "--pwd", folder, *self._mounts("--bind", mounts))
        yield from (word for name, value in plain.items() for word in ("--env", f"{name}={value}"))
        local = self.plan.path(spec.image)
        yield from (*(["--nv"] if spec.gpus else []), *spec.extra_args, local if os.path.exists(local) else spec.image)
