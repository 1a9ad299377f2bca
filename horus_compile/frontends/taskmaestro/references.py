"""An entry's `depends_on` and `map`, with their references to other entries resolved."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any

from horus_compile.diagnostics import Diagnostic, listed, suggest
from horus_compile.frontends.taskmaestro.schema import Entry
from horus_compile.frontends.yaml_document import Location, YamlDocument
from horus_compile.typed.graph.edges import Collect, Ref
from horus_compile.typed.graph.node import Edges

FORMS = "write `task` or `[task, field]`"


class References:
    """Resolves references to entries. One that cannot be resolved is reported, and comes back as None."""

    def __init__(
        self,
        document: YamlDocument,
        entries: Mapping[str, Entry],
        unread: Collection[object],
        mistakes: list[Diagnostic],
    ) -> None:
        """`unread` has the texts that name entries whose mistakes are reported already."""
        self.document, self.entries, self.unread, self.mistakes = document, entries, unread, mistakes
        self.names: dict[str, list[str]] = {}
        for name, entry in entries.items():
            self.names.setdefault(entry.task or entry.workflow or "", []).append(name)
        self.names |= {name: [name] for name, entry in entries.items() if entry.name}

    def report(self, at: Location, message: str, hint: str = "") -> None:
        self.mistakes.append(Diagnostic(self.document.span(at), message, hint))

    def name(self, text: str, at: Location, subject: str) -> str | None:
        names = self.names.get(text, [])
        if len(names) == 1:
            return names[0]
        if names:
            self.report(at, f"{subject} `{text}`, which could be any of {listed(names, len(names))}", "use its `name`")
        elif text in self.entries:
            entry = self.entries[text]
            hint = f"write `{entry.task or entry.workflow}`, or give that entry `name: {text}`"
            self.report(at, f"{subject} `{text}`, but no entry has that written `name`", hint)
        elif text not in self.unread:
            self.report(at, f"{subject} `{text}`, but there is no such task", suggest(text, self.names))
        return None

    def ref(self, written: Any, at: Location, subject: str) -> Ref | None:
        if isinstance(written, str):
            name, field = self.name(written, at, subject), None
        elif isinstance(written, list) and len(written) == 2 and all(isinstance(part, str) for part in written):
            name, field = self.name(written[0], (*at, 0), subject), written[1]
        else:
            self.report(at, f"{subject} `{written}`, which is no reference", FORMS)
            return None
        return None if name is None else Ref(name, field)

    def edges(self, task: str, written: Any, at: Location) -> tuple[Edges, bool]:
        """The edges that could be resolved, and whether that is all of them."""
        subject = f"task `{task}` has in `depends_on`"
        if written is None:
            return None, True
        if not isinstance(written, dict):
            ref = self.ref(written, at, subject)
            return ref, ref is not None
        edges = {
            str(field): self._named(edge, (*at, field), f"field `{field}` of {subject}")
            for field, edge in written.items()
        }
        return {field: edge for field, edge in edges.items() if edge is not None}, None not in edges.values()

    def _named(self, written: Any, at: Location, subject: str) -> Ref | Collect[Ref] | None:
        if not isinstance(written, dict):
            return self.ref(written, at, subject)
        members: Any = written.get("collect")
        keyed = isinstance(members, dict) and all(isinstance(key, str) for key in members)
        if len(written) != 1 or not (keyed or isinstance(members, list)):
            hint = f"{FORMS}, or `collect` with a list or a mapping whose keys are text"
            message = f"{subject} a mapping with {listed(written) or 'no key'}, which is no valid `collect`"
            self.report(at, message, hint)
            return None
        labelled = members.items() if keyed else enumerate(members)
        refs = [self.ref(member, (*at, "collect", label), subject) for label, member in labelled]
        found = tuple(ref for ref in refs if ref is not None)
        return Collect(found, tuple(members) if keyed else None) if len(found) == len(refs) else None
