"""`make soak`: long runs on the realistic driver, with seeded random faults.

There must be no race, and no growth in memory, descriptors or threads.
"""

import contextlib
import json
import os
import random
import signal
import socket
import statistics
import sys
import time
from collections import Counter
from pathlib import Path

import pytest

from support.disk import Disk
from support.programs import wait_until
from support.prometheus import LOOPBACK, Exporter, get
from support.shim import Shim

SECONDS = float(os.environ.get("SOAK_SECONDS", "300"))
SEED = int(os.environ.get("SOAK_SEED", "1"))
CARDS = ["h100", "h100", "l40s", "h200-mig"]
CALLS = ["", "", "GetUtilizationRates", "GetMemoryInfo", "GetFieldValues", "GetCompute", "GetHandleByIndex"]

# The simulator keeps every revision of its scenario, which would pass for a leak of ours. So the driver's faults are
# all scheduled at the start, and its reloads fall in the first quarter.
DRIVER_FAULTS = 200
RELOADS = 8

# It leaves its card mostly idle, so that its stacks are read. Its workers come and go, and compile new code as they do.
JOB = """\
import itertools, os, subprocess, sys, time
card_user = subprocess.Popen([sys.argv[1], "alloc=1G", "load=20", "stdin"], stdin=subprocess.PIPE)
for number in itertools.count():
    if os.path.exists("finish"):
        break
    if (worker := os.fork()) == 0:
        exec(f"def load(): time.sleep({number % 5 / 10})\\nload()")
        os._exit(0)
    os.waitpid(worker, 0)
card_user.communicate()
"""


def driver_fault(draw):
    start = draw.uniform(3, SECONDS)
    kind = draw.choice(["lost", "error", "unsupported", "no_permission", "hang", "slow"])
    # The first card gets no fault, because a monitor ends when all its cards are lost.
    fault = {"kind": kind, "gpu": draw.randrange(1, len(CARDS)), "start": start, "end": start + draw.uniform(0.05, 2)}
    fault |= {"function": f"nvmlDevice{call}"} if (call := draw.choice(CALLS)) else {}
    return fault | ({"seconds": draw.uniform(0.001, 0.3)} if kind == "slow" else {})


def children_of(pid):
    return Path(f"/proc/{pid}/task/{pid}/children").read_text().split()


def name_of(pid):
    return Path(f"/proc/{pid}/comm").read_text().strip()


def use_of(pid):
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    assert "zombie" not in status["State"], "it has ended"
    return {
        "KiB": int(status["RssAnon"].split()[0]),
        "descriptors": len(os.listdir(f"/proc/{pid}/fd")),
        "threads": int(status["Threads"]),
    }


class Soak:
    def __init__(self, sim, build, folder):
        self.draw = random.Random(SEED)
        self.sim = sim
        self.shim = Shim(build, folder)
        self.race_log = {"TSAN_OPTIONS": f"log_path={folder}/race"}
        self.environment = {**self.shim.environment, **self.race_log}
        self.workloads = []
        sim.load(*CARDS)
        xids = [{"code": 31, "gpu": 1, "at": self.draw.uniform(3, SECONDS)} for _ in range(20)]
        sim.schedule([driver_fault(self.draw) for _ in range(DRIVER_FAULTS)], xids)

    def jump(self):
        if self.draw.random() < 0.3:
            self.shim.suspend(self.draw.randint(1, 3600))
        else:
            self.shim.step_date(self.draw.randint(-3600, 3600))

    def change_workloads(self):
        if len(self.workloads) == 3:
            self.workloads.pop(0).kill()
        self.workloads.append(self.sim.workload("alloc=1G", "load=20", visible=self.draw.randrange(3)))

    def run(self, name, pid, faults):
        """Inflicts these and the common faults on the process, and compares its second quarter with its last."""

        def stop_and_continue():
            os.kill(pid, signal.SIGSTOP)
            time.sleep(self.draw.uniform(0, 0.5))
            os.kill(pid, signal.SIGCONT)

        choices = [self.jump, self.change_workloads, stop_and_continue, *faults]
        began, quarters, count, reloads = time.monotonic(), [[], [], [], []], 0, 0
        while (progress := (time.monotonic() - began) / SECONDS) < 1:
            quarters[int(4 * progress)].append(use_of(pid))
            if reloads < min(int(4 * progress * (RELOADS + 1)), RELOADS):
                self.sim.reload_driver()
                reloads += 1
            self.draw.choice(choices)()
            count += 1
            time.sleep(self.draw.uniform(0, 0.5))

        print(f"{name}, seed {SEED}, {SECONDS:.0f} s: {DRIVER_FAULTS} driver faults, {reloads} reloads, {count} others")
        medians = {
            key: [statistics.median_low(use[key] for use in quarter) for quarter in quarters] for key in quarters[0][0]
        }
        for key, values in medians.items():
            print(f"  {key} by quarter: {values}")
        # The pool of threads and the jobs in flight vary by a few. ThreadSanitizer's own memory creeps a little.
        assert medians["KiB"][3] <= 1.1 * medians["KiB"][1]
        assert medians["descriptors"][3] <= medians["descriptors"][1] + 4
        assert medians["threads"][3] <= medians["threads"][1] + 4


