"""The functions of `dcgm_agent` that sum up what some GPUs did during a job, or during the life of a process.

The figures of each GPU are gathered in a dictionary under the names of the structs' members. A figure that is missing
from it becomes a blank.
"""

from __future__ import annotations

import ctypes
import time
from dataclasses import dataclass
from statistics import fmean
from typing import Any, NamedTuple, TypeAlias

from . import dcgm_fields as fields
from . import dcgm_structs, dcgmvalue
from ._connection import Connection, Handle, number
from ._engine import Entity, Watch
from ._entities import cards_of
from ._health import incidents
from ._values import integral
from .dcgm_structs import DCGMError

Figures: TypeAlias = dict[str, Any]

_DEFAULT_PERIOD_US = 1_000_000
_DEFAULT_KEEP_S = 3600
_MIB = 1 << 20

_GAUGES = {
    "powerUsage": fields.DCGM_FI_DEV_POWER_USAGE,
    "smUtilization": fields.DCGM_FI_DEV_GPU_UTIL,
    "memoryUtilization": fields.DCGM_FI_DEV_MEM_COPY_UTIL,
    "smClock": fields.DCGM_FI_DEV_SM_CLOCK,
    "memoryClock": fields.DCGM_FI_DEV_MEM_CLOCK,
}
# With what the field's unit is divided by: the times are nanoseconds in the fields, and microseconds here.
_COUNTERS = {
    "energyConsumed": (fields.DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION, 1),
    "pcieReplays": (fields.DCGM_FI_DEV_PCIE_REPLAY_COUNTER, 1),
    "eccSingleBit": (fields.DCGM_FI_DEV_ECC_SBE_VOL_TOTAL, 1),
    "eccDoubleBit": (fields.DCGM_FI_DEV_ECC_DBE_VOL_TOTAL, 1),
    "powerViolationTime": (fields.DCGM_FI_DEV_POWER_VIOLATION, 1000),
    "thermalViolationTime": (fields.DCGM_FI_DEV_THERMAL_VIOLATION, 1000),
    "reliabilityViolationTime": (fields.DCGM_FI_DEV_RELIABILITY_VIOLATION, 1000),
    "boardLimitViolationTime": (fields.DCGM_FI_DEV_BOARD_LIMIT_VIOLATION, 1000),
    "lowUtilizationTime": (fields.DCGM_FI_DEV_LOW_UTIL_VIOLATION, 1000),
    "syncBoostTime": (fields.DCGM_FI_DEV_SYNC_BOOST_VIOLATION, 1000),
}
_PROCESS_LISTS = {"Compute": fields.DCGM_FI_DEV_COMPUTE_PIDS, "Graphics": fields.DCGM_FI_DEV_GRAPHICS_PIDS}
_FIELD_IDS = [
    *_GAUGES.values(),
    *(field_id for field_id, _ in _COUNTERS.values()),
    *_PROCESS_LISTS.values(),
    fields.DCGM_FI_DEV_FB_USED,
    fields.DCGM_FI_DEV_XID_ERRORS,
]


class Span(NamedTuple):
    """The samples of one GPU between two times, in microseconds."""

    watch: Watch
    gpu: Entity
    start: int
    end: float = float("inf")

    def points(self, field_id: int) -> list[tuple[int, Any]]:
        rows = self.watch.history((*self.gpu, field_id))
        return [row[3:5] for row in rows if self.start <= row[3] <= self.end and not row[5]]

    def values(self, field_id: int) -> list[Any]:
        return [value for _, value in self.points(field_id)]

    def loads(self, field_id: int) -> dict[int, float | None]:
        """The mean load of each process on a list."""
        samples: dict[int, list[float]] = {}
        for pid, _, load in self.values(field_id):
            samples.setdefault(pid, []).extend([load] if load >= 0 else [])
        return {pid: fmean(loads) if loads else None for pid, loads in samples.items()}


def _measure(span: Span, first_counts: dict[int, Any]) -> Figures:
    figures: Figures = {"gpuId": span.gpu[1]}
    for name, field_id in _GAUGES.items():
        if values := span.values(field_id):
            figures[name] = min(values), max(values), fmean(values)
    for name, (field_id, divisor) in _COUNTERS.items():
        counts = ([first_counts[field_id]] if field_id in first_counts else []) + span.values(field_id)
        # A counter that has fallen was started again by the driver, and what it had counted is lost.
        if len(counts) > 1 and (rise := counts[-1] - counts[0]) >= 0:
            figures[name] = rise // divisor
    watts = span.points(fields.DCGM_FI_DEV_POWER_USAGE)
    if "energyConsumed" not in figures and len(watts) > 1 and watts[0][0] == span.start:
        figures["energyConsumed"] = round(integral(watts) / 1000)
    figures["xidCriticalErrorsTs"] = [ts for ts, _ in span.points(fields.DCGM_FI_DEV_XID_ERRORS)]
    return figures


