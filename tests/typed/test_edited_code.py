"""Which edits of Python files a plan follows."""

import os
import py_compile
import shutil

import pytest


@pytest.mark.slow
def test_edited_code_reruns_without_compiling_again(typed, shape):
    body = "from tasks import *\nclass Scale(Double):\n    def run(self, input, ctx):\n        import factor\n"
    typed.write({"scale.py": body + "        note('scale')\n        return Number(n=input.n * factor.N)\n"})
    typed.write({"factor.py": "N = 2\n", "deeper.py": "N = 5\n"})
    typed.tasks("task: tasks.Double", "task: scale.Scale", **shape)
    typed.inputs(Double={"n": 1})
    typed.run()
    for name, text, n in (
        ("factor.py", "N = 3\n", 6),
        ("factor.py", "from deeper import N\n", 10),
        ("deeper.py", "N = 7\n", 14),
    ):
        typed.write({name: text})
        assert (typed.again().trace, typed.result) == (["scale"], {"n": n})


def test_bytecode_that_somebody_else_wrote_hides_no_edit(typed):
    typed.tasks("task: tasks.Double")
    typed.inputs(Double={"n": 1})
    typed.run()
    source, before = typed / "tasks.py", (typed / "tasks.py").stat()
    py_compile.compile(source)
    source.write_text(source.read_text().replace("2 * input.n", "3 * input.n"))
    os.utime(source, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (typed.again().trace, typed.result) == (["Double"], {"n": 3})


def test_a_copied_project_follows_its_own_code_above_the_document(typed):
    typed.document = "flows/wf.yaml"
    typed.write({"flows/steps.py": "import sys; sys.path.append('.')\nfrom tasks import Double"})
    typed.tasks("task: steps.Double")
    typed.inputs(Double={"n": 1})
    typed.horus("compile", typed.document, "--input", "input.yaml", "-o", "Makefile")
    typed.again()
    typed.folder = shutil.copytree(typed.folder, typed.folder.with_name("copy"))
    assert "nothing to do" in typed.again().output
    typed.write({"tasks.py": typed.read("tasks.py").replace("2 * input.n", "5 * input.n")})
    assert (typed.again().trace, typed.result) == (["Double"], {"n": 5})


def test_a_module_imported_by_its_name_in_quotes_counts(typed):
    typed.code("""
        class Scale(Double):
            def run(self, input, ctx):
                return Number(n=__import__("importlib").import_module("factor").N)
    """)
    typed.tasks("task: tasks.Scale")
    typed.inputs(Scale={"n": 1})
    for n in 2, 3:
        typed.write({"factor.py": f"N = {n}"})
        typed.run()
        assert typed.result == {"n": n}


NESTED = """\
from horus_compile import Workflow
from tasks import Double, Keep

Chosen = Workflow("inner", [%s]).as_task()
"""


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("from tasks import Double as Chosen", "from tasks import Keep as Chosen"),
        (NESTED % "Double", NESTED % "Keep"),
    ],
)
@pytest.mark.slow
def test_a_module_that_chooses_or_builds_a_task_is_a_source_of_the_plan(typed, before, after):
    typed.code("class Keep(Double):\n    def run(self, input, ctx): return input")
    typed.write({"front.py": "from choice import Chosen", "choice.py": before})
    typed.tasks("task: front.Chosen, name: only")
    typed.inputs(only={"n": 1})
    typed.run()
    assert typed.result == {"n": 2}
    typed.write({"choice.py": after})
    assert "choice.py has changed" in typed.again(fails=True).output
    typed.horus("run", "wf.yaml", "--input", "input.yaml")
    assert typed.result == {"n": 1}


@pytest.mark.slow
def test_a_field_that_a_merged_input_has_gained_calls_for_a_compile(typed):
    code = "class In(BaseModel):\n    %s\nclass Take(Task[In, Number]):\n    def run(self, *_): return Number(n=0)"
    typed.code(code % "key: str")
    typed.tasks("task: tasks.Double", "task: tasks.Take")
    typed.inputs(Double={"n": 1}, Take={"key": "a"})
    typed.run()
    typed.code(code % "key: str; n: int")
    assert "compile again" in typed.again(fails=True).output
    typed.run()


@pytest.mark.slow
def test_the_keys_of_an_upstream_list_follow_their_field(typed, shape):
    typed.code("""
        class Spread(Task[EmptyConfig, RootModel[list[int]]]):
            def run(self, input, ctx):
                return RootModel[list[int]]([5])
    """)
    code = "from tasks import *\nclass In(Number):\n    key: %s\nclass Take(Task[In, Keyed]):\n"
    typed.tasks("task: tasks.Spread", "task: take.Take, map: {over: tasks.Spread, key_as: key, value_as: n}", **shape)
    for kind, key in ("str", "'0'"), ("int", "0"):
        typed.write({"take.py": code % kind + "    def run(self, input, ctx): return Keyed(key=repr(input.key), n=0)"})
        typed.run()
        assert typed.result == {"0": {"key": key, "n": 0}}
