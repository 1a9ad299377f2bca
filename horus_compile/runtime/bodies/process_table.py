"""What the system tells of this machine's processes: from /proc, or else from `ps`."""

from __future__ import annotations

import os
from functools import cache
from stat import S_IWUSR

from ..disk import files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterable


def has_children() -> bool:
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except (ChildProcessError, AttributeError):  # macOS has no `waitid` before Python 3.13
        return False
    return True


def children() -> set[int]:
    """Our own, dead or alive."""
    me = os.getpid()
    if (listed := _listed_children(me)) is not None:
        return listed
    return (
        {pid for pid, above in parents(zombies=True).items() if above == me} if os.path.exists("/proc/self") else set()
    )


def living_children(pid: int, but: int) -> set[int]:
    """Those of a job, without reaping any."""
    return set(filter(_is_alive, (_listed_children(pid) or set()) - {but}))


def helpers_of(pid: int) -> set[int]:
    """The living children of any thread of a Python process, except those that serve it until its end."""
    threads = files.names_in(f"/proc/{pid}/task")
    found = (int(child) for thread in threads for child in _peek(pid, f"task/{thread}/children").split())
    return {child for child in found if _is_alive(child) and not _is_servant(_peek(child, "cmdline"))}


def _is_alive(pid: int) -> bool:
    return _peek(pid, "stat").rpartition(b")")[2][1:2] not in (b"Z", b"")


def _is_servant(command: bytes) -> bool:
    return any(name in command for name in (b".resource_tracker import", b"multiprocessing.forkserver", b".loky."))


def _listed_children(pid: int) -> set[int] | None:
    if (descriptor := _list_of_children(pid)) is None:
        return None
    listed = b""
    while len(more := os.pread(descriptor, 2048, len(listed))) == 2048:
        listed += more
    return set(map(int, (listed + more).split()))


@cache
def _list_of_children(pid: int) -> int | None:
    """Kept open, since a lane with a host looks twice for each body."""
    try:
        return os.open(f"/proc/{pid}/task/{pid}/children", os.O_RDONLY)
    except OSError:
        return None


def parents(zombies: bool = False) -> dict[int, int]:
    """Each process and its parent."""
    if not os.path.exists("/proc/self/stat"):
        from subprocess import PIPE, Popen

        with Popen(["ps", "-A", "-o", "pid=,ppid=,stat="], stdout=PIPE) as ps:
            rows = [line.split() for line in ps.communicate()[0].splitlines()]
        return {int(pid): int(above) for pid, above, state in rows if state[:1] != b"Z" and int(pid) != ps.pid}
    found = {}
    for name in filter(str.isdigit, os.listdir("/proc")):
        fields = _peek(name, "stat").rpartition(b")")[2].split()
        if fields and (zombies or fields[0] != b"Z"):
            found[int(name)] = int(fields[1])
    return found


def descendants(roots: Collection[int], table: dict[int, int]) -> list[int]:
    """Those of the roots that live, and all below them. A parent comes before its children."""
    below: dict[int, list[int]] = {}
    for pid, above in table.items():
        below.setdefault(above, []).append(pid)

    def grown(tops: Iterable[int]) -> list[int]:
        found = list(tops)
        for pid in found:  # it grows on the way
            found += below.get(pid, ())
        return found

    members = set(grown(pid for pid in roots if pid in table))
    return grown(pid for pid in members if table[pid] not in members)


def variable_of(pid: int, name: str) -> bytes:
    return _peek(pid, "environ").partition(name.encode() + b"=")[2].partition(b"\0")[0]


def ignores(pid: int, number: int) -> bool:
    mask = _peek(pid, "status").partition(b"SigIgn:")[2].partition(b"\n")[0]
    return bool(int(mask or b"0", 16) >> (number - 1) & 1)


def open_for_writing(roots: Collection[int], places: Collection[str]) -> str | None:
    """Names a process among the roots and their descendants that can write to a file at or under one of the places."""
    real = tuple(os.path.realpath(place) + "/" for place in places)
    for pid in descendants(roots, parents()):
        try:
            for entry in list(os.scandir(f"/proc/{pid}/fd")):
                try:
                    path, mode = os.readlink(entry), entry.stat(follow_symlinks=False).st_mode
                except FileNotFoundError:
                    continue
                if mode & S_IWUSR and f"{path}/".startswith(real):
                    return f"process {pid} ({os.fsdecode(_peek(pid, 'comm')).strip()}), which has {path} open"
        except OSError:
            continue
    return None


def _peek(pid: int | str, name: str) -> bytes:
    try:
        return files.read(f"/proc/{pid}/{name}") or b""
    except OSError:  # gone, or another user's
        return b""
