"""Makes real PyTorch for the CPU look as if its tensors were in the CUDA allocator.

    import cuda_on_cpu
    cuda_on_cpu.start(scale=1024)   # each byte of a tensor counts as this many

It follows the thread that calls start(), and the backward passes that this runs. A forked child is not followed.
"""

from __future__ import annotations

import os
import weakref
from typing import Any

import fake_allocator
import torch
from torch.utils._python_dispatch import TorchDispatchMode


class _Tracker(TorchDispatchMode):  # type: ignore[misc]
    def __init__(self, allocator: fake_allocator.Allocator, scale: int, device: int) -> None:
        super().__init__()
        self._allocator = allocator
        self._scale = scale
        self._device = device
        self._pid = os.getpid()
        self._known: set[int] = set()

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        """Otherwise the first operation imports the compiler, which takes seconds."""
        return False

    def __torch_dispatch__(self, operator: Any, types: Any, arguments: Any = (), options: Any = None) -> Any:
        result = operator(*arguments, **(options or {}))
        if self._pid == os.getpid():
            for value in result if isinstance(result, (tuple, list)) else [result]:
                if isinstance(value, torch.Tensor) and value.layout == torch.strided:
                    self._track(value.untyped_storage())
        return result

    def _track(self, storage: Any) -> None:
        # PyTorch keeps a storage's Python object for as long as the storage lives.
        if storage.nbytes() and id(storage) not in self._known:
            block = self._allocator.allocate(storage.nbytes() * self._scale, self._device)
            self._known.add(id(storage))
            finalizer: Any = weakref.finalize(storage, self._forget, id(storage), block)
            finalizer.atexit = False

    def _forget(self, key: int, block: fake_allocator.Block) -> None:
        self._known.discard(key)
        self._allocator.free(block)


def start(scale: int = 1, device: int = 0, *, follows_tensors: bool = True) -> fake_allocator.Allocator:
    allocator = fake_allocator.Allocator()
    fake_allocator.serve(allocator, torch.cuda, torch.cuda.memory, torch._C)
    # PyTorch would take the stand-in's count of devices as a sign that it has CUDA.
    torch.cuda._is_compiled = lambda: False
    # PyTorch's own start-up of CUDA would make these calls. Its own ones need a real device.
    for call, _ in list(torch.cuda._queued_calls):
        if not call.__module__.startswith("torch"):
            call()
    pid = os.getpid()
    torch.cuda.is_initialized = lambda: os.getpid() == pid
    torch.cuda._lazy_call = lambda call, **_: None if call.__module__.startswith("torch") else call()
    if follows_tensors:
        _Tracker(allocator, scale, device).__enter__()
    return allocator
