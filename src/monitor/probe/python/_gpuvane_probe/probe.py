"""The life of the probe in one process.

Until the job starts CUDA through PyTorch, or imports JAX, the probe has no thread and does nothing. A forked child
inherits no thread, and is quiet unless it goes on to start CUDA itself.
"""

from __future__ import annotations

import atexit
import os
from _thread import get_ident

from .channel import Channel, encode
from .imports import ImportWatcher
from .jax_reader import JaxReader
from .lines import place_fields
from .ticker import Ticker
from .torch_reader import TorchReader
from .uncaught import describe, text_and_place, uncaught_error

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .lines import Place

_LONGEST_FIRST_WAIT_S = 0.1


class Probe:
    def __init__(self) -> None:
        self._pid = os.getpid()
        self._main_thread = get_ident()
        self._channels: list[Channel] = []
        self._watcher: ImportWatcher | None = None
        self._torch: TorchReader | None = None
        self._jax: JaxReader | None = None
        self._ticker: Ticker | None = None
        self._has_reported = False
        self._failure = ""  # why it has switched itself off

    def attach(self, address: str) -> None:
        if any(channel.address == address for channel in self._channels):
            return
        self._adopt_process()
        self._channels = [*self._channels, Channel(address)]
        self._has_reported = False
        self._send("hello")
        if self._failure:
            self._send("problem", self._failure)
        if self._watcher is None:
            atexit.register(self._guarded(self._finish))
            starts = {"torch": self._wait_for_cuda, "jax": self._start_jax}
            self._watcher = ImportWatcher({name: self._guarded(start) for name, start in starts.items()})
        else:
            self._guarded(self._resume)()

    def detach(self, address: str, error: BaseException | None) -> str:
        if self._pid != os.getpid():
            return ""
        text: str | None = self._guarded(self._tell_ending)(address, error)
        self._guarded(self._pause)()
        self._channels = [channel for channel in self._channels if channel.address != address]
        if self._torch and not self._wants_stacks():
            self._guarded(self._torch.stop_history)()
        self._guarded(self._tick_if_needed)()
        return text or ""

    def _guarded(self, action: Callable[..., object]) -> Callable[..., Any]:
        """Every way into the probe leads through this, so that no error of ours reaches the job."""

        def guarded(*arguments: object) -> object:
            try:
                return None if self._failure else action(*arguments)
            except Exception as error:
                self._failure = f"the probe switched itself off after an error: {describe(error)}"
                self._send("problem", self._failure)
                return None

        return guarded

    def _send(self, kind: str, *fields: object, only_to: str | None = None) -> None:
        try:
            message = encode([kind, os.getpid(), *fields])
            for channel in self._channels:
                if only_to in (None, channel.address):
                    channel.send(message, is_repeated=kind == "reading")
        except Exception:  # such as a MemoryError, or an audit hook that forbids sockets
            self._channels = []

    def _adopt_process(self) -> None:
        if self._pid != os.getpid():
            self._pid, self._main_thread = os.getpid(), get_ident()
            self._channels = [Channel(channel.address) for channel in self._channels]
            self._torch = self._jax = self._ticker = None
            self._has_reported = False

    def _wait_for_cuda(self, torch: Any) -> None:
        # PyTorch calls this on the thread that starts CUDA, before the first allocation. Another package of that name
        # has no such call.
        if lazy_call := getattr(getattr(torch, "cuda", None), "_lazy_call", None):
            start = self._guarded(self._start_torch)
            lazy_call(lambda: start(torch))

    def _start_torch(self, torch: Any) -> None:
        self._adopt_process()
        self._torch = TorchReader(torch, lambda problem: self._send("problem", problem))
        self._torch.observe_failures(self._guarded(self._tell_failure))
        self._resume()

    def _start_jax(self, _jax: object) -> None:
        # A forked worker that imports it must stay quiet.
        if self._pid == os.getpid():
            self._jax = JaxReader()
            self._tick_if_needed()

    def _wants_stacks(self) -> bool:
        return any(channel.is_open and channel.wants_stacks for channel in self._channels)

    def _period_s(self) -> float | None:
        return min((channel.period_s for channel in self._channels if channel.is_open), default=None)

    def _resume(self) -> None:
        if self._torch and self._wants_stacks():
            self._torch.start_history()
        self._tick_if_needed()

    def _tick_if_needed(self) -> None:
        period_s = self._period_s()
        if period_s and (self._torch or self._jax) and not (self._ticker and self._ticker.is_running()):
            self._ticker = Ticker(min(period_s, _LONGEST_FIRST_WAIT_S), self._guarded(self._tick))

    def _tick(self) -> float | None:
        if period_s := self._period_s():
            self._report(least_gap_of_lines_s=2 * period_s if self._has_reported else 0)
        return period_s

    def _report(self, least_gap_of_lines_s: float) -> None:
        for channel in self._channels:
            channel.flush()
        readings = self._torch.read(least_gap_of_lines_s) if self._torch else []
        for reading in readings + (self._jax.read() if self._jax else []):
            self._send("reading", *reading.fields())
            self._has_reported = True

    def _tell_failure(self, device: int, asked: int, _size: int, free: int) -> None:
        if self._torch and self._period_s():
            self._send("failure", *self._torch.describe_failure(device, asked, free, self._main_thread))

    def _tell_error(self, text: str, where: Place | None, only_to: str | None = None) -> None:
        self._send("error", *place_fields(where), text, only_to=only_to)
        if self._torch and (failure := self._torch.describe_unobserved_failure(text, where)):
            self._send("failure", *failure, only_to=only_to)

    def _tell_ending(self, address: str, error: BaseException | None) -> str:
        """The job may yet catch an exception that ends one run, so other monitors are not told of it."""
        if isinstance(error, Exception):
            text, where = text_and_place(error, error.__traceback__)
            self._tell_error(text, where, only_to=address)
            return text
        uncaught = uncaught_error()  # which _finish() tells
        return uncaught[0] if uncaught else ""

    def _pause(self) -> None:
        if ticker := self._ticker:
            self._ticker = None
            ticker.stop()
        # By now the job may have freed its tensors, so this reading is only better than none.
        if not self._has_reported and self._period_s():
            self._report(least_gap_of_lines_s=0)
        for channel in self._channels:
            channel.flush()

    def _finish(self) -> None:
        if self._pid != os.getpid():
            return
        if error := uncaught_error():
            self._tell_error(*error)
        self._guarded(self._pause)()
