"""A stand-in for `nvidia-smi --query-gpu`, over pynvml. tests/sim checks its cells against the real program's."""

import importlib
import math
import sys
from collections.abc import Callable
from typing import Any


def columns(nv: Any, gpu: Any) -> dict[str, Callable[[], object]]:
    def field(identifier: int) -> Any:
        (entry,) = nv.nvmlDeviceGetFieldValues(gpu, [identifier])
        if entry.nvmlReturn:
            raise nv.NVMLError(entry.nvmlReturn)
        return entry.value.uiVal

    def memory(part: str) -> str:
        has_v2 = hasattr(nv.nvmlLib, "nvmlDeviceGetMemoryInfo_v2") or part == "reserved"
        size = getattr(nv.nvmlDeviceGetMemoryInfo(gpu, nv.nvmlMemory_v2 if has_v2 else None), part)
        return f"{math.ceil(size / (1 << 20))} MiB"

    def watts(milliwatts: int) -> str:
        return f"{milliwatts / 1000:.2f} W"

    def violation(policy: int) -> str:
        return f"{nv.nvmlDeviceGetViolationStatus(gpu, policy).violationTime // 1000} us"

    no_yes = ["No", "Yes"]
    return {
        "index": lambda: nv.nvmlDeviceGetIndex(gpu),
        "name": lambda: nv.nvmlDeviceGetName(gpu),
        "uuid": lambda: nv.nvmlDeviceGetUUID(gpu),
        "pci.device_id": lambda: f"0x{nv.nvmlDeviceGetPciInfo(gpu).pciDeviceId:08X}",
        "compute_cap": lambda: "{}.{}".format(*nv.nvmlDeviceGetCudaComputeCapability(gpu)),
        "mig.mode.current": lambda: ["Disabled", "Enabled"][nv.nvmlDeviceGetMigMode(gpu)[0]],
        "memory.total": lambda: memory("total"),
        "memory.reserved": lambda: memory("reserved"),
        "memory.used": lambda: memory("used"),
        "memory.free": lambda: memory("free"),
        "utilization.gpu": lambda: f"{nv.nvmlDeviceGetUtilizationRates(gpu).gpu} %",
        "utilization.memory": lambda: f"{nv.nvmlDeviceGetUtilizationRates(gpu).memory} %",
        "utilization.encoder": lambda: f"{nv.nvmlDeviceGetEncoderUtilization(gpu)[0]} %",
        "utilization.decoder": lambda: f"{nv.nvmlDeviceGetDecoderUtilization(gpu)[0]} %",
        "fan.speed": lambda: f"{nv.nvmlDeviceGetFanSpeed(gpu)} %",
        "temperature.gpu": lambda: nv.nvmlDeviceGetTemperature(gpu, nv.NVML_TEMPERATURE_GPU),
        "temperature.memory": lambda: field(nv.NVML_FI_DEV_MEMORY_TEMP),
        "power.draw": lambda: watts(nv.nvmlDeviceGetPowerUsage(gpu)),
        "power.draw.average": lambda: watts(field(nv.NVML_FI_DEV_POWER_AVERAGE)),
        "power.draw.instant": lambda: watts(field(nv.NVML_FI_DEV_POWER_INSTANT)),
        "enforced.power.limit": lambda: watts(nv.nvmlDeviceGetEnforcedPowerLimit(gpu)),
        "power.default_limit": lambda: watts(nv.nvmlDeviceGetPowerManagementDefaultLimit(gpu)),
        "power.min_limit": lambda: watts(nv.nvmlDeviceGetPowerManagementLimitConstraints(gpu)[0]),
        "power.max_limit": lambda: watts(nv.nvmlDeviceGetPowerManagementLimitConstraints(gpu)[1]),
        "clocks.max.sm": lambda: f"{nv.nvmlDeviceGetMaxClockInfo(gpu, nv.NVML_CLOCK_SM)} MHz",
        "clocks.max.memory": lambda: f"{nv.nvmlDeviceGetMaxClockInfo(gpu, nv.NVML_CLOCK_MEM)} MHz",
        "clocks.current.sm": lambda: f"{nv.nvmlDeviceGetClockInfo(gpu, nv.NVML_CLOCK_SM)} MHz",
        "clocks.current.memory": lambda: f"{nv.nvmlDeviceGetClockInfo(gpu, nv.NVML_CLOCK_MEM)} MHz",
        "clocks.current.video": lambda: f"{nv.nvmlDeviceGetClockInfo(gpu, nv.NVML_CLOCK_VIDEO)} MHz",
        "pstate": lambda: f"P{nv.nvmlDeviceGetPerformanceState(gpu)}",
        "clocks_event_reasons.active": lambda: f"0x{nv.nvmlDeviceGetCurrentClocksThrottleReasons(gpu):016X}",
        "clocks_event_reasons_counters.sw_power_cap": lambda: violation(nv.NVML_PERF_POLICY_POWER),
        "clocks_event_reasons_counters.sync_boost": lambda: violation(nv.NVML_PERF_POLICY_SYNC_BOOST),
        "pcie.link.gen.current": lambda: nv.nvmlDeviceGetCurrPcieLinkGeneration(gpu),
        "pcie.link.gen.max": lambda: nv.nvmlDeviceGetMaxPcieLinkGeneration(gpu),
        "pcie.link.width.current": lambda: nv.nvmlDeviceGetCurrPcieLinkWidth(gpu),
        "pcie.link.width.max": lambda: nv.nvmlDeviceGetMaxPcieLinkWidth(gpu),
        "ecc.errors.corrected.volatile.total": lambda: nv.nvmlDeviceGetTotalEccErrors(gpu, 0, 0),
        "ecc.errors.uncorrected.volatile.total": lambda: nv.nvmlDeviceGetTotalEccErrors(gpu, 1, 0),
        "ecc.errors.corrected.aggregate.total": lambda: nv.nvmlDeviceGetTotalEccErrors(gpu, 0, 1),
        "ecc.errors.uncorrected.aggregate.total": lambda: nv.nvmlDeviceGetTotalEccErrors(gpu, 1, 1),
        "retired_pages.single_bit_ecc.count": lambda: len(nv.nvmlDeviceGetRetiredPages(gpu, 0)),
        "retired_pages.double_bit.count": lambda: len(nv.nvmlDeviceGetRetiredPages(gpu, 1)),
        "retired_pages.pending": lambda: no_yes[nv.nvmlDeviceGetRetiredPagesPendingStatus(gpu)],
        "remapped_rows.correctable": lambda: nv.nvmlDeviceGetRemappedRows(gpu)[0],
        "remapped_rows.uncorrectable": lambda: nv.nvmlDeviceGetRemappedRows(gpu)[1],
        "remapped_rows.pending": lambda: no_yes[nv.nvmlDeviceGetRemappedRows(gpu)[2]],
        "remapped_rows.failure": lambda: no_yes[nv.nvmlDeviceGetRemappedRows(gpu)[3]],
    }


def query(nv: Any, index: int) -> dict[str, str]:
    """Every cell of one GPU."""
    cells = {}
    for name, read in columns(nv, nv.nvmlDeviceGetHandleByIndex(index)).items():
        try:
            cells[name] = str(read())
        except nv.NVMLError:
            cells[name] = "[N/A]"
    return cells


def main(request: str) -> None:
    if request == "--help-query-gpu":
        print(*(f'"{name}"' for name in columns(None, None)), sep="\n")
        return
    nv = importlib.import_module("pynvml")
    nv.nvmlInit()
    for index in range(nv.nvmlDeviceGetCount()):
        cells = query(nv, index)
        print(", ".join(cells[name] for name in request.removeprefix("--query-gpu=").split(",")))


if __name__ == "__main__":
    main(sys.argv[1])
