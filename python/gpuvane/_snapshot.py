from __future__ import annotations

from . import _native
from ._calls import fields_text, gpus_text, wait

TYPE_CHECKING = False
if TYPE_CHECKING:
    from datetime import datetime
    from typing import Any

    from ._calls import Fields, Gpus


class Snapshot:
    """Some GPUs at one time."""

    __slots__ = ("_frame",)

    def __init__(self, frame: _native.Frame) -> None:
        self._frame = frame

    @property
    def gpus(self) -> list[_native.Gpu]:
        """The GPUs, ordered by index. If some were left out, a GPU's position differs from its index."""
        return self._frame.gpus()

    @property
    def time(self) -> datetime:
        """When the sample was taken, in UTC."""
        from datetime import datetime, timezone

        return datetime.fromtimestamp(self._frame.time_us() / 1e6, timezone.utc)

    @property
    def elapsed_s(self) -> float:
        """Seconds since the watch's first sample. Setting the date does not affect it."""
        return self._frame.elapsed_s()

    def to_dict(self) -> dict[str, Any]:
        """The object that `gpuvane status --format json` prints."""
        import json

        document: dict[str, Any] = json.loads(self._frame.json())
        return document

    def __repr__(self) -> str:
        gpus = "".join(f"\n  {gpu!r}" for gpu in self.gpus)
        return f"<Snapshot {self.time.isoformat(timespec='milliseconds')}{gpus}>"

    def _repr_html_(self) -> str:
        from ._notebook import snapshot_html

        return snapshot_html(self)


def snapshot(fields: Fields | None = None, *, gpus: Gpus | None = None, processes: bool = True) -> Snapshot:
    """Reads the GPUs now.

    `fields` are names from `gpuvane.fields()`, or "all"; by default those of `gpuvane status`. `gpus` are indices or
    the starts of UUIDs; by default all.
    """
    return Snapshot(wait(_native.snapshot(gpus_text(gpus), fields_text(fields), processes)))
