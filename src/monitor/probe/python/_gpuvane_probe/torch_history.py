"""PyTorch's memory history, which keeps a stack for each live block. There is only one, and the job comes first."""

from __future__ import annotations

from time import monotonic, thread_time

from .imports import WithoutLazyImport
from .lines import UserCode, live_lines

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .lines import Line

# A snapshot holds the GIL. Snapshots may take this share of the time, and this many seconds ahead of that.
_SHARE = 0.005
_ADVANCE_S = 0.25
# A job that is out of memory is probably about to end, so it may overdraw by this much.
_OVERDRAFT_S = 5.0
_LONGEST_GAP_S = 10.0
# Before include_traces, a snapshot copies every event of the job's own recording, which by default has no bound.
_MOST_EVENTS = 20_000


class History:
    def __init__(self, torch: Any, code: UserCode, tell_problem: Callable[[str], None]) -> None:
        self._code = code
        self._torch = torch
        self._tell_problem = tell_problem
        self._is_ours = False
        self._is_readable = False
        self._began = self._listed_at = monotonic()
        self._credit_s = _ADVANCE_S
        for name in ("_record_memory_history_impl", "_record_memory_history_legacy"):
            if hasattr(torch.cuda.memory, name):
                setattr(torch.cuda.memory, name, self._noticing(getattr(torch.cuda.memory, name)))

    def start(self) -> None:
        if not self._torch._C._cuda_isHistoryEnabled():
            self._torch.cuda.memory._record_memory_history("state", context="state", stacks="python")
            self._is_ours = True
        self._is_readable = True

    def stop(self) -> None:
        """Call it only on one of the job's threads: PyTorch can crash if another is allocating at that moment."""
        self._is_readable = False
        if self._is_ours:
            self._torch.cuda.memory._record_memory_history(None, context=None)

    def lines_if_due(self, least_gap_s: float) -> dict[int, list[Line]] | None:
        now = monotonic()
        if now - self._listed_at < max(least_gap_s, min((now - self._began) / 100, _LONGEST_GAP_S)):
            return None
        return self._lines(least_credit_s=0)

    def lines_at_failure(self) -> dict[int, list[Line]] | None:
        return self._lines(least_credit_s=-_OVERDRAFT_S)

    def _lines(self, least_credit_s: float) -> dict[int, list[Line]] | None:
        now = monotonic()
        credit_s = min(self._credit_s + (now - self._listed_at) * _SHARE, _ADVANCE_S)
        if not self._is_readable or credit_s < least_credit_s:
            return None
        began = thread_time()
        # A snapshot looks for this. Importing it takes a second, and can fail if the job imports its parts meanwhile.
        with WithoutLazyImport(self._torch, "_inductor"):
            segments = self._segments()
        lines = live_lines(segments, self._code)
        self._listed_at, self._credit_s = now, credit_s - (thread_time() - began)
        return lines

    def _segments(self) -> Any:
        memory = self._torch.cuda.memory
        code = getattr(getattr(memory, "memory_snapshot", None), "__code__", None)
        if code and "include_traces" in code.co_varnames:
            return memory.memory_snapshot(include_traces=False)
        snapshot = memory._snapshot()
        if sum(map(len, snapshot.get("device_traces", ()))) > _MOST_EVENTS:
            self._give_up("the job's own recording of its memory history is too long to read")
        return snapshot["segments"]

    def _give_up(self, reason: str) -> None:
        if self._is_readable:
            self._is_readable = False
            self._tell_problem(f"{reason}, so the probe has no lines from then on")

    def _noticing(self, record: Any) -> Any:
        """PyTorch cannot say whose recording is on, so this notes the job's calls."""
        import functools  # PyTorch has loaded it

        @functools.wraps(record)
        def noticed(*arguments: Any, **options: Any) -> Any:
            self._is_ours = False
            if not (arguments[0] if arguments else options.get("enabled", True)):
                self._give_up("the job turned PyTorch's memory history off")
            return record(*arguments, **options)

        return noticed
