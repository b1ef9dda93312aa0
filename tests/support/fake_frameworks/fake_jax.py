"""Is installed as `jax` for the quick tests. Like JAX, it takes most of the card at its first allocation.

array = jax.zeros(mib=64)   # is freed with its last reference
"""

from __future__ import annotations

import contextlib
import os
import sys
from types import ModuleType, SimpleNamespace

MIB = 1 << 20
POOL_MIB = int(os.environ.get("FAKE_JAX_POOL_MIB", 60_000))

_stats = {"bytes_in_use": 0, "pool_bytes": POOL_MIB * MIB, "bytes_limit": POOL_MIB * MIB}
_backends: dict[str, SimpleNamespace] = {}
sys.modules["jax._src.xla_bridge"] = ModuleType("jax._src.xla_bridge")
vars(sys.modules["jax._src.xla_bridge"])["_backends"] = _backends


def _client(platform: str, stats: dict[str, int] | None) -> SimpleNamespace:
    device = SimpleNamespace(local_hardware_id=0, memory_stats=lambda: stats and dict(stats))
    return SimpleNamespace(platform=platform, local_devices=lambda: [device])


class Array:
    def __init__(self, size: int) -> None:
        self._size = size
        self._stats = _stats
        _stats["bytes_in_use"] += size

    def __del__(self) -> None:
        self._stats["bytes_in_use"] -= self._size


def zeros(mib: float) -> Array:
    if not _backends and "GPUVANE_SIM_SCENARIO" in os.environ:
        with contextlib.suppress(ImportError):
            import fake_cuda

            fake_cuda.alloc(POOL_MIB)
    if _stats["bytes_in_use"] + mib * MIB > _stats["pool_bytes"]:
        raise RuntimeError(f"RESOURCE_EXHAUSTED: Out of memory while trying to allocate {int(mib * MIB)} bytes.")
    array = Array(int(mib * MIB))
    if not _backends:
        _backends.update(cpu=_client("cpu", None), cuda=_client("gpu", _stats))
    return array
