"""Looking back: the workflow that has run in a folder, and the plan that it ran by."""

from __future__ import annotations

import os

from horus_compile.api.documents.document import Document
from horus_compile.api.documents.plans import compiler_id, current_plan
from horus_compile.runtime.disk import files
from horus_compile.runtime.disk.failure import Refusal, printable
from horus_compile.runtime.state.layout import HOME, Layout, layout_of
from horus_compile.runtime.state.plan import Plan

SUFFIXES = (".yaml", ".yml", ".horus")


def is_document(word: str) -> bool:
    """Whether the first argument of a command is its optional document, and not a task or an item."""
    if os.path.exists(layout_of(word).plan):
        return True
    return word.lower().endswith(SUFFIXES) and (os.path.isfile(word) or not compiled_in(""))


def compiled_in(folder: str) -> list[str]:
    names = files.names_in(os.path.join(folder, HOME))
    names = sorted(name for name in names if os.path.exists(Layout(folder, name).plan))
    # A renamed document leaves its state behind. One that was built in Python never had a file.
    return [name for name in names if os.path.exists(os.path.join(folder, name))] or names


def document_here() -> str:
    """The one workflow that has been compiled in the working folder."""
    names = compiled_in("")
    if not names:
        raise Refusal("no workflow has been compiled in this folder; name its document")
    if len(names) > 1:
        raise Refusal(printable(f"several workflows have been compiled here; name one of: {', '.join(names)}"))
    return names[0]


def last_plan(document: Document) -> Plan:
    """The plan on disk, so that --input and --set need not be repeated, and a broken edit hides no log."""
    plan = Plan(document.state)
    if document.input or document.settings or document.build or plan.read("plan.json") is None:
        return current_plan(document)
    return plan if plan.outline.compiler == compiler_id() else current_plan(document)


def present_plan(document: Document) -> Plan:
    """As `last_plan`, but true to a document that has since been edited, if that can be compiled as it stands."""
    plan = last_plan(document)
    if plan.changed_source() and not plan.outline.options:
        from horus_compile.diagnostics import Refused

        try:
            return current_plan(document)
        except Refused:
            return plan
    return plan
