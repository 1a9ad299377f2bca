"""The items of a user's own kind of collection."""

from __future__ import annotations

import json
import os

from ..disk.failure import Failure
from ..items import values
from ..items.item import Item
from ..items.listing import key_of, matching, with_slots
from ..state.secrets import secrets_of
from .command import HOST, body_python

TYPE_CHECKING = False
if TYPE_CHECKING:
    from horus_compile.ir import Over, Port

    from ..state.plan import Plan

LINES_SHOWN = 12


def custom_items(plan: Plan, task_id: str, over: Over, port: Port, path: str) -> list[Item]:
    from subprocess import DEVNULL, run

    assert port.plugin
    arguments = [body_python(plan), *HOST, "items", port.plugin.ref, port.plugin.fields, port.id, path]
    environment = secrets_of(plan).environment(task_id)
    done = run(
        arguments, stdin=DEVNULL, cwd=plan.root, env=environment, capture_output=True, text=True, errors="replace"
    )
    if done.returncode or not done.stdout:
        why = "\n".join(done.stderr.splitlines()[-LINES_SHOWN:])
        raise Failure(f"its collection `{port.id}` ({port.path}) cannot be listed: {why}")
    listed = [(kind, place, os.path.basename(place)) for kind, place in json.loads(done.stdout)]
    kept = set(matching(over, [name for _, _, name in listed]))
    items = [_item(kind, place, key_of(over, name), name) for kind, place, name in listed if name in kept]
    return with_slots(items, over.key is not None, port.path)


def _item(kind: str, path: str, key: str, name: str) -> Item:
    if kind == "json" and os.path.isfile(path):
        data = values.read_json(path, f"its item {name}")
        return Item(path, "json", json.dumps(data), key, name, data if isinstance(data, dict) else {})
    return Item(path, "child", None, key, name)
