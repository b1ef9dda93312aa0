"""The rules of nvml.h, and the driver quirks that the simulator reproduces."""

import ctypes
import os
import struct
import time

import pytest

pytestmark = pytest.mark.quick_driver

MIB = 1 << 20
TWO_PROCESSES = {"process": [{"pid": 101, "memory_mib": 1}, {"pid": 202, "memory_mib": 2}]}


def first_gpu(sim, *gpus, **options):
    sim.load(*gpus, **options)
    nvml = sim.pynvml()
    return nvml, nvml.nvmlDeviceGetHandleByIndex(0)


def test_calls_need_init_and_init_is_counted(sim):
    nvml = sim.pynvml()
    nvml.nvmlInit()
    nvml.nvmlShutdown()
    assert nvml.nvmlDeviceGetCount() == 1
    nvml.nvmlShutdown()
    with pytest.raises(nvml.NVMLError_Uninitialized):
        nvml.nvmlDeviceGetCount()
    assert sim.calls() == {"nvmlInitWithFlags": 2, "nvmlShutdown": 2, "nvmlDeviceGetCount_v2": 2}


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_has_to_initialize_again(sim):
    library = sim.pynvml().nvmlLib
    if (child := os.fork()) == 0:
        os._exit(library.nvmlDeviceGetCount_v2(ctypes.byref(ctypes.c_uint())))
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 1  # UNINITIALIZED


def test_bad_arguments_are_refused(sim):
    nvml, gpu = first_gpu(sim, "h100")
    with pytest.raises(nvml.NVMLError_InvalidArgument):
        nvml.nvmlDeviceGetHandleByIndex(1)
    with pytest.raises(nvml.NVMLError_InvalidArgument):
        nvml.nvmlDeviceGetPowerUsage(None)
    with pytest.raises(nvml.NVMLError_ArgumentVersionMismatch):
        nvml.nvmlDeviceGetMemoryInfo(gpu, version=2)
    assert nvml.nvmlLib.nvmlDeviceGetName(gpu, ctypes.create_string_buffer(8), 8) == nvml.NVML_ERROR_INSUFFICIENT_SIZE


def test_the_first_memory_call_counts_the_reserve_as_used(sim):
    nvml, gpu = first_gpu(sim, {"memory_mib": 1000})
    old, new = nvml.nvmlDeviceGetMemoryInfo(gpu), nvml.nvmlDeviceGetMemoryInfo(gpu, nvml.nvmlMemory_v2)
    assert new.used == 1000 * MIB
    assert old.used == new.used + new.reserved > new.used
    assert old.used + old.free == old.total == new.total


def test_each_field_has_its_own_result_and_agrees_with_its_call(sim):
    ids = [3, 4, 5, 6, 29, 30, 74, 75, 76, 77, 78, 79, 94, 142, 143]
    nvml, gpu = first_gpu(sim, {"model": "l40s", "field": [{"id": n, "value": 1000 + n} for n in ids]})
    sim.fault("no_permission", field=4)
    entries = nvml.nvmlDeviceGetFieldValues(gpu, [3, nvml.NVML_FI_DEV_MEMORY_TEMP, 4])
    assert [entry.nvmlReturn for entry in entries] == [0, nvml.NVML_ERROR_NOT_SUPPORTED, nvml.NVML_ERROR_NO_PERMISSION]
    assert entries[0].value.ullVal == 1003
    assert [nvml.nvmlDeviceGetTotalEccErrors(gpu, kind, span) for span in (0, 1) for kind in (0, 1)] == [
        1000 + nvml.NVML_FI_DEV_ECC_SBE_VOL_TOTAL,
        1000 + nvml.NVML_FI_DEV_ECC_DBE_VOL_TOTAL,
        1000 + nvml.NVML_FI_DEV_ECC_SBE_AGG_TOTAL,
        1000 + nvml.NVML_FI_DEV_ECC_DBE_AGG_TOTAL,
    ]
    assert nvml.nvmlDeviceGetRemappedRows(gpu)[:2] == (1142, 1143)
    assert nvml.nvmlDeviceGetPcieReplayCounter(gpu) == 1094
    violation = nvml.nvmlDeviceGetViolationStatus(gpu, nvml.NVML_PERF_POLICY_BOARD_LIMIT)
    assert violation.violationTime == 1000 + nvml.NVML_FI_DEV_PERF_POLICY_BOARD_LIMIT


def test_energy_is_the_integral_of_power(sim):
    nvml, gpu = first_gpu(sim, {"utilization": 50})

    def energy_j():
        before = time.monotonic()
        return before, nvml.nvmlDeviceGetTotalEnergyConsumption(gpu) / 1000, time.monotonic()

    for percent in (100, 0):
        sim.change(0, utilization=percent)
        power_w = nvml.nvmlDeviceGetPowerUsage(gpu) / 1000
        earliest_start, first, latest_start = energy_j()
        time.sleep(0.05)
        earliest_end, last, latest_end = energy_j()
        assert (earliest_end - latest_start) * power_w - 0.002 <= last - first
        assert last - first <= (latest_end - earliest_start) * power_w + 0.002


def test_noise_moves_utilization_within_its_bounds(sim):
    nvml, _ = first_gpu(sim, *[{"utilization": 50, "noise": 10}] * 16)
    readings = {nvml.nvmlDeviceGetUtilizationRates(nvml.nvmlDeviceGetHandleByIndex(i)).gpu for i in range(16)}
    assert 40 <= min(readings) < max(readings) <= 60


