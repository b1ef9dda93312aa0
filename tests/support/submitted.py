"""The processes behind `gpuvane submit`, and a run in which they are killed at random."""

from __future__ import annotations

import contextlib
import os
import random
import signal
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from support.programs import Gpuvane, wait_until
from support.simulator import Simulator


@dataclass(frozen=True)
class Helper:
    pid: int
    parent: int
    name: str
    job: str  # the id of the job whose waiter or keeper it is


def helpers(*names: str) -> list[Helper]:
    """The live processes that this test's own submissions have started, which its state directory tells apart."""
    mark = f"XDG_STATE_HOME={os.environ['XDG_STATE_HOME']}".encode()
    found = []
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError):
            name, _, rest = Path(f"/proc/{pid}/stat").read_text(errors="replace").partition("(")[2].rpartition(") ")
            if not (name in names if names else name.startswith(("job-", "keeper-starter"))):
                continue
            if mark in Path(f"/proc/{pid}/environ").read_bytes().split(b"\0"):
                words = [*Path(f"/proc/{pid}/cmdline").read_text(errors="replace").split("\0"), "", ""]
                found.append(Helper(int(pid), int(rest.split()[1]), name, Path(words[2]).name))
    # Between fork and exec, the job's own process has its keeper's name.
    keepers = {one.pid for one in found if one.name == "job-keeper"}
    return [one for one in found if one.parent not in keepers]


def queue_and_twin() -> list[Helper]:
    """Empty while one of them is being replaced."""
    found = helpers("job-queue", "job-queue-twin")
    pairs = [[one, twin] for twin in found for one in found if twin.name.endswith("twin") and twin.parent == one.pid]
    return pairs[0] if pairs else []


def kill(helper: Helper, number: int = signal.SIGKILL) -> None:
    def is_gone() -> bool:
        try:
            return Path(f"/proc/{helper.pid}/stat").read_text().rpartition(") ")[2].startswith("Z")
        except OSError:
            return True

    with contextlib.suppress(ProcessLookupError):
        os.kill(helper.pid, number)
    wait_until(is_gone, f"{helper} to end")


# The job writes the tally itself, into its directory and under a name from its environment. Two 50G jobs on one card
# would make the second fail before its "end".
TALLIED = 'echo "start $TICKET" >> tally; "$0" alloc=$1 compute=0.1 && echo "end $TICKET" >> tally'


def submit_and_kill(
    gpuvane: Gpuvane, sim: Simulator, folder: Path, *, seed: int, jobs: int, kills: int
) -> Counter[str]:
    """Checks that each job ran exactly once, and returns how many processes of each name were killed."""
    draw = random.Random(seed)
    killed: Counter[str] = Counter()
    without_keeper = set()

    def kill_one() -> None:
        time.sleep(draw.uniform(0, 0.3))
        # Each kind is as likely as another. Waiters and keepers are rarer, so they are given a moment to appear.
        name = draw.choice(["job-queue", "job-queue-twin", "job-waiter", "job-keeper", "gpuvane-driver"])
        deadline = time.monotonic() + 1
        while time.monotonic() < deadline:
            if victims := [one for one in (queue_and_twin() if "queue" in name else helpers(name)) if one.name == name]:
                victim = draw.choice(victims)
                kill(victim)
                killed[name] += 1
                without_keeper.update([victim.job] if name == "job-keeper" else [])
                return
            time.sleep(0.02)

    promised: dict[str, str] = {}
    for ticket in range(jobs):
        (directory := folder / str(ticket)).mkdir(parents=True)
        size = draw.choice(["10G", "50G"])
        words = ["--mem", size.replace("0G", "1G"), "--max-util", 100, "--priority", draw.randrange(2)]
        submit = gpuvane.start(
            "submit", *words, "--name", f"t{ticket}", "--", "sh", "-c", TALLIED, sim.workload_path, size,
            cwd=directory, env={"TICKET": ticket},
        )  # fmt: skip
        if ticket % 4 == 3:
            time.sleep(draw.uniform(0, 0.03))
            submit.signal(signal.SIGKILL)
            killed["submit"] += 1
        elif killed.total() < kills:
            kill_one()
        result = submit.finish()
        assert result.returncode in (0, -signal.SIGKILL), result.stderr
        promised |= {f"t{ticket}": result.stdout.strip()} if result.stdout else {}
    while killed.total() < kills and helpers():
        kill_one()

    gpuvane.run("jobs", "wait", "--submitted", status=None, timeout=60 + 10 * jobs)
    listed = {job["name"]: job for job in gpuvane.json("jobs", "--submitted")["jobs"]}
    assert promised.items() <= {name: job["id"] for name, job in listed.items()}.items()
    for ticket in range(jobs):
        tally, job = folder / str(ticket) / "tally", listed.get(f"t{ticket}")
        lines = tally.read_text().splitlines() if tally.exists() else []
        assert lines == ([f"start {ticket}", f"end {ticket}"] if job else []), (job, killed)
        # With its keeper, the only one that was sure to see a job's exit status is gone.
        assert not job or job["state"] == "done" or (job["state"] == "lost" and job["id"] in without_keeper), job
    wait_until(lambda: not helpers(), "the queue to end")
    return killed
