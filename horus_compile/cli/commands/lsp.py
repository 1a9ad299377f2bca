"""`horus lsp`."""

from __future__ import annotations

from importlib.util import find_spec

import click

from horus_compile.runtime.disk.failure import Refusal


@click.command("lsp")
@click.option("--stdio", is_flag=True, expose_value=False, help="The only transport. Some editors always pass this.")
def command() -> None:
    """Serve `.horus` files to an editor, as a language server on standard input and output."""
    if not find_spec("pygls"):
        raise Refusal("`horus lsp` needs the package pygls: install horus-compile with its extra, `horus-compile[lsp]`")
    from horus_compile.lsp.server import build_server

    build_server().start_io()
