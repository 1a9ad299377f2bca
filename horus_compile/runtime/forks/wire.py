"""Messages between a lane and its host, which may be another version of Python."""

from __future__ import annotations

import _socket  # `socket` takes longer to import than a small body to run
import marshal
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MARSHAL = 4
ROOM = _socket.CMSG_SPACE(4)


class Wire:
    def __init__(self, socket: _socket.socket) -> None:
        self.socket, self.unread = socket, bytearray()
        self.descriptor = -1  # the last that came with a message

    @classmethod
    def pair(cls) -> tuple[Wire, Wire]:
        ours, theirs = _socket.socketpair()
        return cls(ours), cls(theirs)

    @classmethod
    def on(cls, descriptor: int) -> Wire:
        return cls(_socket.socket(fileno=descriptor))

    def send(self, message: Any, descriptor: int | None = None) -> None:
        body = marshal.dumps(message, MARSHAL)
        data = len(body).to_bytes(8, "big") + body
        if descriptor is not None:
            rights = _socket.SOL_SOCKET, _socket.SCM_RIGHTS, descriptor.to_bytes(4, sys.byteorder)
            data = data[self.socket.sendmsg([data], [rights]) :]
        if data:
            self.socket.sendall(data)

    def receive(self) -> Any:
        """Raises OSError if the other end is gone."""
        unread = self.unread
        while len(unread) < (end := 8 + int.from_bytes(unread[:8], "big")):
            data, rights, _, _ = self.socket.recvmsg(1 << 16, ROOM)
            if not data:
                raise ConnectionResetError
            if rights:
                self.descriptor = int.from_bytes(rights[0][2][:4], sys.byteorder)
            unread += data
        message = marshal.loads(unread[8:end])
        del unread[:end]
        return message
