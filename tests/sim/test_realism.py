"""The ways in which the simulator is as unkind as a real driver, seen through NVIDIA's own bindings."""

import itertools
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.programs import wait_until

MIB = 1 << 20
QUICK_START = {"start_seconds": 0}


def first_gpu(sim):
    nvml = sim.pynvml()
    return nvml, nvml.nvmlDeviceGetHandleByIndex(0)


def seconds_for(call):
    start = time.monotonic()
    call()
    return time.monotonic() - start


def test_starting_takes_time(sim):
    sim.load("h100", realism={"start_seconds": 0.3})
    assert seconds_for(sim.pynvml(initialized=False).nvmlInit) >= 0.3


@pytest.mark.parametrize(("lock", "seconds"), [("none", 0), ("lists", 0.0045), ("all", 0.0045 + 0.00036)])
def test_the_lock_is_held_for_the_cost_of_the_calls_that_need_it(sim, lock, seconds):
    sim.load("h100", realism={**QUICK_START, "lock": lock})
    nvml, gpu = first_gpu(sim)
    before = sim.locked_seconds()
    nvml.nvmlDeviceGetComputeRunningProcesses(gpu)
    nvml.nvmlDeviceGetPowerUsage(gpu)
    assert sim.locked_seconds() - before == pytest.approx(seconds)


def test_lists_of_different_cards_and_libraries_take_turns(sim):
    sim.load(*["h100"] * 4, realism={**QUICK_START, "call_seconds": 0.05})
    libraries = [sim.pynvml() for _ in range(4)]
    gpus = [nvml.nvmlDeviceGetHandleByIndex(index) for index, nvml in enumerate(libraries)]

    def list_all():
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda nvml, gpu: nvml.nvmlDeviceGetComputeRunningProcesses(gpu), libraries, gpus))

    assert seconds_for(list_all) >= 4 * 0.05


def test_a_steady_card_reads_steady_from_the_start(sim):
    sim.load({"model": "h100", "utilization": 40})
    nvml, gpu = first_gpu(sim)
    exact_mw = nvml.nvmlDeviceGetPowerUsage(gpu)
    sim.load({"model": "h100", "utilization": 40}, realism=QUICK_START)
    nvml, gpu = first_gpu(sim)
    assert nvml.nvmlDeviceGetUtilizationRates(gpu).gpu == 40
    assert nvml.nvmlDeviceGetPowerUsage(gpu) == pytest.approx(exact_mw, abs=1)


def test_utilization_and_power_trail_the_load(sim):
    sim.load("h100", realism=QUICK_START)
    nvml, gpu = first_gpu(sim)
    idle_mw = nvml.nvmlDeviceGetPowerUsage(gpu)
    job = sim.workload("load=100")
    wait_until(lambda: nvml.nvmlDeviceGetUtilizationRates(gpu).gpu == 100, "the full load to show")
    stopped = time.monotonic()
    job.do("load=0")
    wait_until(lambda: nvml.nvmlDeviceGetUtilizationRates(gpu).gpu < 30, "the load to fade")
    assert time.monotonic() - stopped >= 0.7
    wait_until(lambda: nvml.nvmlDeviceGetPowerUsage(gpu) <= idle_mw + 1, "the power to fade")
    assert time.monotonic() - stopped >= 0.95


def test_energy_moves_in_steps_of_a_tenth_of_a_second(sim):
    sim.load({"model": "h100", "utilization": 100}, realism=QUICK_START)
    nvml, gpu = first_gpu(sim)
    step_mj = nvml.nvmlDeviceGetPowerUsage(gpu) / 10
    readings = set()
    wait_until(lambda: readings.add(nvml.nvmlDeviceGetTotalEnergyConsumption(gpu)) or len(readings) == 4, "3 steps")
    steps = [(later - earlier) / step_mj for earlier, later in itertools.pairwise(sorted(readings))]
    assert steps == pytest.approx([round(step) for step in steps], abs=0.001)


def test_a_context_takes_memory(sim):
    sim.load("h100", realism={**QUICK_START, "context_mib": 400})
    nvml, gpu = first_gpu(sim)
    sim.workload("alloc=1000")
    assert [process.usedGpuMemory for process in nvml.nvmlDeviceGetComputeRunningProcesses(gpu)] == [1400 * MIB]