def _with_health(connection: Connection, group_id: int, gpus: list[Figures]) -> list[Figures]:
    if connection.health_systems.get(group_id):
        found = incidents(connection, group_id)
        for gpu in gpus:
            gpu["systems"] = [(each.system, each.fault.result) for each in found if each.gpu_id == gpu["gpuId"]]
            gpu["overallHealth"] = max((result for _, result in gpu["systems"]), default=0)
    return gpus


def _combine(name: str, values: list[Any]) -> Any:
    if name in _GAUGES:
        lows, highs, means = zip(*values, strict=True)
        if name == "powerUsage":
            return sum(lows), sum(highs), sum(means)
        return min(lows), max(highs), fmean(means)
    if name in _COUNTERS:
        return sum(values)
    if isinstance(values[0], list):
        return list(dict.fromkeys(item for items in values for item in items))
    if name == "processUtilization":
        return max(values)
    if name == "endTime" and 0 in values:
        return 0
    return min(values) if name == "startTime" else max(values)


def _summarize(gpus: list[Figures]) -> Figures:
    """Has only the figures that every GPU has, since a sum over some of them would mislead."""
    names = [name for name in gpus[0] if name != "gpuId" and all(name in gpu for gpu in gpus)]
    return {name: _combine(name, [gpu[name] for gpu in gpus]) for name in names}


_BLANKS = {
    ctypes.c_int32: dcgmvalue.DCGM_INT32_BLANK,
    ctypes.c_uint32: dcgmvalue.DCGM_INT32_BLANK,
    ctypes.c_int64: dcgmvalue.DCGM_INT64_BLANK,
    ctypes.c_double: dcgmvalue.DCGM_FP64_BLANK,
}
_LENGTHS = {
    "xidCriticalErrorsTs": "numXidCriticalErrors",
    "computePids": "numComputePids",
    "graphicsPids": "numGraphicsPids",
    "otherComputePids": "numOtherComputePids",
    "otherGraphicsPids": "numOtherGraphicsPids",
    "systems": "incidentCount",
}


def _fill(struct: Any, figures: Figures) -> None:
    for name, kind in struct._fields_:
        if name in _LENGTHS:
            items = figures.get(name, [])[: kind._length_]
            getattr(struct, name)[: len(items)] = items
            setattr(struct, _LENGTHS[name], len(items))
        elif kind not in _BLANKS:
            members = [member for member, _ in kind._fields_]
            _fill(getattr(struct, name), dict(zip(members, figures.get(name, ()), strict=False)))
        elif name not in _LENGTHS.values():
            value = figures.get(name, _BLANKS[kind])
            setattr(struct, name, value if kind is ctypes.c_double else round(value))


def _fill_gpus(info: Any, gpus: list[Figures]) -> Any:
    info.numGpus = min(len(gpus), len(info.gpus))
    for slot, figures in zip(info.gpus, gpus, strict=False):
        _fill(slot, figures)
    _fill(info.summary, _summarize(gpus))
    return info


def _process_load(pid: int, load: float | None) -> tuple[int, float, float]:
    """The driver's share of memory traffic for each process is not read."""
    return pid, dcgmvalue.DCGM_FP64_BLANK if load is None else load, dcgmvalue.DCGM_FP64_BLANK


def dcgmWatchJobFields(
    dcgm_handle: Handle, groupId: Handle, updateFreq: float, maxKeepAge: float, maxKeepSamples: int
) -> int:
    connection = Connection.of(dcgm_handle)
    watch = Watch(cards_of(connection.group(groupId).entities), _FIELD_IDS, updateFreq, maxKeepAge, maxKeepSamples)
    connection.watches[number(groupId), "statistics"] = watch
    return 0


dcgmWatchPidFields = dcgmWatchJobFields


def _fresh_watch(connection: Connection, cards: list[Entity]) -> Watch | None:
    for (_, purpose), watch in list(connection.watches.items()):
        if purpose == "statistics" and set(cards) <= set(watch.entities):
            watch.update()
            return watch
    return None


def _last_poll(watch: Watch, gpu: Entity) -> int:
    return next(row[3] for row in watch.latest() if row[:3] == (*gpu, fields.DCGM_FI_DEV_GPU_UTIL))


