"""A unit's body with its values filled in, for people to read and to paste into a shell."""

from __future__ import annotations

import os
import re
import shlex
from contextlib import suppress
from typing import TYPE_CHECKING

from horus_compile.runtime.bodies.command import REFERENCES, SHELLS, CommandLine
from horus_compile.runtime.disk.failure import Failure

if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping

    from horus_compile.api.history.units import Unit
    from horus_compile.ir import Task
    from horus_compile.runtime.items.bindings import Binding

PLAIN = re.compile(r"[\w@%+=:,./ -]*")  # means the same in any quotes, and in a here-document
GLUED = re.compile(r"\$\w*$")  # a shell variable that would take in the next letters


def folders_for(task: Task, bindings: Mapping[str, Binding]) -> Iterator[str]:
    """The folders that a run makes before the body starts."""
    for binding in (bindings[port.id] for port in task.outputs):
        made = binding.kind == "folder" and (task.map or task.dialect.make_folders)
        yield binding.path if made else os.path.dirname(binding.path)


class CommandText(CommandLine):
    """May raise one of UNTOLD, as for a value that a task has yet to write."""

    def __init__(self, unit: Unit) -> None:
        super().__init__(unit.plan, unit.task, unit.bindings(), unit.suffix, "")

    def pieces(self) -> tuple[list[str], list[str]]:
        """The text that all units of the task share, and what this one puts after each piece of it."""
        body = self.task.body
        if body.kind == "code":
            return [""], [self._code(body.text)]
        if body.kind == "call" or body.kind == "typed":
            return [body.ref if body.kind == "call" else body.shown], []
        text, before = self._shell_text()
        pieces, words, assignments = ["", ""], [before], list[str]()
        for part, after in zip(text.parts, [*text.parts[1:], ""], strict=False):
            if isinstance(part, str):
                pieces[-1] += part
                continue
            found = self._words(part)
            each = [found] if isinstance(found, str) else found
            joined, glued = " ".join(each), GLUED.search(pieces[-1])
            redirects = joined.isdecimal() and isinstance(after, str) and after.startswith(("<", ">"))
            if part.quoting == "word" and not (glued or redirects or re.search(r"[\\`]", joined)):
                joined = shlex.join(each)
            elif part.quoting == "word" or (part.quoting in REFERENCES and (glued or not PLAIN.fullmatch(joined))):
                # As in a run, a variable carries what no quoting could.
                each = each if part.quoting == "word" else [joined]
                names = [f"value{len(assignments) + number}" for number in range(1, len(each) + 1)]
                assignments += [f"_{name}={shlex.quote(word)}\n" for name, word in zip(names, each, strict=True)]
                joined = " ".join(REFERENCES[part.quoting] % f"_{name}" for name in names)
            words.append(joined)
            pieces.append("")
        return pieces, ["".join(assignments) + words[0], *words[1:]]

    def to_paste(self) -> str | None:
        """In a subshell, so that its `cd` and `exit` leave the user's shell alone. None for a function or a class."""
        kind, dialect = self.task.body.kind, self.task.dialect
        if kind in ("call", "typed"):
            return None
        pieces, words = self.pieces()
        for binding in self.bindings.values():
            with suppress(Failure):  # a temporary input is gone, and the command is still worth seeing
                binding.write_files()
        text = "".join(piece + word for piece, word in zip(pieces, [*words, ""], strict=False)).strip("\n")
        lines = [f"cd {shlex.quote(self.plan.root)}" if dialect.start_in == "document" else 'cd "$(mktemp -d)"']
        if missing := [
            folder for folder in dict.fromkeys(folders_for(self.task, self.bindings)) if not os.path.isdir(folder)
        ]:
            lines.append(shlex.join(["mkdir", "-p", *missing]))
        if kind == "code":
            end = next(word for n in range(len(text) + 1) if (word := f"END{n or ''}") not in text)
            lines += [f"{shlex.quote(self._python())} - <<'{end}'", text, end]
        else:
            lines += [shlex.join(["set", *flags])] if (flags := SHELLS[dialect.shell][1:]) else []
            lines.append(text)
        return "\n".join(["(", *lines, ")"])
