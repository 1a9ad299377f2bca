"""Every setting: its name, the field of the IR that it fills, and what it takes.

Reading and `convert` both go by these tables.
"""

from __future__ import annotations

import shlex
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from horus_compile.diagnostics import listed, suggest
from horus_compile.frontends.dsl.literals import text_in, value_in
from horus_compile.frontends.dsl.syntax import List, Mistake, Pair, Setting, Token, Value
from horus_compile.frontends.durations import parse_duration
from horus_compile.frontends.task_settings import IR_NAMES

Read = Callable[[Setting], Any]
LARGEST = 10**9


class Entry(NamedTuple):
    field: str
    read: Read
    repeats: bool = False  # it may be written again, and then adds to what it said


Table = dict[str, Entry]


def only(setting: Setting, wanted: str) -> Token:
    values = setting.values
    if len(values) != 1 or not isinstance(values[0], Token):
        raise Mistake(values[-1] if values else setting.name, f"`{setting.name}` takes {wanted}")
    return values[0]


def word(setting: Setting) -> str:
    """Reads a string, or else a name or a number as it is written."""
    return text_in(only(setting, "one text in double quotes"))


def text(setting: Setting) -> str:
    token = only(setting, "one text in double quotes")
    if token.type != "STRING":
        raise Mistake(token, f"`{setting.name}` takes text in double quotes", f'write {setting.name} "{token}"')
    return text_in(token)


def filled(setting: Setting) -> str:
    if not (found := text(setting)) or "\0" in found:
        raise Mistake(setting.values[0], f"`{setting.name}` cannot be empty, or hold a NUL character")
    return found


def file_name(setting: Setting) -> str:
    if "/" in (found := filled(setting)) or found in (".", ".."):
        raise Mistake(setting.values[0], f"`{setting.name}` takes the name of a file, not a path")
    return found


def elements(setting: Setting) -> list[Value]:
    """Reads a list, written as `a, b` or as `[a, b]`."""
    if not setting.values:
        raise Mistake(setting.name, f"`{setting.name}` takes one value or more")
    first = setting.values[0]
    return first.elements if isinstance(first, List) and len(setting.values) == 1 else setting.values


def each(read: Read, setting: Setting) -> tuple[Any, ...]:
    """Reads each element of a list as if it were the setting's only value."""
    return tuple(read(Setting(setting.name, [one])) for one in elements(setting))


def tokens(setting: Setting) -> tuple[Token, ...]:
    return each(lambda one: only(one, "names or texts, with `,` between"), setting)


def words(setting: Setting) -> tuple[str, ...]:
    return tuple(map(text_in, tokens(setting)))


def shell_words(setting: Setting) -> tuple[str, ...]:
    try:
        return tuple(piece for argument in words(setting) for piece in shlex.split(argument))
    except ValueError as error:
        raise Mistake(setting.values[0], f"`{setting.name}` cannot be split into words: {error}") from None


def _pair(setting: Setting) -> tuple[str, str]:
    one = setting.values[0]
    if not isinstance(one, Pair) or not isinstance(one.key, Token) or not isinstance(one.value, Token):
        raise Mistake(one, f"`{setting.name}` takes pairs", f'write {setting.name} NAME = "text", ...')
    return text_in(one.key), text_in(one.value)


def pairs(setting: Setting) -> tuple[tuple[str, str], ...]:
    return each(_pair, setting)


def secrets(setting: Setting) -> tuple[tuple[str, str | None], ...]:
    """Reads secrets. One that is only a name takes its value from the caller's environment."""
    return each(lambda one: (word(one), None) if isinstance(one.values[0], Token) else _pair(one), setting)


def endings(setting: Setting) -> tuple[str, ...]:
    for token in tokens(setting):
        if token.type != "STRING" or not (ending := text_in(token)) or "/" in ending or "\0" in ending:
            raise Mistake(token, f"`{setting.name}` takes the endings of files' names", 'write [with ".bai"]')
    return tuple(dict.fromkeys(words(setting)))


def literal(setting: Setting) -> Value:
    if len(setting.values) != 1:
        raise Mistake(setting.name, f"`{setting.name}` takes a value")
    return setting.values[0]


def scalar(setting: Setting) -> Any:
    return value_in(only(setting, "text, a number, or true or false"))


def scalars(setting: Setting) -> tuple[Any, ...]:
    return each(scalar, setting)


def number(setting: Setting) -> float:
    token = only(setting, "a number")
    if token.type != "NUMBER":
        raise Mistake(token, f"`{setting.name}` takes a number, not `{token}`")
    return value_in(token)  # type: ignore[no-any-return]


def whole(least: int) -> Read:
    wanted = f"a whole number from {least}"

    def read(setting: Setting) -> int:
        token = only(setting, wanted)
        if not (token.isascii() and token.isdigit()) or (len(token) < 20 and int(token) < least):
            raise Mistake(token, f"`{setting.name}` takes {wanted}, not `{token}`")
        if len(token) >= 20 or int(token) > LARGEST:
            raise Mistake(token, f"`{setting.name}` can be at most {LARGEST:,}")
        return int(token)

    return read


def gigabytes(setting: Setting) -> float:
    if not 0 < (size := number(setting)) <= LARGEST:
        raise Mistake(setting.values[0], f"`{setting.name}` takes a number above 0, and at most {LARGEST:,}")
    return size


def room(setting: Setting) -> float:
    """Reads a size that may be 0."""
    return number(setting) and gigabytes(setting)


