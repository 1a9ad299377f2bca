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
    lower_as,
)


class EnvironmentExecutor(BaseExecutor):
    runs = (*SHELL_RUNTIMES, "python")
    requirements: list[str] = []
    env: dict[str, Word] = {}
    recreate: bool = False
    environment_dir: PathText | None = None

    def lowered(self, span: Span) -> ir.Environment:
        return lower_as(ir.Environment, self, kind=self.kind.removesuffix("_python_environment"), span=span)


class CondaPythonEnvironmentExecutor(EnvironmentExecutor):
    kind: Literal["conda_python_environment"] = "conda_python_environment"
    conda: str | None = None
    environment_file: PathText | None = None
    python_version: str | None = None
    channels: list[str] = []
    conda_requirements: list[str] = []


class UvPythonEnvironmentExecutor(EnvironmentExecutor):
    kind: Literal["uv_python_environment"] = "uv_python_environment"
    uv: str | None = None
    python: str | None = None


class VirtualenvPythonEnvironmentExecutor(EnvironmentExecutor):
    kind: Literal["virtualenv_python_environment"] = "virtualenv_python_environment"
    python: str | None = None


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
        entrypoint = {"entrypoint": (self.entrypoint,)} if isinstance(self.entrypoint, str) else {}
        return lower_as(ir.Container, self, **entrypoint, span=span)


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
        return lower_as(ir.Container, self, kind="apptainer", gpus="all" if self.nv else None, span=span)


KINDS = (
    CondaPythonEnvironmentExecutor,
    UvPythonEnvironmentExecutor,
    VirtualenvPythonEnvironmentExecutor,
    DockerExecutor,
    SingularityExecutor,
)