@dataclass
class Job:
    group_id: int
    spans: list[Span]  # empty once it has stopped, so that it keeps no watch going
    first_counts: dict[int, dict[int, Any]]  # by GPU and field; they outlast the samples that the watch keeps
    gpus: list[Figures]

    def measure(self, connection: Connection) -> list[Figures]:
        if self.spans:
            self.spans[0].watch.update()
            self.gpus = _with_health(connection, self.group_id, list(map(self._measure_gpu, self.spans)))
        return self.gpus

    def _measure_gpu(self, span: Span) -> Figures:
        figures = _measure(span, self.first_counts[span.gpu[1]])
        figures |= {"startTime": span.start, "endTime": time.time_ns() // 1000}
        for kind, field_id in _PROCESS_LISTS.items():
            figures[f"{kind.lower()}Pids"] = [_process_load(*item) for item in span.loads(field_id).items()]
        if used := span.values(fields.DCGM_FI_DEV_FB_USED):
            figures["maxGpuMemoryUsed"] = max(used) * _MIB
        return figures


def _job(connection: Connection, job_id: str) -> Job:
    if job_id not in connection.jobs:
        raise DCGMError(dcgm_structs.DCGM_ST_NO_DATA, f"this handle has no job {job_id!r}")
    return connection.jobs[job_id]


def dcgmJobStartStats(dcgm_handle: Handle, groupId: Handle, jobid: str) -> int:
    """Without an earlier dcgmWatchJobFields, the job has a watch of its own."""
    connection = Connection.of(dcgm_handle)
    if jobid in connection.jobs:
        raise DCGMError(dcgm_structs.DCGM_ST_DUPLICATE_KEY, f"there already is a job {jobid!r}")
    if not (cards := cards_of(connection.group(groupId).entities)):
        raise DCGMError(dcgm_structs.DCGM_ST_GROUP_IS_EMPTY)
    watch = _fresh_watch(connection, cards) or Watch(cards, _FIELD_IDS, _DEFAULT_PERIOD_US, _DEFAULT_KEEP_S, 0)
    known = [row for row in watch.latest() if not row[5]]
    first_counts = {gpu[1]: {row[2]: row[4] for row in known if row[:2] == gpu} for gpu in cards}
    spans = [Span(watch, gpu, _last_poll(watch, gpu)) for gpu in cards]
    connection.jobs[jobid] = Job(number(groupId), spans, first_counts, [])
    return 0


def dcgmJobStopStats(dcgm_handle: Handle, jobid: str) -> int:
    connection = Connection.of(dcgm_handle)
    job = _job(connection, jobid)
    job.measure(connection)
    job.spans = []
    return 0


def dcgmJobGetStats(dcgm_handle: Handle, jobid: str) -> Any:
    connection = Connection.of(dcgm_handle)
    info = dcgm_structs.c_dcgmJobInfo_v3(dcgm_structs.dcgmJobInfo_version3)
    return _fill_gpus(info, _job(connection, jobid).measure(connection))


def dcgmJobRemove(dcgm_handle: Handle, jobid: str) -> int:
    connection = Connection.of(dcgm_handle)
    _job(connection, jobid)
    del connection.jobs[jobid]
    return 0


def dcgmJobRemoveAll(dcgm_handle: Handle) -> int:
    Connection.of(dcgm_handle).jobs.clear()
    return 0


def _measure_process(watch: Watch, gpu: Entity, pid: int) -> Figures | None:
    everything = Span(watch, gpu, 0)
    own = [point for field_id in _PROCESS_LISTS.values() for point in everything.points(field_id) if point[1][0] == pid]
    if not own:
        return None
    # The processes of one poll have times a microsecond apart, from that of the poll on.
    polls = [row[3] for row in watch.history((*gpu, fields.DCGM_FI_DEV_GPU_UTIL))]
    first, last = min(ts for ts, _ in own), max(ts for ts, _ in own)
    start = max((ts for ts in polls if ts <= first), default=first)
    is_running = last >= _last_poll(watch, gpu)
    span = Span(watch, gpu, start, float("inf") if is_running else last)

    figures = _measure(span, {}) | {"startTime": start, "endTime": 0 if is_running else last}
    loads = [load for _, (_, _, load) in own if load >= 0]
    figures["processUtilization"] = _process_load(pid, fmean(loads) if loads else None)
    if sizes := [size for _, (_, size, _) in own if not dcgmvalue.DCGM_INT64_IS_BLANK(size)]:
        figures["maxGpuMemoryUsed"] = max(sizes)
    for kind, field_id in _PROCESS_LISTS.items():
        figures[f"other{kind}Pids"] = [other for other in span.loads(field_id) if other != pid]
    return figures


def dcgmGetPidInfo(dcgm_handle: Handle, groupId: Handle, pid: int) -> Any:
    connection = Connection.of(dcgm_handle)
    cards = cards_of(connection.group(groupId).entities)
    if (watch := _fresh_watch(connection, cards)) is None:
        raise DCGMError(dcgm_structs.DCGM_ST_NOT_WATCHED, "call WatchPidFields before the process starts")
    gpus = [figures for gpu in cards if (figures := _measure_process(watch, gpu, pid))]
    if not gpus:
        raise DCGMError(dcgm_structs.DCGM_ST_NO_DATA, f"process {pid} has not been seen on these GPUs")
    info = dcgm_structs.c_dcgmPidInfo_v2(dcgm_structs.dcgmPidInfo_version2, pid)
    return _fill_gpus(info, _with_health(connection, number(groupId), gpus))
