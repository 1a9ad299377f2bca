"""Places for a picture's nodes, edges and groups, for a page that must need no drawing program.

Nodes lie in even layers, and the labels of edges in the odd ones between. The layers follow each other `along` the
picture, rightwards or downwards, and the boxes of one layer lie side by side `across` it.
"""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from graphlib import TopologicalSorter
from itertools import pairwise
from statistics import fmean

from horus_compile.ir.drawing import Edge, Group, Node, Picture

LETTER, LINE, PADDING, GAP, STEP = 7.3, 16, 10, 14, 22  # pixels
LONGEST_LINE, SHORTEST_LINE = 26, 6  # letters
WIDEST = 1200  # pixels, beyond which a picture is turned downwards if that makes it narrower
SWEEPS = 4
MOST_BENDS = 5000  # beyond which long edges are drawn straight


@dataclass(eq=False, slots=True)
class Box:
    """A node; or an edge's label; or, with no lines, a point that an edge passes. `x` and `y` are its middle."""

    lines: list[str]
    frames: tuple[Frame, ...]  # those around it, from the outermost
    node: Node | None = None
    heading: int = 0  # how many of its lines are its name
    layer: int = 0
    across: float = 0
    x: float = 0
    y: float = 0
    width: float = 0
    height: float = 0
    before: list[Box] = field(default_factory=list)
    after: list[Box] = field(default_factory=list)

    def __post_init__(self) -> None:
        if self.lines:
            padding, fewest = (PADDING, SHORTEST_LINE) if self.node else (2, 0)
            self.width = max(fewest, *map(len, self.lines)) * LETTER + 2 * padding
            self.height = len(self.lines) * LINE + padding


@dataclass(eq=False, slots=True)
class Frame:
    """The border of a group."""

    title: str
    lines: list[str] = field(default_factory=list)
    boxes: list[Box] = field(default_factory=list)  # all that lie in it, however deep
    layers: range = range(0)
    left: float = 0
    top: float = 0
    right: float = 0
    bottom: float = 0

    @property
    def headroom(self) -> float:
        return len(self.lines) * LINE + PADDING


@dataclass(slots=True)
class Route:
    edge: Edge
    path: str  # in SVG's notation
    label: Box


Side = tuple[Frame, int]  # a frame's first side is -1 and its last is 1


def wrapped(text: str, width: int = LONGEST_LINE) -> list[str]:
    """Broken after spaces and joining signs where it can be. No part of a name is ever dropped."""
    lines = [""]
    for piece in re.findall(rf"[^ _/.-]{{1,{width - 1}}}[ _/.-]?|.", text):
        if len(lines[-1] + piece.rstrip()) > width:
            lines.append("")
        lines[-1] += piece
    return [line.strip() for line in lines if line]


def lay_out(picture: Picture) -> GraphLayout:
    """Edges must join nodes, and make no cycle."""
    rightwards = GraphLayout(picture, downwards=False)
    if rightwards.width <= WIDEST:
        return rightwards
    return min(rightwards, GraphLayout(picture, downwards=True), key=lambda layout: layout.width)


