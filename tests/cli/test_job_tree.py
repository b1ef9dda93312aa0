"""What `monitor` sees of a real tree of processes. The expected figures are the job's own."""

import json
import sys
import textwrap
from pathlib import Path

import pytest

from support.programs import wait_until

JOB = """
    import json, os, subprocess, sys, time
    import fake_cuda as cuda

    def say_and_sleep(name):
        with open(name + ".tmp", "w") as file:
            json.dump({"pid": os.getpid(), "cpu_s": time.process_time()}, file)
        os.rename(name + ".tmp", name)
        time.sleep(600)

    if "RANK" not in os.environ:
        subprocess.run("sleep 600 &", shell=True)  # an orphan
        subprocess.run([sys.executable, __file__], env=os.environ | {"RANK": "5"}, start_new_session=True)
    cuda.alloc(1024)
    shared = b"x" * (64 << 20)
    if os.fork() == 0:
        with open("/dev/zero", "rb", buffering=0) as zeros:
            for _ in range(40):
                zeros.read(1 << 20)
        while time.process_time() < 0.3:
            pass
        say_and_sleep("worker")
    say_and_sleep("rank")
"""


def test_roles_times_io_and_shared_memory(sim, gpuvane, tmp_path, monkeypatch, no_stragglers):
    sim.install_fake_cuda()
    monkeypatch.chdir(tmp_path)
    (tmp_path / "job.py").write_text(textwrap.dedent(JOB))
    gpuvane.start("monitor", "-i", 0.1, "-o", "run.gpv", "--", sys.executable, "job.py")
    wait_until(lambda: (tmp_path / "worker").exists() and (tmp_path / "rank").exists())
    said = {name: json.loads((tmp_path / name).read_text()) for name in ("rank", "worker")}

    def settled_processes():
        lines = gpuvane.run("report", "run.gpv", "--format", "jsonl", status=None).stdout.splitlines()
        processes = (json.loads(lines[-1]).get("job") or {}).get("processes", []) if lines else []
        # Where wchan reads "0", every wait is `waiting`.
        asleep = [each for each in processes if each["activity"] in ("sleep", "child", "waiting")]
        measured = [each for each in asleep if each["proportional_mib"] is not None]
        return len(measured) == len(processes) == 4 and processes

    processes = wait_until(settled_processes)
    assert sorted(process["role"] for process in processes) == ["launcher", "loader_worker", "other", "rank"]
    launcher, worker, orphan, rank = sorted(processes, key=lambda process: process["role"])
    names_waits = Path(f"/proc/{orphan['pid']}/wchan").read_text() != "0"
    activities = [each["activity"] for each in (launcher, worker, orphan, rank)]
    assert activities == (["child", "sleep", "sleep", "sleep"] if names_waits else ["waiting"] * 4)
    assert (launcher["rank"], orphan["name"]) == (None, "sleep")
    assert (rank["pid"], rank["rank"], rank["parent"]) == (said["rank"]["pid"], 5, launcher["pid"])
    assert (worker["pid"], worker["parent"]) == (said["worker"]["pid"], rank["pid"])
    assert worker["running_s"] == pytest.approx(said["worker"]["cpu_s"], abs=0.05)
    assert worker["read_mib"] == pytest.approx(40, abs=1)
    # Each has all of the 64 MiB resident, but is charged with half.
    assert min(rank["resident_mib"], worker["resident_mib"]) > 64
    assert 32 < worker["proportional_mib"] < 48
