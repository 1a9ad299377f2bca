"""Typed workflows: TaskMaestro's YAML, registered names, and workflows built in Python."""

from typing import TYPE_CHECKING

from horus_compile.lazy import lazy_names

if TYPE_CHECKING:
    from horus_compile.frontends.taskmaestro.loaded import LoadedWorkflow as LoadedWorkflow
    from horus_compile.frontends.taskmaestro.loaded import load_registered_workflow as load_registered_workflow
    from horus_compile.frontends.taskmaestro.loaded import load_workflow_from_yaml as load_workflow_from_yaml
    from horus_compile.frontends.taskmaestro.loaded import run_workflow_from_yaml as run_workflow_from_yaml
else:
    __all__, __getattr__ = lazy_names(__file__)
