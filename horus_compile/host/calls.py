"""Calls a function or a typed body: once in a new process, or for each item that a lane sends to its host."""

from __future__ import annotations

import json
import os
import sys
from contextlib import suppress
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Any

from horus_compile.host.importer import compile_ahead, folders_of, search_first
from horus_compile.host.job_code import Site
from horus_compile.host.tracebacks import in_words, is_validation_error, users_traceback
from horus_compile.runtime.disk.failure import Failure
from horus_compile.typed.errors import as_failure

if TYPE_CHECKING:
    from horus_compile.runtime.forks.preloading import Preloader

LONGEST_CAUSE = 500
CONVERSIONS = "horus_compile.host.file_ports"  # which loads pydantic


class Calls:
    def __init__(self, setup: dict[str, Any]) -> None:
        self.site = site = Site(setup)
        self.is_typed = setup["of"] == "typed"
        name = "file_body" if self.is_typed else "function_body" if site.body.parameters is None else "value_body"
        self.module = import_module(f"horus_compile.host.{name}")

    def preload(self, preloader: Preloader) -> None:
        search_first(folders_of(self.site.body.ref, self.site.root))
        preloader.function(*self.site.body.ref.rpartition("/")[2].split(":", 1))
        compile_ahead(preloader.files)
        if self.is_typed:
            import_module(CONVERSIONS).warm_up()

    def load(self) -> None:
        """Imports the user's module in the host, so that no fork need build its classes again."""
        with suppress(Exception):  # each item will meet it again, and report it
            self.call  # noqa: B018

    @cached_property
    def call(self) -> Any:
        """The callable for this kind of body. Making it imports the user's module."""
        return self.module.Call(self.site)

    def perform(self, request: dict[str, Any], answer: dict[str, Any]) -> int:
        """Makes one call, and fills in the `answer` for the lane. Returns the exit status."""
        converted = CONVERSIONS in sys.modules
        try:
            self.call(request, answer)
        except SystemExit as stop:
            if self.module.__name__.endswith("function_body"):
                raise  # it writes its outputs itself, so it may end as a program does
            return _failed(answer, str(as_failure(stop)))
        except Failure as failure:
            return _failed(answer, str(failure))
        except Exception as error:
            if "HORUS_DEBUG" in os.environ:
                raise  # to the debugger of `horus debug`
            return _failed(answer, in_words(error), "" if is_validation_error(error) else users_traceback(error))
        if self.is_typed or (not converted and CONVERSIONS in sys.modules):
            answer["checked" if self.is_typed else "converts"] = True
        return 0

    def learn(self, answer: dict[str, Any]) -> None:
        """Lets the host note what a fork has done, so that later forks need not do it again."""
        self.site.is_checked |= "checked" in answer
        if "converts" in answer:
            import_module(CONVERSIONS).warm_up()


def _failed(answer: dict[str, Any], cause: str, details: str = "") -> int:
    print(details or cause + "\n", end="", file=sys.stderr)
    line = " ".join(filter(None, map(str.strip, cause.splitlines())))
    # Cut at a space, so that a secret stays whole for its mask.
    answer["error"] = line if len(line) <= LONGEST_CAUSE else line[:LONGEST_CAUSE].rpartition(" ")[0] + " ..."
    return 1


def main(call_file: str, answer_file: str) -> int:
    with open(call_file, "rb") as file:
        setup, request = json.load(file)
    answer: dict[str, Any] = {}
    status = Calls(setup).perform(request, answer)
    with open(os.open(answer_file, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o644), "w") as text:
        json.dump(answer, text)
    return status
