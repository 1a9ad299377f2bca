"""`horus schema`."""

from __future__ import annotations

import json

import click


@click.command("schema")
def command() -> None:
    """Print the JSON Schema of Horus YAML, for completion in editors."""
    from horus_compile.api.authoring.schema import yaml_schema

    click.echo(json.dumps(yaml_schema(), indent=2))
