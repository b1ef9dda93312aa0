"""The health functions of `dcgm_agent`.

A fault that one sample shows is judged by gpuvane's one verdict (src/model/health.h), which is asked about each field
by itself, as DCGM lists every fault and the verdict names only the worst. The other rules are about what has happened
lately: counters that rose, and Xid errors. A rule on a field that gpuvane does not read meets only injected values.
"""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from . import dcgm_errors as errors
from . import dcgm_fields as fields
from . import dcgm_structs, dcgmvalue
from ._connection import Connection, Handle, number
from ._engine import Entity, Watch, engine
from ._entities import cards_of, look_at_gpus
from .dcgm_structs import DCGMError

WARN: int = dcgm_structs.DCGM_HEALTH_RESULT_WARN
FAIL: int = dcgm_structs.DCGM_HEALTH_RESULT_FAIL

_LATELY_S = 60
_DEFAULT_PERIOD_US = 30_000_000
_DEFAULT_KEEP_S = 600.0

_PCIE_GBIT_PER_LANE = {1: 2.5, 2: 5, 3: 8, 4: 16, 5: 32, 6: 64}  # by generation
_PCIE_ERRORS_PER_GBIT = 1e-3  # the standard allows one bad bit in 10^12
_MOST_RETIRED_PAGES = 59
_MOST_DOUBLE_BIT_PAGES = 15
_MOST_CRC_ERRORS_PER_S = 100


class Fault(NamedTuple):
    result: int
    code: int
    message: str


class Incident(NamedTuple):
    gpu_id: int
    system: int
    fault: Fault


class Readings:
    """What one GPU has shown lately. Where samples were injected for that time, they stand in for the driver's."""

    def __init__(self, watch: Watch, gpu_id: int) -> None:
        self.gpu_id = gpu_id
        self._watch = watch
        self._entity: Entity = fields.DCGM_FE_GPU, gpu_id
        self._now_us = time.time_ns() // 1000
        self._start_us = self._now_us - _LATELY_S * 10**6

    def raw_latest(self, field_id: int) -> Any:
        samples = self._samples(field_id)
        return samples[-1][1] if samples else None

    def latest(self, field_id: int) -> Any:
        """None if it is unknown."""
        samples = self._samples(field_id)
        return samples[-1][1] if samples and not samples[-1][2] else None

    def events(self, field_id: int) -> set[int]:
        return {value for ts, value, is_blank in self._samples(field_id) if ts >= self._start_us and not is_blank}

    def rise(self, field_id: int) -> float:
        """How much a counter has risen in a minute."""
        known = [(ts, value) for ts, value, is_blank in self._samples(field_id) if not is_blank]
        if not known:
            return 0
        seconds = max((self._now_us - known[0][0]) / 1e6, _LATELY_S)
        return float(known[-1][1] - min(value for _, value in known)) * _LATELY_S / seconds

    def verdict(self, result: int, code: int, values: dict[int, Any]) -> Iterator[Fault]:
        known = {field_id: float(value) for field_id, value in values.items() if value is not None}
        if message := engine().cache.find_fault(self.gpu_id, known):
            yield Fault(result, code, message)

    def verdict_on(self, result: int, code: int, *field_ids: int) -> Iterator[Fault]:
        return self.verdict(result, code, {field_id: self.latest(field_id) for field_id in field_ids})

    def _samples(self, field_id: int) -> list[tuple[int, Any, bool]]:
        """Time, value and whether that is blank. The driver's begin with the last one from before, as a baseline."""
        injected = engine().cache.injected_history(self._entity, field_id)
        if recent := [row[3:] for row in injected if row[3] >= self._start_us]:
            return recent
        samples = [row[3:] for row in self._watch.history((*self._entity, field_id))]
        return samples[max(sum(ts < self._start_us for ts, _, _ in samples) - 1, 0) :]


_LINK = (
    fields.DCGM_FI_DEV_PCIE_LINK_WIDTH,
    fields.DCGM_FI_DEV_PCIE_MAX_LINK_WIDTH,
    fields.DCGM_FI_DEV_GPU_UTIL,
    fields.DCGM_FI_DEV_MEMORY_TEMP,
)