@pytest.fixture
def soak(sim, build, tmp_path):
    yield Soak(sim, build, tmp_path)
    assert not [path.read_text() for path in tmp_path.glob("race.*")]


@pytest.fixture
def output_folder(tmp_path):
    """A folder, and the faults that fill its disk and clear it. Without the right to mount there are none."""
    try:
        disk = Disk(tmp_path / "disk", size="64m")
    except PermissionError:
        yield tmp_path / "disk", []
        return
    yield disk.path, [disk.fill, disk.make_room, disk.make_room]
    disk.remove()


def test_monitor(gpuvane, soak, output_folder):
    folder, disk_faults = output_folder
    words = ("monitor", "-i", 0.02, "--format", "jsonl", "-o", folder / "run.gpv", "--summary", "summary.json")
    with open("samples", "w") as samples:
        monitor = gpuvane.start(*words, stdout=samples, env=soak.environment)
    wait_until(lambda: Path("samples").stat().st_size)
    soak.run("monitor", monitor.pid, disk_faults)
    monitor.signal(signal.SIGINT)
    result = monitor.finish()
    assert result.returncode == int("No space left" in result.stderr), result.stderr
    count = json.loads(Path("summary.json").read_text())["samples"]
    with open("samples") as samples:
        assert count == sum(len(json.loads(line)["gpus"]) == len(CARDS) for line in samples)
    recorded = gpuvane.json("report", folder / "run.gpv", timeout=SECONDS + 60)["samples"]
    assert 0 < recorded <= count
    print(f"  {count} samples, of which the disk took {recorded}")


def test_monitor_of_a_python_job(gpuvane, sim, soak):
    Path("job.py").write_text(JOB)
    # Python cannot load the sanitized shim.
    job = ("env", "-u", "LD_PRELOAD", sys.executable, "job.py", sim.workload_path)
    with open("messages", "w") as messages:
        supervisor = gpuvane.start(
            "monitor", "-i", 0.05, "-o", "job.gpv", "--", *job, stdout=messages, stderr=messages, env=soak.environment
        )

    def child_named(prefix):
        return next((int(pid) for pid in children_of(supervisor.pid) if name_of(pid).startswith(prefix)), None)

    python = wait_until(lambda: child_named("python"))
    wait_until(lambda: Path("job.gpv").exists() and Path("job.gpv").stat().st_size > 100)
    files = Counter()

    def read_stack():
        stacks = gpuvane.json("stacks", python, env=soak.race_log)["stacks"]
        (stack,) = [each for each in stacks if each["pid"] == python]
        files[Path(stack["frames"][-1]["file"]).name] += 1

    soak.run("monitor of a job", child_named("gpuvane"), [read_stack])
    Path("finish").touch()
    assert supervisor.finish().returncode == 0, Path("messages").read_text()
    assert set(files) == {"job.py"}
    samples = gpuvane.run("report", "job.gpv", "--format", "jsonl", timeout=SECONDS + 60).stdout.splitlines()
    with_stack = sum("job.py" in str([each.get("where") for each in processes_of(sample)]) for sample in samples)
    assert with_stack > len(samples) / 10
    print(f"  {len(samples)} samples, {with_stack} with a line of the job; `stacks` ran {files.total()} times")


