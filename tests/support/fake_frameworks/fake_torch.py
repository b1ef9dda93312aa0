"""Is installed as `torch` for the quick tests. A tensor is only a block of the stand-in allocator.

tensor = torch.empty(mib=64)   # is freed with its last reference
"""

from __future__ import annotations

import os
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import fake_allocator

__version__ = os.environ.get("FAKE_TORCH_VERSION", "2.1.0")
OutOfMemoryError = fake_allocator.OutOfMemoryError

allocator = fake_allocator.Allocator()
_queued: list[Callable[[], None]] = []
_started_by: int | None = None


def _is_initialized() -> bool:
    return _started_by == os.getpid()


def _lazy_call(call: Callable[[], None]) -> None:
    if _is_initialized():
        call()
    else:
        _queued.append(call)


def _init() -> None:
    global _started_by
    if _started_by is None:
        for call in _queued:
            call()
        _started_by = os.getpid()
    if not _is_initialized():
        raise RuntimeError("Cannot re-initialize CUDA in forked subprocess")


def _record(*arguments: Any, **options: Any) -> None:
    cuda.memory._record_memory_history_impl(*arguments, **options)


def __getattr__(name: str) -> object:
    if name != "_inductor":
        raise AttributeError(name)
    print("importing the compiler")
    return SimpleNamespace()


_C = SimpleNamespace()
cuda = SimpleNamespace(is_initialized=_is_initialized, _lazy_call=_lazy_call, init=_init)
cuda.memory = SimpleNamespace(_record_memory_history=_record)
fake_allocator.serve(allocator, cuda, cuda.memory, _C)


class Tensor:
    def __init__(self, block: fake_allocator.Block) -> None:
        self._block = block
        self._free = allocator.free

    def __del__(self) -> None:
        self._free(self._block)


def empty(mib: float, device: int = 0) -> Tensor:
    _init()
    return Tensor(allocator.allocate(int(mib * fake_allocator.MIB), device))
