"""`horus schema` agrees with what loads."""

import json
from copy import deepcopy

import pytest
import yaml
from generated_workflows import generated
from jsonschema import Draft202012Validator
from scratch_project import ROOT, over, task, workflow

from horus_compile.api import Refused, check_workflow, yaml_schema


@pytest.fixture(scope="module")
def validator():
    Draft202012Validator.check_schema(yaml_schema())
    return Draft202012Validator(yaml_schema())


def test_the_command_prints_it(project):
    assert json.loads(project.horus("schema").output) == yaml_schema()


def test_examples_and_generated_workflows_are_valid(validator):
    examples = [yaml.safe_load(path.read_text()) for path in ROOT.glob("examples/*/*.yaml")]
    for document in [*(one for one in examples if "kind" in one), *map(generated, range(10))]:
        validator.validate(document)


SOUND = workflow(task("a", "true", {"docs": "docs/"}, {"out": "out/"}, over=over("docs")))
GONE = object()


@pytest.mark.parametrize(
    ("where", "value", "loads"),
    [
        ("_anchors", {"x": 1}, True),
        ("status", "idle", True),
        ("edges", None, True),
        ("tasks.0.description", None, True),
        ("tasks.0.started_at", "noon", True),
        ("tasks.0.timeout", "10m", True),
        ("tasks.0.over", {"input_id": "docs", "item_id": "item"}, True),
        ("tasks.0.target", {"kind": "slurm", "poll_seconds": 3}, True),
        ("tasks.0.executor", {"kind": "apptainer", "image": "a.sif", "binds": ["/a:/b"]}, True),
        ("tasks.0.inputs.0.kind", "horus_compile:FolderArtifact", True),
        ("kind", GONE, False),
        ("taks", [], False),
        ("tasks.0.kind", GONE, False),
        ("tasks.0.runtime.kind", GONE, False),
        ("tasks.0.over.as", GONE, False),
        ("tasks.0.id", None, False),
        ("tasks.0.retries", -1, False),
        ("tasks.0.on_item_failure", "skip", False),
        ("tasks.0.inputs.0.kind", "directory", False),
        ("tasks.0.inputs.0.pth", "x", False),
        ("tasks.0.target", {"kind": "ssh", "host": "far"}, False),
    ],
)
def test_it_accepts_what_loads_and_no_more(project, validator, where, value, loads):
    document = inner = deepcopy(SOUND)
    *steps, key = (int(step) if step.isdigit() else step for step in where.split("."))
    for step in steps:
        inner = inner[step]
    inner[key] = value
    if value is GONE:
        del inner[key]
    project.write({"wf.yaml": json.dumps(document)})
    try:
        loaded = bool(check_workflow(project / "wf.yaml"))
    except Refused:
        loaded = False
    assert (loaded, validator.is_valid(document)) == (loads, loads)
