"""A body with its placeholders filled in, as the arguments of a process."""

from __future__ import annotations

import json
import os
import re

from ..code.interpreters import body_python as body_python
from ..code.interpreters import script_python
from ..disk import files
from ..disk.failure import Failure, printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from horus_compile.ir import Hole, Task, Text

    from ..items.bindings import Binding
    from ..state.plan import Plan

SHELLS = {"sh": ["/bin/sh"], "bash": ["bash", "-euo", "pipefail"]}
HOST = ("-P", "-m", "horus_compile.host")  # Python's arguments for the process that runs users' functions and classes
LONGEST_ARGUMENT = 25_000  # characters; Linux takes 128 KiB in one argument or variable
REFERENCES = {"word": '"${%s}"', "double": "${%s}", "single": "'\"${%s}\"'"}


def quote(text: str) -> str:
    return "'" + text.replace("'", "'\\''") + "'"


class CommandLine:
    """Builds the command line of one unit. `suffix` is what its id and name add to the task's: `[07]`, `#2`."""

    def __init__(self, plan: Plan, task: Task, bindings: Mapping[str, Binding], suffix: str, scratch: str) -> None:
        self.plan, self.task, self.bindings, self.suffix, self.scratch = plan, task, bindings, suffix, scratch

    def arguments(self) -> list[str]:
        body, plan = self.task.body, self.plan
        if body.kind == "command":
            return self._run(SHELLS[self.task.dialect.shell], self._shell(body.text), "body.sh")
        if body.kind == "script":
            named = re.fullmatch(r"\$\{?(\w+)\}?", body.script)
            script = self.bindings[named[1]].path if named else plan.path(body.script)
            python = body.python if self.task.executor else script_python(plan, body.python)
            line = self._shell(body.args, f"{python if python == body.python else quote(python)} {quote(script)} ")
            return self._run(SHELLS[self.task.dialect.shell], line, "body.sh")
        # In an environment or a container, `python` is its own.
        python = "python" if self.task.executor else body_python(plan)
        if body.kind == "code":
            return self._run([python], self._code(body.text), "body.py")
        assert body.kind == "call"
        return [python, *HOST, body.of, self._call(body.ref)]

    def _run(self, interpreter: list[str], text: str, name: str) -> list[str]:
        if "\0" in text:
            raise Failure("a value in its body holds a NUL character, which no command can take")
        try:
            data = os.fsencode(text)
        except UnicodeEncodeError as error:
            raise Failure(f"a value in its body holds {text[error.start]!a}, which no command can take") from None
        if len(text) <= LONGEST_ARGUMENT:
            return [*interpreter, "-c", text]
        files.replace(f"{self.scratch}/{name}", data)
        return [*interpreter, f"{self.scratch}/{name}"]

    def _words(self, hole: Hole) -> str | list[str]:
        if hole.constant is not None:
            of_the_task = hole.name not in self.bindings and hole.field in ("id", "name")
            return hole.constant + (self.suffix if of_the_task else "")
        words = self.bindings[hole.name].words(hole.field)
        if words is None and self.task.dialect.strict_fields:
            raise Failure(f"`{hole.name}` has no field `{hole.field}`")
        return f"${{{hole.name}.{hole.field}}}" if words is None else words

    def _shell(self, text: Text, before: str = "") -> str:
        """Values travel in variables, so that no quoting around them, however odd, can make them code."""
        assignments: list[str] = []
        line = [before]
        for part in text.parts:
            if isinstance(part, str):
                line.append(part)
                continue
            words = self._words(part)
            if part.quoting == "arithmetic":
                if not isinstance(words, str) or not re.fullmatch(r"\s*[-+]?[0-9.]+\s*", words):
                    raise Failure(printable(f"`{part.name}` is used as a number, but is `{words}`"))
                line.append(words.strip())
                continue
            references = []
            for word in [words] if isinstance(words, str) else words if part.quoting == "word" else [" ".join(words)]:
                variable = f"_horus{len(assignments)}"
                # Exported where it can be, for the sake of functions that the body exports.
                export = "export " if len(word) < 4096 and len(assignments) < 200 else ""
                assignments.append(f"{export}{variable}={quote(word)}; ")
                references.append(REFERENCES[part.quoting] % variable)
            line.append(" ".join(references))
        return "".join(assignments + line)

    def _code(self, text: Text) -> str:
        pieces = []
        for part in text.parts:
            if isinstance(part, str):
                pieces.append(part)
                continue
            words = self._words(part)
            word = words if isinstance(words, str) else " ".join(words)
            if part.opener and (re.search(r"""[\\'"{}]""", word) or not (word.isascii() and word.isprintable())):
                # Bare, it would end the string or be read as an escape: close the string, and reopen it after.
                closer = part.opener.lstrip("rRbBfFuU")
                literal = repr(os.fsencode(word)) if "b" in part.opener.lower() else ascii(word)
                word = f"{closer} {literal} {part.opener}"
            pieces.append(word)
        return "".join(pieces)

    def _call(self, ref: str) -> str:
        """The file in which a function or typed task finds its arguments."""
        task = self.task
        call = {
            "ref": ref,
            "root": self.plan.root,
            "task": {"id": task.id + self.suffix, "name": (task.name or task.id) + self.suffix, "file": task.file},
            "state": self.plan.state,
            "outputs": [port.id for port in task.outputs],
            "ports": {name: binding.facts() for name, binding in self.bindings.items()},
        }
        files.replace(f"{self.scratch}/call.json", json.dumps(call).encode(), 0o600)
        return f"{self.scratch}/call.json"
