"""Reads and writes that a kill cannot leave half done."""

from __future__ import annotations

import os

from . import looks

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

HOST = os.uname().nodename.partition(".")[0]
WRITER = f"{HOST}-{os.getpid()}"


def _become_another_writer() -> None:
    global WRITER
    WRITER = f"{HOST}-{os.getpid()}"


os.register_at_fork(after_in_child=_become_another_writer)


def read(path: str) -> bytes | None:
    """None if there is no such file."""
    try:
        with open(looks.before_reading(path), "rb", buffering=0) as file:
            return file.readall()
    except (FileNotFoundError, NotADirectoryError):
        return None


def read_end(path: str, length: int) -> tuple[int, str]:
    """How many bytes of a log come before its last `length`, and those as text."""
    with open(path, "rb") as file:
        start = file.seek(max(0, file.seek(0, os.SEEK_END) - length))
        return start, file.read(length).decode(errors="replace")


def create(path: str, flags: int, mode: int = 0o666) -> int:
    """Open for writing, making the folders on the way only if they turn out to be missing."""
    try:
        return os.open(path, os.O_CREAT | flags, mode)
    except FileNotFoundError:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        return os.open(path, os.O_CREAT | flags, mode)


def append_to(path: str) -> int:
    return create(path, os.O_WRONLY | os.O_APPEND)


def write_all(descriptor: int, data: bytes | bytearray) -> None:
    while data:
        data = data[os.write(descriptor, data) :]


def replace(path: str, data: bytes | bytearray, mode: int = 0o666) -> None:
    replace_in_pieces(path, [data], mode)


def replace_in_pieces(path: str, pieces: Iterable[bytes | bytearray], mode: int = 0o666) -> None:
    draft = f"{os.path.dirname(path)}/.{WRITER}.draft"
    descriptor = create(draft, os.O_WRONLY | os.O_TRUNC, mode)
    try:
        try:
            for piece in pieces:
                write_all(descriptor, piece)
        finally:
            os.close(descriptor)  # NFS reports a full quota only now
        os.replace(draft, path)
    except OSError as error:
        os.unlink(draft)
        raise OSError(error.errno, error.strerror, path) from None


def move(path: str, to: str) -> None:
    """Rename a file or folder of our own, making the folders on the way."""
    try:
        os.rename(path, to)
    except FileNotFoundError:
        os.makedirs(os.path.dirname(to), exist_ok=True)
        os.rename(path, to)
    except PermissionError:  # moving a folder writes its `..`, and a body may have left it read-only
        mode = os.lstat(path).st_mode
        if os.path.islink(path) or not os.path.isdir(path) or mode & 0o200:
            raise
        os.chmod(path, mode | 0o200)
        move(path, to)
        os.chmod(to, mode)


def sizes_in(path: str) -> list[int]:
    """Of the files at or under a path. A link counts as itself."""
    if os.path.islink(path) or not os.path.isdir(path):
        return [os.lstat(path).st_size] if os.path.lexists(path) else []
    return [os.lstat(f"{folder}/{name}").st_size for folder, _, names in os.walk(path) for name in names]


def names_in(folder: str) -> list[str]:
    try:
        return looks.listdir(folder)
    except (FileNotFoundError, NotADirectoryError):
        return []


def remove(path: str) -> None:
    """Remove a file or tree of our own, if it is there."""
    try:
        os.unlink(path)
    except FileNotFoundError:
        pass
    except (IsADirectoryError, PermissionError):
        from shutil import rmtree

        rmtree(path, ignore_errors=True)
        if os.path.isdir(path):  # a body may have copied read-only folders into it
            for folder, _, _ in os.walk(path):
                if os.stat(folder).st_uid == os.getuid():
                    os.chmod(folder, 0o700)
            rmtree(path, ignore_errors=True)


def remove_if_empty(folder: str) -> bool:
    try:
        os.rmdir(folder)
    except OSError:
        return False
    return True