def _pcie(gpu: Readings) -> Iterator[Fault]:
    yield from gpu.verdict_on(WARN, errors.DCGM_FR_PCIE_WIDTH, *_LINK)
    gbit = _PCIE_GBIT_PER_LANE.get(gpu.latest(fields.DCGM_FI_DEV_PCIE_LINK_GEN))
    lanes = gpu.latest(fields.DCGM_FI_DEV_PCIE_LINK_WIDTH)
    if gbit and lanes:
        allowed = math.ceil(gbit * _PCIE_ERRORS_PER_GBIT * _LATELY_S * lanes)
        if (replays := gpu.rise(fields.DCGM_FI_DEV_PCIE_REPLAY_COUNTER)) > allowed:
            message = f"{replays:.0f} PCIe packets a minute were sent again, where {allowed} are normal"
            yield Fault(WARN, errors.DCGM_FR_PCI_REPLAY_RATE, f"{message}; have its slot and riser checked")


_MEMORY_VERDICTS = {
    fields.DCGM_FI_DEV_ROW_REMAP_FAILURE: (FAIL, errors.DCGM_FR_ROW_REMAP_FAILURE),
    fields.DCGM_FI_DEV_ECC_DBE_VOL_TOTAL: (FAIL, errors.DCGM_FR_VOLATILE_DBE_DETECTED),
    fields.DCGM_FI_DEV_ROW_REMAP_PENDING: (WARN, errors.DCGM_FR_PENDING_ROW_REMAP),
    fields.DCGM_FI_DEV_RETIRED_PENDING: (WARN, errors.DCGM_FR_PENDING_PAGE_RETIREMENTS),
}
_MEMORY_XIDS = {
    48: Fault(FAIL, errors.DCGM_FR_VOLATILE_DBE_DETECTED, "an uncorrected memory error (Xid 48); have the GPU reset"),
    64: Fault(FAIL, errors.DCGM_FR_ROW_REMAP_FAILURE, "faulty memory was not replaced (Xid 64); have the GPU reset"),
    94: Fault(WARN, errors.DCGM_FR_CONTAINED_ERROR, "a memory error ended one program (Xid 94); start that again"),
    95: Fault(FAIL, errors.DCGM_FR_UNCONTAINED_ERROR, "a memory error hit all programs (Xid 95); have the GPU reset"),
}


def _memory(gpu: Readings) -> Iterator[Fault]:
    for field_id, (result, code) in _MEMORY_VERDICTS.items():
        yield from gpu.verdict_on(result, code, field_id)
    yield from (_MEMORY_XIDS[xid] for xid in sorted(gpu.events(fields.DCGM_FI_DEV_XID_ERRORS) & set(_MEMORY_XIDS)))
    if gpu.latest(fields.DCGM_FI_DEV_MEMORY_UNREPAIRABLE):
        yield Fault(FAIL, errors.DCGM_FR_FAULTY_MEMORY, "its memory cannot be repaired; have the GPU replaced")
    double_bit = gpu.latest(fields.DCGM_FI_DEV_RETIRED_DBE) or 0
    pages = double_bit + (gpu.latest(fields.DCGM_FI_DEV_RETIRED_SBE) or 0)
    if pages > _MOST_RETIRED_PAGES:
        yield Fault(FAIL, errors.DCGM_FR_RETIRED_PAGES_LIMIT, f"{pages} pages are retired; have the GPU replaced")
    elif double_bit > _MOST_DOUBLE_BIT_PAGES and gpu.rise(fields.DCGM_FI_DEV_RETIRED_DBE):
        message = f"{double_bit} pages are retired for double-bit errors, and more follow; have the GPU replaced"
        yield Fault(FAIL, errors.DCGM_FR_RETIRED_PAGES_DBE_LIMIT, message)


def _inforom(gpu: Readings) -> Iterator[Fault]:
    if gpu.latest(fields.DCGM_FI_DEV_INFOROM_VALID) == 0:
        yield Fault(WARN, errors.DCGM_FR_CORRUPT_INFOROM, "its InfoROM is corrupt")


def _slowdown(gpu: Readings, code: int, reasons: int) -> Iterator[Fault]:
    bits = (gpu.latest(fields.DCGM_FI_DEV_CLOCKS_EVENT_REASONS) or 0) & reasons
    load = gpu.latest(fields.DCGM_FI_DEV_GPU_UTIL)
    return gpu.verdict(WARN, code, {fields.DCGM_FI_DEV_CLOCKS_EVENT_REASONS: bits, fields.DCGM_FI_DEV_GPU_UTIL: load})


