"""`horus clean`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from horus_compile.api.documents.document import Document
from horus_compile.api.figures import counted, size
from horus_compile.cli.options import may_take_document
from horus_compile.cli.styles import show
from horus_compile.runtime.disk.failure import printable

if TYPE_CHECKING:
    from horus_compile.api.runs.clean import Cleaning

MOST_LISTED = 20


@click.command("clean")
@may_take_document("[TASK]...", most=None)
@click.option("-n", "--dry-run", is_flag=True, help="List what would be removed, and remove nothing.")
@click.option("--attic", is_flag=True, help="Empty the attic, and leave all else.")
@click.option("--kept", is_flag=True, help="Delete the results that were set aside, and leave all else.")
def command(document: Document, names: tuple[str, ...], dry_run: bool, attic: bool, kept: bool) -> None:
    """Remove what runs wrote, of some tasks or of all. A file that was edited or added since stays."""
    from horus_compile.api.runs.clean import clean_workflow, empty_attic, empty_kept

    verb = "would remove" if dry_run else "removed"
    if not (attic or kept):
        show(_lines(clean_workflow(document, names, dry_run), verb))
    elif names:
        raise click.UsageError(f"--{'attic' if attic else 'kept'} takes no task: it belongs to the whole workflow")
    for asked, empty, what in ((kept, empty_kept, "the store of kept results"), (attic, empty_attic, "the attic")):
        if asked:
            count, held = empty(document, dry_run)
            show([f"{verb} {counted(count, 'file')} ({size(held)}) from {what}" if count else f"{what} is empty"])


def _lines(cleaning: Cleaning, verb: str) -> Iterator[str]:
    removed, kept = cleaning.removed, sorted(cleaning.kept.items())
    yield from (printable(f"{verb} {path}") for path in sorted(removed) if cleaning.dry_run)
    listed = kept if cleaning.dry_run else kept[:MOST_LISTED]
    yield from (printable(f"{'would keep' if cleaning.dry_run else 'kept'} {path}: {why}") for path, why in listed)
    if len(kept) > len(listed):
        yield f"kept {len(kept) - len(listed):,} more"
    if removed or cleaning.forgotten:
        files = f"{counted(len(removed), 'file')} ({size(sum(removed.values()))})"
        yield f"{verb} {files}, and the records and logs of {counted(cleaning.forgotten, 'unit')}"
    else:
        yield "nothing to remove"
