"""Typed plans under failures, kills and damage."""

import json
import os
import signal
import subprocess

import pytest
from scratch_project import wait_until

from .sample_entries import MAP, TOTAL


@pytest.mark.slow
def test_a_failed_run_leaves_no_result_and_goes_on_from_the_failures(typed, shape):
    typed.tasks(MAP % ", error_mode: collect_all", TOTAL, **shape)
    typed.inputs(each={"items": {"a": 1}})
    typed.run()
    typed.write({"break-b": "", "break-d": ""})
    typed.inputs(each={"items": dict.fromkeys("abcd", 1)})
    failed = typed.run(fails=True)
    assert failed.trace == ["b", "c", "d"]
    assert "MappedTaskExecutionError: b: OSError: b is broken; d: OSError: d is broken" in failed.output
    assert "typed/runner.py" not in failed.output
    assert typed.names("horus-out") == []
    for key in "bd":
        (typed / f"break-{key}").unlink()
    assert (typed.again().trace, typed.result) == (["b", "d", "total"], {"n": -4})


@pytest.mark.slow
def test_a_killed_run_resumes_at_the_item_in_flight(typed, shape):
    typed.code("""
        class Waiting(Negate):
            def run(self, input, ctx):
                output = super().run(input, ctx)
                time.sleep(60 * Path(f"hold-{input.key}").exists())
                return output
    """)
    typed.tasks(MAP.replace("Negate", "Waiting") % "", **shape)
    typed.inputs(each={"items": dict.fromkeys("abc", 1)})
    typed.write({"hold-b": ""})
    engine = typed.start()
    wait_until(lambda: typed.traced() == ["a", "b"])
    os.killpg(engine.pid, signal.SIGKILL)
    engine.wait()
    (typed / "hold-b").unlink()
    assert (typed.again().trace, list(typed.result)) == (["b", "c"], ["a", "b", "c"])


@pytest.mark.slow
def test_an_item_that_ends_its_process_fails_alone(typed):
    typed.code("""
        class Leaving(Negate):
            def run(self, input, ctx):
                note(input.key)
                {"abort": os._exit, "exit": __import__("sys").exit}.get(input.key, str)(0)
                return input
    """)
    typed.tasks(MAP.replace("Negate", "Leaving") % ", error_mode: collect_all")
    typed.inputs(each={"items": {"abort": 1, "exit": 1, "fine": 1}})
    failed = typed.run(fails=True)
    assert failed.trace == ["abort", "exit", "fine"]
    assert "each[abort] failed: its Python process ended early" in failed.output
    assert "each[exit] failed: TaskExecutionError: it called sys.exit(0)" in failed.output
    assert typed.again(fails=True).trace == ["abort", "exit"]


@pytest.mark.slow
def test_a_damaged_record_is_none(typed, shape):
    typed.code("""
        class Long(Number):
            text: str = "x" * 10_000

        class Lengthen(Task[Number, Long]):
            def run(self, input, ctx):
                note("lengthen")
                return Long(n=input.n)
    """)
    typed.tasks(MAP % "", TOTAL, "task: tasks.Lengthen, depends_on: total", **shape)
    typed.inputs(each={"items": {"a": 1}})
    typed.run()
    (value,) = typed.folder.glob(".horus/*/units/*/values/*")
    value.write_bytes(value.read_bytes().replace(b"xxx", b"yyy"))
    assert typed.again().trace == ["lengthen"]
    for path in typed.folder.glob(".horus/*/units/**/*.*"):
        path.write_bytes(b"\x00garbage\n")
    assert (typed.again().trace, typed.result["text"][0]) == (["a", "total", "lengthen"], "x")


@pytest.mark.slow
def test_a_garbled_record_that_is_still_json_gives_no_wrong_result(typed):
    typed.tasks(MAP % "")
    typed.inputs(each={"items": {"a": 7}})
    typed.run()
    records = typed / ".horus/wf.yaml/units/each/records.jsonl"
    records.write_text(records.read_text().replace('n\\": -7', 'n\\": -8'))
    (typed / "horus-out/result.json").unlink()
    assert (typed.again().trace, typed.result) == (["a"], {"a": {"n": -7}})


