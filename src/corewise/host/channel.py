"""Messages between the launcher and the supervisor. Sending never waits, so neither can hold the other up."""

import json
import select
import socket
from collections import deque
from contextlib import suppress
from typing import Any

_CHUNK_BYTES = 1 << 16


class Channel:
    def __init__(self, connection: socket.socket) -> None:
        self._connection, self._unsent, self._unread = connection, bytearray(), b""
        self._messages: deque[list[Any]] = deque()

    def send(self, *message: object) -> None:
        self._unsent += json.dumps(message).encode() + b"\n"
        self._flush(socket.MSG_DONTWAIT)

    def receive(self, seconds: float) -> list[Any] | None:
        """The next message, or None if none comes in time. Raises EOFError once the other end has gone."""
        self._flush(socket.MSG_DONTWAIT)
        if not self._messages and select.select([self._connection], [], [], max(seconds, 0))[0]:
            chunk = b""
            with suppress(ConnectionError):
                chunk = self._connection.recv(_CHUNK_BYTES)
            if not chunk:
                raise EOFError
            *lines, self._unread = (self._unread + chunk).split(b"\n")
            self._messages.extend(map(json.loads, lines))
        return self._messages.popleft() if self._messages else None

    def close(self) -> None:
        self._flush(0)
        self._connection.close()

    def _flush(self, flags: int) -> None:
        with suppress(BlockingIOError, ConnectionError):
            while self._unsent:
                del self._unsent[: self._connection.send(self._unsent, flags)]
