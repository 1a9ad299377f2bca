"""The commands on typed workflows, workflows built in Python, and the examples."""

import json
import shutil
import subprocess
import sys

import pytest
from scratch_project import ROOT

from .sample_entries import MAP, TOTAL

DOCUMENT = ("wf.yaml", "--input", "input.yaml")
BUILT = """
    from horus_compile import Workflow

    def build():
        builder = Workflow.builder("built")
        builder.task(Sum, numbers=builder.map_task(Negate, name="each", over="items", key_as="key", value_as="n"))
        return builder.build()

    flow = build()
    chain = Workflow("chain", [Double])
"""


def answer(project, *arguments):
    """The exit status, and the JSON that is all of standard output."""
    command = [sys.executable, "-m", "horus_compile", *arguments]
    done = subprocess.run(command, cwd=project.folder, env=project.env, capture_output=True, text=True)
    assert "Traceback" not in done.stderr or done.returncode == 1
    return done.returncode, json.loads(done.stdout)


def publish(project):
    points = "[taskmaestro.tasks]\nmaths.double = tasks:Double\n[taskmaestro.workflows]\nmaths.flow = tasks:flow\n"
    project.write(
        {"maths-1.dist-info/METADATA": "Name: maths\nVersion: 1\n", "maths-1.dist-info/entry_points.txt": points}
    )
    project.env["PYTHONPATH"] = str(project.folder)
    project.code(BUILT)


@pytest.mark.slow
def test_run_prints_the_result_and_nothing_else(typed, shape):
    typed.code("print('imported')")
    typed.tasks(MAP % "", TOTAL, **shape)
    typed.inputs(each={"items": {"a": 1, "b": 2}})
    assert answer(typed, "run", *DOCUMENT) == (0, {"n": -3})
    assert answer(typed, "run", *DOCUMENT, "--json") == (
        0,
        {"status": "completed", "workflow": "flow", "result": {"n": -3}},
    )
    typed.write({"break-c": ""})
    typed.inputs(each={"items": {"c": 1}})
    status, failed = answer(typed, "run", *DOCUMENT, "--json")
    assert (status, failed["failed_task"], failed["error"]["type"]) == (1, "each", "MappedTaskExecutionError")
    assert "c is broken" in failed["error"]["message"]


@pytest.mark.slow
def test_run_checks_edited_code_again_and_obeys_the_log_level(typed):
    typed.tasks("task: tasks.Double", "task: tasks.Tell")
    typed.inputs(Double={"n": 1})
    tell = "class Tell(Task[%s, Number]):\n    def run(self, input, ctx): return ctx.logger.debug('psst') or input"
    typed.code(tell % "Number")
    assert "psst" in typed.horus("run", *DOCUMENT, "--log-level", "DEBUG").output
    assert "psst" not in typed.horus("run", *DOCUMENT, "--no-skip-all").output
    typed.code(tell % "Keyed")
    assert typed.horus("run", *DOCUMENT, fails=True).status == 2


@pytest.mark.slow
def test_the_plan_tells_which_item_is_stale_and_why(typed, shape):
    typed.tasks(MAP % "", TOTAL, **shape)
    typed.inputs(each={"items": {"kept": 1, "edited": 2}})
    typed.horus("run", *DOCUMENT)
    typed.inputs(each={"items": {"kept": 1, "edited": 3}})
    planned = typed.horus("plan", *DOCUMENT)
    assert planned.trace == []
    assert [word in planned.output for word in ("edited", "item changed", "kept")] == [True, True, False]


def test_validate(typed):
    typed.tasks("task: tasks.Double")
    status, refused = answer(typed, "validate", *DOCUMENT, "--json")
    assert (status, refused["status"], refused["error"]["issues"][0]["line"]) == (2, "invalid", 4)
    typed.inputs(Double={"n": 1})
    assert answer(typed, "validate", *DOCUMENT, "--json") == (0, {"status": "valid", "workflow": "flow"})
    assert not (typed / ".horus").exists()


