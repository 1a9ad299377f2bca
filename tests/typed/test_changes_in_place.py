"""Calls that change what they were given."""

import pytest

from .sample_entries import MAP, TOTAL

ONE = {"one_process": True}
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


@pytest.mark.slow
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


@pytest.mark.slow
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


FILL = "task: tasks.Fill, name: fill"
HANDED_ON = [
    FILL,
    "task: hand.Hand, name: first, depends_on: fill",
    "task: tasks.Pass, name: second, depends_on: first",
    "task: tasks.Grow, name: grow, depends_on: second",
]
WEIGH = "task: tasks.Weigh, depends_on: {bag: fill, n: [grow, n]}"
HAND = "from tasks import *\nclass Hand(Pass):\n    def run(self, input, ctx): return %s"


@pytest.mark.slow
def test_a_change_to_what_was_handed_on_counts_once_another_task_takes_its_origin(typed):
    typed.code(BAGS)
    typed.write({"hand.py": HAND % "input"})
    typed.inputs(fill={"n": 1})
    typed.tasks(*HANDED_ON)
    typed.run()
    assert typed.again().trace == []
    typed.tasks(*HANDED_ON, WEIGH)
    assert "it changes the output of `fill` in place" in typed.run(fails=True).output
    typed.tasks(*HANDED_ON, WEIGH, runner=ONE)
    typed.run()
    assert typed.result == {"n": 2}


@pytest.mark.slow
def test_a_change_to_a_copy_is_none_until_the_copying_stops(typed):
    typed.code(BAGS)
    typed.write({"hand.py": HAND % "Bag(things=list(input.things))"})
    typed.inputs(fill={"n": 1})
    typed.tasks(*HANDED_ON, WEIGH)
    typed.run()
    assert (typed.result, typed.again().trace) == ({"n": 1}, [])
    typed.write({"hand.py": HAND % "input.model_copy()"})
    assert "one_process" in typed.again(fails=True).output


@pytest.mark.slow
def test_a_task_may_change_its_own_part_of_an_output_that_also_holds_a_shared_one(typed):
    typed.code(
        BAGS
        + """
    class Packed(Bag):
        bag: Bag

    class Pack(Task[Weighing, Packed]):
        def run(self, input, ctx):
            return Packed(things=input.bag.things, bag=input.bag)
    """
    )
    pack = "task: tasks.Pack, name: pack, depends_on: {bag: fill}"
    typed.tasks(FILL, pack, "task: tasks.Grow, name: grow, depends_on: pack", WEIGH)
    typed.inputs(fill={"n": 1})
    typed.run()
    assert (typed.result, typed.again().trace) == ({"n": 1}, [])


@pytest.mark.slow
def test_a_change_reaches_a_finished_task_that_holds_the_same_object(typed):
    typed.code(BAGS)
    entries = [
        FILL,
        "task: tasks.Pass, name: aside, depends_on: fill",
        "task: grow.Grow, name: grow, depends_on: fill",
    ]
    typed.tasks(*entries, WEIGH.replace("fill", "aside"), runner=ONE)
    typed.inputs(fill={"n": 1})
    grow = "import tasks\nclass Grow(tasks.Grow):\n    def run(self, input, ctx):\n        input.things += [1] * %d\n"
    for more in 0, 1, 2, 0:
        typed.write({"grow.py": grow % more + "        return tasks.Number(n=0)"})
        typed.run()
        assert typed.result == {"n": 1 + more}


@pytest.mark.parametrize("event", ["on_task_complete", "on_map_item_complete"])
@pytest.mark.slow
def test_a_change_that_a_hook_makes_is_made_again(typed, event):
    hook = f"""\
from tasks import *
class Add(BaseHook):
    def {event}(self, job, task, *rest):
        if task.name == "each":
            (rest[-1] if len(rest) == 2 else rest[-1].root["a"]).n += %d
"""
    typed.tasks(MAP % "", TOTAL, runner={"hooks": [{"hook": "hook.Add"}]})
    typed.inputs(each={"items": {"a": 1}})
    for added, ran in (100, ["a", "total"]), (100, ["a"]), (200, ["a", "total"]):
        typed.write({"hook.py": hook % added})
        assert (typed.run().trace, typed.result) == (ran, {"n": added - 1})
