"""A stand-in for PyTorch's CUDA caching allocator, with the calls that the probe makes. It needs only Python 3.9.

It rounds, splits, merges and caches blocks by PyTorch's rules, and counts its statistics from its segments. Where
fake_cuda can be imported and GPUVANE_SIM_SCENARIO is set, the segments are memory on the simulated cards.

    FAKE_TORCH_CAPACITY_MIB   a limit below the card's, as set_per_process_memory_fraction() would set
    FAKE_TORCH_DEVICES        how many devices there are (default: as in CUDA_VISIBLE_DEVICES, or 1)
    FAKE_TORCH_UUIDS          their UUIDs, separated by commas; without it they have none, as before PyTorch 2.5
    FAKE_TORCH_BACKEND        the name of the allocator (default: native)
"""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

MIB = 1 << 20
CARD_BYTES = 80_000 * MIB


class OutOfMemoryError(RuntimeError):
    __module__ = "torch"


def round_up(size: int, unit: int) -> int:
    return -(-size // unit) * unit


class Block:
    def __init__(self, segment: Segment, size: int) -> None:
        self.segment = segment
        self.size = size
        self.is_live = False
        self.stack: list[tuple[str, int, str]] = []


class Segment:
    def __init__(self, device: int, size: int, is_small: bool) -> None:
        self.device = device
        self.size = size
        self.is_small = is_small
        self.blocks = [Block(self, size)]


class Allocator:
    def __init__(self) -> None:
        mask = os.environ.get("CUDA_VISIBLE_DEVICES", "0")
        self.devices = int(os.environ.get("FAKE_TORCH_DEVICES", mask.count(",") + 1))
        self.capacity = int(os.environ.get("FAKE_TORCH_CAPACITY_MIB", 0)) * MIB
        self.segments: list[Segment] = []
        self.retries = [0] * self.devices
        self.observers: list[Callable[[int, int, int, int], None]] = []
        self.history: str | None = None
        self.history_calls: list[object] = []  # what each call asked for
        self.events: list[dict[str, object]] = []
        self._freed: list[Block] = []
        self._lock = threading.RLock()

    def allocate(self, size: int, device: int = 0) -> Block:
        stack = self._stack() if self.history else []
        size = round_up(max(size, 1), 512)
        is_small = size <= MIB
        asked = 2 * MIB if is_small else 20 * MIB if size < 10 * MIB else round_up(size, 2 * MIB)
        with self._lock:
            self._take_freed()
            pool = (s for s in self.segments if s.device == device and s.is_small == is_small)
            fitting = (b for s in pool for b in s.blocks if not b.is_live and b.size >= size)
            block = min(fitting, key=lambda b: b.size, default=None) or self._grow(device, asked, is_small)
            if block is None:
                self.retries[device] += 1
                self.empty_cache()
                block = self._grow(device, asked, is_small)
            if block is not None:
                if block.size - size >= (512 if is_small else MIB + 1):
                    blocks = block.segment.blocks
                    blocks.insert(blocks.index(block) + 1, Block(block.segment, block.size - size))
                    block.size = size
                block.is_live, block.stack = True, stack
                if self.history == "all":
                    self.events.append({"action": "alloc", "size": size})
                return block
        total = self.capacity or CARD_BYTES
        for observer in self.observers:
            observer(device, asked, total, max(total - self._reserved(device), 0))
        raise OutOfMemoryError(f"CUDA out of memory. Tried to allocate {asked / MIB:.2f} MiB. GPU {device} is full.")

    def free(self, block: Block) -> None:
        """It only takes note, as the garbage collector may call it in the middle of any other method."""
        self._freed.append(block)

    def empty_cache(self) -> None:
        with self._lock:
            self._take_freed()
            for segment in [s for s in self.segments if not any(b.is_live for b in s.blocks)]:
                self.segments.remove(segment)
                self._ask_driver(segment.device, -segment.size)

    def stats(self, device: int = 0) -> dict[str, Any]:
        with self._lock:
            self._take_freed()
            blocks = [b for s in self.segments if s.device == device for b in s.blocks]
            sizes = {
                "allocated_bytes": sum(b.size for b in blocks if b.is_live),
                "reserved_bytes": self._reserved(device),
                "inactive_split_bytes": sum(b.size for b in blocks if not b.is_live and len(b.segment.blocks) > 1),
            }
        nested = {name: {"all": {"current": size}} for name, size in sizes.items()}
        return {**nested, "num_alloc_retries": self.retries[device]}

    def snapshot(self) -> dict[str, Any]:
        def describe(block: Block) -> dict[str, Any]:
            frames = [{"filename": file, "line": line, "name": name} for file, line, name in block.stack]
            return {"size": block.size, "state": "active_allocated" if block.is_live else "inactive", "frames": frames}

        hasattr(sys.modules["torch"], "_inductor")  # as PyTorch does, for the frames of generated code
        with self._lock:
            self._take_freed()
            segments = [
                {"device": s.device, "total_size": s.size, "blocks": [describe(b) for b in s.blocks]}
                for s in self.segments
            ]
        return {"segments": segments, "device_traces": [list(self.events)]}

    def record(
        self, enabled: str | None = "all", context: str | None = "all", stacks: str = "all", **_: object
    ) -> None:
        self.history_calls.append(enabled)
        self.history = enabled

    def _take_freed(self) -> None:
        while self._freed:
            block = self._freed.pop()
            block.is_live, block.stack = False, []
            blocks = block.segment.blocks
            at = blocks.index(block)
            for left in (at, at - 1):
                if left >= 0 and left + 1 < len(blocks) and not blocks[left].is_live and not blocks[left + 1].is_live:
                    blocks[left].size += blocks.pop(left + 1).size

    def _reserved(self, device: int) -> int:
        return sum(segment.size for segment in self.segments if segment.device == device)

    def _grow(self, device: int, size: int, is_small: bool) -> Block | None:
        if self._reserved(device) + size > (self.capacity or CARD_BYTES) or not self._ask_driver(device, size):
            return None
        self.segments.append(Segment(device, size, is_small))
        return self.segments[-1].blocks[0]

    def _ask_driver(self, device: int, size: int) -> bool:
        if "GPUVANE_SIM_SCENARIO" not in os.environ:
            return True
        try:
            import fake_cuda
        except ImportError:
            return True
        try:
            if self.devices > 1:
                fake_cuda.set_device(device)
            fake_cuda.alloc(size / MIB)
        except fake_cuda.OutOfMemoryError:
            return False
        return True

    @staticmethod
    def _stack() -> list[tuple[str, int, str]]:
        stack = []
        frame: Any = sys._getframe(2)
        while frame:
            stack.append((frame.f_code.co_filename, frame.f_lineno, frame.f_code.co_name))
            frame = frame.f_back
        return stack


def serve(allocator: Allocator, cuda: Any, memory: Any, native: Any) -> None:
    """Puts the allocator behind the functions of torch.cuda, torch.cuda.memory and torch._C."""
    uuids = [uuid for uuid in os.environ.get("FAKE_TORCH_UUIDS", "").split(",") if uuid]
    native._cuda_getDeviceCount = lambda: allocator.devices
    native._cuda_isHistoryEnabled = lambda: allocator.history is not None
    native._cuda_attach_out_of_memory_observer = allocator.observers.append
    memory.get_allocator_backend = lambda: os.environ.get("FAKE_TORCH_BACKEND", "native")
    memory.memory_stats_as_nested_dict = allocator.stats
    memory._record_memory_history_impl = allocator.record
    memory._snapshot = allocator.snapshot
    if hasattr(memory, "memory_snapshot"):
        memory.memory_snapshot = lambda include_traces=True: allocator.snapshot()["segments"]
    cuda.empty_cache = allocator.empty_cache
    cuda.memory_allocated = lambda device=0: allocator.stats(device)["allocated_bytes"]["all"]["current"]
    cuda.memory_reserved = lambda device=0: allocator.stats(device)["reserved_bytes"]["all"]["current"]
    cuda.get_device_properties = lambda device: SimpleNamespace(**({"uuid": uuids[device]} if uuids else {}))
