"""Typed workflows in plans: what runs again, and what does not."""

import os
import py_compile
import shutil
import signal

from scratch_project import wait_until

MAP = "task: tasks.Negate, name: each, map: {over: items, key_as: key, value_as: n%s}"
TOTAL = "task: tasks.Sum, name: total, depends_on: {numbers: each}"


def test_one_changed_item_costs_one_item(typed_on_both, shape):
    typed = typed_on_both
    typed.tasks(MAP % "", TOTAL, **shape)
    typed.inputs(each={"items": {"b": 1, "a": 2, "c": 3}})
    assert typed.run().trace == ["b", "a", "c", "total"]
    typed.inputs(each={"items": {"b": 1, "a": 5, "c": 3}})
    assert (typed.run().trace, typed.result) == (["a", "total"], {"n": -9})
    assert not list(typed.folder.glob("__pycache__"))


def test_a_finished_folder_is_up_to_date_even_when_moved_or_reshaped(typed):
    typed.tasks(MAP % ", max_concurrency: 2", TOTAL)
    typed.inputs(each={"items": [1, 2]})
    typed.run()
    typed.folder = shutil.copytree(typed.folder, typed.folder.with_name("elsewhere"), copy_function=shutil.copy)
    assert "nothing to do" in typed.again().output
    (typed / "horus-out/result.json").unlink()
    assert (typed.again().trace, typed.result) == ([], {"n": -3})
    typed.tasks(MAP % ", error_mode: collect_all", TOTAL, runner={"one_process": True})
    assert (typed.run().trace, typed.result) == ([], {"n": -3})
    assert "nothing to do" in typed.again().output


