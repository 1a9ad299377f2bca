"""The command line: arguments in, text out. Each module of `commands` is one command, loaded when it is asked for."""

from __future__ import annotations

import atexit
import gc
import os
import sys
from importlib import import_module

import click

from horus_compile.runtime.disk.failure import Refusal, describe
from horus_compile.version import __version__


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        names = os.listdir(os.path.join(os.path.dirname(__file__), "commands"))
        return sorted(name.removesuffix(".py") for name in names if name.endswith(".py") and name[0] != "_")

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        return import_module(f"horus_compile.cli.commands.{cmd_name}").command  # type: ignore[no-any-return]

    def invoke(self, ctx: click.Context) -> object:
        gc.set_threshold(200_000)  # commands are short, and what they load lives to their end
        atexit.register(gc.freeze)
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (Refusal, OSError) as error:
            click.echo(f"error: {describe(error)}", err=True)
        except Exception as error:
            from horus_compile.diagnostics import Refused

            if not isinstance(error, Refused):
                raise
            click.echo(str(error), err=True)
        sys.exit(2)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="horus-compile")
def main() -> None:
    """Compile a workflow into a plan for Snakemake or Make, or run it in one step."""
