"""A rank's side of the run that it shares with its node. _node_server.py has the design.

No call waits for another rank, since that one may be waiting for this one, and every wait for the monitor has a limit.
"""

from __future__ import annotations

import collections
import contextlib
import errno
import os
import socket
import subprocess
import sys
import threading
import time
import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING

from . import _native
from ._calls import wait, warn
from ._monitor import OwnMonitor, can_start_python
from ._node_messages import Message, new_socket, peer_of, receive, send
from ._ranks import find_launcher, node_number, path_for_node, start_time, with_label

if TYPE_CHECKING:
    from ._monitor import Progress, Settings

JOIN_TIMEOUT_S = 60  # a driver that hangs is given up after half of this
LEAVE_TIMEOUT_S = 20
STEP_TIMEOUT_S = 1  # for calls in the training loop, which wait that long only once while the monitor is stuck
LONGEST_COMMAND = 4096

_entries: collections.Counter[str] = collections.Counter()  # how many runs this process has joined, by output
_connections: weakref.WeakSet[socket.socket] = weakref.WeakSet()


def _close_connections() -> None:
    """A loader's worker must not keep its rank in the run after the rank has died."""
    for connection in list(_connections):
        connection.close()


os.register_at_fork(after_in_child=_close_connections)


def join_node(settings: Settings) -> SharedMonitor | OwnMonitor:
    """If the node's monitor cannot be reached, this rank monitors alone, in a recording of its own."""
    rank = int(os.environ["RANK"])
    output = path_for_node(settings["output"], node_number())
    try:
        return SharedMonitor({**settings, "output": output}, rank)
    except OSError as error:
        output = with_label(settings["output"], f"rank{rank}")
        warn([f"cannot share this node's monitor: {error}. Rank {rank} monitors alone{output and f', in {output}'}"])
    return OwnMonitor({**settings, "output": output})


class SharedMonitor:
    _copy = -1  # the descriptor of the run's private recording, which is read only if the summary is asked for

    def __init__(self, settings: Settings, rank: int) -> None:
        self.output: str = settings["output"]
        self._pid = os.getpid()
        self._asking = threading.RLock()
        self._awaits_progress = False
        self._has_lost_marks = False
        self._size: int | None = None  # of the recording up to this rank's leaving

        path = self.output and os.path.abspath(self.output)
        sent = {**settings, "output": path, "command": settings["command"][:LONGEST_COMMAND]}
        name = path and os.path.realpath(path)
        self._connection = _connect()
        try:
            self._copy = self._join({"kind": "join", "rank": rank, "run": [name, _entries[name]], "settings": sent})
        except BaseException:
            self._connection.close()
            raise
        _entries[name] += 1

    def __del__(self, close: Callable[[int], None] = os.close) -> None:  # at exit, the name `os` may be gone
        if self._copy >= 0:
            close(self._copy)

    def is_inherited(self) -> bool:
        return os.getpid() != self._pid

    def mark(self, name: str) -> None:
        if self._connection.fileno() < 0:
            return
        message = {"kind": "mark", "name": name, "time_us": time.monotonic_ns() // 1000}
        try:
            send(self._connection, message, timeout_s=0 if self._has_lost_marks else STEP_TIMEOUT_S)
        except (OSError, ValueError):  # the latter if another thread has just closed the connection
            self._has_lost_marks = True

    def take_progress(self) -> Progress:
        with self._asking, contextlib.suppress(OSError, ValueError):
            is_late = self._awaits_progress
            if not is_late:
                send(self._connection, {"kind": "progress"})
                self._awaits_progress = True
            reply, _ = receive(self._connection, 0 if is_late else STEP_TIMEOUT_S)
            self._awaits_progress = False
            return {} if is_late else reply["metrics"], reply["alerts"]
        return {}, []

    def finish(self, last_error: str) -> list[str]:
        """Returns the run's warnings."""
        with self._asking:
            if self._size is not None:
                return []
            try:
                deadline = time.monotonic() + LEAVE_TIMEOUT_S
                send(self._connection, {"kind": "leave", "last_error": last_error}, timeout_s=LEAVE_TIMEOUT_S)
                while (reply := receive(self._connection, deadline - time.monotonic())[0])["kind"] != "left":
                    pass
                self._size = reply["size"]
                return [*reply["warnings"], *["this node's monitor did not take some marks"] * self._has_lost_marks]
            except OSError as error:
                return [f"this node's monitor did not complete the run: {error}. The summary has what it had recorded"]
            finally:
                self._connection.close()
                if self._size is None:
                    self._size = os.fstat(self._copy).st_size

    def report(self) -> _native.Report:
        report = wait(_native.summarize(self._copy, self._size or 0))
        warn(report.warnings())
        return report

    def _join(self, request: Message) -> int:
        """Returns the descriptor of the run's private recording."""
        memory = None
        if request["settings"]["stacks"]:
            with contextlib.suppress(OSError):
                memory = os.open("/proc/self/mem", os.O_RDONLY)
        try:
            send(self._connection, request, memory, JOIN_TIMEOUT_S)
        finally:
            if memory is not None:
                os.close(memory)
        reply, copy = receive(self._connection, JOIN_TIMEOUT_S)
        if reply["kind"] == "refused":
            raise (_native.InputError if reply["is_bad_input"] else _native.Error)(reply["message"])
        if copy is None:
            raise OSError(reply.get("message", "no descriptor is left"))
        self.probe_access: list[str] = reply["probe_access"] if request["settings"]["probe"] else []
        return copy


def _connect() -> socket.socket:
    """Whichever rank binds the address first starts the monitor, and then connects to it like the others."""
    launcher = find_launcher()
    started = start_time(launcher)
    if not can_start_python() or started is None:
        raise OSError("there is no Python to start" if started else "torchrun's process cannot be found")
    # An abstract address leaves no file behind. Containers may share such addresses, and yet number their own pids.
    address = f"\0gpuvane-node-{os.geteuid()}-{os.stat('/proc/self/ns/pid').st_ino}-{launcher}-{started}"
    deadline = time.monotonic() + JOIN_TIMEOUT_S
    while time.monotonic() < deadline:
        _start_monitor_if_first(address, launcher)
        connection = new_socket()
        _connections.add(connection)
        failure = connection.connect_ex(address)
        if not failure and peer_of(connection) is not None:
            return connection
        connection.close()
        if failure not in (errno.ECONNREFUSED, errno.EAGAIN):
            raise OSError(os.strerror(failure) if failure else "another user has taken its address")
        time.sleep(0.01)
    raise TimeoutError("it does not answer")


def _start_monitor_if_first(address: str, launcher: int) -> None:
    with new_socket() as listener:
        _connections.add(listener)
        try:
            listener.bind(address)
        except OSError as error:
            if error.errno == errno.EADDRINUSE:
                return
            raise
        listener.listen(socket.SOMAXCONN)
        # With the fork it is no child of this rank, and in its own session torchrun's signals to the rank miss it.
        code = "import os, sys; sys.path = [*filter(None, sys.path), sys.argv[1]]; "
        code += "from gpuvane._node_server import serve; os.fork() or serve(*map(int, sys.argv[2:]))"
        packages = os.path.dirname(os.path.dirname(__file__))
        status = subprocess.call(
            [sys.executable, "-S", "-c", code, packages, str(listener.fileno()), str(launcher)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=[listener.fileno()],
            start_new_session=True,
            # A `gpuvane monitor` around the job would otherwise take it for a rank.
            env={name: value for name, value in os.environ.items() if not name.endswith("RANK")},
        )
    if status != 0:
        raise OSError(f"its process ended with status {status}")
