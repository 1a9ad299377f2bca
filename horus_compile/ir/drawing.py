"""A picture of a graph that knows no workflow language, and its Mermaid and DOT spellings."""

from __future__ import annotations

import json
import re
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from enum import Enum

from horus_compile.diagnostics import one_line


class Shape(Enum):
    """Each value is Mermaid's opening and closing brackets, and DOT's shape."""

    BOX = "[", "]", "box"
    ROUNDED = "([", "])", "oval"
    CIRCLE = "((", "))", "circle"
    CYLINDER = "[(", ")]", "cylinder"
    HEXAGON = "{{", "}}", "hexagon"
    STACK = "[[", "]]", "box3d"
    SLANTED = "[/", "/]", "parallelogram"


@dataclass(frozen=True, slots=True)
class Node:
    """`key` is any value that is unique in the picture. A text or a tuple of texts makes a readable id."""

    key: Hashable
    lines: tuple[str, ...]
    shape: Shape = Shape.BOX
    fill: str = ""  # a colour such as "#d3f9d8"


@dataclass(frozen=True, slots=True)
class Edge:
    """Each end is the key of a node or of a group."""

    source: Hashable
    target: Hashable
    label: str = ""
    dashed: bool = False


@dataclass(slots=True)
class Group:
    key: Hashable
    lines: tuple[str, ...]
    members: list[Node | Group] = field(default_factory=list)


@dataclass(slots=True)
class Picture:
    title: str
    members: list[Node | Group] = field(default_factory=list)
    edges: list[Edge] = field(default_factory=list)


MERMAID_WORDS = re.compile(
    r"(end|graph|flowchart|subgraph|direction|style|linkStyle|class|classDef|click|call|href|default|interpolate"
    r"|accTitle|accDescr|_self|_blank|_parent|_top|[ovx])$|\d|$"
)
PLAIN_LABEL = re.compile(r"[A-Za-z0-9][A-Za-z0-9_ .,:]*")
# Markup to Mermaid: HTML, entities, Markdown, maths, directives, icons and `direction` statements.
MERMAID_MARKUP = re.compile(
    r"""["#&<>`*$%\\|;~]|(?<![^\W_])_|_(?![^\W_])|(?<=fa):|(?<=fa[bklrs]):|(?<=direction)\s|^[-+]|(?<=\d)[.)](?= )"""
)


def _within(members: list[Node | Group]) -> Iterator[Node | Group]:
    for member in members:
        yield member
        if isinstance(member, Group):
            yield from _within(member.members)


def _ids(picture: Picture) -> dict[Hashable, str]:
    """Ids that are safe in both languages, and as near to the keys as that allows."""
    ids: dict[Hashable, str] = {}
    taken: set[str] = set()
    for member in _within(picture.members):
        parts = member.key if isinstance(member.key, tuple) else (member.key,)
        name = re.sub(r"[^A-Za-z0-9_]", "_", "__".join(map(str, parts)))
        if MERMAID_WORDS.match(name):
            name = f"n_{name}"
        while name in taken:
            name = f"{name}_{len(taken)}"
        taken.add(name)
        ids[member.key] = name
    return ids


def _mermaid_text(*lines: str) -> str:
    escaped = (MERMAID_MARKUP.sub(lambda found: f"#{ord(found[0])};", one_line(line)) for line in lines)
    return f'"{"<br/>".join(escaped) or " "}"'


def to_mermaid(picture: Picture) -> str:
    ids = _ids(picture)

    def declare(members: list[Node | Group], indent: str) -> Iterator[str]:
        for member in members:
            name, text = ids[member.key], _mermaid_text(*member.lines)
            if isinstance(member, Group):
                yield f"{indent}subgraph {name}[{text}]"
                yield from declare(member.members, indent + "    ")
                yield f"{indent}end"
            else:
                yield f"{indent}{name}{member.shape.value[0]}{text}{member.shape.value[1]}"
                if member.fill:
                    yield f"{indent}style {name} fill:{member.fill},color:#000"

    title = one_line(picture.title)
    if not re.fullmatch(r"[A-Za-z][\w-]*", title):
        title = re.sub(r"[%<>]", lambda found: f"\\u{ord(found[0]):04x}", json.dumps(title, ensure_ascii=False))
    lines = ["---", f"title: {title}", "---", "graph TD", *declare(picture.members, "    ")]
    for edge in picture.edges:
        label = _mermaid_text(edge.label)
        if PLAIN_LABEL.fullmatch(label[1:-1]):
            label = edge.label
        arrow = ("-.->" if edge.dashed else "-->") + (f"|{label}|" if edge.label else "")
        lines.append(f"    {ids[edge.source]} {arrow} {ids[edge.target]}")
    return "\n".join(lines) + "\n"


def _dot_text(*lines: str) -> str:
    escaped = (one_line(line).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") for line in lines)
    return '"' + "\\n".join(escaped) + '"'


def to_dot(picture: Picture) -> str:
    ids = _ids(picture)
    groups = {member.key: member for member in _within(picture.members) if isinstance(member, Group)}

    def declare(members: list[Node | Group], indent: str) -> Iterator[str]:
        for member in members:
            name, text = ids[member.key], _dot_text(*member.lines)
            if isinstance(member, Group):
                yield f'{indent}subgraph "cluster_{name}" {{'
                yield f"{indent}    label={text};"
                yield from declare(member.members, indent + "    ")
                yield f"{indent}}}"
            else:
                fill = f', style=filled, fillcolor="{member.fill}"' if member.fill else ""
                yield f'{indent}"{name}" [label={text}, shape={member.shape.value[2]}{fill}];'

    def anchor(key: Hashable, position: int) -> str:
        # DOT joins nodes only: an edge to a group aims at a node in it, and is clipped at the border.
        inside = (
            [member for member in _within(groups[key].members) if isinstance(member, Node)] if key in groups else []
        )
        return ids[inside[position].key if inside else key]

    lines = ["digraph {", f"    label={_dot_text(picture.title)}; labelloc=t; compound=true;"]
    lines += declare(picture.members, "    ")
    for edge in picture.edges:
        options = [f"label={_dot_text(edge.label)}"] if edge.label else []
        options += ["style=dashed"] if edge.dashed else []
        ends = ("ltail", edge.source), ("lhead", edge.target)
        options += [f'{option}="cluster_{ids[key]}"' for option, key in ends if key in groups]
        suffix = f" [{', '.join(options)}]" if options else ""
        lines.append(f'    "{anchor(edge.source, -1)}" -> "{anchor(edge.target, 0)}"{suffix};')
    return "\n".join([*lines, "}"]) + "\n"
