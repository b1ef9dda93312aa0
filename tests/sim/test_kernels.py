"""Queued kernels, collectives and few SMs, from the workload and from Python, seen through NVIDIA's own bindings."""

import sys
import time

import pytest

from support.programs import wait_until

IDLE_W, BUSY_W = 69.85, 631.95  # the H100's


@pytest.fixture
def card(sim):
    sim.load("h100", realism={"start_seconds": 0, "utilization_window": 0.2})
    sim.install_fake_cuda()
    nvml = sim.pynvml()
    return nvml, nvml.nvmlDeviceGetHandleByIndex(0)


def python(processes, code):
    return processes.start(sys.executable, "-uc", f"import fake_cuda as cuda, time\n{code}")


def rates(nvml, gpu):
    utilization = nvml.nvmlDeviceGetUtilizationRates(gpu)
    return utilization.gpu, utilization.memory


def profile(nvml, gpu, *names):
    query = nvml.c_nvmlGpmMetricsGet_t(version=nvml.NVML_GPM_METRICS_GET_VERSION, numMetrics=len(names))
    query.sample1 = nvml.nvmlGpmSampleGet(gpu, nvml.nvmlGpmSampleAlloc())
    time.sleep(0.11)
    query.sample2 = nvml.nvmlGpmSampleGet(gpu, nvml.nvmlGpmSampleAlloc())
    for metric, name in zip(query.metrics, names, strict=False):
        metric.metricId = getattr(nvml, f"NVML_GPM_METRIC_{name}_UTIL")
    return [metric.value for metric in nvml.nvmlGpmMetricsGet(query).metrics[: len(names)]]


@pytest.mark.parametrize("program", ["workload", "python"])
def test_a_stuck_collective_looks_busy_and_does_nothing(sim, processes, card, program):
    nvml, gpu = card
    if program == "workload":
        job = processes.start(sim.workload_path, "spin=600")
    else:
        job = python(processes, "with cuda.collective(): cuda.spin(600)")
    wait_until(lambda: rates(nvml, gpu) == (100, 0))
    assert [process.pid for process in nvml.nvmlDeviceGetComputeRunningProcesses(gpu)] == [job.pid]
    assert profile(nvml, gpu, "GRAPHICS", "SM", "ANY_TENSOR", "DRAM_BW") == pytest.approx([100, 0, 0, 0])
    assert IDLE_W < nvml.nvmlDeviceGetPowerUsage(gpu) / 1000 < BUSY_W / 4
    with open(f"/proc/{job.pid}/stat") as stat:
        assert stat.read().rpartition(")")[2].split()[0] == "R"


def test_few_sms_show_in_the_profile_and_not_in_utilization(sim, card):
    sim.workload("sms=10", "load=100")
    wait_until(lambda: rates(*card) == (100, 4))
    assert profile(*card, "GRAPHICS", "SM") == pytest.approx([100, 9])


@pytest.mark.quick_driver
def test_short_kernels_count_exactly_while_nobody_looks(sim, processes):
    sim.install_fake_cuda()
    nvml = sim.pynvml()
    gpu = nvml.nvmlDeviceGetHandleByIndex(0)
    code = "for _ in range(50): cuda.launch(0.001); cuda.launch(0.003); time.sleep(0.008)\ncuda.synchronize()"

    def energy():
        return time.monotonic(), nvml.nvmlDeviceGetTotalEnergyConsumption(gpu) / 1000, time.monotonic()

    first = energy()
    assert python(processes, code).finish().returncode == 0
    last = energy()
    idle_s = (last[1] - first[1] - 0.2 * (BUSY_W - IDLE_W)) / IDLE_W
    assert last[0] - first[2] - 0.001 < idle_s < last[2] - first[0] + 0.001


def test_a_launch_returns_at_once_and_a_collective_waits_its_turn(processes, card):
    job = python(processes, "cuda.launch(600)\nwith cuda.collective(): print('in'); cuda.synchronize()")
    job.read_line()
    wait_until(lambda: rates(*card) == (100, 41))
    assert job.popen.poll() is None
    job.kill()
    wait_until(lambda: rates(*card) == (0, 0))


def test_python_runs_out_of_memory(sim, processes):
    sim.install_fake_cuda()
    result = python(processes, "cuda.alloc(70_000); cuda.free(30_000); cuda.alloc(30_000); cuda.alloc(20_000)").finish()
    assert result.stderr.endswith("OutOfMemoryError: CUDA out of memory. Tried to allocate 20000 MiB\n")
