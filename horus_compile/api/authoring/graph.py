"""A workflow's graph, as Mermaid or DOT."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Literal

from horus_compile.api.documents.document import Document
from horus_compile.api.documents.plans import current_plan
from horus_compile.api.documents.roster import Roster
from horus_compile.api.documents.typed_facts import typed_picture
from horus_compile.backends.picture import count_line, picture_of
from horus_compile.ir.drawing import Edge, Node, Picture, Shape, to_dot, to_mermaid
from horus_compile.runtime.state.choices import Choices

if TYPE_CHECKING:
    from collections.abc import Hashable, Mapping

    from horus_compile.api.documents.document import PathLike

Notation = Literal["mermaid", "dot"]
WRITERS = {"mermaid": to_mermaid, "dot": to_dot}


def draw_workflow(document: Document | PathLike, to: Notation = "mermaid") -> str:
    """The whole graph, whatever has run. A map has its count if its collection is there. Writes nothing."""
    document = Document.of(document)
    picture = typed_picture(document)
    if picture is None:
        roster = Roster(current_plan(document))
        picture = roster_picture(roster, _slot_counts(roster))
    elif document.input:
        slots = _slot_counts(Roster(current_plan(document)))
        counts: dict[Hashable, int] = {(task,): count for task, count in slots.items()}
        picture.members = [
            replace(each, lines=(*each.lines, count_line(counts[each.key]))) if each.key in counts else each
            for each in picture.members
        ]
    return WRITERS[to](picture)


def _slot_counts(roster: Roster) -> dict[str, int]:
    maps = [name for name in roster.names if roster.parts_of(name) == "slot"]
    outlooks = roster.survey(Choices(goals=[] if roster.inner else maps))[0] if maps else {}
    return {task: len(slots) for task in maps if (slots := outlooks[task].slots) is not None}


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
