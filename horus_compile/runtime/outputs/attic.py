"""The attic: where things go that are in the way and that we have no right to delete."""

from __future__ import annotations

import os
from stat import S_ISDIR, S_IWUSR

from ..disk import files, looks
from ..disk.failure import printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..state.run import Run

MOST_ANNOUNCED = 10
GREW = "kept"  # a run's flag: it has added to the store of kept results


class Attic:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.folder = f"{run.plan.layout.attic}/{run.id}"
        self.moved = 0
        self._grew = False

    def grew(self) -> None:
        if not self._grew:
            self._grew = True
            os.close(files.append_to(self.run.layout.flag(GREW)))

    def take(self, path: str, why: str) -> None:
        from shutil import move

        shown = self.run.plan.shown(path)
        place = wanted = f"{self.folder}/{shown.lstrip('/')}"
        while True:
            try:
                os.makedirs(os.path.dirname(place), exist_ok=True)
                if not looks.lexists(place):
                    break
            except (FileExistsError, NotADirectoryError):
                pass
            place = wanted.replace(self.folder, f"{self.folder}/again-{os.urandom(3).hex()}", 1)
        if S_ISDIR(mode := looks.lstat(path).st_mode) and not mode & S_IWUSR:
            os.chmod(path, mode | S_IWUSR)  # moving a folder writes its `..`
        move(path, place)
        self.moved += 1
        if self.moved <= MOST_ANNOUNCED:
            more = "; more may follow" if self.moved == MOST_ANNOUNCED else ""
            self.run.say(printable(f"moved {shown} ({why}) to the attic: {self.run.plan.shown(place)}{more}"))
