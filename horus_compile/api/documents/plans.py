"""A workflow's plan in its state folder: making it, and knowing when that is not needed."""

from __future__ import annotations

import os
from functools import cache

from horus_compile.runtime.disk import files
from horus_compile.runtime.disk.failure import Refusal
from horus_compile.runtime.disk.names import digest_of
from horus_compile.runtime.state.locks import lead
from horus_compile.runtime.state.plan import Plan
from horus_compile.shipped import own_sources

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from horus_compile.api.documents.document import Document
    from horus_compile.ir import Workflow


@cache
def compiler_id() -> str:
    """A digest of our code. The release number would not do: two installs from git share that."""
    return digest_of(b"".join(own_sources().values()))


def _options(document: Document) -> list[str]:
    """A path given to `--set` starts at the working folder, so that counts too."""
    where = [os.path.relpath(os.getcwd(), document.folder)] if document.settings or document.input else []
    return document.options(document.folder) + where


def _digests_of(plan: Plan, names: Iterable[str]) -> dict[str, str]:
    return {name: digest_of(files.read(plan.path(name)) or b"") for name in names}


def _types_may_differ(plan: Plan, document: Document) -> bool:
    """A typed plan follows edits of its code unaided. But compiling again checks them, and may change its shape."""
    code, work = dict(plan.outline.code), plan.outline.work
    return document.is_named or (work is not None and plan.path(work) != os.getcwd()) or _digests_of(plan, code) != code


def _holds(path: str, data: bytes | None) -> bool:
    try:
        return files.read(path) == data
    except PermissionError:  # a colleague's private copy, which ours replaces
        return False


def _is_private_to_another(plan: Plan) -> bool:
    paths = [
        plan.layout.secrets,
        *(f"{plan.layout.plan}/typed/{name}" for name in files.names_in(f"{plan.layout.plan}/typed")),
    ]
    return any(os.path.exists(path) and not os.access(path, os.R_OK) for path in paths)


class DraftPlan(Plan):
    """A plan that is compiled, and not written out."""

    def __init__(self, document: Document) -> None:
        from horus_compile.api.documents.check import check_workflow
        from horus_compile.backends.plan_data import plan_files
        from horus_compile.backends.plan_notes import plan_notes

        super().__init__(document.state)
        # Before reading: an edit in between then outdates the plan, instead of hiding behind it.
        sources = _digests_of(self, [document.name] if os.path.isfile(document.path) else [])
        if document.input and os.path.isfile(document.input):
            folder, name = os.path.split(document.input)
            sources |= _digests_of(self, [os.path.relpath(os.path.join(os.path.realpath(folder), name), self.root)])
        self.workflow: Workflow = check_workflow(document)
        sources = _digests_of(self, list(self.workflow.sources)) | sources
        code = [name for task in self.workflow.tasks for name in getattr(task.body, "code", ())]
        self.files = plan_files(self.workflow, compiler_id(), _options(document), sources, _digests_of(self, code))
        self.files |= plan_notes(self.workflow)

    def read(self, name: str) -> bytes | None:
        return self.files.get(name)

    def write(self) -> None:
        from horus_compile.backends.plan_data import BYTECODE, PRIVATE, RUNTIME, runtime_bytecode, secrets_file

        folder, secrets = self.layout.plan, secrets_file(self.workflow)
        changed = {name: data for name, data in self.files.items() if not _holds(f"{folder}/{name}", data)}
        if not changed and _holds(self.layout.secrets, secrets):
            return
        lock = lead(self)
        try:
            files.replace(self.layout.gitignore, b"*\n")
            # The outline goes first and comes back last, so that a plan half written is no plan.
            files.remove(f"{folder}/plan.json")
            there = {f"{inner}/{name}"[len(folder) + 1 :] for inner, _, names in os.walk(folder) for name in names}
            same_runtime = BYTECODE in there and not any(name.startswith(RUNTIME) for name in changed)
            for name in there - self.files.keys() - ({BYTECODE} if same_runtime else set()):
                os.unlink(f"{folder}/{name}")
            if secrets:
                files.replace(self.layout.secrets, secrets, 0o600)
            else:
                files.remove(self.layout.secrets)
            if not same_runtime:
                files.replace(f"{folder}/{BYTECODE}", runtime_bytecode())
            for name in dict.fromkeys([*changed, "plan.json"]):
                files.replace(f"{folder}/{name}", self.files[name], 0o600 if name.startswith(PRIVATE) else 0o666)
        finally:
            lock.release()


def current_plan(document: Document) -> Plan:
    """The plan on disk if it is still true to its documents, else a draft. Writes nothing."""
    plan = Plan(document.state)
    try:
        same = plan.outline.compiler == compiler_id() and plan.outline.options == _options(document)
        same = same and not document.build and bool(plan.outline.sources) and not _is_private_to_another(plan)
        if same and not plan.changed_source() and not _types_may_differ(plan, document):
            return plan
    except (Refusal, OSError, AttributeError):
        pass
    return DraftPlan(document)
