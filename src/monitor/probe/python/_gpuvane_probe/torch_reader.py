"""Reads PyTorch's caching allocator. No call here makes a context on a device or changes a statistic."""

from __future__ import annotations

import os
import sys

from .lines import UserCode, place_fields, stack_of
from .reading import Reading, current_masks
from .torch_history import History

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .lines import Place


def _bytes(number: str, unit: str) -> int:
    return round(float(number) * (1 << 10 * ["bytes", "KiB", "MiB", "GiB"].index(unit)))


class TorchReader:
    """Make it only once the job is starting CUDA."""

    def __init__(self, torch: Any, tell_problem: Callable[[str], None]) -> None:
        self._release = tuple(int(part) for part in torch.__version__.split(".")[:2])
        if self._release < (2, 1):
            raise RuntimeError(f"it needs PyTorch 2.1 or later, and this is {torch.__version__}")
        self._torch = torch
        self._tell_problem = tell_problem
        self._code = UserCode(os.path.dirname(torch.__file__))
        self._masks = current_masks()
        self._uuids: dict[int, str] = {}
        self._history: History | None = None
        self._is_observing = False
        backend = torch.cuda.memory.get_allocator_backend()
        self._is_native = backend == "native"
        if not self._is_native:
            tell_problem(f"PyTorch's allocator is {backend}, which tells neither lines nor failed allocations")

    def observe_failures(self, observer: Callable[[int, int, int, int], None]) -> None:
        """The observer gets the device, the bytes asked for, the device's size and its free bytes."""
        # Some releases before 2.5 give an empty observer to each device but the first, which then raises another error.
        self._is_observing = self._is_native and (self._release >= (2, 5) or self._torch._C._cuda_getDeviceCount() == 1)
        if self._is_observing:
            self._torch._C._cuda_attach_out_of_memory_observer(observer)

    def start_history(self) -> None:
        if self._is_native:
            self._history = self._history or History(self._torch, self._code, self._tell_problem)
            self._history.start()

    def stop_history(self) -> None:
        if self._history:
            self._history.stop()

    def read(self, least_gap_of_lines_s: float) -> list[Reading]:
        if not self._torch.cuda.is_initialized():
            return []
        # torch.cuda.device_count() may ask NVML, and may remember an answer from before the mask was set.
        readings = [self._read(device) for device in range(self._torch._C._cuda_getDeviceCount())]
        readings = [reading for reading in readings if reading.device in self._uuids]
        lines = self._history.lines_if_due(least_gap_of_lines_s) if self._history and readings else None
        if lines is not None:
            for reading in readings:
                reading.lines = lines.get(reading.device, [])
        return readings

    def describe_failure(self, device: int, asked: int, free: int, main_thread: int) -> list[object]:
        """Call it on the thread that asked."""
        # The backward pass runs on a thread of its own, while the main thread waits at the line that started it.
        where = self._code.innermost(stack_of(sys._getframe()))
        where = where or self._code.innermost(stack_of(sys._current_frames().get(main_thread)))
        return self._describe(device, asked, free, where)

    def describe_unobserved_failure(self, text: str, where: Place | None) -> list[object] | None:
        """For the exception that is ending the process. Its traceback keeps most of the tensors alive."""
        import re  # PyTorch has loaded it

        size = r"([\d.]+) (bytes|KiB|MiB|GiB)"
        asked = re.match(rf"[\w.]*OutOfMemoryError: \w+ out of memory. Tried to allocate {size}(?:. GPU (\d+))?", text)
        if self._is_observing or not asked:
            return None
        free = re.search(rf"of which {size} is free", text)
        # Some releases garble the device's number.
        devices = range(self._torch._C._cuda_getDeviceCount())
        device = int(asked[3]) if asked[3] else max(devices, key=lambda device: self._read(device).reserved or 0)
        return self._describe(device, _bytes(asked[1], asked[2]), _bytes(free[1], free[2]) if free else None, where)

    def _describe(self, device: int, asked: int, free: int | None, where: Place | None) -> list[object]:
        reading = self._read(device, is_used=True)
        if self._history and (lines := self._history.lines_at_failure()) is not None:
            reading.lines = lines.get(device, [])
        return [asked, free, *place_fields(where), *reading.fields()]

    def _read(self, device: int, *, is_used: bool = False) -> Reading:
        # memory_stats() takes many times as long, only to flatten this.
        stats = self._torch.cuda.memory.memory_stats_as_nested_dict(device)
        reserved = stats["reserved_bytes"]["all"]["current"]
        if (reserved or is_used) and device not in self._uuids:
            self._uuids[device] = str(getattr(self._torch.cuda.get_device_properties(device), "uuid", ""))
        allocated = stats["allocated_bytes"]["all"]["current"]
        reading = Reading("pytorch", device, self._uuids.get(device, ""), self._masks, allocated)
        reading.reserved = reserved
        if self._is_native:
            reading.fragmented = stats["inactive_split_bytes"]["all"]["current"]
            reading.retries = stats["num_alloc_retries"]
        return reading
