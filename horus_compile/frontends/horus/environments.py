"""The executors that run a body in an environment or a container. Loaded only for a document that has one."""

from typing import Any, Literal

from pydantic import model_validator

from horus_compile import ir
from horus_compile.diagnostics import Span
from horus_compile.frontends.horus.execution import SHELL_RUNTIMES, BaseExecutor
from horus_compile.frontends.horus.model import (
    Id,
    PathText,
    Word,
)


class EnvironmentExecutor(BaseExecutor):
    runs = (*SHELL_RUNTIMES, "python")
    requirements: list[str] = []
    env: dict[str, Word] = {}
    recreate: bool = False
    environment_dir: PathText | None = None

    def _environment(self, kind: Literal["conda", "uv", "virtualenv"], span: Span, **own: Any) -> ir.Environment:
        return ir.Environment(
            kind,
            requirements=tuple(self.requirements),
            env=tuple(self.env.items()),
            recreate=self.recreate,
            directory=self.environment_dir,
            span=span,
            **own,
        )


class CondaPythonEnvironmentExecutor(EnvironmentExecutor):
    kind: Literal["conda_python_environment"] = "conda_python_environment"
    conda: str | None = None
    environment_file: PathText | None = None
    python_version: str | None = None
    channels: list[str] = []
    conda_requirements: list[str] = []

    def lowered(self, span: Span) -> ir.Environment:
        lists = {"channels": tuple(self.channels), "conda_requirements": tuple(self.conda_requirements)}
        return self._environment(
            "conda", span, program=self.conda, python=self.python_version, file=self.environment_file, **lists
        )


class UvPythonEnvironmentExecutor(EnvironmentExecutor):
    kind: Literal["uv_python_environment"] = "uv_python_environment"
    uv: str | None = None
    python: str | None = None

    def lowered(self, span: Span) -> ir.Environment:
        return self._environment("uv", span, program=self.uv, python=self.python)


class VirtualenvPythonEnvironmentExecutor(EnvironmentExecutor):
    kind: Literal["virtualenv_python_environment"] = "virtualenv_python_environment"
    python: str | None = None

    def lowered(self, span: Span) -> ir.Environment:
        return self._environment("virtualenv", span, python=self.python)


class DockerExecutor(BaseExecutor):
    kind: Literal["docker"] = "docker"
    image: Id
    exe: str | None = None
    env: dict[str, Word] = {}
    volumes: dict[str, str] = {}
    working_dir: str | None = None
    network: str | None = None
    entrypoint: str | list[str] | None = None
    user: Word | None = None
    gpus: Word | None = None
    ports: dict[Word, Word] = {}
    tty: bool = False
    dockerfile: str | None = None
    build_context: PathText | None = None
    auto_remove: bool = True
    extra_args: list[Word] = []

    def lowered(self, span: Span) -> ir.Container:
        same = {"working_dir", "network", "user", "gpus", "tty", "dockerfile", "build_context", "auto_remove"}
        entrypoint = [self.entrypoint] if isinstance(self.entrypoint, str) else self.entrypoint
        return ir.Container(
            "docker",
            self.image,
            self.exe,
            tuple(self.env.items()),
            tuple(self.volumes.items()),
            entrypoint=None if entrypoint is None else tuple(entrypoint),
            ports=tuple(self.ports.items()),
            extra_args=tuple(self.extra_args),
            span=span,
            **{name: getattr(self, name) for name in same},
        )


class SingularityExecutor(BaseExecutor):
    kind: Literal["singularity", "apptainer"] = "singularity"
    image: PathText
    exe: str | None = None
    env: dict[str, Word] = {}
    binds: dict[str, str] = {}
    nv: bool = False
    working_dir: str | None = None
    extra_args: list[Word] = []

    @model_validator(mode="before")
    @classmethod
    def _binds_as_a_list(cls, data: Any) -> Any:
        if isinstance(data, dict) and isinstance(binds := data.get("binds"), list):
            pairs = [str(bind).partition(":") for bind in binds]
            return data | {"binds": {host: inside or host for host, _, inside in pairs}}
        return data

    def lowered(self, span: Span) -> ir.Container:
        return ir.Container(
            "apptainer",
            self.image,
            self.exe,
            tuple(self.env.items()),
            tuple(self.binds.items()),
            self.working_dir,
            gpus="all" if self.nv else None,
            extra_args=tuple(self.extra_args),
            span=span,
        )


KINDS = (
    CondaPythonEnvironmentExecutor,
    UvPythonEnvironmentExecutor,
    VirtualenvPythonEnvironmentExecutor,
    DockerExecutor,
    SingularityExecutor,
)