def _thermal(gpu: Readings) -> Iterator[Fault]:
    reasons = fields.DCGM_CLOCKS_EVENT_REASON_HW_THERMAL
    # The general bit comes with the power brake's too, and then says nothing about heat.
    if not (gpu.latest(fields.DCGM_FI_DEV_CLOCKS_EVENT_REASONS) or 0) & fields.DCGM_CLOCKS_EVENT_REASON_HW_POWER_BRAKE:
        reasons |= fields.DCGM_CLOCKS_EVENT_REASON_HW_SLOWDOWN
    yield from _slowdown(gpu, errors.DCGM_FR_CLOCKS_EVENT_THERMAL, reasons)
    if gpu.rise(fields.DCGM_FI_DEV_THERMAL_VIOLATION):
        yield Fault(
            WARN, errors.DCGM_FR_CLOCKS_EVENT_THERMAL, "heat has held its clocks down; have its cooling checked"
        )


def _power(gpu: Readings) -> Iterator[Fault]:
    yield from _slowdown(gpu, errors.DCGM_FR_CLOCKS_EVENT_POWER, fields.DCGM_CLOCKS_EVENT_REASON_HW_POWER_BRAKE)
    if gpu.rise(fields.DCGM_FI_DEV_POWER_VIOLATION):
        message = "the power limit has held its clocks down, which is usual under full load"
        yield Fault(WARN, errors.DCGM_FR_CLOCKS_EVENT_POWER, message)
    if gpu.raw_latest(fields.DCGM_FI_DEV_POWER_USAGE) == dcgmvalue.DCGM_FP64_BLANK:
        yield Fault(WARN, errors.DCGM_FR_POWER_UNREADABLE, "the driver fails to read its power")


_NVLINK_RETRIES = {
    fields.DCGM_FI_DEV_NVLINK_CRC_FLIT_ERROR_COUNT_TOTAL: "flow-control checksum errors",
    fields.DCGM_FI_DEV_NVLINK_CRC_DATA_ERROR_COUNT_TOTAL: "data checksum errors",
    fields.DCGM_FI_DEV_NVLINK_REPLAY_ERROR_COUNT_TOTAL: "replays",
}
_NVLINK_FAILURES = {
    fields.DCGM_FI_DEV_NVLINK_RECOVERY_ERROR_COUNT_TOTAL: "had to be recovered",
    fields.DCGM_FI_DEV_NVLINK_RECOVERY_EVENT_TOTAL: "had to be recovered",
    fields.DCGM_FI_DEV_NVLINK_RX_PACKET_MALFORMED_TOTAL: "got malformed packets",
    fields.DCGM_FI_DEV_NVLINK_RX_PACKET_DROPPED_TOTAL: "dropped packets",
    fields.DCGM_FI_DEV_NVLINK_RX_ERROR_TOTAL: "got faulty packets",
    fields.DCGM_FI_DEV_NVLINK_RX_REMOTE_ERROR_TOTAL: "got packets that were marked as faulty",
    fields.DCGM_FI_DEV_NVLINK_RX_GENERAL_ERROR_TOTAL: "got packets with faulty headers",
    fields.DCGM_FI_DEV_NVLINK_RX_SYMBOL_ERROR_TOTAL: "got faulty symbols",
    fields.DCGM_FI_DEV_NVLINK_INTEGRITY_ERROR_TOTAL: "lost its integrity",
    fields.DCGM_FI_DEV_NVLINK_EFFECTIVE_ERROR_TOTAL: "had errors that were not corrected",
    fields.DCGM_FI_DEV_NVLINK_ECC_ERROR_TOTAL: "had ECC errors",
}
# The highest rates of bad bits that are normal. The driver writes "none" as 15 in 10^255.
_NVLINK_ERROR_RATES = {
    fields.DCGM_FI_DEV_NVLINK_EFFECTIVE_BER_RAW: (1e-12, errors.DCGM_FR_NVLINK_EFFECTIVE_BER_THRESHOLD),
    fields.DCGM_FI_DEV_NVLINK_SYMBOL_BER_RAW: (15e-255, errors.DCGM_FR_NVLINK_SYMBOL_BER_THRESHOLD),
}


