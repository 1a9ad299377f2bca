"""The result, the logs and the scratch folder of a typed plan."""

import pytest

from .sample_entries import MAP, TOTAL


@pytest.mark.slow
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


@pytest.mark.slow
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
