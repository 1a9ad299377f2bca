"""Make's own flags, from its command line or from MAKEFLAGS."""

from __future__ import annotations

import os
import re

from ..disk import files
from ..disk.failure import Refusal, printable
from .flags import Flags

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from ..state.plan import Plan

LONG = {
    "always-make": "B", "keep-going": "k", "no-keep-going": "S", "stop": "S", "touch": "t", "dry-run": "n",
    "just-print": "n", "recon": "n", "question": "q", "ignore-errors": "i", "what-if": "W", "new-file": "W",
    "assume-new": "W", "old-file": "o", "assume-old": "o", "directory": "C", "file": "f", "makefile": "f",
    "include-dir": "I", "eval": "E", "jobs": "j", "load-average": "l", "max-load": "l",
}  # fmt: skip
INSTEAD = {
    "i": "a task never runs after one that it needs has failed; use `-k` to go on with the others",
    "W": "tasks rerun by content, not by date; use `horus run {document} --force TASK`",
    "o": "tasks rerun by content, not by date; use `horus accept {document} TASK`",
}


def make_letters() -> str:
    """The options of one letter that Make hands down, such as `n` and `k`."""
    return os.environ.get("MAKEFLAGS", "").partition(" ")[0].partition("-")[0]


def read_arguments(arguments: Sequence[str]) -> tuple[str, list[str], list[str]]:
    """The options as letters, the words that are targets or variables, and the arguments without the targets."""
    letters, words, rest, wanted = "", [], [], ""
    for word in arguments:
        if wanted and (wanted not in "jl" or re.fullmatch(r"[\d.]+", word)):
            wanted = ""
        elif word.startswith("--"):
            name, equals, _ = word[2:].partition("=")
            fitting = {letter for long, letter in LONG.items() if name and long.startswith(name)}
            letter = LONG.get(name) or (fitting.pop() if len(fitting) == 1 else "")
            letters, wanted = letters + letter, letter if letter and letter in "CfIoWEjl" and not equals else ""
        elif found := re.fullmatch(r"-([^CfIoWEjlO]*)([CfIoWEjlO]?)(.*)", word, re.DOTALL):
            letters, wanted = letters + found[1] + found[2], "" if found[3] or found[2] == "O" else found[2]
        else:
            words.append(word)
            wanted = ""
            if "=" not in word:
                continue
        rest.append(word)
    return letters, words, rest


def make_flags(plan: Plan, letters: str, words: Sequence[str]) -> Flags:
    for letter in INSTEAD.keys() & set(letters):
        raise Refusal(f"`make -{letter}` cannot be honoured: " + INSTEAD[letter].format(document=plan.document))
    for word in words:
        if "=" in word and any(port.id == word.partition("=")[0].rstrip(":") for port in plan.outline.values):
            raise Refusal(printable(f"a variable of Make sets no param; use `horus run {plan.document} --set {word}`"))
    flags = Flags()
    flags.targets = [word for word in words if "=" not in word]
    flags.force_all, flags.touch, flags.dry = "B" in letters, "t" in letters, "n" in letters or "q" in letters
    flags.keep_going = letters.rfind("k") > letters.rfind("S")
    return flags


def flags_of_bare_make(plan: Plan, pid: int) -> Flags:
    """Make hands down neither `-W` nor `-o`, and its list of goals cannot hold a space. Its command line has all."""
    typed = os.fsdecode(files.read(f"/proc/{pid}/cmdline") or b"").split("\0")[1:-1]
    letters, words, _ = read_arguments(typed)
    goals = os.environ.get("HORUS_GOALS", "").split()
    if len(" ".join(word for word in words if "=" not in word).split()) != len(goals):
        words = goals + [word for word in words if "=" in word]
    return make_flags(plan, make_letters() + re.sub("[^Wo]", "", letters), words)
