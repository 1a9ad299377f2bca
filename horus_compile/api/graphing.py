"""A workflow's graph, as Mermaid or DOT."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

from horus_compile.api.document import Document
from horus_compile.api.plans import current_plan
from horus_compile.api.roster import Roster
from horus_compile.api.typed_facts import typed_picture
from horus_compile.backends.picture import count_line, picture_of
from horus_compile.ir.drawing import Edge, Node, Picture, Shape, to_dot, to_mermaid
from horus_compile.runtime.choices import Choices

if TYPE_CHECKING:
    from collections.abc import Mapping

    from horus_compile.api.document import PathLike

Notation = Literal["mermaid", "dot"]
WRITERS = {"mermaid": to_mermaid, "dot": to_dot}


def draw_workflow(document: Document | PathLike, to: Notation = "mermaid") -> str:
    """The whole graph, whatever has run. A map has its count if its collection is there. Writes nothing."""
    document = Document.of(document)
    return WRITERS[to](typed_picture(document) or _picture(Roster(current_plan(document))))


def _picture(roster: Roster) -> Picture:
    maps = [name for name in roster.names if roster.parts_of(name) == "slot"]
    outlooks = roster.survey(Choices(goals=[] if roster.inner else maps))[0] if maps else {}
    return roster_picture(roster, {task: len(each.slots) for task, each in outlooks.items() if each.slots is not None})


def roster_picture(roster: Roster, slots: Mapping[str, int]) -> Picture:
    """From the plan alone. That knows no Python types, so a typed workflow's edges are bare."""
    plan = roster.plan
    if not roster.own_rule:
        return picture_of(plan.outline.name, list(map(plan.task, roster.names)), slots)
    picture = Picture(plan.outline.name)
    for name in roster.names:
        lines = (name, count_line(slots[name])) if name in slots else (name,)
        picture.members.append(Node((name,), lines, Shape.STACK if roster.parts_of(name) else Shape.BOX))
        picture.edges += [Edge((before,), (name,)) for before in dict.fromkeys(roster.waits_for(name))]
    return picture
