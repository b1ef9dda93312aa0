from __future__ import annotations

import os

from . import _native
from ._calls import duration_text, list_text, wait, warn
from ._table import to_data_frame

TYPE_CHECKING = False
if TYPE_CHECKING:
    import pandas

    from ._calls import Duration, Fields
    from ._summary import Summary


class Recording:
    """A stored run: a recording, or a log."""

    def __init__(self, report: _native.Report, columns: _native.Columns, job: _native.PackedJob) -> None:
        from ._summary import Summary

        self.summary: Summary = Summary(report)
        self._columns = columns
        self._job = job

    def to_pandas(self) -> pandas.DataFrame:
        """A row for each GPU of each sample: time, elapsed_s, gpu, state, phase and the fields. Unknown is NaN."""
        return to_data_frame(self._columns)

    def job_to_pandas(self) -> pandas.DataFrame:
        """A row for each sample of the job: its CPU, host memory and limits. It is empty if no job was watched."""
        return to_data_frame(wait(self._job.tabulate(False)))

    def processes_to_pandas(self) -> pandas.DataFrame:
        """A row for each of the job's processes in each sample: its role, activity, line, CPU, I/O and memory."""
        return to_data_frame(wait(self._job.tabulate(True)))

    def __repr__(self) -> str:
        return f"<Recording of {self.summary.samples} samples of GPUs {[gpu.index for gpu in self.summary.gpus]}>"

    def _repr_html_(self) -> str:
        return self.summary._repr_html_()


def load(path: str | os.PathLike[str], *, columns: Fields = "", interval: Duration | None = None) -> Recording:
    """Reads whatever `gpuvane report` reads. Damage that it can read past gives a warning.

    `columns` says what each column of a log holds, and `interval` the time between samples, where the log does not.
    """
    name = os.fsencode(path)
    with open(path, "rb", buffering=0) as file:
        period = None if interval is None else duration_text(interval)
        report, table, job = wait(_native.load(file.fileno(), name, list_text(columns), period))
    warn(report.warnings())
    return Recording(report, table, job)
