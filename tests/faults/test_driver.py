"""The driver goes away, and may come back."""

import json
import signal
import time
from pathlib import Path

import pytest

from support.commands import USES
from support.programs import wait_until
from support.prometheus import Exporter

NOT_LOADED = 9
CAUSES = {1: "reloaded", NOT_LOADED: "not loaded", 15: "fallen off the bus"}
READERS = [use for use in USES if use.words[0] in ("status", "top", "monitor", "doctor", "smi", "run", "pick", "sweep")]


def unload(sim):
    sim.fault("error", code=NOT_LOADED)
    sim.fault("error", code=NOT_LOADED, function="nvmlInit")


@pytest.mark.release_only
@pytest.mark.parametrize("use", READERS, ids=str)
def test_a_driver_that_fails_every_reading_is_named(gpuvane, sim, use):
    patience = ["--timeout", 0] if use.words[0] in ("run", "pick", "sweep") else []
    for code, cause in CAUSES.items():
        sim.heal()
        for function in ["Utilization", "Memory", "Temperature", "Power", "FieldValues", "Compute"]:
            sim.fault("error", code=code, function=f"nvmlDeviceGet{function}")
        result = gpuvane.run(use.words[0], *patience, *use.words[1:], status=None)
        assert cause in result.stdout + result.stderr, result
        assert Path("ran").exists() == use.line.startswith("monitor --")


def gpus_of(line):
    return [(gpu["state"], gpu["metrics"]["utilization_percent"]) for gpu in json.loads(line)["gpus"]]


@pytest.mark.quick_driver
def test_after_a_reload_each_card_is_found_again_by_its_uuid(gpuvane, sim):
    sim.load(*[{"model": "h100", "uuid": f"GPU-{load}", "utilization": load} for load in (10, 20, 30)])
    monitor = gpuvane.start("monitor", "-i", 0.1, "--format", "jsonl")
    monitor.read_line()
    sim.reload_driver(without=0)
    seen = []
    monitor.read_until(lambda line: seen.extend(enumerate(gpus_of(line))) or seen[-3][1][0] == "lost" != seen[-1][1][0])
    assert gpus_of(monitor.read_line()) == [("lost", None), ("ok", 20), ("ok", 30)]
    assert all(load in (None, 10 * (index + 1)) for index, (_, load) in seen)


@pytest.mark.quick_driver
def test_a_command_is_monitored_across_a_reload(gpuvane, sim):
    sim.load({"model": "h100", "utilization": 50})
    began = time.monotonic()
    # Findings are only about the cards on which the command was seen.
    command = [sim.workload_path, "alloc=1G", "print=up", "stdin"]
    monitor = gpuvane.start("monitor", "-i", 0.02, "--summary", "live.json", "--", *command)
    monitor.read_line()
    lists = "nvmlDeviceGetComputeRunningProcesses_v2"
    sim.wait_for_calls(lists, sim.calls()[lists] + 3)
    unload(sim)
    sim.wait_for_calls("nvmlDeviceGetHandleByIndex", 10)
    sim.change(0, utilization=90)
    sim.reload_driver()
    sim.heal()
    sim.wait_for_calls("nvmlDeviceGetUtilizationRates", sim.calls()["nvmlDeviceGetUtilizationRates"] + 5)
    result = monitor.finish("exit=0\n")
    assert result.returncode == 0
    assert result.stderr == "gpuvane: warning: GPU 0 was lost: the NVIDIA driver is not loaded (NVML error 9)\n"
    summary = json.loads(Path("live.json").read_text())
    (gpu,), (finding,) = summary["gpus"], summary["findings"]
    assert [gpu["stats"]["utilization_percent"][end] for end in ("min", "max")] == [50, 90]
    assert 0 < gpu["energy_j"] < 700 * (time.monotonic() - began)
    assert "was lost for" in finding["message"]
    assert "driver is not loaded" in finding["message"]


def test_the_exporter_serves_no_old_value_meanwhile_and_recovers(gpuvane, sim):
    sim.load({"model": "h100", "utilization": 50})
    exporter = Exporter(gpuvane, "-c", 50)
    unload(sim)
    exporter.wait_for("DCGM_FI_DEV_GPU_UTIL", [])
    sim.reload_driver()
    sim.heal()
    exporter.wait_for("DCGM_FI_DEV_GPU_UTIL", [50])
    exporter.process.signal(signal.SIGTERM)
    assert exporter.process.finish().returncode == 0


def test_a_sweep_starts_nothing_meanwhile_and_goes_on_afterwards(gpuvane, sim):
    script = "echo {i} >> ran; until [ -e go ]; do sleep 0.01; done"
    launcher = gpuvane.start("sweep", "--dir", "s", "-p", "i=1,2", "--", "sh", "-c", script)
    wait_until(Path("ran").exists)
    unload(sim)
    Path("go").touch()
    launcher.read_until(lambda line: "not loaded" in line, "stderr")
    assert Path("ran").read_text() == "1\n"
    sim.reload_driver()
    sim.heal()
    assert (launcher.finish().returncode, Path("ran").read_text()) == (0, "1\n2\n")
