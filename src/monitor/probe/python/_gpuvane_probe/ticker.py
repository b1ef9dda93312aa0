"""The probe's one thread."""

from __future__ import annotations

import sys
from _thread import allocate_lock, start_new_thread

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_LONGEST_STOP_S = 2.0


class Ticker:
    """Calls `tick` until that returns None in place of the seconds to the next call.

    The threading module does not know this thread, so a job that lists or joins its threads never meets it.
    """

    def __init__(self, first_wait_s: float, tick: Callable[[], float | None]) -> None:
        self._go_on = allocate_lock()
        self._running = allocate_lock()
        self._go_on.acquire()
        self._running.acquire()
        start_new_thread(self._run, (first_wait_s, tick))

    def is_running(self) -> bool:
        return self._running.locked()

    def stop(self) -> None:
        """Waits for a tick that is under way, since Python aborts if it exits while a thread is in PyTorch's C++."""
        self._go_on.release()
        self._running.acquire(timeout=_LONGEST_STOP_S)

    def _run(self, first_wait_s: float, tick: Callable[[], float | None]) -> None:
        try:
            # A signal that came to this thread would not wake the job's main thread.
            signals = sys.modules.get("_signal") or __import__("_signal")
            signals.pthread_sigmask(signals.SIG_BLOCK, signals.valid_signals() - {signals.SIGSEGV, signals.SIGBUS})
            wait_s: float | None = first_wait_s
            while wait_s is not None and not self._go_on.acquire(timeout=wait_s):
                wait_s = tick()
        finally:
            self._running.release()
