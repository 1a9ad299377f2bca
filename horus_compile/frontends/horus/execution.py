"""Runtimes, executors and targets: what runs, inside what, and where."""

import shlex
from typing import Annotated, Any, ClassVar, Literal

from pydantic import field_validator, model_validator

from horus_compile import ir
from horus_compile.diagnostics import Span
from horus_compile.frontends.horus.kinds import ByKind, Choice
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
    lower_as,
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
    kind: str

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


Executor = Annotated[
    BaseExecutor, ByKind(ShellExecutor, PythonExecExecutor, PythonFunctionExecutor, more_in="environments")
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
    extra_sbatch_args: list[str] = []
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
        extra = [word for argument in self.extra_sbatch_args for word in shlex.split(argument)]
        return lower_as(ir.Slurm, self, extra_args=tuple(extra), span=span)


class SshTarget(Model):
    """Known only so that it can be refused by name."""

    model_config = {"extra": "allow"}
    kind: Literal["ssh"] = "ssh"
    working_directory: PathText | None = None


class TargetRef(Model):
    kind: Literal["ref"] = "ref"
    ref: Id


def _a_ref_needs_no_kind(target: dict[Any, Any], context: object) -> Choice | None:
    return (TargetRef, target) if "ref" in target and "kind" not in target else None


Target = Annotated[LocalTarget | SlurmTarget | SshTarget, ByKind()]
TaskTarget = Annotated[LocalTarget | SlurmTarget | SshTarget | TargetRef, ByKind(special=_a_ref_needs_no_kind)]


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