def processes_of(sample):
    return json.loads(sample).get("job", {}).get("processes", [])


def test_history(gpuvane, soak):
    # The cap is so small that files are closed and deleted during the run.
    words = ("history", "start", "--foreground", "-i", 0.05, "--max-size", "1M")
    with open("messages", "w") as messages:
        recorder = gpuvane.start(*words, stdout=messages, stderr=messages, env=soak.environment)
    wait_until(lambda: gpuvane.json("history", "status")["last_sample"])
    window = ("--from", "2000-01-01 00:00", "--to", "2100-01-01 00:00")  # the date jumps
    readers = []

    def add_up():
        if not readers or readers[-1].popen.poll() is not None:
            readers.append(gpuvane.start("usage", *window, env=soak.race_log))

    soak.run("history", recorder.pid, [add_up])
    gpuvane.run("history", "stop")
    assert recorder.finish().returncode == 0, Path("messages").read_text()
    assert {reader.finish().returncode for reader in readers} == {0}
    files = list(Path(gpuvane.json("history", "status")["directory"]).glob("*.gpv"))
    assert 0 < sum(file.stat().st_size for file in files) <= 2**20
    hours = sum(user["gpu_hours"] for user in gpuvane.json("usage", *window)["users"])
    assert 0 < hours <= len(CARDS) * (SECONDS + 60) / 3600
    print(f"  {len(files)} files, added up {len(readers)} times while they were written")


def test_export(gpuvane, soak, output_folder):
    folder, disk_faults = output_folder
    exporter = Exporter(gpuvane, "-c", 50, "--textfile", folder / "gpus.prom", env=soak.environment)
    statuses = Counter()
    idle = []

    def scrape():
        statuses.update(get(exporter.port, "/metrics")[0] for _ in range(5))

    def leave_early():
        with socket.create_connection((LOOPBACK, exporter.port)) as client:
            client.sendall(b"GET /metrics HTTP/1.1\r\nHost: a\r\n\r\n"[: soak.draw.randint(0, 40)])

    def stay_silent():
        while idle:
            idle.pop().close()
        idle.append(socket.create_connection((LOOPBACK, exporter.port)))

    soak.run("export", exporter.process.pid, [*disk_faults, scrape, scrape, leave_early, stay_silent])
    exporter.process.signal(signal.SIGTERM)
    assert (exporter.process.finish().returncode, set(statuses)) == (0, {200})
    print(f"  {statuses[200]} scrapes")


def test_sweep(gpuvane, sim, soak):
    # Every seventh job fails once. A job logs its success last of all.
    script = '"$0" alloc=2G sleep=0.3 && { [ $(({i} % 7)) != 0 ] || ! mkdir failed{i}; } && echo {i} >> done'
    words = ("sweep", "--dir", "s", "--mem", "4G", "-j", 3, "--retries", 2, "--gpus", "0-2", "-p", "i=1..100000")
    with open("messages", "w") as messages, open("/dev/null", "w") as table:
        launcher = gpuvane.start(
            *words, "--", "sh", "-c", script, sim.workload_path, stdout=table, stderr=messages, env=soak.environment
        )
    wait_until(Path("done").exists)

    def kill_a_keeper():
        with contextlib.suppress(OSError):
            for keeper in [pid for starter in children_of(launcher.pid) for pid in children_of(starter)][:1]:
                if name_of(keeper) == "job-keeper":
                    os.kill(int(keeper), signal.SIGKILL)

    soak.run("sweep", launcher.pid, [kill_a_keeper])
    launcher.kill()
    done = Counter(Path("done").read_text().split())
    journal = Path("s/journal").read_text()
    # Only a keeper that dies between its job's end and the record of it can cause a repeat, and that is recorded.
    assert all(f"@end\t{job}\tlost" in journal for job, times in done.items() if times > 1)
    assert set(map(str, range(1, max(map(int, done)) - 20))) <= set(done)
    print(f"  {len(done)} jobs done, {done.total() - len(done)} repeated")
