"""What surrounds each placeholder in shell or Python text, so that it can be filled in as exactly its text.

The text comes with a HOLE for each placeholder. A hole in a comment gets None.
"""

from __future__ import annotations

import re
from itertools import pairwise

from horus_compile.ir.bodies import Quoting

HOLE = "\0"
HERE_DOCUMENT = re.compile(r"""<<(-?)[ \t]*((?:'[^'\n\0]*'|"[^"\n\0]*"|\\[^\n\0]|[^\s;&|<>()'"\\\0])+)""")
QUOTES = re.compile(r"""\\(.)|['"]""")
PLAIN = re.compile(r"[^\0\\$`'\"#<()\n;&|\s]+")
INERT = re.compile(rf"(?:[ \t;&|]|(?!case|esac){PLAIN.pattern}+)++")  # the bulk of most commands, taken in one step
RANGE_BEFORE, RANGE_AFTER = re.compile(r"\{[-\d\0.]*\.\.$"), re.compile(r"\.\.[-\d\0.]*\}")
WORD_START, WORD_END = re.compile(r"(?<!\\)[\s;&|(]\Z"), re.compile(r"[\s;&|)<>]")
REDIRECTION = re.compile(r"([<>]&?|>\|)[ \t]*\Z")
PYTHON = re.compile(r"""(?s)#[^\n]*|\b[rRbBfFuU]{1,2}(?=['"])|('{3}|"{3}|'|")(?:\\.|(?!\1).)*+\1?|\0""")


def unquoted(word: str) -> str:
    return QUOTES.sub(lambda found: found[1] or "", word)


class Frame:
    def __init__(self, quoting: Quoting, closer: str = "", depth: int = 0, end: int | None = None) -> None:
        self.quoting, self.closer = quoting, closer
        self.depth = depth  # of open parentheses
        self.cases = 0  # a pattern of `case` closes a parenthesis that it never opened
        self.end = end  # of a here-document


