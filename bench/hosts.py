"""`status --hosts` of 64 hosts, which one sshd on loopback plays, beside the same bare ssh calls."""

import json
import shlex
import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from .figure import Figure
from .rig import GPUS, Rig
from .sshd import SSHD, Lab, serve_lab

HOSTS = 64
ROUNDS = 3


def time_bare(rig: Rig, lab: Lab, names: list[str], command: str) -> float:
    start = time.perf_counter()
    calls = [
        subprocess.Popen(
            [*lab.ssh, "-q", "-T", "-o", "BatchMode=yes", "--", name, command],
            env=rig.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
        )
        for name in names
    ]
    statuses = [call.wait() for call in calls]
    if any(statuses):
        raise RuntimeError(f"`ssh HOST {command}` failed")
    return time.perf_counter() - start


def time_ours(rig: Rig, lab: Lab, names: list[str]) -> float:
    # One machine does the work of all the hosts, so each takes longer than the usual limit.
    command = [rig.gpuvane, "status", "--hosts", ",".join(names), "--host-timeout", "2m", "--format", "json"]
    start = time.perf_counter()
    output = subprocess.check_output(command, env={**rig.environment, "GPUVANE_SSH": shlex.join(lab.ssh)})
    seconds = time.perf_counter() - start
    status = json.loads(output)
    if len(status["gpus"]) != GPUS * len(names):
        raise RuntimeError(f"some GPUs are missing: {status['hosts']}")
    return seconds


def measure(rig: Rig) -> Iterator[Figure | str]:
    if not SSHD:
        yield "sshd is not installed, so this is left out"
        return
    names = [f"gpu{number}" for number in range(HOSTS)]
    # The hosts share one simulated driver, whose lock would make them take turns.
    with serve_lab(rig.scratch / "lab") as lab, rig.free_calls():
        for name in names:
            lab.add(name, {"gpuvane": Path(rig.gpuvane)}, rig.environment)
        rounds = [
            (
                time_ours(rig, lab, names),
                time_bare(rig, lab, names, "gpuvane status --format json"),
                time_bare(rig, lab, names, "true"),
            )
            for _ in range(ROUNDS)
        ]
    ours, bare, logins = map(statistics.median, zip(*rounds, strict=True))
    yield Figure("gpuvane status --hosts", ours, "s")
    yield Figure("ssh HOST gpuvane status, all at once", bare, "s", f"{logins:.2f} s for `ssh HOST true`")
    yield Figure("--hosts against bare ssh", ours / bare, "times", at_most=2)
