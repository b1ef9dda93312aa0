"""What a rank and its node's monitor say to each other: a JSON object in each packet, with a descriptor or none.

Both ends are one installation of this package, run by one user.
"""

from __future__ import annotations

import array
import json
import os
import select
import socket
import struct
from typing import Any

Message = dict[str, Any]

LONGEST_PACKET = 1 << 18


def new_socket() -> socket.socket:
    made = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    made.setblocking(False)
    return made


def peer_of(connection: socket.socket) -> int | None:
    """The pid of the other end, or None if that is another user's."""
    pid, uid, _ = struct.unpack("iII", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
    return pid if uid == os.geteuid() else None


def _await(connection: socket.socket, event: int, timeout_s: float) -> None:
    poll = select.poll()
    poll.register(connection, event)
    if not poll.poll(max(timeout_s, 0) * 1000):
        raise TimeoutError("it does not answer")


def send(connection: socket.socket, message: Message, fd: int | None = None, timeout_s: float = 0) -> None:
    passed = [] if fd is None else [(socket.SOL_SOCKET, socket.SCM_RIGHTS, array.array("i", [fd]))]
    _await(connection, select.POLLOUT, timeout_s)
    connection.sendmsg([json.dumps(message).encode()], passed, socket.MSG_NOSIGNAL)


def receive(connection: socket.socket, timeout_s: float = 0) -> tuple[Message, int | None]:
    _await(connection, select.POLLIN, timeout_s)
    packet, passed, _, _ = connection.recvmsg(LONGEST_PACKET, socket.CMSG_SPACE(4), socket.MSG_CMSG_CLOEXEC)
    if not packet:
        raise ConnectionResetError("it has ended")
    fds = [fd for _, _, data in passed for fd in array.array("i", data)]
    return json.loads(packet), fds[0] if fds else None
