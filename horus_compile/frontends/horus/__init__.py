"""Horus YAML. Its pydantic models are also its Python API and its JSON Schema.

`HorusWorkflow` can compile and run itself, so the public one is in `api`.
"""

from __future__ import annotations

from horus_compile.lazy import lazy_names

TYPE_CHECKING = False
if TYPE_CHECKING:
    from horus_compile.frontends.horus.artifacts import BaseArtifact as BaseArtifact
    from horus_compile.frontends.horus.artifacts import FileArtifact as FileArtifact
    from horus_compile.frontends.horus.artifacts import FolderArtifact as FolderArtifact
    from horus_compile.frontends.horus.artifacts import IterableArtifact as IterableArtifact
    from horus_compile.frontends.horus.artifacts import JSONArtifact as JSONArtifact
    from horus_compile.frontends.horus.artifacts import PickleArtifact as PickleArtifact
    from horus_compile.frontends.horus.artifacts import TableArtifact as TableArtifact
    from horus_compile.frontends.horus.environments import (
        CondaPythonEnvironmentExecutor as CondaPythonEnvironmentExecutor,
    )
    from horus_compile.frontends.horus.environments import DockerExecutor as DockerExecutor
    from horus_compile.frontends.horus.environments import SingularityExecutor as SingularityExecutor
    from horus_compile.frontends.horus.environments import UvPythonEnvironmentExecutor as UvPythonEnvironmentExecutor
    from horus_compile.frontends.horus.environments import (
        VirtualenvPythonEnvironmentExecutor as VirtualenvPythonEnvironmentExecutor,
    )
    from horus_compile.frontends.horus.execution import CommandRuntime as CommandRuntime
    from horus_compile.frontends.horus.execution import LocalTarget as LocalTarget
    from horus_compile.frontends.horus.execution import PythonCodeStringRuntime as PythonCodeStringRuntime
    from horus_compile.frontends.horus.execution import PythonExecExecutor as PythonExecExecutor
    from horus_compile.frontends.horus.execution import PythonFunctionExecutor as PythonFunctionExecutor
    from horus_compile.frontends.horus.execution import PythonFunctionRuntime as PythonFunctionRuntime
    from horus_compile.frontends.horus.execution import PythonScriptRuntime as PythonScriptRuntime
    from horus_compile.frontends.horus.execution import Resources as Resources
    from horus_compile.frontends.horus.execution import ShellExecutor as ShellExecutor
    from horus_compile.frontends.horus.execution import SlurmTarget as SlurmTarget
    from horus_compile.frontends.horus.execution import TargetRef as TargetRef
    from horus_compile.frontends.horus.tasks import HorusTask as HorusTask
    from horus_compile.frontends.horus.tasks import MapOver as MapOver
    from horus_compile.frontends.horus.tasks import MapTask as MapTask
    from horus_compile.frontends.horus.tasks import Secret as Secret
    from horus_compile.frontends.horus.values import BooleanArtifact as BooleanArtifact
    from horus_compile.frontends.horus.values import ChoiceArtifact as ChoiceArtifact
    from horus_compile.frontends.horus.values import ListArtifact as ListArtifact
    from horus_compile.frontends.horus.values import MultiChoiceArtifact as MultiChoiceArtifact
    from horus_compile.frontends.horus.values import NumberArtifact as NumberArtifact
    from horus_compile.frontends.horus.values import Option as Option
    from horus_compile.frontends.horus.values import StringArtifact as StringArtifact
    from horus_compile.frontends.horus.workflow import EdgeCondition as EdgeCondition
    from horus_compile.frontends.horus.workflow import PythonCondition as PythonCondition
    from horus_compile.frontends.horus.workflow import WorkflowEdge as WorkflowEdge
    from horus_compile.host.item_listing import ArtifactIterationError as ArtifactIterationError
    from horus_compile.host.item_listing import BaseTarget as BaseTarget
else:
    __all__, __getattr__ = lazy_names(__file__)
