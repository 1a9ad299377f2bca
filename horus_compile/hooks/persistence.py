"""A hook that saves each output as JSON."""

from __future__ import annotations

from pathlib import Path
from typing import Any
from urllib.parse import quote

from horus_compile.hooks.base import BaseHook
from horus_compile.typed.running.job import Job
from horus_compile.typed.task import AnyTask


class ResultPersistenceHook(BaseHook):
    """Writes `name.json` for a task and `name[key].json` for an item, with the name and key percent-encoded."""

    def __init__(self, output_dir: Path) -> None:
        self.output_dir = Path(output_dir)

    def _save(self, stem: str, output: Any) -> None:
        self.output_dir.mkdir(parents=True, exist_ok=True)
        (self.output_dir / f"{stem}.json").write_text(output.model_dump_json(indent=2), encoding="utf-8")

    def on_task_complete(self, job: Job[Any], task: AnyTask, output: Any) -> None:
        self._save(quote(task.name, safe=""), output)

    def on_map_item_complete(self, job: Job[Any], task: AnyTask, key: Any, output: Any) -> None:
        self._save(f"{quote(task.name, safe='')}[{quote(str(key), safe='')}]", output)
