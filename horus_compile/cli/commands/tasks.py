"""`horus tasks`."""

from __future__ import annotations

import click

from horus_compile.cli.json_answers import answering, json_option, print_json, print_names


@click.group("tasks")
def command() -> None:
    """Look at the typed tasks that installed packages register."""


@command.command("list")
@json_option
def list_tasks(as_json: bool) -> None:
    """Print their names."""
    from horus_compile.typed.plugins import registered_task_names

    print_names("tasks", registered_task_names, as_json)


@command.command("describe")
@click.argument("name")
@json_option
def describe(name: str, as_json: bool) -> None:
    """Print the JSON Schemas of a registered task's input and output."""
    from horus_compile.typed.describe.description import describe_task
    from horus_compile.typed.plugins import get_registered_task

    with answering(as_json):
        description = describe_task(name, get_registered_task(name))
    print_json(description, one_line=as_json)
