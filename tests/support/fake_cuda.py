"""Lets a Python process use the simulated cards. It needs only Python 3.9, and libfake_cuda.so beside it.

A context lasts as long as the thread that first used its device.
"""

from __future__ import annotations

import contextlib
import ctypes
import os
from collections.abc import Iterator

_library = ctypes.CDLL(os.path.join(os.path.dirname(os.path.abspath(__file__)), "libfake_cuda.so"))


class OutOfMemoryError(RuntimeError):
    pass


def _call(name: str, *arguments: object) -> None:
    function = getattr(_library, f"fake_cuda_{name}")
    function.restype = ctypes.c_char_p
    if error := function(*arguments):
        raise (OutOfMemoryError if b"out of memory" in error else RuntimeError)(error.decode())


def set_device(device: int) -> None:
    _call("set_device", device)


def alloc(mib: float) -> None:
    _call("alloc", ctypes.c_double(mib))


def free(mib: float) -> None:
    alloc(-mib)


def use_sms(percent: float) -> None:
    """Kernels use this many of the SMs from now on."""
    _call("use_sms", ctypes.c_double(percent / 100))


def launch(seconds: float) -> None:
    """Queues a kernel and returns at once."""
    _call("launch", ctypes.c_double(seconds))


def synchronize() -> None:
    """Spins, without the GIL, until the queued kernels are done."""
    _call("synchronize")


def spin(seconds: float) -> None:
    """Spins in the same way for a time."""
    _call("spin", ctypes.c_double(seconds))


@contextlib.contextmanager
def collective() -> Iterator[None]:
    """Once its queue is empty, the card waits for other ranks: 100% utilization, little power and no traffic."""
    _call("wait_in_collective", 1)
    try:
        yield
    finally:
        _call("wait_in_collective", 0)