def test_describe_and_graph_need_no_input_and_show_no_secret(typed):
    typed.code("""
        class Login(Keyed):
            password: SecretStr

        class Enter(Task[Login, ObjectModel[threading.Thread]]):
            def run(self, input, ctx): ...
    """)
    typed.tasks("task: tasks.Double", "task: tasks.Enter")
    typed.inputs(Double={"n": 1}, Enter={"key": "me", "password": "hunter2"})
    _, (_, enter) = (facts := answer(typed, "workflow", "describe", *DOCUMENT)[1])["workflow"], facts["tasks"]
    assert enter["depends_on"] == {"task": "Double", "field": None}
    assert enter["config_values"] == {"key": "me", "password": "**********"}
    assert enter["output_schema"]["properties"]["value"]["x-taskmaestro-python-type"] == "threading.Thread"
    assert answer(typed, "workflow", "describe", "wf.yaml")[1]["tasks"][1]["config_values"] is None
    assert "Double -->|Number| Enter" in typed.horus("graph", "wf.yaml").output
    assert "hunter2" not in typed.horus("graph", *DOCUMENT).output


@pytest.mark.slow
def test_registered_tasks_and_workflows(typed):
    publish(typed)
    assert answer(typed, "tasks", "list", "--json") == (0, {"tasks": ["maths.double"]})
    assert typed.horus("workflow", "list").output == "maths.flow\n"
    assert answer(typed, "tasks", "describe", "maths.double")[1]["input_schema"]["required"] == ["n"]
    assert "did you mean `maths.double`" in typed.horus("tasks", "describe", "maths.duble", fails=True).output
    assert answer(typed, "validate", "maths.flaw", "--json")[1]["error"]["type"] == "WorkflowLookupError"
    typed.inputs(each={"items": [1, 2]})
    assert answer(typed, "run", "maths.flow", "--input", "input.yaml") == (0, {"n": -3})


@pytest.mark.parametrize(
    ("name", "values", "result"),
    [("tasks:build", {"each": {"items": [1]}}, -1), ("tasks:chain", {"Double": {"n": 2}}, 4)],
)
def test_a_workflow_built_in_python_compiles_by_name(typed, name, values, result):
    typed.code(BUILT)
    typed.document = name
    typed.inputs(**values)
    typed.run()
    assert (typed.result, typed.run().trace) == ({"n": result}, [])


@pytest.mark.slow
def test_a_script_compiles_the_job_that_it_built(typed_on_both):
    typed = typed_on_both
    typed.code(f"""
        from horus_compile import Job, Workflow, compile_workflow

        class Again(Double):
            pass

        class Last(Workflow("inner", [Again]).as_task()):
            def run(self, input, ctx):
                note("last")
                return super().run(input, ctx)

        if __name__ == "__main__":
            job = Job(Workflow("mine", [Workflow("first", [Double]).as_task(), Last]), Number(n=int(os.environ["N"])))
            compile_workflow(job, "{"Makefile" if typed.engine == "make" else "Snakefile"}")
    """)
    for n in 1, 2:
        typed.env["N"] = str(n)
        typed.call(sys.executable, "tasks.py")
        assert (typed.again().trace, typed.result) == (["Double", "last", "Again"], {"n": 4 * n})


def test_a_script_with_no_main_guard_is_told_so(typed):
    typed.code("""
        from horus_compile import Job, Workflow, run_workflow

        raise SystemExit(run_workflow(Job(Workflow("mine", [Double]), Number(n=1))))
    """)
    assert '__name__ == "__main__"' in typed.call(sys.executable, "tasks.py", fails=True).output


@pytest.mark.parametrize(
    ("example", "result"),
    [
        ("surfaces", {"layers": {"top to middle": 20.3, "middle to base": 35.7}, "unit": "m"}),
        ("sweep", {"chaotic": ["onset", "wild"]}),
    ],
)
@pytest.mark.slow
def test_example(typed_on_both, example, result):
    typed = typed_on_both
    left_by_runs = shutil.ignore_patterns(".*", "horus-out", "*file")
    shutil.copytree(ROOT / "examples" / example, typed.folder, ignore=left_by_runs, dirs_exist_ok=True)
    typed.document = "workflow.yaml"
    typed.run()
    assert typed.result == result
