"""The simulated cards, read through NVIDIA's own bindings, against nvidia-smi's output on the real ones."""

import csv
import math
import re

import pytest

from support import nvidia_smi

pytestmark = pytest.mark.quick_driver

MIB = 1 << 20
CAPTURES = {"h100": "h100", "h200-mig": "h200-mig", "l40s": "l40s", "geforce": "rtx2080s-r610"}

# Under load a capture is only one point of many: these differ from the model's, but must exist where they do.
WANDERING = {
    *("temperature.gpu", "temperature.memory", "fan.speed", "utilization.memory", "power.draw", "power.draw.average"),
    "clocks_event_reasons_counters.sw_power_cap",
}
# The captures' UUIDs are masked, and the simulator's power is not averaged.
UNLIKE = {"uuid", "power.draw.instant"}


def captured(captures, model, state):
    """The cells of the all-column query, "idle" or under "load"."""
    lines = (captures / "nvidia/smi-full" / f"{CAPTURES[model]}.txt").read_text().splitlines()
    start = next(i for i, line in enumerate(lines) if line.startswith(f"# {state} :: query-gpu (csv"))
    header, row = csv.reader([line for line in lines[start:] if line and line[0] != "#"][:2], skipinitialspace=True)
    return {name.split(" [")[0]: "[N/A]" if cell == "N/A" else cell for name, cell in zip(header, row, strict=True)}


@pytest.mark.parametrize(
    ("model", "state", "inexact"),
    [
        ("h100", "idle", set()),
        ("h100", "load", {"utilization.memory"}),
        ("h200-mig", "idle", set()),
        ("geforce", "idle", {"clocks_event_reasons_counters.sw_power_cap"}),
        ("geforce", "load", WANDERING),
        ("l40s", "load", WANDERING),
    ],
)
def test_a_card_reads_like_its_capture(sim, captures, model, state, inexact):
    real = captured(captures, model, state)
    use = {"memory_mib": "memory.used", "utilization": "utilization.gpu", "encoder": "utilization.encoder"}
    keys = {} if model == "h200-mig" else {key: int(real[column].split()[0]) for key, column in use.items()}
    sim.load({"model": model, **keys})
    for name, cell in nvidia_smi.query(sim.pynvml(), 0).items():
        if name in inexact | UNLIKE:
            assert (cell == "[N/A]") == (real[name] == "[N/A]"), name
        else:
            assert cell == real[name], name


def test_mig_devices_are_those_of_the_capture(sim, captures):
    text = (captures / "nvidia/smi-full/h200-mig.txt").read_text()
    profiles = re.findall(r"^  MIG (\S+) +Device", text, re.MULTILINE)
    rows = re.findall(r"^\|  0 +(\d+) +(\d+) +\d+ +\| +(\d+)MiB / (\d+)MiB +\| (\d+)", text, re.MULTILINE)
    sim.load("h200-mig")
    nvml = sim.pynvml()
    gpu = nvml.nvmlDeviceGetHandleByIndex(0)
    assert len(profiles) == 5
    for index, profile in enumerate(profiles):
        mig = nvml.nvmlDeviceGetMigDeviceHandleByIndex(gpu, index)
        memory = nvml.nvmlDeviceGetMemoryInfo(mig)
        assert nvml.nvmlDeviceGetName(mig) == f"NVIDIA H200 MIG {profile}"
        assert tuple(map(int, rows[index])) == (
            nvml.nvmlDeviceGetGpuInstanceId(mig),
            nvml.nvmlDeviceGetComputeInstanceId(mig),
            math.ceil(memory.used / MIB),
            memory.total / MIB,
            nvml.nvmlDeviceGetAttributes(mig).multiprocessorCount,
        )
    with pytest.raises(nvml.NVMLError_NotFound):
        nvml.nvmlDeviceGetMigDeviceHandleByIndex(gpu, len(profiles))


def test_every_simulated_function_is_exported_by_a_real_driver(sim, captures, processes):
    real = set(re.findall(r"^nvml\w+$", (captures / "nvidia/smi-full/h100.txt").read_text(), re.MULTILINE))
    counted = set(processes.run(sim.programs / "control", "calls").stdout.split()[::2])
    library = sim.pynvml().nvmlLib
    assert {name for name in real if hasattr(library, name)} == counted | {"nvmlErrorString"}


def test_gb10_has_no_memory_figures(sim):
    sim.load("gb10")
    nvml = sim.pynvml()
    gpu = nvml.nvmlDeviceGetHandleByIndex(0)
    assert nvml.nvmlDeviceGetName(gpu) == "NVIDIA GB10"
    assert nvml.nvmlDeviceGetPciInfo(gpu).busId.startswith("0000000F:")
    for version in (None, nvml.nvmlMemory_v2):
        with pytest.raises(nvml.NVMLError_NotSupported):
            nvml.nvmlDeviceGetMemoryInfo(gpu, version)