class ShellScanner:
    """Finds each hole's quoting. It need not follow POSIX perfectly: values travel in variables, never as code."""

    def __init__(self, text: str, bash: bool) -> None:
        self.text, self.bash = text, bash
        self.at = 0
        self.out: list[str] = []
        self.quotings: list[Quoting | None] = []
        self.stack = [Frame("word")]
        self.here_documents: list[tuple[int, re.Match[str]]] = []

    def scan(self) -> tuple[str, list[Quoting | None]]:
        """The text, adjusted where a variable could not stand in it, and each hole's quoting."""
        while self.at < len(self.text):
            frame, letter = self.stack[-1], self.text[self.at]
            if frame.end is not None and self.at >= frame.end:
                self.stack.pop()
                self._start_here_document()
            elif letter == HOLE:
                self._hole(frame)
            elif frame.quoting == "single":
                self._single(frame, letter)
            elif frame.quoting == "word" and (inert := INERT.match(self.text, self.at)):
                self._take(len(inert[0]))
            elif letter not in "\\$`" or not self._expansion(frame, letter):
                if frame.quoting == "double":
                    self._take(1, close=letter == frame.closer)
                elif frame.quoting == "arithmetic":
                    frame.depth += {"(": 1, ")": -1}.get(letter, 0)
                    self._take(1, close=frame.depth == 0)
                else:
                    self._command(frame, letter)
        return "".join(self.out), self.quotings

    def _take(self, length: int, opening: Frame | None = None, close: bool = False) -> None:
        self.out.append(self.text[self.at : self.at + length])
        self.at += length
        if close:
            self.stack.pop()
        if opening:
            self.stack.append(opening)

    def _ahead(self, start: str) -> bool:
        return self.text.startswith(start, self.at)

    def _hole(self, frame: Frame) -> None:
        before = self.text[max(0, self.at - 40) : self.at]
        in_range = RANGE_BEFORE.search(before) or (before.endswith("{") and RANGE_AFTER.match(self.text, self.at + 1))
        # Bash expands {1..5} before variables, so that number must be written out.
        self.quotings.append("arithmetic" if self.bash and frame.quoting == "word" and in_range else frame.quoting)
        self._take(1)
        if frame.closer == "$'":
            self.out.append("'$'")

    def _single(self, frame: Frame, letter: str) -> None:
        escapes = letter == "\\" and frame.closer == "$'" and not self._ahead("\\" + HOLE)
        self._take(2 if escapes else 1, close=letter == "'")

    def _expansion(self, frame: Frame, letter: str) -> bool:
        """Takes what means the same with and without double quotes, and returns whether there was any."""
        if self._ahead("\\" + HOLE):
            self.out.append("\\\\" if frame.quoting == "double" else "")
            self.at += 1
        elif self._ahead("$" + HOLE):
            self.out.append("\\")
            self._take(1)
        elif letter == "\\":
            self._take(2)
        elif self._ahead("$(("):
            self._take(3, Frame("arithmetic", depth=2))
        elif self._ahead("$("):
            self._take(2, Frame("word", ")"))
        elif letter == "`":
            self._take(1, None if frame.closer == "`" else Frame("word", "`"), close=frame.closer == "`")
        else:
            return False
        return True

    def _command(self, frame: Frame, letter: str) -> None:
        starts_word = self.at == 0 or self.text[self.at - 1] in " \t\n;&|("
        if letter in "'\"":
            self._take(1, Frame("single" if letter == "'" else "double", letter))
        elif self.bash and self._ahead("$'"):
            self._take(2, Frame("single", "$'"))
        elif self.bash and self._ahead("((") and starts_word:
            self._take(2, Frame("arithmetic", depth=2))
        elif letter == "#" and starts_word:
            end = self.text.find("\n", self.at)
            comment = self.text[self.at : end if end >= 0 else None]
            self.quotings += [None] * comment.count(HOLE)
            self._take(len(comment))
        elif self._ahead("<<<"):
            self._take(3)
        elif match := HERE_DOCUMENT.match(self.text, self.at):
            self.here_documents.append((len(self.out), match))
            self._take(len(match[0]))
        elif letter == "\n":
            self._take(1)
            self._start_here_document()
        elif letter in "()":
            closes = letter == ")" and frame.depth == 0
            frame.depth += 1 if letter == "(" else 0 if closes else -1
            self._take(1, close=closes and frame.closer == ")" and not frame.cases)
        elif match := PLAIN.match(self.text, self.at):
            before = self.text[max(0, self.at - 80) : self.at]
            if match[0] in ("case", "esac") and re.search(r"(^|[\n;&|({]|\bdo|\bthen)\s*$", before):
                frame.cases = max(0, frame.cases + (1 if match[0] == "case" else -1))
            self._take(len(match[0]))
        else:
            self._take(1)

    def _start_here_document(self) -> None:
        while self.here_documents:
            operator, match = self.here_documents.pop(0)
            word = unquoted(match[2])
            tabs = "\t*" if match[1] else ""
            last_line = re.compile(rf"(?m)^{tabs}{re.escape(word)}$\n?").search(self.text, self.at)
            stop, end = last_line.span() if last_line else (len(self.text), len(self.text))
            lines = self.text[self.at : stop]
            if word == match[2]:
                self.stack.append(Frame("double", end=end))
                return
            if HOLE in lines:
                # No variable is expanded under a quoted delimiter. So unquote it, and escape the rest instead.
                self.out[operator] = f"<<{match[1]}HORUS_END_OF_TEXT"
                self.out.append(re.sub(r"[\\$`]", r"\\\g<0>", lines) + "HORUS_END_OF_TEXT\n" * bool(last_line))
                self.quotings += ["double"] * lines.count(HOLE)
                self.at = end
            else:
                self._take(end - self.at)


def lone_words(text: str) -> list[bool]:
    """For each hole, whether it is a word by itself if no quotes surround it. The target of a redirection is not."""
    pieces = text.replace("\\\n", "").split(HOLE)
    pieces[0], pieces[-1] = f" {pieces[0]}", f"{pieces[-1]} "
    found, in_backticks = [], False
    for before, after in pairwise(pieces):
        in_backticks ^= before.count("`") % 2 == 1
        starts = WORD_START.search(before[-80:]) or (in_backticks and before.endswith("`"))
        ends = WORD_END.match(after) or (in_backticks and after.startswith("`"))
        found.append(bool(starts and ends and not REDIRECTION.search(before[-80:])))
    return found


def python_openers(text: str) -> list[str | None]:
    """For each hole, how the string around it starts: "" outside strings, and in an f-string's expressions."""
    openers: list[str | None] = []
    prefix, prefix_end = "", -1
    for token in PYTHON.finditer(text):
        if token[0][0] == "#":
            openers += [None] * token[0].count(HOLE)
        elif token[0] == HOLE:
            openers.append("")
        elif not token[1]:
            prefix, prefix_end = token[0], token.end()
        else:
            opener = (prefix if prefix_end == token.start() else "") + token[1]
            depth = 0
            for mark in re.findall(r"\{\{|\}\}|[{}\0]", token[0]):
                if mark == HOLE:
                    openers.append("" if depth > 0 and "f" in opener.lower() else opener)
                depth += {"{": 1, "}": -1}.get(mark, 0)
    return openers