class GraphLayout:
    """In layers, with each box near the mean of its neighbours, and none inside a frame that it is not part of."""

    def __init__(self, picture: Picture, downwards: bool) -> None:
        self.downwards = downwards
        self.frames: list[Frame] = []  # each before those inside it
        self.boxes = list(self._boxes(picture.members, ()))
        edges = _merged(picture.edges)
        by_key = {box.node.key: box for box in self.boxes if box.node}
        chains = _chains(_assign_layers(by_key, edges), edges)
        everything = [*self.boxes, *(box for chain in chains for box in chain[1:-1])]
        self.layers: list[list[Box]] = [[] for _ in range(max((box.layer + 1 for box in everything), default=0))]
        for box in everything:
            self.layers[box.layer].append(box)
            for frame in box.frames:
                frame.boxes.append(box)
        self.frames = [frame for frame in self.frames if frame.boxes]
        for frame in self.frames:
            frame.layers = range(min(box.layer for box in frame.boxes), max(box.layer for box in frame.boxes) + 1)
            frame.lines = wrapped(frame.title, int(max(box.width for box in frame.boxes) / LETTER))
        self._spread_across()
        bands = self._spread_along(everything)
        self._draw_frames()
        self.width = max([0, *(box.x + box.width / 2 for box in everything), *(f.right for f in self.frames)]) + GAP
        self.height = max([0, *(box.y + box.height / 2 for box in everything), *(f.bottom for f in self.frames)]) + GAP
        self.routes = [Route(edge, self._path(it, bands), it[-2]) for edge, it in zip(edges, chains, strict=True)]

    def _boxes(self, members: list[Node | Group], frames: tuple[Frame, ...]) -> Iterator[Box]:
        for member in members:
            if isinstance(member, Group):
                self.frames.append(frame := Frame(member.lines[0]))
                yield from self._boxes(member.members, (*frames, frame))
            else:
                name, *others = map(wrapped, member.lines)
                yield Box(name + [line for lines in others for line in lines], frames, member, len(name))

    def _half(self, thing: Box | Side, across: bool = True) -> float:
        return (thing.width if self.downwards == across else thing.height) / 2 if isinstance(thing, Box) else 0

    def _turned(self, along: float, across: float) -> tuple[float, float]:
        """As `x` and `y`. It also turns those back."""
        return (across, along) if self.downwards else (along, across)

    def _spread_across(self) -> None:
        for sweep in range(2 * SWEEPS + 1):
            for layer in reversed(self.layers) if sweep % 2 else self.layers:
                for box in layer:
                    if neighbours := box.after if sweep % 2 else box.before:
                        box.across = fmean([other.across for other in neighbours])
                self._separate([sorted(layer, key=lambda box: box.across)])
            if self.frames:
                middles = {frame: fmean([box.across for box in frame.boxes]) for frame in self.frames}
                self._separate([self._with_sides(number, middles) for number in range(len(self.layers))])

    def _with_sides(self, number: int, middles: dict[Frame, float]) -> list[Box | Side]:
        """A layer in order, with the sides of the frames that reach it. Frames have the same order in every layer."""
        places = {frame: (middles[frame], index) for index, frame in enumerate(self.frames) if number in frame.layers}
        keys: dict[Box | Side, list[tuple[float, int]]] = {
            box: [*(places[frame] for frame in box.frames), (box.across, -1)] for box in self.layers[number]
        }
        for frame in places:
            around = frame.boxes[0].frames
            for side in (-1, 1):
                keys[frame, side] = [*map(places.__getitem__, around[: around.index(frame) + 1]), (side * 1e18, 0)]
        return sorted(keys, key=keys.__getitem__)

    def _separate(self, rows: Sequence[Sequence[Box | Side]]) -> None:
        """Move things apart until each row is in order with room between: the mean of pushing either way."""
        earlier: dict[Box | Side, dict[Box | Side, float]] = {thing: {} for row in rows for thing in row}
        for first, second in (pair for row in rows for pair in pairwise(row)):
            gap = first[0].headroom if isinstance(first, tuple) and first[1] < 0 and not self.downwards else GAP
            earlier[second][first] = self._half(first) + gap + self._half(second)
        order = rows[0] if len(rows) == 1 else list(TopologicalSorter(earlier).static_order())
        up = {
            thing: thing.across if isinstance(thing, Box) else fmean([box.across for box in thing[0].boxes])
            for thing in order
        }
        down = dict(up)
        for thing in order:
            up[thing] = max([up[thing], *(up[other] + room for other, room in earlier[thing].items())])
        for thing in reversed(order):
            for other, room in earlier[thing].items():
                down[other] = min(down[other], down[thing] - room)
            if isinstance(thing, Box):
                thing.across = (up[thing] + down[thing]) / 2

    def _spread_along(self, everything: list[Box]) -> list[tuple[float, float]]:
        """Sets each `x` and `y`. Returns where each layer starts and ends."""

        def room(titled: bool, frames: Iterable[Frame]) -> float:
            return sum(frame.headroom if titled else PADDING for frame in frames)

        edges = [box.across - self._half(box) - room(not self.downwards, box.frames) for box in everything]
        shift, end, bands = GAP - min(edges, default=0), GAP - STEP + 0.0, []
        for number, layer in enumerate(self.layers):
            opened = [room(self.downwards, (f for f in box.frames if f.layers[0] == number)) for box in layer]
            closed = [room(False, (f for f in box.frames if f.layers[-1] == number)) for box in layer]
            half = max((self._half(box, across=False) for box in layer), default=0)
            # An edge that goes far sideways needs more room to turn.
            sideways = max((abs(box.across - other.across) for box in layer for other in box.before), default=0)
            start = end + STEP + min(sideways / 12, 3 * STEP)
            middle = start + max(opened, default=0) + half
            bands.append((start, end := middle + half + max(closed, default=0)))
            for box in layer:
                box.x, box.y = self._turned(middle, box.across + shift)
        return bands

    def _draw_frames(self) -> None:
        for frame in self.frames:
            within = [(box, box.frames[box.frames.index(frame) :]) for box in frame.boxes]
            frame.left = min(box.x - box.width / 2 - PADDING * len(around) for box, around in within)
            frame.right = max(box.x + box.width / 2 + PADDING * len(around) for box, around in within)
            frame.top = min(box.y - box.height / 2 - sum(each.headroom for each in around) for box, around in within)
            frame.bottom = max(box.y + box.height / 2 + PADDING * len(around) for box, around in within)

    def _path(self, chain: list[Box], bands: list[tuple[float, float]]) -> str:
        """Straight within a layer, and curved only in the gaps."""

        def point(along: float, across: float) -> str:
            return "{:.0f} {:.0f}".format(*self._turned(along, across))

        first, last = chain[0], chain[-1]
        alongs, sides = zip(*(self._turned(box.x, box.y) for box in chain), strict=True)
        # Edges arrive side by side, each with an arrow of its own.
        arrivals = len(last.before)
        place = sum(other.across < chain[-2].across for other in last.before) - (arrivals - 1) / 2
        sides = (*sides[:-1], sides[-1] + place * min(GAP, (2 * self._half(last) - 8) / arrivals))
        path = [f"M{point(alongs[0] + self._half(first, across=False), sides[0])}"]
        for (one, other), (here, there) in zip(pairwise(chain), pairwise(sides), strict=True):
            start, stop = bands[one.layer][1], bands[other.layer][0] - 7 * (other is last)
            middle = (start + stop) / 2
            path.append(f"L{point(start, here)}C{point(middle, here)} {point(middle, there)} {point(stop, there)}")
        return "".join(path) + f"L{point(alongs[-1] - self._half(last, across=False) - 1, sides[-1])}"


