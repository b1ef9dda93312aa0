"""Takes the monitor's place for the probe's Python package, so that a test sees each message as it was sent."""

from __future__ import annotations

import os
import shutil
import socket
import tempfile
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

PROBE_SOURCE = Path(__file__).resolve().parents[2] / "src/monitor/probe/python"


@dataclass
class Message:
    kind: str
    pid: int
    fields: list[str]

    @property
    def reading(self) -> dict[str, Any]:
        """Of a reading or a failure. `lines` maps (file's name, line, function) to (bytes, blocks)."""
        fields = self.fields[5:] if self.kind == "failure" else self.fields
        sizes = [int(field) if field else None for field in fields[7:12]]
        rows = [fields[at : at + 5] for at in range(12, len(fields), 5)]
        lines = {(Path(file).name, int(line), name): (int(size), int(count)) for file, line, name, size, count in rows}
        return {
            **dict(zip(["framework", "device", "uuid", "mask"], fields, strict=False)),
            **dict(zip(["allocated", "reserved", "fragmented", "retries"], sizes, strict=False)),
            "lines": None if sizes[4] is None else lines,
        }


class ProbeListener:
    def __init__(self, folder: Path, *, reads: bool = True) -> None:
        self.code = shutil.copytree(PROBE_SOURCE, folder / "probe", dirs_exist_ok=True)
        self._directory = tempfile.TemporaryDirectory(prefix="gpuvane-probe-", dir="/tmp")  # a socket's path is short
        self.path = f"{self._directory.name}/probe"
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._socket.bind(self.path)
        self._messages: list[Message] = []
        self._thread = threading.Thread(target=self._listen) if reads else None
        if self._thread:
            self._thread.start()

    def environment(self, *, period_ms: int = 25, stacks: bool = True) -> dict[str, str]:
        paths = [str(self.code), *filter(None, [os.environ.get("PYTHONPATH")])]
        return {"PYTHONPATH": ":".join(paths), "GPUVANE_PROBE": f"{period_ms},{stacks:d},{self.path}"}

    def messages(self, kind: str) -> list[Message]:
        """Those so far; after close(), all."""
        return [message for message in list(self._messages) if message.kind == kind]

    def close(self) -> None:
        if self._thread:
            self._socket.sendto(b"", self.path)
            self._thread.join()
            self._thread = None
        self._socket.close()
        self._directory.cleanup()

    def _listen(self) -> None:
        while datagram := self._socket.recv(1 << 18):
            kind, pid, *fields = map(unquote, datagram.decode().removeprefix("@").split("\t"))
            self._messages.append(Message(kind, int(pid), fields))
