from __future__ import annotations

import atexit
import os
import sys

from . import _native
from ._calls import duration_text, fields_text, gpus_text, utf8, wait, warn

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeAlias

    from ._calls import Duration, Fields, Gpus
    from ._node_client import SharedMonitor
    from ._summary import Summary

    # The arguments of _native.MonitorOptions, with text in place of bytes so that they can be sent as JSON.
    Settings: TypeAlias = dict[str, Any]
    # The figures of the latest sample, and the JSON of each critical finding that is new since the last call.
    Progress: TypeAlias = tuple[dict[str, float], list[str]]

_running: set[Run] = set()


class OwnMonitor:
    """A monitor whose threads are in this process."""

    def __init__(self, settings: Settings) -> None:
        self._native = wait(_native.monitor(native_options(settings)))
        self.output: str = settings["output"]
        self.is_inherited = self._native.is_inherited
        self.mark = self._native.mark
        self.probe_access = [os.fsdecode(text) for text in self._native.probe_access()]

    def take_progress(self) -> Progress:
        from ._metrics import frame_metrics

        frame, alerts = self._native.take_progress()
        return frame_metrics(frame), alerts

    def last_sampled(self) -> float:
        """In seconds since 1970. Like take_progress(), it needs `tracks_progress`."""
        frame, _ = self._native.take_progress()
        return frame.time_us() / 1e6 if frame else 0

    def finish(self, last_error: str) -> list[str]:
        """Returns the run's warnings."""
        self._report = wait(self._native.finish(last_error))
        return self._report.warnings()

    def report(self) -> _native.Report:
        return self._report


class Run:
    """A monitor that is running, or has run, for this process."""

    def __init__(self, monitor: OwnMonitor | SharedMonitor) -> None:
        self._monitor = monitor
        self._phase = _native.BETWEEN_PHASES
        self._has_ended = False
        self._summary: Summary | None = None
        self._detach_probe: Callable[[BaseException | None], str] | None = None
        if monitor.probe_access:
            from ._probe import attach_probe

            self._detach_probe = attach_probe(*monitor.probe_access)
        _running.add(self)

    @property
    def output(self) -> str | None:
        """The path of the recording. Under torchrun, each node but the first adds its number to the name."""
        return self._monitor.output or None

    def phase(self, name: str) -> PhaseBlock:
        """Starts a phase, which lasts until the next one; or, in a `with`, until the block ends."""
        before = self._phase
        self._begin(_native.phase_name(utf8(name)))
        return PhaseBlock(lambda: self._begin(before))

    def stop(self) -> None:
        """Ends the run and completes its recording. In a forked child it does nothing."""
        self._end(None)

    @property
    def summary(self) -> Summary:
        if self._summary is None:
            from ._summary import Summary

            if not self._has_ended:
                reason = "belongs to the parent process" if self._monitor.is_inherited() else "is still going on"
                raise _native.Error(f"this run {reason}; its summary is ready after its `with` block, or after stop()")
            self._summary = Summary(self._monitor.report())
        return self._summary

    def __enter__(self) -> Run:
        return self

    def __exit__(self, *exception: object) -> None:
        self._end(next((each for each in exception if isinstance(each, BaseException)), None))

    def _end(self, error: BaseException | None) -> None:
        if not self._has_ended and not self._monitor.is_inherited():
            warnings = self._monitor.finish(self._detach_probe(error) if self._detach_probe else "")
            self._has_ended = True
            _running.discard(self)
            warn(warnings)

    def _begin(self, phase: str) -> None:
        self._phase = phase
        self._monitor.mark(phase)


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
    probe: bool = False,
    per_node: bool | None = None,
) -> Run:
    """Starts monitoring, and returns once the first sample has been taken. The run ends with its `with` block.

    `output` is the path of a recording, and `fields` are watched besides those of the summary. With `only_mine`,
    findings and checks cover only the GPUs that this process and its descendants use, and only their leaks.
    Those processes are watched as the job. Their Python stacks are read while a GPU waits, unless `stacks` is false.
    `probe` looks inside PyTorch or JAX, in this process and in those that it starts during the run. With it,
    an exception that ends the block is explained by a `died` finding.

    With `per_node`, the ranks that torchrun has started on a node share one run, whose job is all of them. That is the
    default if there is an `output`.
    """
    settings = make_settings(gpus, interval, output, fields, overwrite, only_mine, stacks, probe=probe)
    return start(settings, per_node=output is not None if per_node is None else per_node)


def make_settings(
    gpus: Gpus | None = None,
    interval: Duration = 1.0,
    output: str | os.PathLike[str] | None = None,
    fields: Fields | None = None,
    overwrite: bool = False,
    only_mine: bool = False,
    stacks: bool = True,
    tracks_progress: bool = False,
    probe: bool = False,
) -> Settings:
    """Raises InputError for a bad argument."""
    path = "" if output is None else os.fsdecode(output)
    if output is not None and (not path or "\0" in path):
        raise _native.InputError(f"output: {output!r} cannot name a file")
    settings = {
        "gpus": gpus_text(gpus),
        "fields": fields_text(fields),
        "interval": duration_text(interval),
        "output": path,
        "overwrite": overwrite,
        "command": (" ".join(sys.orig_argv) or "python") if only_mine else "",
        "stacks": stacks,
        "tracks_progress": tracks_progress,
        "probe": probe,
    }
    native_options(settings)
    return settings


def native_options(settings: Settings) -> _native.MonitorOptions:
    encoded: Settings = {name: os.fsencode(settings[name]) for name in ("output", "command")}
    return _native.MonitorOptions(**(settings | encoded), driver_command=_driver_command())


def start(settings: Settings, *, per_node: bool) -> Run:
    if per_node and is_under_torchrun():
        from ._node_client import join_node

        return Run(join_node(settings))
    return Run(OwnMonitor(settings))


def is_under_torchrun() -> bool:
    is_rank = all(os.environ.get(name, "").isdecimal() for name in ("RANK", "LOCAL_RANK"))
    return is_rank and ("LOCAL_WORLD_SIZE" in os.environ or "TORCHELASTIC_RUN_ID" in os.environ)


def can_start_python() -> bool:
    return not getattr(sys, "frozen", False) and os.path.basename(sys.executable or "").lower().startswith("python")


def _driver_command() -> list[bytes]:
    """The command of the process that calls NVML for a monitor. It is empty where there is no Python to start."""
    if not can_start_python():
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
