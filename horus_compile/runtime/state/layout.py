"""Where everything lies in `.horus/`. No other file spells these paths."""

from __future__ import annotations

import os

from ..disk import files
from ..disk.names import digest_of, hashed_name, task_file

HOME = ".horus"
LONGEST_LOG_NAME = 250  # bytes


class Layout:
    """The state folder of one document. With an empty `root`, paths start at the document's folder."""

    def __init__(self, root: str, document: str) -> None:
        self.home = os.path.join(root, HOME)
        self.gitignore = f"{self.home}/.gitignore"
        self.kept = f"{self.home}/kept"
        self.large_files = f"{self.home}/.large-files"
        self.turns = f"{self.home}/.turns"  # the lock under which the runs of a folder's documents begin
        self.document = document
        self.state = state = f"{self.home}/{document}"
        self.plan = f"{state}/plan"
        self.launcher = f"{state}/plan/job.py"
        self.engine_files = f"{state}/engine"
        self.secrets = f"{state}/secrets.json"
        self.failures = f"{state}/failures.json"
        self.attic = f"{state}/attic"
        self.environments = f"{state}/environments"
        self.owned = f"{state}/owned"
        self.runs = f"{state}/runs"
        self.latest_run = f"{state}/runs/latest"
        self.all_units = f"{state}/units"
        self.trials = f"{state}/debug"  # what `horus debug` leaves
        self.parked = f"{state}/parked"  # the records of outputs that the document no longer declares
        self.given_up = f"{state}/given-up"  # the same, in format 1
        self.all_items = f"{state}/items"
        self.elsewhere: dict[str, str] = {}  # the tasks whose records lie under another name or document
        self.correlation_id = f"{state}/units/.correlation-id"
        self.typed_scratch = f"{state}/scratch-of-tasks"

    def units(self, task_id: str) -> str:
        """The folder of a task's records and logs."""
        return self.elsewhere.get(task_id) or f"{self.all_units}/{task_file(task_id)}"

    def items(self, task_id: str) -> str:
        """The folder of the files that stand for a task's items."""
        return f"{self.all_items}/{task_file(task_id)}"

    def others(self) -> list[Layout]:
        """The layouts of the folder's other documents, whether or not those still exist."""
        root, names = os.path.dirname(self.home), sorted(files.names_in(self.home))
        layouts = (Layout(root, name) for name in names if name != self.document and name[0] != ".")
        return [layout for layout in layouts if layout.state != self.kept]

    def slot_index(self, task_id: str) -> str:
        """The file in which a gathered map lists its slots, each with its key."""
        return f"{self.units(task_id)}/slots.json"

    def last_round(self, task_id: str) -> str:
        """The link through which consumers read a loop's last round."""
        return f"{self.units(task_id)}/last"

    def log(self, task_id: str, slot: str = "") -> str:
        name = slot.replace("/", "~") if len(os.fsencode(slot)) < LONGEST_LOG_NAME else hashed_name(slot)
        return f"{self.units(task_id)}/" + (f"logs/{name}.log" if slot else "task.log")

    def digest_cache(self, path: str) -> str:
        return f"{self.state}/digests/{digest_of(path)}.jsonl"

    def proof(self, task_id: str) -> str:
        return f"{self.state}/proofs/{task_file(task_id)}.jsonl"

    def value(self, name: str) -> str:
        """The file of a value that the document gives no path."""
        return f"{self.state}/values/{task_file(name)}"

    def index(self, number: int) -> str:
        return f"{self.state}/indexes/{number}.json"

    def image_id(self, image: str) -> str:
        return f"{self.state}/images/{digest_of(image)}"

    def lock(self, name: str) -> str:
        return f"{self.state}/locks/{name}"

    def scratch(self, folder: str, task_id: str) -> str:
        """A task's scratch folders. They lie under the `folder` that it chooses, which may be on a faster disk."""
        return f"{folder}/{HOME}/{self.document}/scratch/{task_file(task_id)}"


class RunLayout:
    """The folder of one run."""

    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.settings = f"{folder}/run.json"
        self.todo = f"{folder}/todo.json"
        self.paths = f"{folder}/paths.json"  # what the run writes, and what it relies on
        self.make_variables = f"{folder}/todo.mk"
        self.engine_log = f"{folder}/engine.log"
        self.events = f"{folder}/events"
        self.queues = f"{folder}/queues"
        self.pools = f"{folder}/pools"
        self.builds = f"{folder}/builds"
        self.containers = f"{folder}/containers"
        self.slurm = f"{folder}/slurm"

    def outcome(self, task_id: str) -> str:
        return f"{self.folder}/outcomes/{task_file(task_id)}"

    def shortfall(self, task_id: str) -> str:
        """The slots of a map that are not complete when it ends, each with its fate."""
        return f"{self.queues}/{task_file(task_id)}.shortfall"

    def flag(self, name: str) -> str:
        return f"{self.folder}/{name}"


def layout_of(document: str) -> Layout:
    """The layout for the document at this path."""
    folder, name = os.path.split(document)
    return Layout(os.path.realpath(folder), name)
