"""A scratch project that holds a typed workflow."""

import json
import sys
import textwrap
from contextlib import chdir, contextmanager

import pytest
import yaml
from scratch_project import PLANS, Project

from horus_compile import Document, Refused, check_workflow, compile_workflow

PRELUDE = """\
import os, threading, time
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, PrivateAttr, RootModel, SecretStr

from horus_compile import EmptyConfig, MappedOutput, ObjectModel, Task
from horus_compile.hooks import BaseHook


def note(*words):
    with open(os.environ["TRACE"], "a") as trace:
        trace.write(" ".join(map(str, words)) + "\\n")


class Number(BaseModel):
    n: int


class Keyed(Number):
    key: str


class Numbers(BaseModel):
    numbers: dict[str, Number]


class Double(Task[Number, Number]):
    def run(self, input, ctx):
        note(self.name)
        return Number(n=2 * input.n)


class Negate(Task[Keyed, Number]):
    def run(self, input, ctx):
        note(input.key)
        if os.path.exists(f"break-{input.key}"):
            raise OSError(f"{input.key} is broken")
        return Number(n=-input.n)


class Sum(Task[Numbers, Number]):
    def run(self, input, ctx):
        note(self.name)
        return Number(n=sum(number.n for number in input.numbers.values()))

"""


class TypedProject(Project):
    def code(self, text=""):
        self.write({"tasks.py": PRELUDE + textwrap.dedent(text)})

    def tasks(self, *entries, **sections):
        """Each entry is the inside of a YAML flow mapping."""
        listed = "".join(f"    - {{{entry}}}\n" for entry in entries)
        result = f"  result_task: {sections.pop('result')}\n" if "result" in sections else ""
        rest = yaml.safe_dump(sections) if sections else ""
        self.write({self.document: f"workflow:\n  name: flow\n{result}  tasks:\n{listed}{rest}"})

    def inputs(self, **values):
        self.write({"input.yaml": yaml.safe_dump(values, sort_keys=False)})

    @contextmanager
    def afresh(self):
        """As a new process would see the project: from its folder, with none of its modules imported."""
        path, modules = list(sys.path), set(sys.modules)
        try:
            with chdir(self.folder):
                yield Document(self.document, "input.yaml")
        finally:
            sys.path[:] = path
            for name in sys.modules.keys() - modules:
                if (getattr(sys.modules[name], "__file__", None) or "").startswith(str(self.folder)):
                    del sys.modules[name]

    def compile(self):
        with self.afresh() as document:
            compile_workflow(document, PLANS[self.engine])

    def again(self, *arguments, fails=False):
        """The bare engine, with the plan as it was compiled."""
        return self.call(self.engine, "-j", "2", *arguments, fails=fails)

    @property
    def result(self):
        return json.loads(self.read("horus-out/result.json"))

    def checked(self):
        with self.afresh() as document:
            return check_workflow(document)

    def refusal(self):
        with pytest.raises(Refused) as refused:
            self.checked()
        return str(refused.value)


def typed_project(tmp_path, engine="make"):
    project = TypedProject(tmp_path, engine)
    project.code()
    project.inputs()
    return project


@pytest.fixture
def typed(tmp_path):
    with typed_project(tmp_path) as project:
        yield project


@pytest.fixture(params=["make", "snakemake"])
def typed_on_both(tmp_path, request):
    with typed_project(tmp_path, request.param) as project:
        yield project


@pytest.fixture(params=[{}, {"runner": {"one_process": True}}], ids=["rule per task", "one rule"])
def shape(request):
    return request.param