@pytest.mark.parametrize("runner", [{}, {"one_process": True}])
@pytest.mark.slow
def test_a_named_file_that_is_edited_during_the_call_makes_it_run_again(typed, runner):
    typed.code("""
        class Page(BaseModel):
            key: str
            n: Path

        class Read(Task[Page, Number]):
            def run(self, input, ctx):
                n = int(input.n.read_text())
                note(input.key)
                while Path("hold").exists():
                    time.sleep(0.01)
                return Number(n=n)
    """)
    typed.tasks(MAP.replace("Negate", "Read") % ", max_concurrency: 2", runner=runner)
    typed.inputs(each={"items": {"a": "a.txt", "b": "b.txt"}})
    typed.write({"a.txt": "1", "b.txt": "2", "hold": ""})
    engine = typed.start()
    wait_until(lambda: len(typed.traced()) == 2)
    typed.write({"a.txt": "30"})
    (typed / "hold").unlink()
    assert engine.wait() == 0
    assert (typed.again().trace, typed.result) == (["a"], {"a": {"n": 30}, "b": {"n": 2}})


def test_a_named_file_that_the_call_reads_and_then_writes_causes_no_rerun(typed):
    typed.code("""
        class Count(Negate):
            def run(self, input, ctx):
                Path(input.key).write_text(Path(input.key).read_text() + "1")
                return input
    """)
    typed.tasks("task: tasks.Count")
    typed.inputs(Count={"key": "count.txt", "n": 0})
    typed.write({"count.txt": "0"})
    typed.run()
    assert "nothing to do" in typed.again().output


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("raise __import__('asyncio').CancelledError", "it raised CancelledError"),
        ("raise type('Mute', (Exception,), {'__str__': None})", "Odd failed: Mute"),
        ("__import__('sys').stdout.close(); raise OSError('gone')", "OSError: gone"),
    ],
)
def test_an_unusual_end_of_a_call_is_an_ordinary_failure(typed, body, words):
    typed.code(f"class Odd(Double):\n    def run(self, input, ctx): {body}")
    typed.tasks("task: tasks.Odd")
    typed.inputs(Odd={"n": 1})
    output = typed.run(fails=True).output
    assert (words in output, "horus_compile/typed" in output) == (True, False), output


def test_a_plan_of_another_release_is_refused(typed):
    typed.tasks("task: tasks.Double, name: only")
    typed.inputs(only={"n": 1})
    typed.compile()
    rule = typed / ".horus/wf.yaml/plan/typed/only.json"
    rule.write_text(json.dumps(json.loads(rule.read_text()) | {"format": None}))
    assert "compile it again" in typed.again(fails=True).output


@pytest.mark.slow
def test_retries_make_a_call_again_unless_it_has_changed_its_input(typed):
    typed.code("""
        class Flaky(Task[Keyed, Number]):
            def run(self, input, ctx):
                note(input.key)
                if input.key == "spoils" and os.path.exists("spoiling"):
                    input.n += 1
                    raise OSError("spoilt")
                if not os.path.exists(f"tried-{input.key}"):
                    Path(f"tried-{input.key}").touch()
                    raise OSError("not yet")
                return Number(n=input.n)
    """)
    typed.engine = "snakemake"
    typed.tasks("task: tasks.Flaky, map: {over: items, key_as: key, value_as: n}")
    typed.inputs(Flaky={"items": {"a": 1}})
    done = typed.run("--retries", "1")
    assert done.ran == ["a", "a"] and "Flaky[a]: OSError: not yet; trying again" in done.output
    assert typed.result == {"a": {"n": 1}}
    typed.write({"spoiling": ""})
    typed.inputs(Flaky={"items": {"spoils": 1}})
    done = typed.run("--retries", "1", fails=True)
    assert done.ran == ["spoils"] and "not tried again" in done.output


@pytest.mark.slow
@pytest.mark.parametrize("start", ["subprocess.Popen(command, shell=True)", "os.system(f'({command}) &')"])
def test_a_call_waits_for_its_leftovers_and_a_failed_one_ends_them(typed, start):
    typed.code(f"""
        import subprocess

        class Written(BaseModel):
            path: Path

        class Start(Task[Number, Written]):
            def run(self, input, ctx):
                command = f"sleep {{input.n / 10}}; echo {{input.n}} > late"
                {start}
                assert input.n < 10
                return Written(path=Path("late"))

        class Read(Task[Written, Number]):
            def run(self, input, ctx):
                return Number(n=int(input.path.read_text()))
    """)
    typed.tasks("task: tasks.Start", "task: tasks.Read", runner={"one_process": True})
    typed.inputs(Start={"n": 3})
    typed.run()
    assert typed.result == {"n": 3}
    typed.inputs(Start={"n": 600})
    typed.compile()
    engine = typed.start("make")
    assert engine.wait() != 0
    listed = subprocess.run(["ps", "-A", "-o", "pgid=,args="], capture_output=True, text=True).stdout.splitlines()
    assert [line for line in listed if int(line.split()[0]) == engine.pid and "sleep 60" in line] == []
