"""Places for a picture's nodes and edges, from left to right, for a page that must need no drawing program."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from horus_compile.ir.drawing import Edge, Group, Node, Picture
from horus_compile.ir.graph import in_order

LETTER, LINE, PADDING, GAP = 7.4, 17, 11, 18  # pixels
LONGEST_TEXT = 40
SWEEPS = 4
MOST_BENDS = 5000  # beyond which long edges are drawn straight


@dataclass(eq=False, slots=True)
class Box:
    """A node, or with none a point that an edge passes through. `y` is its middle."""

    node: Node | None
    layer: int
    lines: tuple[str, ...] = ()
    x: float = 0
    y: float = 0
    before: list[Box] = field(default_factory=list)
    after: list[Box] = field(default_factory=list)

    @property
    def width(self) -> float:
        return max(map(len, self.lines)) * LETTER + 2 * PADDING if self.lines else 0

    @property
    def height(self) -> float:
        return len(self.lines) * LINE + PADDING if self.lines else 0


@dataclass(slots=True)
class Route:
    edge: Edge
    path: str  # in SVG's notation
    x: float  # of the end of its label
    y: float


@dataclass(slots=True)
class GraphLayout:
    boxes: list[Box]
    routes: list[Route]
    width: float
    height: float


def _boxes(members: list[Node | Group], prefix: str = "") -> Iterator[Box]:
    for member in members:
        if isinstance(member, Group):
            yield from _boxes(member.members, f"{prefix}{member.lines[0]}/")
        else:
            lines = (prefix + member.lines[0], *member.lines[1:])
            yield Box(
                member,
                0,
                tuple(line if len(line) <= LONGEST_TEXT else f"…{line[1 - LONGEST_TEXT :]}" for line in lines),
            )


def lay_out(picture: Picture) -> GraphLayout:
    """In layers, with each box near the mean of its neighbours. Edges must join nodes, and make no cycle."""
    boxes = {box.node.key: box for box in _boxes(picture.members) if box.node}
    _assign_layers(boxes, picture.edges)
    layers: list[list[Box]] = [[] for _ in range(max((box.layer + 1 for box in boxes.values()), default=0))]
    for box in boxes.values():
        layers[box.layer].append(box)
    bending = sum(boxes[edge.target].layer - boxes[edge.source].layer - 1 for edge in picture.edges) <= MOST_BENDS
    chains: dict[tuple[Hashable, Hashable], list[Box]] = {}
    for edge in (edges := _merged(picture.edges)):
        first, last = boxes[edge.source], boxes[edge.target]
        bends = [Box(None, layer) for layer in range(first.layer + 1, last.layer) if bending]
        for bend in bends:
            layers[bend.layer].append(bend)
        chains[edge.source, edge.target] = chain = [first, *bends, last]
        for left, right in pairwise(chain):
            left.after.append(right)
            right.before.append(left)
    height = _spread(layers)
    label_room = [0.0] * len(layers)
    for edge in edges:
        layer = boxes[edge.target].layer
        label_room[layer] = max(label_room[layer], len(edge.label) * LETTER * 0.9)
    x, rights = 2.0, []
    for number, layer_boxes in enumerate(layers):
        x += (label_room[number] + 70) * bool(number)
        for box in layer_boxes:
            box.x = x
        rights.append(x := x + max(box.width for box in layer_boxes))
    routes = [_route(edge, chains[edge.source, edge.target], rights, label_room) for edge in edges]
    return GraphLayout(list(boxes.values()), routes, x + 8, height)


def _merged(edges: list[Edge]) -> list[Edge]:
    """One for each pair of nodes."""
    pairs: dict[tuple[Hashable, Hashable], list[Edge]] = {}
    for edge in edges:
        pairs.setdefault((edge.source, edge.target), []).append(edge)
    return [
        Edge(*pair, "; ".join(edge.label for edge in same if edge.label)[:LONGEST_TEXT], all(e.dashed for e in same))
        for pair, same in pairs.items()
    ]


def _assign_layers(boxes: dict[Hashable, Box], edges: list[Edge]) -> None:
    names = {key: str(number) for number, key in enumerate(boxes)}
    by_name = dict(zip(names.values(), boxes.values(), strict=True))
    graph: dict[str, list[str]] = {name: [] for name in by_name}
    for edge in edges:
        graph[names[edge.target]].append(names[edge.source])
    first_use: dict[str, int] = {}
    for name in in_order(graph):
        by_name[name].layer = layer = max((by_name[before].layer + 1 for before in graph[name]), default=0)
        for before in graph[name]:
            first_use[before] = min(first_use.get(before, layer), layer)
    for name, layer in first_use.items():
        if not graph[name]:  # an input stands just before its first use
            by_name[name].layer = layer - 1


def _spread(layers: list[list[Box]]) -> float:
    """Sets each `y`. Returns the height of the whole."""
    for sweep in range(2 * SWEEPS + 1):
        for layer in reversed(layers) if sweep % 2 else layers:
            for box in layer:
                if neighbours := box.after if sweep % 2 else box.before:
                    box.y = sum(other.y for other in neighbours) / len(neighbours)
            layer.sort(key=lambda box: box.y)
            wanted = sum(box.y for box in layer)
            for above, box in pairwise(layer):
                box.y = max(box.y, above.y + (_room(above) + _room(box)) / 2 + GAP)
            drift = (sum(box.y for box in layer) - wanted) / len(layer)
            for box in layer:
                box.y -= drift
    boxes = [box for layer in layers for box in layer]
    top = min((box.y - _room(box) / 2 for box in boxes), default=0) - GAP / 2
    for box in boxes:
        box.y -= top
    return max((box.y + _room(box) / 2 for box in boxes), default=0) + GAP / 2


def _room(box: Box) -> float:
    """Each edge that arrives needs a line for its label."""
    return max(box.height, len(box.before) * LINE) if box.node else 0


def _route(edge: Edge, chain: list[Box], rights: list[float], label_room: list[float]) -> Route:
    """Level within a layer and under its label, and curved only in the gaps."""
    first, last = chain[0], chain[-1]
    arrivals = sorted(last.before, key=lambda box: box.y)
    offset = arrivals.index(chain[-2]) - (len(arrivals) - 1) / 2
    y, end = first.y, last.y + offset * LINE
    path = [f"M{first.x + first.width:.0f} {y:.0f}"]
    for left, right in pairwise(chain):
        start, stop = rights[left.layer], right.x - label_room[right.layer] - 16
        middle, to = (start + stop) / 2, end if right is last else right.y
        path.append(f"H{start:.0f}C{middle:.0f} {y:.0f} {middle:.0f} {to:.0f} {stop:.0f} {to:.0f}")
        y = to
    # Where more edges arrive than the box is high, they close in at the last moment.
    entry = last.y + offset * min(LINE, (last.height - 8) / len(arrivals))
    path.append(f"H{last.x - 14:.0f}L{last.x - 7:.0f} {entry:.0f}H{last.x - 1:.0f}")
    return Route(edge, "".join(path), last.x - 16, end - 4)
