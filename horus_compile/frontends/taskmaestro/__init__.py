"""Typed workflows: TaskMaestro's YAML, registered names, and workflows built in Python."""

from typing import TYPE_CHECKING

from horus_compile.lazy import lazy_names

if TYPE_CHECKING:
    from horus_compile.frontends.taskmaestro.loaded import LoadedWorkflow as LoadedWorkflow
    from horus_compile.frontends.taskmaestro.loaded import load_registered_workflow as load_registered_workflow
    from horus_compile.frontends.taskmaestro.loaded import load_workflow_from_yaml as load_workflow_from_yaml
    from horus_compile.frontends.taskmaestro.loaded import run_workflow_from_yaml as run_workflow_from_yaml
else:  # a type checker would take an `__all__` that it cannot read for an empty one
    __all__, __getattr__ = lazy_names(
        {
            "horus_compile.frontends.taskmaestro.loaded": [
                "LoadedWorkflow",
                "load_registered_workflow",
                "load_workflow_from_yaml",
                "run_workflow_from_yaml",
            ],
        }
    )
