"""What does not count in a folder: other tasks' outputs, what `ignores` names, and litter."""

from __future__ import annotations

import os
import re

from . import looks

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

BOOKKEEPING = (".horus", ".snakemake")
# What file browsers, editors, Python and NFS leave about.
is_litter = re.compile(
    r"(?s)\.DS_Store|\._.*|Thumbs\.db|__pycache__|\.ipynb_checkpoints|\.snakemake_timestamp|\.nfs.*|\.#.*|#.*#|.*~"
    r"|\..*\.sw.|~\$.*|\.~lock\..*#"
).fullmatch
GLOB_TOKEN = r"(?s)\\.|(?<![^/])\*\*/|(?<=/)\*\*$|\*+|\?|\[[!^]?\]?[^\]/]*\]|."
WILDCARDS = {"**/": "(?:.*/)?", "?": "[^/]"}


class Ignores:
    """A task's `ignores`, read as a `.gitignore` in the folder `root`. Those that name variables are passed over."""

    def __init__(self, root: str, patterns: Iterable[str]) -> None:
        self.root = root + "/"
        self.rules = [_rule(pattern) for pattern in patterns if pattern.strip() and pattern[0] != "$"][::-1]

    def names(self, path: str) -> bool:
        """Whether the last pattern that fits this very path ignores it."""
        relative = path.removeprefix(self.root)
        for fits, folders_only, negated in self.rules:
            if fits(relative) and (not folders_only or looks.isdir(path)):
                return not negated
        return False

    def covers(self, path: str) -> bool:
        """Whether a path is ignored, by itself or with a folder of the project that holds it."""
        while self.rules and not self.names(path):
            path = os.path.dirname(path)
            if not path.startswith(self.root) or path == "/":
                return False
        return bool(self.rules)


def _rule(pattern: str) -> tuple[Callable[[str], object], bool, bool]:
    negated, text = pattern[0] == "!", re.sub(r"(?<!\\) +$", "", pattern.removeprefix("!"))
    glob = text.rstrip("/")
    anywhere = "" if "/" in glob else WILDCARDS["**/"]
    tokens = re.findall(GLOB_TOKEN, glob.removeprefix("./").lstrip("/"))
    regex = [
        _translated(token, last=bool(at) and tokens[at - 1][-1] == "/" and at == len(tokens) - 1)
        for at, token in enumerate(tokens)
    ]
    return re.compile(anywhere + "".join(regex), re.DOTALL).fullmatch, text != glob, negated


def _translated(token: str, last: bool) -> str:
    if token in WILDCARDS:
        return WILDCARDS[token]
    if token[0] == "*":
        return ".+" if token == "**" and last else "[^/]*"
    if token[0] == "[" and len(token) > 2:
        from fnmatch import translate

        return "(?!/)" + re.sub(r"\\[Zz]$", "", translate(token.replace("[^", "[!", 1)))
    return re.escape(token[-1])


class Fence:
    """The paths that a walk through a folder leaves out. With `litter`, that counts as any other file does."""

    def __init__(self, paths: Iterable[str] = (), ignores: Ignores | None = None, litter: bool = False) -> None:
        self.paths, self.litter = set(paths), litter
        self.ignores = ignores if ignores and ignores.rules else None
        self.above: set[str] = set()  # the folders that lead to those paths
        for path in self.paths:
            while (path := path.rpartition("/")[0]) and path not in self.above:
                self.above.add(path)

    def hides(self, path: str, name: str) -> bool:
        if name in BOOKKEEPING or path in self.paths or (not self.litter and is_litter(name)):
            return True
        return self.ignores is not None and self.ignores.names(path)

    def ignored(self, path: str) -> bool:
        return self.ignores is not None and self.ignores.covers(path)


OPEN = Fence()