def _nvlink(gpu: Readings) -> Iterator[Fault]:
    fabric = gpu.latest(fields.DCGM_FI_DEV_FABRIC_MANAGER_STATUS)
    if fabric == dcgm_structs.DcgmFMStatusInProgress:
        yield Fault(WARN, errors.DCGM_FR_FABRIC_PROBE_STATE, "its fabric's state is In Progress")
    elif fabric not in (None, dcgm_structs.DcgmFMStatusNotSupported, dcgm_structs.DcgmFMStatusSuccess):
        yield Fault(FAIL, errors.DCGM_FR_FABRIC_PROBE_STATE, f"it has not joined its fabric (state {fabric})")
    for field_id, what in _NVLINK_FAILURES.items():
        if gpu.rise(field_id):
            yield Fault(FAIL, errors.DCGM_FR_NVLINK_ERROR_CRITICAL, f"an NVLink {what}")
    for field_id, (highest, code) in _NVLINK_ERROR_RATES.items():
        raw = gpu.latest(field_id) or 0  # four bits of digits above a byte of negative exponent
        if (rate := float(f"{raw >> 8 & 0xF}e-{raw & 0xFF}")) > highest:
            yield Fault(FAIL, code, f"its NVLinks have a bit error rate of {rate:g}")
    for field_id, what in _NVLINK_RETRIES.items():
        count = gpu.rise(field_id)
        message = f"its NVLinks have {math.ceil(count)} {what} a minute"
        if count >= _MOST_CRC_ERRORS_PER_S * _LATELY_S:
            yield Fault(FAIL, errors.DCGM_FR_NVLINK_CRC_ERROR_THRESHOLD, message)
        elif count:
            yield Fault(WARN, errors.DCGM_FR_NVLINK_ERROR_THRESHOLD, message)


_RECOVERY_ACTIONS = {
    1: (FAIL, errors.DCGM_FR_GPU_RECOVERY_RESET, "it takes no work until then"),
    2: (FAIL, errors.DCGM_FR_GPU_RECOVERY_REBOOT, "the system may be inconsistent until then"),
    3: (WARN, errors.DCGM_FR_GPU_RECOVERY_DRAIN_P2P, "the driver decides once peer-to-peer traffic has quiesced"),
    4: (FAIL, errors.DCGM_FR_GPU_RECOVERY_DRAIN_RESET, "it has reduced capacity, so drain it first"),
}


def _driver(gpu: Readings) -> Iterator[Fault]:
    action = gpu.latest(fields.DCGM_FI_DEV_GPU_RECOVERY_ACTION)
    result, code, note = _RECOVERY_ACTIONS.get(action, _RECOVERY_ACTIONS[1])
    for fault in gpu.verdict_on(result, code, fields.DCGM_FI_DEV_GPU_RECOVERY_ACTION):
        yield fault._replace(message=f"{fault.message} (recovery action {action}: {note})")


class System(NamedTuple):
    check: Callable[[Readings], Iterator[Fault]]
    field_ids: list[int]


_SLOWDOWN = fields.DCGM_FI_DEV_CLOCKS_EVENT_REASONS, fields.DCGM_FI_DEV_GPU_UTIL
_RETIRED = fields.DCGM_FI_DEV_RETIRED_SBE, fields.DCGM_FI_DEV_RETIRED_DBE
_SYSTEMS = {
    dcgm_structs.DCGM_HEALTH_WATCH_PCIE: System(
        _pcie, [*_LINK, fields.DCGM_FI_DEV_PCIE_LINK_GEN, fields.DCGM_FI_DEV_PCIE_REPLAY_COUNTER]
    ),
    dcgm_structs.DCGM_HEALTH_WATCH_NVLINK: System(
        _nvlink, [*_NVLINK_RETRIES, *_NVLINK_FAILURES, *_NVLINK_ERROR_RATES, fields.DCGM_FI_DEV_FABRIC_MANAGER_STATUS]
    ),
    dcgm_structs.DCGM_HEALTH_WATCH_MEM: System(
        _memory, [*_MEMORY_VERDICTS, *_RETIRED, fields.DCGM_FI_DEV_XID_ERRORS, fields.DCGM_FI_DEV_MEMORY_UNREPAIRABLE]
    ),
    dcgm_structs.DCGM_HEALTH_WATCH_INFOROM: System(_inforom, [fields.DCGM_FI_DEV_INFOROM_VALID]),
    dcgm_structs.DCGM_HEALTH_WATCH_THERMAL: System(_thermal, [*_SLOWDOWN, fields.DCGM_FI_DEV_THERMAL_VIOLATION]),
    dcgm_structs.DCGM_HEALTH_WATCH_POWER: System(
        _power, [*_SLOWDOWN, fields.DCGM_FI_DEV_POWER_VIOLATION, fields.DCGM_FI_DEV_POWER_USAGE]
    ),
    dcgm_structs.DCGM_HEALTH_WATCH_DRIVER: System(_driver, [fields.DCGM_FI_DEV_GPU_RECOVERY_ACTION]),
}

