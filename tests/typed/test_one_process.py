"""What needs the tasks to share a process: hooks, live values, services, and changes in place."""

import pytest

MAP = "task: tasks.Negate, name: each, map: {over: items, key_as: key, value_as: n%s}"
TOTAL = "task: tasks.Sum, name: total, depends_on: {numbers: each}"
ONE = {"one_process": True}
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
BAGS = """
    class Bag(BaseModel):
        things: list[int]

    class Fill(Task[Number, Bag]):
        def run(self, input, ctx):
            note("fill")
            return Bag(things=[input.n])

    class Pass(Task[Bag, Bag]):
        def run(self, input, ctx):
            note(self.name)
            return input

    class Grow(Task[Bag, Number]):
        def run(self, input, ctx):
            note(self.name)
            input.things.append(1)
            return Number(n=0)

    class Weighing(BaseModel):
        bag: Bag
        n: int = 0
        key: str = ""

    class Weigh(Task[Weighing, Number]):
        def run(self, input, ctx):
            note("weigh")
            return Number(n=len(input.bag.things))

    class GrowEach(Task[Weighing, Number]):
        def run(self, input, ctx):
            note(input.key)
            input.bag.things.extend([1] * input.n)
            return Number(n=len(input.bag.things))
"""


@pytest.mark.parametrize("at_once", [1, 2])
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


def test_a_change_to_a_shared_output_is_made_again_however_it_was_reached(typed):
    typed.code(BAGS)
    entries = [
        "task: tasks.Fill",
        "task: tasks.Pass, depends_on: tasks.Fill",
        "task: tasks.Grow, depends_on: tasks.Pass",
    ]
    typed.tasks(*entries, "task: tasks.Weigh, depends_on: {bag: tasks.Fill, n: [tasks.Grow, n]}", runner=ONE)
    typed.inputs(Fill={"n": 1})
    assert (typed.run().trace, typed.result) == (["fill", "Pass", "Grow", "weigh"], {"n": 2})
    assert (typed.again().trace, typed.result) == (["Pass", "Grow"], {"n": 2})


def test_a_change_in_place_counts_once_another_task_takes_the_value(typed):
    typed.code(BAGS)
    entries = ["task: tasks.Fill", "task: tasks.Grow, depends_on: tasks.Fill"]
    typed.tasks(*entries)
    typed.inputs(Fill={"n": 1})
    typed.run()
    assert typed.again().trace == []
    entries.append("task: tasks.Weigh, depends_on: {bag: tasks.Fill, n: [tasks.Grow, n]}")
    typed.tasks(*entries)
    assert "one_process" in typed.run(fails=True).output
    typed.tasks(*entries, runner=ONE)
    assert (typed.run().trace, typed.result) == (["Grow", "weigh"], {"n": 2})


def test_items_that_change_what_they_share_are_never_remembered(typed):
    typed.code(BAGS)
    entries = ["task: tasks.Fill", MAP.replace("Negate", "GrowEach") % "" + ", depends_on: {bag: tasks.Fill}"]
    typed.inputs(Fill={"n": 1}, each={"items": {"a": 0, "b": 0, "c": 1}})
    typed.tasks(*entries)
    assert "one_process" in typed.run(fails=True).output
    typed.tasks(*entries, runner=ONE)
    for run in typed.run, typed.again:
        assert (run().trace, typed.result["c"]) == (["a", "b", "c"], {"n": 2})


def test_an_item_that_newly_changes_a_shared_value_reaches_the_items_after_it(typed):
    typed.code(BAGS)
    typed.tasks(
        "task: tasks.Fill", MAP.replace("Negate", "GrowEach") % "" + ", depends_on: {bag: tasks.Fill}", runner=ONE
    )
    for first in 0, 1:
        typed.inputs(Fill={"n": 1}, each={"items": {"a": first, "b": 0}})
        typed.run()
        assert typed.result == {"a": {"n": 1 + first}, "b": {"n": 1 + first}}


@pytest.mark.parametrize(
    "body",
    [
        "getattr(ctx, 'register')('x', 1); return input",
        "ctx.resolve('seen').append(1); return input",
        "return Sly(n=1)",
    ],
)
def test_a_rule_per_task_names_the_cure_when_it_was_the_wrong_shape(typed, body):
    typed.code(f"""
        class Sly(Number):
            _lock: Any = PrivateAttr(default_factory=threading.Lock)

        class Surprise(Double):
            def run(self, input, ctx):
                {body}
    """)
    typed.tasks("task: tasks.Surprise", context={"services": {"seen": []}})
    typed.inputs(Surprise={"n": 1})
    assert "one_process" in typed.run(fails=True).output
