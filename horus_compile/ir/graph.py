"""Order, cycles and reach in a graph given as "name: the names it waits for"."""

from __future__ import annotations

import heapq
from collections.abc import Collection, Iterable, Mapping
from graphlib import CycleError, TopologicalSorter

Graph = Mapping[str, Collection[str]]


def find_cycles(graph: Graph) -> list[list[str]]:
    """Cycles that share no node, each in running order with its first name repeated at the end."""
    cycles: list[list[str]] = []
    while True:
        try:
            TopologicalSorter(graph).prepare()
        except CycleError as error:
            cycles.append(error.args[1])
            graph = {name: before for name, before in graph.items() if name not in cycles[-1]}
        else:
            return cycles


def in_order(graph: Graph, preference: Iterable[str] | None = None) -> list[str]:
    """An acyclic graph in running order. Of the ready names, the earliest in `preference` (or `graph`) is next."""
    rank = {name: index for index, name in enumerate(graph if preference is None else preference)}
    sorter = TopologicalSorter(graph)
    sorter.prepare()
    ready: list[tuple[int, str]] = []
    order = []
    while sorter.is_active():
        for name in sorter.get_ready():
            heapq.heappush(ready, (rank[name], name))
        order.append(heapq.heappop(ready)[1])
        sorter.done(order[-1])
    return order


def reversed_graph(graph: Graph) -> dict[str, list[str]]:
    """Name to the names that wait for it."""
    followers: dict[str, list[str]] = {name: [] for name in graph}
    for name, before in graph.items():
        for earlier in before:
            followers[earlier].append(name)
    return followers


def reach(graph: Graph, starts: Iterable[str]) -> set[str]:
    """The starts and all that they wait for, however indirectly."""
    seen = set(starts)
    stack = list(seen)
    while stack:
        for name in graph[stack.pop()]:
            if name not in seen:
                seen.add(name)
                stack.append(name)
    return seen
