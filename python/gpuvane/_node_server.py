"""The process that monitors for all the ranks that one torchrun has started on a node.

It is apart from the ranks, since any of them may end or die first. A rank's nth run with some output is the same run
as every other rank's nth with that output. A run is sampled while a rank is in it, and can be taken up again by a rank
that comes late or has been restarted. So this process lasts until torchrun has ended and the last rank has left.
"""

from __future__ import annotations

import contextlib
import os
import selectors
import signal
import socket
import tempfile
import time
from dataclasses import dataclass
from typing import TYPE_CHECKING

from . import _native
from ._metrics import frame_metrics
from ._monitor import native_options
from ._node_messages import Message, peer_of, receive, send
from ._ranks import start_time

if TYPE_CHECKING:
    from ._monitor import Settings

# A rank that leaves waits this long for the others, so that ranks which leave together get the same summary.
GRACE_S = 0.5
POLL_S = 0.25
MOST_IDLE_RUNS = 16  # each holds two files open
MOST_ALERTS = 100
MOST_AT_ONCE = 10_000  # messages


class NodeRun:
    def __init__(self, settings: Settings, launcher: int) -> None:
        self.copy = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self.monitor = _native.NodeMonitor(self.copy.fileno(), launcher)
        self.settings = settings
        self.ranks: set[int] = set()  # all that have ever joined
        self.is_overwritten = False
        self.alerts: list[str] = []
        self.last_error = ""  # of the first rank that failed, as the others' errors mostly follow from it
        self._is_sampling = False

    def sample_for(self, wanted: Settings) -> None:
        """Sees to it that the run is sampled, with the GPUs and fields that a further rank wants too."""
        settings = {**self.settings, **{key: _union(self.settings[key], wanted[key]) for key in ("gpus", "fields")}}
        settings["probe"] = settings["probe"] or wanted["probe"]
        if self._is_sampling and settings == self.settings:
            return
        was_sampling, self._is_sampling = self._is_sampling, False
        try:
            self._resume(settings)
        except _native.Error:
            if was_sampling:
                self._resume(self.settings)
            raise

    def pause(self) -> None:
        self.monitor.pause(self.last_error)
        self.last_error = ""
        self._is_sampling = False

    def _resume(self, settings: Settings) -> None:
        self.monitor.resume(native_options(settings))
        self.settings = {**settings, "output": ""}  # it is open now
        self._is_sampling = True


def _union(first: str | None, second: str | None) -> str | None:
    items = dict.fromkeys(item for text in (first, second) if text is not None for item in text.split(","))
    return "all" if "all" in items else ",".join(items) if items else None


@dataclass(eq=False)
class Member:
    connection: socket.socket
    pid: int
    run: NodeRun | None = None
    rank: int = 0
    leaves_at: float | None = None  # once it has asked to leave
    alerts_told: int = 0

    def tell(self, message: Message, fd: int | None = None) -> None:
        with contextlib.suppress(OSError):  # it has died, which the next read shows
            send(self.connection, message, fd)


