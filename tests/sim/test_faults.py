import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.programs import TIMEOUT_S, wait_until

pytestmark = pytest.mark.quick_driver


def code_of(nvml, call, *arguments):
    try:
        call(*arguments)
    except nvml.NVMLError as error:
        return error.value
    return 0


@pytest.fixture
def nvml(sim):
    sim.load("h100", "h100")
    return sim.pynvml()


@pytest.mark.parametrize(
    ("fault", "code"),
    [
        ({"kind": "lost"}, 15),
        ({"kind": "lost", "code": 999}, 999),
        ({"kind": "unsupported"}, 3),
        ({"kind": "no_permission"}, 4),
        ({"kind": "error", "code": 16}, 16),
    ],
)
def test_a_fault_strikes_one_card_until_it_is_healed(sim, nvml, fault, code):
    gpus = [nvml.nvmlDeviceGetHandleByIndex(index) for index in (0, 1)]
    sim.fault(gpu=1, **fault)
    assert [code_of(nvml, nvml.nvmlDeviceGetPowerUsage, gpu) for gpu in gpus] == [0, code]
    assert code_of(nvml, nvml.nvmlDeviceGetHandleByIndex, 1) == code
    assert nvml.nvmlDeviceGetCount() == 2
    sim.heal()
    assert code_of(nvml, nvml.nvmlDeviceGetPowerUsage, gpus[1]) == 0


def test_a_fault_strikes_only_the_named_functions(sim, nvml):
    gpu = nvml.nvmlDeviceGetHandleByIndex(0)
    sim.fault("unsupported", function="nvmlDeviceGetMemoryInfo")
    sim.fault("error", function="nvmlInit", code=18)
    assert code_of(nvml, nvml.nvmlDeviceGetMemoryInfo, gpu) == 3
    assert code_of(nvml, nvml.nvmlDeviceGetMemoryInfo, gpu, nvml.nvmlMemory_v2) == 3
    assert code_of(nvml, nvml.nvmlDeviceGetPowerUsage, gpu) == 0
    assert code_of(nvml, nvml.nvmlInit) == 18


def test_a_fault_keeps_to_its_window(sim):
    sim.fault("hang", function="nvmlInit", end=0.1)
    sim.fault("lost", start=3600)
    sim.fault("no_permission", start=0.15)
    start = time.monotonic()
    nvml = sim.pynvml()
    assert time.monotonic() - start >= 0.1
    assert wait_until(lambda: code_of(nvml, nvml.nvmlDeviceGetHandleByIndex, 0)) == 4
    assert time.monotonic() - start >= 0.15


def test_a_slow_call_is_late_but_right(sim, nvml):
    sim.fault("slow", seconds=0.05, function="nvmlDeviceGetCount")
    start = time.monotonic()
    assert nvml.nvmlDeviceGetCount() == 2
    assert time.monotonic() - start >= 0.05


def test_a_hanging_call_blocks_no_other_and_returns_when_healed(sim, nvml):
    gpus = [nvml.nvmlDeviceGetHandleByIndex(index) for index in (0, 1)]
    sim.fault("hang", gpu=0)
    with ThreadPoolExecutor() as pool:
        try:
            hanging = pool.submit(nvml.nvmlDeviceGetPowerUsage, gpus[0])
            sim.wait_for_hangs()
            healthy_power = nvml.nvmlDeviceGetPowerUsage(gpus[1])
            assert not hanging.done()
        finally:
            sim.heal()
        assert hanging.result(TIMEOUT_S) == healthy_power


def test_a_waiting_thread_is_woken_by_an_xid_and_by_a_loss(sim, nvml):
    events = nvml.nvmlEventSetCreate()
    nvml.nvmlDeviceRegisterEvents(nvml.nvmlDeviceGetHandleByIndex(1), nvml.nvmlEventTypeXidCriticalError, events)
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(nvml.nvmlEventSetWait, events, 60_000)
        sim.wait_for_calls("nvmlEventSetWait")
        sim.xid(79, gpu=1)
        assert waiting.result(30).eventData == 79
    sim.fault("lost", gpu=1)
    assert code_of(nvml, nvml.nvmlEventSetWait, events, 60_000) == 15


def test_a_process_can_exit_while_a_thread_hangs(sim, processes):
    sim.skip_if_sanitized()
    sim.fault("hang", function="nvmlInit")
    script = (
        "import ctypes, sys, threading\n"
        "threading.Thread(target=ctypes.CDLL(sys.argv[1]).nvmlInit_v2, daemon=True).start()\n"
        "sys.stdin.read()"
    )
    program = processes.start(sys.executable, "-c", script, sim.library)
    sim.wait_for_hangs()
    assert program.finish().returncode == 0


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("[[gpu]]\nmodel = 'h900'", ":2: 'model' must be one of: h100 "),
        ("[[gpu]]\n\nutilisation = 5", ":3: 'utilisation' is not a known key"),
        ("[[gpu]]\nutilization = 101", ":2: 'utilization' must be from 0 to 100"),
        ("[[gpu]]\nmemory_mib = 'lots'", ":2: 'memory_mib' has the wrong type"),
        ("[[gpu]]\n[[gpu.process]]\nmemory_mib = 1", ":2: 'pid' is missing"),
        ("[[gpu]]\n[[fault]]\nkind = 'lost'\ngpu = 1", ":4: 'gpu' must be below 1"),
        ("[[fault]]\nkind = 'hang'\nfunction = 'nvmlNothing'", ":3: 'function' is not the start of"),
        ("driver = 'new'", ":1: 'driver' must be a version"),
        ("\n[[gpu", ":2: "),
    ],
)
def test_a_bad_scenario_is_refused_with_its_line(sim, processes, text, complaint):
    sim.scenario_path.write_text(text)
    result = processes.run(sim.programs / "control", "reload")
    assert result.returncode == 2
    assert f"{sim.scenario_path}{complaint}" in result.stderr


def test_init_fails_on_a_bad_scenario_and_says_why(sim, capfd):
    sim.scenario_path.write_text("gpus = 1")
    nvml = sim.pynvml(initialized=False)
    assert code_of(nvml, nvml.nvmlInit) == nvml.NVML_ERROR_DRIVER_NOT_LOADED
    assert "'gpus' is not a known key" in capfd.readouterr().err
