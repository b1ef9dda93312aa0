"""Runs programs so that a test can neither hang on one nor leave one behind."""

from __future__ import annotations

import contextlib
import json
import os
import select
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

# Only a failing test waits this long, so it can be generous to a loaded machine.
TIMEOUT_S = 60.0

T = TypeVar("T")


def text_so_far(path: Path) -> str:
    """Nothing if the file is not there. gpuvane tries an output's path by creating the file and removing it again."""
    try:
        return path.read_text()
    except FileNotFoundError:
        return ""


def wait_until(condition: Callable[[], T], what: str = "the condition") -> T:
    """Returns the first true result of `condition`."""
    deadline = time.monotonic() + TIMEOUT_S
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.01)
    return result


class Process:
    """A program in a session of its own, with pipes for its streams unless `options` for Popen say otherwise."""

    def __init__(self, command: Sequence[object], env: Mapping[str, object] | None = None, **options: Any) -> None:
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        self.popen: subprocess.Popen[bytes] = subprocess.Popen(
            [word if isinstance(word, bytes) else str(word) for word in command],
            env={**os.environ, **{name: str(value) for name, value in (env or {}).items()}},
            **{**pipes, "start_new_session": True, "bufsize": 0, **options},
        )
        self.pid = self.popen.pid
        self._unread = {"stdout": b"", "stderr": b""}

    def read_line(self, stream: str = "stdout") -> str:
        """The next line, without its end. Fails if none comes."""
        pipe = getattr(self.popen, stream)
        while b"\n" not in self._unread[stream]:
            assert select.select([pipe], [], [], TIMEOUT_S)[0], f"timed out waiting for a line on {stream}"
            chunk = pipe.read(65536)
            assert chunk, f"{stream} ended: {self.finish()}"
            self._unread[stream] += chunk
        line, _, self._unread[stream] = self._unread[stream].partition(b"\n")
        return line.decode()

    def read_until(self, wanted: Callable[[str], object], stream: str = "stdout") -> str:
        """The next line that is `wanted`."""
        deadline = time.monotonic() + TIMEOUT_S
        while not wanted(line := self.read_line(stream)):
            assert time.monotonic() < deadline, f"timed out; the last line was {line!r}"
        return line

    def write(self, text: str) -> None:
        assert self.popen.stdin
        self.popen.stdin.write(text.encode())

    def signal(self, number: int) -> None:
        self.popen.send_signal(number)

    def finish(self, input: str | bytes | None = None, timeout: float = TIMEOUT_S) -> subprocess.CompletedProcess[str]:
        """Closes stdin and waits for the end. The result holds the output not yet read, which must be UTF-8."""
        stdout, stderr = self.popen.communicate(input.encode() if isinstance(input, str) else input, timeout)
        return subprocess.CompletedProcess(
            self.popen.args,
            self.popen.returncode,
            (self._unread["stdout"] + (stdout or b"")).decode(),
            (self._unread["stderr"] + (stderr or b"")).decode(),
        )

    def kill(self) -> None:
        """Kills the program and what is left of its process group, and waits for it."""
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.pid, signal.SIGKILL)
        self.popen.kill()
        with self.popen:  # closes the pipes
            pass


class Processes:
    def __init__(self) -> None:
        self._started: list[Process] = []

    def adopt(self, process: Process) -> None:
        self._started.append(process)

    def start(self, *command: object, **options: Any) -> Process:
        process = Process(command, **options)
        self.adopt(process)
        return process

    def run(
        self, *command: object, input: str | bytes | None = None, timeout: float = TIMEOUT_S, **options: Any
    ) -> subprocess.CompletedProcess[str]:
        process = Process(command, **options)
        try:
            return process.finish(input, timeout)
        finally:
            process.kill()

    def kill_all(self) -> None:
        while self._started:
            self._started.pop().kill()


class Gpuvane:
    """The real binary. `env` adds to the environment; other options go to Popen."""

    def __init__(self, path: Path, processes: Processes) -> None:
        self.path = path
        self._processes = processes

    def start(self, *arguments: object, **options: Any) -> Process:
        return self._processes.start(self.path, *arguments, **options)

    def run(self, *arguments: object, status: int | None = 0, **options: Any) -> subprocess.CompletedProcess[str]:
        """Runs it to its end, and checks that it exits with `status` unless that is None."""
        result = self._processes.run(self.path, *arguments, **options)
        assert status in (None, result.returncode), f"exit status {result.returncode}\n{result.stderr}"
        return result

    def json(self, *arguments: object, **options: Any) -> Any:
        return json.loads(self.run(*arguments, "--format", "json", **options).stdout)
