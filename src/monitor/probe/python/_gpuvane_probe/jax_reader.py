"""Reads the allocators of JAX's GPUs, which show what is live within the memory that it takes in advance."""

from __future__ import annotations

import sys

from .reading import Reading, current_masks


class JaxReader:
    def __init__(self) -> None:
        self._masks: list[object] | None = None

    def read(self) -> list[Reading]:
        # Every public way to the devices would start the runtime, or wait for the thread that is starting it.
        clients = list(getattr(sys.modules.get("jax._src.xla_bridge"), "_backends", {}).values())
        readings = []
        for client in clients:
            if client.platform not in ("gpu", "cuda", "rocm"):
                continue
            self._masks = self._masks or current_masks()
            for device in client.local_devices():
                stats = device.memory_stats()
                if not stats or stats.get("bytes_in_use", -1) < 0:
                    raise RuntimeError("JAX's allocator keeps no statistics; see XLA_PYTHON_CLIENT_ALLOCATOR")
                if stats["bytes_in_use"] or stats.get("pool_bytes"):
                    reading = Reading("jax", device.local_hardware_id, "", self._masks, stats["bytes_in_use"])
                    reading.reserved = stats.get("pool_bytes")
                    readings.append(reading)
        return readings
