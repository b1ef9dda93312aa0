from __future__ import annotations

import os

from . import _native
from ._calls import duration_text, list_text, wait, warn

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Literal

    from ._calls import Duration, Gpus

# Keeps every Lease alive until it is released. A caller may drop theirs while the job is still on the GPU.
_held: set[Lease] = set()


def _cuda_has_started() -> bool:
    """CUDA reads its visible-devices mask once, as it starts. This loads nothing and starts nothing."""
    import ctypes

    try:
        cuda = ctypes.CDLL("libcuda.so.1", os.RTLD_NOLOAD | os.RTLD_LAZY)
    except OSError:
        return False
    return bool(cuda.cuDeviceGetCount(ctypes.byref(ctypes.c_int())) == 0)


def _change_environment(changes: Mapping[str, str | None]) -> None:
    for name, value in changes.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value


class Lease:
    """A reservation. It lasts until its `with` block ends, until release(), or until this process ends in any way."""

    def __init__(self, native: _native.Lease, *, sets_environment: bool) -> None:
        self._native = native
        self.gpus: list[int] = native.gpus()
        """By gpuvane's and nvidia-smi's indices."""
        self.devices: list[int] = native.devices()
        """The same cards by the numbers that CUDA or another runtime gives them in this process."""
        changes = dict(native.environment()) if sets_environment else {}
        self._before = {name: os.environ.get(name) for name in changes}
        _change_environment(changes)
        _held.add(self)

    @property
    def gpu(self) -> int:
        """The first of `gpus`."""
        return self.gpus[0]

    @property
    def device(self) -> int:
        """The first of `devices`, as in `torch.device("cuda", lease.device)`."""
        return self.devices[0]

    def release(self) -> None:
        """In a forked child it does nothing."""
        if self not in _held or self._native.is_inherited():
            return
        _held.discard(self)
        self._native.release()
        # Once CUDA has read the mask it cannot change, so the variables stay for the next reservation to choose within.
        if "CUDA_DEVICE_ORDER" not in self._before or not _cuda_has_started():
            _change_environment(self._before)

    def __enter__(self) -> Lease:
        return self

    def __exit__(self, *exception: object) -> None:
        self.release()

    def __repr__(self) -> str:
        return f"<Lease of {self._native.name()}{'' if self in _held else ', released'}>"


def reserve(
    mem: str | float | None = None,
    num_gpus: int | None = None,
    *,
    gpus: Gpus | None = None,
    vendor: str | None = None,
    policy: Literal["spread", "pack", "first", "round-robin"] | None = None,
    max_util: float | None = None,
    max_jobs_per_gpu: int | None = None,
    max_gpus: int | None = None,
    leave_free: int | None = None,
    allow_unhealthy: bool | None = None,
    max_cpu: float | None = None,
    max_ram: float | None = None,
    polite: bool | None = None,
    cpu_window: Duration | None = None,
    share: float | None = None,
    timeout: Duration | None = None,
    mask: bool = True,
) -> Lease:
    """Waits in the same queue as `gpuvane run`, whose options these are, and reserves GPUs for this process.

    `mem` is a size such as "20G" or a number of MiB; without it the GPUs are whole and idle. With `mask`, the other
    cards are hidden through os.environ for as long as the reservation lasts. Raises TimeoutError after `timeout`.
    What is not given comes from [limits] in the configuration, or else is as for `gpuvane run`.
    """
    if gpus is not None and not (gpus := list_text(gpus)):
        raise _native.InputError("gpus: the list is empty")
    is_too_late = mask and _cuda_has_started()
    given = {
        "mem": mem,
        "num_gpus": num_gpus,
        "gpus": gpus,
        "vendor": vendor,
        "policy": policy,
        "max_util": max_util,
        "max_jobs_per_gpu": max_jobs_per_gpu,
        "max_gpus": max_gpus,
        "leave_free": leave_free,
        "allow_unhealthy": None if allow_unhealthy is None else str(bool(allow_unhealthy)).lower(),
        "max_cpu": max_cpu,
        "max_ram": max_ram,
        "polite": None if polite is None else str(bool(polite)).lower(),
        "cpu_window": None if cpu_window is None else duration_text(cpu_window),
        "share": share,
        "timeout": None if timeout is None else duration_text(timeout),
        "no_mask": str(not mask or is_too_late).lower(),
    }
    native, awaited = wait(_native.reserve([(name, str(value)) for name, value in given.items() if value is not None]))
    if native is None:
        raise TimeoutError(f"gave up waiting for {awaited}")
    if is_too_late and native.devices() != list(range(len(native.devices()))):
        advice = f"use devices {native.devices()} (lease.devices), or reserve before the first CUDA call"
        try:
            warn([f"CUDA has already started, so the other GPUs cannot be hidden: {advice}"])
        except BaseException:  # warnings may be errors
            native.release()
            raise
    return Lease(native, sets_environment=mask and not is_too_late)
