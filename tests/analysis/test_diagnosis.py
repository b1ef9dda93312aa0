"""Real Python jobs with one planted fault each, under `gpuvane monitor`. tests/torch does the same with PyTorch."""

import json
import os
import signal
import sys
import textwrap

import pytest

from support.programs import wait_until

LOADER = """
    import multiprocessing, time
    import fake_cuda as cuda

    def make_batch(_):
        {fault}  # planted

    cuda.alloc(4096)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        end = time.monotonic() + 14
        while time.monotonic() < end:
            pool.apply(make_batch, [0])
            cuda.launch(0.006)
            cuda.synchronize()
"""

RANKS = """
    import os, subprocess, sys, threading, time
    import fake_cuda as cuda

    if "RANK" not in os.environ:
        ranks = [
            subprocess.Popen([sys.executable, __file__], env=os.environ | {{"RANK": str(rank)}}, start_new_session=True)
            for rank in range(3)
        ]
        sys.exit(max(abs(rank.wait()) for rank in ranks))
    cuda.set_device(int(os.environ["RANK"]))
    cuda.alloc(4096)
    cuda.launch(2)
    time.sleep(2)
    if os.environ["RANK"] == "1":
        {fault}  # planted
        open("done", "w").close()
    with cuda.collective():
        while not os.path.exists("done"):
            time.sleep(0.2)
"""


@pytest.fixture
def script(sim, tmp_path, monkeypatch):
    """Writes a job, and returns its command and the number of its planted line."""
    sim.load("h100", "h100", "h100")
    sim.install_fake_cuda()
    monkeypatch.chdir(tmp_path)

    def write(template, fault):
        lines = textwrap.dedent(template.format(fault=fault)).splitlines()
        (tmp_path / "train.py").write_text("\n".join(lines))
        return [sys.executable, tmp_path / "train.py"], 1 + next(i for i, text in enumerate(lines) if "planted" in text)

    return write


def findings(kind):
    with open("s.json") as file:
        return [finding for finding in json.load(file)["findings"] if finding["kind"] == kind]


def test_a_loader_that_sleeps_is_named_live_and_from_the_recording(script, gpuvane):
    command, line = script(LOADER, "time.sleep(0.07)")
    gpuvane.run("monitor", "-i", 0.2, "--summary", "s.json", "-o", "run.gpv", "--", *command)
    (starved,) = findings("starved")
    assert (starved["cause"], starved["severity"]) == ("loader_wait", "warning")
    assert starved["where"] == {"file": str(command[1]), "line": line, "function": "make_batch"}
    assert starved["lost_percent"] > 85
    assert starved in gpuvane.json("report", "run.gpv")["findings"]


@pytest.mark.release_only
def test_without_stacks_there_is_a_cause_but_no_line(script, gpuvane):
    command, _ = script(LOADER, "time.sleep(0.07)")
    gpuvane.run("monitor", "-i", 0.2, "--no-stacks", "--summary", "s.json", "--", *command)
    assert [(finding["cause"], finding["where"]) for finding in findings("starved")] == [("loader_wait", None)]


def test_a_rank_that_never_reaches_the_collective_is_named_while_the_job_runs(script, gpuvane):
    command, line = script(RANKS, "open('pid', 'w').write(str(os.getpid())); threading.Event().wait()")
    monitor = gpuvane.start("monitor", "-i", 0.2, "--hang-after", 3, "--summary", "s.json", "--", *command)
    monitor.read_until(lambda text: f"train.py:{line}" in text, "stderr")
    with open("pid") as file:
        pid = int(wait_until(file.read))
    os.kill(pid, signal.SIGTERM)
    open("done", "w").close()
    monitor.finish()

    (hung,) = findings("hung")
    assert (hung["severity"], hung["gpu"], hung["pid"]) == ("critical", None, pid)
    assert (hung["suspect_ranks"], hung["where"]["line"]) == ([1], line)
    assert [stack["rank"] for stack in hung["stacks"]] == [0, 1, 2]
    assert hung["stuck_s"] >= 3
    assert not findings("imbalance")


def test_a_rank_that_saves_a_checkpoint_is_no_hang(script, gpuvane):
    command, _ = script(RANKS, "[(open('ckpt', 'wb').write(bytes(1 << 18)), time.sleep(0.1)) for _ in range(60)]")
    gpuvane.run("monitor", "-i", 0.2, "--hang-after", 3, "--summary", "s.json", "--", *command)
    assert findings("hung") == []


def test_a_real_log_of_a_small_underfed_model_is_starved_without_a_guess(captures, gpuvane):
    found = gpuvane.json("report", captures / "logs/csv-v100s-underfed.csv")["findings"]
    (starved,) = [finding for finding in found if finding["kind"] == "starved"]
    assert (starved["severity"], starved["cause"]) == ("info", "unknown")
    assert starved["lost_percent"] == pytest.approx(73, abs=1)  # its utilization averages 27%


@pytest.mark.quick_driver
def test_a_small_job_whose_pid_the_driver_does_not_know_gets_stacks(sim, gpuvane, tmp_path):
    (tmp_path / "job.py").write_text("def wait_for_data():\n    input('ready\\n')\nwait_for_data()\n")
    recording = tmp_path / "run.gpv"
    monitor = gpuvane.start("monitor", "-i", "0.1", "-o", recording, "--", sys.executable, tmp_path / "job.py")
    assert monitor.read_line() == "ready"
    sim.change(0, process=[{"pid": 5_000_000, "memory_mib": 600}])
    wait_until(lambda: "wait_for_data" in gpuvane.run("report", recording, "--format", "jsonl", status=None).stdout)
    monitor.finish("\n")
