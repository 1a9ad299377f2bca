"""Users' text stays text in both spellings of a picture."""

import html
import re

import yaml

from horus_compile.ir.drawing import Edge, Group, Node, Picture, to_dot, to_mermaid

ODD = 'a "b" <i>|`c` #1; %%{x}%% \\ &amp;'


def odd_picture():
    inside = Group("group", (ODD,), [Node("a b", (ODD, "two\nlines"))])
    return Picture(ODD, [inside, Node("a_b", ("",)), Node("end", ("end",))], [Edge("end", "group", ODD, dashed=True)])


def test_mermaid():
    _, front, graph = to_mermaid(odd_picture()).split("---\n")
    assert yaml.safe_load(front) == {"title": ODD}
    texts = re.findall(r'"([^"]*)"', graph)
    assert not re.search(r"[<>|`%\\]", "".join(texts).replace("<br/>", ""))
    decoded = [html.unescape(re.sub(r"#(\d+);", r"&#\1;", text)) for text in texts]
    assert decoded == [ODD, f"{ODD}<br/>two lines", " ", "end", ODD]
    assert re.findall(r"(\w+)\[", graph) == ["group", "a_b", "a_b_2", "n_end"]


def test_dot():
    text = to_dot(odd_picture())
    assert r'label="a \"b\" <i>|`c` #1; %%{x}%% \\ &amp;amp;\ntwo lines"' in text
    assert re.search(r'"n_end" -> "a_b" \[label=.*, style=dashed, lhead="cluster_group"\];', text)
