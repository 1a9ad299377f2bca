"""Runtimes, executors and targets: what runs, inside what, and where."""

from __future__ import annotations

import shlex
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, field_validator, model_validator

from horus_compile import ir
from horus_compile.diagnostics import Span
from horus_compile.frontends.horus.kinds import ByKind
from horus_compile.frontends.horus.model import (
    Count,
    Id,
    Memories,
    Model,
    PathText,
    Positive,
    Reference,
    Walltimes,
    Word,
)
from horus_compile.frontends.task_settings import resources_of
from horus_compile.host.item_listing import BaseTarget

SHELL_RUNTIMES = ("command", "python_script")


class CommandRuntime(Model):
    ignored = frozenset({"formatted_command"})
    kind: Literal["command"] = "command"
    command: str


class PythonScriptRuntime(Model):
    ignored = frozenset({"command", "formatted_command"})
    kind: Literal["python_script"] = "python_script"
    script: PathText
    args: Word = ""
    python: str = "python"


class PythonCodeStringRuntime(Model):
    kind: Literal["python"] = "python"
    code: str


class PythonFunctionRuntime(Model):
    kind: Literal["python_function"] = "python_function"
    func: Reference


Runtime = Annotated[CommandRuntime | PythonScriptRuntime | PythonCodeStringRuntime | PythonFunctionRuntime, ByKind()]


class BaseExecutor(Model):
    runs: ClassVar[tuple[str, ...]] = SHELL_RUNTIMES

    def lowered(self, span: Span) -> ir.Executor | None:
        return None


class ShellExecutor(BaseExecutor):
    kind: Literal["shell"] = "shell"


class PythonExecExecutor(BaseExecutor):
    kind: Literal["python"] = "python"
    runs = ("python",)


class PythonFunctionExecutor(BaseExecutor):
    # The original's `external` kind runs a function in a process of its own, as all of ours do.
    ignored = frozenset({"python"})
    kind: Literal["python_function", "python_function_external"] = "python_function"
    runs = ("python_function",)


class EnvironmentExecutor(BaseExecutor):
    runs = (*SHELL_RUNTIMES, "python")
    requirements: list[str] = Field(default_factory=list)
    env: dict[str, Word] = Field(default_factory=dict)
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
    channels: list[str] = Field(default_factory=list)
    conda_requirements: list[str] = Field(default_factory=list)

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
    env: dict[str, Word] = Field(default_factory=dict)
    volumes: dict[str, str] = Field(default_factory=dict)
    working_dir: str | None = None
    network: str | None = None
    entrypoint: str | list[str] | None = None
    user: Word | None = None
    gpus: Word | None = None
    ports: dict[Word, Word] = Field(default_factory=dict)
    tty: bool = False
    dockerfile: str | None = None
    build_context: PathText | None = None
    auto_remove: bool = True
    extra_args: list[Word] = Field(default_factory=list)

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
    env: dict[str, Word] = Field(default_factory=dict)
    binds: dict[str, str] = Field(default_factory=dict)
    nv: bool = False
    working_dir: str | None = None
    extra_args: list[Word] = Field(default_factory=list)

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


Executor = Annotated[
    ShellExecutor
    | PythonExecExecutor
    | PythonFunctionExecutor
    | CondaPythonEnvironmentExecutor
    | UvPythonEnvironmentExecutor
    | VirtualenvPythonEnvironmentExecutor
    | DockerExecutor
    | SingularityExecutor,
    ByKind(),
]


class LocalTarget(Model, BaseTarget):
    kind: Literal["local"] = "local"
    working_directory: PathText | None = None


class SlurmTarget(Model):
    # This and the polling keys say how the original reaches and watches its jobs.
    ignored = frozenset({"inner"})
    kind: Literal["slurm"] = "slurm"
    working_directory: PathText | None = None
    partition: str | None = None
    account: Word | None = None
    qos: str | None = None
    nodes: Positive = 1
    ntasks: Positive = 1
    cpus_per_task: Positive | None = None
    mem: Word | None = None
    time_limit: str | None = None
    gres: str | None = None
    extra_sbatch_args: list[str] = Field(default_factory=list)
    max_parallel: Count | None = None

    @model_validator(mode="before")
    @classmethod
    def _drop_polling_keys(cls, data: Any) -> Any:
        return {key: value for key, value in data.items() if "poll" not in str(key)} if isinstance(data, dict) else data

    @field_validator("extra_sbatch_args")
    @classmethod
    def _quotes_close(cls, arguments: list[str]) -> list[str]:
        for argument in arguments:
            shlex.split(argument)
        return arguments

    def lowered(self, span: Span) -> ir.Slurm:
        same = self.model_dump(exclude={"kind", "working_directory", "extra_sbatch_args"})
        extra = [word for argument in self.extra_sbatch_args for word in shlex.split(argument)]
        return ir.Slurm(**same, extra_args=tuple(extra), span=span)


class SshTarget(Model):
    """Known only so that it can be refused by name."""

    model_config = {"extra": "allow"}  # noqa: RUF012
    kind: Literal["ssh"] = "ssh"
    working_directory: PathText | None = None


class TargetRef(Model):
    kind: Literal["ref"] = "ref"
    ref: Id


Target = Annotated[LocalTarget | SlurmTarget | SshTarget, ByKind()]
TaskTarget = Annotated[LocalTarget | SlurmTarget | SshTarget | TargetRef, ByKind()]


class Resources(Model):
    cpus: Positive | None = None
    gpus: Count | None = None
    memory_gb: Memories | None = None
    vram_gb: Positive | None = None
    walltime: Walltimes | None = None

    def lowered(self) -> ir.Resources:
        def attempts(value: Any) -> list[Any]:
            return value if isinstance(value, list) else [] if value is None else [value]

        memory, walltime = attempts(self.memory_gb), attempts(self.walltime)
        return resources_of(memory, walltime, cpus=self.cpus, gpus=self.gpus, vram_gb=self.vram_gb)
