"""Every name that a release offered can still be imported from the same module."""

from importlib import import_module

import pytest

API = """
    Conversion Document Forecast HorusWorkflow Refused Status check_workflow clean_workflow compile_workflow
    convert_workflow draw_workflow empty_attic find_logs format_files format_text init_workflow plan_workflow
    run_workflow typed_document workflow_status write_report yaml_schema
"""
TYPED = """
    ConfigLoadError CycleDetectedError DefinitionError EmptyConfig ExecutionContext HookError IncompleteInputError
    Job JobConfiguration JobStateError JobStatus MappedOutput MappedTaskExecutionError ObjectModel OutputHandle
    PluginLoadError Runner TASK_ENTRY_POINT_GROUP Task TaskExecutionError TaskHandle TaskMap TaskOutputTypeError
    TaskResult TaskStatus TaskTimeoutError WORKFLOW_ENTRY_POINT_GROUP Workflow WorkflowBuilder
    WorkflowDefinitionError WorkflowLookupError WorkflowRunnerError WorkflowTaskError collect get_registered_task
    get_registered_workflow registered_task_names registered_tasks registered_workflow_names registered_workflows
    to_mermaid workflow_task
"""
HORUS = """
    ArtifactIterationError BaseArtifact BaseTarget BooleanArtifact ChoiceArtifact CommandRuntime
    CondaPythonEnvironmentExecutor DockerExecutor EdgeCondition FileArtifact FolderArtifact HorusTask
    IterableArtifact JSONArtifact ListArtifact LocalTarget MapOver MapTask MultiChoiceArtifact NumberArtifact Option
    PickleArtifact PythonCodeStringRuntime PythonCondition PythonExecExecutor PythonFunctionExecutor
    PythonFunctionRuntime PythonScriptRuntime Resources Secret ShellExecutor SingularityExecutor SlurmTarget
    StringArtifact TableArtifact TargetRef UvPythonEnvironmentExecutor VirtualenvPythonEnvironmentExecutor
    WorkflowEdge
"""
TASKMAESTRO = """
    LoadedWorkflow load_registered_workflow load_workflow_from_yaml run_workflow_from_yaml
"""
OFFERED = {
    "horus_compile": API + TYPED + HORUS + TASKMAESTRO,
    "horus_compile.api": API,
    "horus_compile.typed": TYPED,
    "horus_compile.hooks": "BaseHook Event Hook HookError LoggingHook ResultPersistenceHook TimingHook",
    "horus_compile.hooks.base": "BaseHook Event Hook",
    "horus_compile.hooks.logging": "LoggingHook",
    "horus_compile.hooks.persistence": "ResultPersistenceHook",
    "horus_compile.hooks.timing": "TimingHook",
}
# TaskMaestro's modules: `from taskmaestro.task import Task` must need only its first word changed.
ALIASES = """
    context dependencies discovery exceptions job mapping object_model runner task visualization workflow workflow_task
    yaml_config
"""


@pytest.mark.parametrize("path", OFFERED)
def test_a_module_offers_its_names(path):
    module, names = import_module(path), OFFERED[path].split()
    assert [name for name in names if not hasattr(module, name)] == []
    assert set(names) <= set(getattr(module, "__all__", names))


def test_a_name_is_the_same_object_wherever_it_is_offered():
    seen = {}
    for path, names in OFFERED.items():
        for name in names.split():
            found = getattr(import_module(path), name)
            assert seen.setdefault(name, found) is found, f"{path}.{name}"


@pytest.mark.parametrize("alias", ALIASES.split())
def test_the_modules_of_taskmaestro_offer_its_names(alias):
    module = import_module(f"horus_compile.{alias}")
    assert [name for name in (TYPED + TASKMAESTRO).split() if not hasattr(module, name)] == []
