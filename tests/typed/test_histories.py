"""Random graphs whose tasks hand objects on and change them in place, edited at random, against `Runner.run`."""

import os
import random

import pytest

from horus_compile import run_workflow_from_yaml

HISTORIES = int(os.environ.get("HORUS_HISTORIES", "2"))
MODELS = """
    class Bag(BaseModel):
        rows: list[Number]
        tags: list[int] = []
        label: Number

    class Given(BaseModel):
        first: Bag = Field(default_factory=lambda: Bag(rows=[Number(n=1)], label=Number(n=2)))
        label: Number = Field(default_factory=lambda: Number(n=3))
        key: str = ""
        n: int

    class Bags(BaseModel):
        bags: dict[str, Bag]

    class Last(Task[Bags, Bag]):
        def run(self, input, ctx):
            return list(input.bags.values())[-1]

    class Seen(BaseModel):
        text: str

    class Show(Task[Bags, Seen]):
        def run(self, input, ctx):
            return Seen(text=repr(input))
"""
CHANGES = [
    *["pass"] * 8,
    "bag.tags.append(1)",
    "bag.rows[0].n += 1",
    "bag.label.n += 1",
    "input.label.n += 1",
    "ctx.resolve('seen').append(input.n)",
]
RETURNS = [
    "bag",
    "bag.model_copy()",
    "bag.model_copy(update={'tags': ctx.resolve('seen')})",
    "bag.model_copy(deep=True)",
    "Bag(rows=bag.rows, label=input.label)",
    "Bag(rows=[Number(n=input.n + bag.rows[0].n + len(bag.tags))], label=Number(n=bag.label.n + input.label.n))",
]
TASK = """\
from tasks import *

class Step(Task[Given, Bag]):
    def run(self, input, ctx):
        bag = input.first
        %s
        return %s
"""


class History:
    def __init__(self, project, seed):
        self.project, self.random = project, random.Random(seed)
        self.entries, self.values, self.bags = [], {}, []
        project.code(MODELS)
        for _ in range(3):
            self.add_task()

    def add_task(self):
        name, choose = f"t{len(self.values)}", self.random.choice
        edges = [f"first: {choose(self.bags[-2:])}"] if self.bags else []
        edges += [f"label: [{choose(self.bags)}, label]"] if self.bags and self.random.random() < 0.3 else []
        entry = f"task: {name}.Step, name: {name}" + (f", depends_on: {{{', '.join(edges)}}}" if edges else "")
        if self.random.random() < 0.2:
            self.values[name] = {"items": [1, 2]}
            self.entries.append(entry + ", map: {over: items, key_as: key, value_as: n}")
            self.entries.append(f"task: tasks.Last, name: {name}z, depends_on: {{bags: {name}}}")
            self.bags.append(f"{name}z")
        else:
            self.values[name] = {"n": 1}
            self.entries.append(entry)
            self.bags.append(name)
        self.edit_code(name)

    def edit_code(self, name=None):
        text = TASK % (self.random.choice(CHANGES), self.random.choice(RETURNS))
        self.project.write({f"{name or self.random.choice(list(self.values))}.py": text})

    def edit_value(self):
        values, n = self.random.choice(list(self.values.values())), self.random.randrange(9)
        values |= {"n": n} if "n" in values else {"items": [1, n]}

    def write(self, **shape):
        shown = ", ".join(f"{name}: {name}" for name in self.bags if f"first: {name}" not in "".join(self.entries))
        show = f"task: tasks.Show, depends_on: {{bags: {{collect: {{{shown}}}}}}}"
        self.project.tasks(*self.entries, show, result="tasks.Show", context={"services": {"seen": [0]}}, **shape)
        self.project.inputs(**self.values)


@pytest.mark.parametrize("seed", range(HISTORIES))
@pytest.mark.slow
def test_a_plan_gives_what_one_clean_process_gives(typed, seed):
    history = History(typed, seed)
    for _ in range(6):
        history.write(runner={"one_process": seed % 2 == 0})
        with typed.afresh():
            expected = run_workflow_from_yaml("wf.yaml", "input.yaml").result.model_dump()
        if (outcome := typed.run(fails=None)).status:
            assert "set `runner: {one_process: true}`" in outcome.output
            history.write(runner={"one_process": True})
            typed.run()
        assert typed.result == expected
        history.random.choice([history.add_task, history.edit_code, history.edit_code, history.edit_value])()
