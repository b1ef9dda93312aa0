import os
import shutil
import signal

import pytest

from support.programs import wait_until

pytestmark = pytest.mark.quick_driver

MIB = 1 << 20


def use(nvml, index=0):
    """The memory of each process on a card, in MiB."""
    listed = nvml.nvmlDeviceGetComputeRunningProcesses(nvml.nvmlDeviceGetHandleByIndex(index))
    return {process.pid: process.usedGpuMemory / MIB for process in listed}


def test_steps_show_on_the_card(sim):
    nvml = sim.pynvml()
    gpu = nvml.nvmlDeviceGetHandleByIndex(0)
    workload = sim.workload("alloc=2G", "free=48M", "load=70")
    assert use(nvml) == {workload.pid: 2000}
    assert nvml.nvmlDeviceGetUtilizationRates(gpu).gpu == 70
    workload.do("leak=500,30ms", "compute=1ms")
    assert nvml.nvmlDeviceGetMemoryInfo(gpu, nvml.nvmlMemory_v2).used == 2500 * MIB
    assert nvml.nvmlDeviceGetUtilizationRates(gpu).gpu == 0
    assert workload.finish("exit=7\n").returncode == 7
    assert use(nvml) == {}


def test_use_vanishes_on_sigkill_even_before_the_process_is_reaped(sim):
    nvml = sim.pynvml()
    victim, survivor = sim.workload("alloc=10G", "load=100"), sim.workload("alloc=1G")
    victim.signal(signal.SIGKILL)
    wait_until(lambda: use(nvml) == {survivor.pid: 1024})
    assert nvml.nvmlDeviceGetUtilizationRates(nvml.nvmlDeviceGetHandleByIndex(0)).gpu == 0


def test_memory_runs_out_and_comes_back(sim, processes):
    holder = sim.workload("alloc=70G")
    result = processes.run(sim.workload_path, "alloc=20G")
    assert (result.returncode, result.stderr) == (1, "workload: CUDA out of memory. Tried to allocate 20480 MiB\n")
    holder.kill()
    assert processes.run(sim.workload_path, "alloc=20G").returncode == 0
    assert "out of memory" in processes.run(sim.workload_path, "oom").stderr


def test_racing_workloads_never_overfill_a_card(sim, processes):
    racers = [processes.start(sim.workload_path, "stdin") for _ in range(32)]
    for racer in racers:
        racer.write("alloc=10G\nprint=won\n")
    # 81,080 MiB are free: room for 7.
    assert sum(racer.popen.stdout.readline() == b"won\n" for racer in racers) == 7


def test_visible_devices_are_indices_or_uuids_in_the_order_given(sim):
    sim.load("h100", "h100", "h100")
    nvml = sim.pynvml()
    prefix = nvml.nvmlDeviceGetUUID(nvml.nvmlDeviceGetHandleByIndex(0))[:8]
    workload = sim.workload("alloc=1", "device=1", "alloc=2", visible=f"2,{prefix}")
    assert [use(nvml, index) for index in range(3)] == [{workload.pid: 2}, {}, {workload.pid: 1}]


@pytest.mark.parametrize("visible", ["", "-1", "2,0", "GPU-", "0,0"])
def test_a_list_that_names_no_device_hides_all(sim, processes, visible):
    sim.load("h100", "h100")
    result = processes.run(sim.workload_path, "alloc=1", env={"CUDA_VISIBLE_DEVICES": visible})
    assert result.returncode == 1
    assert "no CUDA-capable device" in result.stderr


def test_compute_instances_share_their_gpu_instances_memory(sim, processes):
    sim.load("h200-mig")
    nvml = sim.pynvml()
    gpu = nvml.nvmlDeviceGetHandleByIndex(0)
    migs = [nvml.nvmlDeviceGetMigDeviceHandleByIndex(gpu, index) for index in range(5)]
    uuids = [nvml.nvmlDeviceGetUUID(mig) for mig in migs]
    sim.workload("alloc=60G", visible=uuids[1])
    assert [nvml.nvmlDeviceGetMemoryInfo(mig).used >> 30 for mig in migs] == [60, 60, 0, 0, 0]
    assert [len(nvml.nvmlDeviceGetComputeRunningProcesses(mig)) for mig in migs] == [0, 1, 0, 0, 0]
    (process,) = nvml.nvmlDeviceGetComputeRunningProcesses(gpu)
    assert (process.gpuInstanceId, process.computeInstanceId) == (2, 1)
    results = [processes.run(sim.workload_path, "alloc=20G", env={"CUDA_VISIBLE_DEVICES": uuid}) for uuid in uuids]
    assert [result.returncode for result in results] == [1, 1, 0, 1, 1]


@pytest.mark.skipif(os.getuid() != 0, reason="only root can start a process as another user")
def test_users_share_the_cards(sim, processes):
    sim.skip_if_sanitized()
    # The build folder may be closed to other users.
    sim.workload_path = shutil.copy(sim.workload_path, sim.scenario_path.parent)
    sim.workload("alloc=70G", user=54321)
    assert "out of memory" in processes.run(sim.workload_path, "alloc=20G", user=54322).stderr


@pytest.mark.parametrize("step", ["jump=1", "alloc=lots", "alloc=-1", "sleep=1y", "leak=1G"])
def test_a_bad_step_is_a_usage_error(sim, processes, step):
    assert processes.run(sim.workload_path, step).returncode == 2
