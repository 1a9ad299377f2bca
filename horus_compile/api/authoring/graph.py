"""A workflow's graph, as Mermaid or DOT."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Literal

from horus_compile.api.documents.document import Document
from horus_compile.api.documents.naming import unit_noun, waits_for
from horus_compile.api.documents.plans import current_plan
from horus_compile.api.documents.predictions import count_slots
from horus_compile.api.documents.typed_facts import typed_picture
from horus_compile.backends.picture import count_line, picture_of
from horus_compile.ir.drawing import Edge, Node, Picture, Shape, to_dot, to_mermaid

if TYPE_CHECKING:
    from collections.abc import Hashable, Mapping

    from horus_compile.api.documents.document import PathLike
    from horus_compile.runtime.state.plan import Plan

Notation = Literal["mermaid", "dot"]
WRITERS = {"mermaid": to_mermaid, "dot": to_dot}


def draw_workflow(document: Document | PathLike, to: Notation = "mermaid") -> str:
    """The whole graph, whatever has run. A map has its count if its collection is there. Writes nothing."""
    document = Document.of(document)
    picture = typed_picture(document)
    if picture is None:
        plan = current_plan(document)
        picture = plan_picture(plan, count_slots(plan))
    elif document.input:
        slots = count_slots(current_plan(document))
        counts: dict[Hashable, int] = {(task,): count for task, count in slots.items()}
        picture.members = [
            replace(each, lines=(*each.lines, count_line(counts[each.key]))) if each.key in counts else each
            for each in picture.members
        ]
    return WRITERS[to](picture)


def plan_picture(plan: Plan, slots: Mapping[str, int]) -> Picture:
    """The picture from the plan alone. That knows no Python types, so a typed workflow's edges are bare."""
    if not plan.outline.result:
        return picture_of(plan.outline.name, list(map(plan.task, plan.own_tasks)), slots)
    picture = Picture(plan.outline.name)
    for name in plan.own_tasks:
        lines = (name, count_line(slots[name])) if name in slots else (name,)
        picture.members.append(Node((name,), lines, Shape.STACK if unit_noun(plan, name) else Shape.BOX))
        picture.edges += [Edge((before,), (name,)) for before in waits_for(plan, name)]
    return picture
