"""What needs the tasks to share a process: hooks, live values and services."""

import pytest

from .sample_entries import MAP, TOTAL

LEDGER = """
    class Ledger:
        def __init__(self):
            self.lock, self.entries = threading.Lock(), []

    class Open(Task[Number, Number]):
        def run(self, input, ctx):
            note("open")
            ctx.register("ledger", Ledger())
            return input

    class Enter(Task[Keyed, Number]):
        def run(self, input, ctx):
            note(input.key)
            ctx.resolve("ledger").entries.append(input.key)
            return Number(n=0)

    class Count(Task[Number, Number]):
        def run(self, input, ctx):
            note("count")
            return Number(n=len(ctx.resolve("ledger").entries))
"""


@pytest.mark.parametrize("at_once", [1, 2])
@pytest.mark.slow
def test_skipped_work_is_in_the_results_and_fires_no_event(typed, at_once):
    typed.code("""
        class Listen(BaseHook):
            def on_task_start(self, job, task):
                note("start", task.name)

            def on_map_item_complete(self, job, task, key, output):
                note("complete", key)

            def on_job_complete(self, job):
                note(*(f"{each.task_name}={each.output.n}" for each in job.mapped_item_results["each"]), job.result.n)
    """)
    typed.tasks(MAP % f", max_concurrency: {at_once}", TOTAL, runner={"hooks": [{"hook": "tasks.Listen"}]})
    typed.inputs(each={"items": {"a": 1, "b": 2}})
    typed.run()
    typed.inputs(each={"items": {"a": 3, "b": 2}})
    summary = "each[a]=-3 each[b]=-2 -5"
    assert typed.run().trace == ["start each", "a", "complete a", "start total", "total", summary]
    assert typed.again().trace == [summary]


@pytest.mark.slow
def test_the_users_of_a_live_service_run_together_or_not_at_all(typed):
    typed.code(LEDGER)
    entries = ["task: tasks.Double", "task: tasks.Open", "task: tasks.Enter", "task: tasks.Enter, name: more"]
    typed.tasks(*entries, "task: tasks.Count")
    typed.inputs(Double={"n": 1}, Enter={"key": "a"}, more={"key": "b"})
    assert typed.run().trace == ["Double", "open", "a", "b", "count"]
    assert "nothing to do" in typed.again().output
    typed.inputs(Double={"n": 1}, Enter={"key": "a"}, more={"key": "c"})
    assert "its live value is needed" in typed.horus("plan", "wf.yaml", "--input", "input.yaml").output
    assert (typed.run().trace, typed.result) == (["open", "a", "c", "count"], {"n": 2})
    typed.tasks(*entries[:-1], "task: tasks.Count")
    typed.inputs(Double={"n": 1}, Enter={"key": "a"})
    assert (typed.run().trace, typed.result) == (["open", "a", "count"], {"n": 1})


@pytest.mark.slow
def test_a_restart_keeps_what_this_process_has_computed(typed):
    typed.code("""
        Lock = ObjectModel[Any]

        class Make(Task[Keyed, Lock]):
            def run(self, input, ctx):
                note(input.key)
                return Lock(value=threading.Lock())

        class Using(Number):
            locks: dict[str, Lock]

        class Use(Task[Using, Number]):
            def run(self, input, ctx):
                note("use")
                return Number(n=input.n + sum(lock.value.acquire() for lock in input.locks.values()))
    """)
    use = "task: tasks.Use, depends_on: {locks: each, n: [plain, n]}"
    typed.tasks(MAP.replace("Negate", "Make") % "", "task: tasks.Double, name: plain", use)
    typed.inputs(each={"items": {"a": 0, "b": 0}}, plain={"n": 1})
    assert typed.run().trace == ["a", "b", "plain", "use"]
    typed.inputs(each={"items": {"a": 0, "b": 0}}, plain={"n": 2})
    assert (typed.run().trace, typed.result) == (["plain", "a", "b", "use"], {"n": 6})
    typed.inputs(each={"items": {"a": 0, "b": 1}}, plain={"n": 2})
    assert typed.run().trace == ["a", "b", "use"]


def test_a_change_to_a_storable_service_is_made_again(typed):
    typed.code(LEDGER.replace("threading.Lock()", "None"))
    typed.tasks("task: tasks.Open", "task: tasks.Enter", "task: tasks.Count")
    typed.inputs(Open={"n": 1}, Enter={"key": "a"})
    assert typed.run().trace == ["open", "a", "count"]
    assert typed.again().trace == ["a"]
    typed.inputs(Open={"n": 1}, Enter={"key": "a"}, Count={"n": 5})
    assert (typed.run().trace, typed.result) == (["a", "count"], {"n": 1})


@pytest.mark.parametrize(
    "body",
    [
        "getattr(ctx, 'register')('x', 1); return input",
        "ctx.resolve('seen').append(1); return input",
        "return Sly(n=1)",
    ],
)
@pytest.mark.slow
def test_a_rule_per_task_names_the_cure_when_it_was_the_wrong_shape(typed, body):
    typed.code(f"""
        class Sly(Number):
            _lock: Any = PrivateAttr(default_factory=threading.Lock)

        class Surprise(Double):
            def run(self, input, ctx):
                {body}
    """)
    typed.inputs(Surprise={"n": 1})
    for one_process in False, True, False:
        sections = {"context": {"services": {"seen": []}}, "runner": {"one_process": one_process}}
        typed.tasks("task: tasks.Surprise", "task: tasks.Double", **sections)
        output = typed.run(fails=not one_process).output
        assert one_process or "set `runner: {one_process: true}`" in output
