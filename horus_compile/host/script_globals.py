"""Prints the digests of some of a script's globals, as a job that imports the script finds them."""

from __future__ import annotations

import json
import os
import sys
from functools import reduce
from importlib import import_module
from types import ModuleType

from horus_compile.host.digests import digest
from horus_compile.host.importer import importing_for_job
from horus_compile.host.job_code import answer_stream


def digest_at(module: ModuleType, dotted: str) -> str:
    try:
        value = reduce(getattr, dotted.split("."), module)
    except AttributeError:
        return "missing"
    try:
        return digest(value)
    except Exception:
        return type(value).__name__


def main(name: str, search_path: str, *names: str) -> None:
    with answer_stream() as answer:
        sys.argv = [name]
        with importing_for_job(name, search_path.split(os.pathsep)):
            module = import_module(name)
        json.dump({each: digest_at(module, each) for each in names}, answer)