class Server:
    def __init__(self, listener: socket.socket, launcher: int) -> None:
        self._listener = listener
        self._launcher = launcher
        self._selector = selectors.DefaultSelector()
        self._selector.register(listener, selectors.EVENT_READ)
        self._members: list[Member] = []
        self._runs: dict[tuple[str, int], NodeRun] = {}  # by output and number, oldest first
        self._forgotten: set[tuple[str, int]] = set()
        self._is_told_to_end = False

    def end_when_idle(self, *_: object) -> None:
        self._is_told_to_end = True

    def run(self) -> None:
        started = start_time(self._launcher)
        while True:
            for member, message, memory in self._collect():
                self._handle(member, message, memory)
            for run in {member.run for member in self._members if member.run and member.leaves_at is not None}:
                self._settle(run)
            if not self._members and (self._is_told_to_end or not started or start_time(self._launcher) != started):
                return

    def _collect(self) -> list[tuple[Member, Message, int | None]]:
        """Waits for messages, and gives all that have come. Marks are in the order in which the ranks made them."""
        heard: list[tuple[Member, Message, int | None]] = []
        gone: set[Member] = set()
        timeout_s = POLL_S
        while len(heard) < MOST_AT_ONCE:
            ready = [key.data for key, _ in self._selector.select(timeout_s) if key.data not in gone]
            if not ready:
                break
            timeout_s = 0
            for member in filter(None, ready):
                try:
                    message, memory = receive(member.connection)
                except (OSError, ValueError):
                    message, memory = {"kind": "gone"}, None
                    gone.add(member)
                heard.append((member, {"time_us": time.monotonic_ns() // 1000, **message}, memory))
            if None in ready:
                self._accept()
                break
        return sorted(heard, key=lambda each: each[1]["time_us"])

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            connection, _ = self._listener.accept()
            if (pid := peer_of(connection)) is None:
                return connection.close()
            connection.setblocking(False)
            self._members.append(Member(connection, pid))
            self._selector.register(connection, selectors.EVENT_READ, self._members[-1])

    def _handle(self, member: Member, message: Message, memory: int | None) -> None:
        if member not in self._members:
            return
        if message["kind"] == "gone":
            self._drop(member)
            if member.run:
                member.run.monitor.leave(member.rank)
                self._settle(member.run)
        elif not member.run:
            self._join(member, message, memory)
        elif message["kind"] == "mark":
            member.run.monitor.mark(member.rank, message["name"], message["time_us"])
        elif message["kind"] == "progress":
            frame, alerts = member.run.monitor.take_progress()
            member.run.alerts = (member.run.alerts + alerts)[:MOST_ALERTS]
            untold, member.alerts_told = member.run.alerts[member.alerts_told :], len(member.run.alerts)
            member.tell({"kind": "progress", "metrics": frame_metrics(frame), "alerts": untold})
        else:
            member.run.monitor.leave(member.rank)
            member.run.last_error = member.run.last_error or message["last_error"]
            member.leaves_at = time.monotonic() + GRACE_S

    def _join(self, member: Member, request: Message, memory: int | None) -> None:
        name, number = request["run"]
        key, rank, settings = (name, number), request["rank"], request["settings"]
        try:
            run = self._runs.get(key)
            # After a restart, a rank goes through the earlier runs again.
            if run is None or (run.is_overwritten and rank in run.ranks):
                run = self._new_run(key, settings)
            if memory is not None:
                run.monitor.borrow_memory(member.pid, memory)
            run.sample_for(settings)
        except _native.Error as error:
            is_bad_input = isinstance(error, _native.InputError)
            member.tell({"kind": "refused", "message": str(error), "is_bad_input": is_bad_input})
        except OSError as error:
            member.tell({"kind": "failed", "message": str(error)})
        else:
            self._runs[key] = run
            run.ranks.add(rank)
            member.run, member.rank = run, rank
            probe_access = [os.fsdecode(text) for text in run.monitor.probe_access()]
            member.tell({"kind": "joined", "probe_access": probe_access}, run.copy.fileno())
            self._forget_old_runs()
        finally:
            if memory is not None:
                os.close(memory)

    def _new_run(self, key: tuple[str, int], settings: Settings) -> NodeRun:
        if key in self._forgotten:  # the rank is so late that it gets only a summary
            return NodeRun({**settings, "output": ""}, self._launcher)
        if settings["output"] and settings["overwrite"]:
            for (name, _), earlier in self._runs.items():
                if name == key[0]:
                    earlier.monitor.abandon_file()
                    earlier.is_overwritten = True
        return NodeRun(settings, self._launcher)

    def _forget_old_runs(self) -> None:
        busy = {member.run for member in self._members}
        for key in [key for key, run in self._runs.items() if run not in busy][:-MOST_IDLE_RUNS]:
            del self._runs[key]
            self._forgotten.add(key)

    def _settle(self, run: NodeRun) -> None:
        """Pauses a run that all have left, and lets those go that have waited long enough."""
        members = [member for member in self._members if member.run is run]
        leaving = {member: member.leaves_at for member in members if member.leaves_at is not None}
        if len(leaving) == len(members):
            run.pause()
        elif leaving and min(leaving.values()) <= time.monotonic():
            run.monitor.end_for_now()
        else:
            return
        for member in leaving:
            member.tell({"kind": "left", "size": run.monitor.bytes_to_last_end(), "warnings": run.monitor.warnings()})
            self._drop(member)

    def _drop(self, member: Member) -> None:
        self._selector.unregister(member.connection)
        self._members.remove(member)
        member.connection.close()


def serve(listener_fd: int, launcher: int) -> None:
    listener = socket.socket(fileno=listener_fd)
    listener.set_inheritable(False)
    listener.setblocking(False)
    server = Server(listener, launcher)
    # A scheduler sends these to every process of a job, whose ranks may then take their time to save and leave.
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, server.end_when_idle)
    for number in (signal.SIGUSR1, signal.SIGUSR2):
        signal.signal(number, lambda *_: None)
    server.run()
