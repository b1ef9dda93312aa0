"""Sends messages to a monitor, one in each datagram, in the encoding of gpuvane's process/message.h."""

from __future__ import annotations

import _socket
import errno
import os

_ESCAPES = {code: f"%{code:02X}" for code in [*range(32), ord("%"), ord("@")]}
_MOST_UNSENT = 8


def encode(fields: list[object]) -> bytes:
    texts = ("" if field is None else str(field).translate(_ESCAPES) for field in fields)
    return ("@" + "\t".join(texts)).encode("utf-8", "replace")


class Channel:
    """Never waits. It keeps no descriptor open either, so a job may close or inherit whichever it likes."""

    def __init__(self, address: str) -> None:
        period_ms, stacks, self._path = address.split(",", 2)
        self.address = address
        self.period_s = int(period_ms) / 1000
        self.wants_stacks = stacks == "1"
        self.is_open = True
        self._unsent: list[bytes] = []

    def send(self, message: bytes, *, is_repeated: bool) -> None:
        """If the monitor is behind, a message that is not repeated anyway is kept for flush()."""
        if not self._try(message) and not is_repeated:
            self._unsent = [*self._unsent, message][-_MOST_UNSENT:]

    def flush(self) -> None:
        unsent, self._unsent = self._unsent, []
        for message in unsent:
            self.send(message, is_repeated=False)

    def _try(self, message: bytes) -> bool:
        try:
            # Once a monitor has ended, another user could put a socket at its path.
            self.is_open &= os.geteuid() in (0, os.lstat(self._path).st_uid)
            if self.is_open:
                sender = _socket.socket(_socket.AF_UNIX, _socket.SOCK_DGRAM)
                try:
                    sender.setblocking(False)
                    sender.sendto(message, self._path)
                finally:
                    sender.close()
        except OSError as error:
            self.is_open &= error.errno not in (errno.ENOENT, errno.ECONNREFUSED, errno.EACCES)
            return False
        return True
