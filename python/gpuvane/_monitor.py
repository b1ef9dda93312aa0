from __future__ import annotations

import atexit
import os
import sys

from . import _native
from ._calls import duration_text, fields_text, gpus_text, utf8, wait, warn

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from ._calls import Duration, Fields, Gpus
    from ._summary import Summary

_running: set[Run] = set()


class Run:
    """A monitor that is running, or has run, in this process."""

    def __init__(self, native: _native.Monitor) -> None:
        self._native = native
        self._phase = _native.BETWEEN_PHASES
        self._report: _native.Report | None = None
        self._summary: Summary | None = None
        _running.add(self)

    def phase(self, name: str) -> PhaseBlock:
        """Starts a phase, which lasts until the next one; or, in a `with`, until the block ends."""
        before = self._phase
        self._begin(_native.phase_name(utf8(name)))
        return PhaseBlock(lambda: self._begin(before))

    def stop(self) -> None:
        """Ends the run and completes its recording. In a forked child it does nothing."""
        if self._report is None and not self._native.is_inherited():
            self._report = wait(self._native.finish())
            _running.discard(self)
            warn(self._report.warnings())

    @property
    def summary(self) -> Summary:
        if self._summary is None:
            from ._summary import Summary

            if self._report is None:
                reason = "belongs to the parent process" if self._native.is_inherited() else "is still going on"
                raise _native.Error(f"this run {reason}; its summary is ready after its `with` block, or after stop()")
            self._summary = Summary(self._report)
        return self._summary

    def __enter__(self) -> Run:
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def _begin(self, phase: str) -> None:
        self._phase = phase
        self._native.mark(phase)


class PhaseBlock:
    """Goes back to the phase before when its `with` block ends."""

    def __init__(self, end: Callable[[], None]) -> None:
        self._end = end

    def __enter__(self) -> None:
        pass

    def __exit__(self, *exception: object) -> None:
        self._end()


def monitor(
    gpus: Gpus | None = None,
    interval: Duration = 1.0,
    output: str | os.PathLike[str] | None = None,
    *,
    fields: Fields | None = None,
    overwrite: bool = False,
    only_mine: bool = False,
    stacks: bool = True,
) -> Run:
    """Starts monitoring, and returns once the first sample has been taken. The run ends with its `with` block.

    `output` is the path of a recording, and `fields` are watched besides those of the summary. With `only_mine`,
    findings and checks cover only the GPUs that this process and its descendants use, and only their leaks.
    Those processes are watched as the job. Their Python stacks are read while a GPU waits, unless `stacks` is false.
    """
    path = b"" if output is None else os.fsencode(output)
    if output is not None and (not path or b"\0" in path):
        raise _native.InputError(f"output: {output!r} cannot name a file")
    command = os.fsencode(" ".join(sys.orig_argv) or "python") if only_mine else b""
    task = _native.monitor(
        gpus_text(gpus),
        fields_text(fields),
        duration_text(interval),
        path,
        overwrite,
        command,
        stacks,
        _driver_command(),
    )
    return Run(wait(task))


def _driver_command() -> list[bytes]:
    """The command of the process that calls NVML for a monitor. It is empty where there is no Python to start."""
    if getattr(sys, "frozen", False) or not os.path.basename(sys.executable or "").lower().startswith("python"):
        return []
    # Only the extension module is loaded, and no site packages, so that the process starts quickly.
    code = "import sys; sys.path[0:0] = sys.argv[1:]; import _native; _native.serve_driver()"
    words = [sys.executable, "-S", "-c", code, os.path.dirname(_native.__file__)]
    return [os.fsencode(word) for word in words]


def mark(name: str) -> None:
    """Starts a phase in every monitor of this process, and in a `gpuvane monitor` around it, if there are any."""
    phase = _native.phase_name(utf8(name))
    for run in list(_running):
        run._begin(phase)
    task = _native.post_mark(phase)
    if task is not None and not wait(task):
        warn([f"the monitor around this process did not take the mark {phase!r}"])


@atexit.register
def _complete_recordings() -> None:
    for run in list(_running):
        run.stop()