def test_each_kind_of_process_is_in_its_own_lists(sim):
    kinds = ["compute", "graphics", "compute_and_graphics", "mps"]
    listed = [{"pid": pid, "kind": kind, "memory_mib": 100} for pid, kind in enumerate(kinds, 1)]
    nvml, gpu = first_gpu(sim, {"process": listed})
    assert [process.pid for process in nvml.nvmlDeviceGetComputeRunningProcesses(gpu)] == [1, 3]
    assert [process.pid for process in nvml.nvmlDeviceGetGraphicsRunningProcesses(gpu)] == [2, 3]
    assert [process.pid for process in nvml.nvmlDeviceGetMPSComputeRunningProcesses(gpu)] == [4]
    assert nvml.nvmlDeviceGetMemoryInfo(gpu, nvml.nvmlMemory_v2).used == 400 * MIB
    sim.change(0, hide_process_memory=True)
    assert nvml.nvmlDeviceGetComputeRunningProcesses(gpu)[0].usedGpuMemory is None


@pytest.mark.parametrize(
    ("driver", "version", "entry_size"),
    [
        ("590.48.01", "", 16),
        ("590.48.01", "_v2", 24),
        ("590.48.01", "_v3", 24),
        ("535.43.02", "_v3", 32),
        ("535.86.10", "_v3", 32),
        ("535.86.10", "_v2", 24),
        ("535.98", "_v3", 24),
    ],
)
def test_process_entries_have_the_size_that_the_driver_wrote(sim, driver, version, entry_size):
    nvml, gpu = first_gpu(sim, TWO_PROCESSES, driver=driver)
    call = getattr(nvml.nvmlLib, f"nvmlDeviceGetComputeRunningProcesses{version}")
    count, entries = ctypes.c_uint(1), ctypes.create_string_buffer(64)
    assert (call(gpu, ctypes.byref(count), entries), count.value) == (nvml.NVML_ERROR_INSUFFICIENT_SIZE, 2)
    assert call(gpu, ctypes.byref(count), entries) == 0
    assert struct.unpack_from("IQ", entries, entry_size) == (202, 2 * MIB)


def test_process_utilization_lists_only_active_processes(sim):
    nvml, gpu = first_gpu(sim, TWO_PROCESSES)
    with pytest.raises(nvml.NVMLError_NotFound):
        nvml.nvmlDeviceGetProcessUtilization(gpu, 0)
    busy = sim.workload("load=30")
    assert [(sample.pid, sample.smUtil) for sample in nvml.nvmlDeviceGetProcessUtilization(gpu, 0)] == [(busy.pid, 30)]


def graphics_percent(nvml, first, second):
    query = nvml.c_nvmlGpmMetricsGet_t(nvml.NVML_GPM_METRICS_GET_VERSION, 1, first, second)
    query.metrics[0].metricId = nvml.NVML_GPM_METRIC_GRAPHICS_UTIL
    return nvml.nvmlGpmMetricsGet(query).metrics[0].value


def test_gpm_needs_samples_that_are_apart(sim):
    nvml, gpu = first_gpu(sim, {"utilization": 60})
    first = nvml.nvmlGpmSampleGet(gpu, nvml.nvmlGpmSampleAlloc())
    with pytest.raises(nvml.NVMLError_InvalidArgument):
        graphics_percent(nvml, first, first)
    time.sleep(0.11)
    assert graphics_percent(nvml, first, nvml.nvmlGpmSampleGet(gpu, nvml.nvmlGpmSampleAlloc())) == pytest.approx(60)


def test_gpm_tells_mig_instances_apart(sim):
    nvml, gpu = first_gpu(sim, {"model": "h200-mig", "process": [{"pid": 1, "mig_device": 2, "utilization": 80}]})
    first = {instance: nvml.nvmlGpmMigSampleGet(gpu, instance, nvml.nvmlGpmSampleAlloc()) for instance in (2, 3)}
    time.sleep(0.11)
    for instance, percent in ((2, 0), (3, 80)):
        second = nvml.nvmlGpmMigSampleGet(gpu, instance, nvml.nvmlGpmSampleAlloc())
        assert graphics_percent(nvml, first[instance], second) == pytest.approx(percent)


def test_xids_are_delivered_once_and_only_after_registration(sim):
    nvml, gpu = first_gpu(sim, "h100", "h100")
    events = nvml.nvmlEventSetCreate()
    sim.xid(13)
    nvml.nvmlDeviceRegisterEvents(gpu, nvml.nvmlEventTypeXidCriticalError, events)
    sim.xid(43, gpu=1)
    sim.xid(31)
    sim.xid(31)
    assert [nvml.nvmlEventSetWait(events, 1000).eventData for _ in range(2)] == [31, 31]
    with pytest.raises(nvml.NVMLError_Timeout):
        nvml.nvmlEventSetWait(events, 1)


def test_a_name_can_be_invalid_utf8(sim):
    nvml, gpu = first_gpu(sim, {"name": b"\xf8\x95card"})
    name = ctypes.create_string_buffer(96)
    nvml.nvmlLib.nvmlDeviceGetName(gpu, name, len(name))
    assert name.value == b"\xf8\x95card"


def test_missing_symbols_are_absent(sim):
    nvml, _ = first_gpu(sim, "h100", driver="470.82.01")
    assert hasattr(nvml.nvmlLib, "nvmlDeviceGetComputeRunningProcesses_v2")
    for name in ("nvmlDeviceGetMemoryInfo_v2", "nvmlDeviceGetComputeRunningProcesses_v3", "nvmlGpmSampleGet"):
        assert not hasattr(nvml.nvmlLib, name)
    nvml, _ = first_gpu(sim, "h100", variant="incomplete")
    assert not hasattr(nvml.nvmlLib, "nvmlDeviceGetCount_v2")
