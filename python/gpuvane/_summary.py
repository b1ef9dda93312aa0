"""The summary of a run. The names are those of `gpuvane report --format json`."""

from __future__ import annotations

import base64
import dataclasses
import json
from dataclasses import dataclass
from datetime import datetime
from typing import Any, TypeVar

from . import _native
from ._calls import warn
from ._metrics import summary_metrics

T = TypeVar("T")

_MOST_LINES_IN_TEXT = 3


class CheckFailed(AssertionError):
    """A check on a summary tripped, or could not be made."""


@dataclass(frozen=True)
class Stats:
    """Statistics of one field's known samples. If there are none, all but the count are None."""

    count: int
    mean: float | None
    min: float | None
    max: float | None
    p50: float | None
    p95: float | None


@dataclass(frozen=True)
class GpuSummary:
    index: int
    uuid: str | None
    name: str | None
    vendor: str | None
    stats: dict[str, Stats]
    energy_j: float | None
    leak_verdict: str  # "leak", "none", "too_short", "hidden" or "unknown"
    notes: dict[str, str]


@dataclass(frozen=True)
class PhaseGpu:
    index: int
    mean_utilization_percent: float | None
    max_memory_used_mib: float | None
    energy_j: float | None


@dataclass(frozen=True)
class Phase:
    """All the stretches of a run that have one name."""

    name: str
    times: int
    duration_s: float
    samples: int
    gpus: list[PhaseGpu]


@dataclass(frozen=True)
class JobProcess:
    """What one process took of the host during the run. The times running and queued are its main thread's."""

    pid: int
    parent: int
    name: str | None
    command: str | None
    role: str  # "rank", "loader_worker", "launcher" or "other"
    rank: int | None
    cpu_s: float | None
    kernel_s: float | None
    running_s: float | None
    queued_s: float | None
    running_percent: float | None
    queued_percent: float | None
    activity_percent: dict[str, float]  # the share of the samples in which it was "running", in "poll", and so on
    read_mib: float | None
    written_mib: float | None
    disk_read_mib: float | None
    max_resident_mib: float | None
    max_proportional_mib: float | None
    notes: dict[str, str]


@dataclass(frozen=True)
class JobSummary:
    """The host's side of a job. A limit that is not set is None, and noted as "not_supported"."""

    processes: list[JobProcess]
    process_count: int
    cpu_s: float | None
    allowed_cores: float | None
    cpu_limit_cores: float | None
    throttled_s: float | None
    max_proportional_mib: float | None
    memory_limit_mib: float | None
    min_memory_left_mib: float | None
    max_shm_used_mib: float | None
    shm_total_mib: float | None
    oom_kills: float | None
    host_oom_kills: float | None
    why_no_stacks: str | None
    notes: dict[str, str]


@dataclass(frozen=True)
class StackFrame:
    """A line of Python."""

    file: str
    line: int
    function: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line} in {self.function}"


@dataclass(frozen=True)
class ProcessStack:
    pid: int
    rank: int | None
    frames: list[StackFrame]  # innermost first


@dataclass(frozen=True)
class Finding:
    kind: str
    severity: str  # "critical", "warning" or "info"
    gpu: int | None  # None if it is about no one card
    start: datetime | None
    end: datetime | None
    message: str
    evidence: str | None
    advice: str | None
    details: dict[str, Any]  # what only some kinds have, such as "pid" and "rate_mib_per_min"

    @property
    def cause(self) -> str | None:
        """The cause in a word, such as "loader_cpu" or "host_oom", for the kinds that have one."""
        return self.details.get("cause")

    @property
    def explanation(self) -> str | None:
        """The cause in sentences, if it is known."""
        return self.details.get("explanation")

    @property
    def where(self) -> StackFrame | None:
        """The line of your own code that is at fault, if it is known."""
        where = self.details.get("where")
        return _build(StackFrame, where) if where else None

    @property
    def suspect_ranks(self) -> list[int]:
        """The ranks that the others wait for, in a hang."""
        return list(self.details.get("suspect_ranks", []))

    @property
    def stacks(self) -> list[ProcessStack]:
        """Where each rank stood, in a hang."""
        return [
            _build(ProcessStack, stack, frames=[_build(StackFrame, frame) for frame in stack["frames"]])
            for stack in self.details.get("stacks", [])
        ]


def _build(kind: type[T], members: dict[str, Any], **converted: object) -> T:
    names = [field.name for field in dataclasses.fields(kind)]  # type: ignore[arg-type]
    return kind(**{name: converted[name] if name in converted else members[name] for name in names})