def test_a_task_whose_input_came_out_equal_does_not_rerun(typed, shape):
    typed.code("""
        class Parts(BaseModel):
            n: int
            rest: int

        class Split(Task[Number, Parts]):
            def run(self, input, ctx):
                note("split")
                return Parts(n=input.n // 10, rest=input.n % 10)
    """)
    routed = "task: tasks.Double, name: routed, depends_on: {n: [tasks.Split, n]}"
    merged = "task: tasks.Negate, depends_on: tasks.Split"
    typed.tasks("task: tasks.Split", routed, merged, result="routed", **shape)
    for n, ran in (41, ["merged", "routed", "split"]), (42, ["split"]), (52, ["merged", "routed", "split"]):
        typed.inputs(Split={"n": n}, Negate={"key": "merged"})
        assert (typed.run().ran, typed.result) == (ran, {"n": n // 10 * 2})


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


def test_named_files_count_but_what_the_calls_write_does_not(typed, shape):
    typed.code("""
        class Copying(BaseModel):
            key: str
            paths: dict[str, list[str]]
            journal: str

        class Copy(Task[Copying, Number]):
            def run(self, input, ctx):
                note(input.key)
                source, target = map(Path, input.paths["both"])
                with open(input.journal, "a") as journal:
                    journal.write(input.key)
                return Number(n=target.write_text(source.read_text() if source.exists() else ""))
    """)
    typed.tasks("task: tasks.Copy, map: {over: items, key_as: key, value_as: paths}", **shape)
    items = {key: {"both": [f"{key}.in", f"{key}.out"]} for key in "abc"}
    typed.inputs(Copy={"items": items, "journal": "journal.txt"})
    typed.write({"a.in": "1", "b.in": "22"})
    assert typed.run().trace == ["a", "b", "c"]
    typed.write({"c.in": "333"})
    (typed / "a.out").unlink()
    assert typed.again().trace == ["a", "c"]
    typed.write({"b.in": "55"})
    assert typed.again().trace == ["b"]
    assert "nothing to do" in typed.again().output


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


def test_odd_names_and_keys_stay_text_and_secrets_stay_out_of_the_plan(typed_on_both):
    typed = typed_on_both
    names = ["all", "result", "a/../$(touch pwned) {x}\n%", "Ünï" * 100]
    keys = ["", "..", "A", "a", "a/b", "`touch pwned`", "x" * 400, "hunter2-key"]
    entries = [MAP.replace("each", '"../e ach"') % "", TOTAL.replace("each", '"../e ach"')]
    quoted = ['"' + name.replace("\n", "\\n") + '"' for name in ["total", *names]]
    entries += [f"task: tasks.Double, name: {name}, depends_on: {before}" for before, name in zip(quoted, quoted[1:])]  # noqa: B905, RUF007
    typed.tasks(*entries, context={"services": {"token": "hunter2"}})
    typed.inputs(**{"../e ach": {"items": dict.fromkeys(keys, 1)}})
    typed.run()
    assert typed.result == {"n": -16 * len(keys)}
    assert not list(typed.folder.parent.rglob("pwned"))
    readable = [path for path in typed.folder.glob(".horus/*/plan/**/*.json") if path.stat().st_mode & 0o044]
    assert readable
    assert not any(b"hunter2" in path.read_bytes() for path in [*readable, *typed.folder.glob("*file")])
    assert next(typed.folder.glob(".horus/*/units")).stat().st_mode & 0o077 == 0


def test_the_result_is_the_models_own_json_and_an_edited_one_is_not_lost(typed):
    typed.tasks(MAP % "")
    typed.inputs(each={"items": {"é": 1, "b": 2}})
    typed.run()
    text = '{\n  "é": {\n    "n": -1\n  },\n  "b": {\n    "n": -2\n  }\n}\n'
    assert typed.read("horus-out/result.json") == text
    typed.write({"horus-out/result.json": "my notes"})
    assert typed.again().trace == []
    assert (typed.read("horus-out/result.json"), typed.attic()) == (text, ["my notes"])


def test_a_nested_workflow_is_one_record_that_covers_its_configuration(typed):
    inner = "workflow: {name: inner, tasks: [{task: tasks.Negate}, {task: tasks.Negate, name: back}]}"
    typed.write({"inner.yaml": inner, "values.yaml": "back: {key: x}"})
    typed.tasks(MAP.replace("task: tasks.Negate", "workflow: inner.yaml, workflow_input: values.yaml") % "")
    typed.inputs(each={"items": {"a": 1}})
    assert typed.run().trace == ["a", "x"]
    typed.inputs(each={"items": {"a": 1, "b": 2}})
    assert typed.run().trace == ["b", "x"]
    typed.write({"values.yaml": "back: {key: y}"})
    assert "values.yaml has changed" in typed.again(fails=True).output
    assert (typed.run().trace, typed.result) == (["a", "y", "b", "y"], {"a": {"n": 1}, "b": {"n": 2}})


def test_a_map_over_an_upstream_collection_reruns_only_new_items(typed, shape):
    typed.code("""
        class Spot(BaseModel):
            n: int
            m: int

        class Spots(RootModel[dict[int, Spot]]):
            pass

        class Lay(Task[Number, Spots]):
            def run(self, input, ctx):
                return Spots({n: Spot(n=n, m=10) for n in range(input.n)})

        class Placed(Spot):
            index: int

        class Add(Task[Placed, Number]):
            def run(self, input, ctx):
                note(repr(input.index))
                return Number(n=input.n + input.m)
    """)
    typed.tasks("task: tasks.Lay", "task: tasks.Add, map: {over: tasks.Lay, key_as: index, value_as: [n, m]}", **shape)
    for n, ran in (2, ["0", "1"]), (3, ["2"]), (1, []):
        typed.inputs(Lay={"n": n})
        assert (typed.run().trace, typed.result) == (ran, {str(each): {"n": each + 10} for each in range(n)})
    assert "nothing to do" in typed.again().output


def test_each_item_has_its_own_log(typed, shape):
    typed.code("""
        class Speak(Negate):
            def run(self, input, ctx):
                os.system(f"echo {input.key} speaks" if input.n else "true")
                return input
    """)
    typed.tasks(MAP.replace("Negate", "Speak") % ", max_concurrency: 2", **shape)
    for loud in "cf", "ac":
        typed.inputs(each={"items": {key: int(key in loud) for key in "abcdef"}})
        typed.run()
        logs = {path.stem.rstrip("]")[-1]: path.read_text() for path in typed.folder.glob(".horus/*/units/*/logs/*")}
        assert {key: text for key, text in logs.items() if text} == {key: f"{key} speaks\n" for key in loud}


def test_the_generated_id_and_scratch_folder_outlast_a_run(typed):
    typed.code("""
        class Leave(Task[EmptyConfig, Number]):
            def run(self, input, ctx):
                ctx.scratch_dir.mkdir(parents=True)
                (ctx.scratch_dir / "id").write_text(ctx.correlation_id)
                return Number(n=1)

        class Find(Task[Keyed, Number]):
            def run(self, input, ctx):
                print("printed", input.key)
                ctx.logger.info("logged %s", input.key)
                return Number(n=(ctx.scratch_dir / "id").read_text() == ctx.correlation_id)
    """)
    typed.tasks("task: tasks.Leave", "task: tasks.Find")
    for key in "ab":
        typed.inputs(Find={"key": key})
        output = typed.run().output
        assert (typed.result, f"printed {key}" in output, f"logged {key}" in output) == ({"n": 1}, True, True)
    (log,) = typed.folder.glob(".horus/*/units/Find*/task.log")
    assert sorted(log.read_text().splitlines()) == ["INFO horus_compile: logged b", "printed b"]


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