_OUTAGES = {
    "lost": Fault(FAIL, errors.DCGM_FR_FALLEN_OFF_BUS, "the driver has lost it"),
    "unresponsive": Fault(FAIL, errors.DCGM_FR_NVML_API, "the driver does not answer for it"),
}
# DCGM 4 files these under no one system, when all are watched.
_OF_THE_WHOLE_GPU = errors.DCGM_FR_CONTAINED_ERROR, errors.DCGM_FR_UNCONTAINED_ERROR


def _faults(watch: Watch, gpu_id: int, systems: int) -> Iterator[Incident]:
    readings = Readings(watch, gpu_id)
    for bit, system in _SYSTEMS.items():
        for fault in system.check(readings) if systems & bit else ():
            is_whole = systems == dcgm_structs.DCGM_HEALTH_WATCH_ALL and fault.code in _OF_THE_WHOLE_GPU
            yield Incident(gpu_id, systems if is_whole else bit, fault)


def incidents(connection: Connection, group_id: Handle) -> list[Incident]:
    """Reads the group's GPUs now, so that the answer does not depend on the watch's period."""
    cards, key = cards_of(connection.group(group_id).entities), (number(group_id), "health")
    systems = connection.health_systems.get(number(group_id), 0)
    if not systems or not cards:
        return []
    watch = connection.watches[key]
    if watch.entities == cards:
        watch.update()
    else:
        watch = connection.watches[key] = watch.moved_to(cards)
    found: list[Incident] = []
    for gpu in look_at_gpus([gpu_id for _, gpu_id in cards]):
        if gpu.state in _OUTAGES:
            found.append(Incident(gpu.index, dcgm_structs.DCGM_HEALTH_WATCH_DRIVER, _OUTAGES[gpu.state]))
        elif gpu.state == "ok":
            found += _faults(watch, gpu.index, systems)
    return found


def dcgmHealthSet(dcgm_handle: Handle, groupId: Handle, systems: int) -> int:
    return dcgmHealthSet_v2(dcgm_handle, groupId, systems, _DEFAULT_PERIOD_US, _DEFAULT_KEEP_S)


def dcgmHealthSet_v2(
    dcgm_handle: Handle, groupId: Handle, systems: int, updateInterval: float, maxKeepAge: float
) -> int:
    connection, key = Connection.of(dcgm_handle), (number(groupId), "health")
    cards = cards_of(connection.group(groupId).entities)
    if systems:
        field_ids = {field for bit, system in _SYSTEMS.items() if systems & bit for field in system.field_ids}
        connection.watches[key] = Watch(cards, field_ids, updateInterval, int(maxKeepAge), 0)
    else:
        connection.watches.pop(key, None)
    connection.health_systems[number(groupId)] = systems
    return 0


def dcgmHealthGet(dcgm_handle: Handle, groupId: Handle) -> int:
    connection = Connection.of(dcgm_handle)
    connection.group(groupId)
    return connection.health_systems.get(number(groupId), 0)


def dcgmHealthCheck(
    dcgm_handle: Handle, groupId: Handle, version: int = dcgm_structs.dcgmHealthResponse_version5
) -> Any:
    if version not in (dcgm_structs.dcgmHealthResponse_version4, dcgm_structs.dcgmHealthResponse_version5):
        raise DCGMError(dcgm_structs.DCGM_ST_VER_MISMATCH, "a health response has version 4 or 5")
    found = incidents(Connection.of(dcgm_handle), groupId)
    response = getattr(dcgm_structs, f"c_dcgmHealthResponse_v{version >> 24}")(version)
    response.overallHealth = max((incident.fault.result for incident in found), default=0)
    response.incidentCount = min(len(found), len(response.incidents))
    for slot, (gpu_id, system, fault) in zip(response.incidents, found, strict=False):
        slot.system, slot.health, slot.entityInfo = system, fault.result, (fields.DCGM_FE_GPU, gpu_id)
        slot.error.code, slot.error.msg = fault.code, f"GPU {gpu_id}: {fault.message}"
    return response
