"""NVIDIA's Python bindings as a reference. The field ids, metric ids and structs all come from them."""

import math
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from .compare import Reading, Readings, describe_instance, instance_field

MIB = 1 << 20
ALL_LINKS = 0xFFFFFFFF
GPM_WINDOW_S = 0.11
PROCESS_WINDOW_S = 1

# field: (NVML_FI_DEV_…, NVML's units in one of gpuvane's)
FIELD_VALUES = {
    "memory_temperature_c": ("MEMORY_TEMP", 1),
    "power_instant_w": ("POWER_INSTANT", 1e3),
    "recovery_action": ("GET_GPU_RECOVERY_ACTION", 1),
    "ecc_mode": ("ECC_CURRENT", 1),
    "pcie_correctable_errors": ("PCIE_COUNT_CORRECTABLE_ERRORS", 1),
    "nvlink_tx_mib": ("NVLINK_THROUGHPUT_DATA_TX", 1024),
    "nvlink_rx_mib": ("NVLINK_THROUGHPUT_DATA_RX", 1024),
    "nvlink_flit_errors": ("NVLINK_CRC_FLIT_ERROR_COUNT_TOTAL", 1),
    "nvlink_data_errors": ("NVLINK_CRC_DATA_ERROR_COUNT_TOTAL", 1),
    "nvlink_replay_errors": ("NVLINK_REPLAY_ERROR_COUNT_TOTAL", 1),
    "nvlink_recovery_errors": ("NVLINK_RECOVERY_ERROR_COUNT_TOTAL", 1),
    "retired_pages_single_bit": ("RETIRED_SBE", 1),
    "retired_pages_double_bit": ("RETIRED_DBE", 1),
    "power_violation_s": ("PERF_POLICY_POWER", 1e9),
    "thermal_violation_s": ("PERF_POLICY_THERMAL", 1e9),
    "sync_boost_violation_s": ("PERF_POLICY_SYNC_BOOST", 1e9),
    "board_limit_violation_s": ("PERF_POLICY_BOARD_LIMIT", 1e9),
    "low_utilization_violation_s": ("PERF_POLICY_LOW_UTILIZATION", 1e9),
    "reliability_violation_s": ("PERF_POLICY_RELIABILITY", 1e9),
}

# the end of a field's name: NVML_MEMORY_LOCATION_…
ECC_LOCATIONS = {
    "dram": "DRAM",
    "sram": "SRAM",
    "l1": "L1_CACHE",
    "l2": "L2_CACHE",
    "register": "REGISTER_FILE",
    "texture": "TEXTURE_MEMORY",
    "cbu": "CBU",
}

# field: NVML_GPM_METRIC_…
GPM_METRICS = {
    "graphics_active_percent": "GRAPHICS_UTIL",
    "sm_active_percent": "SM_UTIL",
    "sm_occupancy_percent": "SM_OCCUPANCY",
    "tensor_active_percent": "ANY_TENSOR_UTIL",
    "dram_active_percent": "DRAM_BW_UTIL",
    "fp64_active_percent": "FP64_UTIL",
    "fp32_active_percent": "FP32_UTIL",
    "fp16_active_percent": "FP16_UTIL",
    "integer_active_percent": "INTEGER_UTIL",
    "tensor_imma_active_percent": "IMMA_TENSOR_UTIL",
    "tensor_hmma_active_percent": "HMMA_TENSOR_UTIL",
    "tensor_dfma_active_percent": "DFMA_TENSOR_UTIL",
    "pcie_tx_mean_mib_per_s": "PCIE_TX_PER_SEC",
    "pcie_rx_mean_mib_per_s": "PCIE_RX_PER_SEC",
    "nvlink_tx_mib_per_s": "NVLINK_TOTAL_TX_PER_SEC",
    "nvlink_rx_mib_per_s": "NVLINK_TOTAL_RX_PER_SEC",
}


