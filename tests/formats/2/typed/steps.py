import os
from pathlib import Path
from typing import Generic, TypeVar

from pydantic import BaseModel, create_model

from horus_compile import EmptyConfig, MappedOutput, ObjectModel, Task

T = TypeVar("T")


def note(name):
    with open(os.environ["SCRATCH"], "a") as trace:
        print(name, file=trace)


class Number(BaseModel):
    n: int


class Box(BaseModel, Generic[T]):
    content: T


class Page(BaseModel):
    key: str
    path: Path


class Numbered(Number):
    index: int


def make_model():
    return create_model("Hidden", n=(int, ...))


def make_task(factor):
    class Scale(Task[Number, Number]):
        def run(self, input, ctx):
            note(self.name)
            return Number(n=factor * input.n)

    return Scale


Made = make_model()
Double = make_task(2)


class Nothing(Task[EmptyConfig, EmptyConfig]):
    def run(self, input, ctx):
        note(self.name)
        return EmptyConfig()


class Seed(Task[EmptyConfig, Number]):
    def run(self, input, ctx):
        note(self.name)
        return Number(n=1)


class Boxed(Task[Number, Box[Number]]):
    def run(self, input, ctx):
        note(self.name)
        return Box[Number](content=input)


class Wrapped(Task[Number, ObjectModel[int]]):
    def run(self, input, ctx):
        note(self.name)
        return ObjectModel[int](value=input.n)


class Make(Task[Number, Made]):
    def run(self, input, ctx):
        note(self.name)
        return Made(n=input.n)


class Long(Task[Number, Box[str]]):
    """Its output is too large to lie in its record."""

    def run(self, input, ctx):
        note(self.name)
        return Box[str](content="x" * 2100)


class Count(Task[Page, Number]):
    def run(self, input, ctx):
        note(f"count[{input.key}]")
        return Number(n=len(input.path.read_text().split()))


class Shift(Task[Numbered, Number]):
    def run(self, input, ctx):
        note(f"shift[{input.index}]")
        return Number(n=input.n + input.index)


class Whole(Task[MappedOutput[Number], MappedOutput[Number]]):
    def run(self, input, ctx):
        note(self.name)
        return input


class Both(BaseModel):
    listed: list[Number]
    named: dict[str, Number]


class Add(Task[Both, Number]):
    def run(self, input, ctx):
        note(self.name)
        return Number(n=sum(each.n for each in [*input.listed, *input.named.values()]))


class Everything(BaseModel):
    nothing: EmptyConfig
    boxed: Box[Number]
    wrapped: ObjectModel[int]
    made: Made
    long: str
    counts: dict[str, Number]
    whole: MappedOutput[Number]
    shifted: dict[int, Number]
    added: int
    nested: Number


class Totals(BaseModel):
    totals: list[int]


class Total(Task[Everything, Totals]):
    def run(self, input, ctx):
        note(self.name)
        single = [input.boxed.content.n, input.wrapped.value, input.made.n, input.added, input.nested.n]
        single.append(len(input.long))
        mapped = [*input.counts.values(), *input.whole.root.values(), *input.shifted.values()]
        return Totals(totals=single + [each.n for each in mapped])
