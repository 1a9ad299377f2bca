"""`horus fmt`."""

from __future__ import annotations

import sys

import click


@click.command("fmt")
@click.argument("paths", metavar="[FILE_OR_FOLDER]...", nargs=-1)
@click.option("--check", is_flag=True, help="Change nothing, and exit with 1 if a file would change.")
def command(paths: tuple[str, ...], check: bool) -> None:
    """Put .horus files into the one layout.

    With no argument, all under the working folder. With `-`, from standard input to standard output.
    """
    from horus_compile.api.authoring.fmt import format_files, format_text

    if paths == ("-",):
        text = sys.stdin.buffer.read().decode(errors="surrogateescape")
        formatted = format_text(text, "<stdin>")
        if not check:
            sys.stdout.buffer.write(formatted.encode(errors="surrogateescape"))
        sys.exit(int(check and formatted != text))
    changed = format_files(paths or ["."], check)
    for path in changed:
        click.echo(f"{'would format' if check else 'formatted'} {path}")
    if check and changed:
        sys.exit(1)