@pytest.mark.quick_driver
def test_a_hidden_process_uses_the_card_but_is_in_no_list(sim):
    sim.load({"model": "h100", "process": [{"pid": 77, "memory_mib": 300, "utilization": 10, "hidden": True}]})
    nvml, gpu = first_gpu(sim)
    sim.workload("hide", "alloc=1000", "load=20")
    seen = sim.workload("alloc=50", "load=30")
    assert [process.pid for process in nvml.nvmlDeviceGetComputeRunningProcesses(gpu)] == [seen.pid]
    assert [(use.pid, use.smUtil) for use in nvml.nvmlDeviceGetProcessUtilization(gpu, 0)] == [(seen.pid, 30)]
    assert nvml.nvmlDeviceGetMemoryInfo(gpu, nvml.nvmlMemory_v2).used == 1350 * MIB
    assert nvml.nvmlDeviceGetUtilizationRates(gpu).gpu == 60


@pytest.mark.quick_driver
def test_a_cgroup_renumbers_the_cards_that_it_grants(sim, monkeypatch):
    sim.load(*({"model": "h100", "uuid": f"GPU-{index}"} for index in range(4)))
    sim.fault("unsupported", gpu=3, function="nvmlDeviceGetPowerUsage")
    sim.fault("lost", gpu=0)
    sim.workload("alloc=700", visible=2)
    monkeypatch.setenv("GPUVANE_SIM_CARDS", "2,3")
    sim.workload("alloc=30", visible=0)
    nvml = sim.pynvml()
    gpus = [nvml.nvmlDeviceGetHandleByIndex(index) for index in range(nvml.nvmlDeviceGetCount())]
    assert [nvml.nvmlDeviceGetUUID(gpu) for gpu in gpus] == ["GPU-2", "GPU-3"]
    assert [nvml.nvmlDeviceGetIndex(gpu) for gpu in gpus] == [0, 1]
    assert [nvml.nvmlDeviceGetMinorNumber(gpu) for gpu in gpus] == [2, 3]
    assert [nvml.nvmlDeviceGetMemoryInfo(gpu, nvml.nvmlMemory_v2).used for gpu in gpus] == [730 * MIB, 0]
    with pytest.raises(nvml.NVMLError_NotSupported):
        nvml.nvmlDeviceGetPowerUsage(gpus[1])


@pytest.mark.parametrize(
    ("mode", "code", "running", "status"),
    [("default", 0, 1, 0), ("exclusive", 3, 0, 0), ("exclusive", 3, 1, 1), ("prohibited", 2, 0, 1)],
)
def test_the_compute_mode_limits_the_contexts(sim, processes, mode, code, running, status):
    sim.load({"model": "h100", "compute_mode": mode})
    nvml, gpu = first_gpu(sim)
    assert nvml.nvmlDeviceGetComputeMode(gpu) == code
    for _ in range(running):
        sim.workload("alloc=1")
    assert processes.run(sim.workload_path, "alloc=1").returncode == status


def test_absurd_readings_pass_for_success(sim):
    nvml, gpu = first_gpu(sim)
    sim.fault("absurd")
    assert nvml.nvmlDeviceGetUtilizationRates(gpu).gpu == 2**32 - 1
    assert nvml.nvmlDeviceGetTemperature(gpu, nvml.NVML_TEMPERATURE_GPU) == 39_000
    assert nvml.nvmlDeviceGetPowerUsage(gpu) > 2 * nvml.nvmlDeviceGetEnforcedPowerLimit(gpu)


def test_a_crash_inside_a_call_ends_the_caller(sim, processes):
    sim.skip_if_sanitized()
    sim.fault("crash", function="nvmlDeviceGetPowerUsage")
    script = "import pynvml as n; n.nvmlInit(); g = n.nvmlDeviceGetHandleByIndex(0); print(1, flush=True); "
    result = processes.run(
        sys.executable, "-c", script + "n.nvmlDeviceGetPowerUsage(g)", env={"LD_LIBRARY_PATH": sim.programs}
    )
    assert (result.stdout, result.returncode) == ("1\n", -signal.SIGSEGV)
