"""Calls a condition's function on the JSON from standard input, and prints `true` or `false`."""

import json
import os
import sys

from horus_compile.host.importer import imported
from horus_compile.host.job_code import answer_stream, awaited


def main(ref: str) -> None:
    with answer_stream() as answer:
        subject = json.load(sys.stdin)
        json.dump(bool(awaited(imported(ref, os.getcwd())(subject))), answer)
