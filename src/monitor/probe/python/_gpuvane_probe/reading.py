"""What is reported of one allocator, in the order in which gpuvane's monitor/probe/probe_message.cc reads it."""

from __future__ import annotations

import os

from .lines import place_fields

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .lines import Line

_MASKS = ("CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES")


def current_masks() -> list[object]:
    """Call it when the runtime starts, as that ignores later changes. A variable that is set is "=VALUE"."""
    return ["=" + os.environ[name][:4096] if name in os.environ else None for name in _MASKS]


class Reading:
    """Sizes are in bytes, and None is unknown."""

    def __init__(self, framework: str, device: int, uuid: str, masks: list[object], allocated: int) -> None:
        self.device = device
        self.reserved: int | None = None
        self.fragmented: int | None = None
        self.retries: int | None = None
        self.lines: list[Line] | None = None
        self._start = [framework, device, uuid, *masks, allocated]

    def fields(self) -> list[object]:
        fields = [*self._start, self.reserved, self.fragmented, self.retries]
        fields.append(None if self.lines is None else len(self.lines))
        for place, size, blocks in self.lines or ():
            fields += [*place_fields(place), size, blocks]
        return fields
