import os
from pathlib import Path

from pydantic import BaseModel

from horus_compile import Task


def note(name):
    with open(os.environ["SCRATCH"], "a") as trace:
        print(name, file=trace)


class Page(BaseModel):
    key: str
    path: Path


class Words(BaseModel):
    words: list[str]


class Pages(BaseModel):
    pages: dict[str, Words]
    end: str


class Read(Task[Page, Words]):
    def run(self, input, ctx):
        note(f"read[{input.key}]")
        return Words(words=input.path.read_text().split())


class Join(Task[Pages, Words]):
    def run(self, input, ctx):
        note("join")
        input.pages["a"].words.append(input.end)
        return Words(words=[word for page in input.pages.values() for word in page.words])