def direct_calls(nv: Any, gpu: Any) -> dict[str, Callable[[], Reading]]:
    """Prefers a field's own call to the batch that gpuvane asks for, so that the two cannot share a mistake."""

    def memory() -> Any:
        try:
            return nv.nvmlDeviceGetMemoryInfo(gpu, nv.nvmlMemory_v2)
        except nv.NVMLError_FunctionNotFound:
            return nv.nvmlDeviceGetMemoryInfo(gpu)

    def ecc(kind: str, span: str, location: str = "") -> Callable[[], Reading]:
        arguments = getattr(nv, f"NVML_MEMORY_ERROR_TYPE_{kind}"), getattr(nv, f"NVML_{span}_ECC")
        if location:
            place = getattr(nv, f"NVML_MEMORY_LOCATION_{location}")
            return lambda: nv.nvmlDeviceGetMemoryErrorCounter(gpu, *arguments, place)
        return lambda: nv.nvmlDeviceGetTotalEccErrors(gpu, *arguments)

    def threshold(kind: str) -> Callable[[], Reading]:
        return lambda: nv.nvmlDeviceGetTemperatureThreshold(gpu, getattr(nv, f"NVML_TEMPERATURE_THRESHOLD_{kind}"))

    def is_licensed() -> Reading:
        found = nv.nvmlDeviceGetGridLicensableFeatures(gpu)
        return float(any(f.featureState for f in found.gridLicensableFeatures[: found.licensableFeaturesCount]))

    return {
        "name": lambda: nv.nvmlDeviceGetName(gpu),
        "uuid": lambda: nv.nvmlDeviceGetUUID(gpu),
        "pci": lambda: nv.nvmlDeviceGetPciInfo(gpu).busId[4:].lower(),
        "utilization_percent": lambda: nv.nvmlDeviceGetUtilizationRates(gpu).gpu,
        "memory_busy_percent": lambda: nv.nvmlDeviceGetUtilizationRates(gpu).memory,
        "memory_used_mib": lambda: memory().used / MIB,
        "memory_total_mib": lambda: memory().total / MIB,
        "memory_free_mib": lambda: memory().free / MIB,
        "memory_reserved_mib": lambda: nv.nvmlDeviceGetMemoryInfo(gpu, nv.nvmlMemory_v2).reserved / MIB,
        "temperature_c": lambda: nv.nvmlDeviceGetTemperature(gpu, nv.NVML_TEMPERATURE_GPU),
        "power_w": lambda: nv.nvmlDeviceGetPowerUsage(gpu) / 1e3,
        "power_limit_w": lambda: nv.nvmlDeviceGetEnforcedPowerLimit(gpu) / 1e3,
        "energy_j": lambda: nv.nvmlDeviceGetTotalEnergyConsumption(gpu) / 1e3,
        "clock_mhz": lambda: nv.nvmlDeviceGetClockInfo(gpu, nv.NVML_CLOCK_SM),
        "memory_clock_mhz": lambda: nv.nvmlDeviceGetClockInfo(gpu, nv.NVML_CLOCK_MEM),
        "video_clock_mhz": lambda: nv.nvmlDeviceGetClockInfo(gpu, nv.NVML_CLOCK_VIDEO),
        "max_clock_mhz": lambda: nv.nvmlDeviceGetMaxClockInfo(gpu, nv.NVML_CLOCK_SM),
        "max_memory_clock_mhz": lambda: nv.nvmlDeviceGetMaxClockInfo(gpu, nv.NVML_CLOCK_MEM),
        "performance_state": lambda: nv.nvmlDeviceGetPerformanceState(gpu),
        "throttle_reasons": lambda: nv.nvmlDeviceGetCurrentClocksThrottleReasons(gpu),
        "fan_percent": lambda: nv.nvmlDeviceGetFanSpeed(gpu),
        "encoder_percent": lambda: nv.nvmlDeviceGetEncoderUtilization(gpu)[0],
        "decoder_percent": lambda: nv.nvmlDeviceGetDecoderUtilization(gpu)[0],
        "pcie_tx_mib_per_s": lambda: nv.nvmlDeviceGetPcieThroughput(gpu, nv.NVML_PCIE_UTIL_TX_BYTES) / 1024,
        "pcie_rx_mib_per_s": lambda: nv.nvmlDeviceGetPcieThroughput(gpu, nv.NVML_PCIE_UTIL_RX_BYTES) / 1024,
        "pcie_generation": lambda: nv.nvmlDeviceGetCurrPcieLinkGeneration(gpu),
        "pcie_lanes": lambda: nv.nvmlDeviceGetCurrPcieLinkWidth(gpu),
        "pcie_max_generation": lambda: nv.nvmlDeviceGetMaxPcieLinkGeneration(gpu),
        "pcie_max_lanes": lambda: nv.nvmlDeviceGetMaxPcieLinkWidth(gpu),
        "pcie_replays": lambda: nv.nvmlDeviceGetPcieReplayCounter(gpu),
        "compute_mode": lambda: nv.nvmlDeviceGetComputeMode(gpu),
        "persistence_mode": lambda: nv.nvmlDeviceGetPersistenceMode(gpu),
        "mig_mode": lambda: nv.nvmlDeviceGetMigMode(gpu)[0],
        "vgpu_licensed": is_licensed,
        "bar1_total_mib": lambda: nv.nvmlDeviceGetBAR1MemoryInfo(gpu).bar1Total / MIB,
        "bar1_used_mib": lambda: nv.nvmlDeviceGetBAR1MemoryInfo(gpu).bar1Used / MIB,
        "slowdown_temperature_c": threshold("SLOWDOWN"),
        "shutdown_temperature_c": threshold("SHUTDOWN"),
        "requested_power_limit_w": lambda: nv.nvmlDeviceGetPowerManagementLimit(gpu) / 1e3,
        "min_power_limit_w": lambda: nv.nvmlDeviceGetPowerManagementLimitConstraints(gpu)[0] / 1e3,
        "max_power_limit_w": lambda: nv.nvmlDeviceGetPowerManagementLimitConstraints(gpu)[1] / 1e3,
        "default_power_limit_w": lambda: nv.nvmlDeviceGetPowerManagementDefaultLimit(gpu) / 1e3,
        "temperature_margin_c": lambda: nv.nvmlDeviceGetMarginTemperature(gpu),
        "display_active": lambda: nv.nvmlDeviceGetDisplayActive(gpu),
        "encoder_sessions": lambda: nv.nvmlDeviceGetEncoderStats(gpu)[0],
        "encoder_fps": lambda: nv.nvmlDeviceGetEncoderStats(gpu)[1],
        "encoder_latency_us": lambda: nv.nvmlDeviceGetEncoderStats(gpu)[2],
        "ecc_corrected_errors": ecc("CORRECTED", "VOLATILE"),
        "ecc_uncorrected_errors": ecc("UNCORRECTED", "VOLATILE"),
        "ecc_lifetime_corrected_errors": ecc("CORRECTED", "AGGREGATE"),
        "ecc_lifetime_uncorrected_errors": ecc("UNCORRECTED", "AGGREGATE"),
        **{
            f"ecc_{prefix}{kind.lower()}_{ending}": ecc(kind, span, location)
            for ending, location in ECC_LOCATIONS.items()
            for prefix, span in [("", "VOLATILE"), ("lifetime_", "AGGREGATE")]
            for kind in ["CORRECTED", "UNCORRECTED"]
            if (location, kind) != ("CBU", "CORRECTED")
        },
        "retired_pages_pending": lambda: nv.nvmlDeviceGetRetiredPagesPendingStatus(gpu),
        "remapped_rows_correctable": lambda: nv.nvmlDeviceGetRemappedRows(gpu)[0],
        "remapped_rows_uncorrectable": lambda: nv.nvmlDeviceGetRemappedRows(gpu)[1],
        "remapped_rows_pending": lambda: nv.nvmlDeviceGetRemappedRows(gpu)[2],
        "remapped_rows_failure": lambda: nv.nvmlDeviceGetRemappedRows(gpu)[3],
    }


