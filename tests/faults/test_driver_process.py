"""The commands that call NVML in a process of their own outlive a crash in it, and can let go of the driver."""

import json
import os
import signal
from pathlib import Path

import pytest

from support.programs import wait_until

pytestmark = pytest.mark.usefixtures("no_stragglers")

UTILIZATION = "DCGM_FI_DEV_GPU_UTIL{"


def holders(sim):
    """The processes that have this test's driver loaded."""
    found = set()
    for maps in Path("/proc").glob("[0-9]*/maps"):
        try:
            if str(sim.scenario_path) in maps.read_text():
                found.add(int(maps.parent.name))
        except OSError:
            pass
    return found


def crash_once(sim):
    [pid] = holders(sim)
    sim.fault("crash", function="nvmlDeviceGetUtilizationRates")
    wait_until(lambda: pid not in holders(sim), "the crash")
    sim.heal()


@pytest.fixture
def exporter(sim, gpuvane, tmp_path):
    page = tmp_path / "gpus.prom"
    process = gpuvane.start("export", "--textfile", page, "-c", 100, "--release-for", 2)
    wait_until(lambda: page.exists() and UTILIZATION in page.read_text())
    return process, page


def test_the_exporter_outlives_a_crash(sim, exporter):
    process, page = exporter
    crash_once(sim)
    sim.change(0, utilization=42)
    wait_until(
        lambda: any(line.startswith(UTILIZATION) and line.endswith(" 42") for line in page.read_text().split("\n"))
    )
    process.signal(signal.SIGTERM)
    result = process.finish()
    assert result.returncode == 0
    assert "the process that calls NVML has died" in result.stderr
    wait_until(lambda: not holders(sim), "the driver process to end")


def test_the_exporter_lets_go_for_a_reload_and_finds_its_card_again(sim, gpuvane, tmp_path):
    sim.load("h100", {"model": "l40s", "uuid": "GPU-42", "utilization": 42})
    page = tmp_path / "gpus.prom"
    gpuvane.start("export", "--gpus", 1, "--textfile", page, "-c", 100, "--release-for", 2)
    wait_until(lambda: page.exists() and UTILIZATION in page.read_text())
    [pid] = holders(sim)
    assert Path(f"/proc/{pid}/comm").read_text() == "gpuvane-driver\n"
    os.kill(pid, signal.SIGTERM)
    wait_until(lambda: UTILIZATION not in page.read_text())
    assert not holders(sim)
    sim.reload_driver(without=0)
    [line] = wait_until(lambda: [line for line in page.read_text().split("\n") if line.startswith(UTILIZATION)])
    assert "L40S" in line
    assert line.endswith(" 42")


def test_a_detached_monitor_lets_go_without_a_finding(sim, gpuvane, tmp_path):
    gpuvane.run("monitor", "--detach", "-i", 0.05, "--release-for", 2, "--summary", tmp_path / "s.json")
    [pid] = holders(sim)
    os.kill(pid, signal.SIGTERM)
    wait_until(lambda: holders(sim) - {pid}, "the next driver process")
    sim.wait_for_calls("nvmlDeviceGetPowerUsage", sim.calls()["nvmlDeviceGetPowerUsage"] + 3)
    gpuvane.run("stop")
    summary = json.loads((tmp_path / "s.json").read_text())
    assert summary["findings"] == []
    assert summary["gpus"][0]["stats"]["power_w"]["count"] < summary["samples"]


def test_crashes_are_not_blamed_on_the_cards(sim, gpuvane):
    sim.load("h100", "h100")
    gpuvane.run("monitor", "--detach", "-i", 0.05)
    sim.fault("crash", gpu=1, function="nvmlDeviceGetPowerUsage")
    sim.wait_for_calls("nvmlInit", 3)
    summary = gpuvane.run("stop").stdout
    assert "the process that calls NVML has died" in summary
    assert "unresponsive" not in summary


def test_a_detached_sweep_outlives_a_crash(sim, gpuvane, tmp_path):
    script = "touch started; until [ -e go ]; do sleep 0.05; done"
    gpuvane.run("sweep", "--dir", "s", "--detach", "-p", "i=1..3", "--", "sh", "-c", script, "{i}", cwd=tmp_path)
    wait_until((tmp_path / "started").exists)
    crash_once(sim)
    (tmp_path / "go").touch()
    gpuvane.run("jobs", "wait", "s", cwd=tmp_path)
    assert [job["state"] for job in gpuvane.json("jobs", "s", cwd=tmp_path)["jobs"]] == ["done"] * 3


def test_it_gives_the_same_readings_as_calls_in_our_own_process(sim, gpuvane, tmp_path):
    sim.load("h200-mig", {"model": "l40s", "process": [{"pid": 1, "memory_mib": 900, "utilization": 30}]})
    page = tmp_path / "gpus.prom"
    gpuvane.start("export", "--textfile", page)

    def steady_lines(text):
        return [
            line for line in text.splitlines() if not any(word in line for word in ("ENERGY", "gpuvane_data_", "PROF"))
        ]

    text = wait_until(lambda: page.exists() and page.read_text())
    assert steady_lines(text) == steady_lines(gpuvane.run("export", "--once").stdout)
