from __future__ import annotations

from . import _native
from ._calls import duration_text, fields_text, gpus_text, wait, warn
from ._snapshot import Snapshot
from ._table import to_data_frame

TYPE_CHECKING = False
if TYPE_CHECKING:
    import pandas

    from ._calls import Duration, Fields, Gpus


class Watch:
    """Samples in the background until it is closed or dropped. Reading it calls no driver and never waits."""

    def __init__(self, native: _native.Watch) -> None:
        self._native = native

    def latest(self) -> Snapshot:
        return Snapshot(self._native.latest())

    def since_last_call(self) -> list[Snapshot]:
        """The samples that no earlier call has returned, oldest first. Warns if some were older than `keep`."""
        frames, lost = self._native.since_last_call()
        if lost:
            warn([f"{lost} samples were older than `keep` and are gone; read more often, or keep more"])
        return [Snapshot(frame) for frame in frames]

    def to_pandas(self) -> pandas.DataFrame:
        """The samples that are kept, with a row for each GPU of each."""
        return to_data_frame(_native.tabulate(self._native.kept()))

    def close(self) -> None:
        """Stops sampling. What is kept can still be read."""
        self._native.stop()

    def __enter__(self) -> Watch:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def watch(
    fields: Fields | None = None,
    period: Duration = 1.0,
    keep: Duration = 60.0,
    *,
    gpus: Gpus | None = None,
    processes: bool = False,
) -> Watch:
    """Samples `fields` every `period` and remembers them for `keep`. Returns after the first sample.

    A duration is a number of seconds, a timedelta, or text such as "500ms".
    """
    task = _native.watch(gpus_text(gpus), fields_text(fields), processes, duration_text(period), duration_text(keep))
    return Watch(wait(task))
