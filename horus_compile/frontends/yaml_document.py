"""Safe YAML that remembers where each value was written."""

from __future__ import annotations

from collections.abc import Sequence, Set
from functools import reduce
from typing import Any, NamedTuple

import yaml

from horus_compile.diagnostics import Diagnostic, Refused, Source, Span

DEEPEST_NESTING = 100
MOST_VALUES = 2_000_000
MERGE, TEXT = "tag:yaml.org,2002:merge", "tag:yaml.org,2002:str"

Location = Sequence[str | int]


class YamlDocument(NamedTuple):
    source: Source
    data: Any
    root: yaml.Node | None = None
    repeated_keys: Sequence[Diagnostic] = ()
    respelled: Set[float] = frozenset()  # numbers and truths that print otherwise than written: `010`, `3.10`, `NO`

    def span(self, location: Location = (), *, key: bool = False) -> Span:
        """Where the value, or its key, stands."""
        node = self._key_and_value(location)[0 if key else 1]
        return Span(self.source) if node is None else _span(self.source, node.start_mark, node.end_mark)

    def keep_as_text(self, location: Location) -> None:
        """Replaces a number or a truth in `data` by the text that it was read from."""
        holder = reduce(inside, location[:-1], self.data)
        if isinstance(inside(holder, location[-1]), int | float):
            holder[location[-1]] = self._key_and_value(location)[1].value

    def _key_and_value(self, location: Location) -> tuple[Any, Any]:
        """Finds the nodes of the key and the value at a location, skipping the steps that the document lacks."""
        key = node = self.root
        for step in location:
            if isinstance(node, yaml.MappingNode):
                # Merged pairs come first, so the last match is the one in force.
                for pair in reversed(node.value):
                    if pair[0].value == str(step):
                        key, node = pair
                        break
            elif isinstance(node, yaml.SequenceNode) and isinstance(step, int) and step < len(node.value):
                key = node = node.value[step]
        return key, node


def inside(value: object, step: str | int) -> Any:
    """One step into a document's data. None if there is nothing there."""
    if isinstance(value, list):
        return value[step] if isinstance(step, int) and step < len(value) else None
    return value.get(step) if isinstance(value, dict) else None


def _span(source: Source, start: Any, end: Any = None) -> Span:
    length = 1 if end is None else end.column - start.column if end.line == start.line else 1000
    return Span(source, start.line + 1, start.column + 1, length)


class _Loader(yaml.CSafeLoader):
    def __init__(self, source: Source) -> None:
        super().__init__(source.text)
        self.source = source
        self.repeated_keys: list[Diagnostic] = []
        self.respelled: set[float] = set()
        self.flattened: set[int] = set()

    def flatten_mapping(self, node: yaml.MappingNode) -> None:
        # Only a mapping's own keys can repeat: after merging, an override looks like one.
        if id(node) in self.flattened:
            return
        self.flattened.add(id(node))
        seen: dict[object, yaml.Node] = {}
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.tag != MERGE:
                first = seen.setdefault((key.tag, key.value), key)
                if first is not key:
                    span = _span(self.source, key.start_mark, key.end_mark)
                    hint = f"it is also on line {first.start_mark.line + 1}; keep one"
                    self.repeated_keys.append(Diagnostic(span, f"the key `{key.value}` is written twice", hint))
        super().flatten_mapping(node)

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        if node.tag == TEXT and isinstance(node, yaml.ScalarNode):  # most nodes, which need no constructing
            return node.value
        try:
            value = super().construct_object(node, deep)
        except (ValueError, KeyError, AttributeError) as error:  # a date such as 2026-13-45, or `!!bool maybe`
            problem = f"this is no valid {node.tag.rpartition(':')[2]}; put it in quotes if it is text"
            raise yaml.constructor.ConstructorError(None, None, problem, node.start_mark) from error
        if isinstance(value, int | float) and (len(node.value) > 100 or str(value).lower() != node.value):
            self.respelled.add(value)
        return value


def parse_yaml(source: Source) -> YamlDocument:
    """Parses a document, or raises Refused. Repeated keys are kept, to be reported with the other mistakes."""
    try:
        _check_limits(source)
        loader = _Loader(source)
        root = loader.get_single_node()
        data = None if root is None else loader.construct_document(root)
    except yaml.MarkedYAMLError as error:
        raise Refused([_syntax_error(source, error)]) from None
    except yaml.YAMLError as error:
        raise Refused.because(f"this is not YAML: {str(error).splitlines()[0]}", span=Span(source)) from None
    return YamlDocument(source, data, root, loader.repeated_keys, loader.respelled)


def _syntax_error(source: Source, error: yaml.MarkedYAMLError) -> Diagnostic:
    span = _span(source, error.problem_mark) if error.problem_mark else Span(source)
    hint = f"{error.context} that starts on line {error.context_mark.line + 1}" if error.context_mark else ""
    if 0 < span.line <= len(source.lines) and source.lines[span.line - 1].lstrip(" ").startswith("\t"):
        hint = "indent with spaces, not tabs"
    elif "mapping values are not allowed" in str(error.problem):
        hint = "check the indentation, and put text that holds `: ` in quotes"
    return Diagnostic(span, f"this is not valid YAML: {error.problem}", hint)


def _check_limits(source: Source) -> None:
    """Measure the document with its aliases expanded, before anything recursive sees it."""
    anchors: dict[str, tuple[int, int]] = {}  # the count of values, and the height
    opened: list[tuple[str | None, int]] = []
    depths = [0]
    count = 0
    for event in yaml.parse(source.text, yaml.CSafeLoader):
        count += 1
        if isinstance(event, yaml.ScalarEvent):
            count += len(event.value) // 1000
            if event.anchor:
                anchors[event.anchor] = 1 + len(event.value) // 1000, 0
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, count))
            depths.append(len(opened))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            deepest = depths.pop()
            depths[-1] = max(depths[-1], deepest)
            if anchor:
                anchors[anchor] = count - before, deepest - len(opened)
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchors:
                message = f"the alias `*{event.anchor}` names no finished anchor above it"
                raise Refused.because(message, span=_span(source, event.start_mark, event.end_mark))
            size, height = anchors[event.anchor]
            count += size
            depths[-1] = max(depths[-1], len(opened) + height)
        if depths[-1] > DEEPEST_NESTING:
            message = f"the document is nested deeper than the limit of {DEEPEST_NESTING} levels"
            raise Refused.because(message, span=_span(source, event.start_mark))
        if count > MOST_VALUES:
            message = f"with its aliases expanded, the document is past the limit of {MOST_VALUES:,} values"
            raise Refused.because(message, span=_span(source, event.start_mark))
