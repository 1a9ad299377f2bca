import os
from pathlib import Path

from pydantic import BaseModel

from horus_compile import Task


def note(name):
    with open(os.environ["SCRATCH"], "a") as trace:
        print(name, file=trace)


class Page(BaseModel):
    key: str
    page: Path
    shortest: int


class Number(BaseModel):
    n: int


class Counts(BaseModel):
    counts: dict[str, Number]


class Count(Task[Page, Number]):
    def run(self, input, ctx):
        note(f"count[{input.key}]")
        return Number(n=sum(len(word) >= input.shortest for word in input.page.read_text().split()))


class Total(Task[Counts, Number]):
    def run(self, input, ctx):
        note("total")
        return Number(n=sum(count.n for count in input.counts.values()))


def report(n, text):
    note("report")
    text.path.write_text(f"{n.value} words\n")