def _time(text: str | None) -> datetime | None:
    return datetime.fromisoformat(text.replace("Z", "+00:00")) if text else None


def _gpu(members: dict[str, Any]) -> GpuSummary:
    return _build(GpuSummary, members, stats={name: _build(Stats, stats) for name, stats in members["stats"].items()})


def _phase(members: dict[str, Any]) -> Phase:
    return _build(Phase, members, gpus=[_build(PhaseGpu, gpu) for gpu in members["gpus"]])


def _job(members: dict[str, Any]) -> JobSummary:
    return _build(JobSummary, members, processes=[_build(JobProcess, process) for process in members["processes"]])


def parse_finding(members: dict[str, Any]) -> Finding:
    details = {key: value for key, value in members.items() if key not in Finding.__dataclass_fields__}
    return _build(Finding, members, start=_time(members["start"]), end=_time(members["end"]), details=details)


def describe_finding(finding: Finding) -> str:
    """A finding in one paragraph, for a log."""
    parts = [finding.message, finding.explanation]
    where = finding.where
    if where and f":{where.line} in {where.function}" not in finding.message:
        parts.append(f"At {where}")
    # The message of a leak names its line. The line that ran out of memory is seldom one that holds it.
    if finding.kind == "died" and (lines := finding.details.get("memory_lines")):
        held = (f"{line['mib']:.0f} MiB from {_build(StackFrame, line)}" for line in lines[:_MOST_LINES_IN_TEXT])
        parts.append(f"Live tensors: {'; '.join(held)}")
    sentences = (part if part.endswith(".") else f"{part}." for part in [*parts, finding.advice] if part)
    place = "" if finding.gpu is None else f" on GPU {finding.gpu}"
    return f"{finding.kind}{place} ({finding.severity}): {' '.join(sentences)}"


class Summary:
    """Statistics, energy, phases and findings. It prints as Markdown, and shows in a notebook with its charts."""

    def __init__(self, report: _native.Report) -> None:
        self._report = report
        members = self.to_dict()
        self.start: datetime | None = _time(members["start"])
        self.end: datetime | None = _time(members["end"])
        self.duration_s: float | None = members["duration_s"]
        self.samples: int = members["samples"]
        self.missed_ticks: int = members["missed_ticks"]
        self.gpus: list[GpuSummary] = [_gpu(gpu) for gpu in members["gpus"]]
        self.phases: dict[str, Phase] = {phase["name"]: _phase(phase) for phase in members["phases"]}
        self.job: JobSummary | None = _job(members["job"]) if "job" in members else None
        self.findings: list[Finding] = [parse_finding(finding) for finding in members["findings"]]

    @property
    def energy_j(self) -> float | None:
        """The energy of all the GPUs together, or None if it is unknown for any of them."""
        known = [gpu.energy_j for gpu in self.gpus if gpu.energy_j is not None]
        return sum(known) if known and len(known) == len(self.gpus) else None

    def check(self, *checks: str) -> None:
        """Raises CheckFailed if a check of `--fail-on`, such as "memory_leak" or "max_memory>70G", trips.

        A check on something unknown fails too. One that passes for lack of evidence gives a warning.
        """
        __tracebackhide__ = True  # pytest then shows the test's own line
        tripped, unknown, doubts = self._report.check(",".join(checks))
        warn(doubts)
        if tripped or unknown:
            raise CheckFailed("\n".join(tripped + unknown))

    def to_dict(self) -> dict[str, Any]:
        """The object that `gpuvane report --format json` prints."""
        document: dict[str, Any] = json.loads(self._report.json())
        return document

    def to_metrics(self, prefix: str = "gpuvane/") -> dict[str, float]:
        """The figures as a flat dict, with keys that wandb, MLflow and TensorBoard accept. Unknowns are left out."""
        return summary_metrics(self, prefix)

    def to_html(self) -> str:
        """The page that `gpuvane report --format html` writes."""
        return self._report.html()

    def __repr__(self) -> str:
        return self._report.markdown()

    def _repr_html_(self) -> str:
        # As an image, the charts' styles cannot leak into the notebook.
        charts = base64.b64encode(self._report.svg().encode()).decode()
        image = f'<img alt="Charts of the run" style="max-width: 100%" src="data:image/svg+xml;base64,{charts}">'
        return f"<div>{self._report.tables_html()}{image}</div>"
