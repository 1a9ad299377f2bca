import os
from typing import Any

from pydantic import BaseModel

from horus_compile import EmptyConfig, ObjectModel, Task


def note(name):
    with open(os.environ["SCRATCH"], "a") as trace:
        print(name, file=trace)


class Item(BaseModel):
    key: str
    n: int
    offsets: ObjectModel[Any]


class Number(BaseModel):
    n: int


class Numbers(BaseModel):
    numbers: dict[str, Number]


class Offsets(Task[EmptyConfig, ObjectModel[Any]]):
    def run(self, input, ctx):
        note(self.name)
        return ObjectModel[Any](value={"a": 1, "b": 2})


class Scale(Task[Item, Number]):
    def run(self, input, ctx):
        note(f"scale[{input.key}]")
        return Number(n=input.n * ctx.resolve("factor") + input.offsets.value[input.key])


class Total(Task[Numbers, Number]):
    def run(self, input, ctx):
        note(self.name)
        return Number(n=sum(each.n for each in input.numbers.values()))