def cap(setting: Setting) -> int | None:
    """Reads a limit, where 0 means none."""
    return count(setting) or None


def duration(setting: Setting) -> float:
    try:
        return parse_duration(text_in(only(setting, "a length of time such as 30s, 10m or 2h")))
    except ValueError as error:
        raise Mistake(setting.values[0], str(error)) from None


class OneOf:
    """Reads one of a set of words. Each stands for itself, or for the value given."""

    def __init__(self, *plain: str, **meanings: object) -> None:
        self.meanings = {choice: choice for choice in plain} | meanings

    def __call__(self, setting: Setting) -> object:
        if not setting.values and "true" in self.meanings:
            return self.meanings["true"]
        token = only(setting, f"one of {listed(self.meanings)}")
        if (chosen := text_in(token)) not in self.meanings:
            raise Mistake(token, f"`{setting.name}` cannot be `{chosen}`", suggest(chosen, self.meanings))
        return self.meanings[chosen]


flag, count, positive = OneOf(true=True, false=False), whole(0), whole(1)
SEVERAL = (tokens, words, shell_words, pairs, secrets)


def table(**entries: Read | tuple[str, Read]) -> Table:
    """Builds a table of settings. Each fills the IR field that is given, or else the one that Horus YAML would."""
    entered = {}
    for name, entry in entries.items():
        field, read = entry if isinstance(entry, tuple) else (IR_NAMES.get(name, name), entry)
        entered[name] = Entry(field, read, read in SEVERAL)
    return entered


WORKFLOW = table(
    run_directory=filled,
    failure_policy=("keep_going", OneOf(fail_fast=False, **{"continue": True})),
    max_concurrency=cap,
    keep_gb=room,
)
SUB = table(after=tokens, port_overrides=pairs, **{"from": filled})

BODIES = table(run=text, script=filled, code=text, function=filled, typed=filled)
SCRIPT = table(args=text, python=filled)
LABELS = table(name=text, description=text)
TASK = table(
    skip_if_complete=("always", OneOf(true=False, false=True)),
    retries=count,
    timeout=duration,
    uses=words,
    ignores=words,
    keep=flag,
    track_packages=flag,
    working_directory=("scratch", filled),
)
WIRING = table(after=tokens, unfingerprinted_inputs=tokens, secrets=secrets, **{"with": tokens})
PROCESS = table(fresh_process=("fresh", flag), reuse_process=("reused", flag))
CAPACITY = table(cpus=positive, gpus=count, memory_gb=gigabytes, vram_gb=positive)
RESOURCES = CAPACITY | table(memory_gb=partial(each, gigabytes), walltime=partial(each, word))  # for each attempt
DIALECT = table(
    shell=OneOf("bash", "sh"),
    start_in=OneOf("document", "scratch"),
    make_folders=flag,
    strict_fields=flag,
    track_words=flag,
)
MAP = table(
    max_concurrency=cap,
    on_item_failure=OneOf("fail", "drop", "collect_all"),
    batch=positive,
    range=("count", count),
    index_input=("index", word),
    slot_file=("file", file_name),
)
SLOTS = table(slots=OneOf("keyed", "numbered"), numbered_files=flag)
INDEX = table(index=("number", word))  # `index_input` names a file that holds the number; this, the number itself
LOOP = table(until=word, max_iterations=positive, index_input=("index", word))

_ENVIRONMENT = table(requirements=words, env=pairs, recreate=flag, environment_dir=filled)
_CONTAINER = table(exe=filled, env=pairs, working_dir=text, extra_args=words)
_CONDA = table(environment_file=filled, python_version=word, channels=words, conda_requirements=words, conda=filled)
_DOCKER_RUN = table(volumes=pairs, network=word, entrypoint=words, user=word, gpus=word, ports=pairs, tty=flag)
_DOCKER_BUILD = table(dockerfile=text, build_context=filled)
EXECUTORS = {
    "conda": _CONDA | _ENVIRONMENT,
    "uv": table(python=word, uv=filled) | _ENVIRONMENT,
    "virtualenv": table(python=word) | _ENVIRONMENT,
    "docker": _DOCKER_RUN | _DOCKER_BUILD | table(auto_remove=flag) | _CONTAINER,
    "apptainer": table(binds=pairs, nv=("gpus", OneOf(true="all", false=None))) | _CONTAINER,
}
# What the text straight after an executor's name is.
SUBJECTS = {"conda": "file", "docker": "image", "apptainer": "image"}
SLURM = table(
    partition=word,
    account=word,
    qos=word,
    nodes=positive,
    ntasks=positive,
    cpus_per_task=positive,
    mem=word,
    time_limit=word,
    gres=word,
    extra_sbatch_args=shell_words,
    max_parallel=count,
)

_BOUNDS = table(min=number, max=number, exclude=scalars)
LIMITS = {
    "string": table(pattern=text, min_length=count, max_length=count, exclude=scalars),
    "number": _BOUNDS | table(step=number),
    "multichoice": table(min_picks=count, max_picks=count),
    "list": table(min_items=count, max_items=count, unique=flag) | _BOUNDS,
}
PORT = LABELS | table(in_run_directory=flag)
COMPANIONS, TEMP = table(**{"with": ("companions", endings)}), table(temp=flag)
OF_KIND = {"boolean": table(on=scalar, off=scalar), "custom": table(fields=text)}


def fields_in(found: dict[str, Any], entries: Table) -> dict[str, Any]:
    """The part of what was read that belongs to one node of the IR."""
    return {field: found[field] for field, _, _ in entries.values() if field in found}
