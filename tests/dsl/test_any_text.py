"""Properties over damaged and rearranged documents: no traceback, and a layout that loses nothing."""

import random
import re
from contextlib import suppress
from functools import cache

import pytest
import yaml
from generated_workflows import generated
from scratch_project import ROOT

from horus_compile.api import Document, Refused, check_workflow
from horus_compile.api.authoring.fmt import format_text
from horus_compile.diagnostics import Source
from horus_compile.frontends.dsl.grammar import load_grammar
from horus_compile.frontends.dsl.parsing import parse
from horus_compile.frontends.dsl.printing import print_workflow
from horus_compile.frontends.dsl.reading import read
from horus_compile.frontends.horus.reading import read as read_yaml
from horus_compile.frontends.yaml_document import parse_yaml

ODD = [
    '""', "``", '"\\u0000"', '"\\ud800"', "1e999", "9" * 5000, "0", "-1", "[]", "[[1]]", '"/"', '".."', "\0", "\ufeff",
    "\u2028", "\r", "\f", "²", "#", '"""', '"', "`", "\\", "\n", "true", "null", "from", "with", "index", "defaults",
]  # fmt: skip
PIECE = re.compile(r'"""[\s\S]*?"""|"(?:[^"\\\n]|\\.)*"|`(?:[^`\\]|\\.)*`|#.*|[\w]+|->|\s+|.')


@cache
def documents():
    flows = (read_yaml(parse_yaml(Source("wf.yaml", yaml.safe_dump(generated(seed)))))[0] for seed in range(25))
    printed = [text for text in map(print_workflow, flows) if len(text) < 4000]
    reference = ["\n".join(re.findall(r"(?ms)^```horus\n(.*?)^```", (ROOT / "docs/dsl.md").read_text()))]
    return printed + reference + [path.read_text() for path in sorted(ROOT.glob("examples/*/[!.]*.horus"))]


def damaged(seed):
    chance = random.Random(seed)
    pieces = PIECE.findall(chance.choice(documents()))
    keywords = [terminal.pattern.value for terminal in load_grammar().terminals if terminal.pattern.type == "str"]
    for _ in range(chance.choice([1, 1, 2, 5])):
        at = chance.choice([index for index, piece in enumerate(pieces) if piece != " "])
        # Like for like gets past the parser, to what lies behind it.
        alike = [piece for piece in pieces + ODD if piece[:1].isalnum() == pieces[at][:1].isalnum() and piece.strip()]
        values = [piece for piece in pieces + ODD if re.match(r'[\w"`]|\[.', piece)]
        new = chance.choice(chance.choice([alike, values, values, values, keywords, ODD]))
        pieces[at] = chance.choice([new, new, new, "", f"{pieces[at]} {new}"])
    return "".join(pieces)


def check_damaged(folder, seed):
    """Whether it is still a sound workflow."""
    text = damaged(seed)
    with suppress(Refused):
        assert format_text(laid_out := format_text(text)) == laid_out, seed
    try:
        check_workflow(Document(folder / "wf.horus", build=lambda: read(Source("wf.horus", text))))
    except Refused as refused:
        assert "error: " in str(refused)
        words = " ".join(f"{one.message} {one.hint}" for one in refused.diagnostics)
        assert not re.search(r"\b(LPAR|RPAR|[LR]BRACE|[LR]SQB|COMMA|_NEWLINE|STRING|STRAY|__ANON)|\$END", words), seed
        return False
    return True


@pytest.mark.parametrize("start", [0, 300])
@pytest.mark.slow
def test_damaged_text_gives_a_workflow_or_diagnostics(tmp_path, start):
    assert {check_damaged(tmp_path, seed) for seed in range(start, start + 300)} == {True, False}


def rearranged(text, seed, comments):
    """With other blanks, and line breaks and comments wherever they are allowed."""
    chance = random.Random(seed)
    tokens, depth, out = parse(Source("", text)).tokens, 0, []
    for number, (token, following) in enumerate(zip(tokens, [*tokens[1:], ""], strict=True)):
        depth += {"(": 1, "[": 1, ")": -1, "]": -1}.get(token, 0)
        note = f"# note {number}" if comments and chance.random() < 0.3 else ""
        if token == "\n":
            out.append(f"{note}\n{chance.choice(['', note and f'{note}b' + chr(10)])}")
        elif (depth or token in (",", "->", "{") or following in ("->", "{")) and chance.random() < 0.3:
            out.append(f"{token} {chance.choice([note, note and chr(10) + note])}\n")
        else:
            out.append(token + chance.choice([" ", "\t", "   "]))
    return "".join(out)


def check_layout(seed):
    def words(text):
        return [token for token in parse(Source("", text)).tokens if token not in ("\n", ",")]

    text = documents()[seed % len(documents())]
    assert format_text(rearranged(text, seed, False)) == format_text(rearranged(text, seed + 1, False)), seed
    noted = rearranged(text, seed, comments=True)
    laid_out = format_text(noted)
    assert format_text(laid_out) == laid_out, seed
    assert words(laid_out) == words(text), seed
    assert parse(Source("", laid_out)).comments == parse(Source("", noted)).comments, seed


def test_the_layout_is_one_and_keeps_every_word_and_comment():
    for seed in range(50):
        check_layout(seed)