def _merged(edges: list[Edge]) -> list[Edge]:
    """One for each pair of nodes."""
    pairs: dict[tuple[Hashable, Hashable], list[Edge]] = {}
    for edge in edges:
        pairs.setdefault((edge.source, edge.target), []).append(edge)
    return [
        Edge(*pair, "; ".join(edge.label for edge in same if edge.label), all(edge.dashed for edge in same))
        for pair, same in pairs.items()
    ]


def _assign_layers(boxes: dict[Hashable, Box], edges: list[Edge]) -> dict[Hashable, Box]:
    graph: dict[Hashable, list[Hashable]] = {key: [] for key in boxes}
    for edge in edges:
        graph[edge.target].append(edge.source)
    first_use: dict[Hashable, int] = {}
    for key in TopologicalSorter(graph).static_order():
        boxes[key].layer = layer = max((boxes[before].layer + 2 for before in graph[key]), default=0)
        for before in graph[key]:
            first_use[before] = min(first_use.get(before, layer), layer)
    for key, layer in first_use.items():
        if not graph[key]:  # an input stands just before its first use
            boxes[key].layer = layer - 2
    return boxes


def _chains(boxes: dict[Hashable, Box], edges: list[Edge]) -> list[list[Box]]:
    """For each edge: its source, a point in each layer that it passes, its label, and its target."""
    bending = sum(boxes[edge.target].layer - boxes[edge.source].layer - 2 for edge in edges) <= MOST_BENDS
    chains = []
    for edge in edges:
        first, last = boxes[edge.source], boxes[edge.target]
        frames = tuple(frame for frame in first.frames if frame in last.frames)
        bends = [Box([], frames, layer=layer) for layer in range(first.layer + 1, last.layer - 1) if bending]
        chains.append([first, *bends, Box(wrapped(edge.label), frames, layer=last.layer - 1), last])
        for one, other in pairwise(chains[-1]):
            one.after.append(other)
            other.before.append(one)
    return chains
