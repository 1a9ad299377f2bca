"""Small tasks and models for the tests that run in this process."""

import os
import time

from pydantic import BaseModel

from horus_compile import (
    EmptyConfig,
    Task,
    Workflow,
)
from horus_compile.hooks import BaseHook, Event


class Number(BaseModel):
    n: int


class Even(Number):
    pass


class Keyed(Number):
    key: str


class Pair(BaseModel):
    left: Number
    right: Number


class Numbers(BaseModel):
    numbers: dict[str, Number]


def task(takes, gives, body, name, **attributes):
    class Made(Task[takes, gives]):
        def run(self, input, ctx):
            return body(input, ctx)

    Made.name = name
    for attribute, value in attributes.items():
        setattr(Made, attribute, value)
    return Made


Double = task(Number, Number, lambda given, _: Number(n=2 * given.n), "double")
Next = task(Number, Number, lambda given, _: Number(n=given.n + 1), "next")
Add = task(Pair, Number, lambda pair, _: Number(n=pair.left.n + pair.right.n), "add")
Sum = task(Numbers, Number, lambda given, _: Number(n=sum(each.n for each in given.numbers.values())), "sum")
Invert = task(Keyed, Number, lambda given, _: Number(n=12 // given.n), "invert")
Pid = task(Keyed, Number, lambda given, _: time.sleep(given.n / 100) or Number(n=os.getpid()), "pid")


class Recorder(BaseHook):
    def __init__(self):
        self.seen = []
        for event in Event:
            setattr(self, f"on_{event}", lambda _, *facts, event=event: self.note(event, facts))

    def note(self, event, facts):
        self.seen.append(
            " ".join([event, *([facts[0].name] if facts else []), *map(str, facts[1:2] * ("item" in event))])
        )


def run_map(item_task, items, hooks=None, timeout=None, ctx=None, **options):
    builder = Workflow.builder("map")
    builder.map_task(item_task, name="each", **{"over": "items", "key_as": "key", "value_as": "n", **options})
    values = {"each": {"items": items}}
    return builder.build().run(EmptyConfig(), task_config=values, hooks=hooks, timeout_seconds=timeout, ctx=ctx)


def numbers(output):
    return [(key, each.n) for key, each in output.root.items()]
