"""A body with its placeholders filled in, as the arguments of a process."""

from __future__ import annotations

import os
import re

from ..code.interpreters import body_python as body_python
from ..code.interpreters import script_python
from ..code.task_code import PYTHON
from ..disk import files
from ..disk.failure import Failure, printable
from . import calls
from .calls import keeps_values as keeps_values

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from horus_compile.ir import Hole, Task, Text

    from ..items.bindings import Binding
    from ..state.plan import Plan

SHELLS = {"sh": ["/bin/sh"], "bash": ["bash", "-euo", "pipefail"]}
HOST = ("-P", "-m", "horus_compile.host")  # Python's arguments for the process that runs users' functions and classes
LONGEST_ARGUMENT = 25_000  # characters; Linux takes 128 KiB in one argument or variable
REFERENCES = {"word": '"${%s}"', "double": "${%s}", "single": "'\"${%s}\"'"}
OPEN_QUOTES = {"word": "", "double": '"', "single": "'"}
# A command that needs no shell: Python, a script, plain words, and at most a file for its output. NUL is a placeholder.
WORD = r"""(?:[\w@%+=:,./\0-]|'[^']*'|"[^"$`\\]*")++"""
PLAIN_COMMAND = rf"\s*{PYTHON}(?: +-[uBO])* +(?!-){WORD}(?:(?:[ \t]|\\\n)+{WORD})*+([ \t]+>[ \t]+{WORD})?\s*"


def quote(text: str) -> str:
    return "'" + text.replace("'", "'\\''") + "'"


class PythonRun:
    """A body as a host runs it: the interpreter with its flags, what the host is set up for, and this unit's part."""

    def __init__(self, python: list[str], setup: dict[str, Any], request: dict[str, Any]) -> None:
        self.python, self.setup, self.request = python, setup, request


class CommandLine:
    """Builds the command line of one unit. `suffix` is what its id and name add to the task's: `[07]`, `#2`."""

    def __init__(self, plan: Plan, task: Task, bindings: Mapping[str, Binding], suffix: str, scratch: str) -> None:
        self.plan, self.task, self.bindings, self.suffix, self.scratch = plan, task, bindings, suffix, scratch

    def arguments(self) -> list[str]:
        body = self.task.body
        if body.kind == "command" or body.kind == "script":
            return self._run(SHELLS[self.task.dialect.shell], self._shell(*self._shell_text()), "body.sh")
        if body.kind == "code":
            return self._run([self._python()], self._code(body.text), "body.py")
        return [self._python(), *calls.arguments(self._call(), self.scratch)]

    def python_run(self) -> PythonRun | None:
        """None for a body that is more than one Python program."""
        body = self.task.body
        if body.kind == "call":
            return PythonRun([self._python()], *self._call())
        if body.kind == "code":
            request = {"argv": ["-c"], "code": self._code(body.text)}
            return PythonRun([self._python()], request, request)
        text, before = self._shell_text()
        outline = before + "".join(part if isinstance(part, str) else "\0" for part in text.parts)
        if "python" not in outline or not (found := re.fullmatch(PLAIN_COMMAND, outline)):
            return None
        from shlex import split

        pieces = [part.replace("\\\n", " ") if isinstance(part, str) else self._quoted(part) for part in text.parts]
        if "\0" in (line := before + "".join(pieces)) or ("\\\n" in outline and re.search("""['"]""", text.written)):
            return None
        words = split(line)
        if found[1] and words[-2] != ">":  # a placeholder stands for no file, or for several
            return None
        words, output = (words[:-2], words[-1]) if found[1] else (words, None)
        start = next((number for number, word in enumerate(words) if number and not word.startswith("-")), 0)
        if not start or any(flag not in ("-u", "-B", "-O") for flag in words[1:start]):
            return None
        argv = words[start:]
        return PythonRun(words[:start], {"script": argv[0], "argv": argv}, {"argv": argv, "output": output})

    def _python(self) -> str:
        """In an environment or a container, `python` is its own."""
        return "python" if self.task.executor else body_python(self.plan)

    def _shell_text(self) -> tuple[Text, str]:
        """With what stands before it."""
        body = self.task.body
        if body.kind == "command":
            return body.text, ""
        assert body.kind == "script"
        named = re.fullmatch(r"\$\{?(\w+)\}?", body.script)
        script = self.bindings[named[1]].path if named else self.plan.path(body.script)
        python = body.python if self.task.executor else script_python(self.plan, body.python)
        plain = python == body.python or re.fullmatch(PYTHON, python)
        return body.args, f"{python if plain else quote(python)} {quote(script)} "

    def _call(self) -> calls.Call:
        return calls.call_of(self.plan, self.task, self.bindings, self.suffix)

    def _quoted(self, hole: Hole) -> str:
        words, mark = self._words(hole), OPEN_QUOTES[hole.quoting]
        words = [words] if isinstance(words, str) else [" ".join(words)] if mark else words
        return mark + " ".join(map(quote, words)) + mark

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
            of_the_task = getattr(self.bindings.get(hole.name), "kind", "task") == "task" and hole.field in (
                "id",
                "name",
            )
            return hole.constant + (self.suffix if of_the_task else "")
        words = self.bindings[hole.name].fill(hole)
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
