"""The words of a shell body that could name files. A job looks each up, and those that do count as inputs."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from itertools import pairwise

from horus_compile.ir import Task, Text
from horus_compile.passes.quoting import HOLE, unquoted

SHELL_WORD = re.compile(r"""(>[>|&]?[ \t]*)?((?:'[^']*'|"[^"]*"|\\.|[^\s;&|<>()`'"\\])+)""")
SEPARATORS = re.compile(r"(?::-|[\s=,:;&|<>(){}`@])+")
HERE, ELSEWHERE = re.compile(r"^\$\{?PWD\}?/"), re.compile(r"^(/|\.\.(/|$)|\.$)|[\0\n$]")
MOST_FOLDERS = 20  # that one body enters; each multiplies the words that a job looks up


def path_words(task: Task, body: Text, root: str) -> Iterator[str]:
    """Anything in the body that could be the path of a file under the document's folder."""
    texts = {port.id: port.value for port in task.inputs if isinstance(port.value, str)}
    text = "".join(
        part if isinstance(part, str) else texts.get(part.name, HOLE) if not part.field else HOLE for part in body.parts
    )
    text = re.sub(r"(?m)^[ \t]*#.*", "", text) if "#" in text else text
    words: list[str] = []
    targets = set(map(posixpath.normpath, _rewritten(text)))
    for redirection, word in (found := SHELL_WORD.findall(text)):
        if word == HOLE:
            continue
        whole = unquoted(word)
        if redirection:
            targets.add(posixpath.normpath(whole))
        else:
            words += [whole, *SEPARATORS.split(whole)]
    # After a `cd`, a word may start in that folder.
    folders = [unquoted(word) for (_, before), (_, word) in pairwise(found) if before in ("cd", "pushd")]
    folders = list(dict.fromkeys(folders))[:MOST_FOLDERS]
    words += [posixpath.join(folder, word) for folder in folders for word in words]
    targets |= {posixpath.normpath(posixpath.join(folder, path)) for folder in folders for path in targets}
    for word in dict.fromkeys(words):
        path = posixpath.normpath(HERE.sub("", word))
        if path.startswith(("/", "../")):
            path = posixpath.normpath(posixpath.join(root, path)).removeprefix(root + "/")
        if path not in targets and len(path) < 1024 and not ELSEWHERE.search(path):
            yield path


def _commands(text: str) -> Iterator[list[str]]:
    """The words of each simple command, less its redirections."""
    words: list[str] = []
    end = 0
    for found in SHELL_WORD.finditer(text := text.replace("\\\n", " ")):
        if re.search(r"[;&|()`\n]", text[end : found.start()]):
            yield words
            words = []
        words += [] if found[1] or text[end : found.start()].rstrip().endswith("<") else [unquoted(found[2])]
        end = found.end()
    yield words


def _rewritten(text: str) -> Iterator[str]:
    """The targets of `tee`, `sed -i` and `-o`."""
    if re.search(r"tee|sed|-o", text):
        for words in _commands(text):
            yield from (word for before, word in pairwise(words) if before == "-o")
            names = list(map(posixpath.basename, words))
            if "tee" in names:
                yield from words[names.index("tee") + 1 :]
            elif "sed" in names and any(re.fullmatch(r"-[nrEsuz]*i.*|--in-place(=.*)?", word) for word in words):
                rest = words[names.index("sed") :]
                yield from (word for before, word in pairwise(rest) if not re.fullmatch(r"-\w*f|--file", before))
