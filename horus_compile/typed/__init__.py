"""Typed Python tasks: the library that they import. Each name is loaded when it is first used."""

from typing import TYPE_CHECKING

from horus_compile.lazy import lazy_names

if TYPE_CHECKING:
    from horus_compile.typed.context import ExecutionContext as ExecutionContext
    from horus_compile.typed.describe.picture import to_mermaid as to_mermaid
    from horus_compile.typed.errors import ConfigLoadError as ConfigLoadError
    from horus_compile.typed.errors import CycleDetectedError as CycleDetectedError
    from horus_compile.typed.errors import DefinitionError as DefinitionError
    from horus_compile.typed.errors import HookError as HookError
    from horus_compile.typed.errors import IncompleteInputError as IncompleteInputError
    from horus_compile.typed.errors import JobStateError as JobStateError
    from horus_compile.typed.errors import MappedTaskExecutionError as MappedTaskExecutionError
    from horus_compile.typed.errors import PluginLoadError as PluginLoadError
    from horus_compile.typed.errors import TaskExecutionError as TaskExecutionError
    from horus_compile.typed.errors import TaskOutputTypeError as TaskOutputTypeError
    from horus_compile.typed.errors import TaskTimeoutError as TaskTimeoutError
    from horus_compile.typed.errors import WorkflowDefinitionError as WorkflowDefinitionError
    from horus_compile.typed.errors import WorkflowLookupError as WorkflowLookupError
    from horus_compile.typed.errors import WorkflowRunnerError as WorkflowRunnerError
    from horus_compile.typed.graph.configuration import JobConfiguration as JobConfiguration
    from horus_compile.typed.graph.edges import OutputHandle as OutputHandle
    from horus_compile.typed.graph.edges import TaskHandle as TaskHandle
    from horus_compile.typed.graph.edges import TaskMap as TaskMap
    from horus_compile.typed.graph.edges import collect as collect
    from horus_compile.typed.nested import WorkflowTaskError as WorkflowTaskError
    from horus_compile.typed.nested import workflow_task as workflow_task
    from horus_compile.typed.pickling import survives_pickling as survives_pickling
    from horus_compile.typed.plugins import TASK_ENTRY_POINT_GROUP as TASK_ENTRY_POINT_GROUP
    from horus_compile.typed.plugins import WORKFLOW_ENTRY_POINT_GROUP as WORKFLOW_ENTRY_POINT_GROUP
    from horus_compile.typed.plugins import get_registered_task as get_registered_task
    from horus_compile.typed.plugins import get_registered_workflow as get_registered_workflow
    from horus_compile.typed.plugins import registered_task_names as registered_task_names
    from horus_compile.typed.plugins import registered_tasks as registered_tasks
    from horus_compile.typed.plugins import registered_workflow_names as registered_workflow_names
    from horus_compile.typed.plugins import registered_workflows as registered_workflows
    from horus_compile.typed.running.job import Job as Job
    from horus_compile.typed.running.job import JobStatus as JobStatus
    from horus_compile.typed.running.job import TaskResult as TaskResult
    from horus_compile.typed.running.job import TaskStatus as TaskStatus
    from horus_compile.typed.running.runner import Runner as Runner
    from horus_compile.typed.task import EmptyConfig as EmptyConfig
    from horus_compile.typed.task import MappedOutput as MappedOutput
    from horus_compile.typed.task import ObjectModel as ObjectModel
    from horus_compile.typed.task import Task as Task
    from horus_compile.typed.workflow import Workflow as Workflow
    from horus_compile.typed.workflow import WorkflowBuilder as WorkflowBuilder
else:
    __all__, __getattr__ = lazy_names(__file__)
