"""The date is set, the machine sleeps, or the program is stopped and continued."""

import json
import os
import signal
import time
from datetime import datetime
from pathlib import Path

import pytest

from support.commands import USES
from support.programs import wait_until
from support.prometheus import Exporter

pytestmark = [pytest.mark.quick_driver, pytest.mark.release_only]
DAY = 86_400
JUMPS = {
    "date forward": lambda shim: shim.step_date(DAY),
    "date back": lambda shim: shim.step_date(-DAY),
    "suspend": lambda shim: shim.suspend(DAY),
}
each_jump = pytest.mark.parametrize("jump", JUMPS)
WAITS_FOR_GO = ("sh", "-c", "echo >> ran; until [ -e go ]; do sleep 0.01; done")


@pytest.mark.parametrize("use", USES, ids=str)
def test_what_was_stored_before_the_date_was_set_back_still_serves(gpuvane, scene, shim, use):
    scene(use)
    shim.step_date(-DAY)
    assert use.prints in gpuvane.run(*use.words, env=shim.environment, status=use.status).stdout


def seconds_ahead(line):
    return datetime.fromisoformat(json.loads(line)["time"].replace("Z", "+00:00")).timestamp() - time.time()


@each_jump
def test_a_monitor_keeps_its_pace_and_its_sums(gpuvane, sim, shim, jump):
    sim.workload("alloc=1G", "load=50")
    words = ("monitor", "-i", 0.05, "--format", "jsonl", "-o", "run.gpv", "--summary", "live.json")
    began = time.monotonic()
    monitor = gpuvane.start(*words, env=shim.environment)
    monitor.read_line()
    JUMPS[jump](shim)
    monitor.read_until(lambda line: abs(seconds_ahead(line)) > DAY / 2)
    for _ in range(3):
        (gpu,) = json.loads(monitor.read_line())["gpus"]
    assert [process["utilization_percent"] for process in gpu["processes"]] == [50]
    monitor.signal(signal.SIGINT)
    assert monitor.finish().returncode == 0
    lifetime = time.monotonic() - began
    for summary in [json.loads(Path("live.json").read_text()), gpuvane.json("report", "run.gpv")]:
        assert 0 < summary["duration_s"] < lifetime
        assert 0 < summary["gpus"][0]["energy_j"] < 700 * lifetime
        assert summary["findings"] == []
        assert round(summary["missed_ticks"] * 0.05 / DAY) == (jump == "suspend")


@each_jump
def test_an_smi_loop_goes_on_and_shows_the_new_date(gpuvane, shim, jump):
    def days_ahead(line):
        stamp = datetime.strptime(line + "+0000", "%Y/%m/%d %H:%M:%S.%f%z")  # the tests run in UTC
        return round((stamp.timestamp() - time.time()) / DAY)

    loop = gpuvane.start("smi", "--query-gpu=timestamp", "--format=csv,noheader", "-lms", 10, env=shim.environment)
    assert days_ahead(loop.read_line()) == 0
    JUMPS[jump](shim)
    loop.read_until(days_ahead)
    assert [days_ahead(loop.read_line()) for _ in range(20)] == [-1 if jump == "date back" else 1] * 20


@each_jump
def test_an_intel_gpu_top_loop_keeps_its_period(gpuvane, scene, shim, jump):
    loop = gpuvane.start("intel-gpu-top", "-J", "-s", 10, env=shim.environment)
    loop.read_line()
    JUMPS[jump](shim)
    lines = [loop.read_line() for _ in range(200)]
    periods_ms = [float(line.split(":")[1].strip(" ,")) for line in lines if '"duration"' in line]
    assert 0 <= min(periods_ms) <= max(periods_ms) < 60_000


@each_jump
def test_the_exporter_stays_current(gpuvane, sim, shim, jump):
    exporter = Exporter(gpuvane, "-c", 50, env=shim.environment)
    JUMPS[jump](shim)
    sim.change(0, utilization=77)
    page = exporter.wait_for("DCGM_FI_DEV_GPU_UTIL", [77])
    assert all(0 <= age < 60 for age in page.values("gpuvane_data_age_seconds") or [-1])


@each_jump
def test_waiters_keep_their_order_and_their_patience(gpuvane, shim, jump):
    def queue():
        return [waiter["pid"] for waiter in gpuvane.json("status", env=shim.environment)["waiters"]]

    holder = gpuvane.start("run", "--", *WAITS_FOR_GO, env=shim.environment)
    wait_until(Path("ran").exists)
    waiters = []
    for position in range(3):
        words = ("run", "--timeout", "1h", "--", "sh", "-c", f"echo {position} >> order")
        waiters.append(gpuvane.start(*words, env=shim.environment))
        waiters[-1].read_until(lambda line: "waiting for" in line, "stderr")
    before = queue()
    JUMPS[jump](shim)
    assert wait_until(lambda: len(now := queue()) == 3 and now) == before
    Path("go").touch()
    assert [launcher.finish().returncode for launcher in [holder, *waiters]] == [0] * 4
    assert Path("order").read_text().split() == ["0", "1", "2"]


@each_jump
def test_a_sweeps_job_is_neither_timed_out_nor_mistimed(gpuvane, shim, jump):
    launcher = gpuvane.start("sweep", "--dir", "s", "--job-timeout", "1h", "--", *WAITS_FOR_GO, env=shim.environment)
    wait_until(Path("ran").exists)
    JUMPS[jump](shim)
    (job,) = gpuvane.json("jobs", "s", env=shim.environment)["jobs"]
    assert jump == "suspend" or 0 <= job["duration_s"] < 600
    Path("go").touch()
    assert launcher.finish().returncode == 0
    (job,) = gpuvane.json("jobs", "s")["jobs"]
    assert (job["attempts"], 0 < job["duration_s"] < 600) == (1, True)


def stop(process):
    os.killpg(process.pid, signal.SIGSTOP)
    wait_until(lambda: Path(f"/proc/{process.pid}/stat").read_text().split()[2] == "T")


def test_a_stop_in_the_middle_of_a_call_is_not_blamed_on_the_gpu(gpuvane, sim):
    monitor = gpuvane.start("monitor", "-i", 1, "--format", "jsonl", "--summary", "live.json")
    monitor.read_line()
    sim.fault("hang", function="nvmlDeviceGetUtilizationRates")
    sim.wait_for_hangs()
    stop(monitor)
    sim.heal()
    sim.fault("slow", function="nvmlDeviceGetUtilizationRates", seconds=0.02)
    time.sleep(2.1)
    monitor.signal(signal.SIGCONT)
    states = [json.loads(monitor.read_line())["gpus"][0]["state"] for _ in range(2)]
    monitor.signal(signal.SIGINT)
    monitor.finish()
    summary = json.loads(Path("live.json").read_text())
    assert (states, summary["findings"], summary["missed_ticks"] > 0) == (["ok", "ok"], [], True)


@pytest.mark.parametrize("line", ["monitor", "run", "sweep --dir s"])
def test_a_job_runs_once_through_a_stop_of_its_launcher(gpuvane, line):
    launcher = gpuvane.start(*line.split(), "--", *WAITS_FOR_GO)
    wait_until(Path("ran").exists)
    stop(launcher)
    Path("go").touch()
    if line.startswith("sweep"):  # its jobs are not in its process group, and need no launcher
        wait_until(lambda: gpuvane.json("jobs", "s")["counts"]["done"] == 1)
    os.killpg(launcher.pid, signal.SIGCONT)
    assert (launcher.finish().returncode, Path("ran").read_text()) == (0, "\n")
