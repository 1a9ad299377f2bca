"""The secrets of a document: where their values come from, and keeping them out of what we say."""

from __future__ import annotations

import json
import os
import re
from contextlib import suppress
from functools import cache

from ..disk import files
from ..disk.failure import Failure, printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from .plan import Plan

ONE_LINE = r""" +(?:("(?:[^"\\\n]|\\.)*")|'((?:[^'\n]|'')*)'|([^\s"'|>&*!#\[{].*?))(?:[ \t]+#.*)?[ \t]*"""
FILE_VARIABLE = "HORUS_SECRETS_FILE"
MASK = "********"
TELLING = 8  # characters of a secret's start that are masked where a message has cut the rest off


class Secrets:
    """Get it from `secrets_of`."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        # Each task's secrets, with the reference under which each is looked up, or None if the document holds it.
        self.declared: dict[str, dict[str, str | None]] = json.loads(plan.read("secret-names.json") or b"{}")
        self._spellings: list[str] | None = None

    def values(self, task_id: str) -> dict[str, str]:
        return {name: self._value(task_id, name) for name in self.declared.get(task_id, ())}

    def _value(self, task_id: str, name: str) -> str:
        if reference := self.declared[task_id][name]:
            return _look_up(name, reference)
        try:
            return str(json.loads(files.read(self.plan.layout.secrets) or b"{}")[task_id][name])
        except (PermissionError, KeyError):
            raise Failure(f"its secret `{name}` was stored for another user; compile the plan again") from None

    def withheld(self, task_id: str) -> set[str]:
        """The variables that would give a task the secrets of others."""
        variables = {
            task: {variable for name, reference in names.items() for variable in (name, _variable(reference or name))}
            for task, names in self.declared.items()
        }
        return {FILE_VARIABLE}.union(*variables.values()) - variables.get(task_id, set()) if variables else set()

    def environment(self, task_id: str) -> dict[str, str]:
        """This process's variables, for a task's code that is no body."""
        withheld = self.withheld(task_id)
        return {name: value for name, value in os.environ.items() if name not in withheld}

    def spellings(self) -> list[str]:
        """All that must be masked, longest first. A secret that cannot be found here cannot leak here."""
        if self._spellings is None:
            values = set()
            for task_id, names in self.declared.items():
                for name in names:
                    with suppress(Failure, OSError):
                        values.add(self._value(task_id, name))
            self._spellings = spellings_of(values)
        return self._spellings


secrets_of = cache(Secrets)


def masked(plan: Plan, text: str) -> str:
    """A message of ours, which may quote what a body wrote, without any secret of the document."""
    spellings = secrets_of(plan).spellings()
    for spelling in spellings:
        text = text.replace(spelling, MASK)
    for spelling in spellings:
        if len(spelling) > TELLING and spelling[:TELLING] in text:
            starts = (re.escape(spelling[:end]) for end in range(min(len(spelling), len(text)), TELLING - 1, -1))
            text = re.sub(f"(?m)(?:{'|'.join(starts)})(?=$|\\.\\.\\.)", MASK, text)
    return text


def spellings_of(values: Iterable[str]) -> list[str]:
    # Line by line, since a program may print the lines of a key with other text between them. A brace is no secret.
    lines = {
        line.strip()
        for value in values
        for line in value.splitlines()
        if "\n" not in value.strip() or any(map(str.isalnum, line))
    }
    return sorted({spelling for line in lines - {""} for spelling in _spelt(line)}, key=lambda text: (-len(text), text))


def _spelt(line: str) -> Iterator[str]:
    """As it is, and as shells, Python and JSON quote it."""
    data = os.fsencode(line)
    yield from (line, printable(line), line.replace("'", "'\\''"), line.replace("'", "'\"'\"'"))
    yield from (re.sub(r'["\\$`]', r"\\\g<0>", line), re.sub(r"[] !\"#$&'()*,;<>?[\\^`{|}]", r"\\\g<0>", line))
    yield from (json.dumps(line)[1:-1], json.dumps(line, ensure_ascii=False)[1:-1])
    # Python escapes a quote only in a text that holds both kinds, and bash always does inside $'...'.
    for escaped in (repr(f'{line}"')[1:-2], ascii(f'{line}"')[1:-2], repr(data + b'"')[2:-2]):
        octal = (
            re.sub(r"\\x(..)", lambda found: f"\\{int(found[1], 16):03o}", escaped) if "\\x" not in line else escaped
        )
        yield from (escaped, escaped.replace("\\'", "'"), octal)


def _variable(reference: str) -> str:
    return "HORUS_SECRET_" + re.sub(r"\W", "_", reference).upper()


def _look_up(name: str, reference: str) -> str:
    value = os.environ.get(variable := _variable(reference))
    if value is None and (path := os.environ.get(FILE_VARIABLE)):
        value = _in_file(path, reference)
    value = os.environ.get(name) if value is None else value
    if value is None:
        raise Failure(
            f"its secret `{name}` has no value; set the variable {name} or {variable}, "
            f"or put `{reference}` in the file that {FILE_VARIABLE} names"
        )
    return value


def _in_file(path: str, reference: str) -> str | None:
    """The file is a JSON object, or YAML with one `name: value` a line: a job has no YAML library."""
    try:
        with open(path, encoding="utf-8-sig") as file:
            text = file.read()
        if text.lstrip().startswith("{"):
            value = json.loads(text).get(reference)
            return None if value is None else str(value)
        entry = re.search(rf"""(?m)^(["']?){re.escape(reference)}\1 *:(.*(?:\n+[ \t]+[^\s#].*)*)""", text)
        if entry is None:
            return None
        if found := re.fullmatch(ONE_LINE, entry[2]):
            return str(json.loads(found[1])) if found[1] else found[3] or found[2].replace("''", "'")
    except ValueError:
        pass
    raise Failure(f"cannot read `{reference}` in {path}; write a JSON object, or one `name: value` a line")