class Nvml:
    def __init__(self, pynvml: Any) -> None:
        self._nv = pynvml
        pynvml.nvmlInit()

    def gpus(self) -> dict[int, Any]:
        """The handles that this user may have, by index."""
        indices = range(self._nv.nvmlDeviceGetCount())
        return {i: gpu for i in indices if (gpu := self.attempt(self._nv.nvmlDeviceGetHandleByIndex, i))}

    def attempt(self, call: Callable[..., Any], *arguments: object) -> Any:
        try:
            return call(*arguments)
        except self._nv.NVMLError:
            return None

    def read(self) -> dict[int, Readings]:
        gpus = self.gpus()
        profiles = self.profiles(gpus)
        return {
            index: {**self.sensors(gpu), **self.processes(gpu), **self.instances(gpu), **profiles[index]}
            for index, gpu in gpus.items()
        }

    def readers(self, gpu: Any) -> dict[str, Callable[[], Reading]]:
        """For each field, a function that makes its one call."""

        def field_value(name: str, divisor: float) -> Reading:
            number = self._field_value(gpu, name)
            return None if number is None else number / divisor

        batched = {field: partial(field_value, *row) for field, row in FIELD_VALUES.items()}
        return {**direct_calls(self._nv, gpu), **batched}

    def sensors(self, gpu: Any) -> Readings:
        return {field: self.attempt(read) for field, read in self.readers(gpu).items()}

    def processes(self, gpu: Any) -> Readings:
        # Only with privileges does a MIG card list its instances' processes.
        listed = [process for device in self._mig_devices(gpu) for process in self._clients(device, "Compute")]
        listed += self._clients(gpu, "Compute", "Graphics", "MPSCompute")
        memory = {process.pid: process.usedGpuMemory for process in listed}
        return {
            "pids": " ".join(map(str, sorted(memory))),
            "process_memory_mib": sum(used for used in memory.values() if used is not None) / MIB,
            "process_utilization_percent": self.attempt(self._process_load, gpu, set(memory)) if memory else None,
        }

    def instances(self, gpu: Any) -> Readings:
        nv = self._nv
        devices = self._mig_devices(gpu)
        ids = [(nv.nvmlDeviceGetGpuInstanceId(device), nv.nvmlDeviceGetComputeInstanceId(device)) for device in devices]
        first = [self.attempt(self._gpm_sample, gpu, gpu_instance) for gpu_instance, _ in ids]
        if any(first):
            time.sleep(GPM_WINDOW_S)
        readings: Readings = {}
        names = []
        for device, (gpu_instance, compute_instance), sample in zip(devices, ids, first, strict=True):
            calls = direct_calls(nv, device)
            for field in ("memory_used_mib", "memory_total_mib"):
                readings[instance_field(gpu_instance, compute_instance, field)] = self.attempt(calls[field])
            metrics = (sample and self.attempt(self._gpm_metrics, gpu, sample, gpu_instance)) or {}
            field = "sm_active_percent"
            readings[instance_field(gpu_instance, compute_instance, field)] = metrics.get(field)
            profile = nv.nvmlDeviceGetName(device).partition(" MIG ")[2]
            pids = [process.pid for process in self._clients(device, "Compute")]
            names.append(describe_instance(nv.nvmlDeviceGetUUID(device), profile, pids))
        return {"instances": ", ".join(names), **readings}

    def profiles(self, gpus: dict[int, Any]) -> dict[int, Readings]:
        """The GPM metrics of all cards over one window."""
        first = {index: self.attempt(self._gpm_sample, gpu) for index, gpu in gpus.items()}
        if any(first.values()):
            time.sleep(GPM_WINDOW_S)
        return {
            index: (first[index] and self.attempt(self._gpm_metrics, gpu, first[index])) or dict.fromkeys(GPM_METRICS)
            for index, gpu in gpus.items()
        }

    def _clients(self, device: Any, *kinds: str) -> list[Any]:
        # Unlike the bindings' default, _v2 exists and has one layout in every driver since R470.
        lists = [getattr(self._nv, f"nvmlDeviceGet{kind}RunningProcesses_v2") for kind in kinds]
        return [process for call in lists for process in self.attempt(call, device) or []]

    def _mig_devices(self, gpu: Any) -> list[Any]:
        slots = range(self.attempt(self._nv.nvmlDeviceGetMaxMigDeviceCount, gpu) or 0)
        return [found for i in slots if (found := self.attempt(self._nv.nvmlDeviceGetMigDeviceHandleByIndex, gpu, i))]

    def _process_load(self, gpu: Any, pids: set[int]) -> float:
        try:
            samples = self._nv.nvmlDeviceGetProcessUtilization(gpu, int((time.time() - PROCESS_WINDOW_S) * 1e6))
        except self._nv.NVMLError_NotFound:
            return 0
        latest = {sample.pid: sample.smUtil for sample in sorted(samples, key=lambda sample: sample.timeStamp)}
        return float(sum(latest.get(pid, 0) for pid in pids))

    def _field_value(self, gpu: Any, name: str) -> float | None:
        scope = ALL_LINKS if "THROUGHPUT" in name else 0
        (entry,) = self._nv.nvmlDeviceGetFieldValues(gpu, [(getattr(self._nv, f"NVML_FI_DEV_{name}"), scope)])
        if entry.nvmlReturn != self._nv.NVML_SUCCESS:
            return None
        # All of these are integers, though some drivers leave their type at 0, which means double.
        narrow = entry.valueType in (self._nv.NVML_VALUE_TYPE_UNSIGNED_INT, self._nv.NVML_VALUE_TYPE_SIGNED_INT)
        return float(entry.value.uiVal if narrow else entry.value.ullVal)

    def _gpm_sample(self, gpu: Any, gpu_instance: int | None = None) -> Any:
        nv, sample = self._nv, self._nv.nvmlGpmSampleAlloc()
        return (
            nv.nvmlGpmSampleGet(gpu, sample)
            if gpu_instance is None
            else nv.nvmlGpmMigSampleGet(gpu, gpu_instance, sample)
        )

    def _gpm_metrics(self, gpu: Any, first: Any, gpu_instance: int | None = None) -> Readings:
        nv = self._nv
        query = nv.c_nvmlGpmMetricsGet_t(
            nv.NVML_GPM_METRICS_GET_VERSION, len(GPM_METRICS), first, self._gpm_sample(gpu, gpu_instance)
        )
        entries = dict(zip(GPM_METRICS, query.metrics, strict=False))
        for field, entry in entries.items():
            entry.metricId = getattr(nv, f"NVML_GPM_METRIC_{GPM_METRICS[field]}")
        nv.nvmlGpmMetricsGet(query)
        return {
            field: entry.value if entry.nvmlReturn == nv.NVML_SUCCESS and math.isfinite(entry.value) else None
            for field, entry in entries.items()
        }
